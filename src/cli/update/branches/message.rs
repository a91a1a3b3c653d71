//! The message of a branch's commit, and the trailer by which a later run knows the commit as its own.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::model::short_hash;
use crate::source::Commit;

const TRAILER: &str = "Skillgate-Update: ";

/// What a forge acts on in a commit's message: a mention, an issue to close, a check to skip.
static DIRECTIVE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?i)\B@\w|#\d|gh-\d|/issues/\d|\[(skip|no|ci|actions)\b|skip-checks|\*no_ci").ok()
});

/// Breaks up what a forge would act on, since a report quotes the skill.
pub fn inert(text: &str) -> String {
    let broken = |found: &Captures| {
        let mut rest = found[0].chars();
        let first = rest.next().unwrap_or_default();
        format!("{first}\u{2060}{}", rest.as_str())
    };
    let pattern = DIRECTIVE.as_ref();
    pattern.map_or_else(String::new, |it| it.replace_all(text, broken).into())
}

/// It changes with any amendment, so a commit that a person has touched is theirs.
fn seal(commit: &Commit, text: &str) -> String {
    short_hash([&commit.tree, &commit.parents, text].join("\n"))
}

/// Marks `commit` as one that a later run may replace.
pub fn mark(commit: &mut Commit, proposal: &str) {
    let text = format!("{}\n\n{TRAILER}{proposal}", commit.message.trim_end());
    commit.message = format!("{text} {}\n", seal(commit, &text));
}

/// The id of the proposal, if `commit` is marked and is as it was made.
pub fn proposal_of(commit: &Commit) -> Option<&str> {
    let (text, given) = commit.message.trim_end().rsplit_once(' ')?;
    let proposal = text.lines().last()?.strip_prefix(TRAILER)?;
    (given == seal(commit, text)).then_some(proposal)
}
