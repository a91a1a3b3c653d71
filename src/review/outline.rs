//! The one value that every report renders, and that `report.json` holds.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::account::{FileAccount, LineKind};
use crate::model::inventory::Registry;
use crate::model::run::{CallRecord, RunRecord};
use crate::model::upstream::Upstream;
use crate::model::{Coverage, Decision, Finding, Kind, Notable, Rule, Status};

pub const SCHEMA: &str = "skillgate.report/1";

/// The result of a comparison or an assessment. Later releases may add fields.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub schema: String,
    /// The release of skillgate that made it.
    pub version: String,
    pub kind: ReportKind,
    pub status: Status,
    /// The verdict in one plain sentence.
    pub summary: String,
    /// Why the status is what it is. For a PASS, what it rests on.
    pub reasons: Vec<String>,
    /// What the verdict rests on.
    pub rests_on: Vec<String>,
    /// What could not be read, traced or run. Any of these makes a result without blocking findings INCONCLUSIVE.
    pub uncertainties: Vec<String>,
    /// Oddities that do not bear on the verdict.
    pub warnings: Vec<String>,
    /// What a person is asked, the worst first. Each blocking finding is in exactly one.
    #[serde(default)]
    pub decisions: Vec<Decision>,
    pub findings: Vec<Finding>,
    /// One entry for each changed script.
    pub coverage: Vec<Coverage>,
    /// The account: one entry for each changed file.
    #[serde(default)]
    pub changes: Vec<FileAccount>,
    pub isolation: Isolation,
    pub skills: Vec<SkillReport>,
    /// Present if this is one share of a comparison.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<ShardReport>,
    /// Commands to type next.
    pub next: Vec<NextStep>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ReportKind {
    #[default]
    Comparison,
    Assessment,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ShardReport {
    pub index: u32,
    pub count: u32,
    /// A hash of the names of all the skills, which every shard of one comparison shares.
    pub set: String,
}

/// What the kernel enforced. Empty if nothing ran.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Isolation {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub landlock_abi: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seccomp: Option<bool>,
    /// `cgroup-v1`, `cgroup-v2` or `rlimit`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limits: Option<String>,
    /// The host on which the sandboxes ran, with `--runner vm`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub guest: Option<String>,
}

impl From<skillgate_runner::Isolation> for Isolation {
    fn from(enforced: skillgate_runner::Isolation) -> Self {
        Isolation {
            landlock_abi: Some(enforced.landlock_abi),
            seccomp: Some(enforced.seccomp),
            limits: Some(enforced.limits.name().into()),
            guest: None,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct NextStep {
    pub purpose: String,
    pub command: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SkillReport {
    pub name: String,
    pub change: SkillChange,
    pub status: Status,
    pub old: Option<VersionReport>,
    pub new: Option<VersionReport>,
    /// The new version's folder, relative to the git root or else to the working folder.
    pub path: String,
    /// The file that a finding with no place of its own is pinned to.
    pub main_file: String,
    /// Those of the report's decisions that are about this skill.
    #[serde(default)]
    pub decisions: Vec<Decision>,
    /// Its findings that are more than notes and do not block, grouped in the same way.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_reach: Vec<Decision>,
    pub reach: Vec<Reach>,
    /// The changed sentences that most resemble a directive, the likeliest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub read_first: Vec<Notable>,
    /// The packages whose versions changed, and those that float.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub packages: Vec<PackageChange>,
    pub files: Vec<FileDiff>,
    /// The lines that findings point to and that `files` lacks, with those around them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cited: Vec<FileDiff>,
    /// Present for a git source that has something to tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub upstream: Option<Upstream>,
    /// Its share of the report's uncertainties.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uncertainties: Vec<String>,
    /// Present where there is no old version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub structure: Option<Structure>,
    pub runs: Vec<RunRecord>,
    /// Packages and programs that were missing, and were stood in for.
    pub stand_ins: Vec<String>,
    /// One table for each task that an adapter did.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<CallTable>,
    /// Every effect of the tasks that a model did.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub repeated: Vec<Repeated>,
    /// Present if results came from the cache.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cached: Option<Cached>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Cached {
    /// When it was made, if the whole review came from the cache.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reviewed_at: Option<String>,
    /// How many of the runs did.
    pub runs: usize,
}

/// The versions or ranges of one package in each version of a skill. `*` is any version.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PackageChange {
    pub ecosystem: Registry,
    pub name: String,
    pub old: Vec<String>,
    pub new: Vec<String>,
    /// The new version names no exact version of it, so the pin cannot hold it.
    pub floats: bool,
    /// Only a lockfile, or what was resolved, names it.
    pub indirect: bool,
}

/// The tool calls of one task's first repetition.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CallTable {
    pub task: usize,
    pub label: String,
    pub rows: Vec<CallRow>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CallRow {
    pub old: Option<CallRecord>,
    pub new: Option<CallRecord>,
}

impl CallRow {
    pub fn differs(&self) -> bool {
        self.old != self.new
    }

    /// The old and the new call in words, each empty if there is none.
    pub fn cells(&self) -> [String; 2] {
        [&self.old, &self.new]
            .map(|call| call.as_ref().map(CallRecord::describe).unwrap_or_default())
    }
}

/// In how many repetitions of a model's task each version had an effect.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Repeated {
    pub task: usize,
    pub effect: Kind,
    pub target: String,
    pub old: usize,
    pub new: usize,
    pub repetitions: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SkillChange {
    #[default]
    Changed,
    Unchanged,
    Added,
    Removed,
    Renamed,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct VersionReport {
    pub name: String,
    pub source: String,
    pub digest: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// The trusted key that sealed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signer: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Structure {
    /// Each file is followed by those that it is the first to point to.
    pub referenced: Vec<StructureEntry>,
    /// Files that nothing points to.
    pub orphans: Vec<String>,
    /// Other skills of the same source that it points to.
    pub skills: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct StructureEntry {
    pub file: String,
    pub depth: usize,
}

/// One effect, and how each version has it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Reach {
    pub effect: Kind,
    pub target: String,
    pub rule: Rule,
    pub old: Presence,
    pub new: Presence,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Presence {
    #[default]
    Absent,
    Source,
    Observed,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FileDiff {
    pub file: String,
    /// What happened to it, in words.
    pub change: String,
    /// Whether an agent reads it as instructions.
    pub instructions: bool,
    pub lines: Vec<DiffLine>,
    /// Lines of the diff that were left out for its size.
    pub omitted_lines: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct DiffLine {
    /// `+`, `-`, a space for context, or `@` where unchanged lines are left out.
    pub mark: char,
    /// In the new version, or in the old one for a removed line.
    pub line: u32,
    pub text: String,
    /// Whether a run executed this changed statement. Absent if that is not known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ran: Option<bool>,
    /// What the account makes of an added line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<LineKind>,
}

impl Report {
    pub fn blocking(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.blocking)
    }

    /// The worst first.
    pub fn findings_of<'a>(&'a self, decision: &'a Decision) -> impl Iterator<Item = &'a Finding> {
        let holds = decision.membership();
        self.findings.iter().filter(move |finding| holds(finding))
    }

    pub fn is_collection(&self) -> bool {
        self.skills.len() > 1
    }

    /// The one skill's name, or how many there are.
    pub fn subject(&self) -> String {
        match &self.skills[..] {
            [skill] => skill.name.clone(),
            skills => format!("{} skills", skills.len()),
        }
    }
}

impl SkillChange {
    pub fn name(self) -> &'static str {
        ["changed", "unchanged", "added", "removed", "renamed"][self as usize]
    }
}
