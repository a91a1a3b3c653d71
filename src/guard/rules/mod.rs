//! The guard's built-in rules. Each returns what it objects to, in words.

mod destructive;
mod downloads;
mod installs;
mod leaks;
mod tampering;

use super::event::Event;
use crate::model::place::{self, Places};
use crate::model::{Effect, Kind};
use crate::surface::call::{Act, Command, Transcript};

/// What Claude Code keeps for itself as it works: plans, its memory, and tool output that was too long to show.
pub fn is_agents_notes(target: &str) -> bool {
    let parts: Vec<_> = target.split('/').collect();
    !place::is_secret(target)
        && matches!(
            parts[..],
            ["~", ".claude", "plans" | "todos", ..]
                | ["~", ".claude", "projects", _, "memory", ..]
                | ["~", ".claude", "projects", _, _, "tool-results", ..]
        )
}

/// For a path in one of Claude Code's worktrees, the same effect on the project of which that is a copy.
pub fn outside_worktree(effect: &Effect) -> Option<Effect> {
    let rest = effect
        .text()
        .strip_prefix("./.claude/worktrees/")
        .filter(|_| effect.kind.is_path())?;
    Some(Effect::new(
        effect.kind,
        format!("./{}", rest.split_once('/').map_or("", |(_, path)| path)),
    ))
}

pub struct Call<'a> {
    pub event: &'a Event,
    pub transcript: &'a Transcript,
    pub places: &'a Places,
    /// The lockfiles, the policy, the guard's own records and the binary.
    pub own_files: &'a [String],
}

impl Call<'_> {
    fn first_command(&self, objects: impl Fn(&Command) -> bool) -> Option<String> {
        self.transcript
            .commands
            .iter()
            .find(|command| objects(command))
            .map(|command| format!("it runs `{}`", command.words.join(" ")))
    }

    fn effects(&self, kind: Kind) -> impl Iterator<Item = &Effect> {
        self.transcript
            .surface
            .real()
            .filter(move |effect| effect.kind == kind)
    }

    fn written(&self) -> impl Iterator<Item = &str> {
        self.transcript
            .paths
            .iter()
            .filter(|used| used.kind == Kind::FsWrite)
            .map(|used| used.path.trim_end_matches("/**"))
    }

    fn text(&self) -> impl Iterator<Item = &str> {
        let shell = self.event.acts.iter().filter_map(|act| {
            if let Act::Shell(text) = act {
                Some(text.as_str())
            } else {
                None
            }
        });
        shell.chain([self.event.payload.as_str()])
    }
}
