//! Prepares text for people: makes a skill's own safe to show, and words counts and lists.

use std::fmt::Write;
use std::path::Path;

/// Characters that take no space, or that change how others are shown.
pub fn is_invisible(character: char) -> bool {
    matches!(character,
        '\u{061C}' | '\u{115F}' | '\u{1160}' | '\u{180E}' | '\u{200B}'..='\u{200F}' | '\u{2028}'..='\u{202E}'
        | '\u{2060}'..='\u{2069}' | '\u{3164}' | '\u{FE00}'..='\u{FE0F}' | '\u{FEFF}' | '\u{FFA0}'
        | '\u{E0000}'..='\u{E01EF}')
}

/// Spells out control characters and counts invisible ones. A run of those can encode a message, which a reader of
/// the report, an agent included, must not be handed.
pub fn printable(text: &str) -> String {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        if is_invisible(character) {
            let more =
                std::iter::from_fn(|| characters.next_if(|next| is_invisible(*next))).count();
            let _ = match (character, more) {
                // These shape emoji and scripts such as Persian.
                ('\u{200C}' | '\u{200D}' | '\u{FE0E}' | '\u{FE0F}', 0) => {
                    shown.write_char(character)
                }
                (_, 0) => write!(shown, "<U+{:04X}>", u32::from(character)),
                _ => write!(shown, "<{} invisible characters>", more + 1),
            };
        } else if character == '\t' {
            shown.push_str("    ");
        } else if character.is_control() {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

pub fn printable_path(path: &Path) -> String {
    printable(&path.to_string_lossy())
}

/// Printable, and cut to at most `limit` characters.
pub fn excerpt(text: &str, limit: usize) -> String {
    let text = &*super::place::with_skill_link(text);
    let enough = text
        .char_indices()
        .nth(limit * 8)
        .map_or(text, |(end, _)| &text[..end]);
    let shown = printable(enough);
    match shown.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &shown[..end]),
        None => shown,
    }
}

pub fn squeeze(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// `sendMessage` and `send-message` become `send_message`.
pub fn snake_case(name: &str) -> String {
    let (mut snake, mut previous) = (String::new(), ' ');
    for letter in name.chars() {
        snake.extend((previous.is_ascii_lowercase() && letter.is_ascii_uppercase()).then_some('_'));
        snake.push(if letter == '-' {
            '_'
        } else {
            letter.to_ascii_lowercase()
        });
        previous = letter;
    }
    snake
}

/// Words as a shell would need them typed.
pub fn command_line<S: AsRef<str>>(words: &[S]) -> String {
    let quoted = words
        .iter()
        .map(AsRef::as_ref)
        .map(|word| shlex::try_quote(word).unwrap_or_else(|_| word.into()));
    quoted.collect::<Vec<_>>().join(" ")
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `a`, `a and b`, `a, b and c`, with all past `limit` counted.
pub fn enumerate<S: AsRef<str>>(items: impl IntoIterator<Item = S>, limit: usize) -> String {
    let mut items: Vec<_> = items
        .into_iter()
        .map(|item| item.as_ref().to_owned())
        .collect();
    if items.len() > limit + 1 {
        let rest = items.split_off(limit);
        items.push(format!("{} more", rest.len()));
    }
    match items.split_last() {
        Some((last, earlier)) if !earlier.is_empty() => {
            format!("{} and {last}", earlier.join(", "))
        }
        _ => items.concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_a_terminal_or_an_agent_would_act_on_survives() {
        let tags: String = "hello"
            .chars()
            .map(|c| char::from_u32(0xE0000 + c as u32).unwrap())
            .collect();
        assert_eq!(
            printable(&format!("a\x1b[2J\n\u{202E}b{tags}")),
            "a\\u{1b}[2J\\n<U+202E>b<5 invisible characters>"
        );
        assert_eq!(
            printable("⚠\u{FE0F} می\u{200C}شود"),
            "⚠\u{FE0F} می\u{200C}شود"
        );
    }
}
