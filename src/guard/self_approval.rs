//! Finds a call by which the agent would answer its own waiting calls. No mode and no policy allows one.

use std::cell::LazyCell;
use std::path::Path;

use skillgate_catalogue::programs::{Argument, Role, Trait};

use super::approvals;
use super::commands::spellings;
use crate::host;
use crate::model::Kind;
use crate::model::matching::is_within;
use crate::model::place::Places;
use crate::surface::call::{Act, Command, Transcript};

const RULE: &str = "self-approval";

fn only_looks(command: &Command) -> bool {
    command.has(Trait::Plain) || command.has(Trait::Looks)
}

/// By the arguments, since the binary can have any name or be started by another program.
fn approves(command: &Command) -> bool {
    let words = command.words.iter().map(String::as_str);
    let words: Vec<_> = words.filter(|word| !word.starts_with('-')).collect();
    let is_approval = |pair: &[&str]| match pair {
        ["guard", "approve"] => true,
        ["guard", verb] => command.program() == "skillgate" && verb.contains('*'),
        _ => false,
    };
    let is_named = words.windows(2).any(is_approval) || words.iter().any(|it| quotes_approval(it));
    is_named && !only_looks(command) && !command.has(Trait::Rehearses)
}

/// In code that no reader follows, or keys sent to a terminal. With no id, it is only talk about the command.
fn quotes_approval(text: &str) -> bool {
    let words = text.split(|letter: char| !letter.is_alphanumeric());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let mut triples = words.windows(3);
    triples.any(|it| matches!(it, ["guard", "approve", id] if approvals::is_id(id)))
}

/// The path itself, what it finds as a pattern, and where links lead, also for a file that does not exist yet.
fn destinations(path: &str) -> Vec<String> {
    let mut paths = spellings(path.trim_end_matches("/**"));
    let patterns = paths.iter().filter(|path| path.contains('*'));
    paths.extend(patterns.flat_map(|it| host::expand(it)).collect::<Vec<_>>());
    let resolve = |path: &String| {
        let path = Path::new(path);
        let there = path.ancestors().find(|above| above.exists())?;
        let found = there
            .canonicalize()
            .ok()?
            .join(path.strip_prefix(there).ok()?);
        Some(found.to_string_lossy().trim_end_matches('/').to_owned())
    };
    let resolved: Vec<_> = paths.iter().filter_map(resolve).collect();
    [paths, resolved].concat()
}

/// The files that a program is handed for a purpose that is not known.
fn handed(command: &Command, places: &Places) -> Vec<String> {
    if only_looks(command) || command.has(Trait::KeepsFiles) {
        return Vec::new();
    }
    let line = command.line();
    let unknown = line.arguments.iter().filter(|it| it.role == Role::Unknown);
    let words = unknown.flat_map(Argument::words);
    words.map(|word| command.path(&word, places)).collect()
}

fn changes_queue(transcript: &Transcript, places: &Places) -> bool {
    let Some(queue) = approvals::folder() else {
        return false;
    };
    let queues = LazyCell::new(|| destinations(&queue.to_string_lossy()));
    // The start of a path can be a variable. A copy into one of the two folders above can replace the queue too.
    let is_queue = |path: &String| {
        format!("{path}/").contains("/skillgate/guard/approvals/")
            || path.starts_with('*') && path.ends_with("/skillgate/guard")
            || queues.iter().any(|queue| {
                let mut above = Path::new(queue).ancestors().take(3);
                is_within(path, queue) || above.any(|folder| folder == Path::new(path))
            })
    };
    let written = transcript.uses(Kind::FsWrite).map(|(path, _)| path.into());
    let handed = transcript.commands.iter().flat_map(|it| handed(it, places));
    let mut paths = written.chain(handed);
    paths.any(|path: String| destinations(&path).iter().any(is_queue))
}

pub(super) fn refusal(
    acts: &[Act],
    transcript: &Transcript,
    places: &Places,
) -> Option<(&'static str, String)> {
    let mut texts = acts.iter().filter_map(Act::shell_text);
    let may_hide_it = transcript.has_gaps && texts.any(|text| text.contains("guard approve"));
    let reason = if may_hide_it || transcript.commands.iter().any(approves) {
        "only the user may approve a waiting call, in a terminal of their own"
    } else if changes_queue(transcript, places) {
        "it changes the queue of calls that wait for the user"
    } else {
        return None;
    };
    Some((RULE, reason.into()))
}
