//! The agent's hook: checks the pins of the skills that a call uses, and holds the call against the policy.

pub mod approvals;
mod commands;
mod confine;
mod decision;
mod entry;
pub mod event;
mod limits;
mod names;
mod numbers;
mod objections;
pub mod original;
mod pins;
mod plugins;
mod post;
pub mod records;
pub mod redaction;
mod rules;
mod scope;
mod secrets;
mod self_approval;
mod setting;
pub mod settings;
mod shared_file;
mod touched;
mod used_skills;
mod withdrawals;
mod withheld;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

pub use self::decision::Decision;
use self::event::Event;
use self::pins::Pins;
pub use self::pins::disarm_bytecode;
pub use self::post::Post;
use self::rules::Call;
pub use self::setting::Chosen;
use self::setting::{Setting, real, real_home};
use self::withdrawals::Withdrawals;
use crate::model::matching::name_matches;
use crate::model::place::Places;
use crate::model::text::command_line;
use crate::parallel;
use crate::policy::{BuiltIn, Mode, Policy};
use crate::surface::call::{self, Act};

struct Guard<'a> {
    event: &'a Event,
    places: Places,
    pins: Pins,
    withdrawals: Withdrawals,
    policy: Policy,
    policy_file: Option<PathBuf>,
    /// The name of each verified skill that the call uses, by its folder.
    verified: BTreeMap<PathBuf, String>,
    /// The lockfile that pins each of those.
    lockfiles: BTreeMap<PathBuf, PathBuf>,
    /// By rule. These block in every mode.
    refusals: Vec<(&'static str, String)>,
}

#[derive(Default)]
pub struct Judgement {
    /// It is in the log.
    pub entry: records::Entry,
    /// The command to run in place of the call's own. It is not redacted.
    pub instead: Option<String>,
}

pub fn judge(event: &Event, chosen: &Chosen) -> Result<Judgement> {
    Guard::new(event, chosen)?.judge()
}

/// Why the hook would block those of `skills` that it would.
pub fn blocked_skills(project: &Path, skills: &[PathBuf]) -> Result<Vec<String>> {
    Guard::new(&Event::idle_in(project), &Chosen::default())?.reasons_against(skills)
}

/// Why the hook would block the skills, other than `own`, whose files a command names.
pub fn blocked_in_command(
    words: &[String],
    folder: &Path,
    own: &Path,
    chosen: &Chosen,
) -> Result<Vec<String>> {
    let (working_folder, own) = (real(folder), own.canonicalize().ok());
    let home = real_home();
    let mut paths = words
        .iter()
        .flat_map(|word| touched::paths_in(word, true, &working_folder, &home));
    // Most commands name none, and need not wait for the lockfile to be read again.
    if !paths.any(|path| touched::may_be_in_skill(&path, own.as_deref())) {
        return Ok(Vec::new());
    }
    let event = Event {
        acts: vec![Act::Shell(command_line(words))],
        ..Event::idle_in(folder)
    };
    parallel::on_large_stack(|| {
        let guard = Guard::new(&event, chosen)?;
        let transcript = call::read(&event.acts, &guard.places, &working_folder);
        let candidates =
            touched::candidates(&event.acts, &transcript, &guard.places, &working_folder);
        let used = touched::skills(&candidates, &guard.places, &guard.pins)
            .into_iter()
            .map(|(folder, _)| folder);
        let others: BTreeSet<_> = used
            .filter(|folder| {
                !own.iter()
                    .any(|own| Path::new(&real(folder)).starts_with(own))
            })
            .collect();
        guard.reasons_against(&Vec::from_iter(others))
    })
}

/// Whether the hook checks rules and keeps a log in `project`, beyond blocking skills that have no pin.
pub fn is_in_use(project: &Path) -> bool {
    Guard::new(&Event::idle_in(project), &Chosen::default()).is_ok_and(|guard| guard.is_in_use())
}

