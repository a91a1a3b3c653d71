//! Follows the code that a call runs, imports or requires.

use crate::model::names::is_url;
use crate::model::{Ecosystem, Effect, Kind, Opacity, place};
use crate::surface::code::runtime::Runtime;
use crate::surface::code::state::Evaluator;
use crate::surface::code::value::{Scope, Value};
use crate::surface::holes::{self, has_hole, is_hole, starred};
use crate::surface::packages;

impl Evaluator<'_, '_> {
    pub fn evaluate_text(&mut self, source: &Value) {
        for text in source.texts() {
            if text.contains(holes::DOWNLOAD) {
                self.out.opaque(Opacity::Downloaded, &text);
            } else if has_hole(&text) {
                self.out.opaque(Opacity::EvaluatedText, &text);
            }
            if !text.chars().all(is_hole) {
                self.out.embedded(&self.runtime.language(), &text, None);
            }
        }
    }

    pub fn import_by_name(&mut self, module: &Value, scope: &Scope) -> Value {
        let name = module.texts().concat();
        if !has_hole(&name) {
            return self.import(&name, None, scope);
        }

        if name.starts_with('.') || name.starts_with(place::SKILL) || name.ends_with(".json") {
            self.out.excuse(
                &format!("importing {}", starred(&name)),
                "it is data, or a module that is read anyway",
            );
        } else {
            self.out
                .emit(Effect::open(Kind::PkgUse, holes::identity(&name)));
        }
        Value::unknown("module")
    }

    /// Runs the file at `path` as code, whatever it is called.
    pub fn load(&mut self, path: &str, scope: &Scope) -> Value {
        if is_url(path) {
            return self.import(path, None, scope);
        }
        if let Some(file) = self.out.own_file(path) {
            return self.use_as_code(&file, scope);
        }

        self.out.path(Kind::FsRead, path);
        let target = match path.chars().all(is_hole) {
            true => "a file that is named at run time".into(),
            false => place::target(&starred(&self.out.absolute(path))),
        };
        self.unknown(&format!("the code in {target}"), path);
        Value::unknown("module")
    }

    pub fn require(&mut self, requirements: &Value) {
        let ecosystem = match self.runtime {
            Runtime::Python => Ecosystem::PYTHON,
            Runtime::Node => Ecosystem::NODE,
            Runtime::PowerShell => Ecosystem::POWERSHELL,
        };
        for requirement in requirements
            .alternatives()
            .iter()
            .filter_map(Value::literal)
        {
            packages::required(self.out, ecosystem, requirement, None);
        }
    }
}
