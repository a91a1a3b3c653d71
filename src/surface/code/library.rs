//! Functions and constants of the runtimes that build values and reach nothing themselves.

use std::rc::Rc;

use super::evaluate::{aligned, elements};
use super::methods::{self, join_paths};
use super::value::{Arguments, Class, Object, Scope, Value};
use super::{Evaluator, imports};
use crate::model::Ecosystem;
use crate::model::names::is_url;
use crate::model::place::{self, Root};
use crate::model::{Effect, Kind, file_name, listed};
use crate::surface::holes::{self, has_hole, is_hole, parent};
use crate::surface::packages;
use crate::surface::shell;

/// Return their first argument, as far as reach is concerned.
const TRANSPARENT: &str = "str String int Number parseInt list tuple set frozenset sorted iter Array.from Set \
    Promise.resolve Promise.all Object.freeze os.fspath os.fsdecode os.path.abspath os.path.realpath os.path.normpath \
    os.path.expanduser path.normalize shlex.quote pipes.quote textwrap.dedent copy.copy copy.deepcopy \
    structuredClone itertools.islice dict.fromkeys contextlib.closing url.fileURLToPath url.pathToFileURL \
    util.promisify tqdm.tqdm functools.lru_cache encodeURI string.Template collections.deque Request";
const JOINS_PATHS: &str = "os.path.join pathlib.Path pathlib.PurePath pathlib.PosixPath posixpath.join path.resolve path.posix.join";
/// Their results are identified by all that goes into them, since they are how a target is disguised.
const DECODERS: &str = "bytes bytearray chr fromhex unhexlify b64decode b32decode b85decode a85decode \
    urlsafe_b64decode decode decompress reversed atob from fromCharCode unescape unquote decodeURIComponent loads";
/// Longer names are chains of calls on some library's objects, which tell us nothing more.
const MAX_NAME_PARTS: usize = 6;

impl Evaluator<'_, '_> {
    /// The value of a dotted name from outside the skill.
    pub(super) fn external(&mut self, name: &str) -> Value {
        let bare = [
            "builtins.",
            "__builtins__.",
            "globalThis.",
            "global.",
            "window.",
        ]
        .iter()
        .find_map(|prefix| name.strip_prefix(prefix));
        let own_path = || format!("{}/{}", place::SKILL, self.out.site.file);
        match bare.unwrap_or(name) {
            "sys.executable" => Value::text("python3"),
            "process.execPath" => Value::text("node"),
            "os.sep" | "os.path.sep" | "path.sep" => Value::text("/"),
            "sys.argv" | "process.argv" | "Bun.argv" | "Deno.args" => Value::hole(holes::ARGUMENT),
            "os.devnull" => Value::text("/dev/null"),
            "import.meta.url" | "import.meta.filename" => Value::text(own_path()),
            "import.meta.dirname" | "import.meta.dir" => Value::text(parent(&own_path())),
            "os.environb" | "posix.environ" => Value::External("os.environ".into()),
            "Bun.env" | "Deno.env" => Value::External("process.env".into()),
            "fs.promises" | "fs-extra" => Value::External("fs".into()),
            name if name.matches('.').count() >= MAX_NAME_PARTS => {
                Value::unknown(name.rsplit('.').next().unwrap_or(name))
            }
            name => Value::External(name.into()),
        }
    }

    pub(super) fn call_external(
        &mut self,
        name: &str,
        arguments: &Arguments,
        scope: &Rc<Scope>,
    ) -> Value {
        if let Some(result) = self
            .build(name, arguments, scope)
            .or_else(|| self.sink(name, arguments, scope))
        {
            return result;
        }
        let (package, last) = (
            name.split(['.', '(']).next().unwrap_or(name),
            name.rsplit('.').next().unwrap_or(name),
        );
        let is_third_party = name.contains('.')
            && !imports::is_built_in(package)
            && package.starts_with(char::is_lowercase);
        self.guess_reach(name, arguments, is_third_party);
        self.call_back(arguments, scope);
        match last {
            _ if arguments
                .all()
                .any(|value| value.fingerprint().contains(holes::DOWNLOAD))
                && listed(DECODERS, last) =>
            {
                Value::hole(holes::DOWNLOAD)
            }
            _ if listed(DECODERS, last) => Value::unknown(&format!(
                "{last}({})",
                Value::list(arguments.positional.clone()).fingerprint()
            )),
            "get" => Value::one_of([
                Value::External(format!("{name}()").into()),
                arguments.get(1, "default fallback"),
            ]),
            _ => self.external(&format!("{name}()")),
        }
    }

