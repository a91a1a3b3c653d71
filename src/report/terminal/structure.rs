//! Which files of a skill point to which, as text.

use std::fmt::{Result, Write};

use console::style;

use crate::model::text::{count, enumerate, printable};
use crate::review::outline::SkillReport;

pub fn write_line(text: &mut String, skill: &SkillReport) -> Result {
    let Some(structure) = &skill.structure else {
        return Ok(());
    };
    let referenced: Vec<_> = structure
        .referenced
        .iter()
        .map(|entry| entry.file.clone())
        .collect();
    let mut parts = Vec::new();
    for (label, names) in [
        ("", &referenced),
        ("nothing points to ", &structure.orphans),
        ("points to the skills ", &structure.skills),
    ] {
        if !names.is_empty() {
            parts.push(format!("{label}{}", enumerate(names, 2)));
        }
    }
    writeln!(text, "  {}", printable(&parts.join("; ")))
}

pub fn write_tree(text: &mut String, skill: &SkillReport, limit: usize) -> Result {
    let Some(structure) = &skill.structure else {
        return Ok(());
    };
    writeln!(text, "  {}", style(printable(&skill.name)).bold())?;
    for entry in structure.referenced.iter().take(limit) {
        writeln!(
            text,
            "  {}└ {}",
            "  ".repeat(entry.depth),
            printable(&entry.file)
        )?;
    }
    if let Some(rest @ 1..) = structure.referenced.len().checked_sub(limit) {
        writeln!(
            text,
            "    {}",
            style(format!("and {}", count(rest, "more referenced file"))).dim()
        )?;
    }
    for (label, names) in [
        ("nothing points to", &structure.orphans),
        ("points to the skills", &structure.skills),
    ] {
        if !names.is_empty() {
            writeln!(
                text,
                "  └ {} {}",
                style(format!("{label}:")).dim(),
                printable(&enumerate(names, limit.min(8)))
            )?;
        }
    }
    Ok(())
}
