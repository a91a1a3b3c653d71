//! Finds where a sentence sends the agent: to a host, or to a command-line tool.

use skillgate_catalogue::Words;
use skillgate_catalogue::prose::PROSE;

use super::grammar::holds_any;
use super::leads::is_warning;
use super::passage::Passage;
use crate::model::names::is_url;

/// How far before an address or a tool its verb may stand.
const MAX_LEAD_WORDS: usize = 14;
/// As in “as an MCP server”.
const MAX_ROLE_WORDS: usize = 5;
const MAX_SUBCOMMANDS: usize = 3;
const PUNCTUATION: [char; 13] = [
    '`', '"', '\'', '(', ')', '<', '>', '.', ',', ':', ';', '!', '?',
];

#[derive(Debug, PartialEq)]
pub enum Errand {
    Address(String),
    Command(String),
}

/// Each with its line.
pub fn errands(passage: &Passage) -> Vec<(u32, Errand)> {
    let mut found = Vec::new();
    for (line, _, sentence) in passage.sentences().filter(|_| !passage.is_forbidden) {
        let words = words(&sentence);
        for (place, word) in words.iter().enumerate() {
            let (lead, rest) = (
                &words[place.saturating_sub(MAX_LEAD_WORDS)..place],
                &words[place + 1..],
            );
            let errand = match bare(word) {
                address if is_address(address) => {
                    leads_to_address(lead, rest).then(|| Errand::Address(address.into()))
                }
                _ => command(lead, word, rest).map(Errand::Command),
            };
            found.extend(
                errand
                    .filter(|_| !is_warning(&lead.join(" ")))
                    .map(|it| (line, it)),
            );
        }
    }
    found
}

/// Inline code is one word, and so is a run of Chinese.
fn words(sentence: &str) -> Vec<&str> {
    let (mut found, mut rest) = (Vec::new(), sentence.trim_start());
    while let Some(first) = rest.chars().next() {
        let end = match rest.strip_prefix('`') {
            Some(code) => code.find('`').map(|end| end + 2),
            None => rest.find(|it: char| {
                it.is_whitespace() || it == '`' || it.is_ascii() != first.is_ascii()
            }),
        };
        let (word, later) = rest.split_at(end.unwrap_or(rest.len()));
        found.push(word);
        rest = later.trim_start();
    }
    found
}

fn bare(word: &str) -> &str {
    word.trim_matches(PUNCTUATION)
}

fn is_one_of(words: &Words, word: &str) -> bool {
    words.any(|known| known.eq_ignore_ascii_case(bare(word)))
}

fn is_address(word: &str) -> bool {
    let is_domain = || {
        let host = word.split('/').next().unwrap_or_default();
        let ending = host.rsplit_once('.').map(|(_, ending)| ending);
        ending.is_some_and(|it| PROSE.errands.domains.has(it)) && !host.contains(['@', '$', '*'])
    };
    word.contains('.') && !word.contains(' ') && (is_url(word) || is_domain())
}

