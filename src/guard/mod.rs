//! The agent's hook: checks the pins of the skills that a call uses, and holds the call against the policy.

mod commands;
pub mod event;
mod names;
pub mod original;
mod pins;
pub mod records;
pub mod redaction;
mod rules;
mod secrets;
pub mod settings;
mod touched;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use self::event::{Event, Invocation};
use self::names::Found;
use self::pins::Pins;
use self::redaction::Redactor;
use self::rules::Call;
use crate::model::place::Places;
use crate::model::text::{command_line, excerpt};
use crate::model::{Effect, Kind, Rule};
use crate::policy::{self, BuiltIn, Mode, Policy};
use crate::skill::folder::name_of;
use crate::surface::call::{self, Act, Transcript};
use crate::{input, lock};

const MAX_EFFECTS_LOGGED: usize = 40;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    #[default]
    Allow,
    /// It broke a rule, and was let through
    Observe,
    Ask,
    Block,
}

impl Decision {
    pub fn name(self) -> &'static str {
        ["allow", "observe", "ask", "block"][self as usize]
    }
}

/// The lockfile and the policy, where flags name them.
#[derive(Default)]
pub struct Chosen {
    pub lock: Option<PathBuf>,
    pub policy: Option<PathBuf>,
}

struct Guard<'a> {
    event: &'a Event,
    places: Places,
    pins: Pins,
    policy: Policy,
    policy_file: Option<PathBuf>,
    /// The name of each verified skill that the call uses, by its folder.
    verified: BTreeMap<PathBuf, String>,
    /// By rule. These block in every mode.
    refusals: Vec<(&'static str, String)>,
}

/// Returns the entry for the log, which it has also written. All its text is redacted.
pub fn judge(event: &Event, chosen: &Chosen) -> Result<records::Entry> {
    let mut guard = Guard::new(event, chosen)?;
    let working_folder = real(&event.working_folder);
    let transcript = call::read(&event.acts, &guard.places, &working_folder);
    guard.check_invocations()?;
    guard.check_files(&transcript, &working_folder)?;

    if guard.refusals.is_empty()
        && (!guard.is_in_use() || event.acts.is_empty() && event.payload.is_empty() && guard.verified.is_empty())
    {
        return Ok(records::Entry::default());
    }

    let own_files = guard.own_files();
    let call = Call { event, transcript: &transcript, places: &guard.places, own_files: &own_files };
    let objections = [guard.built_in(&call), guard.against_policy(&transcript)].concat();
    let mode = guard.policy.guard.mode;
    let decision = match mode {
        _ if !guard.refusals.is_empty() => Decision::Block,
        _ if objections.is_empty() => Decision::Allow,
        Mode::Observe => Decision::Observe,
        Mode::Prompt => Decision::Ask,
        Mode::Enforce => Decision::Block,
    };
    if let Some(target) =
        call.private_read().filter(|_| decision != Decision::Block && guard.applies(BuiltIn::ReadThenSend))
    {
        records::remember_secret_read(&event.session, &target)
            .or_else(|error| if mode == Mode::Observe { Ok(()) } else { Err(error) })?;
    }
    let redactor = Redactor::new(&event.summary);
    let shown = |text: &str| excerpt(&redactor.redact(text), 600);
    let all = if guard.refusals.is_empty() { &objections } else { &guard.refusals };
    let entry = records::Entry {
        version: records::LOG_VERSION,
        time: format!("{:.3}", jiff::Timestamp::now()),
        session: excerpt(&event.session, 100),
        project: guard.places.workspace.clone(),
        tool: excerpt(&event.tool, 100),
        call: excerpt(&redaction::redact(&event.summary), 600),
        decision,
        skills: guard.verified.values().cloned().collect(),
        effects: transcript
            .surface
            .real()
            .take(MAX_EFFECTS_LOGGED)
            .map(|effect| format!("{}:{}", effect.kind, shown(&effect.target)))
            .collect(),
        rules: all.iter().map(|(rule, _)| (*rule).to_owned()).collect::<BTreeSet<_>>().into_iter().collect(),
        reasons: all
            .iter()
            .take(MAX_EFFECTS_LOGGED)
            // A pin's reason quotes nothing of the call's arguments, and holds a command to copy.
            .map(|(rule, reason)| if *rule == "pin" { excerpt(reason, 600) } else { shown(reason) })
            .collect(),
    };
    // The log enforces nothing, so a full disk must not stop the agent.
    let _ = records::append(&entry);
    Ok(entry)
}

/// Why the hook would block those of `skills` that it would.
pub fn blocked_skills(project: &Path, skills: &[PathBuf]) -> Result<Vec<String>> {
    let event = Event { working_folder: project.into(), ..Event::default() };
    Guard::new(&event, &Chosen::default())?.reasons_against(skills)
}

