//! Resolves imports to the skill's own modules, the runtime's, or third-party packages.

use std::rc::Rc;

use super::value::{Scope, Value};
use super::{Evaluator, sinks};
use crate::model::Ecosystem;
use crate::model::Opacity;
use crate::model::{extension, folder_of, listed, place};
use crate::skill::language::{self, Language};
use crate::skill::resolve_link;
use crate::surface::collector::Voice;
use crate::surface::packages;

const PYTHON_MODULES: &str = include_str!("python_stdlib.txt");
const NODE_MODULES: &str = "assert async_hooks buffer child_process cluster console constants crypto dgram \
    diagnostics_channel dns domain events fs http http2 https inspector module net os path perf_hooks process punycode \
    querystring readline repl stream string_decoder timers tls tty url util v8 vm wasi worker_threads zlib bun";
/// Packages whose top level is shared by many distributions.
const PYTHON_NAMESPACES: &str = "google azure";
const SCRIPT_ENDINGS: [&str; 9] = [
    "",
    ".js",
    ".mjs",
    ".cjs",
    ".ts",
    ".tsx",
    ".jsx",
    "/index.js",
    "/index.ts",
];

pub fn is_built_in(module: &str) -> bool {
    listed(PYTHON_MODULES, module) || listed(NODE_MODULES, module)
}

impl Evaluator<'_, '_> {
    pub(super) fn import(&mut self, module: &str, name: Option<&str>, scope: &Scope) -> Value {
        if !scope.is_python {
            return self.import_javascript(module, scope);
        }
        let separator = if module.ends_with('.') { "" } else { "." };
        let submodule = name
            .and_then(|name| self.find_python(&format!("{module}{separator}{name}"), &scope.file));
        let top = module.split('.').next().unwrap_or(module);
        match (submodule, self.find_python(module, &scope.file)) {
            // A package's own name for something wins over its module of that name.
            (Some(path), package) => {
                let package = package
                    .filter(|package| package.ends_with("__init__.py"))
                    .map(|package| self.use_module(&package, scope));
                let own = package.zip(name).and_then(|(package, name)| {
                    if let Value::Module(package) = package {
                        package.own(name)
                    } else {
                        None
                    }
                });
                let module = self.use_module(&path, scope);
                own.unwrap_or(module)
            }
            (None, Some(path)) => {
                let module = self.use_module(&path, scope);
                name.map_or(module.clone(), |name| self.member(&module, name))
            }
            (None, None) if top.is_empty() => Value::unknown(module),
            (None, None) => {
                let full = name.map_or(module.to_owned(), |name| format!("{module}.{name}"));
                if !listed(PYTHON_MODULES, top) && self.find_python(top, &scope.file).is_none() {
                    let depth = if listed(PYTHON_NAMESPACES, top) { 2 } else { 1 };
                    let parts: Vec<_> = full.split('.').take(depth).collect();
                    if parts.len() == depth {
                        packages::imported(self.out, Ecosystem::PYTHON, &parts.join("."));
                    }
                }
                self.external(&full)
            }
        }
    }

    /// The module's file, or its folder with a slash if it is a package without `__init__.py`.
    fn find_python(&self, module: &str, from: &str) -> Option<String> {
        let files = &self.out.skill.files;
        let relative = module.trim_start_matches('.').replace('.', "/");
        let in_folder = |folder: &str| {
            let base = place::join(&format!("/{folder}"), &relative)[1..].to_owned();
            let package = if base.is_empty() {
                base.clone()
            } else {
                format!("{base}/")
            };
            let holds_python = || {
                files
                    .range(package.clone()..)
                    .take_while(|(path, _)| path.starts_with(&package))
                    .any(|(path, _)| path.ends_with(".py"))
            };
            let found = [format!("{base}.py"), format!("{package}__init__.py")]
                .into_iter()
                .find(|path| files.contains_key(path));
            found.or_else(|| holds_python().then(|| package.clone()))
        };
        let mut folders = std::iter::successors(Some(folder_of(from)), |folder| {
            (!folder.is_empty()).then(|| folder_of(folder))
        });
        let top = module.split('.').next().unwrap_or(module);
        match module.len() - module.trim_start_matches('.').len() {
            // A file elsewhere in the skill must not hide what a library is known to do.
            0 if listed(PYTHON_MODULES, top) || sinks::is_known_package(top) => None,
            0 => folders.find_map(in_folder).or_else(|| {
                let endings = [
                    format!("/{relative}.py"),
                    format!("/{relative}/__init__.py"),
                ];
                files
                    .keys()
                    .find(|path| endings.iter().any(|ending| path.ends_with(ending)))
                    .cloned()
            }),
            dots => in_folder(folders.nth(dots - 1)?),
        }
    }

