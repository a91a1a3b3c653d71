//! The report as text: the verdict, the decisions, the grounds, and what to type next.

mod changes;
mod findings;
mod layout;
mod structure;

use std::fmt::{Result, Write};
use std::path::Path;

use console::{Style, style};

use self::changes::{write_calls, write_instructions};
use self::layout::{Detail, section};
use super::lines::{
    PACKAGES, changed_packages, describe_account, describe_floating, describe_isolation,
};
use super::sections::sections;
use crate::model::text::{command_line, count, excerpt, printable};
use crate::model::{CoverageState, Finding, Rule, Severity, Status};
use crate::review::Report;
use crate::review::outline::ReportKind;

const MAX_BRIEF: usize = 2;
const MAX_REFERENCES: usize = 4;
const MAX_NOTES: usize = 8;
const MAX_SENTENCES: usize = 12;

/// Colour follows the terminal, `NO_COLOR` and `CLICOLOR_FORCE`. Under `-v` nothing is folded.
pub fn render(report: &Report, out: &Path) -> String {
    let mut text = String::new();
    let detail = if tracing::enabled!(tracing::Level::DEBUG) {
        Detail::All
    } else {
        Detail::Usual
    };
    // Writing to a string cannot fail.
    let _ = write_report(&mut text, report, detail).and(write_next(&mut text, report, out));
    text
}

/// For a reader on another machine, who has neither the colours nor the folder of reports.
pub fn render_plain(report: &Report) -> String {
    let mut text = String::new();
    let _ = write_report(&mut text, report, Detail::Usual);
    console::strip_ansi_codes(&text).into()
}

pub(super) fn status_style(status: Status) -> Style {
    match status {
        Status::Pass => Style::new().green().bold(),
        Status::Inconclusive => Style::new().yellow().bold(),
        Status::Hold => Style::new().red().bold(),
    }
}

fn write_report(text: &mut String, report: &Report, detail: Detail) -> Result {
    writeln!(
        text,
        "{}  {}",
        status_style(report.status).apply_to(report.status),
        style(printable(&report.subject())).bold()
    )?;
    writeln!(text, "{}", printable(&report.summary))?;
    if let Some(account) = describe_account(&report.changes) {
        writeln!(text, "{}", style(account).dim())?;
    }
    if report.is_collection() {
        write_table(text, report)?;
    }
    findings::write(text, report, detail)?;
    // A first look at a skill has to fit on one screen.
    let is_brief =
        detail == Detail::Usual && report.kind == ReportKind::Assessment && !report.is_collection();
    if report.kind == ReportKind::Assessment {
        writeln!(text, "\n{}", style("Structure").bold())?;
        for skill in &report.skills {
            match is_brief {
                true => structure::write_line(text, skill)?,
                false => structure::write_tree(text, skill, detail.limit(MAX_REFERENCES))?,
            }
        }
    }
    if !report.is_collection() && !is_brief {
        let is_note = |finding: &&Finding| finding.severity == Severity::Info && !finding.blocking;
        let notes: Vec<_> = report.findings.iter().filter(is_note).collect();
        section(
            text,
            "Notes",
            &notes,
            detail.limit(MAX_NOTES),
            |text, note| write_note(text, note),
        )?;
        report
            .skills
            .iter()
            .filter(|skill| skill.old.is_some())
            .try_for_each(|skill| {
                write_calls(text, skill).and_then(|()| write_instructions(text, skill))
            })?;
    }
    let sentences = detail.limit(if is_brief { MAX_BRIEF } else { MAX_SENTENCES });
    let sentence =
        |text: &mut String, sentence: &String| writeln!(text, "  {}", printable(sentence));
    let packages = package_lines(report);
    match is_brief {
        true => packages.iter().try_for_each(|line| sentence(text, line))?,
        false => section(text, PACKAGES, &packages, sentences, sentence)?,
    }
    section(text, "In doubt", &report.uncertainties, sentences, sentence)?;
    section(text, "Warnings", &report.warnings, sentences, sentence)?;
    let mut grounds = if report.is_collection() {
        let cached = report
            .skills
            .iter()
            .filter(|it| it.cached.is_some())
            .count();
        let sentence = || {
            format!(
                "Results for {cached} of {} came from the cache.",
                report.subject()
            )
        };
        Vec::from_iter((cached > 0).then(sentence))
    } else {
        report.rests_on.clone()
    };
    let missed = report
        .coverage
        .iter()
        .filter(|entry| entry.state != CoverageState::Ran && report.isolation.limits.is_some());
    grounds.extend(
        missed
            .filter(|_| !report.is_collection())
            .take(4)
            .map(|entry| format!("{} did not run: {}", entry.file, entry.reason)),
    );
    grounds.extend(describe_isolation(report));
    if is_brief {
        grounds.truncate(MAX_BRIEF);
    }
    section(text, "Rests on", &grounds, sentences, sentence)
}

