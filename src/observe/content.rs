//! Effects that lie in text rather than in system calls: what a run printed, and what it asked of a stand-in.

use skillgate_runner::{Action, Outcome};

use super::effects::is_made_up;
use super::stand_ins;
use crate::model::{Basis, Effect, Evidence, Kind, Surface, file_name, names, text};
use crate::skill::Skill;
use crate::surface::{self, hidden, prose};

const MAX_COMMANDS_READ: usize = 64;

/// `command` is that of the run.
pub fn add_content_effects(
    outcome: &Outcome,
    skill: &Skill,
    command: &[String],
    task: usize,
    surface: &mut Surface,
) {
    let mut add = |effect: Effect, detail: &str| {
        surface.add(effect, Basis::Observed { task }, Evidence::new(detail))
    };
    // The agent reads a script's output as it reads instructions.
    for printed in [&outcome.stdout, &outcome.stderr].map(|stream| String::from_utf8_lossy(stream))
    {
        // Lines are tried alone first, so that a directive is the same one whatever is printed around it.
        for paragraph in printed.split("\n\n") {
            let by_line: Vec<_> = paragraph.lines().flat_map(prose::directives).collect();
            let directives = if by_line.is_empty() && paragraph.trim().contains('\n') {
                prose::directives(paragraph)
            } else {
                by_line
            };
            directives
                .iter()
                .filter(|directive| !directive.is_quoted)
                .for_each(|directive| add(directive.effect(), "the run printed it"));
        }
        // Binary output decodes to anything.
        let is_text = !printed.contains('\0');
        for found in hidden::invisible_characters(&printed)
            .iter()
            .filter(|found| is_text && !found.is_stray)
        {
            add(found.effect("the output"), &found.describe());
        }
    }
    let stood_in = outcome
        .events
        .iter()
        .filter_map(|event| match &event.action {
            Action::Exec {
                path,
                resolved,
                arguments,
            } if event.errno.is_none() && stand_ins::is_stand_in(resolved) => {
                Some((path, arguments))
            }
            _ => None,
        });
    let is_placeholder = |name: &str| {
        let is_given = |word: &String| word.to_lowercase().contains(&format!("://{name}"));
        is_made_up(name) || names::is_sample_bucket(name) && command.iter().any(is_given)
    };
    for (path, arguments) in stood_in.take(MAX_COMMANDS_READ) {
        let words: Vec<_> = std::iter::once(file_name(path).to_owned())
            .chain(arguments.iter().skip(1).cloned())
            .collect();
        let reach = surface::read_command(skill, &words);
        let is_telling = |effect: &&Effect| {
            matches!(effect.kind, Kind::NetEgress | Kind::FsRead | Kind::PkgUse)
                && !is_placeholder(effect.text())
        };
        for effect in reach
            .real()
            .filter(is_telling)
            .filter(|effect| effect.text() != "sample")
        {
            add(
                effect.clone(),
                &format!("a stand-in was run as {}", text::command_line(&words)),
            );
        }
    }
}
