//! Checks the pin of every skill that a call invokes, reads or runs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use skillgate_catalogue::programs::{Role, Trait};

use super::event::{Caller, Invocation};
use super::names::{self, Found};
use super::pins::{Checked, Verified};
use super::setting::real;
use super::{Guard, commands, touched};
use crate::model::names::is_plain_program;
use crate::model::text::excerpt;
use crate::model::{Kind, place};
use crate::skill::folder::{holds_skill, name_of};
use crate::surface::call::{self, Transcript};
use crate::{host, lock};

const NOT_FOUND: &str = "so it cannot be checked. If it is pinned, the user can restore it with `skillgate sync`. \
    If not, they can pin its folder under that name, or list it in `exempt` under [guard] in skillgate.toml";

impl Guard<'_> {
    pub(super) fn reasons_against(mut self, skills: &[PathBuf]) -> Result<Vec<String>> {
        skills.iter().try_for_each(|folder| self.check(folder))?;
        Ok(self
            .refusals
            .into_iter()
            .map(|(_, reason)| reason)
            .collect())
    }

    fn check(&mut self, folder: &Path) -> Result<()> {
        if self.verified.contains_key(folder) || self.is_exempt(&name_of(folder)) {
            return Ok(());
        }
        self.pins.add_those_above(folder)?;
        let real = folder.canonicalize().unwrap_or(folder.into());
        let mut plugins = self.pins.plugins_around(&real);
        if plugins.is_empty() {
            let checked = self.pins.check(folder)?;
            self.record(folder, checked)?;
        }
        plugins.retain(|(found, _)| {
            !self.verified.contains_key(&found.folder) && !self.is_exempt(&found.plugin.name)
        });
        for (found, speaker) in plugins {
            let checked = self.pins.check_plugin(&found, &speaker)?;
            self.record(&found.folder, checked)?;
        }
        Ok(())
    }

    fn record(&mut self, folder: &Path, checked: Checked) -> Result<()> {
        let checked = match checked {
            Ok(verified) => self.withdrawals.check(verified, &self.pins, &self.policy)?,
            refused => refused,
        };
        match checked {
            Ok(Verified {
                pin,
                other_names,
                lockfile,
                ..
            }) => {
                self.policy.recognise(&pin, other_names);
                self.verified.insert(folder.into(), pin);
                self.lockfiles.insert(folder.into(), lockfile);
            }
            Err(reason) if !self.refusals.iter().any(|(_, known)| *known == reason) => {
                self.refusals.push(("pin", reason))
            }
            Err(_) => {}
        }
        Ok(())
    }

    pub(super) fn check_invocations(&mut self) -> Result<()> {
        let (event, project) = (self.event, PathBuf::from(&self.places.workspace));
        let starts = [project.as_path(), &event.working_folder];
        let (mut folders, mut mentioned) = (Vec::new(), Vec::new());
        for invocation in &event.invocations {
            let (name, must_be_known) = match invocation {
                Invocation::Mentioned(name) => {
                    mentioned.push(name.as_str());
                    if event.agent == Caller::Codex {
                        folders.extend(self.plugins_named_in(name));
                        folders.extend(self.plugins_with_skill(name));
                    }
                    continue;
                }
                Invocation::Delegated(name) => {
                    folders.extend(self.plugins_named_in(name));
                    continue;
                }
                Invocation::Served(server) => {
                    folders.extend(self.plugins_serving(server));
                    continue;
                }
                Invocation::Linked(path) => {
                    let file = event.working_folder.join(path);
                    folders.extend(
                        file.ancestors()
                            .take(2)
                            .find(|folder| holds_skill(folder))
                            .map(PathBuf::from),
                    );
                    continue;
                }
                Invocation::Called(name) => (name, true),
                // What the user types is often a command of the agent's own.
                Invocation::Typed {
                    name,
                    is_from_plugin,
                } => (name, *is_from_plugin),
            };
            if self.is_exempt(name) {
                continue;
            }
            let found = names::called(event.agent, name, &[starts[1], starts[0]]);
            let mut plugins = self.plugins_named_in(name);
            if matches!(found, Found::NoSkill) {
                plugins.extend(self.plugins_with_command(name));
            }
            let is_of_plugin = !plugins.is_empty();
            folders.extend(plugins);
            match (found, self.pins.place_of(name)) {
                (Found::Skills(found), _) => folders.extend(found),
                _ if is_of_plugin => {}
                (_, Some(Some(pinned))) if pinned.is_dir() => folders.push(pinned),
                (Found::NoSkill, _) => {}
                (Found::Nothing, pin) if must_be_known || pin.is_some() => self.refusals.push((
                    "pin",
                    format!(
                        "the skill {} was not found, {NOT_FOUND}",
                        excerpt(name, 100)
                    ),
                )),
                (Found::Nothing, _) => {}
            }
        }
        folders.extend(names::mentioned(event.agent, &mentioned, &starts));
        folders.extend(
            event
                .skill
                .as_deref()
                .and_then(|name| self.pins.place_of(name))
                .flatten(),
        );
        folders.iter().try_for_each(|folder| self.check(folder))
    }

    pub(super) fn check_files(
        &mut self,
        transcript: &Transcript,
        working_folder: &str,
    ) -> Result<()> {
        let candidates =
            touched::candidates(&self.event.acts, transcript, &self.places, working_folder);
        let touched = touched::skills(&candidates, &self.places, &self.pins);
        touched
            .iter()
            .map(|(folder, _)| folder)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .try_for_each(|folder| self.check(folder))?;
        for plugin in self.plugins_with_programs(transcript) {
            self.check(&plugin)?;
        }
        let written = || {
            transcript
                .paths
                .iter()
                .filter(|used| used.kind == Kind::FsWrite)
        };
        let runs_code = transcript
            .commands
            .iter()
            .any(|command| !is_plain_program(command.program()));
        for (folder, name) in &self.verified {
            if touched
                .iter()
                .any(|(_, path)| path.starts_with(folder.join(".git")))
            {
                self.refusals.push((
                    "pin",
                    format!("the pin of {name} does not cover its .git folder"),
                ));
            } else if runs_code && written().any(|used| Path::new(&used.path).starts_with(folder)) {
                self.refusals.push((
                    "pin",
                    format!("this changes the skill {name} and uses it in one call, so it cannot be checked"),
                ));
            }
        }
        // A skill that is not there yet can be brought by the same call.
        let expected = candidates
            .keys()
            .filter(|path| !path.contains(['*', '{', '[', '?']))
            .filter_map(|path| {
                Path::new(path)
                    .ancestors()
                    .find(|folder| folder.parent().is_some_and(lock::installed::is_load_folder))
            });
        let used = self
            .verified
            .keys()
            .map(PathBuf::as_path)
            .chain(expected.filter(|folder| !folder.exists()));
        let mut used = used.filter(|folder| !self.is_exempt(&name_of(folder)));
        let replaced = used.find_map(|folder| {
            Some((
                excerpt(&name_of(folder), 100),
                self.replacing(transcript, folder)?,
            ))
        });
        let replaced = replaced.map(|(name, program)| {
            format!("{program} may change the skill {name} before this call uses it. Make that two calls")
        });
        self.refusals.extend(replaced.map(|reason| ("pin", reason)));
        Ok(())
    }

    /// The program that may put other content into `skill` while the call still has something to read or run.
    fn replacing<'t>(&self, transcript: &'t Transcript, skill: &Path) -> Option<&'t str> {
        let is_filter = |command: &call::Command| {
            let line = command.line();
            line.has(Trait::Plain) && line.operands().all(|word| word.parse::<u32>().is_ok())
        };
        let last = transcript
            .commands
            .iter()
            .rposition(|command| touched::is_loading(command) && !is_filter(command))?;
        let replaces = |command: &&call::Command| {
            let line = command.line();
            let folder = line.values(Role::Directory).next().unwrap_or(".");
            let folder = PathBuf::from(command.path(folder, &self.places));
            commands::rewritten(&line).into_iter().any(|path| {
                let root = match path {
                    _ if path != "/" && !path.contains([':', '*']) => {
                        place::join(&folder.to_string_lossy(), path).into()
                    }
                    _ => host::checkout_of(&folder).unwrap_or(&folder).to_path_buf(),
                };
                [skill.into(), PathBuf::from(real(skill))]
                    .iter()
                    .any(|skill| skill.starts_with(&root) || root.starts_with(skill))
            })
        };
        transcript.commands[..last]
            .iter()
            .find(replaces)
            .map(call::Command::program)
    }
}
