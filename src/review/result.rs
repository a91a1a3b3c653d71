//! What the review of one skill comes to.

use serde::{Deserialize, Serialize};

use super::outline::Report;
use crate::lock::Pin;
use crate::model::Status;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Review {
    /// Its sentences do not name the skill, and it has no summary until it has been through [`super::combine`].
    pub report: Report,
    /// What pinning the reviewed bytes would record. Absent for a skill that was removed.
    pub pin: Option<Pin>,
    /// All that a policy may call the skill.
    pub names: Vec<String>,
    /// Hidden text as decoded, by where it was found.
    pub payloads: Vec<(String, String)>,
}

impl Report {
    /// Sets the status of the report of one skill.
    pub fn decide(&mut self) {
        self.status = match self.findings.iter().any(|finding| finding.blocking) {
            true => Status::Hold,
            false if self.uncertainties.is_empty() => Status::Pass,
            false => Status::Inconclusive,
        };
        self.skills
            .iter_mut()
            .for_each(|skill| skill.status = self.status);
    }
}
