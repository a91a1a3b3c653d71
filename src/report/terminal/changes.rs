//! What an update changes in a skill's tool calls and instructions, as text.

use std::fmt::{Result, Write};

use console::{Style, style};

use super::layout::section;
use crate::model::text::{excerpt, printable};
use crate::review::outline::{CallRow, SkillReport};

const MAX_CALLS: usize = 30;
const MAX_DIFF_LINES: usize = 30;

pub fn write_calls(text: &mut String, skill: &SkillReport) -> Result {
    const WIDTH: usize = 56;
    for table in skill
        .calls
        .iter()
        .filter(|table| table.rows.iter().any(CallRow::differs))
    {
        let title = format!("Tool calls of “{}”, old and new", printable(&table.label));
        section(text, &title, &table.rows, MAX_CALLS, |text, row| {
            let [old, new] = row.cells().map(|cell| excerpt(&cell, WIDTH - 1));
            let line = format!(
                "{} {} │ {new}",
                if row.differs() { '!' } else { ' ' },
                console::pad_str(&old, WIDTH, console::Alignment::Left, None)
            );
            writeln!(
                text,
                "{}",
                if row.differs() {
                    style(line).yellow()
                } else {
                    style(line).dim()
                }
            )
        })?;
    }
    Ok(())
}

pub fn write_instructions(text: &mut String, skill: &SkillReport) -> Result {
    let mut lines = Vec::new();
    for sentence in &skill.read_first {
        let caption = printable(&format!("Read first ({}):", sentence.caption()));
        lines.push(format!(
            "{} {}",
            style(caption).yellow(),
            printable(&sentence.text)
        ));
    }
    for file in skill.files.iter().filter(|file| file.instructions) {
        lines.push(
            style(printable(&format!("{} ({})", file.file, file.change)))
                .underlined()
                .to_string(),
        );
        for line in file
            .lines
            .iter()
            .filter(|line| matches!(line.mark, '+' | '-') && !line.text.trim().is_empty())
        {
            let colour = if line.mark == '+' {
                Style::new().green()
            } else {
                Style::new().red()
            };
            lines.push(
                colour
                    .apply_to(format!("{} {}", line.mark, excerpt(&line.text, 400)))
                    .to_string(),
            );
        }
    }
    section(
        text,
        "Changed instructions (read them: a PASS does not vouch for prose)",
        &lines,
        MAX_DIFF_LINES,
        |text, line| writeln!(text, "  {line}"),
    )
}
