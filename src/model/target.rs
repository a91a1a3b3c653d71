//! What an effect is aimed at.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Deserializer, Serialize};

use super::{Kind, Request, UNKNOWN, Usage, ValueSource};

const TOOL_CALLS: &str = "its tool calls";
const FROM: &str = " @ ";
const ARGUMENTS: &str = "arguments of ";
const PACKAGE: &str = "the package ";
const ARROW: &str = " -> ";

/// Two targets are equal if their text and their identity are.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Target {
    /// `*` stands for a part that varies.
    Path(String),
    /// `host`, `host:port` or `unix:path`.
    Host(String),
    /// With the target of the connection that it goes over.
    Request(Request, Box<Target>),
    /// A mail address, or the number of a phone or an account.
    Recipient(String),
    Program(String),
    Usage(Usage),
    Variable(String),
    /// Every variable at once.
    Environment,
    Package(Package),
    Flow(Flow),
    /// What the agent may use without asking.
    Tool(String),
    /// `server/tool`, and how it grew if the old version had it too.
    ServerTool(String, Option<ToolGrowth>),
    /// What the agent starts or changes by itself.
    Grant(Described),
    /// A key of a manifest, with its value.
    Setting(Described),
    /// What no longer holds the agent back.
    Lifted(String),
    /// A key of a header that no agent is known to obey.
    UnknownKey(String),
    Directive(Described),
    Hidden(Described),
    Opaque(Opacity, Described),
    /// The source leaves it open. It covers only the same expression.
    Open(Open),
    /// The source leaves a part open, as in `*.github.io` or `*_TOKEN`. It covers only the same expression.
    PartlyOpen {
        text: String,
        open: Open,
    },
    /// Chance picked the parts that are `*`. It covers only itself.
    ByChance(String),
    /// The calls that an adapter made.
    ToolCalls,
    /// The time that a run is given.
    TimeLimit,
    /// A task, a stream, a system call or another limit.
    Event(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum ToolGrowth {
    /// Their names, as a list for people.
    Parameters(String),
    /// It no longer says that it only reads.
    MayWrite,
}

/// Something that is known by its content.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Described {
    pub label: String,
    /// A hash. It is empty in what was read back from a pin.
    pub content: String,
}

/// The expression behind a target that is left open.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Open {
    pub identity: String,
    /// What a finding's id takes from it. Ids are released, so this stays short while the identity is not.
    pub tag: String,
    /// It is for people, and no part of the identity.
    pub source: ValueSource,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Package {
    /// `name`, or `name @ source` if it does not come from the usual index.
    pub spelling: String,
    /// Absent in what was read back from a pin.
    pub ecosystem: Option<Ecosystem>,
}

/// A language's packages or the system's, by the name that the catalogue has for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Ecosystem(pub &'static str);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Flow {
    text: String,
    source_length: usize,
}

/// Why code cannot be read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Opacity {
    Archive,
    Binary,
    Bytecode,
    Pickle,
    Link,
    Minified,
    Vendored,
    Downloaded,
    EvaluatedText,
    EvaluatedOutput,
    Unpickled,
    Native,
    ComputedName,
    DeepCall,
    /// A command that this program puts together.
    BuiltCommand(String),
    /// Code for this interpreter.
    Foreign(String),
    Litter,
    /// It was read back from a pin, or it is about a whole package.
    Unstated,
}

impl Target {
    pub(super) fn parse(kind: Kind, text: String) -> Target {
        let described = |label| Described {
            label,
            content: String::new(),
        };
        match kind {
            _ if text == UNKNOWN => Target::Open(Open::named("")),
            Kind::FsRead | Kind::FsWrite => Target::Path(text),
            Kind::NetEgress | Kind::NetListen => Target::Host(text),
            Kind::NetRequest => {
                let request = Request::parse(text);
                let host = Target::parse(Kind::NetEgress, request.host().into());
                Target::Request(request, Box::new(host))
            }
            Kind::NetRecipient => Target::Recipient(text.to_lowercase()),
            Kind::ProcExec => Target::Program(text),
            Kind::ProcAction => Target::Usage(Usage { text, action: None }),
            Kind::EnvRead => Target::Variable(text),
            Kind::PkgUse => Target::Package(Package {
                spelling: text,
                ecosystem: None,
            }),
            Kind::SecretFlow => Target::Flow(Flow {
                source_length: text.find(ARROW).unwrap_or(text.len()),
                text,
            }),
            Kind::AgentGrant => Target::Tool(text),
            Kind::McpTool => Target::ServerTool(text, None),
            Kind::TextDirective => Target::Directive(described(text)),
            Kind::TextHidden => Target::Hidden(described(text)),
            Kind::CodeOpaque => Target::Opaque(Opacity::Unstated, described(text)),
            Kind::PkgAdvisory | Kind::SandboxDenied | Kind::TaskFailed | Kind::TaskOutput => {
                Target::Event(text)
            }
        }
    }

    pub fn text(&self) -> &str {
        use Target::*;
        match self {
            Path(text) | Host(text) | Program(text) | Variable(text) | Tool(text)
            | ByChance(text) | Event(text) | Lifted(text) | UnknownKey(text) => text,
            Recipient(text) | ServerTool(text, _) | PartlyOpen { text, .. } => text,
            Request(request, _) => request.text(),
            Usage(usage) => &usage.text,
            Grant(it) | Setting(it) | Directive(it) | Hidden(it) | Opaque(_, it) => &it.label,
            Package(package) => &package.spelling,
            Flow(flow) => &flow.text,
            Open(_) | Environment => UNKNOWN,
            ToolCalls => TOOL_CALLS,
            TimeLimit => "time limit",
        }
    }

