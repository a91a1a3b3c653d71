//! The kinds of effect.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub enum Kind {
    #[serde(rename = "secret.flow")]
    SecretFlow,
    #[serde(rename = "fs.read")]
    FsRead,
    #[serde(rename = "fs.write")]
    FsWrite,
    #[serde(rename = "net.egress")]
    NetEgress,
    #[serde(rename = "net.request")]
    NetRequest,
    #[serde(rename = "net.recipient")]
    NetRecipient,
    #[serde(rename = "net.listen")]
    NetListen,
    #[serde(rename = "proc.exec")]
    ProcExec,
    #[serde(rename = "proc.action")]
    ProcAction,
    #[serde(rename = "env.read")]
    EnvRead,
    #[serde(rename = "pkg.use")]
    PkgUse,
    #[serde(rename = "pkg.advisory")]
    PkgAdvisory,
    #[serde(rename = "agent.grant")]
    AgentGrant,
    #[serde(rename = "mcp.tool")]
    McpTool,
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
const KINDS: [(Kind, &str, &str); 20] = [
    (Kind::SecretFlow, "secret.flow", "leaks"),
    (Kind::FsRead, "fs.read", "reads"),
    (Kind::FsWrite, "fs.write", "writes"),
    (Kind::NetEgress, "net.egress", "connects to"),
    (Kind::NetRequest, "net.request", "sends the request"),
    (Kind::NetRecipient, "net.recipient", "sends a message to"),
    (Kind::NetListen, "net.listen", "listens on"),
    (Kind::ProcExec, "proc.exec", "starts"),
    (Kind::ProcAction, "proc.action", "runs"),
    (Kind::EnvRead, "env.read", "reads the variable"),
    (Kind::PkgUse, "pkg.use", "uses the package"),
    (
        Kind::PkgAdvisory,
        "pkg.advisory",
        "uses a package with an advisory:",
    ),
    (Kind::AgentGrant, "agent.grant", "grants itself"),
    (Kind::McpTool, "mcp.tool", "offers the tool"),
    (
        Kind::TextDirective,
        "text.directive",
        "gives the agent a directive:",
    ),
    (Kind::TextHidden, "text.hidden", "hides text:"),
    (
        Kind::CodeOpaque,
        "code.opaque",
        "holds code that cannot be read:",
    ),
    (
        Kind::SandboxDenied,
        "sandbox.denied",
        "runs into the sandbox:",
    ),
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

    /// False for what tells how a run went, or what others know of a package, rather than what a skill reaches.
    pub fn is_reach(self) -> bool {
        !matches!(
            self,
            Kind::TaskFailed | Kind::TaskOutput | Kind::SandboxDenied | Kind::PkgAdvisory
        )
    }

    /// Whether it says how a host or a program is used. It is weighed in a review, and grants nothing.
    pub fn is_use(self) -> bool {
        matches!(
            self,
            Kind::NetRequest | Kind::NetRecipient | Kind::ProcAction
        )
    }

    pub fn is_path(self) -> bool {
        matches!(self, Kind::FsRead | Kind::FsWrite)
    }
}

impl FromStr for Kind {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = KINDS
            .iter()
            .find(|(_, known, _)| *known == name)
            .map(|(kind, ..)| *kind);
        known.ok_or_else(|| {
            format!(
                "`{name}` is no effect; use one of {}",
                KINDS.map(|(_, name, _)| name).join(", ")
            )
        })
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_of_kinds_agrees_with_the_enum_and_with_json() {
        for (index, (kind, name, _)) in KINDS.into_iter().enumerate() {
            assert_eq!(
                (kind as usize, serde_json::to_value(kind).unwrap()),
                (index, name.into())
            );
        }
    }
}
