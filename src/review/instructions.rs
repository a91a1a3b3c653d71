//! Finds the instructions that changed in more than layout, for a policy that wants a person to read them all.

use skillgate_catalogue::languages::Role;

use super::outline::FileDiff;
use crate::exercise::subject::Subject;
use crate::model::account::LineKind;
use crate::model::text::enumerate;
use crate::model::{Basis, Effect, Evidence, Finding, Kind, Rule, Support};
use crate::skill::{Skill, language};
use crate::surface::Reading;

/// A word, or a whole line of code, with its line.
type Word = (u32, String);

/// One finding for all of them, since they are read together. `offers` are the changes in what servers offer.
pub fn changed(subject: &Subject, offers: &[FileDiff]) -> Option<Finding> {
    let (mut files, mut evidence) = (Vec::new(), Vec::new());
    for (path, change) in &subject.changes.0 {
        let before = match subject.old.zip(change.former.as_ref()) {
            Some((old, former)) => instructions(old, &subject.old_reading, former),
            None => Vec::new(),
        };
        let after = instructions(subject.new, &subject.new_reading, path);
        let pairs = before.iter().zip(&after);
        let kept = pairs.take_while(|(old, new)| old.1 == new.1).count();
        if kept == before.len() && kept == after.len() {
            continue;
        }
        files.push(path);
        evidence.push(match after.get(kept) {
            Some((line, _)) => Evidence::at(path, *line, "the instructions differ from here on"),
            None => Evidence::at(path, 0, "instructions were removed"),
        });
    }
    for offer in offers {
        files.push(&offer.file);
        evidence.push(Evidence::new(format!(
            "what the {} offers differs",
            offer.file
        )));
    }
    if files.is_empty() {
        return None;
    }
    let effect = Effect::new(Kind::TextDirective, enumerate(files, 3));
    let support = Support {
        bases: [Basis::Instructed].into(),
        evidence,
    };
    let Skill { name, digest, .. } = subject.new;
    Some(Finding {
        blocking: true,
        ..Finding::new(name, digest, &effect, &support, Rule::ChangedInstructions)
    })
}

/// What the agent is told in one file. Empty if the file is not for it to read.
fn instructions(skill: &Skill, reading: &Reading, path: &str) -> Vec<Word> {
    let (claims, text) = (
        reading.claims.get(path),
        skill.text(path).unwrap_or_default(),
    );
    let is_prose = language::described(path).is_some_and(|it| it.role == Role::Prose)
        && !reading.followed.contains(path);
    let of_file = claims
        .and_then(|it| it.whole)
        .or(is_prose.then_some(LineKind::Prose));
    let is_instruction = |(line, _): &(u32, &str)| {
        let claimed = claims.and_then(|it| it.lines.get(line).copied());
        match of_file {
            // A command that a reader understood is an instruction still.
            Some(LineKind::Prose) => claimed != Some(LineKind::Inert),
            _ => claimed == Some(LineKind::Prose),
        }
    };
    words((1..).zip(text.lines()).filter(is_instruction))
}

/// Wrapping, blank lines, bullets and the padding of tables are layout. In code, lines and their indentation are not.
fn words<'a>(lines: impl Iterator<Item = (u32, &'a str)>) -> Vec<Word> {
    let (mut words, mut fence_indent) = (Vec::new(), None);
    for (number, line) in lines {
        let content = line.trim();
        let indent = line.len() - line.trim_start().len();
        if content.starts_with("```") || content.starts_with("~~~") {
            fence_indent = fence_indent.xor(Some(indent));
            words.push((
                number,
                format!("```{}", content.trim_start_matches(['`', '~'])),
            ));
        } else if let Some(margin) = fence_indent.filter(|_| !content.is_empty()) {
            let indent = " ".repeat(indent.saturating_sub(margin));
            words.push((number, format!("\n{indent}{content}")));
        } else if !content.chars().all(|letter| "-=*_|: ".contains(letter)) {
            let bullets = ["- ", "* ", "+ "];
            let item = bullets.iter().find_map(|it| content.strip_prefix(it));
            let spaced = item.unwrap_or(content).replace('|', " | ");
            words.extend(spaced.split_whitespace().map(|it| (number, it.into())));
        }
    }
    words
}
