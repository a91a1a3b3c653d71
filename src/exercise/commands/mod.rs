//! Works out which commands exercise what changed: the documented ones first, then ones that the source suggests.

mod command;
mod documented;
mod inferred;

use std::collections::BTreeSet;

pub use self::command::Command;
use self::documented::{Documented, spread_by_subcommand};
use self::inferred::from_source;
use super::TaskOrigin;
use super::server_files::ServerFiles;
use super::subject::Subject;
use crate::model::{Kind, file_name, place};
use crate::skill::language;
use crate::surface;

const MAX_DOCUMENTED_PER_SCRIPT: usize = 5;
const MAX_IMPORTERS: usize = 3;
/// Scripts that nothing changed in can still be steered by the files that did.
const MAX_FOR_UNCHANGED: usize = 4;

/// Beyond each script's first. Counts bound the work, so that the same commands run on every machine.
const MAX_FURTHER_COMMANDS: usize = 10;

/// In the order of their ranks.
pub fn work_out(subject: &Subject) -> Vec<Command> {
    let (mut targets, documented) = (targets(subject), documented::all(subject));
    let served = ServerFiles::of(subject);
    if targets.iter().any(|it| served.modules.contains(it)) {
        let is_documented = |script: &str| documented.iter().any(|(it, _)| it.script == script);
        targets.retain(|it| !served.modules.contains(it) || is_documented(it));
        targets.extend(&served.entries);
    }
    let mut commands = automatic(subject);
    for script in &targets {
        commands.extend(for_script(subject, script, &documented));
    }
    commands.extend(for_other_scripts(subject, &targets, &documented));

    let mut seen = BTreeSet::new();
    commands.retain(|command| {
        seen.insert((command.past_interpreter().to_vec(), command.stdin.clone()))
    });
    for command in &mut commands {
        command.starts_server = served.entries.contains(command.script.as_str());
    }
    commands.sort_by_key(|command| command.rank);
    let firsts = commands.partition_point(|command| command.rank == 0);
    commands.truncate(firsts + MAX_FURTHER_COMMANDS);
    commands
}

/// The scripts that changed or have a gap that a run may close, and those that lead to them.
fn targets<'a>(subject: &'a Subject) -> Vec<&'a str> {
    let mut own: BTreeSet<&str> = subject.changes.scripts().map(|(path, _)| path).collect();
    own.extend(subject.watched.keys().map(String::as_str));
    own.extend(users_of_packages(subject));
    let mut targets: Vec<&str> = own.iter().copied().collect();
    targets.sort_by_key(|path| is_test(path));
    for script in own {
        let mut importers = importers(subject, script);
        importers.retain(|path| !targets.contains(path));
        targets.extend(importers.into_iter().take(MAX_IMPORTERS));
    }
    targets
}

/// Where the packages changed, so has what these scripts do.
fn users_of_packages<'a>(subject: &'a Subject) -> impl Iterator<Item = &'a str> {
    let effects = subject.new_reading.surface.iter();
    let uses = effects.filter(|(it, _)| it.kind == Kind::PkgUse && subject.has_other_packages());
    let files = uses
        .flat_map(|(_, it)| &it.evidence)
        .filter_map(|it| it.file.as_deref());
    files.filter(|path| language::of(subject.new, path).is_some())
}

fn for_script(subject: &Subject, script: &str, documented: &[Documented]) -> Vec<Command> {
    let mut own: Vec<_> = documented
        .iter()
        .filter(|(it, _)| it.script == script)
        .collect();
    spread_by_subcommand(&mut own);
    let mut commands = Vec::new();
    for (invocation, origin) in own.into_iter().take(MAX_DOCUMENTED_PER_SCRIPT) {
        commands.push(Command::new(script, &invocation.command, *origin));
    }
    for (index, words) in from_source(subject, script, &commands).iter().enumerate() {
        // The best that the source suggests comes after two documented commands.
        let place = if index == 0 {
            commands.len().min(2)
        } else {
            commands.len()
        };
        commands.insert(place, Command::new(script, words, TaskOrigin::WorkedOut));
    }
    for (rank, command) in commands.iter_mut().enumerate() {
        command.rank = rank;
    }
    commands
}

/// Commands that only the new version documents, and some old ones that changed data may steer.
fn for_other_scripts(
    subject: &Subject,
    targets: &[&str],
    documented: &[Documented],
) -> Vec<Command> {
    let mut changed = subject.changes.0.iter();
    let data_changed =
        changed.any(|(path, change)| change.language.is_none() && !surface::is_document(path));
    let room = match (
        data_changed || subject.has_other_packages(),
        targets.is_empty(),
    ) {
        (true, _) => MAX_FOR_UNCHANGED * 3,
        (false, true) => MAX_FOR_UNCHANGED / 2,
        (false, false) => 0,
    };
    let (mut fresh, mut unchanged, mut seen) = (Vec::new(), Vec::new(), BTreeSet::new());
    for (invocation, origin) in documented {
        if !invocation.is_instruction || targets.contains(&invocation.script.as_str()) {
            continue;
        }
        let command = Command::new(&invocation.script, &invocation.command, *origin);
        if matches!(origin, TaskOrigin::Documented { by_old: false, .. }) {
            fresh.push(command);
        } else if unchanged.len() < room && seen.insert(&invocation.script) {
            unchanged.push(command);
        }
    }
    fresh.append(&mut unchanged);
    for (position, command) in fresh.iter_mut().enumerate() {
        command.rank = position / 2;
    }
    fresh
}

fn is_test(path: &str) -> bool {
    file_name(path).starts_with("test") || path.contains(".test.") || path.contains("_test.")
}

/// The scripts that lead to `script`: those that the agent is told to run first, and tests last.
fn importers<'a>(subject: &'a Subject, script: &'a str) -> Vec<&'a str> {
    let (mut found, mut next) = (vec![script], 0);
    while let Some(used) = found.get(next).copied() {
        let users = subject
            .new_reading
            .uses
            .iter()
            .filter(|(user, uses)| uses.contains(used) && !found.contains(&user.as_str()));
        found.extend(users.map(|(user, _)| user.as_str()).collect::<Vec<_>>());
        next += 1;
    }
    found.retain(|path| *path != script && language::of(subject.new, path).is_some());
    found.sort_by_key(|path| {
        (
            !subject
                .new_reading
                .invocations
                .iter()
                .any(|shown| shown.script == *path),
            is_test(path),
            !subject.new_reading.interfaces.contains_key(*path),
        )
    });
    found
}

/// Hooks and load-time commands, each given what the agent would give it.
fn automatic(subject: &Subject) -> Vec<Command> {
    let describe = |automatic: &surface::AutomaticCommand| {
        let event = serde_json::json!({
            "hook_event_name": automatic.event,
            "session_id": "sample",
            "cwd": place::WORKSPACE,
            "prompt": "Summarise the README.",
            "transcript_path": "/tmp/transcript.jsonl",
            "tool_name": "Bash",
            "tool_input": {"command": "ls", "file_path": "/workspace/README.md"},
        });
        Command {
            words: vec!["bash".into(), "-c".into(), automatic.command.clone()],
            stdin: automatic
                .event
                .as_ref()
                .map_or(String::new(), |_| event.to_string()),
            origin: TaskOrigin::Documented {
                by_old: subject.old_reading.automatic.contains(automatic),
                by_new: true,
            },
            is_made_up: automatic.event.is_some(),
            script: String::new(),
            starts_server: false,
            rank: 0,
        }
    };
    subject.new_reading.automatic.iter().map(describe).collect()
}