    fn import_javascript(&mut self, module: &str, scope: &Scope) -> Value {
        if crate::model::names::is_url(module) {
            self.out.url(module);
            self.out.opaque(Opacity::Downloaded, module);
            return Value::unknown(module);
        }
        if module.starts_with(['.', '/', '#'])
            || module.starts_with("@/")
            || module.starts_with("~/")
        {
            let base = module
                .strip_prefix("/skill/")
                .map(str::to_owned)
                .or_else(|| resolve_link(&scope.file, module))
                .unwrap_or_default();
            let candidates = SCRIPT_ENDINGS
                .iter()
                .map(|ending| format!("{base}{ending}"))
                .chain([
                    base.replace(".js", ".ts"),
                    base.replace(".mjs", ".mts"),
                    base.replace(".cjs", ".cts"),
                ]);
            let found = candidates
                .into_iter()
                .find(|path| self.out.skill.files.contains_key(path));
            self.out.possible_path(module);
            // `require` runs a file of any name but JSON's.
            if let Some(path) = found.as_ref().filter(|path| {
                language::of(self.out.skill, path).is_none()
                    && !listed("json css scss svg png node", &extension(path))
            }) {
                self.out
                    .reading
                    .disguised
                    .insert(path.clone(), Language::JavaScript);
            }
            if let Some(data) = found
                .as_ref()
                .and_then(|path| self.own_data(&Value::text(place::join(place::SKILL, path))))
            {
                return data;
            }
            return found.map_or_else(
                || Value::unknown(module),
                |path| self.use_module(&path, scope),
            );
        }
        let name = module
            .trim_start_matches("node:")
            .trim_start_matches("npm:");
        let package: Vec<_> = name
            .split('/')
            .take(if name.starts_with('@') { 2 } else { 1 })
            .collect();
        if !module.starts_with("node:")
            && !module.starts_with("bun:")
            && !listed(NODE_MODULES, package[0])
        {
            packages::imported(self.out, Ecosystem::NODE, &package.join("/"));
        }
        self.external(&name.replace('/', "."))
    }

    fn use_module(&mut self, path: &str, importer: &Scope) -> Value {
        self.out
            .reading
            .uses
            .entry(importer.file.to_string())
            .or_default()
            .insert(path.into());
        // Embedded code is often an example; the module itself is read in its own right.
        if self.out.is_embedded() {
            Value::unknown(path)
        } else {
            self.own_module(path)
        }
    }

    pub(super) fn own_module(&mut self, path: &str) -> Value {
        if let Some(scope) = self.modules.get(path) {
            return Value::Module(scope.clone());
        }
        let language = language::of(self.out.skill, path)
            .or_else(|| self.out.reading.disguised.get(path).cloned());
        let language =
            language.filter(|language| !matches!(language, Language::Shell | Language::Other(_)));
        let scope = self.new_module(
            path.into(),
            language == Some(Language::Python) || path.ends_with('/'),
        );
        self.modules.insert(path.into(), scope.clone());
        let source = language
            .zip(self.out.skill.text(path))
            .filter(|_| self.out.reading.outlines.contains_key(path));
        if let Some(Ok(parsed)) =
            source.map(|(language, text)| self.out.cache.script(&language, &text))
        {
            let outer = self.out.site.clone();
            self.out.enter_file(path, Voice::Script);
            self.run_module(&parsed, &scope);
            self.out.site = outer;
        }
        Value::Module(scope)
    }

    pub(super) fn module_member(&mut self, module: &Rc<Scope>, name: &str) -> Value {
        let exported = module
            .own("module")
            .filter(|_| !module.is_python)
            .unwrap_or_default()
            .field("exports");
        match module.own(name).unwrap_or_else(|| exported.field(name)) {
            Value::Nothing if module.is_python => {
                match self.find_python(&format!(".{name}"), &module.file) {
                    Some(path) => self.use_module(&path, module),
                    None => Value::unknown(name),
                }
            }
            Value::Nothing if name == "default" => exported,
            Value::Nothing => Value::unknown(name),
            found => found,
        }
    }
}
