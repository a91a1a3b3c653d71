//! One pin beside the base's, and the answers that count for it.

use super::books::Entry;
use super::outline::{Answered, Gate, Objection, Question, Reply, Word};
use super::record::{Matter, Record};
use super::succession::Step;
use crate::decisions;
use crate::lock::{Approval, Pin};
use crate::model::{Finding, Reason, Severity};
use crate::review::Report;

pub struct Case<'a> {
    pub entry: &'a Entry<'a>,
    pub subject: String,
    /// The base's pin that it takes the place of.
    pub before: Option<&'a Pin>,
    /// The base's pins of single skills that were folded into it.
    pub parts: Vec<&'a Pin>,
    /// The pin that the base once had for this very content, if the change goes back to it.
    pub once: Option<Pin>,
    pub step: Step,
    pub claimed: Record<'a>,
    /// Present if the base names signers. Only this counts then.
    pub signed: Option<Record<'a>>,
}

impl Case<'_> {
    pub fn pin(&self) -> &Pin {
        self.entry.pin
    }

    pub fn has_new_content(&self) -> bool {
        self.before.is_none_or(|it| it.sha256 != self.pin().sha256)
    }

    /// The pins that the base vouches for.
    pub fn trusted(&self) -> impl Iterator<Item = &Pin> {
        let earlier = self.before.into_iter().chain(self.parts.iter().copied());
        earlier.chain(&self.once)
    }

    pub fn withheld_before(&self) -> impl Iterator<Item = &Approval> {
        let earlier = self.before.iter().chain(&self.parts);
        earlier.flat_map(|it| &it.withheld)
    }

    fn counted(&self) -> &Record<'_> {
        self.signed.as_ref().unwrap_or(&self.claimed)
    }

    /// Every command that records an answer also moves the pin.
    pub fn word_on(&self, matter: Matter) -> Option<Word> {
        self.counted()
            .word_on(matter)
            .filter(|_| self.step != Step::Stayed)
    }

    fn word_or_precedent(&self, matter: Matter) -> Option<Word> {
        let restored = self.once.as_ref().map(|once| Word {
            answer: Reply::Restored,
            signers: Vec::new(),
            reason: once.reason.clone(),
        });
        self.word_on(matter).or(restored)
    }

    /// Lets through what has an answer, and objects to the rest. `report` is the review of the pinned content.
    pub fn settle(&self, report: &mut Report, is_first_version: bool, gate: &mut Gate) {
        let mut groups = Vec::<(Word, Vec<Finding>)>::new();
        let (mut unanswered, mut unsigned) = (Vec::new(), Vec::new());
        for finding in report.findings.iter_mut().filter(|it| !it.is_denied()) {
            // A first version's lesser reach needs a yes as well, which `add` does not record one by one.
            let is_lesser =
                is_first_version && !finding.blocking && finding.severity >= Severity::Medium;
            let reach = finding.reach();
            let word = match (finding.blocking, is_lesser) {
                (true, _) => self.word_or_precedent(Matter::Finding(finding)),
                (_, true) => self
                    .word_on(Matter::Finding(finding))
                    .or_else(|| self.word_on_version()),
                _ => continue,
            };
            let Some(word) = word else {
                match is_lesser || self.is_only_claimed(Matter::Finding(finding)) {
                    true => unsigned.push(reach),
                    false => unanswered.push(reach),
                }
                continue;
            };
            match groups.iter_mut().find(|(known, _)| *known == word) {
                Some((_, group)) => group.push(finding.clone()),
                None => groups.push((word, vec![finding.clone()])),
            }
            if finding.blocking {
                finding.blocking = false;
                finding.explain(Reason::Answered);
            }
        }
        for (word, findings) in groups {
            for decision in decisions::of(&findings) {
                let question = Question::Decision {
                    title: decision.title,
                    severity: decision.severity,
                    findings: decision.findings,
                };
                self.record(question, word.clone(), gate);
            }
        }
        self.settle_doubts(report, gate);
        report.decide();
        gate.miss_signature(&self.subject, unsigned);
        if !unanswered.is_empty() {
            gate.object(&self.subject, Objection::Unanswered { reach: unanswered });
        }
    }

    fn settle_doubts(&self, report: &mut Report, gate: &mut Gate) {
        if report.uncertainties.is_empty() {
            return;
        }
        if let Some(word) = self.word_or_precedent(Matter::Doubts(&report.uncertainties)) {
            let doubts = std::mem::take(&mut report.uncertainties);
            report
                .skills
                .iter_mut()
                .for_each(|it| it.uncertainties.clear());
            report.warnings.extend(doubts.clone());
            self.record(Question::Doubt { doubts }, word, gate);
        }
    }

    pub fn is_only_claimed(&self, matter: Matter) -> bool {
        self.signed.is_some() && self.claimed.word_on(matter).is_some()
    }

    /// A yes to the pinned content as a whole. It is none to a pin that grants what the signer withheld.
    fn word_on_version(&self) -> Option<Word> {
        let is_kept = |entry: &Approval| self.pin().withheld.iter().any(|it| it.what == entry.what);
        let all = self
            .counted()
            .testimonies
            .iter()
            .filter(|it| it.is_of_all_reach && it.withheld.iter().all(is_kept));
        let own = Vec::from_iter(all.filter(|it| it.digest == self.pin().sha256));
        Some(Word {
            answer: Reply::Approved,
            reason: own.last()?.reason.clone(),
            signers: own.iter().filter_map(|it| it.signer.clone()).collect(),
        })
    }

    pub fn record(&self, question: Question, word: Word, gate: &mut Gate) {
        gate.answered.push(Answered {
            skill: self.subject.clone(),
            question,
            word,
        });
    }
}