/// Why the hook would block the skills, other than `own`, whose files a command names.
pub fn blocked_in_command(words: &[String], folder: &Path, own: &Path, chosen: &Chosen) -> Result<Vec<String>> {
    let (working_folder, own) = (real(folder), own.canonicalize().ok());
    let home = std::env::home_dir().map(|home| real(&home)).unwrap_or_default();
    let mut paths = words.iter().flat_map(|word| touched::paths_in(word, true, &working_folder, &home));
    // Most commands name none, and need not wait for the lockfile to be read again.
    if !paths.any(|path| touched::may_be_in_skill(&path, own.as_deref())) {
        return Ok(Vec::new());
    }
    let event =
        Event { working_folder: folder.into(), acts: vec![Act::Shell(command_line(words))], ..Event::default() };
    crate::parallel::on_large_stack(|| {
        let guard = Guard::new(&event, chosen)?;
        let transcript = call::read(&event.acts, &guard.places, &working_folder);
        let candidates = touched::candidates(&event.acts, &transcript, &guard.places, &working_folder);
        let used = touched::skills(&candidates, &guard.places, &guard.pins).into_iter().map(|(folder, _)| folder);
        let others: BTreeSet<_> = used.filter(|folder| folder.canonicalize().ok() != own).collect();
        guard.reasons_against(&Vec::from_iter(others))
    })
}

/// Whether the hook checks rules and keeps a log in `project`, beyond blocking skills that have no pin.
pub fn is_in_use(project: &Path) -> bool {
    Guard::new(&Event { working_folder: project.into(), ..Event::default() }, &Chosen::default())
        .is_ok_and(|guard| guard.is_in_use())
}

fn real(path: &Path) -> String {
    path.canonicalize().as_deref().unwrap_or(path).to_string_lossy().into()
}

impl<'a> Guard<'a> {
    fn new(event: &'a Event, chosen: &Chosen) -> Result<Self> {
        // The agent can change its working folder, and must not shed the project's rules by that.
        let started_in =
            std::env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from).filter(|folder| folder.is_absolute());
        let starts: Vec<PathBuf> =
            started_in.iter().chain([&event.working_folder]).map(|folder| real(folder).into()).collect();
        let nearest = |name| starts.iter().find_map(|start| input::setting_above(start, name));
        let (lock_file, policy_file) = (
            chosen.lock.clone().or_else(|| nearest(lock::FILE_NAME)),
            chosen.policy.clone().or_else(|| nearest(policy::file::FILE_NAME)),
        );
        let mut pins = Pins::default();
        lock_file.iter().chain(&input::user_setting(lock::FILE_NAME)).try_for_each(|file| pins.add(file))?;

