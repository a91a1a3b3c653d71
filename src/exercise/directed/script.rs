//! Drives one script of one version toward some of its lines, by ever stronger means.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use skillgate_runner::{Action, Node};

use super::guards::Key;
use super::{credit, functions, javascript, shell};
use crate::exercise::automatic::Session;
use crate::exercise::commands::Command;
use crate::exercise::watched::Reported;
use crate::exercise::{TaskOrigin, Trial, Version};
use crate::model::{Evidence, place};
use crate::observe::hooks;
use crate::skill::Skill;
use crate::skill::language::Language;
use crate::surface::Parsed;

const MAX_KEYS: usize = 2;
/// A backstop. What is not reached in this time is still read.
const TIME_LIMIT: Duration = Duration::from_secs(6);

#[derive(Clone, Copy, PartialEq)]
enum Way {
    /// Its functions are called, and what they are given or sent has any shape that they ask for.
    Call,
    /// The same, and each way through each branch is taken.
    Force,
}

pub struct Script<'a> {
    pub session: &'a Session<'a>,
    pub version: Version,
    pub task: usize,
    pub file: &'a str,
    pub language: &'a Language,
    pub parsed: &'a Parsed,
}

impl Script<'_> {
    /// Runs `usual` again with what the conditions around `lines` ask for.
    pub fn unlock(&self, usual: &Command, lines: &BTreeSet<u32>) -> Result<Vec<Trial>> {
        let (root, source) = (self.parsed.tree.root_node(), &self.parsed.text);
        let keys: BTreeSet<_> = lines
            .iter()
            .filter_map(|line| Key::to(root, source, *line))
            .collect();
        let mut trials = Vec::new();
        for key in keys.iter().take(MAX_KEYS) {
            let words = key.applied_to(&usual.words, self.file);
            let mut setting =
                self.session
                    .setting_for(&Command::new(self.file, &words, TaskOrigin::WorkedOut));
            setting.limits.time = TIME_LIMIT;
            let (trial, _) = self
                .session
                .bench
                .try_out(self.version, self.task, &setting)?;
            trials.push(self.credited(trial, |_| format!("with `{}`", key.words().join(" "))));
        }
        Ok(trials)
    }

    /// Calls the functions that hold `lines`, and forces their branches if that leaves any untaken.
    pub fn direct(&self, lines: &BTreeSet<u32>) -> Result<Vec<Trial>> {
        // A shell script must be kept from exiting before its functions exist, which is force already.
        let ways = if *self.language == Language::Shell {
            &[Way::Force][..]
        } else {
            &[Way::Call, Way::Force]
        };
        let mut trials = Vec::new();
        for way in ways {
            let (trial, took_every_arm) = self.run(*way, lines)?;
            let is_done = took_every_arm && !self.missed_any(&trial, lines);
            trials.push(self.credited(trial, |line| self.describe(*way, line)));
            if is_done {
                break;
            }
        }
        Ok(trials)
    }

    /// Only the new version's lines are watched.
    fn missed_any(&self, trial: &Trial, lines: &BTreeSet<u32>) -> bool {
        let reported = Reported::by([trial], self.file, self.session.bench.watched);
        self.version == Version::New && lines.iter().any(|line| reported.missed(*line))
    }

    /// Also says whether every arm was taken.
    fn run(&self, way: Way, lines: &BTreeSet<u32>) -> Result<(Trial, bool)> {
        let bench = self.session.bench;
        let (words, skill) = self.prepare(way, lines, bench.skill(self.version));
        let mut setting = self
            .session
            .setting_for(&Command::new("", &[], TaskOrigin::WorkedOut));
        hooks::install_pilots(&mut setting);
        (setting.command, setting.idle_timeout) = (words, None);
        (setting.limits.time, setting.limits.grace) = (TIME_LIMIT, Duration::ZERO);
        let (trial, outcome) = bench.try_rewritten(&skill, self.version, self.task, &setting)?;
        let says_done =
            |action: &Action| matches!(action, Action::Note { text } if text == "every arm taken");
        Ok((
            trial,
            outcome.events.iter().any(|event| says_done(&event.action)),
        ))
    }

    /// The command, and the skill as that command needs it.
    fn prepare(&self, way: Way, lines: &BTreeSet<u32>, skill: &Skill) -> (Vec<String>, Skill) {
        let (root, source) = (self.parsed.tree.root_node(), &self.parsed.text);
        let path = place::join(place::SKILL, self.file);
        let way = if way == Way::Call { "call" } else { "force" };
        let is_at_top = lines.iter().any(|line| functions::is_at_top(root, *line));
        let part = if is_at_top { "top" } else { "functions" };
        let mut skill = skill.clone();
        let (start, rewritten) = match self.language {
            Language::Python => {
                let start = ["python3", &hooks::pilot("py"), &path, way, part].map(String::from);
                return (
                    start
                        .into_iter()
                        .chain(lines.iter().map(u32::to_string))
                        .collect(),
                    skill,
                );
            }
            Language::Shell => (
                [
                    "bash",
                    "-c",
                    &format!("source {}", hooks::pilot("bash")),
                    &path,
                    part,
                ]
                .map(String::from),
                shell::rewrite(root, source, lines),
            ),
            _ => (
                ["node", &hooks::pilot("cjs"), &path, way, part].map(String::from),
                javascript::rewrite(root, source, lines),
            ),
        };
        skill
            .files
            .insert(self.file.into(), Node::program(rewritten.text));
        let scopes = rewritten
            .scopes
            .iter()
            .map(|it| format!("{}:{}:{}", it.number, it.arms, it.name));
        (start.into_iter().chain(scopes).collect(), skill)
    }

    fn describe(&self, way: Way, line: Option<u32>) -> String {
        let function = line.and_then(|line| {
            functions::name_at(self.parsed.tree.root_node(), &self.parsed.text, line)
        });
        match (way, function) {
            (Way::Call, Some(name)) => {
                format!("by calling {name} or its caller with stand-in arguments")
            }
            (Way::Call, None) => "with stand-ins for arguments, inputs and replies".into(),
            (Way::Force, Some(name)) => format!("by forcing the branches in or before {name}"),
            (Way::Force, None) => "by forcing branches".into(),
        }
    }

    fn credited(&self, mut trial: Trial, how: impl Fn(Option<u32>) -> String) -> Trial {
        let in_file = |evidence: &Evidence| {
            evidence
                .line
                .filter(|_| evidence.file.as_deref() == Some(self.file))
        };
        trial.surface =
            credit::own_effects(trial.surface, self.task, |evidence| how(in_file(evidence)));
        trial
    }
}
