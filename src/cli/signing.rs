//! Signed reviews in the commands that pin: using those of others, and writing one's own.

use std::path::Path;

use anyhow::Result;

use super::console_io::{Progress, inform, warn};
use crate::answers::{Agenda, Answers};
use crate::lock::file::LockPath;
use crate::lock::{Pin, UsedReview};
use crate::model::text::{count, enumerate, excerpt, printable};
use crate::policy::ReviewPolicy;
use crate::signed::{FOLDER_NAME, Ledger, Problem, Review, SignedFile, Statement};

const MAX_LINE_CHARACTERS: usize = 200;
const MAX_LISTED_SIGNERS: usize = 5;

pub fn warn_of_problems(problems: &[Problem]) {
    problems.iter().for_each(|it| warn(&it.to_string()));
}

pub fn refresh_imports(policy: &ReviewPolicy) {
    if policy.import.is_empty() {
        return;
    }
    let progress = Progress::new();
    progress.show("fetching imported reviews");
    let problems = Ledger::refresh(policy);
    drop(progress);
    warn_of_problems(&problems);
}

/// Lets trusted reviews answer what the user has not. `earlier` is the pin that is to be replaced.
pub fn consult(ledger: &Ledger, answers: &mut Answers, agenda: &Agenda, earlier: &Pin) {
    if agenda.veto.is_some() || answers.unanswered(agenda).is_empty() {
        return;
    }
    let found = ledger.reviews_of(agenda.digest);
    warn_of_problems(&found.problems);
    answers.borrow_from(&found.trusted, agenda, earlier);
    if !found.trusted.is_empty() && !answers.suffice_for(agenda) {
        let signers = found.trusted.iter().map(|it| &it.signer.name);
        inform(&format!(
            "{} was reviewed by {}, but that leaves {} unanswered.",
            agenda.skill,
            enumerate(signers, MAX_LISTED_SIGNERS),
            count(answers.unanswered(agenda).len(), "finding")
        ));
    }
}

pub fn describe_reviews(reviews: &[UsedReview]) -> String {
    let describe = |review: &UsedReview| {
        let place = review.import.as_deref().unwrap_or(FOLDER_NAME);
        let reason = review
            .reason
            .iter()
            .map(|it| format!(": {}", excerpt(it, MAX_LINE_CHARACTERS)));
        let line = format!(
            "  reviewed by  {}, in {place}{}",
            review.signer,
            String::from_iter(reason)
        );
        printable(&line) + "\n"
    };
    reviews.iter().map(describe).collect()
}

/// The user's own review, signed and not yet written.
pub struct OwnReview {
    review: Review,
    file: SignedFile,
}

impl OwnReview {
    /// `None` with no key. `used` are the reviews of others that the pin rests on. It warns of an approval that
    /// the project's signers would not count.
    pub fn sign(
        ledger: &Ledger,
        key: Option<&Path>,
        review: Review,
        used: &[UsedReview],
    ) -> Result<Option<Self>> {
        let Some(key) = key else {
            if ledger.has_signers() && !review.approved.is_empty() && used.is_empty() {
                warn(
                    "the policy names signers, so `skillgate ci` will not count this approval until one of them signs it with --sign",
                );
            }
            return Ok(None);
        };
        let file = Statement::Review(review.clone()).sign(key)?;
        if let Err(flaw) = ledger.signer_of(&file) {
            let place = "your review".into();
            warn_of_problems(&[Problem { place, flaw }]);
        }
        Ok(Some(OwnReview { review, file }))
    }

    /// From the lockfile's folder.
    pub fn path(&self) -> String {
        format!("{FOLDER_NAME}/{}", self.file.name)
    }

    /// All that the signature stands for, since a countersigner has been shown no finding.
    pub fn describe(&self) -> String {
        let mut text = format!("SIGNED  {}\n", self.path());
        for (answer, items) in [
            ("approves ", &self.review.approved),
            ("withholds", &self.review.withheld),
        ] {
            for item in items {
                text += &format!(
                    "  {answer}    {}\n",
                    excerpt(&item.what, MAX_LINE_CHARACTERS)
                );
            }
        }
        text
    }
}

/// Does `change` with the review in place, or else leaves neither.
pub fn along_with<T>(
    own: Option<&OwnReview>,
    lock: &LockPath,
    change: impl FnOnce() -> Result<T>,
) -> Result<T> {
    match own {
        Some(own) => own
            .file
            .write_with(&lock.folder().join(FOLDER_NAME), change),
        None => change(),
    }
}
