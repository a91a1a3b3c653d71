//! The entries of an agent's `allowed-tools`.

use crate::model::matching::name_matches;
use crate::model::text::squeeze;

/// Whether the `allowed-tools` entry `old` permits all that `new` does.
pub fn tool_covers(old: &str, new: &str) -> bool {
    let split = |entry: &str| match entry
        .strip_suffix(')')
        .and_then(|open| open.split_once('('))
    {
        // `git:*` and `git *` are two spellings of one rule.
        Some((tool, rule)) => (
            tool.to_owned(),
            rule.strip_suffix(":*")
                .map_or(rule.into(), |start| format!("{start} *")),
        ),
        None => (entry.to_owned(), "*".to_owned()),
    };
    let ((old_tool, old_rule), (new_tool, new_rule)) = (split(old), split(new));
    let is_of_server = old_tool.starts_with("mcp__")
        && old_tool.matches("__").count() == 1
        && new_tool.starts_with(&format!("{old_tool}__"));
    let climbs_out = new_rule.split(['/', ' ']).any(|part| part == "..")
        && old_rule != "*"
        && old_rule != new_rule;
    (name_matches(&old_tool, &new_tool) || is_of_server)
        && !climbs_out
        && (name_matches(&old_rule, &new_rule) || old_rule.strip_suffix(" *") == Some(&new_rule))
}

/// The entries of a list of tools, which are separated by spaces or commas.
pub fn tools_in(list: &str) -> Vec<String> {
    let mut depth = 0;
    let separates = |character: char| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        depth <= 0 && (character.is_whitespace() || ",[]\"'".contains(character))
    };
    list.split(separates)
        .filter(|entry| !matches!(*entry, "" | "-" | "|" | ">"))
        .map(squeeze)
        .collect()
}
