//! The terms in which an entry describes a program.

use serde::Deserialize;

pub use crate::uses::Action;

/// What an option's value or an operand is for. Where two patterns of `settings` fit, the earlier role here wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// It reaches nothing.
    Text,
    /// Nobody says. It counts if it looks like an address or a telling path.
    Unknown,
    /// It does something that cannot be followed, so its line is a gap.
    Unread,

    Read,
    /// A folder, with all that is beneath it.
    ReadTree,
    /// A member of an archive, which may be a file or a folder.
    Pack,
    /// A key that the program logs in with, and does not show.
    Login,
    Write,
    WriteTree,
    Delete,
    DeleteTree,
    MakeFolder,
    /// A file to write, or a folder in which each source gets its own name.
    Destination,
    /// A folder in which each source gets its own name.
    Folder,
    /// Where the operands' relative paths start.
    Directory,
    /// A path whose content version control replaces.
    Rewrite,
    /// `PATH:PLACE`: a path that a container gets to see.
    Mount,
    /// A pattern for the names of files to find.
    NamePattern,

    /// With or without a scheme.
    Url,
    Host,
    /// That of the line's `host`.
    Port,
    /// A port to listen on.
    Listen,
    /// The address on which the line's `listen` does so.
    Interface,
    /// The path of a Unix socket, which is connected to in place of any URL.
    Socket,
    /// `host:path`, a URL, or a local path that is read.
    RemoteSource,
    /// `host:path`, a URL, or a local path that is written.
    RemoteDestination,
    /// A URL, or `user@host:path`.
    Repository,
    /// As `repository`, and what cannot be worked out is taken for one too.
    Origin,
    /// It is sent. With `@` before it, it names a file to send.
    Data,
    /// It is sent as it stands.
    Message,
    /// That of its HTTP requests.
    Method,
    /// Whom its message goes to.
    Recipient,

    /// A program to start, with the rest of the line as its arguments.
    Command,
    /// A command that ends at `;` or `+`, and is started for each thing found.
    EachCommand,
    /// What stands in the command for each line of the input.
    Placeholder,
    /// Text for a shell.
    Shell,
    /// Text for a shell, which is all the rest of the line.
    ShellWords,
    /// Text in the program's own language.
    Code,
    /// As `code`, with the rest of the line as its arguments.
    Inline,
    /// As `code`, which is all the rest of the line.
    CodeWords,
    /// As `code`, in UTF-16 and then in Base64.
    EncodedCode,
    /// A file of code that is run, with the rest of the line as its arguments.
    Script,
    /// A file of code that is loaded.
    CodeFile,
    /// A module that is run, with the rest of the line as its arguments.
    Module,
    /// A module that is loaded.
    Import,

    Package,
    /// A package that is run, with the rest of the line as its arguments.
    Tool,
    /// The package that holds the `tool`.
    Provider,
    /// Where packages come from.
    Index,

    /// The name under which an agent gets a server.
    ServerName,
    /// That server: an address, its settings as JSON, or a command with the rest of the line as its arguments.
    Server,
    /// The tools that an agent may use without asking.
    AgentTools,

    /// The name of a variable that is read.
    Variable,
    /// Every variable is read.
    Environment,
    /// The name of a shell variable that is set.
    Assign,
    /// `KEY=VALUE`, or a key before the operand with its value. The entry's `settings` give the value's role.
    Setting,
    /// Text with a setting on each line.
    Settings,
    SettingsFile,
    /// A name, and then a value.
    Binding,
    /// A name, and then a file that is read.
    FileBinding,

    /// A regular expression for the lines to print.
    Pattern,
    /// What parts the fields of a line, or is taken out of it.
    Separator,
    /// The numbers of the fields to print.
    Fields,
}

impl Role {
    pub fn takes_rest(self) -> bool {
        use Role::*;
        matches!(
            self,
            Command | ShellWords | CodeWords | Inline | Script | Module | Tool | Server
        )
    }

    /// Whether it gives an interpreter something to run.
    pub fn is_code(self) -> bool {
        use Role::*;
        matches!(
            self,
            Code | CodeWords | EncodedCode | Inline | Script | Module
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Trait {
    /// It reaches nothing but the files that it is given, and those are effects of their own.
    Plain,
    /// It raises privileges, persists, opens raw connections or hands out stored secrets.
    Risky,
    /// Its name is enough to tell a command from other text.
    WellKnown,
    /// A shell does it without starting a program.
    NoProcess,
    /// It counts for nothing if all that it deletes is temporary.
    Tidies,
    /// It adds its input to the command that it starts.
    PassesInput,
    /// Its packages have the names of its ecosystem, but come from a registry of its own.
    OwnRegistry,
    /// It goes on to run whatever is typed into it.
    Interactive,
    /// It only says what it would do, so it has no action.
    Rehearses,
    /// It has too many subcommands to list, so where no form has an action, the verb decides.
    GoesByVerb,
    /// The option that the form asks for frees an agent from its usual limits.
    Widens,

    /// It neither shows a file nor runs it.
    Looks,
    /// It is needed to inspect, restore or remove a skill that is blocked.
    Repairs,
    /// It changes no file that it is given in an `unknown` role.
    KeepsFiles,
    /// It starts what follows `--` in a sandbox.
    Confines,
    /// It may put other content anywhere into its checkout.
    Rewrites,
    /// It brings files whose names the line does not give.
    Unpacks,
    InstallsSkill,
    /// It changes what the gate allows.
    Decides,

    /// What it destroys cannot be brought back.
    Irreversible,
    /// The option that the form asks for makes its action graver.
    Graver,
    /// It changes all that is beneath the paths that it writes.
    Sweeps,
    /// It may sweep the whole project without ruining it.
    SparesProject,
    /// It takes SQL.
    Database,

    /// It connects only to ask for something.
    Asks,
    /// Its request carries data.
    Sends,
    /// A word that is not known could make it send.
    MaySend,
    /// It is meant to be given its service's credentials.
    LogsIn,
}

/// What a program prints, as far as that can be told from its line and its input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Prints {
    #[default]
    Unknown,
    Nothing,
    Download,
    Operands,
    /// As `printf` does.
    Format,
    LastOperand,
    WorkingFolder,
    ParentFolder,
    FileName,
    AbsolutePath,
    TemporaryPath,
    /// Paths beneath its operand.
    Found,
    /// Its files, or else its input.
    Content,
    /// Something that it makes of the content.
    Filtered,
    SomeLines,
    MatchingLines,
    Fields,
    /// The content without the characters of its `separator`.
    Remainder,
    /// What its code picks from the content as JSON.
    Selection,
}

/// A small language that is read in place.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Dialect {
    Awk,
    Sed,
    Jq,
}

/// What a builtin does to the shell that runs it.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Builtin {
    /// Nothing beyond the roles of its arguments.
    Nothing,
    /// It runs its command in this same shell.
    Wrap,
    ChangeFolder,
    LeaveFolder,
    Source,
    Evaluate,
    Trap,
    Alias,
    /// It assigns what it would print.
    Print,
    ReadFields,
    ReadLines,
    /// It assigns values that cannot be known.
    Assign,
    Declare,
    Set,
    Shift,
}
