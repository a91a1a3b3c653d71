//! What a person's answers to a review mean, and the pin that they lead to. Nothing here asks or prints.

mod agenda;
mod loan;

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

pub use self::agenda::{Agenda, Answer, Question, can_withhold, id_of_doubt};
use self::loan::Loan;
use crate::lock::grants::Ruling;
use crate::lock::{Approval, Pin, UsedReview};
use crate::signed::{Review, Trusted};

/// Longer than any id, and too long for other content to be made to fit.
pub const MIN_DIGEST_DIGITS: usize = 16;

#[derive(Clone, Default)]
pub struct Answers {
    /// By the id of a finding or a decision, or by the start of a digest.
    given: BTreeMap<String, Answer>,
    /// What signed reviews answer, by digest.
    loans: BTreeMap<String, Loan>,
    /// As if the digest of whatever is reviewed had been approved.
    pub approves_any_content: bool,
}

fn is_digest_of(word: &str, agenda: &Agenda) -> bool {
    word.len() >= MIN_DIGEST_DIGITS && agenda.digest.starts_with(word)
}

impl Answers {
    pub fn give(&mut self, id: &str, answer: Answer) -> Result<()> {
        let earlier = self.given.insert(id.to_ascii_lowercase(), answer);
        ensure!(
            earlier.is_none_or(|earlier| earlier == answer),
            "{id} is both approved and withheld; give it one answer"
        );
        Ok(())
    }

    /// Lets `reviews` answer what has no answer yet. `earlier` is the pin that is to be replaced.
    pub fn borrow_from(&mut self, reviews: &[Trusted<Review>], agenda: &Agenda, earlier: &Pin) {
        if let Some(loan) = Loan::new(reviews, &self.unanswered(agenda), agenda, earlier) {
            self.loans.insert(agenda.digest.into(), loan);
        }
    }

    pub fn reviews_used(&self, agenda: &Agenda) -> &[UsedReview] {
        self.loans
            .get(agenda.digest)
            .map_or(&[], |loan| &loan.reviews)
    }

