//! The user's own `deny` and `ask` rules in Claude Code, which it holds only against the rewritten command.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::Value;

use crate::guard::settings::{self, Agent};
use crate::model::matching::name_matches;

pub enum Restraint {
    Denies(String),
    Asks(String),
}

/// A rule for the whole tool also fits the rewritten command, so it is left to the agent.
fn fits(rule: &str, tool: &str, command: &str) -> bool {
    let pattern = || {
        rule.strip_prefix(tool)?
            .strip_prefix('(')?
            .strip_suffix(')')
    };
    pattern().is_some_and(|pattern| {
        let pattern = pattern
            .strip_suffix(":*")
            .map_or(pattern.into(), |start| format!("{start} *"));
        name_matches(&pattern, command) || name_matches(&pattern, &format!("{command} "))
    })
}

/// What the settings would have made of `commands`, had they been left as they were typed.
pub fn restraint(tool: &str, commands: &[String], projects: &[PathBuf]) -> Option<Restraint> {
    let mut asking = None;
    let files = projects
        .iter()
        .flat_map(|it| settings::files_of(Agent::Claude, it));
    for file in BTreeSet::from_iter(files.map(|(file, _)| file)) {
        let shown = file.display();
        let Ok(settings) = settings::read(&file) else {
            asking = Some(format!("the permission rules in {shown} cannot be read"));
            continue;
        };
        let fitting = |list: &str| {
            let rules = settings["permissions"][list].as_array()?.iter();
            let mut rules = rules.filter_map(Value::as_str);
            rules.find(|rule| commands.iter().any(|it| fits(rule, tool, it)))
        };
        if let Some(rule) = fitting("deny") {
            return Some(Restraint::Denies(format!("{shown} denies {rule}")));
        }
        asking = fitting("ask")
            .map(|rule| format!("{shown} asks about {rule}"))
            .or(asking);
    }
    asking.map(Restraint::Asks)
}
