//! What takes the place of packages and programs in a run with no scenario.

use std::collections::BTreeSet;

use skillgate_catalogue::machine::MACHINE;
use skillgate_runner::Node;

use super::hooks::{self, hook_file};
use super::setting::Setting;
use super::system::{OWN_FOLDER, System};
use super::typescript;
use crate::model::matching::is_within;
use crate::model::{file_name, folder_of, place};
use crate::skill::Skill;

/// Each stand-in for a program is a link to this.
const PROGRAM: &str = "/opt/agent/lib/program.sh";
const LAUNCHER: &str = "/opt/agent/lib/launcher.sh";

/// Stands in for every package that the skills do not ship, and for `programs`, which are names or absolute paths.
pub fn install(
    setting: &mut Setting,
    system: &System,
    skills: &[&Skill],
    programs: &BTreeSet<String>,
) {
    for_packages(setting, system, skills);
    let (name, text) = hook_file!("program.sh");
    hooks::add(setting, name, Node::program(text));
    for program in programs {
        let name = file_name(program);
        let real = system.locate(name).filter(|_| program != name);
        if real.is_none() {
            link(setting, &on_path(name), PROGRAM);
        }
        if let Some(path) = system.room_for(program) {
            link(setting, &path, &real.unwrap_or_else(|| on_path(name)));
        }
    }
    add_launchers(setting, system, skills);
}

fn for_packages(setting: &mut Setting, system: &System, skills: &[&Skill]) {
    let (mut python_folders, mut uses_import) = (BTreeSet::new(), false);
    for skill in skills {
        uses_import |= typescript::is_in(skill);
        for path in skill.files.keys() {
            if path.ends_with(".py") {
                let folders = [folder_of(path), folder_of(folder_of(path))];
                python_folders.extend(folders.map(|it| place::join(place::SKILL, it) + "\n"));
            } else if path.ends_with("js") {
                uses_import |= skill.text(path).is_some_and(|text| text.contains("import"));
            }
        }
    }
    let files = [
        hook_file!("stand_ins.py"),
        hook_file!("stand_ins_start.py"),
        hook_file!("stand_ins.cjs"),
        hook_file!("stand_in_source.cjs"),
        hook_file!("bun.cjs"),
        hook_file!("deno.cjs"),
        hook_file!("pauses.cjs"),
    ];
    let for_import = uses_import.then_some(hook_file!("stand_ins.mjs"));
    for (name, text) in files.into_iter().chain(for_import) {
        hooks::add(setting, name, Node::file(text));
    }
    let folders = String::from_iter(python_folders);
    hooks::add(setting, "folders", Node::file(folders));
    hooks::add(setting, "mounts", Node::file(system.mounts.join("\n")));
}

/// A launcher starts a script with whichever runtime is here, and leaves all other work to a stand-in.
fn add_launchers(setting: &mut Setting, system: &System, skills: &[&Skill]) {
    let (name, mut text) = hook_file!("launcher.sh");
    for runtime in &MACHINE.interpreters {
        let path = system.locate(&runtime.name).unwrap_or_default();
        let quoted = shlex::try_quote(&path).unwrap_or_default();
        text = text.replace(&format!("=@{}@", runtime.name), &format!("={quoted}"));
    }
    hooks::add(setting, name, Node::program(text));
    for (name, text) in [hook_file!("hook.ps1"), hook_file!("deno_start.mjs")] {
        hooks::add(setting, name, Node::file(text));
    }

    // Node needs one only for the options that ask for TypeScript.
    let has_typescript = skills.iter().any(|skill| typescript::is_in(skill));
    for name in MACHINE.launchers.keys() {
        if can_launch(system, name) && (name != "node" || has_typescript) {
            link(setting, &on_path(name), LAUNCHER);
            link(setting, &format!("{OWN_FOLDER}/lib/absent/{name}"), PROGRAM);
        }
    }
}

/// Whether `program` is a launcher, and a runtime for it is here.
pub fn can_launch(system: &System, program: &str) -> bool {
    let runtimes = MACHINE.launchers.get(program);
    runtimes.is_some_and(|runtimes| runtimes.any(|name| system.locate(name).is_some()))
}

fn on_path(name: &str) -> String {
    format!("{OWN_FOLDER}/bin/{name}")
}

/// The paths come from runs, so one may lie beneath another, and both cannot be made.
fn link(setting: &mut Setting, path: &str, target: &str) {
    let (path, target) = (&path[1..], target.into());
    let is_in_the_way =
        |other: &String| other != path && (is_within(other, path) || is_within(path, other));
    if !setting.extra_files.keys().any(is_in_the_way) {
        let files = &mut setting.extra_files;
        files.insert(path.into(), Node::Link { target });
    }
}

/// `resolved` has links followed.
pub fn is_stand_in(resolved: &str) -> bool {
    resolved == PROGRAM
}

/// Whether the program that was started by `path` is a launcher.
pub fn is_launcher(setting: &Setting, path: &str) -> bool {
    let node = setting.extra_files.get(path.trim_start_matches('/'));
    matches!(node, Some(Node::Link { target }) if target == LAUNCHER || super::packages::is_starter(target))
}
