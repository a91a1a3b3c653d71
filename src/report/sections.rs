//! Groups a report's findings and coverage by skill.

use crate::model::{Coverage, Finding, Severity};
use crate::review::Report;
use crate::review::outline::{Presence, Reach, SkillChange, SkillReport};

/// What belongs to one skill.
pub struct Section<'a> {
    pub skill: &'a SkillReport,
    pub findings: Vec<&'a Finding>,
    pub notes: Vec<&'a Finding>,
    pub coverage: Vec<&'a Coverage>,
}

impl Section<'_> {
    pub fn blocking(&self) -> usize {
        self.findings.iter().filter(|finding| finding.blocking).count()
    }

    pub fn reach(&self) -> Vec<&Reach> {
        let mut rows: Vec<_> = self.skill.reach.iter().collect();
        rows.sort_by_key(|row| {
            (row.old != Presence::Absent && row.new != Presence::Absent, std::cmp::Reverse(row.rule.severity()))
        });
        rows
    }
}

/// The skills that there is something to say about, the worst first.
pub fn sections(report: &Report) -> Vec<Section<'_>> {
    let is_notable = |skill: &&SkillReport| {
        !report.is_collection() || skill.change != SkillChange::Unchanged || skill.status != crate::model::Status::Pass
    };
    let section = |skill: &'_ SkillReport| {
        let own = report.findings.iter().filter(|finding| finding.skill == skill.name);
        let (findings, notes) = own.partition(|finding| finding.severity > Severity::Info);
        (findings, notes, report.coverage.iter().filter(|entry| entry.skill == skill.name).collect())
    };
    let mut sections = Vec::new();
    for skill in report.skills.iter().filter(is_notable) {
        let (findings, notes, coverage) = section(skill);
        sections.push(Section { skill, findings, notes, coverage });
    }
    sections.sort_by_key(|section| std::cmp::Reverse(section.skill.status));
    sections
}
