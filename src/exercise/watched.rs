//! Which changed lines hold a statement, and so can be seen to run.

use std::collections::BTreeMap;

use crate::model::listed;
use crate::skill::Skill;
use crate::skill::changes::Changes;
use crate::surface::{Reading, Role, Statement};

#[derive(Clone, Copy, Debug)]
pub struct WatchedLine {
    /// Where its statement starts. Interpreters report one line or the other.
    pub statement: u32,
    pub is_declaration: bool,
}

/// By file, then by line.
pub type Watched = BTreeMap<String, BTreeMap<u32, WatchedLine>>;

pub fn watched_lines(skill: &Skill, changes: &Changes, reading: &Reading) -> Watched {
    let mut watched = Watched::new();
    for (file, _) in changes.scripts() {
        let Some((outline, text)) = reading.outlines.get(file).zip(skill.text(file)) else {
            continue;
        };
        let mut owners = BTreeMap::new();
        for statement in &outline.statements {
            owners.extend(
                changes.0[file]
                    .lines
                    .range(statement.lines.clone())
                    .map(|line| (*line, statement)),
            );
        }
        let holds_code = |text: &str| {
            text.contains(char::is_alphanumeric)
                && !listed("fi done esac else else: then do try: finally:", text.trim())
                && !["#", "//", "/*", "* "]
                    .iter()
                    .any(|mark| text.trim_start().starts_with(mark))
        };
        let lines = (1..)
            .zip(text.lines())
            .filter(|(_, text)| holds_code(text))
            .filter_map(|(line, _)| Some((line, *owners.get(&line)?)));
        let watch = |(line, owner): (u32, &Statement)| {
            (owner.role != Role::Remark).then(|| {
                (
                    line,
                    WatchedLine {
                        statement: *owner.lines.start(),
                        is_declaration: owner.role == Role::Declaration,
                    },
                )
            })
        };
        watched.insert(file.into(), lines.filter_map(watch).collect());
    }
    watched
}
