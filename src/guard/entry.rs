//! Words a judged call for the log and the agent, without its secrets.

use std::collections::BTreeSet;

use super::records::{Entry, LOG_VERSION};
use super::redaction::Redactor;
use super::{Decision, Guard};
use crate::model::text::excerpt;
use crate::surface::call::Transcript;

const MAX_LISTED: usize = 40;
const MAX_NAME_LENGTH: usize = 100;
const MAX_TEXT_LENGTH: usize = 600;
/// Their reasons quote nothing of the call's arguments, and hold a command to copy.
const UNREDACTED_RULES: [&str; 2] = ["pin", "confine"];

impl Guard<'_> {
    pub(super) fn entry(
        &self,
        transcript: &Transcript,
        decision: Decision,
        objections: &[(&'static str, String)],
    ) -> Entry {
        let redactor = Redactor::new(&self.event.summary);
        let shown = |text: &str| excerpt(&redactor.redact(text), MAX_TEXT_LENGTH);
        let grounds = match self.refusals.is_empty() {
            true => objections,
            false => &self.refusals,
        };
        let reason = |(rule, reason): &(&str, String)| match UNREDACTED_RULES.contains(rule) {
            true => excerpt(reason, MAX_TEXT_LENGTH),
            false => shown(reason),
        };
        let rules = BTreeSet::from_iter(grounds.iter().map(|(rule, _)| *rule));
        let effects = transcript.surface.real().take(MAX_LISTED);
        Entry {
            version: LOG_VERSION,
            time: format!("{:.3}", jiff::Timestamp::now()),
            session: excerpt(&self.event.session, MAX_NAME_LENGTH),
            project: self.places.workspace.clone(),
            tool: excerpt(&self.event.tool, MAX_NAME_LENGTH),
            call: excerpt(&redactor.call(), MAX_TEXT_LENGTH),
            decision,
            approval: None,
            confined: false,
            skills: self.verified.values().cloned().collect(),
            effects: effects
                .map(|it| format!("{}:{}", it.kind, shown(it.text())))
                .collect(),
            rules: rules.into_iter().map(Into::into).collect(),
            reasons: grounds.iter().take(MAX_LISTED).map(reason).collect(),
        }
    }
}