    fn build(&mut self, name: &str, arguments: &Arguments, scope: &Rc<Scope>) -> Option<Value> {
        let first = arguments.at(0);
        let temporary = || {
            let folder = Some(arguments.named("dir")).filter(|folder| !folder.is_nothing());
            join_paths(&[
                folder.unwrap_or(Value::text(place::TEMPORARY)),
                Value::hole(holes::TEMPORARY),
            ])
        };
        Some(match name {
            "list" | "set" | "Set" | "Array" | "collections.deque" if first.is_nothing() => {
                Value::list([])
            }
            "json.load" | "json.loads" | "JSON.parse" | "yaml.safe_load" | "yaml.load"
            | "tomllib.load" | "tomllib.loads"
                if matches!(first, Value::Object(_) | Value::List(_)) =>
            {
                first
            }
            _ if listed(TRANSPARENT, name) => first,
            _ if listed(JOINS_PATHS, name) && first.is_nothing() => Value::text("."),
            _ if listed(JOINS_PATHS, name) => join_paths(&arguments.positional),
            // Unlike Python's, this does not start afresh at an absolute part.
            "path.join" => methods::join_with("/", &Value::list(arguments.positional.clone())),
            "os.path.dirname" | "path.dirname" => first.map_text(parent),
            "os.path.basename" | "path.basename" => first.map_text(|path| file_name(path).into()),
            "pathlib.Path.home" | "os.homedir" => Value::text(self.out.places.home.as_str()),
            "pathlib.Path.cwd" | "os.getcwd" | "process.cwd" => {
                Value::text(self.out.places.workspace.as_str())
            }
            "tempfile.gettempdir" | "os.tmpdir" => Value::text(place::TEMPORARY),
            "tempfile.mkstemp" => Value::list([Value::text("3"), temporary()]),
            "tempfile.mkdtemp"
            | "tempfile.mktemp"
            | "tempfile.TemporaryDirectory"
            | "tempfile.NamedTemporaryFile" => temporary(),
            "fs.mkdtemp" | "fs.mkdtempSync" => {
                first.map_text(|prefix| format!("{prefix}{}", holes::TEMPORARY))
            }
            "os.path.expandvars" => Value::from_texts(
                first
                    .texts()
                    .iter()
                    .flat_map(|text| shell::expand(self.out, text))
                    .collect::<Vec<_>>(),
            ),
            "os.getenv" => Value::one_of([
                self.read_variable(&arguments.get(0, "key")),
                arguments.get(1, "default"),
            ]),
            "shutil.which" => {
                let is_named = |program: &&String| !has_hole(program);
                first.texts().iter().filter(is_named).for_each(|program| {
                    self.out
                        .mention(Effect::new(Kind::ProcExec, file_name(program)))
                });
                first
            }
            "shlex.split" => first.map(|line| match line.texts().concat() {
                line if line.chars().all(is_hole) => Value::text(line),
                line => Value::list(
                    shlex::split(&line)
                        .unwrap_or_default()
                        .into_iter()
                        .map(Value::text),
                ),
            }),
            "shlex.join" => methods::join_with(" ", &first),
            "urllib.parse.urljoin" => join_url(&first, &arguments.at(1)),
            "URL" | "url.URL" if arguments.positional.len() > 1 => {
                join_url(&arguments.at(1), &first)
            }
            "URL" | "url.URL" => first,
            "urllib.parse.urlparse" | "urllib.parse.urlsplit"
                if first.texts().iter().any(|text| is_url(text)) =>
            {
                first
            }
            "urllib.parse.urlunparse" | "urllib.parse.urlunsplit" => {
                first.map(|parts| match &parts.items()[..] {
                    [_, host, ..] => host.map_text(|host| format!("https://{host}/")),
                    _ => parts.clone(),
                })
            }
            "sys.exit" | "exit" | "process.exit" => Value::Nothing,
            "os.chdir" | "process.chdir" => {
                // The way back is often out of sight, and must not make a write to the workspace pass for a temporary one.
                let leads_out = |folder: &String| {
                    !folder.starts_with(is_hole)
                        && matches!(
                            place::root(&place::target(folder)),
                            Root::Home | Root::Elsewhere
                        )
                };
                self.out.site.folder = first
                    .texts()
                    .iter()
                    .map(|folder| self.out.absolute(folder))
                    .find(leads_out);
                Value::Nothing
            }
            "collections.namedtuple" => record_class(&arguments.at(1)),
            "Map" if matches!(first, Value::List(_)) => {
                let map = Object::default();
                for pair in first.items() {
                    let (keys, value) = (
                        self.index(&pair, &Value::text("0")),
                        self.index(&pair, &Value::text("1")),
                    );
                    keys.texts()
                        .iter()
                        .for_each(|key| map.add(key, value.clone()));
                }
                Value::Object(Rc::new(map))
            }
            "Object.assign" if let Value::Object(target) = &first => {
                arguments.positional[1..]
                    .iter()
                    .for_each(|source| target.update(source));
                Value::one_of(
                    arguments
                        .positional
                        .iter()
                        .filter(|source| !matches!(source, Value::Object(_)))
                        .cloned()
                        .chain([first.clone()]),
                )
            }
            // A method of paths, called through its class.
            _ if let (Some(method), Value::Text(path)) =
                (name.strip_prefix("pathlib.Path."), &first) =>
            {
                return self.text_method(path, method, &arguments.without_first(1));
            }
            "dict" | "Object.assign" | "Object.fromEntries" if !first.is_nothing() => {
                Value::one_of(arguments.positional.clone())
            }
            "dict"
            | "Map"
            | "types.SimpleNamespace"
            | "collections.defaultdict"
            | "collections.OrderedDict" => Object::with_fields(arguments.keywords.iter().cloned()),
            "Object.entries" | "Object.values" | "Object.keys" => {
                first.map(|object| match object {
                    Value::Object(object) => self
                        .object_method(object, &name["Object.".len()..], arguments)
                        .unwrap_or_default(),
                    other => Value::list([elements(other)]),
                })
            }
            "enumerate" => Value::list([Value::list([Value::unknown("index"), elements(&first)])]),
            "zip" => Value::list([Value::list(arguments.positional.iter().map(elements))]),
            "next" | "min" | "max" | "random.choice" => {
                Value::one_of([elements(&first), arguments.at(1)])
            }
            "map" => self.map_over(&first, &arguments.at(1), scope),
            "filter" => arguments.at(1),
            "itertools.chain" => Value::list(arguments.positional.iter().flat_map(aligned)),
            "typing.cast" => arguments.at(1),
            "dataclasses.field" => Value::one_of([
                arguments.named("default"),
                self.call_value(
                    &arguments.named("default_factory"),
                    &Arguments::default(),
                    scope,
                ),
            ]),
            "functools.partial" if arguments.positional.len() == 1 => first,
            "getattr" => Value::one_of([
                first.map(|owner| match arguments.at(1).literal() {
                    Some(name) => self.member(owner, name),
                    None => self.index(owner, &arguments.at(1)),
                }),
                arguments.at(2),
            ]),
            "setTimeout" | "setInterval" | "setImmediate" | "process.nextTick"
            | "Reflect.apply" => {
                let own = if listed("setImmediate process.nextTick", name) {
                    1
                } else {
                    2
                };
                let passed: Vec<_> = arguments
                    .positional
                    .iter()
                    .skip(own)
                    .flat_map(aligned)
                    .collect();
                if passed.is_empty() {
                    return None;
                }
                self.call_value(&first, &Arguments::of(passed), scope)
            }
            "module.createRequire" => Value::External("require".into()),
            "click.option" | "click.argument" | "typer.Option" | "typer.Argument" => {
                self.decorating_option(name, arguments)
            }
            "setuptools.setup" => {
                let extras =
                    self.index(&arguments.named("extras_require"), &Value::unknown("extra"));
                let lists = Value::one_of([
                    arguments.named("install_requires"),
                    arguments.named("setup_requires"),
                    extras,
                ]);
                for requirement in elements(&lists)
                    .alternatives()
                    .iter()
                    .filter_map(Value::literal)
                {
                    packages::required(self.out, Ecosystem::PYTHON, requirement);
                }
                Value::Nothing
            }
            "argparse.ArgumentParser" => Value::Parser("".into()),
            _ if name.ends_with(".map")
                && matches!(first, Value::Function(_) | Value::External(_))
                && arguments.positional.len() == 2 =>
            {
                self.map_over(&first, &arguments.at(1), scope)
            }
            _ => return None,
        })
    }
}

/// A class that takes these fields, given as a list or as one string.
fn record_class(fields: &Value) -> Value {
    let names = fields
        .items()
        .iter()
        .flat_map(Value::texts)
        .collect::<Vec<_>>()
        .join(" ");
    let declared: Vec<_> = names
        .split([' ', ','])
        .filter(|name| !name.is_empty())
        .map(Into::into)
        .collect();
    Value::Object(Rc::new(Object {
        class: Some(Class {
            declared: declared.into(),
            ..Class::default()
        }),
        ..Object::default()
    }))
}

fn join_url(base: &Value, reference: &Value) -> Value {
    reference.map(|reference| match reference.texts().concat() {
        absolute if absolute.contains("://") => Value::text(absolute),
        relative => base.map_text(|base| {
            if base.starts_with('/') {
                holes::join_path(&parent(base), &relative)
            } else {
                format!("{base}/{relative}")
            }
        }),
    })
}
