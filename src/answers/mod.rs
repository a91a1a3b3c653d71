//! What a person's answers to a review mean, and the pin that they lead to. Nothing here asks or prints.

mod agenda;

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

pub use self::agenda::{Agenda, Question, can_withhold};
use crate::lock::grants::Ruling;
use crate::lock::{Approval, Pin};

/// Longer than any id, and too long for other content to be made to fit.
pub const MIN_DIGEST_DIGITS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    Approve,
    Withhold,
}

#[derive(Clone, Default)]
pub struct Answers {
    /// By the id of a finding or a decision, or by the start of a digest.
    given: BTreeMap<String, Answer>,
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

    /// The answer that names `item`. That to a finding goes before that to its decision.
    pub fn to(&self, item: &Approval) -> Option<Answer> {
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

    /// Whoever has answered all that holds a skill has read its report, and said yes to its lesser reach.
    pub fn suffice_for(&self, agenda: &Agenda) -> bool {
        let deciding = if agenda.questions.is_empty() {
            &agenda.lesser
        } else {
            &agenda.questions
        };
        self.approves_content(agenda) || self.open(deciding).is_empty()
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
        for item in agenda.items() {
            let list = match self.to(item) {
                Some(Answer::Approve) => &mut ruling.granted,
                Some(Answer::Withhold) => &mut ruling.withheld,
                None => continue,
            };
            if !list.iter().any(|it| it.id == item.id) {
                list.push(item.clone());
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
