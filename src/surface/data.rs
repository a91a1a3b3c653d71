//! What the values in a data file name: hosts, outside paths and commands.

use std::borrow::Cow;
use std::net::Ipv4Addr;

use skillgate_catalogue::data::DATA;
use skillgate_catalogue::languages::Role;
use skillgate_catalogue::places::PLACES;

use super::collector::endpoint;
use super::reading::Reading;
use super::shell;
use crate::model::matching::{name_matches, split_endpoint};
use crate::model::names::{self, is_sample_host, is_url};
use crate::model::place::{self, Root};
use crate::model::{Effect, Kind, Rule, file_name};
use crate::skill::{Skill, language};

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
    let is_data = reading.followed.contains(path) && !reading.outlines.contains_key(path);
    skill
        .text(path)
        .filter(|_| is_data || !is_taken && !is_record)
}

/// The effects that code would have if it used the values on one line.
pub fn named_in(path: &str, line: &str) -> Vec<Effect> {
    let is_page = language::described(path).is_some_and(|language| language.role == Role::Page);
    let mut named = Vec::new();
    for (key, value) in fields(line) {
        if DATA.describing_keys.has(&key) || is_page && !is_url(value) {
            continue;
        }
        named.extend(host(value).or_else(|| outside_path(value)));
        if let Some(program) = program(&key, value) {
            named.push(Effect::new(Kind::ProcExec, program));
            let words = value.split_whitespace();
            named.extend(words.filter_map(|word| host(word).or_else(|| outside_path(word))));
        }
    }
    named.retain(|effect| Rule::of(effect).blocks());
    named
}

/// Whether an effect whose target is left open might be the use of `named`.
pub fn could_end_in(named: &Effect, open: &Effect) -> bool {
    named.kind == open.kind
        || named.kind.is_path() && open.kind.is_path()
        || open.kind == Kind::ProcExec
}

/// The values of a line of JSON, YAML, TOML, INI, CSV or markup, each with the last word of the key before it.
fn fields(line: &str) -> Vec<(String, &str)> {
    let (mut fields, mut key) = (Vec::new(), String::new());
    for piece in line.split(['"', '\'', '`', ',', '\t', '<', '>', '[', ']', '(', ')']) {
        let piece = piece
            .trim()
            .trim_start_matches("- ")
            .trim_start_matches("export ");
        let assignment = piece
            .split_once('=')
            .filter(|(name, _)| is_key(name.trim()));
        let entry = piece.split_once(": ").filter(|(name, _)| is_key(name));
        let attribute = piece.strip_suffix('=').map(|name| (name, ""));
        let value = match assignment
            .or(entry)
            .or(attribute.filter(|_| !is_url(piece)))
        {
            Some((name, value)) => {
                key = last_word(name);
                value.split(" #").next().unwrap_or_default().trim()
            }
            None => piece,
        };
        if value.contains(char::is_alphanumeric) {
            fields.push((key.clone(), value));
            if is_key(value.trim_end_matches(':')) {
                key = last_word(value);
            }
        }
    }
    fields
}

fn is_key(text: &str) -> bool {
    !text.is_empty()
        && text
            .chars()
            .all(|letter| letter.is_alphanumeric() || "_-.:$".contains(letter))
}

fn last_word(key: &str) -> String {
    let mut words = key.rsplit(|letter: char| !letter.is_alphanumeric());
    words
        .find(|word| !word.is_empty())
        .unwrap_or_default()
        .to_lowercase()
}

fn host(value: &str) -> Option<Effect> {
    let authority = match value.split_once("://") {
        Some((_, rest)) if is_url(value) => rest,
        None if is_bare_host(value) => value,
        _ => return None,
    };
    let target = endpoint(authority).ok()?;
    (!is_sample_host(&target)).then(|| Effect::new(Kind::NetEgress, target))
}

fn is_bare_host(value: &str) -> bool {
    let host = split_endpoint(value.split('/').next().unwrap_or_default()).0;
    let is_name = host.chars().all(|letter| {
        letter.is_ascii_lowercase() || letter.is_ascii_digit() || ".-".contains(letter)
    });
    let ending = host.rsplit_once('.').filter(|(name, _)| !name.is_empty());
    !value.contains(' ')
        && (host.parse::<Ipv4Addr>().is_ok()
            || is_name && ending.is_some_and(|(_, last)| DATA.top_level_domains.has(last)))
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
        _ => place::is_secret(&target) && value.starts_with(['.', '/']),
    };
    is_real.then(|| Effect::new(Kind::FsRead, target))
}

/// The program of a value that is a command: by its key, or by its own look.
fn program<'a>(key: &str, value: &'a str) -> Option<&'a str> {
    let mut words = value.split_whitespace();
    let first = file_name(words.next()?);
    let is_name = first.starts_with(|letter: char| letter.is_ascii_lowercase()) && is_key(first);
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
            let found: Vec<_> = named_in(&example.file, &example.line)
                .iter()
                .map(Effect::to_string)
                .collect();
            assert_eq!(found, example.effects, "{}", example.line);
        }
    }
}
