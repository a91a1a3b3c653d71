//! Under `confine`, has each script of a pinned skill started through `run`.

mod permissions;
mod scripts;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use skillgate_catalogue::programs::Trait;

use self::permissions::Restraint;
use self::scripts::ScriptUse;
use super::event::Caller;
use super::records::Entry;
use super::setting::real;
use super::{Decision, Guard};
use crate::model::text::{command_line, enumerate, printable};
use crate::policy::Mode;
use crate::skill::folder::name_of;
use crate::surface::call::{self, Act, Slot, Transcript};
use crate::{host, lock, lookup, policy};

const RULE: &str = "confine";

#[derive(Default)]
pub struct Confinement {
    /// The call's command, with the skills' code confined. It is not redacted.
    command: Option<String>,
    /// Why the call cannot go on as it is, in any mode.
    refusal: Option<String>,
    /// Why the user must be asked, in any mode.
    question: Option<String>,
}

impl Confinement {
    pub fn objections(&self) -> Vec<(&'static str, String)> {
        Vec::from_iter(self.question.clone().map(|reason| (RULE, reason)))
    }

    /// Whether the user is asked because nothing else stops the call.
    pub fn is_only_question(&self, objections: &[(&str, String)], mode: Mode) -> bool {
        self.question.is_some() && (mode == Mode::Observe || objections.len() == 1)
    }

    /// The command for the agent, unless the call is blocked for another reason.
    pub fn settle(self, entry: &mut Entry) -> Option<String> {
        let goes_on = entry.decision != Decision::Block;
        entry.confined = goes_on && self.command.is_some();
        self.command.filter(|_| goes_on || self.refusal.is_some())
    }

    fn refused(reason: String, instead: Option<String>) -> Self {
        Confinement {
            command: instead,
            refusal: Some(reason),
            question: None,
        }
    }
}

/// How `run` is started for one skill in one folder.
struct Launch {
    prefix: String,
    /// It has flags that the `tampering` rule keeps an agent from typing.
    is_reserved: bool,
}

/// A refusal is one printable line, from which a command with line breaks could not be copied.
fn can_be_shown(command: &str) -> bool {
    printable(command) == command
}

