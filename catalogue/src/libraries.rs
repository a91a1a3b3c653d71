//! `python/`, `node/` and `dotnet/`: what each call into a library does, and which of its arguments means what.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::{Shelf, Words};

/// By the first part of the name that is imported.
pub static PYTHON: Shelf<Library> = shelf!("python", Library);
pub static NODE: Shelf<Library> = shelf!("node", Library);
/// By the last part of a type's name. All names are in lower case, and calling a type constructs it.
pub static DOTNET: Shelf<Library> = shelf!("dotnet", Library);

/// The name of the file that describes calls on an object of which nothing is known.
pub const ANY_OBJECT: &str = "*";

/// Names are dotted, and `()` stands for what a call returns, as in `socket.socket().connect`.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Library {
    pub names: Words,
    #[serde(default)]
    pub kind: Kind,
    /// The library whose members it has, besides those that are listed here.
    pub like: Option<String>,
    /// It is for tests, and replaces or inspects the functions that it is handed.
    #[serde(default)]
    pub makes_doubles: bool,
    /// The credentials that are its own to use.
    #[serde(default)]
    pub keys: Words,
    /// The code that goes before each example.
    #[serde(default)]
    pub prelude: String,
    /// Other names for a member or an object.
    #[serde(default)]
    pub aliases: BTreeMap<String, String>,
    #[serde(default)]
    pub constants: BTreeMap<String, Constant>,
    /// The members that reach nothing, by the module or object that has them. `*` stands for any text.
    #[serde(default)]
    pub inert: BTreeMap<String, Words>,
    #[serde(default, rename = "call")]
    pub calls: Vec<Call>,
}

/// It decides what becomes of a member that is not listed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// Third-party. A host, an outside path or a secret that it is handed is reach.
    #[default]
    Package,
    /// Like a package, but many distributions share its top level.
    Namespace,
    /// Third-party, and to it an address or a path is only text.
    TextPackage,
    /// Part of the runtime. The member reaches nothing, unless its owner is under `inert`: then it is a gap.
    Plain,
    /// Part of the runtime, and catalogued whole, as is each object under `inert`. The member is a gap.
    Whole,
    /// Like `Whole`, and a member that is picked by a computed name could do anything.
    Powerful,
}

impl Kind {
    pub fn is_standard(self) -> bool {
        matches!(self, Kind::Plain | Kind::Whole | Kind::Powerful)
    }

    pub fn is_whole(self) -> bool {
        matches!(self, Kind::Whole | Kind::Powerful)
    }
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Constant {
    Text(String),
    /// The script's command line.
    Arguments,
    Environment,
    OwnFile,
    OwnFolder,
}

/// Calls that mean the same. Of those that have a name, the first whose `when` holds applies.
#[derive(Debug, Deserialize)]
pub struct Call {
    /// The modules or objects that have it. By default, the library.
    #[serde(default)]
    pub on: Words,
    #[serde(default)]
    pub names: Words,
    /// What `on` names can be called too.
    #[serde(default)]
    pub itself: bool,
    /// An argument that must be given, and not be false.
    pub when: Option<Selector>,
    /// What stands in a role that no argument fills.
    #[serde(default)]
    pub default: BTreeMap<Role, String>,
    pub returns: Option<Returns>,
    /// Its arguments do not tell what it does.
    #[serde(default)]
    pub gap: bool,
    pub example: String,
    /// The effects of the example that would hold an update, and `gap` if it has one.
    pub gives: Words,
    #[serde(flatten)]
    pub roles: BTreeMap<Role, Vec<Selector>>,
}

/// What a call does with an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// A file that is read or looked at.
    Read,
    /// A file that is written, changed or deleted.
    Write,
    /// A folder that is read, with all beneath it.
    ReadTree,
    WriteTree,
    /// A file that is written once an extension is added.
    WriteStem,
    MakeFolder,
    /// A folder in which a temporary file is made.
    Scratch,
    /// A folder that is listed. The call returns its paths.
    List,
    /// A pattern of paths. The call returns the matches.
    Search,
    /// A file that is read or written, as `mode` says.
    Open,
    /// It is written too if the script holds SQL that changes data.
    Database,
    /// SQL, which can open further files.
    Statement,
    /// A file whose settings become environment variables.
    Dotenv,
    /// The script's new working folder.
    Enter,
    /// A file that is read, if the text names a secret.
    MayRead,
    /// A file that is written, if the text looks like a path.
    MayWrite,

    Url,
    /// Fetched if it is a URL, and otherwise a file that is read.
    Source,
    /// Fetched if it is a URL.
    MayFetch,
    /// A host that is connected to at `port`, or the path of a socket.
    Host,
    /// A host, if the text looks like one.
    MayConnect,
    /// The address that is listened on at `port`.
    Listen,
    /// Data that leaves the process.
    Send,
    /// The host that a client's requests go to, when they name only a path.
    Base,
    /// A message, whose fields say whom it goes to. It takes all the arguments.
    Message,
    /// As `message`, if the call is a method of a request.
    RequestPart,
    /// Whom a message goes to.
    Recipient,
    /// The name of a message's field that is set to `value`.
    Field,
    /// Text that the agent gets to read.
    Print,

