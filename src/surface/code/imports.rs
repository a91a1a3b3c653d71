//! Resolves imports to the skill's own modules, the runtime's, or third-party packages.

use std::rc::Rc;

use skillgate_catalogue::conventions::CONVENTIONS;
use skillgate_catalogue::libraries::{Format, Kind};

use super::runtime::{self, Runtime};
use super::state::Evaluator;
use super::value::{Scope, Value};
use crate::model::names::is_url;
use crate::model::{self, Ecosystem, Opacity, extension, folder_of, place};
use crate::skill::language::{self, Language};
use crate::skill::resolve_link;
use crate::surface::collector::Voice;
use crate::surface::packages;

impl Evaluator<'_, '_> {
    pub fn import(&mut self, module: &str, name: Option<&str>, scope: &Scope) -> Value {
        if !self.is_python() {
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
                let kind = self.runtime.kind(top);
                if !kind.is_standard() && self.find_python(top, &scope.file).is_none() {
                    self.packages.insert(top.into());
                    let depth = if kind == Kind::Namespace { 2 } else { 1 };
                    let parts: Vec<_> = full.split('.').take(depth).collect();
                    if parts.len() == depth {
                        packages::imported(self.out, Ecosystem::PYTHON, &parts.join("."));
                    }
                }
                self.dotted(&full)
            }
        }
    }

    /// Part by part, since each may be another name for something.
    fn dotted(&mut self, name: &str) -> Value {
        let mut parts = name.split('.');
        let mut value = self.external(parts.next().unwrap_or(name));
        for part in parts {
            value = self.member(&value, part);
        }
        value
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
            0 if self.runtime.kind(top).is_standard() => None,
            0 if self.runtime.library(top).is_some() => {
                in_folder(folder_of(from)).filter(|path| !path.ends_with('/'))
            }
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
        if is_url(module) {
            self.out.url(module);
            self.out.opaque(Opacity::Downloaded, module);
            return Value::unknown(module);
        }
        if module.starts_with("data:") {
            self.out.opaque(Opacity::EvaluatedText, module);
            return Value::unknown(module);
        }
        if module.starts_with(['.', '/', '#'])
            || module.starts_with("@/")
            || module.starts_with("~/")
        {
            return self.import_file(module, scope);
        }
        // Some modules of the runtime go only by their prefixed name.
        let name = match self.runtime.library(module) {
            Some(_) => module,
            None => module
                .trim_start_matches("node:")
                .trim_start_matches("npm:"),
        };
        let package: Vec<_> = name
            .split('/')
            .take(if name.starts_with('@') { 2 } else { 1 })
            .collect();
        let package = package.join("/");
        let is_standard = !package.contains('.') && self.runtime.kind(&package).is_standard();
        if !is_standard && !module.starts_with("node:") && !module.starts_with("bun:") {
            packages::imported(self.out, Ecosystem::NODE, &package);
        }
        self.packages.insert(runtime::top(&package).into());
        self.dotted(&format!(
            "{package}{}",
            name[package.len()..].replace('/', ".")
        ))
    }

    fn import_file(&mut self, module: &str, scope: &Scope) -> Value {
        self.out.possible_path(module);
        let Some(path) = self.find_javascript(module, &scope.file) else {
            if module.starts_with('/') && extension(module) != "json" {
                self.out.path(model::Kind::FsRead, module);
                self.unknown(&format!("the code in {}", place::target(module)), "");
            }
            return Value::unknown(module);
        };
        match extension(&path).as_str() {
            "json" => {
                let text = self.content(&Value::text(place::join(place::SKILL, &path)), module);
                self.parsed(Format::Json, &text, "require")
            }
            other if CONVENTIONS.imported_assets.has(other) => self.use_module(&path, scope),
            _ => self.use_as_code(&path, scope),
        }
    }

    fn find_javascript(&self, module: &str, from: &str) -> Option<String> {
        let base = match place::with_skill_link(module).strip_prefix("/skill/") {
            Some(path) => path.to_owned(),
            None => resolve_link(from, module)?,
        };
        let mut candidates: Vec<_> = CONVENTIONS
            .module_endings
            .iter()
            .map(|ending| format!("{base}{ending}"))
            .collect();
        candidates.push(format!("{base}.json"));
        if let Some((stem, ending)) = base.rsplit_once('.') {
            candidates.extend(
                CONVENTIONS
                    .compiled_from
                    .get(ending)
                    .map(|source| format!("{stem}.{source}")),
            );
        }
        candidates
            .into_iter()
            .find(|path| self.out.skill.files.contains_key(path))
    }

    /// The runtime runs the file, whatever its name says.
    pub fn use_as_code(&mut self, path: &str, importer: &Scope) -> Value {
        if language::of(self.out.skill, path).is_none() {
            self.out
                .reading
                .disguised
                .insert(path.into(), self.runtime.language());
        } else if self.language_of(path).is_none() {
            let text = self.out.skill.text(path).unwrap_or_default();
            self.unknown(
                &format!("{path}, run by another language's interpreter,"),
                &text,
            );
        }
        self.use_module(path, importer)
    }

    /// `None` if the file is no script of this runtime.
    pub fn language_of(&self, path: &str) -> Option<Language> {
        let language = language::of(self.out.skill, path)
            .or_else(|| self.out.reading.disguised.get(path).cloned());
        language.filter(|language| Runtime::of(language) == Some(self.runtime))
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

    pub fn own_module(&mut self, path: &str) -> Value {
        if let Some(scope) = self.modules.get(path) {
            return Value::Module(scope.clone());
        }
        let language = self.language_of(path);
        let scope = self.new_module(path.into());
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

    pub fn module_member(&mut self, module: &Rc<Scope>, name: &str) -> Value {
        let exported = module
            .own("module")
            .filter(|_| !self.is_python())
            .unwrap_or_default()
            .field("exports");
        match module.own(name).unwrap_or_else(|| exported.field(name)) {
            Value::Nothing if self.is_python() => {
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