    /// Present if the source leaves all of it open, or all of the host that it is sent to.
    pub fn open(&self) -> Option<&Open> {
        match self {
            Target::Open(open) => Some(open),
            Target::Request(_, host) => host.open(),
            _ => None,
        }
    }

    /// What tells apart targets with one text.
    fn identity(&self) -> &str {
        match self {
            Target::Open(open) | Target::PartlyOpen { open, .. } => &open.identity,
            Target::Request(_, host) => host.identity(),
            other => other.tag(),
        }
    }

    /// What a finding's id takes from it besides its text.
    pub(super) fn tag(&self) -> &str {
        use Target::*;
        match self {
            Grant(it) | Setting(it) | Directive(it) | Hidden(it) | Opaque(_, it) => &it.content,
            Open(open) | PartlyOpen { open, .. } => &open.tag,
            Package(package) => package.ecosystem.map_or("", |ecosystem| ecosystem.0),
            Request(_, host) => host.tag(),
            ServerTool(_, Some(ToolGrowth::Parameters(names))) => names,
            ServerTool(_, Some(ToolGrowth::MayWrite)) => "may write",
            Environment => "all",
            ByChance(_) => "chance",
            _ => "",
        }
    }

    fn key(&self) -> (&str, &str) {
        (self.text(), self.identity())
    }
}

impl PartialEq for Target {
    fn eq(&self, other: &Target) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Target {}

impl PartialOrd for Target {
    fn partial_cmp(&self, other: &Target) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Target {
    fn cmp(&self, other: &Target) -> Ordering {
        self.key().cmp(&other.key())
    }
}

impl Hash for Target {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

impl Open {
    /// For one that a fixed name identifies, such as the host that `git push` goes to.
    pub fn named(name: &str) -> Self {
        Open {
            identity: name.into(),
            tag: name.into(),
            source: ValueSource::Computed,
        }
    }
}

/// A name is a few bytes, and one is read for each finding about a package.
impl<'de> Deserialize<'de> for Ecosystem {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        String::deserialize(input).map(|name| Ecosystem(name.leak()))
    }
}

impl Ecosystem {
    pub const PYTHON: Ecosystem = Ecosystem("python");
    pub const NODE: Ecosystem = Ecosystem("node");
    pub const POWERSHELL: Ecosystem = Ecosystem("powershell");
}

impl Package {
    pub fn new(ecosystem: Ecosystem, name: &str, source: Option<&str>) -> Self {
        let spelling = source.map_or_else(|| name.into(), |source| format!("{name}{FROM}{source}"));
        Package {
            spelling,
            ecosystem: Some(ecosystem),
        }
    }

    pub fn name(&self) -> &str {
        self.spelling.split(FROM).next().unwrap_or_default()
    }

    pub fn source(&self) -> Option<&str> {
        Some(self.spelling.split_once(FROM)?.1)
    }
}

impl Described {
    /// For a sentence of this kind.
    pub fn quoting(kind: &str, sentence: &str, content: String) -> Self {
        Described {
            label: format!("{kind} (“{sentence}”)"),
            content,
        }
    }

    /// The kind and the sentence, if it quotes one.
    pub fn quotation(&self) -> Option<(&str, &str)> {
        self.label.strip_suffix("”)")?.split_once(" (“")
    }
}

impl Flow {
    /// The sink that stands for stdout and stderr.
    pub const OUTPUT: &str = "output";

    pub fn new(source: &str, sink: &str) -> Self {
        Flow {
            text: format!("{source}{ARROW}{sink}"),
            source_length: source.len(),
        }
    }

    pub fn source(&self) -> &str {
        &self.text[..self.source_length]
    }

    /// The kind of read that it starts with.
    pub fn source_kind(&self) -> Kind {
        let is_path = self.source().contains(['/', ':']);
        if is_path { Kind::FsRead } else { Kind::EnvRead }
    }

    /// The sink that stands for a program's command line.
    pub fn arguments_of(program: &str) -> String {
        format!("{ARGUMENTS}{program}")
    }

    /// The sink that stands for a package's code.
    pub fn code_of(package: &str) -> String {
        format!("{PACKAGE}{package}")
    }

    /// The program or the package that it ends in.
    pub fn receiver(&self) -> Option<&str> {
        let sink = self.sink();
        sink.strip_prefix(ARGUMENTS).or(sink.strip_prefix(PACKAGE))
    }

    pub fn ends_in_program(&self) -> bool {
        self.sink().starts_with(ARGUMENTS)
    }

    pub fn sink(&self) -> &str {
        self.text
            .get(self.source_length + ARROW.len()..)
            .unwrap_or_default()
    }
}

/// These words are part of released targets.
impl fmt::Display for Opacity {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Opacity::Archive => "archive",
            Opacity::Binary => "binary",
            Opacity::Bytecode => "bytecode",
            Opacity::Pickle => "pickle",
            Opacity::Link => "link",
            Opacity::Minified => "minified code",
            Opacity::Vendored => "vendored package",
            Opacity::Downloaded => "downloaded code",
            Opacity::EvaluatedText => "evaluated text",
            Opacity::EvaluatedOutput => "evaluated output",
            Opacity::Unpickled => "unpickled data",
            Opacity::Native => "a call into native code",
            Opacity::ComputedName => "a call by computed name",
            Opacity::DeepCall => "a call that is too deep to follow",
            Opacity::BuiltCommand(program) => {
                return write!(out, "a command that {program} builds");
            }
            Opacity::Foreign(interpreter) => return write!(out, "{interpreter} code"),
            Opacity::Litter => "a cache or git file that is run",
            Opacity::Unstated => "code",
        })
    }
}
