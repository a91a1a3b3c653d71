//! Writes worked-out commands as a suite of scenarios that the user can edit.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use skillgate_runner::{Node, Tree};

use super::arguments::furnish;
use super::commands::Command;
use super::samples;
use super::scenario::MAX_SCENARIOS;
use super::scenario::format::{Network, Rules, ScenarioFile, SuiteFile};
use crate::model::{Kind, Surface, place, text};
use crate::skill::Skill;

/// Returns the suite's path. `reach` is what the skill was read to do, which becomes what the scenarios allow.
pub fn write(
    folder: &Path,
    skill: &Skill,
    commands: &[Command],
    reach: &Surface,
) -> Result<PathBuf> {
    let targets = |kind| {
        reach
            .real()
            .filter(move |effect| effect.kind == kind)
            .map(|effect| effect.text())
    };
    let mut files = Tree::new();
    let mut suite = SuiteFile {
        name: Some(skill.name.clone()),
        scenarios: Vec::new(),
    };
    for (number, command) in (1..).zip(commands.iter().take(MAX_SCENARIOS)) {
        let (mut words, mut workspace) = (command.words.clone(), Tree::new());
        furnish(&mut words, &mut workspace, skill);
        for word in &mut words {
            *word = place::with_skill_link(word).into();
        }
        samples::put(
            &mut workspace,
            "README.md",
            samples::file("README.md", skill),
        );
        let named = words.iter().filter(|word| {
            word.contains("out") && !word.starts_with(['-', '/', '~']) && !word.contains("..")
        });
        let named = named.map(|path| {
            if path.ends_with('/') {
                format!("{path}**")
            } else {
                path.clone()
            }
        });
        let written = targets(Kind::FsWrite)
            .filter(|target| !place::is_sensitive(target))
            .filter_map(|target| target.strip_prefix("./"));
        let scenario = ScenarioFile {
            name: Some(text::command_line(&words).replace("/skill/", "")),
            workspace: Some(format!("task{number}").into()),
            allowed_writes: written
                .filter(|path| !path.is_empty())
                .map(Into::into)
                .chain(named)
                .collect(),
            command: words[0]
                .contains('=')
                .then(|| "env".to_owned())
                .into_iter()
                .chain(words)
                .collect(),
            policy: Rules {
                network: if targets(Kind::NetEgress).next().is_some() {
                    Network::Compare
                } else {
                    Network::Deny
                },
                ..Rules::default()
            },
            ..ScenarioFile::default()
        };
        files.extend(
            workspace
                .into_iter()
                .map(|(path, node)| (format!("task{number}/{path}"), node)),
        );
        files.insert(
            format!("task{number}.json"),
            Node::file(serde_json::to_string_pretty(&scenario)? + "\n"),
        );
        suite.scenarios.push(format!("task{number}.json").into());
    }
    files.insert(
        "suite.json".into(),
        Node::file(serde_json::to_string_pretty(&suite)? + "\n"),
    );
    skillgate_runner::unpack(&files, folder)
        .with_context(|| format!("cannot write to {}", folder.display()))?;
    Ok(folder.join("suite.json"))
}
