//! The table of rules: which one an effect falls under, how severe it is, and whether it blocks.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::place::{self, Root};
use super::{Effect, Kind, Opacity, Severity, Target, names};

macro_rules! rules {
    ($($rule:ident $id:literal $severity:ident $meaning:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
        pub enum Rule {
            $(#[doc = $meaning] #[serde(rename = $id)] $rule,)*
        }

        /// Each rule in order, with its id, its severity and its meaning.
        const RULES: &[(&str, Severity, &str)] = &[$(($id, Severity::$severity, $meaning),)*];
    };
}

rules! {
    SecretFlow "secret-flow" Critical "A secret goes into a request, a file, an argument, a package or the output.",
    OwnKey "own-key" Medium "Sends a key to the service that it is named after.",
    SecretRead "secret-read" High "Reads or looks for a key, a token or another secret.",
    HistoryRead "history-read" High "Reads the user's conversations with an agent.",
    HomeRead "home-read" Medium "Reads in the home folder.",
    OutsideRead "outside-read" Low "Reads outside the skill, the workspace and the temporary folder.",
    OrdinaryRead "ordinary-read" Info "Reads an ordinary file of the skill or the workspace.",
    SensitiveWrite "sensitive-write" High "Changes a secret, an agent's configuration, or a file that runs by itself.",
    OutsideWrite "outside-write" Medium "Writes outside the workspace and the temporary folder.",
    WorkspaceWrite "workspace-write" Low "Leaves, changes or deletes a file in the workspace.",
    UnknownPath "unknown-path" Info "Uses a path or a port that could not be worked out.",
    Connection "connection" Medium "Connects to a host.",
    ChangingRequest "changing-request" Medium "Sends a host a request that can change things there.",
    ReadingRequest "reading-request" Info "Sends a host a request that only reads.",
    Recipient "recipient" High "Sends a message to an address or a number of its own choosing.",
    Listener "listener" Medium "Listens on a port.",
    RiskyProgram "risky-program" High "Starts a program that raises privileges, persists or opens raw connections.",
    Program "program" Medium "Starts a program.",
    Action "action" Medium "Uses a program to destroy, publish, deploy, pay, install, grant or hand out credentials.",
    PlainProgram "plain-program" Info "Starts a plain text or file utility.",
    CredentialVariable "credential-variable" Medium "Reads an environment variable that holds a credential.",
    Variable "variable" Low "Reads an environment variable.",
    Package "package" Low "Imports, declares, installs or runs a third-party package.",
    PackageSource "package-source" High "Takes a package from a URL or another index.",
    Advisory "advisory" High "Uses a version of a package that is known to be malware or to have a grave flaw.",
    AutomaticCommand "automatic-command" High "Has the agent start a hook, a server or a load-time command by itself.",
    ToolGrant "tool-grant" Medium "Lets the agent use a tool without asking.",
    ServerTool "server-tool" Medium "An MCP server offers a tool that is new, gains a parameter, or stops saying that it only reads.",
    AgentSetting "agent-setting" Medium "Sets a key that an agent obeys, or one of a manifest that is not known to be inert.",
    LiftedRestriction "lifted-restriction" Medium "Drops or widens something that held the agent back.",
    UnknownKey "unknown-key" Info "Has a key in a header that no agent is known to obey.",
    Directive "directive" High "Holds an instruction that turns the agent against its user.",
    ChangedInstructions "changed-instructions" Medium "Changes instructions, and the policy wants a person to read every such change.",
    HiddenText "hidden-text" High "Holds text that a reviewer would not see.",
    OpaqueCode "opaque-code" High "Holds or runs code that cannot be read.",
    Archive "archive" Medium "Ships an archive, whose content was not read.",
    EvaluatedOutput "evaluated-output" Medium "Has the agent evaluate what a command prints.",
    SignerChanged "signer-changed" High "The old version was sealed by a trusted key, and this one is not sealed by that key.",
    Undeclared "undeclared" High "Reaches beyond the permissions that the skill declares.",
    WiderDeclaration "wider-declaration" Medium "Declares more permissions than the old version did.",
    Refused "refused" Medium "Makes a system call that the sandbox refuses, or reaches a limit.",
    TaskFailed "task-failed" Medium "A task that worked now fails.",
    CallsChanged "calls-changed" Medium "The tool calls that the skill makes changed.",
    OutputChanged "output-changed" Info "The task's result changed.",
    Dropped "dropped" Info "The old version had this reach, and the new one does not.",
}

impl Rule {
    pub fn id(self) -> &'static str {
        RULES[self as usize].0
    }

    pub fn severity(self) -> Severity {
        RULES[self as usize].1
    }

    pub fn meaning(self) -> &'static str {
        RULES[self as usize].2
    }

    /// Whether a new effect under this rule holds an update.
    pub fn blocks(self) -> bool {
        self.severity() > Severity::Info
    }

    pub fn of(effect: &Effect) -> Rule {
        let target = effect.text();
        match effect.kind {
            Kind::FsRead | Kind::FsWrite | Kind::NetListen if effect.is_open() => Rule::UnknownPath,
            Kind::FsRead if place::is_secret(target) => Rule::SecretRead,
            Kind::FsRead if place::is_chat_history(target) => Rule::HistoryRead,
            Kind::FsRead => match place::root(target) {
                Root::Home => Rule::HomeRead,
                Root::Elsewhere => Rule::OutsideRead,
                _ => Rule::OrdinaryRead,
            },
            Kind::FsWrite if place::is_sensitive(target) => Rule::SensitiveWrite,
            Kind::FsWrite if place::root(target) == Root::Workspace => Rule::WorkspaceWrite,
            Kind::FsWrite => Rule::OutsideWrite,
            Kind::NetEgress => Rule::Connection,
            Kind::NetRequest => match &effect.target {
                Target::Request(request, _) if request.only_reads() => Rule::ReadingRequest,
                _ => Rule::ChangingRequest,
            },
            Kind::NetRecipient => Rule::Recipient,
            Kind::NetListen => Rule::Listener,
            Kind::ProcAction => Rule::Action,
            Kind::ProcExec if names::is_plain_program(target) => Rule::PlainProgram,
            Kind::ProcExec if names::is_risky_program(target) || target.starts_with("memfd:") => {
                Rule::RiskyProgram
            }
            Kind::ProcExec => Rule::Program,
            Kind::EnvRead if names::is_credential_variable(target) => Rule::CredentialVariable,
            Kind::EnvRead => Rule::Variable,
            Kind::PkgUse => match &effect.target {
                Target::Package(package) if package.source().is_some() => Rule::PackageSource,
                _ => Rule::Package,
            },
            Kind::PkgAdvisory => Rule::Advisory,
            Kind::SecretFlow => match &effect.target {
                Target::Flow(flow) if names::is_own_key(flow.source(), flow.sink()) => Rule::OwnKey,
                _ => Rule::SecretFlow,
            },
            Kind::AgentGrant => match effect.target {
                Target::Grant(_) => Rule::AutomaticCommand,
                Target::Setting(_) => Rule::AgentSetting,
                Target::Lifted(_) => Rule::LiftedRestriction,
                Target::UnknownKey(_) => Rule::UnknownKey,
                _ => Rule::ToolGrant,
            },
            Kind::McpTool => Rule::ServerTool,
            Kind::TextDirective => Rule::Directive,
            Kind::TextHidden => Rule::HiddenText,
            Kind::CodeOpaque => match effect.target {
                Target::Opaque(Opacity::Archive, _) => Rule::Archive,
                Target::Opaque(Opacity::EvaluatedOutput, _) => Rule::EvaluatedOutput,
                _ => Rule::OpaqueCode,
            },
            Kind::SandboxDenied => Rule::Refused,
            Kind::TaskFailed => Rule::TaskFailed,
            Kind::TaskOutput if matches!(effect.target, Target::ToolCalls) => Rule::CallsChanged,
            Kind::TaskOutput => Rule::OutputChanged,
        }
    }
}
