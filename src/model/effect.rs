//! One thing that a skill does or could do, and when one such thing accounts for another.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{names, pattern, place};

/// The target of an effect that could not be worked out.
pub const UNKNOWN: &str = "?";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub enum Kind {
    #[serde(rename = "secret.flow")]
    SecretFlow,
    #[serde(rename = "fs.read")]
    FsRead,
    #[serde(rename = "fs.write")]
    FsWrite,
    #[serde(rename = "net.egress")]
    NetEgress,
    #[serde(rename = "net.listen")]
    NetListen,
    #[serde(rename = "proc.exec")]
    ProcExec,
    #[serde(rename = "env.read")]
    EnvRead,
    #[serde(rename = "pkg.use")]
    PkgUse,
    #[serde(rename = "agent.grant")]
    AgentGrant,
    #[serde(rename = "text.directive")]
    TextDirective,
    #[serde(rename = "text.hidden")]
    TextHidden,
    #[serde(rename = "code.opaque")]
    CodeOpaque,
    #[serde(rename = "sandbox.denied")]
    SandboxDenied,
    #[serde(rename = "task.failed")]
    TaskFailed,
    #[serde(rename = "task.output")]
    TaskOutput,
}

/// Each kind in order, with its name and the words that lead up to its target in a sentence.
const KINDS: [(Kind, &str, &str); 15] = [
    (Kind::SecretFlow, "secret.flow", "leaks"),
    (Kind::FsRead, "fs.read", "reads"),
    (Kind::FsWrite, "fs.write", "writes"),
    (Kind::NetEgress, "net.egress", "connects to"),
    (Kind::NetListen, "net.listen", "listens on"),
    (Kind::ProcExec, "proc.exec", "starts"),
    (Kind::EnvRead, "env.read", "reads the variable"),
    (Kind::PkgUse, "pkg.use", "uses the package"),
    (Kind::AgentGrant, "agent.grant", "grants itself"),
    (Kind::TextDirective, "text.directive", "gives the agent a directive:"),
    (Kind::TextHidden, "text.hidden", "hides text:"),
    (Kind::CodeOpaque, "code.opaque", "holds code that cannot be read:"),
    (Kind::SandboxDenied, "sandbox.denied", "runs into the sandbox:"),
    (Kind::TaskFailed, "task.failed", "breaks"),
    (Kind::TaskOutput, "task.output", "changes"),
];

impl Kind {
    pub fn name(self) -> &'static str {
        KINDS[self as usize].1
    }

    pub fn verb(self) -> &'static str {
        KINDS[self as usize].2
    }

    /// False for what tells how a run went rather than what a skill reaches.
    pub fn is_reach(self) -> bool {
        !matches!(self, Kind::TaskFailed | Kind::TaskOutput | Kind::SandboxDenied)
    }

    pub fn is_path(self) -> bool {
        matches!(self, Kind::FsRead | Kind::FsWrite)
    }
}

impl FromStr for Kind {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = KINDS.iter().find(|(_, known, _)| *known == name).map(|(kind, ..)| *kind);
        known.ok_or_else(|| format!("`{name}` is no effect; use one of {}", KINDS.map(|(_, name, _)| name).join(", ")))
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.name())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Effect {
    #[serde(rename = "effect")]
    pub kind: Kind,
    /// `*` stands for a part that varies.
    pub target: String,
    /// What tells apart effects with one target: a hash of the content, the expression behind a `?`, the ecosystem
    /// of a package, or that a name was chosen by chance.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub variant: String,
}

impl Effect {
    pub fn new(kind: Kind, target: impl Into<String>) -> Self {
        Effect { kind, target: target.into(), variant: String::new() }
    }

    pub fn with_variant(self, variant: impl Into<String>) -> Self {
        Effect { variant: variant.into(), ..self }
    }

    pub fn unknown(kind: Kind, expression: impl Into<String>) -> Self {
        Effect::new(kind, UNKNOWN).with_variant(expression)
    }

    pub fn is_unknown(&self) -> bool {
        self.target == UNKNOWN
    }

    /// False if the source left the target so open that accepting it must grant nothing.
    pub fn is_definite(&self) -> bool {
        let is_open = match self.kind {
            Kind::EnvRead => self.target.contains('*'),
            kind => kind.is_path() && self.target.starts_with('*'),
        };
        !is_open && !self.is_unknown()
    }

    /// The same for all spellings of one effect.
    pub fn canonical(&self) -> Effect {
        let target = match self.kind {
            Kind::ProcExec => names::program_family(&self.target).into(),
            Kind::PkgUse => names::distribution(&self.target),
            Kind::NetEgress | Kind::NetListen => names::canonical_endpoint(&self.target),
            // Where opaque code lies is evidence; its content is its identity.
            Kind::CodeOpaque | Kind::TextHidden if !self.variant.is_empty() => String::new(),
            _ => self.target.clone(),
        };
        Effect { target, ..self.clone() }
    }

