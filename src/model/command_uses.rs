//! What the words of a command line say of how its program is used. Reading and running both ask here.

use skillgate_catalogue::programs::{CommandLine, Role};

use super::recipients::{self, Field};
use super::{Described, Effect, Kind, Target, Usage, names, short_hash};

/// Its action, and what it lets an agent do.
pub fn of(line: &CommandLine) -> Vec<Effect> {
    let mut effects = Vec::from_iter(action(line));
    let mut grant = |target| effects.push(Effect::with(Kind::AgentGrant, target));
    for widening in line.widenings() {
        grant(Target::Lifted(widening));
    }
    for tool in line.values(Role::AgentTools).flat_map(names::tools_in) {
        grant(Target::Tool(tool));
    }
    // What the server is made of are effects of their own, so its name is all that identifies it.
    for name in line.values(Role::ServerName) {
        let name = name.replace(|letter: char| !letter.is_ascii_graphic(), "");
        let label = format!("{} server {name}", line.name);
        let content = short_hash(&label);
        grant(Target::Grant(Described { label, content }));
    }
    effects
}

fn action(line: &CommandLine) -> Option<Effect> {
    let (action, text) = line.usage()?;
    let action = Some(action);
    let usage = Target::Usage(Usage { text, action });
    Some(Effect::with(Kind::ProcAction, usage))
}

/// Those that its arguments name.
pub fn recipients(line: &CommandLine) -> Vec<String> {
    let mut found = Vec::new();
    let mut switch = None;
    for argument in &line.arguments {
        let option = argument.option.as_deref().or(switch);
        switch = argument
            .option
            .as_deref()
            .filter(|_| argument.value.is_empty());
        let field = match argument.role {
            Role::Recipient => Some(Field::Addresses),
            // A script's own options are read from its source.
            Role::Unknown if !line.name.is_empty() => option.and_then(Field::named),
            _ => None,
        };
        match (field, argument.role) {
            (Some(field), _) => found.extend(field.recipients(argument.value)),
            (_, Role::Data | Role::Message | Role::Url) => {
                found.extend(recipients::in_message(argument.value));
            }
            _ => {}
        }
    }
    found
}