/// What floats comes first, since a long list is cut.
fn package_lines(report: &Report) -> Vec<String> {
    let mut lines = Vec::new();
    for skill in sections(report).iter().map(|section| section.skill) {
        let own = describe_floating(skill)
            .into_iter()
            .chain(changed_packages(skill));
        lines.extend(own.map(|line| match report.is_collection() {
            true => format!("{}: {line}", skill.name),
            false => line,
        }));
    }
    lines
}

fn write_next(text: &mut String, report: &Report, out: &Path) -> Result {
    writeln!(text, "\n{}", style("Next").bold())?;
    let page = command_line(&["xdg-open", &out.join("report.html").to_string_lossy()]);
    writeln!(
        text,
        "  {}  {}",
        printable(&page),
        style("# all the evidence").dim()
    )?;
    for step in &report.next {
        writeln!(
            text,
            "  {}  {}",
            printable(&step.command),
            style(format!("# {}", step.purpose)).dim()
        )?;
    }
    Ok(())
}

fn write_table(text: &mut String, report: &Report) -> Result {
    let shown = sections(report);
    let width = shown
        .iter()
        .map(|section| console::measure_text_width(&printable(&section.skill.name)))
        .max()
        .unwrap_or(0)
        .min(40);
    writeln!(text)?;
    for section in &shown {
        let (skill, blocking) = (section.skill, section.blocking());
        let tally = match (
            blocking,
            section.findings.len() + section.notes.len() - blocking,
        ) {
            (0, 0) => String::new(),
            (0, notes) => count(notes, "note"),
            (blocking, notes) => format!(
                "{}: {blocking} blocking, {}",
                count(skill.decisions.len(), "decision"),
                count(notes, "note")
            ),
        };
        let status = status_style(skill.status).apply_to(format!("{:12}", skill.status));
        let change = match (report.kind, skill.status) {
            (ReportKind::Comparison, _) => skill.change.name(),
            (_, Status::Pass) => "cleared",
            _ => "",
        };
        let row = format!(
            "  {status}  {:width$}  {:9}  {tally}",
            printable(&skill.name),
            change
        );
        writeln!(text, "{}", row.trim_end())?;
    }
    match report.skills.len() - shown.len() {
        0 => Ok(()),
        unchanged => writeln!(text, "  {}", style(format!("{unchanged} unchanged")).dim()),
    }
}

fn write_note(text: &mut String, note: &Finding) -> Result {
    let remark = match (&note.remark, note.rule) {
        (Some(remark), _) => remark.clone(),
        (None, Rule::Dropped) => "no longer there".into(),
        (None, _) => note.evidence.first().map_or(String::new(), |evidence| {
            evidence.location().unwrap_or(evidence.detail.clone())
        }),
    };
    writeln!(
        text,
        "  {} {}  {}",
        note.effect,
        excerpt(&note.shown_target(), 100),
        style(excerpt(&remark, 110)).dim()
    )
}