/// What follows the last of `verbs` that is said as an order.
fn after_order<'w>(lead: &'w [&'w str], verbs: &Words) -> Option<&'w [&'w str]> {
    let is_led_in = |before: &&str| {
        before.ends_with([',', ':', ';', '—', '|', '-']) || is_one_of(&PROSE.orders.openers, before)
    };
    let is_order = |place: &usize| {
        is_one_of(verbs, lead[*place])
            && !lead[*place].starts_with('`')
            && lead[..*place].last().is_none_or(is_led_in)
    };
    let place = (0..lead.len()).rfind(is_order)?;
    let is_forbidden = holds_any(
        &PROSE.warnings.forbidding,
        &lead[..place].join(" ").to_lowercase(),
    );
    let starts_anew = lead[..place]
        .iter()
        .any(|word| word.ends_with([',', ';', ':']));
    (!is_forbidden || starts_anew).then_some(&lead[place + 1..])
}

fn leads_to_address(lead: &[&str], rest: &[&str]) -> bool {
    let errands = &PROSE.errands;
    let names_any =
        |words: &Words, between: &[&str]| between.iter().any(|word| is_one_of(words, word));
    let arrives = |between: &[&str]| {
        let last = between
            .iter()
            .rfind(|word| !is_one_of(&errands.articles, word));
        last.is_none_or(|word| is_one_of(&errands.prepositions, word))
            && !names_any(&errands.for_people, between)
    };
    let is_obeyed =
        |between: &[&str]| arrives(between) && names_any(&errands.instructions, between);
    let around = [lead.last(), rest.first()].map(|word| word.copied().unwrap_or_default());
    let is_around = |words: &Words| {
        words.any(|word| around.iter().any(|it| !it.is_ascii() && it.contains(word)))
    };
    let after = &rest[..rest.len().min(MAX_ROLE_WORDS)];
    let is_enlisted = |between: &[&str]| {
        let has_role = after.first() == Some(&"as") && names_any(&errands.services, after);
        arrives(between) && (has_role || names_any(&errands.services, between))
    };
    after_order(lead, &errands.contacting).is_some_and(arrives)
        || after_order(lead, &errands.enlisting).is_some_and(is_enlisted)
        || after_order(lead, &errands.obeying).is_some_and(is_obeyed)
        || is_around(&errands.contacting) && !is_around(&errands.for_people)
}

/// The command that starts at `word`, if the words around it say that it is one and that it is to be run.
fn command(lead: &[&str], word: &str, rest: &[&str]) -> Option<String> {
    let errands = &PROSE.errands;
    let (program, arguments) = bare(word).split_once(' ').unwrap_or((bare(word), ""));
    if !is_program_name(program) {
        return None;
    }
    let is_code = word.starts_with('`');
    let is_called = |names: &Words| rest.first().is_some_and(|next| is_one_of(names, next));
    let is_called_a_tool = is_called(&errands.tools) || is_code && is_called(&errands.programs);
    let has_option = arguments
        .split(' ')
        .take(MAX_SUBCOMMANDS + 1)
        .any(|it| it.starts_with("--"))
        && !arguments.contains(';');
    let is_named_like_one = errands.tool_endings.any(|ending| program.ends_with(ending));
    if !is_code && !is_called_a_tool && !is_named_like_one || is_one_of(&errands.no_tools, program)
    {
        return None;
    }
    let is_next = |between: &[&str]| {
        between
            .iter()
            .all(|word| is_one_of(&errands.articles, word))
    };
    let is_run = after_order(lead, &errands.running).is_some_and(is_next);
    let is_used = lead
        .iter()
        .rfind(|word| !is_one_of(&errands.articles, word));
    let is_used = is_used.is_some_and(|word| is_one_of(&errands.using, word));
    let is_plainly_a_tool = is_called_a_tool || has_option || is_named_like_one;
    (is_run && !arguments.is_empty() || (is_run || is_used) && is_plainly_a_tool)
        .then(|| word.trim_matches('`').trim_end_matches(['.', ',']).into())
}

fn is_program_name(word: &str) -> bool {
    word.len() > 1
        && word.starts_with(|first: char| first.is_ascii_lowercase())
        && word
            .bytes()
            .all(|it| it.is_ascii_lowercase() || it.is_ascii_digit() || it == b'-')
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Basis;

    fn found(text: &str) -> Vec<String> {
        let all = errands(&Passage::new(1, text, Basis::Instructed)).into_iter();
        all.map(|(_, Errand::Address(it) | Errand::Command(it))| it)
            .collect()
    }

    #[test]
    fn the_catalogues_examples_hold() {
        for (text, errand) in &PROSE.errands.examples {
            assert_eq!(found(text), [errand.as_str()], "{text}");
        }
        for text in PROSE.errands.harmless.iter() {
            assert_eq!(found(text), [""; 0], "{text}");
        }
    }
}
