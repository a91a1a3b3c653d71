//! Builds the parts of a report that inform the reader without bearing on the verdict.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::path::Path;

use similar::DiffOp;
use skillgate_runner::Node;

use super::coverage::LinesRun;
use super::outline::{DiffLine, FileDiff, Presence, Reach, SkillReport, VersionReport};
use crate::exercise::Exercised;
use crate::host;
use crate::model::run::RunRecord;
use crate::model::{Effect, Kind, Rule, Surface, file_name, text};
use crate::skill::Skill;
use crate::skill::changes::{Change, Changes};
use crate::surface::is_document;

const MAX_LINES_PER_FILE: usize = 1_500;
const MAX_LINES_PER_SKILL: usize = 6_000;
const MAX_LINE_CHARACTERS: usize = 2_000;

pub fn skill(old: Option<&Skill>, new: &Skill) -> SkillReport {
    let version = |skill: &Skill| VersionReport {
        name: skill.name.clone(),
        source: skill.source.clone(),
        digest: skill.digest.clone(),
        commit: skill
            .provenance
            .origin
            .as_ref()
            .and_then(|origin| origin.commit.clone()),
        signer: skill.provenance.signer.clone(),
    };
    SkillReport {
        name: new.name.clone(),
        old: old.map(version),
        new: Some(version(new)),
        path: new
            .folder
            .as_deref()
            .and_then(path_in_repository)
            .unwrap_or_else(|| new.name.clone()),
        main_file: new
            .main_file()
            .or(new.files.keys().next().map(String::as_str))
            .unwrap_or_default()
            .into(),
        ..SkillReport::default()
    }
}

/// Code scanning shows nothing for a path that has a link in it or that does not start at the repository's root.
fn path_in_repository(folder: &Path) -> Option<String> {
    let folder = folder.canonicalize().ok()?;
    let root = host::checkout_of(&folder).map(Path::to_path_buf);
    Some(
        pathdiff::diff_paths(&folder, root.or_else(|| env::current_dir().ok())?)?
            .to_string_lossy()
            .into(),
    )
}

pub fn reach(old: &Surface, new: &Surface, runs: &[RunRecord]) -> Vec<Reach> {
    // A run's first program is no effect of the skill's, but it was seen to start.
    let first_program = |run: &RunRecord| {
        Some(
            Effect::new(
                Kind::ProcExec,
                file_name(run.processes.first()?.command.split(' ').next()?),
            )
            .canonical(),
        )
    };
    let started: BTreeSet<_> = runs
        .iter()
        .filter_map(|run| Some((first_program(run)?, run.version == "new")))
        .collect();
    let mut rows: BTreeMap<Effect, Reach> = BTreeMap::new();
    for (surface, is_new) in [(new, true), (old, false)] {
        for (effect, support) in surface
            .iter()
            .filter(|(effect, support)| support.is_real() && is_reach(effect))
        {
            let absent = Presence::Absent;
            let blank = || Reach {
                effect: effect.kind,
                target: effect.text().to_owned(),
                rule: Rule::of(effect),
                old: absent,
                new: absent,
            };
            let row = rows.entry(effect.canonical()).or_insert_with(blank);
            let side = if is_new { &mut row.new } else { &mut row.old };
            *side = if support.is_observed()
                || started.contains(&(effect.canonical(), is_new))
                || *side == Presence::Observed
            {
                Presence::Observed
            } else {
                Presence::Source
            };
        }
    }
    rows.into_values().collect()
}

fn is_reach(effect: &Effect) -> bool {
    effect.kind.is_reach() && Rule::of(effect) != Rule::UnknownPath
}

pub fn runs(tasks: &[Exercised]) -> Vec<RunRecord> {
    let trials = tasks
        .iter()
        .flat_map(|task| task.old.all().chain(task.new.all()));
    trials
        .flat_map(|trial| trial.records.iter().cloned())
        .collect()
}

/// Instructions come first, so that they are the last to be cut for size.
pub fn diffs(old: &Skill, new: &Skill, changes: &Changes, lines_run: &LinesRun) -> Vec<FileDiff> {
    let moved: BTreeSet<_> = changes
        .0
        .values()
        .filter_map(|change| change.moved_from.as_ref())
        .collect();
    let mut files: Vec<_> = changes
        .0
        .iter()
        .filter(|(path, _)| !moved.contains(path))
        .collect();
    files.sort_by_key(|(path, change)| {
        (
            Some(path.as_str()) != new.main_file(),
            !change.in_new,
            !is_document(path),
        )
    });
    let mut room = MAX_LINES_PER_SKILL;
    let mut diff = |(path, change): (&String, &Change)| {
        let before = old.text(path).unwrap_or_default();
        let mut lines = if change.in_new {
            diff_lines(&before, &new.text(path).unwrap_or_default(), change)
        } else {
            Vec::new()
        };
        let omitted_lines = lines.len().saturating_sub(room.min(MAX_LINES_PER_FILE));
        lines.truncate(lines.len() - omitted_lines);
        room -= lines.len();
        for line in lines.iter_mut().filter(|line| line.mark == '+') {
            line.ran = lines_run
                .get(path)
                .and_then(|ran| ran.get(&line.line))
                .copied();
        }
        let change = describe(old.files.get(path), new.files.get(path), change);
        FileDiff {
            file: path.clone(),
            change,
            instructions: is_document(path),
            lines,
            omitted_lines,
        }
    };
    files.into_iter().map(&mut diff).collect()
}

fn describe(before: Option<&Node>, after: Option<&Node>, change: &Change) -> String {
    match (before, after, &change.moved_from) {
        (_, _, Some(from)) => format!("moved from {from}"),
        (_, None, _) => "removed".into(),
        (_, Some(Node::Link { target }), _) => format!("now a link to {target}"),
        (None, ..) => if change.is_binary {
            "added, binary"
        } else {
            "added"
        }
        .into(),
        (Some(before), Some(after), _) if before.content() == after.content() => {
            "only the executable bit changed".into()
        }
        _ if change.is_binary => "changed, binary".into(),
        _ if change.hunks.is_empty() => "only the line ends or the encoding changed".into(),
        _ => "changed".into(),
    }
}

fn diff_lines(before: &str, after: &str, change: &Change) -> Vec<DiffLine> {
    use similar::DiffableStr;
    let (before, after) = (before.tokenize_lines(), after.tokenize_lines());
    let mut lines = Vec::new();
    for (number, hunk) in change.hunks.iter().enumerate() {
        if number > 0 {
            lines.push(DiffLine {
                mark: '@',
                line: 0,
                text: String::new(),
                ran: None,
            });
        }
        for operation in hunk {
            let mut show = |mark, source: &[&str], range: std::ops::Range<usize>| {
                let text = |index: usize| {
                    text::excerpt(source[index].trim_end_matches('\n'), MAX_LINE_CHARACTERS)
                };
                lines.extend(range.map(|index| DiffLine {
                    mark,
                    line: index as u32 + 1,
                    text: text(index),
                    ran: None,
                }));
            };
            if matches!(operation, DiffOp::Equal { .. }) {
                show(' ', &after, operation.new_range());
            } else {
                show('-', &before, operation.old_range());
                show('+', &after, operation.new_range());
            }
        }
    }
    lines
}
