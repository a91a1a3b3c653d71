//! Marks what documentation leaves for its reader to fill in.

use skillgate_catalogue::markdown::MARKDOWN;

use crate::model::place;
use crate::surface::holes::{CLOSE, OPEN};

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
    named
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
