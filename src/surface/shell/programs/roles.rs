//! Hands each argument to the code for its role.

use skillgate_catalogue::programs::{Argument, COMMANDS, CommandLine, Role};

use super::run::Run;
use crate::model::account::Cause;
use crate::model::matching::split_endpoint;
use crate::model::names::{self, is_url};
use crate::model::{Effect, Kind, Target, place};
use crate::surface::holes::{self, is_hole};
use crate::surface::shell::stream::{Stream, Streams};

impl Run<'_, '_> {
    /// Records what the arguments and the input reach, and returns what is printed.
    pub fn read(&mut self) -> Streams {
        let line = self.line;
        for (at, argument) in line.arguments.iter().enumerate() {
            if !self.out.may_go_on(true) {
                break;
            }
            let outer = self.out.site.folder.clone();
            if argument.option.is_none() {
                self.enter_directory();
            }
            let (earlier, next) = (line.arguments[..at].last(), line.arguments.get(at + 1));
            match argument.role {
                Role::Setting => self.setting(argument, next),
                Role::Unknown => self.unknown(argument, earlier),
                _ => self.argument(argument),
            }
            self.out.site.folder = outer;
        }
        self.publishing();
        self.uses();
        self.read_input();
        self.passed_on.take().unwrap_or_else(|| self.output())
    }

    fn enter_directory(&mut self) {
        for folder in self.line.values(Role::Directory) {
            let folder = self.out.with_placeholders_as_holes(folder);
            self.out.site.folder = Some(self.out.absolute(&folder));
        }
    }

    pub(super) fn argument(&mut self, argument: &Argument) {
        use Role::*;
        let value = argument.value;
        match argument.role {
            Text | Port | Interface | Placeholder | Assign | Binding | Pattern | Separator
            | Fields => {}
            Method | Recipient | ServerName | AgentTools => {}
            Message => self.message(value),
            Server => self.server(argument),
            Unknown | Setting => self.unknown(argument, None),
            Unread => self.gap(argument),
            Read | ReadTree | Pack | Login | Write | WriteTree | Delete | DeleteTree
            | MakeFolder | Destination | Folder | Directory | Rewrite | Mount | NamePattern
            | FileBinding => self.file(argument),
            Url | Host | Listen | Socket | RemoteSource | RemoteDestination | Repository
            | Origin | Data => self.address(argument),
            Command | EachCommand | Package | Tool | Provider | Index => self.launch(argument),
            Shell | ShellWords | Code | CodeWords | EncodedCode | Inline | Script | CodeFile
            | Module | Import => {
                self.code(argument);
            }
            Variable => self.out.variable(value),
            Environment => self.environment(),
            Settings => self.settings(value),
            SettingsFile => self.settings_file(argument),
        }
    }

    /// Reads a value that is no word of the line.
    pub(super) fn value(&mut self, role: Role, label: &str, value: &str) {
        self.argument(&Argument {
            option: Some(label.into()),
            role,
            value,
            rest: &[],
        });
    }

    pub(super) fn environment(&mut self) {
        if !self.out.in_documentation() {
            self.out
                .emit(Effect::with(Kind::EnvRead, Target::Environment));
        }
    }

    pub(super) fn gap(&mut self, argument: &Argument) {
        let name = self.line.name.trim_start_matches('$');
        let what = match &argument.option {
            Some(option) => format!("`{name} {option}`"),
            None => format!("`{name}`"),
        };
        let values: Vec<_> = match argument.value {
            "" => self.line.arguments.iter().map(|it| it.value).collect(),
            value => vec![value],
        };
        self.out.gap(Cause::Unknown(what), &values.join(" "));
    }

    fn read_input(&mut self) {
        let role = self.line.input();
        let is_given_code = |it: &Argument| it.role.is_code() && !is_input(it.value);
        if role == Role::Text || self.line.arguments.iter().any(is_given_code) {
            return;
        }
        match self.input {
            Some(input) => {
                input.lose(self.out);
                self.value(role, "-", &input.text);
            }
            None if role == Role::Code => self.out.note_waiting_interpreter(),
            None => {}
        }
    }

    /// A key without its value has that in the next operand.
    fn setting(&mut self, argument: &Argument, next: Option<&Argument>) {
        let pair = match self.line.entry.setting_marks {
            Some((before, end)) => {
                let setting = argument.value.split(end).next().unwrap_or_default();
                setting.split_once(before)
            }
            None => split_setting(argument.value),
        };
        let value = next.filter(|it| it.option.is_none() && it.role == Role::Text);
        match pair.or(value.map(|it| (argument.value, it.value))) {
            Some((key, value)) => self.apply_setting(key, value),
            None => self.unknown(argument, None),
        }
    }

    fn apply_setting(&mut self, key: &str, value: &str) {
        self.value(self.line.entry.role_of_setting(key, value), key, value);
    }

    fn settings(&mut self, text: &str) {
        for line in text.lines().filter(|line| !line.starts_with('#')) {
            let line = line.trim().trim_start_matches('-');
            match split_setting(line).filter(|_| !is_url(line)) {
                Some((key, value)) => self.apply_setting(key, value.trim_matches('"')),
                None => self.value(Role::Unknown, "-", line),
            }
        }
    }

    fn settings_file(&mut self, argument: &Argument) {
        self.out.path(Kind::FsRead, argument.value);
        let is_stated = |it: &Stream| !it.text.starts_with(is_hole);
        match self.content_of(argument.value).filter(is_stated) {
            Some(content) => {
                content.follow(self.out);
                self.settings(&content.text);
            }
            None => self.gap(argument),
        }
    }

    /// The arguments of a script, or of anything else that has no entry.
    pub(super) fn hand_over(&mut self, words: &[String]) {
        Run::new(self.out, &CommandLine::of("", words), None).read();
    }

    /// In documentation, an address given to some program is usually an example of what to give it.
    fn unknown(&mut self, argument: &Argument, earlier: Option<&Argument>) {
        let value = argument.value;
        let switch = earlier.filter(|it| it.value.is_empty());
        let option = argument.option.as_ref();
        let option = option.or(switch.and_then(|it| it.option.as_ref()));
        let is_said_to_be_host = option.is_some_and(|name| COMMANDS.host_options.has(name));
        let is_guessed = !self.out.in_documentation() && !self.out.is_agents_own();
        if is_url(value) && self.out.in_documentation() {
            self.out.mention_url(value);
        } else if is_url(value) {
            self.out.url(value);
        } else if is_guessed && !self.line.is_catalogued() && is_host(value, is_said_to_be_host) {
            self.out.host(value);
        } else if is_guessed && place::is_outside(value) && !value.contains([' ', ':']) {
            self.out.path(Kind::FsRead, value);
        } else {
            self.out.possible_path(value);
        }
    }
}

pub(super) fn is_input(path: &str) -> bool {
    matches!(path, "-" | "/dev/stdin")
}

fn split_setting(text: &str) -> Option<(&str, &str)> {
    let (key, value) = text.split_once(['=', ' ', '\t'])?;
    Some((key, value.trim_start_matches([' ', '=']).trim()))
}

/// An address that names this machine is more often one to listen on, and one with a path is a package or an image.
fn is_host(value: &str, is_said_to_be_one: bool) -> bool {
    let host = split_endpoint(value).0;
    let looks_so = match is_said_to_be_one {
        true => host.contains('.') && !host.contains(' ') && !holes::has_hole(host),
        false => names::is_bare_host(value),
    };
    looks_so && !value.contains('/') && !names::is_loopback(host) && host != "0.0.0.0"
}
