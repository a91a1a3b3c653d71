//! Joins the reviews of skills into one report, and puts its verdict into words.

use std::collections::{BTreeMap, BTreeSet};

use super::outline::{Isolation, Report, ReportKind, SCHEMA, SkillChange};
use crate::model::text::{count, enumerate, excerpt};
use crate::model::{Finding, Kind, Severity, Status, UNKNOWN};
use crate::{decisions, diff};

const MAX_CLAUSES: usize = 4;

/// `is_collection` makes each sentence name its skill.
pub fn combine(kind: ReportKind, parts: Vec<Report>, is_collection: bool) -> Report {
    let mut report = Report {
        schema: SCHEMA.into(),
        version: env!("CARGO_PKG_VERSION").into(),
        kind,
        ..Report::default()
    };
    for part in parts {
        let prefix = part
            .skills
            .first()
            .filter(|_| is_collection)
            .map_or(String::new(), |skill| format!("{}: ", skill.name));
        let named = |sentences: Vec<String>| {
            sentences
                .into_iter()
                .map(|sentence| format!("{prefix}{sentence}"))
                .collect::<Vec<_>>()
        };
        if !is_collection
            || part
                .skills
                .iter()
                .any(|skill| skill.change != SkillChange::Unchanged)
        {
            report.rests_on.extend(named(part.rests_on));
            report.warnings.extend(named(part.warnings));
        }
        report.uncertainties.extend(named(part.uncertainties));
        report.absorb(Report {
            rests_on: Vec::new(),
            uncertainties: Vec::new(),
            warnings: Vec::new(),
            ..part
        });
    }
    report.conclude();
    report
}

impl Report {
    pub fn absorb(&mut self, other: Report) {
        self.status = self.status.max(other.status);
        self.rests_on.extend(other.rests_on);
        self.uncertainties.extend(other.uncertainties);
        self.warnings.extend(other.warnings);
        self.findings.extend(other.findings);
        self.coverage.extend(other.coverage);
        self.changes.extend(other.changes);
        self.skills.extend(other.skills);
        if other.isolation != Isolation::default() {
            self.isolation = other.isolation;
        }
    }

    /// Orders the findings and the decisions, and words the summary and the reasons.
    pub fn conclude(&mut self) {
        diff::sort(&mut self.findings);
        self.gather_decisions();
        self.summary = self.sentence();
        self.reasons = match self.status {
            Status::Hold => self
                .blocking()
                .map(|finding| self.reason(finding))
                .collect(),
            Status::Inconclusive => self.uncertainties.clone(),
            Status::Pass if self.rests_on.is_empty() => vec![self.summary.clone()],
            Status::Pass => self.rests_on.clone(),
        };
    }

    /// A shard's decisions are kept, since its report no longer holds all that they were made from.
    fn gather_decisions(&mut self) {
        let mut weighty: BTreeMap<&str, Vec<&Finding>> = BTreeMap::new();
        for finding in &self.findings {
            if finding.blocking || finding.severity > Severity::Info {
                weighty.entry(&finding.skill).or_default().push(finding);
            }
        }
        for skill in &mut self.skills {
            let own = weighty.remove(skill.name.as_str()).unwrap_or_default();
            if skill.decisions.is_empty() && skill.other_reach.is_empty() {
                let grouped = decisions::by_weight(&own);
                (skill.decisions, skill.other_reach) = (grouped.blocking, grouped.others);
            }
        }
        let all = self.skills.iter().flat_map(|skill| &skill.decisions);
        self.decisions = all.cloned().collect();
        decisions::sort(&mut self.decisions);
    }

    /// The blocking findings, without the read and the connection that a leak among them consists of.
    fn beyond_leaks(&self) -> impl Iterator<Item = &Finding> {
        let leaks = self
            .blocking()
            .filter(|finding| finding.effect == Kind::SecretFlow);
        let ends: BTreeSet<_> = leaks.flat_map(|leak| leak.target.split(" -> ")).collect();
        self.blocking().filter(move |finding| {
            !matches!(
                finding.effect,
                Kind::FsRead | Kind::EnvRead | Kind::NetEgress
            ) || !ends.contains(finding.target.as_str())
        })
    }

    fn reason(&self, finding: &Finding) -> String {
        let subject = if self.is_collection() {
            finding.skill.as_str()
        } else {
            "It"
        };
        format!("{subject} {}.", clause(&[finding]))
    }

