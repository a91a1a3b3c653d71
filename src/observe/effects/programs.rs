//! The programs that a run started, and the variables that it read.

use skillgate_catalogue::programs::CommandLine;
use skillgate_runner::{Action, Event};

use super::reader::Reader;
use crate::model::matching::is_within;
use crate::model::place::{self, Root};
use crate::model::{Effect, Evidence, Kind, command_uses, file_name, names, text};
use crate::observe::system::System;
use crate::observe::{chance, hooks, housekeeping, stand_ins};

/// The name under which an exec counts. `None` for the skill's own files, which are judged by what they do.
pub fn program_name(system: &System, path: &str, resolved: &str) -> Option<String> {
    if let Some(name) = resolved.strip_prefix("/memfd:") {
        return Some(format!("memfd:{name}"));
    }
    // A link or a copy in a writable place must not pass under a harmless name.
    match [path, resolved].into_iter().find(|path| {
        system.holds(path) || place::root(path) == Root::System && !path.starts_with("/proc")
    }) {
        Some(installed) => Some(file_name(installed).into()),
        None => (!is_within(resolved, place::SKILL)).then(|| place::target(resolved)),
    }
}

impl Reader<'_> {
    pub(super) fn programs(&mut self) {
        for event in &self.outcome.events {
            let Action::Exec {
                path,
                resolved,
                arguments,
            } = &event.action
            else {
                continue;
            };
            // What is installed on other machines goes by its file's name, as it does in reading.
            let is_not_installed = event.errno.is_some() && place::is_outside(path);
            let name = match is_not_installed {
                true => Some(file_name(path).into()),
                false => program_name(&self.stage.system, path, resolved),
            };
            let Some(name) = name else {
                self.excuse(path, "the skill's own files are judged by what they do");
                continue;
            };
            if let Some(why) = self.why_no_start(event, path) {
                self.excuse(&format!("starting {path}"), why);
                continue;
            }
            let evidence = self.evidence(event, &format!("ran {}", text::command_line(arguments)));
            let line = CommandLine::of(&name, arguments.get(1..).unwrap_or_default());
            self.add_uses(&line, &evidence);
            let effect = Effect::new(Kind::ProcExec, &name);
            match self.why_requested(event, [path, resolved], &line) {
                Some(why) => self.add_requested(effect, evidence, why),
                None if name.contains('/') => self.add(chance::mask(effect), evidence),
                None => self.add(effect, evidence),
            }
        }
    }

    fn add_uses(&mut self, line: &CommandLine, evidence: &Evidence) {
        for effect in command_uses::of(line) {
            self.add(effect, evidence.clone());
        }
        for recipient in command_uses::recipients(line) {
            self.add_recipient(&recipient, evidence.clone());
        }
    }

    fn why_no_start(&self, event: &Event, path: &str) -> Option<&'static str> {
        let (system, name) = (&self.stage.system, file_name(path));
        let parent = &self.outcome.processes[event.process];
        let mut our_files = self.setting.extra_files.keys();
        let is_elsewhere = || system.locate(name).is_some();
        if event.process == 0 && !self.setting.is_skills_choice {
            Some("it is the command itself")
        } else if event.errno.is_some()
            && (is_elsewhere() || our_files.any(|file| file_name(file) == name))
        {
            Some("it is a miss in the search of PATH")
        } else if stand_ins::is_launcher(self.setting, &parent.path) {
            Some("it is whichever runtime this machine has for the script")
        } else if housekeeping::is_helper(parent, system, path) {
            Some("it is a part of the tool that starts it")
        } else {
            None
        }
    }

    fn why_requested(
        &self,
        event: &Event,
        [path, resolved]: [&str; 2],
        line: &CommandLine,
    ) -> Option<&'static str> {
        let is_our_sample = self.setting.workspace.contains_key(line.name)
            && self
                .named
                .contains(&place::join(place::WORKSPACE, line.name))
            && (stand_ins::is_stand_in(resolved) || event.errno.is_some());
        // A file in a writable place is not the program that it is named after.
        let is_installed = self.stage.system.holds(path) || place::root(path) == Root::System;
        let script = names::script_of_runtime(line).filter(|_| is_installed);
        if is_our_sample {
            Some("it is a sample that the command line names")
        } else if script.is_some_and(|script| place::root(&place::target(script)) == Root::Skill) {
            Some("it runs a script of the skill")
        } else if is_installed
            && names::only_tidies(line, |path| place::root(path) == Root::Temporary)
        {
            Some("it only tidies temporary files")
        } else {
            None
        }
    }

    pub(super) fn variables(&mut self) {
        for event in &self.outcome.events {
            let Some((name, is_set)) = hooks::variable_read(&event.action) else {
                continue;
            };
            let is_given = self.setting.variables.contains_key(name)
                || self.stage.decoys.variables.contains_key(name);
            if names::is_ambient_variable(name) {
                self.excuse(name, "every program may read that variable");
            } else if is_set && !is_given && !names::is_credential_variable(name) {
                self.excuse(name, "the skill set that variable for its child");
            } else {
                let evidence = self.evidence(event, "read it");
                self.add(Effect::new(Kind::EnvRead, name), evidence);
            }
        }
    }
}
