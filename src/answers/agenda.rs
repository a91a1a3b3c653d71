//! What a person is asked about one skill.

use crate::lock::{Approval, Pin};
use crate::model::{Decision, Finding, Kind, Severity, short_hash};
use crate::review::Report;
use crate::review::outline::ReportKind;

pub struct Agenda<'a> {
    pub skill: &'a str,
    pub digest: &'a str,
    /// The decisions, the worst first, and then any doubt. Each needs an answer.
    pub questions: Vec<Question<'a>>,
    /// The reach of medium severity that holds nothing. A first version has such, and it needs a yes as well.
    pub lesser: Vec<Question<'a>>,
    /// The findings that hold nothing up. They need no answer, and can be given one.
    pub notes: Vec<Approval>,
    /// What the pins record already. An answer to one of these changes it.
    pub standing: Vec<Approval>,
    /// The finding that the policy denies, so that no answer lets this version through.
    pub veto: Option<&'a Finding>,
}

pub struct Question<'a> {
    pub id: String,
    pub title: String,
    /// Absent for a doubt.
    pub severity: Option<Severity>,
    pub findings: Vec<&'a Finding>,
    /// What an answer puts on the record.
    pub items: Vec<Approval>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    Approve,
    Withhold,
}

fn item(finding: &Finding, decision: Option<&str>) -> Approval {
    Approval {
        id: finding.id.clone(),
        what: finding.reach(),
        decision: decision.map(Into::into),
    }
}

/// Text and settings take effect once the files are in place, and nothing can refuse them after that.
pub fn can_withhold(item: &Approval) -> bool {
    let is_obeyed = |kind| {
        matches!(
            kind,
            Kind::TextDirective | Kind::TextHidden | Kind::AgentGrant | Kind::McpTool
        )
    };
    item.effect().is_some_and(|effect| !is_obeyed(effect.kind))
}

/// Doubt has an id too, which fits only this content.
pub fn id_of_doubt(digest: &str) -> String {
    short_hash(format!("inconclusive\0{digest}"))
}

impl<'a> Question<'a> {
    fn about(decision: &'a Decision, report: &'a Report) -> Self {
        let findings: Vec<_> = report.findings_of(decision).collect();
        Question {
            id: decision.id.clone(),
            title: decision.title.clone(),
            severity: Some(decision.severity),
            items: findings
                .iter()
                .map(|it| item(it, Some(&decision.id)))
                .collect(),
            findings,
        }
    }

    fn of_doubts(doubts: &[String], digest: &str) -> Self {
        let (id, doubts) = (id_of_doubt(digest), doubts.join(" "));
        Question {
            items: vec![Approval {
                id: id.clone(),
                what: format!("inconclusive: {doubts}"),
                decision: None,
            }],
            title: format!("There is too little evidence: {doubts}"),
            severity: None,
            findings: Vec::new(),
            id,
        }
    }
}

impl<'a> Agenda<'a> {
    /// `tested` is the fresh pin of `skill`, and `doubts` are that skill's alone.
    pub fn new(report: &'a Report, skill: &'a str, tested: &'a Pin, doubts: &[String]) -> Self {
        let findings = || report.findings.iter().filter(|it| it.skill == skill);
        let decisions = report.decisions.iter().filter(|it| it.skill == skill);
        let mut questions: Vec<_> = decisions.map(|it| Question::about(it, report)).collect();
        if !doubts.is_empty() {
            questions.push(Question::of_doubts(doubts, &tested.sha256));
        }
        let own = report.skills.iter().filter(|it| it.name == skill);
        let (mut lesser, mut notes) = (Vec::new(), Vec::new());
        for group in own.flat_map(|it| &it.other_reach) {
            let question = Question::about(group, report);
            if report.kind == ReportKind::Assessment && group.severity >= Severity::Medium {
                lesser.push(question);
            } else {
                notes.extend(question.items);
            }
        }
        let slight = findings().filter(|it| !it.blocking && it.severity == Severity::Info);
        notes.extend(slight.map(|it| item(it, None)));
        Agenda {
            skill,
            digest: &tested.sha256,
            questions,
            lesser,
            notes,
            standing: tested.ungranted.clone(),
            veto: findings().find(|finding| finding.is_denied()),
        }
    }

    /// For a version that takes the place of `earlier`.
    pub fn after(mut self, earlier: &Pin) -> Self {
        let recorded = [&earlier.withheld, &earlier.ungranted, &earlier.approvals];
        let is_reach = |entry: &&Approval| can_withhold(entry);
        self.standing
            .extend(recorded.into_iter().flatten().filter(is_reach).cloned());
        self
    }

    pub fn all_questions(&self) -> impl Iterator<Item = &Question<'a>> {
        self.questions.iter().chain(&self.lesser)
    }

    /// What stands between this version and acceptance.
    pub fn obstacles(&self) -> impl Iterator<Item = &Approval> {
        self.questions.iter().flat_map(|question| &question.items)
    }

    /// All that an answer can name.
    pub fn items(&self) -> impl Iterator<Item = &Approval> {
        let asked = self.all_questions().flat_map(|question| &question.items);
        asked.chain(&self.notes).chain(&self.standing)
    }
}
