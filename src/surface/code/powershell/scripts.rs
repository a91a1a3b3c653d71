//! Follows dot-sourced scripts and imported modules.

use std::rc::Rc;

use skillgate_catalogue::cmdlets::POWERSHELL;

use super::binding::{Given, as_words};
use super::paths::with_slashes;
use crate::model::{Ecosystem, extension, file_name};
use crate::skill::Skill;
use crate::skill::language::Language;
use crate::surface::code::state::Evaluator;
use crate::surface::code::value::{Scope, Value};
use crate::surface::collector::Voice;
use crate::surface::holes::DOWNLOAD;
use crate::surface::packages;
use crate::surface::syntax::ir::Pattern;

/// Beyond so many, a library is no longer read anew for each script that loads it.
const MAX_INCLUSIONS: usize = 128;
const MAX_INCLUSION_DEPTH: usize = 8;

/// A library is read as part of the script that loads it, which sets its variables; so it must come later.
pub fn in_reading_order(skill: &Skill, paths: &mut [&str]) {
    let mut loading = String::new();
    for text in paths.iter().filter_map(|path| skill.text(path)) {
        let lines = text.lines().map(str::trim_start);
        loading.extend(lines.filter(|line| line.starts_with(". ") || line.contains("-Module")));
    }
    paths.sort_by_key(|path| loading.contains(file_name(path)));
}

impl Evaluator<'_, '_> {
    /// `. NAME` runs a script in the current scope, and anything else as `&` does.
    pub(super) fn source(&mut self, name: &str, given: &[Given], scope: &Rc<Scope>) -> Value {
        let path = with_slashes(name);
        if !matches!(extension(&path).as_str(), "ps1" | "psm1") {
            return self.named_command(name, given, None, scope);
        }
        if !given.is_empty() {
            self.run_native(&[vec![Value::text(name)], as_words(given)].concat(), None);
        }
        self.include(&path, scope);
        Value::Nothing
    }

    pub(super) fn import_module(&mut self, name: &str, scope: &Rc<Scope>) {
        let path = with_slashes(name);
        if path.contains('/') || extension(&path).starts_with("ps") || extension(&path) == "dll" {
            // A manifest or a folder goes by the name of the module in it.
            let stem = path.trim_end_matches(".psd1");
            let modules = [
                format!("{stem}.psm1"),
                format!("{stem}/{}.psm1", file_name(stem)),
            ];
            let own = modules.iter().find(|it| self.out.own_file(it).is_some());
            self.include(own.unwrap_or(&path), scope);
        } else if !POWERSHELL.is_own_module(name) {
            packages::required(self.out, Ecosystem::POWERSHELL, name, None);
        }
    }

    fn include(&mut self, path: &str, scope: &Rc<Scope>) {
        if self.run_if_written(path) {
            return;
        }
        let own = self.out.own_file(path);
        let is_readable = |file: &String| {
            self.language_of(file).is_some() && self.out.reading.outlines.contains_key(file)
        };
        let has_room = self.inclusions < MAX_INCLUSIONS
            && scope.chain().count() < MAX_INCLUSION_DEPTH
            && !self.out.is_embedded();
        let loaded = match own.filter(is_readable).filter(|_| has_room) {
            Some(file) => self.run_within(&file, scope),
            None if self.out.in_documentation() => return,
            None => self.load(path, scope),
        };
        self.bind(&Pattern::Everything, loaded, scope);
    }

    fn run_within(&mut self, file: &str, scope: &Rc<Scope>) -> Value {
        let text = self.out.skill.text(file).unwrap_or_default();
        let Ok(parsed) = self.out.cache.script(&Language::PowerShell, &text) else {
            return Value::Nothing;
        };
        if scope.chain().any(|outer| &*outer.file == file) {
            return Value::Nothing;
        }
        self.inclusions += 1;
        let reading = &mut self.out.reading;
        reading.sourced.insert(file.into());
        let used = reading.uses.entry(scope.file.to_string()).or_default();
        used.insert(file.into());
        let inner = Rc::new(Scope {
            parent: Some(scope.clone()),
            file: file.into(),
            ..Scope::default()
        });
        let outer = self.out.site.clone();
        self.out.enter_file(file, Voice::Script);
        self.run_module(&parsed, &inner);
        self.out.site = outer;
        Value::Module(inner)
    }

    /// Runs a script that was downloaded or written earlier. Returns whether `path` is one.
    pub(super) fn run_if_written(&mut self, path: &str) -> bool {
        let written = self.out.written_to(path);
        let text = written.or(path.contains(DOWNLOAD).then(|| DOWNLOAD.into()));
        text.map(|text| self.evaluate_text(&Value::text(text)))
            .is_some()
    }
}
