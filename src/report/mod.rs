//! Renders a report for people and for tools. Text from a skill is escaped here, once for each format.

pub mod gate;
mod gate_words;
mod html;
mod lines;
pub mod markdown;
pub mod out_folder;
pub mod overview;
mod sarif;
mod sections;
pub mod terminal;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

pub use self::html::overview::render as overview_page;
use crate::review::Report;

pub fn json(value: &impl serde::Serialize) -> Result<String> {
    Ok(serde_json::to_string_pretty(value)? + "\n")
}

/// Writes every format into `out`, and returns the JSON.
pub fn write_all(report: &Report, out: &Path) -> Result<String> {
    let document = json(report)?;
    write(out, "report.html", &html::render(report)?)?;
    write(out, "report.sarif", &json(&sarif::render(report))?)?;
    write(out, "report.md", &markdown::render(report)?)?;
    write(out, "report.json", &document)?;
    Ok(document)
}

pub fn write(out: &Path, name: &str, content: &str) -> Result<()> {
    let path = out.join(name);
    fs::write(&path, content).with_context(|| {
        format!(
            "cannot write {}; free some space or choose another --out",
            path.display()
        )
    })
}
