//! What a review concludes.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Effect, Evidence, Kind, Rule, Support, short_hash};

/// In rising order, so that the verdict of several skills is the greatest of theirs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum Status {
    #[default]
    Pass,
    Inconclusive,
    Hold,
}

impl Status {
    pub fn exit_code(self) -> u8 {
        match self {
            Status::Pass => 0,
            Status::Hold => 2,
            Status::Inconclusive => 3,
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(["PASS", "INCONCLUSIVE", "HOLD"][*self as usize])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Info,
    Low,
    Medium,
    High,
    Critical,
}

impl fmt::Display for Severity {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(["info", "low", "medium", "high", "critical"][*self as usize])
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    /// A hash of the effect and the new version's digest, so that an approval fits exactly that content.
    pub id: String,
    pub skill: String,
    pub rule: Rule,
    pub effect: Kind,
    pub target: String,
    pub severity: Severity,
    pub blocking: bool,
    /// A run showed it.
    pub observed: bool,
    /// Reading the code or the instructions showed it.
    pub in_source: bool,
    /// Why it blocks or does not, where the rule alone does not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
    pub evidence: Vec<Evidence>,
    /// A `deny` rule of the policy is why it blocks, so no approval lets it through.
    #[serde(skip)]
    pub is_denied: bool,
}

impl Finding {
    /// It does not block yet. `digest` is that of the new version.
    pub fn new(skill: &str, digest: &str, effect: &Effect, support: &Support, rule: Rule) -> Self {
        Finding {
            id: short_hash([effect.kind.name(), &effect.target, &effect.variant, digest].join("\0")),
            skill: skill.into(),
            rule,
            effect: effect.kind,
            target: effect.target.clone(),
            severity: rule.severity(),
            blocking: false,
            observed: support.is_observed(),
            in_source: support.in_source(),
            remark: None,
            is_denied: false,
            evidence: support.evidence.clone(),
        }
    }

    pub fn make_note(&mut self, remark: impl Into<String>) {
        (self.blocking, self.severity, self.remark) = (false, Severity::Info, Some(remark.into()));
    }

    pub fn make_blocking(&mut self, remark: impl Into<String>) {
        (self.blocking, self.severity, self.remark) = (true, self.severity.max(Severity::Low), Some(remark.into()));
    }

    pub fn location(&self) -> Option<String> {
        self.evidence.iter().find_map(Evidence::location)
    }

    pub fn explanation(&self) -> &str {
        self.remark.as_deref().unwrap_or(self.rule.meaning())
    }

    /// How it is known, in words.
    pub fn provenance(&self) -> &'static str {
        match (self.observed, self.in_source) {
            (true, true) => "observed, and in the source",
            (true, false) => "observed",
            (false, true) => "in the source",
            (false, false) => "in documentation",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CoverageState {
    Ran,
    /// Parsed only.
    Read,
    Unread,
}

impl fmt::Display for CoverageState {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(["ran", "read", "unread"][*self as usize])
    }
}

/// How well one changed script was examined.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Coverage {
    pub skill: String,
    pub file: String,
    pub state: CoverageState,
    pub reason: String,
    /// Changed lines that hold a statement.
    pub changed_lines: usize,
    pub changed_lines_run: usize,
}