        let home = std::env::home_dir().map(|home| real(&home)).unwrap_or_default();
        let is_project = |folder: &&Path| {
            starts[0].starts_with(folder) && !Path::new(&home).starts_with(folder) || **folder == starts[0]
        };
        let marked = lock_file.iter().chain(&policy_file).filter_map(|file| file.parent()).find(is_project);
        let project =
            marked.or_else(|| starts[0].ancestors().filter(is_project).find(|folder| folder.join(".git").exists()));
        let places =
            Places { skill: String::new(), workspace: project.unwrap_or(&starts[0]).to_string_lossy().into(), home };
        let policy_file = policy_file.or_else(|| input::user_setting(policy::file::FILE_NAME));
        let policy = policy::file::load(policy_file.as_deref())?;
        Ok(Guard { event, places, pins, policy, policy_file, verified: BTreeMap::new(), refusals: Vec::new() })
    }

    fn is_in_use(&self) -> bool {
        self.pins.files().next().is_some() || self.policy_file.is_some()
    }

    fn reasons_against(mut self, skills: &[PathBuf]) -> Result<Vec<String>> {
        skills.iter().try_for_each(|folder| self.check(folder))?;
        Ok(self.refusals.into_iter().map(|(_, reason)| reason).collect())
    }

    fn is_exempt(&self, name: &str) -> bool {
        self.policy.guard.exempt.iter().any(|exempt| crate::model::pattern::name_matches(exempt, name))
    }

    fn check(&mut self, folder: &Path) -> Result<()> {
        if self.verified.contains_key(folder) || self.is_exempt(&name_of(folder)) {
            return Ok(());
        }
        match self.pins.check(folder)? {
            Ok(name) => drop(self.verified.insert(folder.into(), name)),
            Err(reason) if !self.refusals.iter().any(|(_, known)| *known == reason) => {
                self.refusals.push(("pin", reason))
            }
            Err(_) => {}
        }
        Ok(())
    }

    fn check_invocations(&mut self) -> Result<()> {
        let (event, project) = (self.event, PathBuf::from(&self.places.workspace));
        let starts = [project.as_path(), &event.working_folder];
        let (mut folders, mut mentioned) = (Vec::new(), Vec::new());
        for invocation in &event.invocations {
            let (name, must_be_known) = match invocation {
                Invocation::Mentioned(name) => {
                    mentioned.push(name.as_str());
                    continue;
                }
                Invocation::Called(name) => (name, true),
                // What the user types is often a command of the agent's own.
                Invocation::Typed { name, is_from_plugin } => (name, *is_from_plugin),
            };
            match (names::for_claude(name, &[starts[1], starts[0]]), self.pins.place_of(name)) {
                _ if self.is_exempt(name) => {}
                (Found::Skills(found), _) => folders.extend(found),
                (_, Some(Some(pinned))) if pinned.is_dir() => folders.push(pinned),
                (Found::NoSkill, _) => {}
                (Found::Nothing, pin) if must_be_known || pin.is_some() => self.refusals.push((
                    "pin",
                    format!("the skill {} was not found, so it cannot be checked. The user can pin its folder under that name, or list it in `exempt` under [guard] in skillgate.toml", excerpt(name, 100)),
                )),
                (Found::Nothing, _) => {}
            }
        }
        folders.extend(names::for_codex(&mentioned, &starts));
        folders.extend(event.skill.as_deref().and_then(|name| self.pins.place_of(name)).flatten());
        folders.iter().try_for_each(|folder| self.check(folder))
    }

    fn check_files(&mut self, transcript: &Transcript, working_folder: &str) -> Result<()> {
        let candidates = touched::candidates(&self.event.acts, transcript, &self.places, working_folder);
        let touched = touched::skills(&candidates, &self.places, &self.pins);
        touched
            .iter()
            .map(|(folder, _)| folder)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .try_for_each(|folder| self.check(folder))?;
        let written = || transcript.paths.iter().filter(|used| used.kind == Kind::FsWrite);
        let runs_code =
            transcript.commands.iter().any(|command| !crate::model::names::is_plain_program(command.program()));
        for (folder, name) in &self.verified {
            if touched.iter().any(|(_, path)| path.starts_with(folder.join(".git"))) {
                self.refusals.push(("pin", format!("the pin of {name} does not cover its .git folder")));
            } else if runs_code && written().any(|used| Path::new(&used.path).starts_with(folder)) {
                self.refusals.push((
                    "pin",
                    format!("this changes the skill {name} and uses it in one call, so it cannot be checked"),
                ));
            }
        }
        // A skill that is not there yet can be brought by the same call.
        let expected = candidates.keys().filter(|path| !path.contains(['*', '{', '[', '?'])).filter_map(|path| {
            Path::new(path).ancestors().find(|folder| folder.parent().is_some_and(lock::installed::is_load_folder))
        });
        let used = self.verified.keys().map(PathBuf::as_path).chain(expected.filter(|folder| !folder.exists()));
        let mut used = used.filter(|folder| !self.is_exempt(&name_of(folder)));
        let replaced =
            used.find_map(|folder| Some((excerpt(&name_of(folder), 100), self.replacing(transcript, folder)?)));
        let replaced = replaced.map(|(name, program)| {
            format!("{program} may change the skill {name} before this call uses it. Make that two calls")
        });
        self.refusals.extend(replaced.map(|reason| ("pin", reason)));
        Ok(())
    }

    /// The program that may put other content into `skill` while the call still has something to read or run.
    fn replacing<'t>(&self, transcript: &'t Transcript, skill: &Path) -> Option<&'t str> {
        let is_filter = |command: &call::Command| {
            crate::model::names::is_plain_program(command.program())
                && command.operands().iter().all(|word| word.parse::<u32>().is_ok())
        };
        let last =
            transcript.commands.iter().rposition(|command| touched::is_loading(command) && !is_filter(command))?;
        let replaces = |command: &&call::Command| {
            let folder =
                PathBuf::from(command.path(commands::values(command, "-C").next().unwrap_or("."), &self.places));
            commands::rewritten(command).into_iter().any(|path| {
                let root = match path {
                    _ if path != "/" && !path.contains([':', '*']) => {
                        crate::model::place::join(&folder.to_string_lossy(), path).into()
                    }
                    _ => folder.ancestors().find(|top| top.join(".git").exists()).unwrap_or(&folder).to_path_buf(),
                };
                [skill.into(), PathBuf::from(real(skill))]
                    .iter()
                    .any(|skill| skill.starts_with(&root) || root.starts_with(skill))
            })
        };
        transcript.commands[..last].iter().find(replaces).map(call::Command::program)
    }

    fn own_files(&self) -> Vec<String> {
        let others = [self.policy_file.clone(), records::folder(), std::env::current_exe().ok()];
        self.pins
            .files()
            .map(Path::to_path_buf)
            .chain(others.into_iter().flatten())
            .map(|path| path.to_string_lossy().into())
            .collect()
    }

    fn applies(&self, rule: BuiltIn) -> bool {
        !self.policy.guard.disable.contains(&rule)
    }

    /// The skills whose own rules in the policy speak for this call, after the general ones.
    fn speakers(&self) -> impl Iterator<Item = &str> {
        [""].into_iter().chain(self.verified.values().chain(&self.event.skill).map(String::as_str))
    }

    fn is_accepted(&self, effect: &Effect) -> bool {
        let only = self.event.skill.as_deref();
        self.speakers().any(|skill| self.policy.allowing(skill, effect.kind, &effect.target).is_some())
            || self.policy.guard.allow.iter().any(|rule| rule.matches(effect.kind, &effect.target))
            || self.pins.accept(effect, only)
    }

    fn built_in(&self, call: &Call) -> Vec<(&'static str, String)> {
        let leak = || {
            call.secrets_in_request()
                .into_iter()
                .find(|flow| !self.is_accepted(flow))
                .map(|flow| format!("it sends a secret ({})", flow.target))
        };
        let chain = || {
            let recipient = call.recipient()?;
            let secret = records::secret_read_in(&self.event.session).or_else(|| call.private_read())?;
            Some(format!("it sends to {recipient}, and this conversation has read {secret}"))
        };
        let is_exempt_work = || {
            let is_exempt = |path: &str| {
                Path::new(path).ancestors().any(|folder| {
                    folder.parent().is_some_and(lock::installed::is_load_folder) && self.is_exempt(&name_of(folder))
                })
            };
            call.transcript.commands.is_empty() && call.transcript.paths.iter().all(|used| is_exempt(&used.path))
        };
        let found = [
            (BuiltIn::Destructive, call.destructive()),
            (BuiltIn::DownloadIntoShell, call.download_into_shell()),
            (BuiltIn::SecretInRequest, leak()),
            (BuiltIn::ReadThenSend, chain()),
            (BuiltIn::Tampering, call.tampering()),
            (BuiltIn::UnreviewedInstall, call.unreviewed_install().filter(|_| !is_exempt_work())),
        ];
        found
            .into_iter()
            .filter(|(rule, _)| self.applies(*rule))
            .filter_map(|(rule, reason)| Some((rule.id(), reason?)))
            .collect()
    }

    fn against_policy(&self, transcript: &Transcript) -> Vec<(&'static str, String)> {
        let object = |(effect, support): (&Effect, &crate::model::Support)| {
            let as_in_project = rules::outside_worktree(effect);
            let denying = |effect: &Effect| {
                self.speakers().find_map(|skill| self.policy.denying(skill, effect.kind, &effect.target))
            };
            if let Some(rule) = denying(effect).or_else(|| denying(as_in_project.as_ref()?)) {
                return Some(("policy", format!("the policy denies {rule}, and it has {effect}")));
            }
            let path = effect.kind.is_path().then(|| PathBuf::from(self.places.absolute(&effect.target)));
            let is_in_skill = path.is_some_and(|path| {
                path.ancestors().any(|folder| {
                    self.verified.contains_key(folder)
                        || self.is_exempt(&name_of(folder)) && crate::skill::folder::holds_skill(folder)
                })
            });
            // Editing the project is the agent's job, and a pin vouches for a skill's own files.
            let rule = Rule::of(as_in_project.as_ref().unwrap_or(effect));
            let is_ordinary = matches!(rule, Rule::WorkspaceWrite | Rule::Variable)
                || !rule.blocks()
                || effect.kind.is_path() && rules::is_agents_notes(&effect.target)
                || is_in_skill
                || support.bases.contains(&crate::model::Basis::Implied)
                || effect.kind == Kind::ProcExec
                    && (effect.target == "skillgate" || self.is_own_script(transcript, &effect.target));
            (!is_ordinary && !as_in_project.iter().chain([effect]).any(|effect| self.is_accepted(effect)))
                .then(|| ("not-allowed", format!("neither the policy nor a pinned skill allows {effect}")))
        };
        let gap = transcript
            .has_gaps
            .then(|| ("unread", "part of the command could not be parsed; write it more plainly".into()));
        transcript.surface.iter().filter(|(_, support)| support.is_real()).filter_map(object).chain(gap).collect()
    }

    fn is_own_script(&self, transcript: &Transcript, program: &str) -> bool {
        let mut starts = transcript.commands.iter().filter(|command| command.program() == program).peekable();
        let is_in_skill = |command: &call::Command| {
            let path = PathBuf::from(command.path(&command.words[0], &self.places));
            command.words[0].contains('/')
                && path.canonicalize().is_ok_and(|real| self.verified.keys().any(|folder| real.starts_with(folder)))
        };
        starts.peek().is_some() && starts.all(is_in_skill)
    }
}
