//! The changed lines as a report shows them, each with its kind.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use skillgate_runner::Node;

use super::outline::{DiffLine, FileDiff};
use crate::account::{Account, LinesRun};
use crate::changes::hunks::{self, Hunk};
use crate::changes::{Change, Changes};
use crate::model::{Finding, Severity, text};
use crate::skill::Skill;
use crate::surface::is_document;

const MAX_LINES_PER_FILE: usize = 1_500;
const MAX_LINES_PER_SKILL: usize = 6_000;
const MAX_LINE_CHARACTERS: usize = 2_000;
const MAX_CITED_LINES: usize = 200;
const CONTEXT_LINES: u32 = 3;

/// Instructions come first, so that they are the last to be cut for size.
pub fn of(
    old: &Skill,
    new: &Skill,
    changes: &Changes,
    account: &Account,
    lines_run: &LinesRun,
) -> Vec<FileDiff> {
    let mut files: Vec<_> = changes.0.iter().collect();
    files.sort_by_key(|(path, change)| {
        (
            Some(path.as_str()) != new.main_file(),
            !change.in_new,
            !is_document(path),
        )
    });
    let (mut diffs, mut room) = (Vec::new(), MAX_LINES_PER_SKILL);
    for (path, change) in files {
        let former = change.former.as_deref();
        let before = former
            .and_then(|former| old.text(former))
            .unwrap_or_default();
        let mut lines = with_context(&before, &new.text(path).unwrap_or_default(), &change.hunks);
        let omitted_lines = lines.len().saturating_sub(room.min(MAX_LINES_PER_FILE));
        lines.truncate(lines.len() - omitted_lines);
        room -= lines.len();
        for line in lines.iter_mut().filter(|line| line.mark == '+') {
            line.ran = lines_run
                .get(path)
                .and_then(|ran| ran.get(&line.line))
                .copied();
            line.kind = account.kind(path, line.line);
        }
        diffs.push(FileDiff {
            file: path.clone(),
            change: describe(
                path,
                new.files.get(path),
                change,
                former.and_then(|it| old.files.get(it)),
            ),
            instructions: is_document(path),
            lines,
            omitted_lines,
        });
    }
    diffs
}

/// What the server `name` offers in the two versions, set out as text.
pub fn of_offer(name: &str, before: &str, after: &str) -> FileDiff {
    let mut lines = with_context(
        before,
        after,
        &hunks::between(before.lines(), after.lines()),
    );
    let omitted_lines = lines.len().saturating_sub(MAX_LINES_PER_FILE);
    lines.truncate(MAX_LINES_PER_FILE);
    FileDiff {
        file: format!("MCP server {name}"),
        change: "what it offers".into(),
        instructions: true,
        lines,
        omitted_lines,
    }
}

/// What `findings` point to outside `diffs`: in a new skill, in a line that did not change, or in one cut for size.
pub fn cited(skill: &Skill, findings: &[Finding], diffs: &[FileDiff]) -> Vec<FileDiff> {
    let mut known = BTreeSet::new();
    for diff in diffs {
        let lines = diff.lines.iter().filter(|line| line.mark != '-');
        known.extend(lines.map(|line| (&diff.file, line.line)));
    }
    let mut findings: Vec<_> = findings
        .iter()
        .filter(|it| it.severity > Severity::Info)
        .collect();
    findings.sort_by_key(|finding| !finding.blocking);
    let places = findings
        .iter()
        .flat_map(|finding| &finding.evidence)
        .filter_map(|evidence| evidence.file.as_ref().zip(evidence.line));
    let mut wanted: BTreeMap<_, BTreeSet<u32>> = BTreeMap::new();
    for (file, line) in places
        .filter(|place| known.insert(*place))
        .take(MAX_CITED_LINES)
    {
        wanted.entry(file).or_default().insert(line);
    }
    let mut excerpts = Vec::new();
    for (file, numbers) in wanted {
        let lines = around(
            &skill.text(file).unwrap_or_default(),
            &Vec::from_iter(numbers),
        );
        if !lines.is_empty() {
            excerpts.push(FileDiff {
                file: file.clone(),
                change: "excerpt".into(),
                instructions: is_document(file),
                lines,
                omitted_lines: 0,
            });
        }
    }
    excerpts
}

/// `numbers` count from 1, in rising order.
fn around(text: &str, numbers: &[u32]) -> Vec<DiffLine> {
    let (source, mut lines) = (Vec::from_iter(text.lines()), Vec::new());
    for group in numbers.chunk_by(|first, next| next - first <= 2 * CONTEXT_LINES + 1) {
        if !lines.is_empty() {
            lines.push(diff_line('@', 0, ""));
        }
        let start = group[0].saturating_sub(CONTEXT_LINES + 1);
        let end = group[group.len() - 1].saturating_add(CONTEXT_LINES);
        lines.extend(marked(' ', &source, start..end));
    }
    lines
}

fn describe(path: &str, after: Option<&Node>, change: &Change, before: Option<&Node>) -> String {
    match (before, after, change.moved_from(path)) {
        (.., Some(from)) if change.same_content => format!("moved from {from}"),
        (.., Some(from)) => format!("moved from {from}, and changed"),
        (_, None, _) => "removed".into(),
        (_, Some(Node::Link { target }), _) if before != after => format!("now a link to {target}"),
        (None, ..) if change.is_binary => "added, binary".into(),
        (None, ..) => "added".into(),
        _ if change.same_content => "only the executable bit changed".into(),
        _ if change.is_binary => "changed, binary".into(),
        _ if change.hunks.is_empty() => "only the line ends or the encoding changed".into(),
        _ => "changed".into(),
    }
}

fn with_context(before: &str, after: &str, hunks: &[Hunk]) -> Vec<DiffLine> {
    let (before, after): (Vec<_>, Vec<_>) = (before.lines().collect(), after.lines().collect());
    let mut lines = Vec::new();
    let are_close =
        |first: &Hunk, next: &Hunk| next.after.start - first.after.end <= 2 * CONTEXT_LINES;
    for group in hunks.chunk_by(are_close) {
        if !lines.is_empty() {
            lines.push(diff_line('@', 0, ""));
        }
        let mut shown = group[0].after.start.saturating_sub(CONTEXT_LINES);
        for hunk in group {
            lines.extend(marked(' ', &after, shown..hunk.after.start));
            lines.extend(marked('-', &before, hunk.before.clone()));
            lines.extend(marked('+', &after, hunk.after.clone()));
            shown = hunk.after.end;
        }
        lines.extend(marked(' ', &after, shown..shown + CONTEXT_LINES));
    }
    lines
}

fn marked(mark: char, source: &[&str], range: Range<u32>) -> impl Iterator<Item = DiffLine> {
    range.filter_map(move |index| Some(diff_line(mark, index + 1, source.get(index as usize)?)))
}

fn diff_line(mark: char, line: u32, text: &str) -> DiffLine {
    DiffLine {
        mark,
        line,
        text: text::excerpt(text, MAX_LINE_CHARACTERS),
        ran: None,
        kind: None,
    }
}
