//! The user's own `deny` and `ask` rules in Claude Code, which it holds only against the rewritten command.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::guard::settings;
use crate::host;
use crate::model::matching::name_matches;

const MANAGED_FOLDER: &str = "/etc/claude-code";

pub enum Restraint {
    Denies(String),
    Asks(String),
}

fn settings_files(projects: &[PathBuf]) -> Vec<PathBuf> {
    let managed = Path::new(MANAGED_FOLDER);
    let of_project = |project: &PathBuf| {
        ["settings.json", "settings.local.json"].map(|name| project.join(".claude").join(name))
    };
    let parts = host::paths_in(managed.join("managed-settings.d"));
    let mut files = vec![managed.join("managed-settings.json")];
    files.extend(parts.filter(|part| part.extension().is_some_and(|it| it == "json")));
    files.extend(host::claude_home().map(|home| home.join("settings.json")));
    files.extend(projects.iter().flat_map(of_project));
    files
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
    for file in settings_files(projects) {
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