    fn sentence(&self) -> String {
        let is_assessment = self.kind == ReportKind::Assessment;
        let with = |status| {
            self.skills
                .iter()
                .filter(move |skill| skill.status == status)
                .map(|skill| skill.name.as_str())
        };
        let unchanged = self
            .skills
            .iter()
            .all(|skill| skill.change == SkillChange::Unchanged);
        match self.status {
            Status::Hold if self.is_collection() => {
                let what = if is_assessment {
                    "high-risk reach in"
                } else {
                    "something new in"
                };
                format!(
                    "There is {what} {} of {}: {}.",
                    with(Status::Hold).count(),
                    self.subject(),
                    enumerate(with(Status::Hold), 5)
                )
            }
            Status::Hold => {
                format!(
                    "This {} {}.",
                    if is_assessment { "skill" } else { "update" },
                    clauses(self.beyond_leaks())
                )
            }
            Status::Inconclusive if self.is_collection() => {
                format!(
                    "Nothing was found, but there is too little evidence for {}.",
                    enumerate(with(Status::Inconclusive), 5)
                )
            }
            Status::Inconclusive => {
                "Nothing was found that would hold it, but there is too little evidence to pass it."
                    .into()
            }
            Status::Pass if is_assessment => {
                format!("No high-risk reach was found in {}.", self.subject())
            }
            Status::Pass if unchanged && self.is_collection() => {
                "No skill changed. Files outside the skills are not compared.".into()
            }
            Status::Pass if unchanged => "The two versions are identical.".into(),
            Status::Pass => {
                "This update was not found to do anything new that would hold it.".into()
            }
        }
    }
}

/// `reads a and b, and connects to c`, in the order in which the kinds first appear.
fn clauses<'a>(findings: impl Iterator<Item = &'a Finding>) -> String {
    let mut groups: Vec<(&str, Vec<&Finding>)> = Vec::new();
    for finding in findings {
        match groups.iter_mut().find(|(verb, _)| *verb == finding.verb()) {
            Some((_, group)) => group.push(finding),
            None => groups.push((finding.verb(), vec![finding])),
        }
    }
    let rest: usize = groups
        .iter()
        .skip(MAX_CLAUSES)
        .map(|(_, group)| group.len())
        .sum();
    let mut clauses: Vec<_> = groups
        .iter()
        .take(MAX_CLAUSES)
        .map(|(_, group)| clause(group))
        .collect();
    clauses.extend((rest > 0).then(|| format!("does {}", count(rest, "more thing"))));
    let is_compound = clauses.iter().any(|clause| clause.contains(" and "));
    match clauses.split_last() {
        Some((last, earlier)) if is_compound && !earlier.is_empty() => {
            format!("{}, and {last}", earlier.join(", "))
        }
        _ => enumerate(clauses, usize::MAX - 1),
    }
}

/// `findings` share their verb, and there is at least one.
fn clause(findings: &[&Finding]) -> String {
    let (kind, verb) = (findings[0].effect, findings[0].verb());
    let phrase = |finding: &&Finding| match (kind, finding.target.as_str()) {
        (Kind::NetEgress | Kind::ProcExec, _) if let Some(open) = &finding.open => {
            let noun = if kind == Kind::NetEgress {
                "host"
            } else {
                "program"
            };
            format!("a {noun} that `{}` leaves open", open.expression)
        }
        (Kind::NetEgress, UNKNOWN) => "a host that the source leaves open".into(),
        (Kind::ProcExec, UNKNOWN) => "a program that the source leaves open".into(),
        (_, UNKNOWN) => "whose name the source leaves open".into(),
        (Kind::SecretFlow, flow) => excerpt(&flow.replacen(" -> ", " to ", 1), 100),
        (Kind::TaskFailed, task) => format!("“{}”", excerpt(task, 70)),
        (_, target) => excerpt(target, 70),
    };
    let mut seen = BTreeSet::new();
    let phrases: Vec<String> = findings
        .iter()
        .map(phrase)
        .filter(|phrase: &String| seen.insert(phrase.clone()))
        .collect();
    let plural = if phrases.len() > 1 && matches!(kind, Kind::EnvRead | Kind::PkgUse) {
        "s"
    } else {
        ""
    };
    format!("{verb}{plural} {}", enumerate(phrases, 2))
}
