//! Groups a report's findings and coverage by skill.

use std::collections::HashMap;

use crate::model::account::FileAccount;
use crate::model::{Coverage, Finding, Severity, Status};
use crate::review::Report;
use crate::review::outline::{Presence, Reach, SkillChange, SkillReport};

/// What belongs to one skill.
pub struct Section<'a> {
    pub skill: &'a SkillReport,
    pub findings: Vec<&'a Finding>,
    pub notes: Vec<&'a Finding>,
    pub coverage: Vec<&'a Coverage>,
    pub changes: Vec<&'a FileAccount>,
}

impl Section<'_> {
    pub fn blocking(&self) -> usize {
        self.findings
            .iter()
            .filter(|finding| finding.blocking)
            .count()
    }

    pub fn account_of(&self, file: &str) -> Option<&FileAccount> {
        self.changes
            .iter()
            .find(|entry| entry.file == file)
            .copied()
    }

    pub fn reach(&self) -> Vec<&Reach> {
        let mut rows: Vec<_> = self.skill.reach.iter().collect();
        rows.sort_by_key(|row| {
            (
                row.old != Presence::Absent && row.new != Presence::Absent,
                std::cmp::Reverse(row.rule.severity()),
            )
        });
        rows
    }
}

/// The skills that there is something to say about, the worst first.
pub fn sections(report: &Report) -> Vec<Section<'_>> {
    let is_notable = |skill: &&SkillReport| {
        !report.is_collection()
            || skill.change != SkillChange::Unchanged
            || skill.status != Status::Pass
    };
    let empty = |skill| Section {
        skill,
        findings: Vec::new(),
        notes: Vec::new(),
        coverage: Vec::new(),
        changes: Vec::new(),
    };
    let mut sections: Vec<_> = report.skills.iter().filter(is_notable).map(empty).collect();
    let positions: HashMap<&String, _> = sections
        .iter()
        .map(|section| &section.skill.name)
        .zip(0..)
        .collect();
    for finding in &report.findings {
        match positions
            .get(&finding.skill)
            .map(|at: &usize| &mut sections[*at])
        {
            Some(section) if finding.severity > Severity::Info => section.findings.push(finding),
            Some(section) => section.notes.push(finding),
            None => {}
        }
    }
    for entry in &report.coverage {
        if let Some(at) = positions.get(&entry.skill) {
            sections[*at].coverage.push(entry);
        }
    }
    for entry in &report.changes {
        if let Some(at) = positions.get(&entry.skill) {
            sections[*at].changes.push(entry);
        }
    }
    sections.sort_by_key(|section| std::cmp::Reverse(section.skill.status));
    sections
}
