//! A version's effects, each with how it is known and where it was seen.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Effect;
use super::text::excerpt;

const MAX_EVIDENCE: usize = 6;
const MAX_DETAIL_CHARACTERS: usize = 240;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Evidence {
    /// Relative to the skill.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// Where the old version had what is gone.
    #[serde(default, rename = "oldLine", skip_serializing_if = "Option::is_none")]
    pub old_line: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    pub detail: String,
    /// The first line of the function that the line is in. Only a finding's evidence has it.
    #[serde(skip)]
    pub function: Option<u32>,
}

impl Evidence {
    pub fn new(detail: impl AsRef<str>) -> Self {
        Evidence {
            file: None,
            old_line: None,
            line: None,
            function: None,
            detail: excerpt(detail.as_ref(), MAX_DETAIL_CHARACTERS),
        }
    }

    pub fn at(file: &str, line: u32, detail: impl AsRef<str>) -> Self {
        Evidence {
            file: Some(file.into()),
            line: (line > 0).then_some(line),
            ..Evidence::new(detail)
        }
    }

    /// For what the new version lacks. `line` is of the old one.
    pub fn removed_at(file: &str, line: u32, detail: impl AsRef<str>) -> Self {
        Evidence {
            old_line: Some(line),
            ..Evidence::at(file, 0, detail)
        }
    }

    pub fn is_in_document(&self) -> bool {
        self.file
            .as_ref()
            .is_some_and(|file| super::extension(file) == "md")
    }

    /// `file:line`, as far as they are known.
    pub fn location(&self) -> Option<String> {
        self.file.as_ref().map(|file| {
            self.line
                .map_or(file.clone(), |line| format!("{file}:{line}"))
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Basis {
    /// Documentation speaks of it. That neither blocks nor covers.
    Mentioned,
    /// A command within a sentence of the instructions does it. That is too slight to cover the same in code.
    Suggested,
    /// A command that the agent is told to run does it.
    Instructed,
    /// A program that only runs the skill's own script or tidies its temporary files. It covers, and never blocks.
    Implied,
    /// The code can do it.
    Source,
    /// The code did it when it was driven toward its lines. That shows what it can do, and not what it would.
    Directed,
    /// A run of the task with this index did it.
    Observed { task: usize },
    /// A run did it to something that its own command line named.
    Requested { task: usize },
    /// A model did it for this task, in too few repetitions to tell it from the model's own whim.
    Sporadic { task: usize },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Support {
    pub bases: BTreeSet<Basis>,
    /// The first few sightings.
    pub evidence: Vec<Evidence>,
}

impl Support {
    pub fn in_source(&self) -> bool {
        self.bases
            .range(Basis::Suggested..=Basis::Source)
            .next()
            .is_some()
    }

    pub fn tasks(&self) -> impl Iterator<Item = usize> {
        self.bases.iter().filter_map(|basis| match basis {
            Basis::Observed { task } | Basis::Requested { task } | Basis::Sporadic { task } => {
                Some(*task)
            }
            _ => None,
        })
    }

    pub fn is_observed(&self) -> bool {
        self.tasks().next().is_some() || self.bases.contains(&Basis::Directed)
    }

    /// Whether it is more than a mention.
    pub fn is_real(&self) -> bool {
        self.in_source() || self.is_observed()
    }

    pub fn absorb(&mut self, other: Support) {
        // What is done makes better evidence than what is said.
        match (self.is_real(), other.is_real()) {
            (false, true) => self.evidence.clear(),
            (true, false) => return self.bases.extend(other.bases),
            _ => {}
        }
        let room = if other.is_observed() && !self.is_observed() {
            MAX_EVIDENCE + 1
        } else {
            MAX_EVIDENCE
        };
        self.bases.extend(other.bases);
        for evidence in other.evidence {
            if self.evidence.len() < room && !self.evidence.contains(&evidence) {
                self.evidence.push(evidence);
            }
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Surface(pub BTreeMap<Effect, Support>);

impl Surface {
    pub fn add(&mut self, effect: Effect, basis: Basis, evidence: Evidence) {
        self.put(
            effect,
            Support {
                bases: [basis].into(),
                evidence: vec![evidence],
            },
        );
    }

    pub fn put(&mut self, effect: Effect, support: Support) {
        self.0.entry(effect).or_default().absorb(support);
    }

    pub fn absorb(&mut self, other: Surface) {
        other
            .0
            .into_iter()
            .for_each(|(effect, support)| self.put(effect, support));
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Effect, &Support)> {
        self.0.iter()
    }

    /// One entry for all spellings of an effect, under the first real one.
    pub fn with_spellings_merged(&self) -> Surface {
        let (mut spellings, mut merged) = (BTreeMap::new(), Surface::default());
        let (real, mentioned): (Vec<_>, Vec<_>) =
            self.iter().partition(|(_, support)| support.is_real());
        for (effect, support) in real.into_iter().chain(mentioned) {
            merged.put(
                spellings
                    .entry(effect.canonical())
                    .or_insert_with(|| effect.clone())
                    .clone(),
                support.clone(),
            );
        }
        merged
    }

    /// The effects that are more than mentions.
    pub fn real(&self) -> impl Iterator<Item = &Effect> {
        self.iter()
            .filter(|(_, support)| support.is_real())
            .map(|(effect, _)| effect)
    }
}
