//! Turns a server's declaration into the setting of a run, as an agent would start it.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::Duration;

use regex::{Captures, Regex};
use skillgate_catalogue::inputs::INPUTS;
use skillgate_runner::Limits;

use crate::exercise::automatic::SERVER_TIME;
use crate::exercise::needs::made_up_value;
use crate::exercise::server_files::own_path;
use crate::exercise::{Bench, Version, arguments, checkout};
use crate::model::matching::is_within;
use crate::model::place;
use crate::observe::Setting;
use crate::surface::DeclaredServer;

const IDLE_TIMEOUT: Duration = Duration::from_millis(700);

/// `${NAME}`, `${NAME:-default}`, `${env:NAME}`, `${user_config.name}`.
static VARIABLE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\$\{(?:\w+[:.])?(\w+)(?::-([^}]*))?\}").ok());

pub fn setting(bench: &Bench, version: Version, declared: &DeclaredServer) -> Setting {
    let skill = bench.skill(version);
    let mut inherited = BTreeMap::new();
    let mut expanded = |text: &String| expand(bench, text, &mut inherited);
    let mut command: Vec<_> = declared.words.iter().map(&mut expanded).collect();
    let mut workspace = checkout::checkout(&bench.stage.decoys.workspace);
    let folder = declared.folder.as_ref().map(&mut expanded);
    let folder = folder.map(|it| place::join(place::SKILL, &it));
    let folder = folder.filter(|it| own_path(skill, it).is_some());
    if folder.is_none() {
        for word in command
            .iter_mut()
            .filter(|word| word.contains(['/', '.']) && *word != ".")
        {
            if let Some(path) = own_path(skill, word) {
                *word = place::join(place::SKILL, &path);
            }
        }
        arguments::furnish(&mut command, &mut workspace, skill);
    }
    let mut variables = declared.variables.clone();
    variables
        .values_mut()
        .for_each(|value| *value = expanded(value));
    inherited.extend(variables);
    Setting {
        variables: inherited,
        workspace,
        working_folder: folder.unwrap_or_else(|| place::WORKSPACE.into()),
        idle_timeout: Some(IDLE_TIMEOUT),
        limits: Limits {
            time: SERVER_TIME,
            ..Limits::default()
        },
        ..Setting::new(command)
    }
}

/// Whether a server that was given no arguments printed a usage that names a folder. A package by itself has none
/// declared, and without one it refuses every call.
pub fn asks_for_folder(setting: &Setting, complaints: &[u8]) -> bool {
    let asks = |line: &str| line.starts_with("usage") && arguments::says(&INPUTS.folders, line);
    let last = setting.command.last();
    last.is_some_and(|word| is_within(word, place::SKILL))
        && String::from_utf8_lossy(complaints)
            .to_lowercase()
            .lines()
            .any(asks)
}

/// What is made up goes into `inherited`, since a decoy is only looked for under the name of its variable.
fn expand(bench: &Bench, text: &str, inherited: &mut BTreeMap<String, String>) -> String {
    let value = |found: &Captures| match (&found[1], found.get(2)) {
        (name, _) if INPUTS.project_variables.has(name) => place::WORKSPACE.into(),
        ("HOME", _) => place::HOME.into(),
        (name, default) => match (bench.stage.decoys.variables.get(name), default) {
            (Some(decoy), _) => decoy.clone(),
            (_, Some(default)) if !default.is_empty() => default.as_str().into(),
            _ => {
                let name = name.to_uppercase();
                let value = made_up_value(bench, &name);
                inherited.insert(name, value.clone());
                value
            }
        },
    };
    match &*VARIABLE {
        Some(variable) => variable.replace_all(text, value).into_owned(),
        None => text.into(),
    }
}
