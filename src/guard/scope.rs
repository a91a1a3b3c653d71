//! Under `scope = "active"`, keeps to each conversation the pins of the skills that it has used.

use std::collections::BTreeSet;

use anyhow::Result;

use super::pins::key_of;
use super::{Guard, records};
use crate::policy::Scope;

impl Guard<'_> {
    fn pins_of_call(&self) -> BTreeSet<String> {
        let verified = self.verified.iter();
        let verified = verified.map(|(folder, name)| key_of(&self.lockfiles[folder], name));
        let acting = self
            .pins
            .all()
            .filter(|(_, name, _)| self.event.skill.as_ref() == Some(name));
        verified
            .chain(acting.map(|(lock, name, _)| key_of(&lock.file, name)))
            .collect()
    }

    /// From here on, only the pins in use grant anything.
    pub(super) fn narrow_scope(&mut self) {
        if self.policy.guard.scope == Scope::Active {
            let mut in_use = self.pins_of_call();
            in_use.extend(records::pins_used_in(&self.event.session));
            self.pins.in_use = Some(in_use);
        }
    }

    /// Calls with no session's id are no conversation, and share nothing.
    pub(super) fn remember_scope(&self) -> Result<()> {
        let session = &self.event.session;
        if self.policy.guard.scope != Scope::Active || session.is_empty() {
            return Ok(());
        }
        let known = records::pins_used_in(session);
        let used = self.pins_of_call();
        used.difference(&known)
            .try_for_each(|key| records::remember_pin_used(session, key))
    }
}
