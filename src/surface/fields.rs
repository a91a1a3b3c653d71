//! Takes the values out of a data file of any format, each with the key that it stands under.
//!
//! It goes by lines and punctuation, so it needs no parser for the format and works on a file that is not valid.

use super::syntax::unescape;

const SEPARATORS: [char; 11] = ['"', '\'', '`', ',', '\t', '<', '>', '[', ']', '(', ')'];

pub struct Field {
    pub line: u32,
    /// The last word of its key, in lower case. Empty if it has none.
    pub key: String,
    pub value: String,
}

pub fn of(text: &str) -> Vec<Field> {
    let mut fields = Vec::new();
    // The key of a list or a text that goes on below, and how far that key is indented.
    let mut open: Option<(String, usize)> = None;
    for (number, line) in (1..).zip(text.lines()) {
        let content = line.trim();
        let indentation =
            line.len() - line.trim_start().len() + usize::from(content.starts_with("- "));
        open.take_if(|(_, outer)| indentation <= *outer && !content.is_empty());
        let inherited = open.as_ref().map(|(key, _)| key.clone());
        let key = read_line(
            number,
            &unescape(content),
            inherited.unwrap_or_default(),
            &mut fields,
        );
        if content.ends_with(['[', '|', '>', ':']) || content.ends_with("|-") {
            open = Some((key, indentation));
        }
    }
    fields
}

/// Returns the last key of the line.
fn read_line(line: u32, content: &str, mut key: String, fields: &mut Vec<Field>) -> String {
    let mut previous = "";
    for whole in content.split_inclusive(SEPARATORS) {
        // What came before was a quoted key.
        if whole.trim_start().starts_with([':', '=']) && is_name(previous) {
            key = last_word(previous);
        }
        let piece = whole
            .trim_end_matches(SEPARATORS)
            .trim()
            .trim_start_matches("- ")
            .trim_start_matches("export ");
        let assignment = piece
            .split_once('=')
            .filter(|(name, _)| is_name(name.trim()));
        let entry = piece.split_once(": ").filter(|(name, _)| is_name(name));
        let attribute = piece.strip_suffix('=').filter(|name| !name.contains('/'));
        let value = match assignment.or(entry).or(attribute.map(|name| (name, ""))) {
            Some((name, value)) => {
                key = last_word(name);
                value.split(" #").next().unwrap_or_default().trim()
            }
            None => piece,
        };
        let is_quoted_key =
            content.contains(&format!("\"{value}\":")) && is_name(value) && !value.contains('.');
        if value.contains(char::is_alphanumeric) && !is_quoted_key {
            fields.push(Field {
                line,
                key: key.clone(),
                value: value.into(),
            });
            let is_tag = whole.ends_with('>') && is_name(value);
            if is_tag {
                key = last_word(value);
            }
        }
        previous = value;
    }
    key
}

pub fn is_name(text: &str) -> bool {
    !text.is_empty()
        && text
            .chars()
            .all(|letter| letter.is_alphanumeric() || "_-.:$".contains(letter))
}

fn last_word(key: &str) -> String {
    let whole = key.trim_end_matches(|letter: char| !letter.is_alphanumeric());
    let word = whole
        .rsplit(|letter: char| !letter.is_alphanumeric())
        .next()
        .unwrap_or_default();
    let is_hump = |(at, letter): &(usize, char)| {
        letter.is_uppercase() && word[..*at].ends_with(char::is_lowercase)
    };
    let start = word.char_indices().rfind(is_hump).map_or(0, |(at, _)| at);
    word[start..].to_lowercase()
}
