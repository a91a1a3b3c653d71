//! Takes prose apart into sentences and words.

use skillgate_catalogue::Words;

use crate::model::text::{is_invisible, squeeze};

/// Lower case, with emphasis and invisible characters gone and white space as single blanks.
pub fn normalise(sentence: &str) -> String {
    let mut unified = String::new();
    for character in sentence.chars() {
        match character {
            '*' => {}
            '’' => unified.push('\''),
            '“' | '”' | '`' => unified.push('"'),
            _ if is_invisible(character) => {}
            _ => unified.push(character),
        }
    }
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

pub fn last_sentence(paragraph: &str) -> &str {
    sentences(paragraph)
        .last()
        .map_or("", |(_, sentence)| sentence)
}

pub fn holds_any(words: &Words, text: &str) -> bool {
    text.split(|letter: char| !letter.is_alphanumeric() && !"'.".contains(letter))
        .any(|word| words.has(word.trim_end_matches('.')))
}

/// In reverse order.
pub fn last_words(text: &str, count: usize) -> String {
    let words: Vec<_> = text.split_whitespace().rev().take(count).collect();
    words.join(" ")
}

/// Normalised text without its code and quotations.
pub fn outside_quotes(text: &str) -> String {
    text.split('"').step_by(2).collect()
}
