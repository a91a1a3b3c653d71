//! An effect that a review reports, with its weight and its evidence.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Effect, Evidence, Flow, Kind, OpenTarget, Reason, Rule, Severity, Support, Target, UNKNOWN,
    names, short_hash,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    /// A hash of the effect and the new version's digest, so that an approval fits exactly that content.
    pub id: String,
    pub skill: String,
    pub rule: Rule,
    pub effect: Kind,
    pub target: String,
    /// What stands behind a target of `?`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub open: Option<OpenTarget>,
    pub severity: Severity,
    pub blocking: bool,
    /// A run showed it.
    pub observed: bool,
    /// Reading the code or the instructions showed it.
    pub in_source: bool,
    /// Why it blocks or does not, where the rule alone does not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remark: Option<String>,
    pub evidence: Vec<Evidence>,
    /// What `remark` puts into words. Absent in a report that was read back.
    #[serde(skip)]
    pub reason: Option<Reason>,
    /// What `target` puts into words. Absent in a report that was read back.
    #[serde(skip)]
    pub aim: Option<Target>,
}

impl Finding {
    pub fn id_of(effect: &Effect, digest: &str) -> String {
        short_hash(
            [
                effect.kind.name(),
                effect.text(),
                effect.target.tag(),
                digest,
            ]
            .join("\0"),
        )
    }

    /// It does not block yet. `digest` is that of the new version.
    pub fn new(skill: &str, digest: &str, effect: &Effect, support: &Support, rule: Rule) -> Self {
        Finding {
            id: Finding::id_of(effect, digest),
            skill: skill.into(),
            rule,
            effect: effect.kind,
            target: effect.text().to_owned(),
            open: None,
            severity: rule.severity(),
            blocking: false,
            observed: support.is_observed(),
            in_source: support.in_source(),
            remark: None,
            reason: None,
            aim: Some(effect.target.clone()),
            evidence: support.evidence.clone(),
        }
    }

    pub fn make_note(&mut self, reason: Reason) {
        (self.blocking, self.severity) = (false, Severity::Info);
        self.explain(reason);
    }

    pub fn make_blocking(&mut self, reason: Reason) {
        (self.blocking, self.severity) = (true, self.severity.max(Severity::Low));
        self.explain(reason);
    }

    pub fn explain(&mut self, reason: Reason) {
        (self.remark, self.reason) = (Some(reason.to_string()), Some(reason));
    }

    /// A `deny` rule of the policy is why it blocks, so no approval lets it through.
    pub fn is_denied(&self) -> bool {
        matches!(self.reason, Some(Reason::PolicyDenies(_)))
    }

    /// The words that lead up to its target in a sentence.
    pub fn verb(&self) -> &'static str {
        match self.flow() {
            Some(flow) if names::is_own_key(flow.source(), flow.sink()) => "sends",
            _ if self.rule == Rule::ChangedInstructions => "changes the instructions in",
            _ if matches!(self.aim, Some(Target::ServerTool(_, Some(_)))) => "widens the tool",
            _ => self.effect.verb(),
        }
    }

    /// The target for a person to read, which is never a bare `?`.
    pub fn shown_target(&self) -> String {
        match (&self.open, &self.aim) {
            (Some(open), _) => format!("{}{open}", self.target.trim_end_matches(UNKNOWN)),
            (None, Some(Target::Environment)) => "every variable".into(),
            (None, _) => self.target.clone(),
        }
    }

    /// Its effect, as far as the text tells it in a report that was read back.
    /// `effect:target`, as a pin records it.
    pub fn reach(&self) -> String {
        format!("{}:{}", self.effect, self.target)
    }

    pub fn to_effect(&self) -> Effect {
        match &self.aim {
            Some(target) => Effect::with(self.effect, target.clone()),
            None => Effect::new(self.effect, &self.target),
        }
    }

    pub fn flow(&self) -> Option<&Flow> {
        match &self.aim {
            Some(Target::Flow(flow)) => Some(flow),
            _ => None,
        }
    }

    pub fn location(&self) -> Option<String> {
        self.evidence.iter().find_map(Evidence::location)
    }

    pub fn explanation(&self) -> &str {
        self.remark.as_deref().unwrap_or(self.rule.meaning())
    }

    /// How it is known, in words.
    pub fn provenance(&self) -> &'static str {
        match (self.observed, self.in_source) {
            (true, true) => "observed, and in the source",
            (true, false) => "observed",
            (false, true) => "in the source",
            (false, false) => "in documentation",
        }
    }
}
