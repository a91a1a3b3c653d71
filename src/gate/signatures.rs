//! What the base's signers have said about the content that one lockfile pins.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::outline::{Gate, Notice, Objection};
use super::record::{Record, Testimony};
use super::rules::Rules;
use crate::lock::{Approval, Pin};
use crate::signed::{FOLDER_NAME, Ledger, Problem, Review, Standing, Trusted, digests_of};
use crate::source::base::Base;
use crate::storage::temporary::TemporaryFolder;

pub struct Signatures {
    now: Ledger,
    /// The statements that the target has, which the change may lack.
    before: Ledger,
    _copies: TemporaryFolder,
}

pub fn note_ignored(subject: &str, problems: &[Problem], gate: &mut Gate) {
    for problem in problems {
        let cause = problem.to_string();
        gate.note(subject, Notice::ReviewIgnored { cause });
    }
}

impl Signatures {
    /// `project` is the lockfile's folder.
    pub fn open(base: &Base, rules: &Rules, project: &Path) -> Result<Self> {
        let copies = TemporaryFolder::new()?;
        let shelf = copies.path().join(FOLDER_NAME);
        fs::create_dir(&shelf)?;
        for (name, node) in base.target.files_in(&project.join(FOLDER_NAME))? {
            fs::write(shelf.join(name), node.content().map_or(&[][..], |it| it))?;
        }
        Ok(Signatures {
            now: Ledger::open(project, &rules.policy.review),
            before: Ledger::open(copies.path(), &rules.policy.review),
            _copies: copies,
        })
    }

    pub fn are_required(&self) -> bool {
        self.now.has_signers()
    }

    /// Whether no withdrawal stops `pin`.
    pub fn let_stand(&self, pin: &Pin) -> bool {
        [&self.now, &self.before]
            .iter()
            .all(|it| it.admit_pin("", pin).is_ok())
    }

    pub fn check_pin(&self, subject: &str, pin: &Pin, gate: &mut Gate) {
        for digest in &digests_of(pin) {
            self.check_withdrawn(subject, digest, gate);
        }
    }

    pub fn check_withdrawn(&self, subject: &str, digest: &str, gate: &mut Gate) {
        let objection = match [&self.now, &self.before].map(|it| it.standing_of(digest)) {
            [Standing::Withdrawn(found), _] | [_, Standing::Withdrawn(found)] => {
                Objection::Revoked {
                    signer: found.signer.name,
                    reason: found.statement.reason,
                }
            }
            [Standing::InDoubt(problem), _] | [_, Standing::InDoubt(problem)] => {
                let cause = problem.to_string();
                Objection::WithdrawalUnchecked { cause }
            }
            [Standing::Stands(ignored), _] => return note_ignored(subject, &ignored, gate),
        };
        gate.object(subject, objection);
    }

    /// Those who have reviewed a digest, and withheld nothing.
    pub fn signers_of(&self, subject: &str, digest: &str, gate: &mut Gate) -> Vec<String> {
        let found = self.now.reviews_of(digest);
        note_ignored(subject, &found.problems, gate);
        let whole = found
            .trusted
            .into_iter()
            .filter(|it| it.statement.withheld.is_empty());
        whole.map(|it| it.signer.name).collect()
    }

    /// The reviews of the pinned content, and of each version by which they lead back to the base's.
    ///
    /// Only a signed `from` links two versions: by a pin's history, any approval could be borrowed for any content.
    pub fn record_of<'a>(
        &self,
        subject: &str,
        pin: &'a Pin,
        before: Option<&Pin>,
        gate: &mut Gate,
    ) -> Record<'a> {
        let start = before.map(|it| it.sha256.as_str());
        let (mut digests, mut reviews) = (vec![pin.sha256.clone()], Vec::new());
        let mut next = 0;
        while let Some(digest) = digests.get(next) {
            let found = self.now.reviews_of(digest);
            note_ignored(subject, &found.problems, gate);
            for from in found
                .trusted
                .iter()
                .filter_map(|it| it.statement.from.clone())
            {
                if !digests.contains(&from) && start.is_none_or(|it| it != from && it != pin.sha256)
                {
                    digests.push(from);
                }
            }
            reviews.extend(found.trusted);
            next += 1;
        }
        let mut reached = vec![start];
        while let Some(review) = reviews.iter().map(|it| &it.statement).find(|it| {
            reached.contains(&it.from.as_deref()) && !reached.contains(&Some(it.digest.as_str()))
        }) {
            reached.push(Some(&review.digest));
        }
        let testimony = |found: &Trusted<Review>| {
            let review = &found.statement;
            let is_linked = reached.contains(&review.from.as_deref());
            let counts = |it: &&Approval| {
                (is_linked || review.approves(it, start)) && !self.is_overtaken(review, it, before)
            };
            (is_linked || review.digest == pin.sha256).then(|| Testimony {
                approved: review.approved.iter().filter(counts).cloned().collect(),
                ..Testimony::signed(found)
            })
        };
        let in_target = self.before.reviews_of(&pin.sha256).trusted;
        Record {
            pin,
            testimonies: reviews.iter().rev().filter_map(testimony).collect(),
            in_target: in_target.iter().map(Testimony::signed).collect(),
        }
    }

    /// The base withholds `item` although it has this review, so the review cannot lift that.
    fn is_overtaken(&self, review: &Review, item: &Approval, before: Option<&Pin>) -> bool {
        let mut withheld = before.iter().flat_map(|it| &it.withheld);
        withheld.any(|it| it.what == item.what) && {
            let known = self.before.reviews_of(&review.digest).trusted;
            known.iter().any(|it| it.statement == *review)
        }
    }
}