impl Guard<'_> {
    pub(super) fn confine(&mut self, transcript: &Transcript, working_folder: &str) -> Confinement {
        let confinement = self.confinement(transcript, working_folder);
        self.refusals
            .extend(confinement.refusal.clone().map(|reason| (RULE, reason)));
        confinement
    }

    fn confinement(&self, transcript: &Transcript, working_folder: &str) -> Confinement {
        let applies =
            self.policy.guard.confine && self.refusals.is_empty() && !self.verified.is_empty();
        let Some(text) = self
            .event
            .acts
            .iter()
            .find_map(Act::shell_text)
            .filter(|_| applies)
        else {
            return Confinement::default();
        };
        let uses = self.script_uses(transcript);
        let mut skills: BTreeSet<_> = uses.iter().map(|it| it.skill).collect();
        let is_all_confined =
            matches!(&transcript.commands[..], [only] if only.has(Trait::Confines));
        if transcript.has_gaps && !is_all_confined {
            skills.extend(self.skills_with_code_in(text, working_folder));
        }
        let Some(first) = skills.first().copied() else {
            return Confinement::default();
        };
        let names = enumerate(skills.iter().map(|it| &self.verified[*it]), 3);
        let only_confined = format!("the scripts of {names} run only confined");
        let from_project = |why: &str| {
            let prefix = self.launch(first, &self.places.workspace).prefix;
            let advice =
                format!("In the project's folder, put `{prefix}` before the script's command");
            Confinement::refused(format!("{only_confined}, and {why}. {advice}"), None)
        };
        if uses.iter().any(|it| self.is_out_of_sight(it)) {
            return from_project("a confined run does not see this working folder");
        }
        let rewritten = self.rewritten(text, &uses, working_folder);
        let Some((command, is_reserved)) = rewritten.filter(|_| !transcript.has_gaps) else {
            let launch = self.launch(first, working_folder);
            let why = "this call cannot be rewritten for that";
            return match skills.len() {
                1 if launch.is_reserved || !can_be_shown(text) => from_project(why),
                1 => Confinement::refused(
                    format!("{only_confined}, and {why}"),
                    Some(format!(
                        "{} {}",
                        launch.prefix,
                        command_line(&["bash", "-c", text])
                    )),
                ),
                _ => from_project(&format!("{why}; start each skill's scripts by themselves")),
            };
        };
        if !self.event.can_rewrite() {
            let why = "this agent cannot rewrite the call";
            return match is_reserved || !can_be_shown(text) {
                true => from_project(why),
                false => Confinement::refused(format!("{only_confined}, and {why}"), Some(command)),
            };
        }
        let question = match self.restraint(transcript, &uses) {
            Some(Restraint::Denies(reason)) => return Confinement::refused(reason, None),
            Some(Restraint::Asks(reason)) => Some(reason),
            None => None,
        };
        Confinement {
            command: Some(command),
            refusal: None,
            question,
        }
    }

    fn is_out_of_sight(&self, used: &ScriptUse) -> bool {
        let folder = PathBuf::from(real(used.folder.as_ref()));
        !used.folder.contains('*')
            && !folder.starts_with(&self.places.workspace)
            && !folder.starts_with(real(used.skill))
    }

    /// With whether it has reserved flags. `None` unless reading the result shows that no skill's code is left outside `run`.
    fn rewritten(
        &self,
        text: &str,
        uses: &[ScriptUse],
        working_folder: &str,
    ) -> Option<(String, bool)> {
        let mut by_slot: BTreeMap<&Slot, (&Path, &str)> = BTreeMap::new();
        for used in uses {
            let (skill, folder) = by_slot
                .entry(used.slot?)
                .or_insert((used.skill, used.folder));
            if *skill != used.skill {
                return None;
            }
            // As in a loop or a function, which may start it anywhere.
            if *folder != used.folder {
                *folder = "*";
            }
        }
        let launch = |(slot, (skill, folder))| (slot, self.launch(skill, folder));
        let launches = Vec::from_iter(by_slot.into_iter().map(launch));
        let is_reserved = launches.iter().any(|(_, it)| it.is_reserved);
        let prefixes = launches.into_iter().map(|(slot, it)| (slot, it.prefix));
        let command = call::with_prefixes(text, prefixes)?;
        let again = call::read(&[Act::Shell(command.clone())], &self.places, working_folder);
        (!again.has_gaps && self.script_uses(&again).is_empty()).then_some((command, is_reserved))
    }

    /// Names the lockfile, the policy and the project only where `run` would find others from `folder`.
    fn launch(&self, skill: &Path, folder: &str) -> Launch {
        let (name, lockfile) = (&self.verified[skill], &self.lockfiles[skill]);
        let here = (!folder.contains('*')).then(|| PathBuf::from(real(folder.as_ref())));
        let is =
            |found: Option<PathBuf>, file: &Path| found.is_some_and(|it| real(&it) == real(file));
        let nearest = |name| {
            lookup::setting_above(here.as_ref()?, name).or_else(|| lookup::user_setting(name))
        };

        let mut words = vec![
            host::own_path(),
            "run".into(),
            "--skill".into(),
            skill.to_string_lossy().into(),
        ];
        if *name != name_of(skill) {
            words.push(format!("--name={name}"));
        }
        let mut reserved = Vec::new();
        if !is(nearest(lock::FILE_NAME), lockfile) {
            match is(lookup::user_setting(lock::FILE_NAME), lockfile) {
                true => words.push("--user".into()),
                false => reserved.extend(["--lock".into(), lockfile.to_string_lossy().into()]),
            }
        }
        let policy_file = self.policy_file.as_deref();
        if let Some(file) = policy_file.filter(|file| !is(nearest(policy::file::FILE_NAME), file)) {
            reserved.extend(["--policy".into(), real(file)]);
        }
        let project = here.as_deref().map(|here| {
            lockfile
                .parent()
                .filter(|it| here.starts_with(it))
                .unwrap_or(here)
        });
        if project != Some(Path::new(&self.places.workspace)) {
            reserved.extend(["--project".into(), self.places.workspace.clone()]);
        }
        Launch {
            is_reserved: !reserved.is_empty(),
            prefix: command_line(&[words, reserved, vec!["--".into()]].concat()),
        }
    }

    fn restraint(&self, transcript: &Transcript, uses: &[ScriptUse]) -> Option<Restraint> {
        if self.event.agent != Caller::Claude {
            return None;
        }
        let slots: BTreeSet<_> = uses.iter().filter_map(|it| it.slot).collect();
        let is_wrapped = |command: &&call::Command| {
            let slot = transcript.start_of(command).and_then(|it| it.slot.as_ref());
            slot.is_some_and(|slot| slots.contains(slot))
        };
        let wrapped = transcript.commands.iter().filter(is_wrapped);
        let typed = slots.iter().map(|slot| slot.words.clone());
        let whole = self
            .event
            .acts
            .iter()
            .filter_map(Act::shell_text)
            .map(String::from);
        let commands: Vec<_> = wrapped
            .map(|it| it.words.join(" "))
            .chain(typed)
            .chain(whole)
            .collect();
        let mut projects = vec![PathBuf::from(&self.places.workspace)];
        projects.extend(self.event.started_in.clone());
        permissions::restraint(&self.event.tool, &commands, &projects)
    }
}
