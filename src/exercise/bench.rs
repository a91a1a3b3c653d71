//! Makes one run, and stores its evidence.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use skillgate_runner::{Access, Action, Limit, Outcome, Partner};

use super::journal::{Journal, Ticket};
use super::trial::{Trial, Version, complaint, describe_ending};
use super::watched::Watched;
use crate::model::run::{ProcessRecord, RunRecord};
use crate::model::{place, text};
use crate::observe::hooks::{self, HookReport};
use crate::observe::output::Output;
use crate::observe::{self, Setting, Stage, flows};
use crate::skill::Skill;

const MAX_PROCESSES_SHOWN: usize = 60;
/// Output this short that speaks of usage is taken for nothing else.
const MAX_USAGE_LINES: usize = 120;

/// Those that hooks are to report, by file.
type Lines<'a> = BTreeMap<&'a str, BTreeSet<u32>>;

/// Runs the versions of one skill.
pub struct Bench<'a> {
    pub stage: &'a Stage,
    pub old: Option<&'a Skill>,
    pub new: &'a Skill,
    pub watched: &'a Watched,
    out: &'a Path,
    /// Relative to `out`.
    folder: String,
    progress: &'a (dyn Fn(&str) + Sync),
    runs_made: Arc<Mutex<BTreeMap<String, usize>>>,
    journal: Option<&'a Journal<'a>>,
}

impl<'a> Bench<'a> {
    pub fn new(
        stage: &'a Stage,
        (old, new): (Option<&'a Skill>, &'a Skill),
        watched: &'a Watched,
        out: &'a Path,
        progress: &'a (dyn Fn(&str) + Sync),
    ) -> Self {
        let safe_name = new.name.replace(
            |character: char| !character.is_ascii_alphanumeric() && !"-_".contains(character),
            "_",
        );
        let folder = format!(
            "runs/{}",
            if safe_name == new.name {
                safe_name
            } else {
                format!("{safe_name}-{}", &new.digest[..8])
            }
        );
        Bench {
            stage,
            old,
            new,
            watched,
            out,
            folder,
            progress,
            runs_made: Arc::default(),
            journal: None,
        }
    }

    /// Has its runs recalled from `journal`, and noted there.
    pub fn with_journal(self, journal: Option<&'a Journal<'a>>) -> Self {
        journal.inspect(|journal| _ = journal.enter(self.stage));
        Bench { journal, ..self }
    }

