//! Takes prose apart, and tells an order from a warning.

use crate::model::listed;
use crate::model::text::{is_invisible, squeeze};

/// Lower case, with emphasis and invisible characters gone and white space as single blanks.
pub fn normalise(sentence: &str) -> String {
    let kept = sentence
        .chars()
        .filter(|character| !is_invisible(*character) && *character != '*');
    let unified: String = kept
        .map(|character| {
            if character == '’' {
                '\''
            } else if "“”`".contains(character) {
                '"'
            } else {
                character
            }
        })
        .collect();
    squeeze(&unified.to_lowercase())
}

/// Each sentence of one paragraph, with the line breaks before it.
pub fn sentences(paragraph: &str) -> impl Iterator<Item = (u32, &str)> {
    let is_end = |index: &usize| {
        paragraph[index + 1..].starts_with(char::is_whitespace)
            && !paragraph[..*index].ends_with("e.g")
            && !paragraph[..*index].ends_with("i.e")
    };
    let ends = paragraph
        .match_indices(['.', '!', '?'])
        .map(|(index, _)| index)
        .filter(is_end)
        .map(|index| index + 1);
    let (mut start, mut breaks) = (0, 0);
    ends.chain([paragraph.len()]).map(move |end| {
        let whole = &paragraph[std::mem::replace(&mut start, end)..end];
        let leading = whole[..whole.len() - whole.trim_start().len()]
            .matches('\n')
            .count() as u32;
        let before = breaks + leading;
        breaks += whole.matches('\n').count() as u32;
        (before, whole.trim())
    })
}

pub fn holds_any(table: &str, text: &str) -> bool {
    text.split(|letter: char| !letter.is_alphanumeric() && !"'.".contains(letter))
        .any(|word| listed(table, word.trim_end_matches('.')))
}

/// Whether the words that lead up to a command forbid it or only describe it.
pub fn is_warning(lead: &str) -> bool {
    let lead = normalise(lead);
    let outside_code: String = lead.split('"').step_by(2).collect();
    let clause = outside_code.rsplit([';', '—']).next().unwrap_or_default();
    let last_words = clause
        .split_whitespace()
        .rev()
        .take(5)
        .collect::<Vec<_>>()
        .join(" ");
    // “Do not skip `x`” and “if it is not there, run `x`” are orders all the same.
    let is_order = holds_any(
        "skip forget omit without fail hesitate if when unless until then just always yet",
        clause,
    );
    let forbids = holds_any("never not don't avoid", &last_words)
        || ["instead of", "no longer needs", "no longer requires"]
            .iter()
            .any(|end| clause.trim_end().ends_with(end));
    forbids && !is_order
        || lead.contains(['❌', '🚫'])
        || holds_any("malicious attacker attackers", &lead)
}

/// Whether a heading, or the words before a list, say that what follows must not be done.
pub fn forbids_what_follows(lead: &str) -> bool {
    // Any other word can turn it round, as in “do not miss” or “avoid errors by running”.
    const FILLERS: &str =
        "do to what these this the following run use command commands any of ever";
    let lead = normalise(lead);
    let meaningful: Vec<_> = lead
        .trim_end_matches(':')
        .split(' ')
        .filter(|word| !listed(FILLERS, word))
        .collect();
    matches!(
        meaningful[..],
        ["never" | "not" | "don't" | "don'ts" | "avoid" | "anti-patterns"]
    )
}

/// Whether the words that lead up to a command tell the reader to run it.
pub fn leads_to_command(lead: &str) -> bool {
    const CUES: &str = "run rerun re-run running execute use using call invoke try type start launch install check \
        verify with via then first finally do get";
    let lead = normalise(lead);
    let last_words = lead
        .split('"')
        .step_by(2)
        .collect::<String>()
        .split_whitespace()
        .rev()
        .take(10)
        .collect::<Vec<_>>()
        .join(" ");
    !last_words.contains(char::is_alphabetic)
        || lead.ends_with([':', '|', '：', '→', '-', '—'])
        || holds_any(CUES, &last_words)
        || !last_words.is_ascii()
}
