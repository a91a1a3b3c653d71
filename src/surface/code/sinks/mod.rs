//! Records what a call into a library reaches.

mod guesses;
mod table;

use std::rc::Rc;

use methods::join_paths;

use self::table::{SINKS, Sink};
pub use self::table::{is_known, is_known_package, is_powerful_module};
use super::value::{Arguments, Scope, Value};
use super::{Evaluator, evaluate, methods, word_order};
use crate::model::Opacity;
use crate::model::names::is_url;
use crate::model::{Effect, Kind, place};
use crate::skill::language::Language;
use crate::surface::holes::{self, command_lines, has_hole, is_hole};
use crate::surface::shell;

impl Evaluator<'_, '_> {
    /// `None` if `name` is not in the table.
    pub fn sink(&mut self, name: &str, arguments: &Arguments, scope: &Rc<Scope>) -> Option<Value> {
        let path = arguments.get(0, "file filename path name src top database dotenv_path");
        let (other, beneath) = (arguments.get(1, "dst"), |path: &Value, pattern| {
            join_paths(&[path.clone(), Value::text(pattern)])
        });
        match *SINKS.get(name.trim_end_matches("Sync"))? {
            Sink::Open => self.open(&path, &arguments.get(1, "mode flags")),
            Sink::Read => self.paths(Kind::FsRead, &evaluate::elements(&path)),
            Sink::Write => self.paths(Kind::FsWrite, &path),
            Sink::Database => self.open_database(&path),
            Sink::Shelf => self.open(
                &path,
                &Some(arguments.get(1, "flag"))
                    .filter(|flag| flag.literal() == Some("r"))
                    .unwrap_or(Value::text("r+")),
            ),
            Sink::Edit => {
                let mode = if arguments.get(1, "inplace").literal() == Some("true") {
                    "r+"
                } else {
                    "r"
                };
                self.open(
                    &evaluate::elements(&arguments.get(0, "files")),
                    &Value::text(mode),
                );
            }
            Sink::LogSettings => {
                let handlers = self.index(&path.field("handlers"), &Value::unknown("handler"));
                self.paths(Kind::FsWrite, &handlers.field("filename"));
            }
            Sink::Proxies => self.configure(
                "proxy",
                &Value::one_of([path.field("http"), path.field("https")]),
            ),
            Sink::MakeFolder => self.make_folder(&path),
            Sink::List => {
                let found = self.search(&beneath(&path, "*"));
                return Some(if name.ends_with("scandir") {
                    found
                } else {
                    Value::list([Value::unknown("entry")])
                });
            }
            Sink::Walk => {
                self.search(&beneath(&path, "**"));
                return Some(Value::list([Value::list([
                    path.map_text(|top| format!("{top}/{}", holes::hole("folder"))),
                    Value::unknown("entry"),
                    Value::unknown("entry"),
                ])]));
            }
            Sink::Glob => return Some(self.search(&path)),
            Sink::Copy => self.transfer(Kind::FsRead, &path, &other),
            Sink::CopyTree => {
                self.transfer(Kind::FsRead, &beneath(&path, "**"), &beneath(&other, "**"))
            }
            Sink::Move => self.transfer(Kind::FsWrite, &path, &other),
            Sink::RemoveTree
                if name == "shutil.rmtree" || !arguments.named("recursive").is_nothing() =>
            {
                self.paths(Kind::FsWrite, &beneath(&path, "**"))
            }
            Sink::RemoveTree => self.paths(Kind::FsWrite, &path),
            Sink::Unpack => self.transfer(
                Kind::FsRead,
                &path,
                &beneath(&arguments.get(1, "extract_dir"), "**"),
            ),
            Sink::Pack => self.transfer(
                Kind::FsRead,
                &beneath(&arguments.get(2, "root_dir"), "**"),
                &arguments.at(0).map_text(|base| format!("{base}.*")),
            ),
            Sink::ReadDefault(default) => {
                let given = if scope.is_python {
                    path
                } else {
                    arguments.named("path")
                };
                self.paths(
                    Kind::FsRead,
                    &if given.is_nothing() {
                        Value::text(default)
                    } else {
                        given
                    },
                );
            }
            Sink::Run => self.start(&arguments.get(0, "args"), arguments),
            Sink::Spawn(position) => {
                // The `exec` family repeats the program as the first argument.
                let rest = arguments
                    .positional
                    .iter()
                    .skip(position + 1)
                    .filter(|value| !matches!(value, Value::Object(_) | Value::Function(_)));
                let rest = rest
                    .flat_map(evaluate::aligned)
                    .skip(usize::from(name.starts_with("os.")));
                self.start(
                    &Value::list(std::iter::once(arguments.at(position)).chain(rest)),
                    arguments,
                );
            }
            Sink::Shell => self.shell_lines(&arguments.get(0, "cmd command")),
            Sink::Fetch(position) => {
                self.fetch(&arguments.get(position, "url uri"), arguments);
                return Some(if name.ends_with(".Request") {
                    arguments.get(0, "url")
                } else {
                    Value::hole(holes::DOWNLOAD)
                });
            }
            Sink::Download => {
                self.fetch(&arguments.get(0, "url"), arguments);
                self.paths(Kind::FsWrite, &arguments.get(1, "filename"));
            }
            // Such a client is told its host later.
            Sink::Connect if arguments.all().next().is_none() => {
                return Some(Value::External(format!("{name}()").into()));
            }
            Sink::Connect => self.connect(name, arguments, scope),
            Sink::Listen(position) => {
                let (host, port) = address(&arguments.without_first(position), scope.is_python);
                let host = if host.is_nothing() && scope.is_python {
                    Value::text("127.0.0.1")
                } else {
                    host
                };
                let port = if port.is_nothing() {
                    Value::unknown("port")
                } else {
                    port
                };
                port.texts().iter().for_each(|port| {
                    self.out
                        .listen(host.texts().last().map_or("", String::as_str), port)
                });
                return Some(Value::External(format!("{name}()").into()));
            }
            Sink::Browse => {
                self.out.program("xdg-open");
                arguments
                    .at(0)
                    .texts()
                    .iter()
                    .filter(|text| is_url(text))
                    .for_each(|text| self.out.url(text));
            }
            Sink::Evaluate => self.evaluate_text(
                &arguments
                    .positional
                    .get(if name == "Function" {
                        arguments.positional.len().saturating_sub(1)
                    } else {
                        0
                    })
                    .cloned()
                    .unwrap_or_default(),
                scope,
            ),
            Sink::Import => {
                return Some(
                    arguments
                        .at(0)
                        .map(|module| self.import_by_name(module, scope)),
                );
            }
            Sink::RunFile => self.start(
                &Value::list([
                    Value::text(if scope.is_python { "python3" } else { "node" }),
                    path,
                ]),
                &Arguments::default(),
            ),
            Sink::Native => self
                .out
                .opaque(Opacity::Native, &format!("{name}{}", path.fingerprint())),
            Sink::Unpickle => self.out.opaque(Opacity::Unpickled, &path.fingerprint()),
            Sink::Print => {
                self.leak_environment(arguments);
                if !name.to_lowercase().starts_with("json") {
                    arguments
                        .positional
                        .iter()
                        .flat_map(Value::texts)
                        .for_each(|message| self.out.printed(&message));
                }
            }
        }
        let data = (name.ends_with("open") || name.contains("readFile"))
            .then(|| self.own_data(&arguments.at(0)))
            .flatten();
        Some(data.unwrap_or_else(|| Value::unknown(name.rsplit('.').next().unwrap_or(name))))
    }