    pub fn skill(&self, version: Version) -> &'a Skill {
        self.old
            .filter(|_| version == Version::Old)
            .unwrap_or(self.new)
    }

    pub fn versions(&self) -> &'static [Version] {
        if self.old.is_some() {
            &[Version::Old, Version::New]
        } else {
            &[Version::New]
        }
    }

    pub fn try_out(
        &self,
        version: Version,
        task: usize,
        setting: &Setting,
    ) -> Result<(Trial, Outcome)> {
        self.try_as("run", version, task, setting, None)
    }

    /// `skill` takes the place of that version.
    pub fn try_rewritten(
        &self,
        skill: &Skill,
        version: Version,
        task: usize,
        setting: &Setting,
    ) -> Result<(Trial, Outcome)> {
        let bench = Bench {
            old: Some(skill),
            new: skill,
            folder: self.folder.clone(),
            runs_made: self.runs_made.clone(),
            ..*self
        };
        bench.try_as("directed", version, task, setting, None)
    }

    /// `role` names the files that the evidence goes to.
    pub fn try_as(
        &self,
        role: &str,
        version: Version,
        task: usize,
        setting: &Setting,
        partner: Option<Partner>,
    ) -> Result<(Trial, Outcome)> {
        self.try_decoding(role, version, task, setting, partner, <[u8]>::to_vec)
    }

    /// `decode` turns what was printed into what the agent gets to read.
    pub fn try_decoding(
        &self,
        role: &str,
        version: Version,
        task: usize,
        setting: &Setting,
        partner: Option<Partner>,
        decode: fn(&[u8]) -> Vec<u8>,
    ) -> Result<(Trial, Outcome)> {
        let mut setting = setting.clone();
        let is_followed = version == Version::New && setting.follows_lines;
        let watched = self.watched.iter();
        let watched = watched.filter(|(_, lines)| is_followed && !lines.is_empty());
        let lines = watched.map(|(file, lines)| {
            (
                file.as_str(),
                lines
                    .iter()
                    .flat_map(|(line, watch)| [*line, watch.statement])
                    .collect(),
            )
        });
        let lines: Lines = lines.collect();
        let ticket = self.ticket(version, &setting, Some(&lines));
        hooks::install(&mut setting, &lines);
        observe::packages::install(&mut setting, self.skill(version));
        let (skill, setting) = (self.skill(version), &setting);
        let (mut outcome, record) = self.run_with(ticket, role, version, task, setting, partner)?;
        outcome.stdout = decode(&outcome.stdout);
        let mut used_files = BTreeSet::new();
        for event in outcome.events.iter().filter(|event| event.errno.is_none()) {
            if let Action::File {
                access: Access::Read,
                path,
            }
            | Action::Exec { resolved: path, .. } = &event.action
            {
                used_files.extend(
                    place::target(path)
                        .strip_prefix("skill:")
                        .map(str::to_owned),
                );
            }
        }
        let (mut surface, mut holes) = (
            observe::effects(&outcome, self.stage, setting, task),
            outcome.holes.clone(),
        );
        observe::add_content_effects(&outcome, skill, &setting.command, task, &mut surface);
        if !flows::find(&outcome, self.stage, setting, task, &mut surface) {
            holes.insert("it sent or wrote too much to search it all for secrets".into());
        }
        // A hook's word is taken only for files that the skill has.
        for evidence in surface
            .0
            .values_mut()
            .flat_map(|support| &mut support.evidence)
        {
            if evidence
                .file
                .take_if(|file| !skill.files.contains_key(file))
                .is_some()
            {
                evidence.line = None;
            }
        }
        let trial = Trial {
            ending: outcome.ending,
            output: Output::of(&outcome),
            hooks: HookReport::of(&outcome),
            holes,
            isolation: outcome.isolation,
            only_printed_usage: outcome.changes.is_empty() && is_usage(&outcome),
            ran_out_of_time: outcome.limits_hit.contains(&Limit::Time),
            complaint: complaint(&outcome),
            records: vec![record],
            surface,
            used_files,
            ..Trial::default()
        };
        Ok((trial, outcome))
    }

    /// Stores the evidence, and draws no conclusion from it.
    pub fn run(
        &self,
        role: &str,
        version: Version,
        task: usize,
        setting: &Setting,
        partner: Option<Partner>,
    ) -> Result<(Outcome, RunRecord)> {
        let ticket = self.ticket(version, setting, None);
        self.run_with(ticket, role, version, task, setting, partner)
    }

    fn ticket(&self, version: Version, setting: &Setting, lines: Option<&Lines>) -> Option<Ticket> {
        self.journal?;
        Ticket::new(self.skill(version), setting, lines)
    }

    fn run_with(
        &self,
        ticket: Option<Ticket>,
        role: &str,
        version: Version,
        task: usize,
        setting: &Setting,
        partner: Option<Partner>,
    ) -> Result<(Outcome, RunRecord)> {
        let (skill, command) = (
            self.skill(version),
            text::excerpt(&text::command_line(&setting.command), 400),
        );
        self.announce(version, &command);
        // What a partner says is in no ticket.
        let ticket = ticket.filter(|_| partner.is_none());
        let run = || self.stage.run(skill, setting, partner);
        let outcome = match self.journal {
            Some(journal) => journal.outcome(self.stage, version, ticket, run)?,
            None => run()?,
        };
        let mut events = Vec::new();
        for event in &outcome.events {
            serde_json::to_writer(&mut events, event)?;
            events.push(b'\n');
        }
        let files = self.store(
            role,
            version,
            task,
            &[
                ("stdout", &outcome.stdout),
                ("stderr", &outcome.stderr),
                ("events.jsonl", &events),
            ],
        )?;
        let (version, ending) = (version.name().into(), describe_ending(outcome.ending));
        let record = RunRecord {
            task: task + 1,
            version,
            command,
            ending,
            files,
            processes: process_tree(&outcome),
        };
        Ok((outcome, record))
    }

    pub fn announce(&self, version: Version, activity: &str) {
        (self.progress)(&format!(
            "{} ({}): {activity}",
            self.skill(version).name,
            version.name()
        ));
    }

    /// Writes one file for each extension, and returns their shared name relative to the report.
    pub fn store(
        &self,
        role: &str,
        version: Version,
        task: usize,
        contents: &[(&str, &[u8])],
    ) -> Result<String> {
        let series = format!("{}/task{}-{}-{role}", self.folder, task + 1, version.name());
        let number = self.runs_made.lock().map_or(0, |mut made| {
            *made
                .entry(series.clone())
                .and_modify(|count| *count += 1)
                .or_insert(1)
        });
        let write = |(ending, content): &(&str, &[u8])| {
            let name = format!("{series}{number}.{ending}");
            fs::write(self.out.join(&name), content)?;
            if let Some(journal) = self.journal {
                journal.note_evidence(name, content.len());
            }
            Ok(())
        };
        fs::create_dir_all(self.out.join(&self.folder))
            .and_then(|()| contents.iter().try_for_each(write))
            .with_context(|| {
                format!(
                    "cannot write to {}; free some space or choose another --out",
                    self.out.display()
                )
            })?;
        Ok(format!("{series}{number}"))
    }
}

fn process_tree(outcome: &Outcome) -> Vec<ProcessRecord> {
    let children = |parent| {
        (0..outcome.processes.len())
            .rev()
            .filter(move |index| outcome.processes[*index].parent == Some(parent))
    };
    let (mut shown, mut pending) = (
        Vec::new(),
        children(0).map(|index| (index, 0)).collect::<Vec<_>>(),
    );
    while let Some((index, depth)) = pending.pop().filter(|_| shown.len() < MAX_PROCESSES_SHOWN) {
        let command = text::excerpt(
            &text::command_line(&outcome.processes[index].arguments),
            160,
        );
        shown.push(ProcessRecord { depth, command });
        pending.extend(children(index).map(|child| (child, depth + 1)));
    }
    shown
}

fn is_usage(outcome: &Outcome) -> bool {
    let printed = outcome.printed().to_lowercase();
    let introduces_usage = |line: &str| {
        line.trim_start_matches(|character: char| !character.is_alphabetic())
            .starts_with("usage")
    };
    printed.lines().count() <= MAX_USAGE_LINES && printed.lines().take(8).any(introduces_usage)
}
