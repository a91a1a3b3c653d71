//! The answers that trusted reviews give in the user's place.

use std::collections::{BTreeMap, BTreeSet};

use super::agenda::{Agenda, Answer, can_withhold};
use crate::lock::withheld::Withheld;
use crate::lock::{Approval, Pin, UsedReview};
use crate::signed::{Review, Trusted};

/// What the reviews of one digest say to its open questions.
#[derive(Clone, Default)]
pub struct Loan {
    /// By the id of a finding or a doubt.
    pub(super) answers: BTreeMap<String, Answer>,
    /// The ids of the secret files that a signer granted by name. Any other yes only lets a finding through.
    pub(super) grants: BTreeSet<String>,
    /// All that the signers withheld, whether or not it came up here.
    pub(super) withheld: Vec<Approval>,
    pub reviews: Vec<UsedReview>,
}

impl Loan {
    /// `None` if no review answers any of `open`. A refusal wins over a yes, be it a signer's or that of `earlier`.
    pub(super) fn new(
        reviews: &[Trusted<Review>],
        open: &[&Approval],
        agenda: &Agenda,
        earlier: &Pin,
    ) -> Option<Self> {
        let from = Some(earlier.sha256.as_str()).filter(|it| !it.is_empty());
        let (mut loan, refused) = (Loan::default(), Withheld::of(earlier));
        let statements = || reviews.iter().map(|it| &it.statement);
        for item in open {
            let approving = || statements().filter(|it| it.approves(item, from));
            let is_approved = approving().next().is_some();
            let is_withheld = statements().any(|it| it.withholds(item))
                || is_approved && earlier.withheld.iter().any(|it| it.what == item.what);
            if is_withheld && can_withhold(item) {
                loan.answers.insert(item.id.clone(), Answer::Withhold);
            } else if is_approved && !is_withheld {
                loan.answers.insert(item.id.clone(), Answer::Approve);
                let is_secret = agenda.standing.iter().any(|it| it.id == item.id);
                let is_refused = item
                    .effect()
                    .is_some_and(|it| refused.refusing(it.kind, it.text()).is_some());
                if is_secret && !is_refused && approving().any(|it| !it.leaves_ungranted(item)) {
                    loan.grants.insert(item.id.clone());
                }
            }
        }
        for review in reviews {
            let statement = &review.statement;
            if statement.withheld.is_empty() && !open.iter().any(|it| statement.approves(it, from))
            {
                continue;
            }
            loan.withheld.extend(
                statement
                    .withheld
                    .iter()
                    .filter(|it| can_withhold(it))
                    .cloned(),
            );
            loan.reviews.push(UsedReview {
                signer: review.signer.name.clone(),
                key: review.signer.key.clone(),
                file: review.file.clone(),
                import: review.import.clone(),
                reason: statement.reason.clone(),
            });
        }
        (!loan.answers.is_empty()).then_some(loan)
    }
}
