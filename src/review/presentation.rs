//! Builds the parts of a report that inform the reader without bearing on the verdict.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::path::Path;

use super::outline::{Presence, Reach, SkillReport, VersionReport};
use crate::exercise::Exercised;
use crate::host;
use crate::model::run::RunRecord;
use crate::model::{Effect, Kind, Rule, Surface, file_name};
use crate::skill::Skill;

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
    effect.kind.is_reach() && !matches!(Rule::of(effect), Rule::UnknownPath | Rule::ReadingRequest)
}

pub fn runs(tasks: &[Exercised]) -> Vec<RunRecord> {
    let trials = tasks
        .iter()
        .flat_map(|task| task.old.all().chain(task.new.all()));
    trials
        .flat_map(|trial| trial.records.iter().cloned())
        .collect()
}
