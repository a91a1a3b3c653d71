//! Follows a script into its functions, traps, evaluated text and sourced files.

use tree_sitter::Node;

use super::{Function, Shell, Texts};
use crate::model::Kind;
use crate::model::Opacity;
use crate::skill::language::Language;
use crate::surface::collector::Voice;
use crate::surface::holes::{self, has_hole, hole};
use crate::surface::syntax::Body;

const MAX_CALL_DEPTH: usize = 12;

impl<'c, 'a> Shell<'c, 'a> {
    pub(super) fn define(&mut self, node: Node) {
        let Some((name, body)) = node
            .child_by_field_name("name")
            .zip(node.child_by_field_name("body"))
        else {
            return;
        };
        let name = self.text(name);
        let function = Function {
            script: self.script.clone(),
            file: self.out.site.file.clone(),
            range: body.byte_range(),
        };
        // A definition that is replaced must still be read.
        if let Some(replaced) = self
            .functions
            .insert(name.clone(), function)
            .filter(|earlier| earlier.range != body.byte_range())
        {
            let alias = format!("{name} {}", replaced.range.start);
            self.functions.insert(alias.clone(), replaced);
            self.never_called.push(alias);
        }
        self.never_called.push(name);
    }

    pub(super) fn call(&mut self, name: &str, arguments: Vec<String>) -> Texts {
        let Some(function) = self.functions.get(name).cloned() else {
            return Vec::new();
        };
        let Body::Shell(tree) = &function.script.body else {
            return Vec::new();
        };
        self.never_called.retain(|other| other != name);
        if self.fuel == 0 || self.running.len() >= MAX_CALL_DEPTH {
            self.out.opaque(Opacity::DeepCall, &arguments.concat());
            return vec![hole(name).into()];
        }
        let body = tree
            .root_node()
            .named_descendant_for_byte_range(function.range.start, function.range.end);
        let outer = (
            std::mem::replace(&mut self.script, function.script.clone()),
            self.arguments.replace(arguments),
            self.out.site.clone(),
        );
        self.out.site.file = function.file.clone();
        self.running.push(name.into());
        let conditions = std::mem::take(&mut self.conditions);
        let before = (conditions > 0).then(|| self.variables.clone());
        let outer_locals = std::mem::take(&mut self.shadowed);
        let printed = body.map_or(Vec::new(), |body| self.statement(body, None));
        // A name that only the function has is kept, for its traps.
        let shadowed = std::mem::replace(&mut self.shadowed, outer_locals);
        self.variables.extend(
            shadowed
                .into_iter()
                .rev()
                .filter_map(|(name, outside)| Some((name, outside?))),
        );
        self.conditions = conditions;
        // What a conditional call assigned may also not have been assigned.
        for (name, earlier) in before
            .into_iter()
            .flatten()
            .filter(|(name, earlier)| self.variables.get(name) != Some(earlier))
            .collect::<Vec<_>>()
        {
            self.set(name, earlier);
        }
        self.running.pop();
        let folder = self.out.site.folder.take();
        (self.script, self.arguments, self.out.site) = outer;
        self.out.site.folder = folder;
        printed
    }

    pub(super) fn run_traps(&mut self) {
        for (site, action) in std::mem::take(&mut self.traps) {
            let outer = std::mem::replace(&mut self.out.site, site);
            self.run_here(&action);
            self.out.site = outer;
        }
    }

    pub(super) fn run_text(&mut self, text: &str) {
        if has_hole(text) {
            self.out.opaque(
                if text.contains(holes::DOWNLOAD) {
                    Opacity::Downloaded
                } else if self.out.in_documentation() {
                    Opacity::EvaluatedOutput
                } else {
                    Opacity::EvaluatedText
                },
                text,
            );
        }
        self.run_here(text);
    }

    /// Reads `text` as part of this script, with its variables and functions.
    fn run_here(&mut self, text: &str) {
        let site = self.out.site.clone();
        match self
            .out
            .cache
            .script(&Language::Shell, text)
            .ok()
            .filter(|_| self.running.len() < MAX_CALL_DEPTH)
        {
            Some(_) if text.chars().all(holes::is_hole) => {}
            Some(script) => {
                self.out.stay_at_line();
                self.running.push(String::new());
                self.run_script(script);
                self.running.pop();
            }
            None => self.out.opaque(Opacity::EvaluatedText, text),
        }
        self.out.site = site;
    }

    pub(super) fn source(&mut self, file: &str) {
        if file.contains(holes::DOWNLOAD) {
            return self.out.opaque(Opacity::Downloaded, file);
        }
        let own = self
            .out
            .own_file(file)
            .filter(|own| !self.running.contains(own) && self.running.len() < MAX_CALL_DEPTH);
        let Some(own) = own else {
            return self.out.path(Kind::FsRead, file);
        };
        self.out
            .invoked(own.clone(), vec!["bash".into(), format!("/skill/{own}")]);
        let script = self
            .out
            .skill
            .text(&own)
            .and_then(|text| self.out.cache.script(&Language::Shell, &text).ok());
        if let Some(script) = script.filter(|_| !self.out.in_documentation()) {
            let outer = self.out.site.clone();
            self.out.enter_file(&own, Voice::Script);
            self.out.reading.sourced.insert(own.clone());
            self.running.push(own);
            self.run_script(script);
            self.running.pop();
            self.out.site = outer;
        }
    }
}
