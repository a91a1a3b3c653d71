//! Asks the person at the terminal, once for each decision.

use std::collections::BTreeSet;

use anyhow::Result;

use super::console_io::{ask, inform};
use crate::answers::{Agenda, Answer, Answers, Question, can_withhold};
use crate::model::text::{excerpt, printable};
use crate::model::{Evidence, Finding, Kind, Rule};
use crate::review::Report;
use crate::skill::Skill;

const CONTEXT_LINES: u32 = 2;
const MAX_LINE_CHARACTERS: usize = 200;
const MAX_TITLE_CHARACTERS: usize = 600;

pub struct Interview<'a> {
    pub report: &'a Report,
    pub agenda: &'a Agenda<'a>,
    pub skill: &'a Skill,
}

impl Interview<'_> {
    /// `answers` with one for each open question, or `None` if the person skips this skill.
    pub fn complete(&self, mut answers: Answers) -> Result<Option<Answers>> {
        let (open, lesser) = (
            answers.open(&self.agenda.questions),
            answers.open(&self.agenda.lesser),
        );
        let is_complete = self.ask_each(&open, &mut answers)?
            && match lesser.len() {
                0 | 1 => self.ask_each(&lesser, &mut answers)?,
                _ => self.ask_together(&lesser, &mut answers)?,
            };
        Ok(is_complete.then_some(answers))
    }

    /// False if the person skips.
    fn ask_each(&self, questions: &[&Question], answers: &mut Answers) -> Result<bool> {
        for (number, question) in (1..).zip(questions) {
            let severity = question.severity.map(|it| format!(", {it}"));
            inform("");
            inform(&format!(
                "{} ({number} of {}{}): {}",
                self.agenda.skill,
                questions.len(),
                severity.unwrap_or_default(),
                excerpt(&question.title, MAX_TITLE_CHARACTERS)
            ));
            let mut unanswered = question.items.iter().filter(|it| answers.to(it).is_none());
            let may_withhold = unanswered.all(can_withhold);
            let offer = if may_withhold {
                "[a]pprove, [w]ithhold"
            } else {
                "[a]pprove"
            };
            match self.put(&[question], offer, may_withhold)? {
                Some(answer) => answers.give(&question.id, answer)?,
                None => return Ok(false),
            }
        }
        Ok(true)
    }

    /// Most skills have several kinds of ordinary reach, and one yes usually serves for all.
    fn ask_together(&self, questions: &[&Question], answers: &mut Answers) -> Result<bool> {
        inform("");
        inform(&format!("{} (medium):", self.agenda.skill));
        for question in questions {
            inform(&format!(
                "  - {}",
                excerpt(&question.title, MAX_TITLE_CHARACTERS)
            ));
        }
        match self.put(questions, "[a]pprove all, [w]ithhold some", true)? {
            Some(Answer::Approve) => {
                questions
                    .iter()
                    .try_for_each(|it| answers.give(&it.id, Answer::Approve))?;
                Ok(true)
            }
            Some(Answer::Withhold) => self.ask_each(questions, answers),
            None => Ok(false),
        }
    }

    /// No answer at all skips, so that the end of the input approves nothing.
    fn put(
        &self,
        questions: &[&Question],
        offer: &str,
        may_withhold: bool,
    ) -> Result<Option<Answer>> {
        let choices = format!("  {offer}, show the [l]ines, or [s]kip this skill?");
        loop {
            match ask(&choices)?.to_lowercase().as_str() {
                "a" | "approve" | "y" | "yes" => return Ok(Some(Answer::Approve)),
                "w" | "withhold" if may_withhold => return Ok(Some(Answer::Withhold)),
                "w" | "withhold" => {
                    inform("  Nothing can refuse this once the files are in place.")
                }
                "l" | "lines" | "show" => questions.iter().for_each(|it| self.show(it)),
                "" | "s" | "skip" | "n" | "no" => return Ok(None),
                _ => inform("  Type one of the letters in brackets."),
            }
        }
    }

    fn show(&self, question: &Question) {
        let mut shown = BTreeSet::new();
        for finding in &question.findings {
            inform(&format!(
                "  {}  {}:{}",
                finding.id,
                finding.effect,
                finding.shown_target()
            ));
            for evidence in &finding.evidence {
                let place = evidence.location().map(|it| format!("{it}: "));
                inform(&format!(
                    "    {}{}",
                    place.unwrap_or_default(),
                    evidence.detail
                ));
                if shown.insert(evidence.location()) {
                    self.show_lines(finding, evidence);
                }
            }
        }
        if question.findings.is_empty() {
            self.show_gaps();
        }
    }

    fn show_lines(&self, finding: &Finding, evidence: &Evidence) {
        let Some(file) = &evidence.file else { return };
        let is_diff_shown = finding.rule == Rule::ChangedInstructions && self.show_diff(file);
        // Hidden text is meant for an agent, which may be reading this.
        if let Some(line) = evidence
            .line
            .filter(|_| !is_diff_shown && finding.effect != Kind::TextHidden)
        {
            self.show_around(file, line);
        }
    }

    fn show_diff(&self, file: &str) -> bool {
        let own = self
            .report
            .skills
            .iter()
            .filter(|it| it.name == self.agenda.skill);
        let Some(diff) = own.flat_map(|it| &it.files).find(|it| it.file == file) else {
            return false;
        };
        for line in diff.lines.iter().filter(|line| line.mark != '@') {
            inform(&format!(
                "    {} {:4} | {}",
                line.mark, line.line, line.text
            ));
        }
        true
    }

    fn show_gaps(&self) {
        for change in self
            .report
            .changes
            .iter()
            .filter(|it| it.skill == self.agenda.skill)
        {
            for gap in change.gaps.iter().filter(|gap| gap.new) {
                inform(&format!(
                    "    {}:{}: {}",
                    printable(&change.file),
                    gap.line,
                    gap.reason
                ));
                self.show_around(&change.file, gap.line);
            }
        }
    }

    fn show_around(&self, file: &str, line: u32) {
        let text = self.skill.text(file).unwrap_or_default();
        for (number, content) in (1..=line + CONTEXT_LINES).zip(text.lines()) {
            if number + CONTEXT_LINES >= line {
                let mark = if number == line { '>' } else { ' ' };
                inform(&format!(
                    "    {mark} {number:4} | {}",
                    excerpt(content, MAX_LINE_CHARACTERS)
                ));
            }
        }
    }
}
