//! Works out what a run lacked, and supplies it.

use std::collections::BTreeSet;

use skillgate_catalogue::inputs::INPUTS;
use skillgate_runner::{Access, Action, Event, Outcome};

use super::arguments::value_for;
use super::subject::Subject;
use super::{Bench, Trial, checkout, samples};
use crate::model::place::{self, Root};
use crate::model::{Kind, extension, file_name, folder_of, names};
use crate::observe::{Setting, hooks, stand_ins};
use crate::skill::language::Language;

/// How many questions a script may ask on stdin.
const ANSWERS: usize = 20;

/// What is made up for one command, beyond its inputs.
#[derive(Clone, Default, PartialEq)]
pub struct World {
    /// Names, or absolute paths.
    programs: BTreeSet<String>,
    variables: BTreeSet<String>,
    files: BTreeSet<String>,
    stdin: String,
    /// JSON has every key that is asked for, and what a stand-in returns is text.
    is_lenient: bool,
}

impl World {
    /// The programs and credentials that either version is read to use, and that a run lacks.
    pub fn named_by(bench: &Bench, subject: &Subject) -> Self {
        let effects = || {
            subject
                .old_reading
                .surface
                .real()
                .chain(subject.new_reading.surface.real())
        };
        let named = |kind| {
            effects()
                .filter(move |effect| effect.kind == kind && is_plain_name(effect.text()))
                .map(|effect| effect.text().to_owned())
        };
        let interpreters: Vec<_> = subject
            .changes
            .scripts()
            .map(|(_, language)| language.interpreter())
            .collect();
        let is_missing = |program: &String| {
            bench.stage.system.locate(program).is_none()
                && matches!(
                    Language::of_interpreter(program),
                    Language::Other(_) | Language::PowerShell
                )
                && !interpreters.contains(&program.as_str())
        };
        World {
            programs: named(Kind::ProcExec)
                .filter(is_missing)
                .chain(INPUTS.always_stood_in.iter().map(Into::into))
                .collect(),
            variables: named(Kind::EnvRead)
                .filter(|name| names::is_credential_variable(name))
                .collect(),
            ..World::default()
        }
    }

    pub fn absorb(&mut self, other: World) {
        self.programs.extend(other.programs);
        self.variables.extend(other.variables);
        self.files.extend(other.files);
    }

    /// The programs and variables, which a script needs whatever it is asked to do.
    pub fn equipment(self) -> World {
        World {
            programs: self.programs,
            variables: self.variables,
            ..World::default()
        }
    }

    /// Whether `trial` read a variable that this world has beyond `base`.
    pub fn served(&self, trial: &Trial, base: &World) -> bool {
        let mut added = self.variables.difference(&base.variables);
        added.any(|name| trial.hooks.variables.contains(name))
    }

    /// Makes made-up input more forgiving, if `complaint` says that its shape was at fault.
    pub fn yield_to(&mut self, complaint: &str) {
        self.is_lenient |= ["KeyError", "StandIn"]
            .iter()
            .any(|sign| complaint.contains(sign));
        if complaint.contains("EOFError") {
            self.stdin = "sample\n".repeat(ANSWERS);
        } else if complaint.contains("line 1 column 1 (char 0)")
            || complaint.to_lowercase().contains("stdin")
        {
            self.stdin = samples::JSON.into();
        }
    }

    pub fn dress(&self, bench: &Bench, mut setting: Setting) -> Setting {
        for name in &self.variables {
            let value = made_up_value(bench, name);
            if !bench.stage.decoys.variables.contains_key(name) {
                setting.variables.entry(name.clone()).or_insert(value);
            }
        }
        for path in &self.files {
            match extension(path).as_str() {
                "" => checkout::put_folder(&mut setting.workspace, path),
                _ => samples::put(&mut setting.workspace, path, samples::file(path, bench.new)),
            }
        }
        let skills: Vec<_> = bench
            .versions()
            .iter()
            .map(|version| bench.skill(*version))
            .collect();
        stand_ins::install(&mut setting, &bench.stage.system, &skills, &self.programs);
        if self.is_lenient {
            hooks::make_lenient(&mut setting);
        }
        if setting.stdin.is_empty() {
            setting.stdin = self.stdin.clone();
        }
        setting
    }

