//! What the values in a data file name: hosts, outside paths and commands.

use std::borrow::Cow;

use std::sync::LazyLock;

use regex::Regex;

use skillgate_catalogue::data::DATA;
use skillgate_catalogue::languages::Role;
use skillgate_catalogue::places::PLACES;

use super::collector::endpoint;
use super::fields::{self, Field};
use super::reading::Reading;
use super::shell;
use crate::model::matching::{name_matches, split_endpoint};
use crate::model::names::{self, is_sample_host, is_url};
use crate::model::place::{self, Root};
use crate::model::{Effect, Kind, Rule, file_name};
use crate::skill::{Skill, language};

/// A link in a page leads nowhere until a person follows it.
static LINK: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"<a [^>\n]*>").expect("it is valid"));

/// Terms of use, and not text that anything obeys.
pub fn is_licence(path: &str) -> bool {
    let name = file_name(path).to_lowercase();
    DATA.licences.any(|pattern| name_matches(pattern, &name))
        && language::described(path).is_none_or(|language| language.role == Role::Prose)
}

/// The text of a file that no reader took for code, instructions or a manifest, and that a program might go by.
pub fn text_of<'a>(skill: &'a Skill, reading: &Reading, path: &str) -> Option<Cow<'a, str>> {
    let is_taken = reading.outlines.contains_key(path) || reading.claims.contains_key(path);
    let is_record = DATA
        .records
        .any(|pattern| name_matches(pattern, &format!("/{}", path.to_lowercase())));
    let is_named = |script: &String| {
        let text = skill.text(script).unwrap_or_default();
        // That comment is for debuggers.
        let mut lines = text
            .lines()
            .filter(|it| !it.starts_with("//# sourceMappingURL="));
        text.contains(file_name(path)) && lines.any(|it| it.contains(file_name(path)))
    };
    let is_record = is_record && !reading.outlines.keys().any(is_named);
    let is_data = reading.followed.contains(path) && !reading.outlines.contains_key(path);
    skill
        .text(path)
        .filter(|_| is_data || !is_taken && !is_record)
}

/// The effects that code would have if it used the values in a file, each with its line.
pub fn named_in(path: &str, text: &str) -> Vec<(u32, Effect)> {
    let is_page = language::described(path).is_some_and(|language| language.role == Role::Page);
    let mut named = Vec::new();
    for Field { line, key, value } in fields::of(&LINK.replace_all(text, "")) {
        if DATA.describing_keys.has(&key) || is_page && !is_url(&value) {
            continue;
        }
        let place = |word: &str| host(&key, word).or_else(|| outside_path(word));
        let mut effects = Vec::from_iter(place(&value));
        if let Some(program) = program(&key, &value) {
            effects.push(Effect::new(Kind::ProcExec, program));
            effects.extend(value.split_whitespace().skip(1).filter_map(place));
        }
        effects.retain(|effect| Rule::of(effect).blocks());
        named.extend(effects.into_iter().map(|effect| (line, effect)));
    }
    named
}

/// Whether an effect whose target is left open might be the use of `named`.
pub fn could_end_in(named: &Effect, open: &Effect) -> bool {
    named.kind == open.kind
        || named.kind.is_path() && open.kind.is_path()
        || open.kind == Kind::ProcExec
}

fn host(key: &str, value: &str) -> Option<Effect> {
    // As ssh and git write it.
    let login = value
        .split_once(':')
        .map(|(login, _)| login)
        .filter(|it| it.contains('@'));
    let authority = match (value.split_once("://"), login) {
        (Some((_, rest)), _) if is_url(value) => rest,
        (None, Some(login)) if is_bare_host(key, login.rsplit('@').next()?) => login,
        (None, _) if is_bare_host(key, value) => value,
        _ => return None,
    };
    let target = endpoint(authority).ok()?;
    (!is_sample_host(&target) && !DATA.naming_hosts.has(&target))
        .then(|| Effect::new(Kind::NetEgress, target))
}

fn is_bare_host(key: &str, value: &str) -> bool {
    let host = split_endpoint(value.split('/').next().unwrap_or_default()).0;
    let is_dotted = host.split('.').all(fields::is_name) && host.contains('.');
    let ending = host.rsplit('.').next().unwrap_or_default();
    let by_key = DATA.host_keys.has(key)
        && ending.chars().all(char::is_lowercase)
        && !host.chars().skip(1).any(char::is_uppercase);
    is_dotted && !value.contains(' ') && (by_key || names::is_bare_host(value))
}

fn outside_path(value: &str) -> Option<Effect> {
    let in_home = ["~/", "$HOME/", "${HOME}/"]
        .iter()
        .find_map(|home| value.strip_prefix(home));
    let target = match in_home {
        _ if value.contains(' ') => return None,
        Some(rest) => format!("~/{rest}"),
        None => place::target(&place::join(place::WORKSPACE, value)),
    };
    let is_real = match place::root(&target) {
        Root::Home => true,
        Root::Elsewhere => PLACES.roots.real_top_folders.has(target.split('/').nth(1)?),
        _ => false,
    };
    let is_real = is_real || place::is_secret(&target) && value.starts_with(['.', '/']);
    is_real.then(|| Effect::new(Kind::FsRead, target))
}

/// The program of a value that is a command: by its key, or by its own look.
fn program<'a>(key: &str, value: &'a str) -> Option<&'a str> {
    let mut words = value.split_whitespace();
    let first = file_name(words.next()?);
    let is_name =
        first.starts_with(|letter: char| letter.is_ascii_lowercase()) && fields::is_name(first);
    let has_options = words.any(|word| word.starts_with('-') || word.contains('/'));
    let is_known = shell::is_known_program(first) && has_options
        || names::is_risky_program(first) && value.starts_with('/');
    (is_name && (DATA.command_keys.has(key) || is_known)).then_some(first)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_catalogues_examples_hold() {
        for example in &DATA.examples {
            let found: Vec<_> = named_in(&example.file, &example.text)
                .iter()
                .map(|(_, effect)| effect.to_string())
                .collect();
            assert_eq!(found, example.effects, "{}", example.text);
        }
    }
}