    /// A program or a list of words, which `arguments` follow.
    Command,
    /// Standard input for the child whose method this is.
    Feed,
    /// A command line for a shell.
    Line,
    /// A program that is started with arguments of the library's choosing.
    Program,
    /// A program that is only looked for.
    LookFor,
    /// The name of an environment variable that is read.
    Variable,
    /// The name of an environment variable that is set to `value`.
    Export,
    /// A package that is required.
    Requirement,

    /// Source text that is run.
    Evaluate,
    /// The name of a module. The call returns the module.
    Import,
    /// A file of code that is run. The call returns it as a module.
    Load,
    /// A library of machine code.
    Native,
    /// Data that runs code when it is read.
    Unpickle,

    /// Text here has an effect for which there is no name, so the line is a gap.
    Unread,

    // The rest only qualify another role.
    Mode,
    /// That of an HTTP request. A call that is named after one needs none.
    Method,
    /// It makes a request that names no method a POST.
    Body,
    /// If they are not all known, nor is the method.
    Options,
    Port,
    Arguments,
    /// If it is set, a shell reads the command.
    Shell,
    /// A child's standard input.
    Input,
    /// The folder that the call's relative paths start from.
    Folder,
    /// A child's variables.
    Environment,
    Value,
}

/// What a call gives back, as far as reach is concerned.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Returns {
    Nothing,
    /// Something about its arguments, none of which it calls.
    Fact,
    /// Its `value`, or else its first argument.
    First,
    Second,
    /// The object that it was called on.
    Receiver,
    /// The value of the `variable`, or else the `value`.
    Setting,
    /// All the variables.
    Environment,
    /// What was fetched.
    Download,
    /// The process that it starts.
    Child,
    /// The text of the file that it reads.
    Content,
    /// Its argument in another encoding, which is how a target is disguised.
    Decoded,
    /// Its argument as the text of a message.
    Encoded,
    /// The values in its argument.
    Parsed(Format),
    /// An object that is yet to be filled with sections of settings.
    Sections,
    /// The receiver, filled from the file that it reads or else from its argument.
    Filled(Format),
    /// The receiver's entry for a section and a key.
    SectionEntry,

    Home,
    Workspace,
    TemporaryFolder,
    /// A new name in the `scratch` folder.
    TemporaryPath,
    /// A descriptor, and such a name.
    TemporaryPair,
    /// Its argument with a random ending.
    RandomEnding,
    /// Its arguments as one path, which starts afresh at an absolute one.
    ResolvedPath,
    JoinedPath,
    Parent,
    FileName,
    /// Its argument with the values of variables filled in.
    Expanded,
    /// The bare names in a folder.
    Names,
    /// A folder, its folders and its files, for each folder of a tree.
    Walk,
    /// The words of a command line.
    Words,
    /// The command line for a list of words.
    CommandLine,
    /// Its other arguments, with the first between them.
    JoinedText,
    /// Its first argument, with the others in place of `{0}`, `{1}` and so on.
    Formatted,
    /// Its argument, if that is a URL.
    ParsedUrl,
    /// A URL from a base and a reference.
    JoinedUrl,
    /// A URL from a reference and perhaps a base.
    Url,
    /// A URL from a list of its parts.
    UrlFromParts,

    /// Its argument, or else an empty list.
    List,
    /// Its arguments, one list after another.
    Chained,
    Numbered,
    Zipped,
    /// One element of its argument.
    Element,
    /// What its first argument returns for the elements of the second.
    Mapped,
    /// One made of pairs, other dictionaries and keywords.
    Dictionary,
    /// Its first argument, with the fields of the others.
    Merged,
    Entries,
    Keys,
    Values,
    /// A class whose fields are named by the second argument.
    RecordClass,
    /// The default of a data class's field.
    FieldDefault,

    /// A function with some of its arguments.
    Partial,
    /// What its first argument returns for the `arguments`.
    Applied,
    /// The member that the second argument names.
    Member,
    /// Nothing, once the member that the second argument names is set to the third.
    MemberSet,
    Docstring,
    /// The variables of the module that calls it.
    Globals,
    /// A parser of the command line.
    Parser,
    /// A decorator that declares an option.
    OptionDecorator,
    /// What the option that it declares may be.
    OptionValue,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    Json,
    Yaml,
    Toml,
    Ini,
    Dotenv,
}

/// The way to an argument or a part of one: `0`, `"cwd"`, `"2.."`, `"0/1"` or `"proxies/*"`.
#[derive(Debug, Deserialize)]
#[serde(from = "Written")]
pub struct Selector(pub Vec<Step>);

#[derive(Debug)]
pub enum Step {
    At(usize),
    /// `"2.."`: this position and all after it.
    From(usize),
    /// `"last"`.
    Last,
    /// A keyword, or a key of an options object.
    Key(String),
    /// `"self"`: the object that a method is called on.
    Receiver,
    /// `"*"`.
    Every,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Written {
    Position(usize),
    Steps(String),
}

impl From<Written> for Selector {
    fn from(written: Written) -> Self {
        Selector(match written {
            Written::Position(position) => vec![Step::At(position)],
            Written::Steps(steps) => steps.split('/').map(Step::parse).collect(),
        })
    }
}

impl Step {
    fn parse(text: &str) -> Step {
        match (text, text.trim_end_matches("..").parse()) {
            ("*", _) => Step::Every,
            ("self", _) => Step::Receiver,
            ("last", _) => Step::Last,
            (_, Ok(position)) if text.ends_with("..") => Step::From(position),
            (_, Ok(position)) => Step::At(position),
            _ => Step::Key(text.into()),
        }
    }
}
