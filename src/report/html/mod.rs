//! The report as one self-contained page.

mod frame;
mod listing;
pub mod overview;
mod skill;
mod words;

use askama::Template;

use self::skill::SkillView;
use super::lines::{
    PACKAGES, changed_packages, describe_account, describe_floating, describe_isolation, tally,
};
use super::sections::sections;
use crate::model::Status;
use crate::model::text::{count, printable};
use crate::model::upstream::Extent;
use crate::review::Report;
use crate::review::outline::{Presence, ReportKind, SkillChange, VersionReport};

#[derive(Template)]
#[template(path = "page/report.html")]
struct Page<'a> {
    report: &'a Report,
    skills: Vec<SkillView<'a>>,
    /// The names of a collection's skills that there is nothing to say about.
    unchanged: Vec<&'a str>,
    isolation: Option<String>,
}

pub fn render(report: &Report) -> askama::Result<String> {
    let mut sections = sections(report);
    sections.sort_by_cached_key(|section| {
        let blocking = section.findings.iter().filter(|finding| finding.blocking);
        let worst = blocking.map(|finding| finding.severity).max();
        std::cmp::Reverse((section.skill.status, worst))
    });
    let mut skills = Vec::new();
    for (section, number) in sections.into_iter().zip(1..) {
        skills.push(SkillView::new(report, section, number));
    }
    let unchanged = report
        .skills
        .iter()
        .filter(|skill| skill.change == SkillChange::Unchanged && skill.status == Status::Pass);
    Page {
        report,
        skills,
        unchanged: unchanged.map(|skill| skill.name.as_str()).collect(),
        isolation: describe_isolation(report),
    }
    .render()
}

fn presence(presence: &Presence) -> &'static str {
    match presence {
        Presence::Absent => "",
        Presence::Source => "in source",
        Presence::Observed => "observed",
    }
}

/// A whole commit id would crowd out the rest.
fn short_source(version: &VersionReport) -> String {
    shown(match &version.commit {
        Some(commit) => version.source.replace(commit, &format!("{commit:.7}")),
        None => version.source.clone(),
    })
}

/// A report that was read back can name anything as its link.
fn web_address(url: &Option<String>) -> Option<&str> {
    url.as_deref()
        .filter(|url| url.starts_with("https://") || url.starts_with("http://"))
}

fn host_of(url: &str) -> String {
    shown(url.split('/').nth(2).unwrap_or_default())
}

/// The template escapes markup; this deals with what a browser would hide or reorder.
fn shown(text: impl AsRef<str>) -> String {
    printable(text.as_ref())
}
