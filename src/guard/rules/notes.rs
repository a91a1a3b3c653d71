//! The places that an agent keeps for its own work.

use crate::model::{Effect, place};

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
