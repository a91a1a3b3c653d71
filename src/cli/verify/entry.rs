//! What `verify` says of one skill or plugin.

use serde::Serialize;

use crate::advisories::Outcome;
use crate::cli::console_io::status_label;
use crate::cli::exit_codes::DRIFT;
use crate::cli::pins::summary::Summary;
use crate::cli::withdrawn::heed;
use crate::lock::Pin;
use crate::lock::drift::Difference;
use crate::model::text::printable;
use crate::model::{Finding, Status};
use crate::overview::Standing;
use crate::signed::Ledger;

/// The worst comes last.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "&str")]
pub enum Verdict {
    Match,
    /// It matches, and its packages could not all be looked up.
    Inconclusive,
    /// It matches, and an advisory holds one of its packages.
    Advisory,
    Missing,
    #[default]
    Unpinned,
    Drift,
    Revoked,
}

impl Verdict {
    /// How the content stands to its pin, whatever is known of its packages.
    pub fn standing(self) -> Standing {
        match self {
            Verdict::Match | Verdict::Inconclusive | Verdict::Advisory => Standing::Match,
            Verdict::Missing => Standing::Missing,
            Verdict::Unpinned => Standing::Unpinned,
            Verdict::Drift => Standing::Drift,
            Verdict::Revoked => Standing::Revoked,
        }
    }

    /// That of the whole command, which calls all that differs from the lockfile drift.
    pub fn of_all(entries: &[Entry], servers: impl Iterator<Item = Standing>) -> Self {
        let servers = servers.map(|standing| match standing {
            Standing::Match => Verdict::Match,
            Standing::Revoked => Verdict::Revoked,
            _ => Verdict::Drift,
        });
        match entries.iter().map(|it| it.status).chain(servers).max() {
            None | Some(Verdict::Missing | Verdict::Unpinned) => Verdict::Drift,
            Some(worst) => worst,
        }
    }

    pub fn exit_code(self) -> u8 {
        match self {
            Verdict::Match => 0,
            Verdict::Inconclusive => Status::Inconclusive.exit_code(),
            _ => DRIFT,
        }
    }
}

impl From<Verdict> for &str {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Inconclusive => "INCONCLUSIVE",
            Verdict::Advisory => "ADVISORY",
            other => other.standing().name(),
        }
    }
}

#[derive(Default, Serialize)]
pub struct Entry {
    pub name: String,
    pub status: Verdict,
    pub path: Option<String>,
    pub(super) sha256: Option<String>,
    pub(super) differences: Vec<Difference>,
    /// Who withdrew it, and why.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) advisories: Vec<Finding>,
    /// Why its packages could not all be looked up.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) uncertainties: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) warnings: Vec<String>,
    #[serde(skip)]
    pub(super) detail: String,
    #[serde(skip)]
    pub is_plugin: bool,
    /// Present if it matches, and summaries were asked for.
    #[serde(skip)]
    pub summary: Option<Summary>,
}

impl Entry {
    pub fn text(&self) -> String {
        let status = status_label(self.status.into(), 8, self.status == Verdict::Match);
        format!("{status}  {}\n{}", printable(&self.name), self.detail)
    }

    /// Any other status than MATCH stays.
    pub fn advise(&mut self, outcome: Outcome) {
        for finding in &outcome.findings {
            let said = finding.evidence.first().map_or("", |it| &it.detail);
            let note = finding.remark.as_ref().filter(|_| !finding.blocking);
            let note = note.map_or(String::new(), |why| format!(" (a note: {why})"));
            self.detail += &format!(
                "  {}\n",
                printable(&format!("{}: {said}{note}", finding.target))
            );
        }
        for sentence in outcome.doubts.iter().chain(&outcome.warnings) {
            self.detail += &format!("  {}\n", printable(sentence));
        }
        self.status = match self.status {
            Verdict::Match if outcome.findings.iter().any(|it| it.blocking) => Verdict::Advisory,
            Verdict::Match if !outcome.doubts.is_empty() => Verdict::Inconclusive,
            other => other,
        };
        (self.advisories, self.uncertainties, self.warnings) =
            (outcome.findings, outcome.doubts, outcome.warnings);
    }

    /// A withdrawal of the pin or of what the folder holds outweighs all else.
    pub fn hold_to(&mut self, ledger: &Ledger, pin: Option<&Pin>) {
        let found = self.sha256.clone();
        let other = Vec::from_iter(found.filter(|it| pin.is_none_or(|pin| pin.sha256 != *it)));
        let of_pin = pin.map_or(Ok(()), |pin| heed(ledger.admit_pin(&self.name, pin)));
        if of_pin.is_err() {
            // It would advise a return to the pinned version.
            self.detail.clear();
        }
        if let Err(barred) = of_pin.and_then(|()| heed(ledger.admit_offer(&self.name, &other))) {
            self.status = Verdict::Revoked;
            self.detail = format!("  {}\n{}", printable(&barred.explanation), self.detail);
            self.reason = Some(barred.explanation);
        }
    }
}
