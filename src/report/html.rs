//! The report as one self-contained page.

use askama::Template;

use super::lines::{describe_account, describe_isolation, tally};
use super::sections::{Section, sections};
use crate::model::account::LineKind;
use crate::model::text::printable;
use crate::review::Report;
use crate::review::outline::Presence;

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    report: &'a Report,
    sections: Vec<Section<'a>>,
    isolation: Option<String>,
}

fn presence(presence: &Presence) -> &'static str {
    match presence {
        Presence::Absent => "",
        Presence::Source => "in source",
        Presence::Observed => "observed",
    }
}

pub fn render(report: &Report) -> askama::Result<String> {
    Page {
        report,
        sections: sections(report),
        isolation: describe_isolation(report),
    }
    .render()
}

/// The template escapes markup; this deals with what a browser would hide or reorder.
fn shown(text: impl AsRef<str>) -> String {
    printable(text.as_ref())
}
