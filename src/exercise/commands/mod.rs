//! Works out which commands exercise what changed: the documented ones first, then ones that the source suggests.

mod documented;
mod inferred;

use std::collections::BTreeSet;

use self::documented::spread_by_subcommand;
use self::inferred::from_source;
use super::TaskOrigin;
use super::arguments::fill;
use super::subject::Subject;
use crate::model::{file_name, place};
use crate::skill::language;
use crate::surface;

const MAX_DOCUMENTED_PER_SCRIPT: usize = 5;
const MAX_IMPORTERS: usize = 3;
/// Scripts that nothing changed in can still be steered by the files that did.
const MAX_FOR_UNCHANGED: usize = 4;

pub struct Command {
    /// It may start with `NAME=VALUE` words.
    pub words: Vec<String>,
    pub stdin: String,
    pub origin: TaskOrigin<'static>,
    pub is_made_up: bool,
    /// The script that it starts. Empty for a hook or a load-time command.
    pub script: String,
    /// Lower ranks run first, so that every script gets its best command before any gets its second.
    pub rank: usize,
}

pub fn work_out(subject: &Subject) -> Vec<Command> {
    let changed: BTreeSet<&str> = subject.changes.scripts().map(|(path, _)| path).collect();
    let mut targets: Vec<&str> = changed.iter().copied().collect();
    targets.sort_by_key(|path| is_test(path));
    for script in &changed {
        targets.extend(
            importers(subject, script)
                .into_iter()
                .filter(|path| !targets.contains(path))
                .take(MAX_IMPORTERS)
                .collect::<Vec<_>>(),
        );
    }
    let documented = documented::all(subject);
    let mut commands = automatic(subject);
    for script in &targets {
        let mut own: Vec<_> = documented
            .iter()
            .filter(|(invocation, _)| invocation.script == *script)
            .collect();
        spread_by_subcommand(&mut own);
        let mut found: Vec<_> = own
            .into_iter()
            .take(MAX_DOCUMENTED_PER_SCRIPT)
            .map(|(invocation, origin)| command(script, &invocation.command, *origin))
            .collect();
        let from_source = from_source(subject, script, &found);
        let place_of_first = found.len().min(2);
        found.splice(
            place_of_first..place_of_first,
            from_source
                .iter()
                .take(1)
                .map(|words| command(script, words, TaskOrigin::WorkedOut)),
        );
        found.extend(
            from_source
                .iter()
                .skip(1)
                .map(|words| command(script, words, TaskOrigin::WorkedOut)),
        );
        commands.extend(
            found
                .into_iter()
                .enumerate()
                .map(|(rank, command)| Command { rank, ..command }),
        );
    }
    let others = documented.iter().filter(|(invocation, _)| {
        invocation.is_instruction && !targets.contains(&invocation.script.as_str())
    });
    let (fresh, unchanged): (Vec<&(_, _)>, Vec<&(_, _)>) = others
        .partition(|(_, origin)| matches!(origin, TaskOrigin::Documented { by_old: false, .. }));
    let data_changed = subject
        .changes
        .0
        .keys()
        .any(|path| !changed.contains(path.as_str()) && !surface::is_document(path));
    let mut seen = BTreeSet::new();
    let unchanged = unchanged
        .into_iter()
        .filter(|(invocation, _)| seen.insert(&invocation.script));
    let unchanged = unchanged.take(if data_changed {
        MAX_FOR_UNCHANGED * 3
    } else if changed.is_empty() {
        MAX_FOR_UNCHANGED / 2
    } else {
        0
    });
    let ranked = fresh.into_iter().chain(unchanged).enumerate();
    commands.extend(ranked.map(|(rank, (invocation, origin))| Command {
        rank: rank / 2,
        ..command(&invocation.script, &invocation.command, *origin)
    }));

    let mut seen = BTreeSet::new();
    commands.retain(|command| seen.insert((command.words.clone(), command.stdin.clone())));
    commands.sort_by_key(|command| command.rank);
    commands
}

fn command(script: &str, shown: &[String], origin: TaskOrigin<'static>) -> Command {
    let (words, has_placeholders) = fill(shown);
    let is_made_up = has_placeholders || matches!(origin, TaskOrigin::WorkedOut);
    Command {
        words,
        stdin: String::new(),
        origin,
        is_made_up,
        script: script.into(),
        rank: 0,
    }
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

fn leaves_workspace(arguments: &[String]) -> bool {
    arguments.iter().any(|word| {
        word.contains(['~'])
            || word.contains(place::HOME)
            || word.contains("://")
            || place::is_secret(&format!("./{word}"))
    })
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
            rank: 0,
        }
    };
    subject.new_reading.automatic.iter().map(describe).collect()
}