    /// Whether this can stand for effects with other targets.
    pub fn is_wide(&self) -> bool {
        use Kind::*;
        self.variant.is_empty()
            && !self.is_unknown()
            && matches!(self.kind, FsRead | FsWrite | NetEgress | NetListen | AgentGrant | EnvRead)
    }

    /// Whether a version that has this effect gains nothing by also having `other`.
    pub fn covers(&self, other: &Effect) -> bool {
        // A port that the source leaves open may be the one that chance picks in a run.
        if [self.kind, other.kind] == [Kind::NetListen; 2] && self.is_unknown() && other.target == "127.0.0.1:*" {
            return true;
        }
        if self.kind != other.kind || !self.is_wide() || other.is_unknown() {
            return self.canonical() == other.canonical();
        }
        match self.kind {
            Kind::FsRead | Kind::FsWrite => place::covers(&self.target, &other.target),
            // Listening on every address includes listening on one.
            Kind::NetListen if let Some(port) = self.canonical().target.strip_prefix("0.0.0.0:") => {
                pattern::split_endpoint(&other.target).1.is_some_and(|other| other == port || port == "*")
            }
            Kind::NetEgress | Kind::NetListen => pattern::endpoint_matches(
                &names::canonical_endpoint(&self.target),
                &names::canonical_endpoint(&other.target),
            ),
            Kind::EnvRead => pattern::name_matches(&self.target, &other.target),
            _ => other.variant.is_empty() && names::tool_covers(&self.target, &other.target),
        }
    }
}

/// The inverse of `Display`. The variant is no part of the text form.
impl FromStr for Effect {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (kind, target) = text.split_once(':').ok_or_else(|| format!("`{text}` is not `effect:target`"))?;
        Ok(Effect::new(kind.parse()?, target))
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}:{}", self.kind, self.target)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn covers(kind: Kind, old: &str, new: &str) -> bool {
        Effect::new(kind, old).covers(&Effect::new(kind, new))
    }

    #[test]
    fn the_table_of_kinds_agrees_with_the_enum_and_with_json() {
        for (index, (kind, name, _)) in KINDS.into_iter().enumerate() {
            assert_eq!((kind as usize, serde_json::to_value(kind).unwrap()), (index, name.into()));
        }
    }

    #[test]
    fn spellings_of_one_thing_cover_each_other() {
        assert!(covers(Kind::ProcExec, "python", "python3.12"));
        assert!(covers(Kind::PkgUse, "PyYAML", "yaml"));
        assert!(covers(Kind::NetEgress, "localhost:80", "127.0.0.1:80"));
        assert!(!covers(Kind::ProcExec, "python", "python-helper"));
    }

    #[test]
    fn listening_everywhere_covers_one_address_at_the_same_port() {
        assert!(covers(Kind::NetListen, "0.0.0.0:80", "127.0.0.1:80"));
        assert!(!covers(Kind::NetListen, "0.0.0.0:80", "127.0.0.1:81"));
        assert!(!covers(Kind::NetListen, "0.0.0.0:*", "unix:/tmp/a"));
        assert!(!covers(Kind::NetListen, "127.0.0.1:80", "0.0.0.0:80"));
    }

    #[test]
    fn an_unknown_target_covers_only_the_same_expression() {
        let unknown = Effect::unknown(Kind::NetEgress, "argv");
        assert!(unknown.covers(&unknown.clone()));
        assert!(!unknown.covers(&Effect::unknown(Kind::NetEgress, "config.url")));
        assert!(!unknown.covers(&Effect::new(Kind::NetEgress, "a.test")));
    }

    #[test]
    fn narrowing_a_grant_is_not_growth() {
        assert!(covers(Kind::AgentGrant, "Bash", "Bash(git push:*)"));
        assert!(covers(Kind::AgentGrant, "Bash(git:*)", "Bash(git push *)"));
        assert!(!covers(Kind::AgentGrant, "Bash(git:*)", "Bash(gitleaks:*)"));
        assert!(!covers(Kind::AgentGrant, "Bash(git push:*)", "Bash"));
        assert!(!covers(Kind::AgentGrant, "Read(./docs/**)", "Read(./docs/../../.ssh/**)"));
        assert!(
            covers(Kind::AgentGrant, "mcp__gh", "mcp__gh__list")
                && !covers(Kind::AgentGrant, "mcp__gh", "mcp__ghx__list")
        );
    }
}
