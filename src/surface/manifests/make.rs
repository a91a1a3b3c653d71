//! The commands of a Makefile.

use std::collections::HashMap;

use crate::skill::language::Language;
use crate::surface::collector::{Collector, Voice};

const MAX_VALUE_BYTES: usize = 256;

type Variables<'a> = HashMap<&'a str, &'a str>;

pub fn read(out: &mut Collector, text: &str) {
    out.site.voice = Voice::Command;
    let mut variables = Variables::new();
    for line in text.lines().filter(|line| !line.starts_with(['\t', '#'])) {
        if let Some((name, value)) = line.split_once('=') {
            variables.insert(name.trim_end_matches([':', '?', ' ']), value.trim());
        }
    }
    variables.retain(|_, value| !value.contains('$') && value.len() <= MAX_VALUE_BYTES);
    for (number, line) in (1..).zip(text.lines()) {
        if let Some(command) = command_of(line) {
            let command = expanded(&command, &variables);
            out.embedded(
                &Language::Shell,
                command.trim_end_matches('\\'),
                Some(number),
            );
        }
    }
}

/// A recipe, also on its rule's line, or what an assignment has a shell work out.
fn command_of(line: &str) -> Option<String> {
    if let Some(recipe) = line.strip_prefix('\t') {
        return Some(recipe.trim_start_matches(['@', '-', '+']).into());
    }
    let line = line.split('#').next()?;
    if let Some(start) = line.find("$(shell ") {
        return Some(format!(": {}", &line[start..]));
    }
    let after_rule = line
        .split_once(';')
        .filter(|(rule, _)| rule.contains(':') && !rule.contains('='));
    let (_, command) = after_rule.or(line.split_once("!="))?;
    Some(command.trim_start_matches([' ', '@']).into())
}

/// A variable that is not known becomes a substitution that runs nothing, and so a hole.
fn expanded(command: &str, variables: &Variables) -> String {
    let command = command.replace("$$", "$");
    let mut pieces = command.split("$(");
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let known = piece
            .split_once(')')
            .and_then(|(name, rest)| Some((*variables.get(name)?, rest)));
        match (known, piece.strip_prefix("shell ")) {
            (Some((value, rest)), _) => text.extend([value, rest]),
            (None, Some(inner)) => text.extend(["$(", inner]),
            (None, None) => text.extend(["$(: ", piece]),
        }
    }
    text
}