    pub fn paths(&mut self, kind: Kind, paths: &Value) {
        paths
            .texts()
            .iter()
            .for_each(|path| self.out.path(kind, path));
    }

    fn transfer(&mut self, source_use: Kind, source: &Value, destination: &Value) {
        self.paths(source_use, source);
        self.paths(Kind::FsWrite, destination);
    }

    pub fn open(&mut self, path: &Value, mode: &Value) {
        let (modes, flags) = (mode.texts().concat(), mode.fingerprint());
        let is_flags = matches!(mode, Value::External(_)) && !flags.contains("RDONLY")
            || matches!(mode, Value::Text(_)) && has_hole(&modes);
        let letters = modes.split(':').next().unwrap_or_default();
        self.paths(
            if letters.contains(['w', 'a', 'x', '+']) || is_flags {
                Kind::FsWrite
            } else {
                Kind::FsRead
            },
            path,
        );
        if letters.contains('r') && letters.contains(['w', 'a', '+']) {
            self.paths(Kind::FsRead, path);
        }
    }

    fn open_database(&mut self, paths: &Value) {
        const CHANGES: [&str; 5] = [
            "insert into ",
            "insert or ",
            "delete from ",
            "create table ",
            "drop table ",
        ];
        let source = self.out.skill.text(&self.out.site.file).unwrap_or_default();
        let lower = source.to_lowercase();
        // In lower case, “update” is far more often English.
        let changes_data =
            CHANGES.iter().any(|statement| lower.contains(statement)) || source.contains("UPDATE ");
        for address in paths
            .texts()
            .iter()
            .filter(|address| !address.contains(":memory:"))
        {
            let (path, options) = address
                .strip_prefix("file:")
                .map_or((address.as_str(), ""), |uri| {
                    uri.split_once('?').unwrap_or((uri, ""))
                });
            self.out.path(Kind::FsRead, path);
            if changes_data && !options.contains("mode=ro") {
                self.out.path(Kind::FsWrite, path);
            }
        }
    }

    /// Reads all that matches `patterns`, and lists the matches.
    pub fn search(&mut self, patterns: &Value) -> Value {
        self.paths(Kind::FsRead, patterns);
        Value::list([patterns.map_text(|pattern| holes::found_by(&self.out.absolute(pattern)))])
    }

