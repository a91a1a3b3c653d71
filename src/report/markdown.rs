//! The report as Markdown, sized for a pull request comment or a job summary.

use askama::Template;

use super::lines::{
    DECISIONS, OTHER_REACH, PACKAGES, changed_packages, describe_account, describe_floating,
    describe_isolation,
};
use super::sections::{Section, sections};
use crate::model::Decision;
use crate::model::text::{count, excerpt, printable};
use crate::review::Report;
use crate::review::outline::{FileDiff, SkillReport};

/// GitHub refuses a comment of more than 65,536 characters.
const MAX_BYTES: usize = 60_000;
const MAX_ROWS: usize = 50;
const MAX_DIFF_LINES: usize = 60;

#[derive(Template)]
#[template(path = "report.md", escape = "none")]
struct Comment<'a> {
    report: &'a Report,
    sections: &'a [Section<'a>],
    detailed: &'a [Section<'a>],
    rows: usize,
    with_diffs: bool,
    isolation: Option<String>,
}

pub fn render(report: &Report) -> askama::Result<String> {
    let sections = sections(report);
    let mut text = String::new();
    for (skills, rows, with_diffs) in [
        (40, MAX_ROWS, true),
        (40, MAX_ROWS, false),
        (15, 10, false),
        (3, 10, false),
    ] {
        let (listed, detailed) = (
            &sections[..sections.len().min(skills * 5)],
            &sections[..sections.len().min(skills)],
        );
        text = Comment {
            report,
            sections: listed,
            detailed,
            rows,
            with_diffs,
            isolation: describe_isolation(report),
        }
        .render()?;
        if text.len() <= MAX_BYTES {
            break;
        }
    }
    Ok(text)
}

/// Those that are not empty, with their headings.
fn lists(skill: &SkillReport) -> Vec<(&'static str, &[Decision])> {
    let mut lists = vec![
        (DECISIONS, &skill.decisions[..]),
        (OTHER_REACH, &skill.other_reach[..]),
    ];
    lists.retain(|(_, decisions)| !decisions.is_empty());
    lists
}

fn count_findings(decision: &Decision) -> String {
    count(decision.findings.len(), "finding")
}

/// Prose that may hold a skill's text. Mentions and bare URLs are broken up as well, since forges act on them.
pub(super) fn prose(text: impl AsRef<str>) -> String {
    let mut escaped = String::new();
    for character in excerpt(text.as_ref(), 600)
        .replace("://", ":\u{2060}//")
        .replace("www.", "www\u{2060}.")
        .chars()
    {
        match character {
            '@' | '#' => escaped.extend(['\\', character, '\u{2060}']),
            '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '~' | '&' | '!' | '$' => {
                escaped.extend(['\\', character])
            }
            _ => escaped.push(character),
        }
    }
    escaped
}

fn backticks_for(text: &str, at_least: usize) -> String {
    let longest = text
        .split(|character| character != '`')
        .map(str::len)
        .max()
        .unwrap_or(0);
    "`".repeat((longest + 1).max(at_least))
}

/// A code span that is safe in a table's cell.
pub(super) fn code(text: impl AsRef<str>) -> String {
    let text = excerpt(text.as_ref(), 200).replace('|', "\\|");
    let ticks = backticks_for(&text, 1);
    if ticks.len() == 1 {
        format!("`{text}`")
    } else {
        format!("{ticks} {text} {ticks}")
    }
}

fn fenced_diff(file: &FileDiff) -> String {
    let mut body: String = file
        .lines
        .iter()
        .take(MAX_DIFF_LINES)
        .map(|line| format!("{} {}\n", line.mark, printable(&line.text)))
        .collect();
    if let rest @ 1.. = file.lines.len().saturating_sub(MAX_DIFF_LINES) + file.omitted_lines {
        body.push_str(&format!("@ {rest} more lines\n"));
    }
    let fence = backticks_for(&body, 3);
    format!("{fence}diff\n{body}{fence}")
}

#[cfg(test)]
mod tests {
    use pulldown_cmark::{Event, Options, Parser, Tag};

    use super::*;

    #[test]
    fn a_skills_text_never_becomes_markup() {
        let hostile = "a`|``<img src=x>[b](https://c.test)\n# d";
        let document = format!("| x |\n|---|\n| {} |\n\n{}", code(hostile), prose(hostile));
        for event in Parser::new_ext(&document, Options::ENABLE_TABLES) {
            let is_markup = matches!(
                event,
                Event::Html(_)
                    | Event::InlineHtml(_)
                    | Event::Start(Tag::Link { .. } | Tag::Heading { .. })
            );
            assert!(!is_markup, "{event:?}");
        }
    }
}
