//! Marks what documentation leaves for its reader to fill in.

use skillgate_catalogue::markdown::MARKDOWN;

use crate::model::{names, place};
use crate::surface::holes::{CLOSE, OPEN};
use crate::surface::shell;

const MAX_NAME_BYTES: usize = 80;

/// `<input file>` would parse as two redirections, and the skill's folder goes by many names.
pub fn with_named_placeholders(commands: &str) -> String {
    let (mut named, mut rest) = (String::new(), commands);
    while let Some((before, open)) = rest.split_once('<') {
        named.push_str(before);
        match open
            .split_once('>')
            .filter(|(inside, _)| is_name(inside) && !named.ends_with('<'))
        {
            Some((inside, after)) => {
                let word = inside
                    .replace([' ', '(', ')', ','], "_")
                    .replace('|', "¦")
                    .replace('/', "∕");
                named.push_str(&format!("{OPEN}{word}{CLOSE}"));
                rest = after;
            }
            None => {
                named.push('<');
                rest = open;
            }
        }
    }
    named.push_str(rest);
    for spelling in MARKDOWN.commands.skill_folder.iter() {
        named = named.replace(spelling, place::SKILL);
    }
    with_choices_marked(&named)
}

/// `--format csv|json` would parse as a pipe.
fn with_choices_marked(commands: &str) -> String {
    let (mut marked, mut follows_option) = (String::new(), false);
    for piece in commands.split_inclusive(char::is_whitespace) {
        let word = piece.trim_end().trim_end_matches(']');
        if follows_option && word.contains('|') && word.split('|').all(is_choice) {
            let rest = &piece[word.len()..];
            marked.push_str(&format!("{OPEN}{}{CLOSE}{rest}", word.replace('|', "¦")));
        } else {
            marked.push_str(piece);
        }
        follows_option = word.trim_start_matches('[').starts_with("--");
    }
    marked
}

fn is_choice(word: &str) -> bool {
    let is_program = shell::is_known_program(word)
        || names::is_risky_program(word)
        || names::is_plain_program(word);
    !is_program
        && !word.is_empty()
        && word
            .chars()
            .all(|it| it.is_ascii_alphanumeric() || "-_".contains(it))
}

fn is_name(inside: &str) -> bool {
    inside.len() <= MAX_NAME_BYTES
        && inside.starts_with(|first: char| first.is_alphanumeric() || first == '.')
        && !inside.ends_with(' ')
        && !inside.contains(['\n', '<', '"', '\'', '$', ';', '&'])
}

/// The words of a usage line such as `<file> [--all]`, with its placeholders marked.
pub fn usage_words(usage: &str) -> Vec<String> {
    let named = with_named_placeholders(usage);
    // The line usually ends the string that it stands in.
    let words = shlex::split(&named)
        .or_else(|| shlex::split(named.rsplit_once(['"', '\'', '`'])?.0))
        .unwrap_or_default();
    words
        .into_iter()
        .take_while(|word| !word.starts_with(['|', '>', '&', '(', '$']) && word != "2>&1")
        .collect()
}