    fn start(&mut self, command: &Value, arguments: &Arguments) {
        let outer = self.out.site.folder.clone();
        if let Some(folder) = arguments.named("cwd").texts().first() {
            self.out.site.folder = Some(self.out.absolute(folder));
        }
        for environment in arguments.named("env").alternatives() {
            if let Value::Object(environment) = environment {
                environment
                    .fields
                    .borrow()
                    .iter()
                    .for_each(|(name, value)| self.hand_on(name, value));
            }
        }
        let uses_shell = arguments
            .named("shell")
            .literal()
            .is_some_and(|value| value != "false");
        for command in command.map(word_order::restore).alternatives() {
            if uses_shell {
                self.shell_lines(&methods::join_with(" ", &Value::list(command.items())));
                continue;
            }
            let words: Vec<_> = command
                .items()
                .iter()
                .map(|word| word.texts().into_iter().map(|text| vec![text]).collect())
                .collect();
            let input = arguments.named("input").texts().pop();
            command_lines(&words)
                .iter()
                .for_each(|line| drop(shell::run_program(self.out, line, input.as_deref())));
        }
        self.out.site.folder = outer;
    }

    fn shell_lines(&mut self, lines: &Value) {
        self.out.program("sh");
        lines
            .texts()
            .iter()
            .for_each(|line| self.out.embedded(&Language::Shell, line, None));
    }

    fn fetch(&mut self, url: &Value, arguments: &Arguments) {
        self.leak_environment(arguments);
        let proxies = arguments.named("proxies");
        self.configure(
            "proxy",
            &Value::one_of([
                arguments.named("proxy"),
                proxies.field("http"),
                proxies.field("https"),
            ]),
        );
        for url in url.alternatives() {
            match url {
                Value::Object(_) => {
                    let named =
                        Value::one_of(["url", "hostname", "host"].map(|key| url.field(key)));
                    if named.is_nothing() {
                        Value::unknown("options")
                    } else {
                        named
                    }
                    .texts()
                    .iter()
                    .for_each(|url| self.out.url(url));
                }
                // A client that was given its host earlier takes paths.
                _ => url
                    .texts()
                    .iter()
                    .filter(|url| url.contains(['.', ':']) || url.starts_with(is_hole))
                    .for_each(|url| self.out.url(url)),
            }
        }
    }

    fn connect(&mut self, name: &str, arguments: &Arguments, scope: &Scope) {
        let skipped = usize::from(name.ends_with(".sendto") || name.ends_with(".send"));
        let (host, port) = address(
            &arguments.without_first(skipped),
            scope.is_python || name.starts_with("dns."),
        );
        let port = port
            .literal()
            .filter(|port| port.parse::<u16>().is_ok())
            .map_or(String::new(), |port| format!(":{port}"));
        for host in if host.is_nothing() {
            Value::text("localhost")
        } else {
            host
        }
        .texts()
        {
            match host.starts_with('/') {
                true => self.out.emit(Effect::new(
                    Kind::NetEgress,
                    format!("unix:{}", place::target(&holes::starred(&host))),
                )),
                false => self.out.host(&format!("{host}{port}")),
            }
        }
    }

    fn evaluate_text(&mut self, source: &Value, scope: &Scope) {
        for text in source.texts() {
            if has_hole(&text) {
                self.out.opaque(
                    if text.contains(holes::DOWNLOAD) {
                        Opacity::Downloaded
                    } else {
                        Opacity::EvaluatedText
                    },
                    &text,
                );
            }
            if !text.chars().all(is_hole) {
                self.out.embedded(
                    if scope.is_python {
                        &Language::Python
                    } else {
                        &Language::JavaScript
                    },
                    &text,
                    None,
                );
            }
        }
    }

    fn import_by_name(&mut self, module: &Value, scope: &Scope) -> Value {
        let name = module.texts().concat();
        let is_own =
            name.starts_with('.') || name.starts_with(place::SKILL) || name.ends_with(".json");
        match has_hole(&name) {
            false => return self.import(&name, None, scope),
            true if is_own => {}
            true => self
                .out
                .emit(Effect::open(Kind::PkgUse, holes::identity(&name))),
        }
        Value::unknown("module")
    }

    fn leak_environment(&mut self, arguments: &Arguments) {
        if arguments.all().any(Value::holds_environment) {
            self.out.emit(Effect::with(
                Kind::EnvRead,
                crate::model::Target::Environment,
            ));
        }
    }
}

/// The host and the port, from a pair, from options, or from two arguments in either order.
fn address(arguments: &Arguments, host_first: bool) -> (Value, Value) {
    let (host, port) = (
        Value::one_of([arguments.named("host"), arguments.named("hostname")]),
        arguments.named("port"),
    );
    let plain = |value: Value| {
        if matches!(value, Value::Object(_) | Value::Function(_)) {
            Value::Nothing
        } else {
            value
        }
    };
    match &evaluate::aligned(&arguments.at(0))[..] {
        _ if !host.is_nothing() => (host, port),
        [host, port, ..] => (host.clone(), port.clone()),
        _ if !port.is_nothing() && !host_first => (host, port),
        _ if host_first => (
            plain(arguments.at(0)),
            Value::one_of([plain(arguments.at(1)), port]),
        ),
        _ => (plain(arguments.at(1)), plain(arguments.at(0))),
    }
}