    /// The findings and doubts that are asked about, and that nothing names.
    pub fn unanswered<'a>(&self, agenda: &'a Agenda) -> Vec<&'a Approval> {
        let items = agenda.all_questions().flat_map(|question| &question.items);
        items.filter(|it| self.to(it).is_none()).collect()
    }

    /// The answer that names `item`, be it the user's or a signed review's.
    pub fn to(&self, item: &Approval) -> Option<Answer> {
        self.borrowed(item).or_else(|| self.own(item))
    }

    pub fn is_borrowed(&self, item: &Approval) -> bool {
        self.borrowed(item).is_some()
    }

    /// A review answers only what the flags left open. A later yes to the rest of its decision must not undo that.
    fn borrowed(&self, item: &Approval) -> Option<Answer> {
        let lent = self.loans.values().find_map(|it| it.answers.get(&item.id));
        lent.copied()
            .filter(|_| self.own(item) != Some(Answer::Withhold))
    }

    /// That to a finding goes before that to its decision.
    fn own(&self, item: &Approval) -> Option<Answer> {
        let mut ids = [&item.id].into_iter().chain(&item.decision);
        ids.find_map(|id| self.given.get(id)).copied()
    }

    pub fn withholds(&self, id: &str) -> bool {
        self.given.get(id) == Some(&Answer::Withhold)
    }

    /// Whether one of them would change what `pin` records.
    pub fn bear_on(&self, pin: &Pin) -> bool {
        let mut not_granted = pin.withheld.iter().chain(&pin.ungranted);
        not_granted.any(|it| self.to(it) == Some(Answer::Approve))
            || pin.approvals.iter().any(|it| self.withholds(&it.id))
    }

    pub fn approves_content(&self, agenda: &Agenda) -> bool {
        let approves = |(word, answer): (&String, &Answer)| {
            *answer == Answer::Approve && is_digest_of(word, agenda)
        };
        self.approves_any_content || self.given.iter().any(approves)
    }

    /// Those of `questions` that still need an answer.
    pub fn open<'a, 'r>(&self, questions: &'a [Question<'r>]) -> Vec<&'a Question<'r>> {
        let is_open = |question: &&Question| question.items.iter().any(|it| self.to(it).is_none());
        questions.iter().filter(is_open).collect()
    }

    /// Whoever has answered all that holds a skill has read its report, and said yes to its lesser reach. A signed
    /// review says yes only to what it names.
    pub fn suffice_for(&self, agenda: &Agenda) -> bool {
        let has_read = agenda.obstacles().any(|it| self.own(it).is_some());
        self.approves_content(agenda)
            || self.open(&agenda.questions).is_empty()
                && (has_read || self.open(&agenda.lesser).is_empty())
    }

    /// The answers that name nothing on any of the agendas.
    pub fn strays(&self, agendas: &[Agenda]) -> Vec<(&str, Answer)> {
        let fits = |id: &str, answer, agenda: &Agenda| {
            let is_named = |item: &Approval| item.id == id || item.decision.as_deref() == Some(id);
            agenda.items().any(is_named) || answer == Answer::Approve && is_digest_of(id, agenda)
        };
        let given = self.given.iter().map(|(id, answer)| (id.as_str(), *answer));
        given
            .filter(|(id, answer)| !agendas.iter().any(|it| fits(id, *answer, it)))
            .collect()
    }

    fn ruling(&self, agenda: &Agenda) -> Result<Ruling> {
        let mut ruling = Ruling::default();
        let loan = self.loans.get(agenda.digest);
        let is_granted = |item: &Approval| {
            !self.is_borrowed(item) || loan.is_some_and(|it| it.grants.contains(&item.id))
        };
        for item in agenda.items() {
            let list = match self.to(item) {
                Some(Answer::Approve) if !is_granted(item) => continue,
                Some(Answer::Approve) => &mut ruling.granted,
                Some(Answer::Withhold) => &mut ruling.withheld,
                None => continue,
            };
            if !list.iter().any(|it| it.id == item.id) {
                list.push(item.clone());
            }
        }
        for carried in loan.iter().flat_map(|it| &it.withheld) {
            let mut ruled = ruling.granted.iter().chain(&ruling.withheld);
            if !ruled.any(|it| it.what == carried.what) {
                ruling.withheld.push(carried.clone());
            }
        }
        for item in &ruling.withheld {
            ensure!(
                can_withhold(item),
                "{} cannot be withheld, since nothing can refuse it once the files are in place; \
                 give --approve {}, or do without this version",
                item.what,
                item.id
            );
        }
        Ok(ruling)
    }

    /// `tested` as these answers leave it. `None` if the policy denies it or a question that holds it is open.
    ///
    /// Each obstacle is then among its approvals or among what it withholds, under the id of its finding.
    pub fn settle(&self, agenda: &Agenda, tested: &Pin, earlier: &Pin) -> Result<Option<Pin>> {
        let ruling = self.ruling(agenda)?;
        if agenda.veto.is_some() || !self.suffice_for(agenda) {
            return Ok(None);
        }
        let mut pin = tested.clone();
        for secret in &mut pin.ungranted {
            let asked = agenda.obstacles().find(|item| item.id == secret.id);
            secret.decision = asked.and_then(|item| item.decision.clone());
        }
        let is_same = earlier.sha256 == pin.sha256;
        pin.reviews = match self.reviews_used(agenda) {
            [] if is_same => earlier.reviews.clone(),
            used => used.into(),
        };
        let kept = earlier.approvals.iter().filter(|_| is_same);
        let changed = ruling
            .granted
            .iter()
            .filter(|it| agenda.standing.contains(it));
        for item in kept.chain(agenda.obstacles()).chain(changed) {
            let is_listed = |list: &[Approval]| list.iter().any(|it| it.id == item.id);
            if !is_listed(&ruling.withheld) && !is_listed(&pin.approvals) {
                pin.approvals.push(Approval {
                    decision: None,
                    ..item.clone()
                });
            }
        }
        if !pin.approvals.is_empty() || !ruling.withheld.is_empty() {
            pin.basis = "approved".into();
        }
        Ok(Some(pin.ruled(earlier, &ruling)))
    }
}
