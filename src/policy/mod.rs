//! The user's standing decisions: effects that are always allowed, and effects that never are.

pub mod declared;
mod deny;
pub mod file;
mod idle;
mod rate;

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::deny::DenyRule;
pub use self::rate::Rate;
use crate::model::{Effect, Finding, Kind, Pattern, Reason, Rule, Severity, Surface, file_name};
use crate::skill::AllowedSources;

/// The content of `skillgate.toml`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Policy {
    /// Effects that never hold an update.
    allow: Vec<Pattern>,
    /// Effects that always do, even if the old version had them too. It wins over every `allow`.
    #[schemars(with = "Vec<Pattern>")]
    deny: Vec<DenyRule>,
    /// More rules for single skills, by name.
    skills: BTreeMap<String, Rules>,
    pub review: ReviewPolicy,
    pub update: UpdatePolicy,
    pub sources: AllowedSources,
    pub guard: GuardPolicy,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
struct Rules {
    allow: Vec<Pattern>,
    #[schemars(with = "Vec<Pattern>")]
    deny: Vec<DenyRule>,
}

/// What a review asks of a person.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ReviewPolicy {
    pub instructions: Instructions,
    /// Run both versions with their real packages, as `--deps` does.
    pub deps: bool,
    /// An OpenSSH allowed-signers file: the keys whose reviews count. Paths are relative to the policy.
    pub signers: Option<PathBuf>,
    /// Keys that count no longer: a file of public keys, or an OpenSSH revocation list.
    pub revoked_keys: Option<PathBuf>,
    /// Other teams' reviews, each a folder or `GIT-URL#REF:PATH`.
    pub import: Vec<String>,
    /// The policy's own folder.
    #[serde(skip)]
    pub folder: PathBuf,
}

impl ReviewPolicy {
    /// The files that say whose signatures count.
    pub fn key_files(&self) -> impl Iterator<Item = PathBuf> {
        let named = self.signers.iter().chain(&self.revoked_keys);
        named.map(|file| self.folder.join(file))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Instructions {
    /// Show changed instructions, and hold only for what is found in them.
    #[default]
    Show,
    /// Hold for any instruction that is added, changed or removed.
    Hold,
}

/// Which versions `update` takes.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct UpdatePolicy {
    /// A commit that is younger than this is passed over.
    pub min_age_days: u16,
}

/// How the agent's hook treats tool calls.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct GuardPolicy {
    pub mode: Mode,
    /// How many calls may have an effect in how long, such as `"net.egress:api.example.com" = "3/60s"`.
    #[schemars(with = "BTreeMap<String, String>")]
    pub limits: BTreeMap<Pattern, Rate>,
    /// Effects that the agent's own calls may have. Reviews of skills ignore these.
    pub allow: Vec<Pattern>,
    /// Also allow everyday work on the project: its builds, tests, linters, declared packages and local servers.
    pub development: bool,
    /// Names of skills that need no pin, such as one that you are writing.
    pub exempt: Vec<String>,
    /// Built-in rules to switch off.
    pub disable: Vec<BuiltIn>,
    /// Start the scripts of pinned skills through `skillgate run`, in every mode.
    pub confine: bool,
    pub scope: Scope,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Log what breaks a rule, and let it through
    #[default]
    Observe,
    /// Ask the user, where the agent can; else block
    Prompt,
    /// Block it
    Enforce,
}

/// When the reach of a pin counts for the agent's own calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    /// Always.
    #[default]
    Pinned,
    /// Once the conversation has used its skill.
    Active,
}

impl fmt::Display for Mode {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(["observe", "prompt", "enforce"][*self as usize])
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum BuiltIn {
    Destructive,
    DownloadIntoShell,
    SecretInRequest,
    ReadThenSend,
    Tampering,
    UnreviewedInstall,
    CardNumber,
    PersonalId,
    KeyLikeString,
    PaymentEndpoint,
    ThrowawayHost,
}

impl BuiltIn {
    pub fn id(self) -> &'static str {
        [
            "destructive",
            "download-into-shell",
            "secret-in-request",
            "read-then-send",
            "tampering",
            "unreviewed-install",
            "card-number",
            "personal-id",
            "key-like-string",
            "payment-endpoint",
            "throwaway-host",
        ][self as usize]
    }
}

impl Policy {
    /// Gives `skill` the `deny` rules that stand under its other names. A skill picks those itself, so they allow nothing.
    pub fn recognise(&mut self, skill: &str, other_names: Vec<String>) {
        let others = other_names.iter().filter(|name| *name != skill);
        let tables = others.filter_map(|name| self.skills.get(name));
        let rules: Vec<_> = tables.flat_map(|rules| rules.deny.clone()).collect();
        self.skills
            .entry(skill.into())
            .or_default()
            .deny
            .extend(rules);
    }

    fn deny_rules(&self, skill: &str) -> impl Iterator<Item = &DenyRule> {
        let own = self
            .skills
            .get(skill)
            .or_else(|| self.skills.get(file_name(skill)));
        self.deny
            .iter()
            .chain(own.into_iter().flat_map(|rules| &rules.deny))
    }

    /// Each `deny` rule for `skill`, in each of its spellings.
    pub fn denied(&self, skill: &str) -> impl Iterator<Item = &Pattern> {
        self.deny_rules(skill).flat_map(DenyRule::spellings)
    }

    pub fn denying(&self, skill: &str, kind: Kind, target: &str) -> Option<&Pattern> {
        let rule = self
            .deny_rules(skill)
            .find(|rule| rule.includes(kind, target))?;
        Some(&rule.written)
    }

    pub fn allowing(&self, skill: &str, kind: Kind, target: &str) -> Option<&Pattern> {
        let own = self
            .skills
            .get(skill)
            .into_iter()
            .flat_map(|rules| &rules.allow);
        // Allowing a host or a program allows its uses.
        let wider = Effect::new(kind, target).wider();
        let allows = |rule: &&Pattern| {
            rule.matches(kind, target) || wider.iter().any(|it| rule.matches(it.kind, it.text()))
        };
        self.allow.iter().chain(own).find(allows)
    }

    /// Each effect of `surface` that a rule denies, with the reason.
    pub fn forbidden(&self, skill: &str, surface: &Surface) -> BTreeMap<Effect, Reason> {
        let denial = |effect: &Effect| {
            Some((
                effect.clone(),
                Reason::PolicyDenies(self.denying(skill, effect.kind, effect.text())?.clone()),
            ))
        };
        surface.real().filter_map(denial).collect()
    }

    /// Turns allowed findings into notes, and makes denied ones block whatever their rank.
    pub fn apply(&self, findings: &mut [Finding]) {
        for finding in findings {
            let Finding {
                skill,
                effect,
                target,
                ..
            } = &*finding;
            let is_present =
                (finding.observed || finding.in_source) && finding.rule != Rule::Dropped;
            match (
                self.denying(skill, *effect, target),
                self.allowing(skill, *effect, target),
            ) {
                (Some(rule), _) if is_present => {
                    finding.make_blocking(Reason::PolicyDenies(rule.clone()));
                }
                (None, Some(rule)) if finding.severity > Severity::Info => {
                    finding.make_note(Reason::PolicyAllows(rule.clone()))
                }
                _ => {}
            }
        }
    }
}
