//! Holds a call against the reach that pins withhold.

use super::Guard;
use crate::lock::withheld::Withheld;
use crate::model::{Effect, Rule};
use crate::surface::call::Transcript;

const RULE: &str = "withheld";

impl Guard<'_> {
    /// Refuses what is withheld from a skill that the call uses, and returns the objections to the rest.
    ///
    /// A call that uses no skill may follow a skill's instructions or the user's, so there the mode decides.
    pub(super) fn against_withholdings(
        &mut self,
        transcript: &Transcript,
    ) -> Vec<(&'static str, String)> {
        let (mut refusals, mut objections) = (Vec::new(), Vec::new());
        for (_, name, pin) in self.pins.all().filter(|(.., pin)| !pin.withheld.is_empty()) {
            let (withheld, is_used) = (Withheld::of(pin), self.speakers().any(|it| it == name));
            for effect in transcript.surface.real() {
                let Some(ban) = withheld.refusing(effect.kind, effect.text()) else {
                    continue;
                };
                let reason = format!(
                    "{} is withheld from the skill {name}, and it has {effect}",
                    ban.reach
                );
                let is_editing = Rule::of(effect) == Rule::WorkspaceWrite && ban.reach.0 != *effect;
                if is_used {
                    refusals.push((RULE, reason));
                } else if !is_editing && !self.is_granted_elsewhere(effect, name) {
                    objections.push((RULE, reason));
                }
            }
        }
        self.refusals.extend(refusals);
        objections
    }

    /// By another skill's pin, or by a rule for the agent's own calls that names it without a wildcard.
    fn is_granted_elsewhere(&self, effect: &Effect, withheld_from: &str) -> bool {
        let acting = self.event.skill.as_deref();
        let mut others = self
            .pins
            .granting()
            .filter(|(_, name, _)| *name != withheld_from);
        let mut rules = self.policy.guard.allow.iter();
        others.any(|(_, name, pin)| acting.is_none_or(|it| it == name) && pin.grants(effect))
            || rules.any(|rule| {
                !rule.0.text().contains('*') && rule.matches(effect.kind, effect.text())
            })
    }
}
