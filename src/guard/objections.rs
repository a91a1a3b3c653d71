//! Holds a call against the built-in rules and the policy.

use std::path::{Path, PathBuf};

use super::event::Caller;
use super::rules::{self, Call};
use super::{Guard, records};
use crate::model::{Basis, Effect, Kind, Rule, Support};
use crate::policy::BuiltIn;
use crate::signed::FOLDER_NAME;
use crate::skill::folder::{self, name_of};
use crate::surface::call::{self, Transcript};
use crate::{host, lock};

impl Guard<'_> {
    pub(super) fn own_files(&self) -> Vec<String> {
        let others = [
            self.policy_file.clone(),
            records::folder(),
            host::cache_folder(),
            std::env::current_exe().ok(),
        ];
        self.pins
            .files()
            .flat_map(|file| [file.into(), file.with_file_name(FOLDER_NAME)])
            .chain(self.policy.review.key_files())
            .chain(super::settings::own_files(self.places.workspace.as_ref()))
            .chain(others.into_iter().flatten())
            .map(|path| path.to_string_lossy().into())
            .collect()
    }

    pub(super) fn applies(&self, rule: BuiltIn) -> bool {
        !self.policy.guard.disable.contains(&rule)
    }

    /// The skills whose own rules in the policy speak for this call, after the general ones.
    pub(super) fn speakers(&self) -> impl Iterator<Item = &str> {
        [""].into_iter().chain(
            self.verified
                .values()
                .chain(&self.event.skill)
                .map(String::as_str),
        )
    }

    fn is_accepted(&self, effect: &Effect) -> bool {
        let only = self.event.skill.as_deref();
        self.speakers().any(|skill| {
            self.policy
                .allowing(skill, effect.kind, effect.text())
                .is_some()
        }) || self
            .policy
            .guard
            .allow
            .iter()
            .any(|rule| rule.matches(effect.kind, effect.text()))
            || self.pins.accept(effect, only)
    }

    /// Whether someone has accepted this very target, and not just a wildcard that takes it in.
    fn is_named(&self, effect: &Effect) -> bool {
        let (kind, target) = (effect.kind, effect.text());
        let general = self
            .speakers()
            .filter_map(|skill| self.policy.allowing(skill, kind, target));
        let mut rules = general.chain(&self.policy.guard.allow);
        rules.any(|rule| !rule.0.text().contains('*') && rule.matches(kind, target))
            || self.pins.accept(effect, self.event.skill.as_deref())
    }

    pub(super) fn built_in(&self, call: &Call) -> Vec<(&'static str, String)> {
        let leak = || {
            call.secrets_in_request()
                .into_iter()
                .find(|flow| !self.is_accepted(flow))
                .map(|flow| format!("it sends a secret ({})", flow.text()))
        };
        let chain = || {
            let recipient = call.recipient()?;
            let secret =
                records::secret_read_in(&self.event.session).or_else(|| call.private_read())?;
            Some(format!(
                "it sends to {recipient}, and this conversation has read {secret}"
            ))
        };
        let is_exempt_work = || {
            let is_exempt = |path: &str| {
                Path::new(path).ancestors().any(|folder| {
                    folder.parent().is_some_and(lock::installed::is_load_folder)
                        && self.is_exempt(&name_of(folder))
                })
            };
            call.transcript.commands.is_empty()
                && call
                    .transcript
                    .paths
                    .iter()
                    .all(|used| is_exempt(&used.path))
        };
        let flow = |flows: Vec<Effect>| {
            let flow = flows.into_iter().find(|flow| !self.is_accepted(flow))?;
            Some(format!("it sends what looks private ({})", flow.text()))
        };
        let host = |connections: Vec<Effect>, what: &str| {
            let host = connections.into_iter().find(|it| !self.is_named(it))?;
            Some(format!("{} is {what}", host.text()))
        };
        let found = [
            (BuiltIn::Destructive, call.destructive()),
            (BuiltIn::DownloadIntoShell, call.download_into_shell()),
            (BuiltIn::SecretInRequest, leak()),
            (BuiltIn::CardNumber, flow(call.cards_in_request())),
            (BuiltIn::PersonalId, flow(call.identifiers_in_request())),
            (BuiltIn::KeyLikeString, flow(call.keys_in_request())),
            (
                BuiltIn::PaymentEndpoint,
                host(call.payments(), "a payment service"),
            ),
            (
                BuiltIn::ThrowawayHost,
                host(call.throwaway_hosts(), "a throwaway upload or tunnel host"),
            ),
            (BuiltIn::ReadThenSend, chain()),
            (BuiltIn::Tampering, call.tampering()),
            (
                BuiltIn::UnreviewedInstall,
                call.unreviewed_install().filter(|_| !is_exempt_work()),
            ),
        ];
        found
            .into_iter()
            .filter(|(rule, _)| self.applies(*rule))
            .filter_map(|(rule, reason)| Some((rule.id(), reason?)))
            .collect()
    }

    pub(super) fn against_policy(&self, call: &Call) -> Vec<(&'static str, String)> {
        let transcript = call.transcript;
        let object = |(effect, support): (&Effect, &Support)| {
            let as_in_project = rules::outside_worktree(effect);
            let denying = |effect: &Effect| {
                let (kind, target) = (effect.kind, effect.text());
                // The agent keeps its notes among its conversations, so a rule for that folder spares them.
                let is_spared = |skill: &str| {
                    kind.is_path()
                        && rules::is_agents_notes(target)
                        && !self
                            .policy
                            .denied(skill)
                            .any(|rule| rule.matches(kind, target))
                };
                let mut speakers = self.speakers().filter(|skill| !is_spared(skill));
                speakers.find_map(|skill| self.policy.denying(skill, kind, target))
            };
            if let Some(rule) = denying(effect).or_else(|| denying(as_in_project.as_ref()?)) {
                return Some((
                    "policy",
                    format!("the policy denies {rule}, and it has {effect}"),
                ));
            }
            let path = effect
                .kind
                .is_path()
                .then(|| PathBuf::from(self.places.absolute(effect.text())));
            let is_in_skill = path.is_some_and(|path| {
                path.ancestors().any(|folder| {
                    self.verified.contains_key(folder)
                        || self.is_exempt(&name_of(folder)) && folder::holds_skill(folder)
                })
            });
            // Editing the project is the agent's job, and a pin vouches for a skill's own files.
            let rule = Rule::of(as_in_project.as_ref().unwrap_or(effect));
            let is_ordinary = matches!(rule, Rule::WorkspaceWrite | Rule::Variable)
                || !rule.blocks()
                || effect.kind.is_use()
                || effect.kind.is_path() && rules::is_agents_notes(effect.text())
                || is_in_skill
                || self.policy.guard.development && call.is_development(effect)
                || support.bases.contains(&Basis::Implied)
                || effect.kind == Kind::ProcExec
                    && (effect.text() == "skillgate"
                        || self.is_own_script(transcript, effect.text()));
            (!is_ordinary
                && !as_in_project
                    .iter()
                    .chain([effect])
                    .any(|effect| self.is_accepted(effect)))
            .then(|| ("not-allowed", format!("{}{effect}", records::NOT_ALLOWED)))
        };
        let gap = match self.event.agent {
            _ if transcript.has_gaps => {
                Some("part of the command could not be parsed; write it more plainly")
            }
            // Codex calls no hook for what it types into a program that is running.
            Caller::Codex if transcript.awaits_code => Some(
                "it starts an interpreter that takes its code later; give the code in the command",
            ),
            _ => self.event.gap,
        };
        let gap = gap.map(|reason| ("unread", reason.into()));
        transcript
            .surface
            .iter()
            .filter(|(_, support)| support.is_real())
            .filter_map(object)
            .chain(gap)
            .collect()
    }

    fn is_own_script(&self, transcript: &Transcript, program: &str) -> bool {
        let mut starts = transcript
            .commands
            .iter()
            .filter(|command| command.program() == program)
            .peekable();
        let is_in_skill = |command: &call::Command| {
            let path = PathBuf::from(command.path(&command.words[0], &self.places));
            command.words[0].contains('/')
                && path
                    .canonicalize()
                    .is_ok_and(|real| self.verified.keys().any(|folder| real.starts_with(folder)))
        };
        starts.peek().is_some() && starts.all(is_in_skill)
    }
}