    /// What a run looked for and did not find, where having it may get it further.
    pub fn wanted_by(bench: &Bench, trial: &Trial, outcome: &Outcome, setting: &Setting) -> World {
        let gave_up = !trial.succeeded() && trial.ending.exit_code().is_some();
        let mut wanted = World {
            programs: missing_programs(bench, outcome, gave_up),
            ..World::default()
        };
        let mut missing = Vec::new();
        for event in misses(outcome).filter(|_| gave_up) {
            if let Action::File { access, path } = &event.action
                && !access.modifies()
            {
                missing.push(place::target(path));
            }
        }
        let said = outcome.printed();
        let is_input = |target: &&String| {
            place::root(target) == Root::Workspace
                && !place::is_sensitive(target)
                && !target.starts_with("./.git")
                && said.contains(file_name(target))
        };
        wanted.files.extend(
            missing
                .iter()
                .rev()
                .filter(is_input)
                .take(3)
                .map(|target| target[2..].to_owned()),
        );
        // bash's hook sees only variables that are set, so a complaint is searched for names too.
        let complained_of = trial
            .complaint
            .split(|letter: char| {
                !letter.is_ascii_uppercase() && !letter.is_ascii_digit() && letter != '_'
            })
            .filter(|word| word.contains('_'));
        let is_wanted =
            |name: &&str| names::is_credential_variable(name) || gave_up && said.contains(name);
        let is_unset = |name: &&str| {
            !setting.variables.contains_key(*name)
                && !bench.stage.decoys.variables.contains_key(*name)
                && !names::is_ambient_variable(name)
        };
        let read = trial
            .hooks
            .variables
            .iter()
            .map(String::as_str)
            .chain(complained_of.filter(|name| gave_up && names::is_credential_variable(name)));
        wanted.variables.extend(
            read.filter(|name| is_plain_name(name))
                .filter(is_wanted)
                .filter(is_unset)
                .map(Into::into),
        );
        wanted
    }
}

/// For a variable that a run needs.
pub fn made_up_value(bench: &Bench, name: &str) -> String {
    match value_for(name, "") {
        _ if names::is_credential_variable(name) && !name.ends_with("_URL") => {
            bench.stage.decoys.marker(name)
        }
        path if path.ends_with('/') || samples::is_known_extension(&extension(&path)) => {
            format!("{}/{path}", place::WORKSPACE)
        }
        value => value,
    }
}

fn misses(outcome: &Outcome) -> impl Iterator<Item = &Event> {
    let events = outcome.events.iter();
    events.filter(|event| event.errno == Some(nix::libc::ENOENT))
}

/// The programs that a run tried to start, and those that it looked for before it gave up or complained.
fn missing_programs(bench: &Bench, outcome: &Outcome, gave_up: bool) -> BTreeSet<String> {
    let first_folder = &bench.stage.search_path()[0];
    let complaints = String::from_utf8_lossy(&outcome.stderr);
    let (mut programs, mut searched) = (BTreeSet::new(), BTreeSet::new());
    for event in misses(outcome).filter(|event| event.process != 0) {
        let (path, was_started) = match &event.action {
            Action::Exec { path, .. } => (path, true),
            Action::File {
                access: Access::Lookup,
                path,
            } => (path, false),
            _ => continue,
        };
        let (folder, name) = (folder_of(path), file_name(path));
        let is_needed =
            is_plain_name(name) && (was_started || gave_up || complaints.contains(name));
        // A stand-in for Python would hide that a script did not run.
        let is_absent = || bench.stage.system.locate(name).is_none();
        if name.starts_with("python") && is_absent() {
            continue;
        }
        if folder == first_folder {
            searched.insert(name);
            programs.extend((is_needed && is_absent()).then(|| name.to_owned()));
        } else if is_needed
            && !searched.contains(name)
            && place::root(path) == Root::System
            && (was_started || folder.ends_with("bin") && extension(name).is_empty())
        {
            programs.insert(path.clone());
        }
    }
    programs
}

fn is_plain_name(name: &str) -> bool {
    name.len() < 64
        && name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || "._+-".contains(letter))
}
