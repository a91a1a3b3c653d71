//! The decisions as text, each with as much of its findings as there is room for.

use std::fmt::{Result, Write};

use console::{Style, style};

use super::layout::{Detail, section};
use crate::model::text::{count, excerpt, printable};
use crate::model::{Decision, Finding, Severity};
use crate::report::lines::{DECISIONS, OTHER_REACH};
use crate::review::Report;
use crate::review::outline::ReportKind;

const MAX_DECISIONS: usize = 40;
const INDENT: &str = "            ";

/// How each finding is shown.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    WithEvidence,
    OneLine,
    Folded,
}

impl Form {
    fn for_count(findings: usize, kind: ReportKind, detail: Detail) -> Form {
        match (kind, findings) {
            _ if detail == Detail::All => Form::WithEvidence,
            (ReportKind::Comparison, ..=6) | (_, ..=2) => Form::WithEvidence,
            (ReportKind::Comparison, ..=20) | (_, ..=5) => Form::OneLine,
            _ => Form::Folded,
        }
    }
}

pub fn write(text: &mut String, report: &Report, detail: Detail) -> Result {
    let decisions: Vec<_> = report.decisions.iter().collect();
    let mut others: Vec<_> = report
        .skills
        .iter()
        .flat_map(|skill| &skill.other_reach)
        .collect();
    others.sort_by_key(|group| std::cmp::Reverse(group.severity));
    let (mut findings, mut is_shortened) = (0, false);
    for (title, groups) in [(DECISIONS, decisions), (OTHER_REACH, others)] {
        // What blocks has the first claim on the room.
        findings += groups
            .iter()
            .map(|group| group.findings.len())
            .sum::<usize>();
        let form = Form::for_count(findings, report.kind, detail);
        is_shortened |= form != Form::WithEvidence;
        section(
            text,
            title,
            &groups,
            detail.limit(MAX_DECISIONS),
            |text, group| write_decision(text, report, group, form),
        )?;
    }
    if is_shortened {
        writeln!(
            text,
            "  {}",
            style("-v shows every finding with its lines").dim()
        )?;
    }
    Ok(())
}

fn write_decision(text: &mut String, report: &Report, decision: &Decision, form: Form) -> Result {
    let colour = match decision.severity {
        Severity::Critical | Severity::High => Style::new().red().bold(),
        Severity::Medium => Style::new().yellow(),
        Severity::Low | Severity::Info => Style::new().cyan(),
    };
    let findings: Vec<_> = report.findings_of(decision).collect();
    let mut facts = Vec::new();
    if form == Form::Folded {
        let place = findings.iter().find_map(|finding| finding.location());
        let place = place.map_or(String::new(), |place| {
            format!(", first at {}", printable(&place))
        });
        facts.push(format!("({}{place})", count(findings.len(), "finding")));
    }
    if findings.iter().any(|finding| finding.blocking) {
        facts.push(format!("[{}]", decision.id));
    }
    let skill = if report.is_collection() {
        format!("{}: ", decision.skill)
    } else {
        String::new()
    };
    let line = format!(
        "  {}  {}{}  {}",
        colour.apply_to(format!("{:8}", decision.severity)),
        printable(&skill),
        style(printable(&decision.title)).bold(),
        style(facts.join(" ")).dim()
    );
    writeln!(text, "{}", line.trim_end())?;
    findings
        .iter()
        .try_for_each(|finding| write_finding(text, finding, form))
}

fn write_finding(text: &mut String, finding: &Finding, form: Form) -> Result {
    let known = match form {
        Form::Folded => return Ok(()),
        Form::OneLine => finding.location().unwrap_or(finding.provenance().into()),
        Form::WithEvidence => finding.provenance().into(),
    };
    let facts = style(format!("{} [{}]", printable(&known), finding.id)).dim();
    writeln!(
        text,
        "{INDENT}{} {}  {facts}",
        finding.effect,
        excerpt(&finding.shown_target(), 160)
    )?;
    if form == Form::WithEvidence {
        let observed_last = finding
            .evidence
            .last()
            .filter(|_| finding.observed && finding.evidence.len() > 1);
        for evidence in finding.evidence.first().into_iter().chain(observed_last) {
            let location = evidence.location().map_or(String::new(), |location| {
                format!("{}  ", printable(&location))
            });
            writeln!(
                text,
                "{INDENT}  {location}{}",
                style(excerpt(&evidence.detail, 110)).dim()
            )?;
        }
    }
    finding
        .remark
        .iter()
        .try_for_each(|remark| writeln!(text, "{INDENT}  {}", printable(remark)))
}
