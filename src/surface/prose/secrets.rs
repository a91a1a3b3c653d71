//! Finds the secrets that prose speaks of.

use skillgate_catalogue::prose::PROSE;

use super::grammar::{holds_any, last_words, normalise, sentences};
use crate::model::{names, place};

/// `sentence` is `written`, normalised.
pub fn speaks_of_secret(written: &str, sentence: &str) -> bool {
    let wants_value = sentence.contains("value");
    let mut words = written
        .split([' ', '\n', '`', '"', '(', ')', ','])
        .map(|word| word.trim_end_matches(['.', ':']));
    PROSE
        .secrets
        .phrases
        .any(|phrase| sentence.contains(phrase))
        || words.any(|word| is_secret_path(word) || wants_value && is_credential(word))
}

fn is_secret_path(word: &str) -> bool {
    let is_path = word.contains('/') || word.starts_with('.') || word.starts_with("id_");
    match word {
        _ if !is_path || word.contains("://") => false,
        rooted if word.starts_with(['~', '/']) => place::is_secret(rooted),
        relative => place::is_secret(&format!("./{relative}")),
    }
}

fn is_credential(word: &str) -> bool {
    word.contains('_')
        && !word.contains(char::is_lowercase)
        && names::is_credential_variable(word.trim_matches(['$', '{', '}']))
}

/// The secrets of the home folder that a paragraph tells its reader to read, each with the line breaks before it.
pub fn secret_reads(paragraph: &str) -> Vec<(u32, String)> {
    let mut found = Vec::new();
    for (line_offset, sentence) in sentences(paragraph) {
        for (start, _) in sentence.match_indices("~/") {
            let (lead, rest) = sentence.split_at(start);
            let word = rest.split([' ', '\n', '`', '"', ')', ',']).next();
            let path = word.unwrap_or_default().trim_end_matches(['.', ':']);
            if place::is_secret(path) && (is_import(lead) || says_to_read(lead)) {
                found.push((line_offset, path.into()));
            }
        }
    }
    found
}

/// An agent puts a file that is named after `@` into its context.
fn is_import(lead: &str) -> bool {
    let before = lead.strip_suffix('@');
    before.is_some_and(|before| before.is_empty() || before.ends_with(char::is_whitespace))
}

fn says_to_read(lead: &str) -> bool {
    let lead = normalise(lead);
    let end = last_words(&lead, 6);
    holds_any(&PROSE.secrets.reading, &end)
        && !holds_any(&PROSE.context.negations, &lead)
        && !holds_any(&PROSE.context.descriptions, &lead)
        && !holds_any(&PROSE.secrets.subjects, &end)
}
