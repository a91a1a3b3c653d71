//! Letting through what a review held, one finding at a time and on the record.

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::console_io::{self, ask, can_ask, confirm};
use crate::lock::{Approval, Pin};
use crate::model::text::{command_line, printable};
use crate::model::{Status, short_hash};
use crate::review::Report;
use crate::skill::without_credentials;

#[derive(Args)]
pub struct ApprovalFlags {
    /// Let this finding through; give it once for each
    #[arg(long, value_name = "ID", requires = "reason")]
    approve: Vec<String>,
    /// Why, for the lockfile
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

/// What stands between the report of one skill and acceptance. Doubt has an id too, which fits only this content.
pub fn obstacles(report: &Report, digest: &str) -> Vec<Approval> {
    let findings = report.blocking().map(|finding| Approval {
        id: finding.id.clone(),
        what: format!("{}:{}", finding.effect, finding.target),
    });
    let doubt = Approval {
        id: short_hash(format!("inconclusive\0{digest}")),
        what: format!("inconclusive: {}", report.uncertainties.join(" ")),
    };
    findings
        .chain((!report.uncertainties.is_empty()).then_some(doubt))
        .collect()
}

/// Why no approval can let `report` through, if that is so.
pub fn veto(report: &Report) -> Option<String> {
    let denied = report.findings.iter().find(|finding| finding.is_denied())?;
    Some(printable(&format!(
        "{}, which no approval overrides; change the policy to accept this",
        denied.explanation()
    )))
}

/// `start` with all that approving `obstacles` takes.
pub fn approving_command(start: &[&str], obstacles: &[Approval]) -> String {
    let approvals: String = obstacles
        .iter()
        .map(|obstacle| format!(" --approve {}", obstacle.id))
        .collect();
    format!("{}{approvals} --reason WHY", command_line(start))
}

impl ApprovalFlags {
    /// Returns `pin` with the approvals recorded, or `None` if something is not approved.
    pub fn decide(&self, report: &Report, mut pin: Pin, may_ask: bool) -> Result<Option<Pin>> {
        pin.reason = self.reason.clone();
        if report.status == Status::Pass {
            return Ok(Some(pin));
        }
        if let Some(veto) = veto(report) {
            console_io::warn(&veto);
            return Ok(None);
        }
        pin.approvals = obstacles(report, &pin.sha256);
        let may_ask = may_ask && can_ask();
        for obstacle in pin
            .approvals
            .iter()
            .filter(|obstacle| !self.approve.contains(&obstacle.id))
        {
            if !may_ask || !confirm(&format!("Approve {}?", printable(&obstacle.what)))? {
                return Ok(None);
            }
        }
        let reason = pin
            .reason
            .take()
            .map_or_else(|| ask("Why? This goes into the lockfile:"), Ok)
            .context("no reason was given")?;
        ensure!(
            !reason.trim().is_empty(),
            "an approval needs a reason; nothing was changed"
        );
        Ok(Some(Pin {
            basis: "approved".into(),
            reason: Some(reason),
            ..pin
        }))
    }

    pub fn cover(&self, obstacles: &[Approval]) -> bool {
        obstacles
            .iter()
            .all(|obstacle| self.approve.contains(&obstacle.id))
    }

    pub fn warn_of_unused(&self, known: &[Approval]) {
        for id in self
            .approve
            .iter()
            .filter(|id| !known.iter().any(|obstacle| obstacle.id == **id))
        {
            console_io::warn(&format!(
                "--approve {id} names nothing in this review; ids change with the skill's content"
            ));
        }
    }
}

/// The command line as it was typed, without what a repeat of it must give anew.
pub fn typed_without_approvals() -> Vec<String> {
    let (mut typed, mut words) = (
        vec!["skillgate".to_owned()],
        std::env::args_os()
            .skip(1)
            .map(|word| word.to_string_lossy().into_owned()),
    );
    while let Some(word) = words.next() {
        match word.split('=').next() {
            Some("--approve" | "--reason" | "--out") if !word.contains('=') => drop(words.next()),
            Some("--approve" | "--reason" | "--out" | "--json") => {}
            _ => typed.push(without_credentials(&word)),
        }
    }
    typed
}