/// The project under which a call made in `folder` is logged.
pub fn project_of(folder: &Path) -> Result<String> {
    Ok(Setting::find(&Event::idle_in(folder), &Chosen::default())?
        .places
        .workspace)
}

impl<'a> Guard<'a> {
    fn new(event: &'a Event, chosen: &Chosen) -> Result<Self> {
        Ok(Guard::with(event, Setting::find(event, chosen)?))
    }

    fn with(event: &'a Event, setting: Setting) -> Self {
        Guard {
            event,
            places: setting.places,
            pins: setting.pins,
            withdrawals: Withdrawals::default(),
            policy: setting.policy,
            policy_file: setting.policy_file,
            verified: BTreeMap::new(),
            lockfiles: BTreeMap::new(),
            refusals: Vec::new(),
        }
    }

    fn judge(&mut self) -> Result<Judgement> {
        let event = self.event;
        let working_folder = real(&event.working_folder);
        let transcript = call::read(&event.acts, &self.places, &working_folder);
        self.check_invocations()?;
        self.check_files(&transcript, &working_folder)?;
        let self_approval = self_approval::refusal(&event.acts, &transcript, &self.places);
        self.refusals.extend(self_approval);

        if self.refusals.is_empty()
            && (!self.is_in_use()
                || event.acts.is_empty()
                    && event.gap.is_none()
                    && event.payload.is_empty()
                    && self.verified.is_empty())
        {
            return Ok(Judgement::default());
        }

        self.narrow_scope();
        let withheld = self.against_withholdings(&transcript);
        let confinement = self.confine(&transcript, &working_folder);
        let own_files = self.own_files();
        let call = Call {
            event,
            transcript: &transcript,
            places: &self.places,
            own_files: &own_files,
        };
        let mut objections = [withheld, self.built_in(&call), self.against_policy(&call)].concat();
        objections.extend(confinement.objections());
        let turn = self.turn(&transcript)?;
        objections.extend(turn.objections());
        let mode = self.policy.guard.mode;
        let decision = match mode {
            _ if !self.refusals.is_empty() => Decision::Block,
            _ if objections.is_empty() => Decision::Allow,
            _ if confinement.is_only_question(&objections, mode) => Decision::Ask,
            Mode::Observe => Decision::Observe,
            Mode::Prompt => Decision::Ask,
            Mode::Enforce => Decision::Block,
        };
        let mut entry = self.entry(&transcript, decision, &objections);
        let must_wait = decision == Decision::Ask && !event.can_ask();
        if must_wait && let Err(error) = approvals::present(event, &objections, &mut entry) {
            entry.reasons.insert(0, format!("{error:#}"));
        }
        let goes_on = match entry.decision {
            Decision::Allow | Decision::Observe => true,
            // No hook learns what the user answers to the agent's own question.
            Decision::Ask => !must_wait,
            Decision::Block => false,
        };
        let remembered = match goes_on {
            true => self.remember(&call).and_then(|()| turn.take()),
            false => Ok(()),
        };
        // What is remembered serves only rules, which in `observe` mode stop no call.
        remembered.or_else(|error| (mode == Mode::Observe).then_some(()).ok_or(error))?;
        let instead = confinement.settle(&mut entry);
        // The log enforces nothing, so a full disk must not stop the agent.
        let _ = records::append(&entry);
        Ok(Judgement { entry, instead })
    }

    /// Notes, of a call that goes on, what later calls of its conversation are judged by.
    fn remember(&self, call: &Call) -> Result<()> {
        if self.applies(BuiltIn::ReadThenSend)
            && let Some(target) = call.private_read()
        {
            records::remember_secret_read(&self.event.session, &target)?;
        }
        self.remember_scope()
    }

    fn is_in_use(&self) -> bool {
        self.pins.files().next().is_some() || self.policy_file.is_some()
    }

    fn is_exempt(&self, name: &str) -> bool {
        self.policy
            .guard
            .exempt
            .iter()
            .any(|exempt| name_matches(exempt, name))
    }
}
