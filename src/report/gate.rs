//! The gate's summary for the person who merges, as Markdown and as text.

use std::path::Path;

use anyhow::Result;
use console::style;

use super::gate_words as words;
use super::markdown::{self, code, prose};
use super::terminal;
use crate::gate::outline::{Gate, Notice};
use crate::model::Status;
use crate::model::text::{count, enumerate, printable, printable_path};
use crate::review::Report;
use crate::review::outline::SkillChange;

/// GitHub refuses a comment of more than 65,536 characters.
const MAX_BYTES: usize = 65_000;
/// The longest lists that are tried, until the summary fits.
const ROWS: [usize; 4] = [200, 50, 15, 3];

struct Section {
    heading: &'static str,
    /// Each is a subject and its sentences.
    rows: Vec<(String, Vec<String>)>,
}

/// In the order of what matters most. Empty ones are left out.
fn sections(gate: &Gate, report: &Report) -> Vec<Section> {
    let open = report.decisions.iter().map(|it| {
        (
            it.skill.clone(),
            vec![format!("{} ({}, {}).", it.title, it.severity, it.id)],
        )
    });
    let doubts = report
        .skills
        .iter()
        .filter(|it| !it.uncertainties.is_empty());
    let mut answered = Vec::from_iter(&gate.answered);
    answered.sort_by_key(|it| std::cmp::Reverse(it.question.severity()));
    let notices = |of_trust: bool| {
        let is_of_trust = |it: &Notice| {
            matches!(
                it,
                Notice::RulesChanged { .. } | Notice::SourceChanged { .. }
            )
        };
        let own = gate
            .notices
            .iter()
            .filter(|it| is_of_trust(&it.what) == of_trust);
        own.map(|it| (it.subject.clone(), words::notice(&it.what)))
            .collect()
    };
    let objections = gate
        .objections
        .iter()
        .map(|it| (it.subject.clone(), words::objection(&it.what)));
    let all: [(_, Vec<_>); 6] = [
        ("Decisions that are open", open.collect()),
        (
            "Decisions that were made",
            answered
                .iter()
                .map(|it| (it.skill.clone(), words::answered(it)))
                .collect(),
        ),
        ("Objections", objections.collect()),
        (
            "In doubt",
            doubts
                .map(|it| {
                    (
                        it.name.clone(),
                        it.uncertainties.iter().take(3).cloned().collect(),
                    )
                })
                .collect(),
        ),
        ("Changes of whom you trust", notices(true)),
        ("Also in this change", notices(false)),
    ];
    let filled = all.into_iter().filter(|(_, rows)| !rows.is_empty());
    filled
        .map(|(heading, rows)| Section { heading, rows })
        .collect()
}

/// Makes the gate's verdict that of `report`, so that no file in the folder says otherwise.
pub fn conclude(gate: &Gate, report: &mut Report) {
    let said = gate
        .objections
        .iter()
        .map(|it| format!("{}: {}", it.subject, words::objection(&it.what).join(" ")));
    if gate.status() > report.status {
        let mut subjects = Vec::from_iter(gate.objections.iter().map(|it| &it.subject));
        subjects.dedup();
        report.summary = format!(
            "The gate has {} to {}.",
            count(gate.objections.len(), "objection"),
            enumerate(subjects, 3)
        );
        (report.status, report.reasons) = (gate.status(), Vec::new());
    } else if report.status == Status::Pass && !gate.answered.is_empty() {
        report.summary = "All that would hold this change has been answered.".into();
    } else if report.status == Status::Pass && report.skills.is_empty() {
        report.summary = "No skill changed.".into();
    }
    report.reasons.extend(said);
}

fn has_review(report: &Report) -> bool {
    !report.findings.is_empty()
        || report
            .skills
            .iter()
            .any(|it| it.change != SkillChange::Unchanged)
}

/// Each list is shortened by whole rows, and says how many it leaves out.
fn summary(gate: &Gate, report: &Report) -> String {
    let (sections, mut text) = (sections(gate, report), String::new());
    for limit in ROWS {
        text = format!(
            "## skillgate: {}\n\n{} The base is {} at `{:.12}`.\n",
            report.status,
            prose(&report.summary),
            code(&gate.base),
            gate.base_commit
        );
        for Section { heading, rows } in &sections {
            text += &format!("\n**{heading}** ({})\n\n", rows.len());
            for (subject, sentences) in rows.iter().take(limit) {
                let sentences = Vec::from_iter(sentences.iter().map(prose));
                text += &format!("- {} {}\n", code(subject), sentences.join(" "));
            }
            if rows.len() > limit {
                text += &format!(
                    "- {} more are in `gate.json` and `report.json`.\n",
                    rows.len() - limit
                );
            }
        }
        if text.len() <= MAX_BYTES {
            break;
        }
    }
    text
}

/// Adds the gate's files to the reports in `out`. Returns the summary, with the review folded beneath it if that fits.
pub fn write(gate: &Gate, report: &Report, out: &Path) -> Result<String> {
    let (summary, review) = (summary(gate, report), markdown::render(report)?);
    let mut comment = summary.clone();
    if has_review(report) && summary.len() + review.len() <= MAX_BYTES {
        comment += &format!("\n<details><summary>The review</summary>\n\n{review}\n\n</details>\n");
    } else if has_review(report) {
        comment += "\nThe review is in `report.html`.\n";
    }
    super::write(out, "gate.json", &super::json(gate)?)?;
    super::write(out, "summary.md", &summary)?;
    super::write(out, "report.md", &comment)?;
    Ok(comment)
}

/// The summary comes last, where a job's log ends.
pub fn text(gate: &Gate, report: &Report, out: &Path) -> String {
    let mut text = match has_review(report) {
        true => terminal::render(report, out),
        false => format!("Reports: {}\n", printable_path(out)),
    };
    for Section { heading, rows } in sections(gate, report) {
        text += &format!("\n{}\n", style(heading).bold());
        for (subject, sentences) in rows {
            text += &format!(
                "  {}  {}\n",
                printable(&subject),
                printable(&sentences.join(" "))
            );
        }
    }
    let status = terminal::status_style(report.status).apply_to(report.status);
    let (base, summary) = (printable(&gate.base), printable(&report.summary));
    text + &format!(
        "\n{status}  against {base} at {:.12}\n{summary}\n",
        gate.base_commit
    )
}
