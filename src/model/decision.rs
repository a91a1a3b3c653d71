//! What a person is asked.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Finding, Severity, short_hash};

/// Findings of one skill that a person would say yes or no to together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Decision {
    /// A hash of the ids of its findings, so that an approval fits exactly those, in exactly that content.
    pub id: String,
    /// One plain sentence, without its subject and its full stop.
    pub title: String,
    /// At least that of its worst finding.
    pub severity: Severity,
    pub skill: String,
    /// The ids of its findings, the worst first.
    pub findings: Vec<String>,
}

impl Decision {
    /// The id of the decision that consists of these findings, in any order. It is never that of a finding.
    pub fn id_of(findings: &[String]) -> String {
        let mut ids = findings.to_vec();
        ids.sort();
        short_hash(format!("decision\0{}", ids.join("\0")))
    }

    /// Two skills with the same content have findings with the same ids, so the skill counts too.
    /// Tells whether a finding is one of its own. It may have thousands.
    pub fn membership(&self) -> impl Fn(&Finding) -> bool {
        let ids: BTreeSet<_> = self.findings.iter().collect();
        move |finding| self.skill == finding.skill && ids.contains(&finding.id)
    }
}
