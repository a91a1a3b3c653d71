//! What runtimes and tools do for themselves, whatever they are asked to do.

use skillgate_catalogue::Words;
use skillgate_catalogue::programs::{self, COMMANDS, CommandLine, Role};
use skillgate_runner::{Access, Process};

use super::packages::is_of_package;
use super::system::{OWN_FOLDER, System};
use crate::model::matching::{is_within, name_matches};
use crate::model::{file_name, names};

/// The command line of the installed tool that a process is, also when an interpreter runs it. A skill's own code
/// is none.
fn line_of_tool<'a>(process: &'a Process, system: &System) -> Option<CommandLine<'a>> {
    let path = Some(&process.path).filter(|path| system.holds(path) && !is_of_package(path))?;
    let line = CommandLine::of(
        whole_of(path),
        process.arguments.get(1..).unwrap_or_default(),
    );
    if let Some(module) = line.first(Role::Module)
        && let Some(entry) = programs::find(&programs::for_module(module.value))
        && let Some(tool) = &entry.family
    {
        return Some(CommandLine::of(tool, module.rest));
    }
    match line.first(Role::Script) {
        Some(script) if system.holds(script.value) && !is_within(script.value, OWN_FOLDER) => {
            Some(CommandLine::of(whole_of(script.value), script.rest))
        }
        _ => Some(line),
    }
}

/// `git-remote-http` is a part of git, and `npm-cli.js` of npm.
fn whole_of(path: &str) -> &str {
    let name = file_name(path);
    let start = name.split('-').next().unwrap_or(name);
    match programs::find(start).and_then(|entry| entry.habits.as_ref()) {
        Some(habits) if habits.has_parts => start,
        _ => name,
    }
}

pub fn tool<'a>(process: &'a Process, system: &System) -> Option<&'a str> {
    Some(names::program_family(line_of_tool(process, system)?.name))
}

pub fn is_file_habit(process: &Process, system: &System, access: Access, target: &str) -> bool {
    let within = |folders: &Words| folders.any(|folder| is_within(target, folder));
    let common = &COMMANDS.housekeeping;
    if within(&common.caches) || !access.modifies() && within(&common.searched) {
        return true;
    }
    if target.starts_with("skill:") && target.split(['/', ':']).any(|part| part == "__pycache__") {
        return true;
    }
    let Some(line) = line_of_tool(process, system) else {
        return false;
    };
    let surveys = line.habits().is_some_and(|habits| habits.surveys);
    if surveys && !access.modifies() && (target == "./" || system.leads_to_mount(target)) {
        return true;
    }
    let is_habit = line.habits().is_some_and(|habits| {
        within(&habits.writes)
            || !access.modifies() && within(&habits.reads)
            || access == Access::Lookup && within(&habits.looks_at)
    });
    is_habit && !is_asked_for(&line, file_name(target))
}

/// In `git config`, the word is a verb and not the file of that name.
fn is_asked_for(line: &CommandLine, name: &str) -> bool {
    let names_it = |word: &String| {
        let before = word.strip_suffix(name);
        before.is_some_and(|before| !before.ends_with('-'))
    };
    let mut arguments = line.arguments.iter().filter(|it| it.role != Role::Text);
    arguments.any(|argument| argument.words().iter().any(names_it))
}

/// Whether `path` is a program that `parent` starts as a part of itself.
pub fn is_helper(parent: &Process, system: &System, path: &str) -> bool {
    let Some(line) = line_of_tool(parent, system) else {
        return false;
    };
    let is_private =
        system.holds(path) && (path.contains("/libexec/") || path.starts_with("/usr/lib/"));
    line.habits()
        .is_some_and(|it| it.starts.has(file_name(path)))
        || is_private && !line.entry.runs_others()
}

pub fn is_landmark(path: &str) -> bool {
    let name = file_name(path);
    // An interpreter outside `/usr` looks for translations beneath its own prefix.
    let is_translation = name.ends_with(".mo") && path.contains("/share/locale/");
    let known = &COMMANDS.housekeeping;
    is_translation
        || known.built_in_settings.has(path)
        || known.landmarks.any(|pattern| name_matches(pattern, name))
}

pub fn is_resolver_socket(path: &str) -> bool {
    let sockets = &COMMANDS.housekeeping.resolver_sockets;
    sockets.any(|folder| is_within(path, folder))
}
