//! Reviews what a source offers, asking and printing nothing, and puts the result on its branch.

use anyhow::Result;

use super::branches::{Branches, Proposal};
use super::report::Entry;
use crate::cli::approval::ApprovalFlags;
use crate::cli::arguments::ReviewFlags;
use crate::cli::pins::moving::Move;
use crate::model::text::printable;

impl Branches<'_> {
    /// `kept` are the files that have the user's changes.
    pub fn review(
        &self,
        mut attempt: Move,
        review: &ReviewFlags,
        approvals: &ApprovalFlags,
        kept: &[String],
    ) -> Result<Entry> {
        let reviewed = attempt.review(review, Some(approvals), true)?;
        let countersigned = reviewed.signed.as_ref().map(|_| attempt.pin.clone());
        let proposal = Proposal {
            name: attempt.name,
            before: attempt.pin,
            after: reviewed.moved.or(countersigned),
            signed: reviewed.signed,
            content: &attempt.new,
            report: Some(&reviewed.report),
            approving: reviewed.approving,
            is_answered: approvals.is_given(),
        };
        let outcome = self.propose(&proposal, attempt.place)?;
        let mut entry = Entry::reviewed(reviewed.fate, reviewed.document, kept);
        let status = entry.status;
        let line = format!("{status}  {}  {}", attempt.name, reviewed.report.summary);
        entry.text.insert_str(0, &(printable(&line) + "\n"));
        Ok(entry.with_branch(Some(outcome)))
    }
}
