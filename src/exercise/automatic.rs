//! With no scenario: runs the commands that `SKILL.md` shows for the skill's scripts, and each changed script.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{Bench, Exercised, Origin, Runs, Version};
use crate::observe::Setting;
use crate::parallel;
use crate::skill::changes::Changes;
use crate::skill::{Skill, language};

fn documented(skill: &Skill) -> Vec<Vec<String>> {
    let text = skill.main_file().and_then(|path| skill.text(path)).unwrap_or_default();
    let in_skill = |word: String| if language::of(skill, &word).is_some() { format!("/skill/{word}") } else { word };
    let commands =
        text.lines().filter_map(shlex::split).map(|words| words.into_iter().map(in_skill).collect::<Vec<_>>());
    commands.filter(|words| words.get(1).is_some_and(|script| script.starts_with("/skill/"))).collect()
}

pub fn exercise(bench: &Bench, changes: &Changes) -> Result<Vec<Exercised<'static>>> {
    let (old, new) = (bench.old.map(documented).unwrap_or_default(), documented(bench.new));
    let origin = |command| Origin::Documented { by_old: old.contains(command), by_new: new.contains(command) };
    let mut commands: BTreeMap<_, _> =
        old.iter().chain(&new).map(|command| (command.clone(), origin(command))).collect();
    for (path, language) in changes.scripts() {
        commands.entry(vec![language.interpreter().into(), format!("/skill/{path}")]).or_insert(Origin::WorkedOut);
    }
    let tasks: Vec<_> = commands.into_iter().enumerate().collect();
    let run = |(task, (command, origin)): &(usize, (Vec<String>, Origin<'static>))| {
        let setting = Setting { workspace: bench.stage.decoys.workspace.clone(), ..Setting::new(command.clone()) };
        let runs = |version| -> Result<Runs> {
            let trials = (0..2).map(|_| Ok(bench.try_out(version, *task, &setting)?.0)).collect::<Result<_>>()?;
            Ok(Runs { trials, ..Runs::default() })
        };
        let (old, new) = parallel::join(|| runs(Version::Old), || runs(Version::New));
        Ok(Exercised {
            label: command.join(" ").replace("/skill/", ""),
            origin: *origin,
            made_up: false,
            old: old?,
            new: new?,
        })
    };
    parallel::map(&tasks, bench.stage.jobs, run).into_iter().collect()
}
