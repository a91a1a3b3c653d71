//! Follows a script into its functions, traps, evaluated text and sourced files.

use super::programs::is_known_program;
use super::state::{Function, Shell};
use super::stream::{Stream, Streams};
use crate::model::account::Cause;
use crate::model::{Kind, Opacity, file_name, names, place};
use crate::skill::language::{self, Language};
use crate::surface::collector::Voice;
use crate::surface::holes::{self, has_hole};
use crate::surface::syntax::{Node, fields};

const MAX_CALL_DEPTH: usize = 12;

impl Shell<'_, '_> {
    pub(super) fn define(&mut self, node: Node) {
        let Some((name, body)) = node
            .child_by_field_name("name")
            .zip(node.child_by_field_name("body"))
        else {
            return;
        };
        for redirect in fields(node, "redirect") {
            self.redirect(redirect);
        }
        let name = self.text(name);
        let function = Function {
            script: self.script.clone(),
            file: self.out.site.file.clone(),
            body: body.id(),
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

    pub(super) fn call(
        &mut self,
        name: &str,
        arguments: Vec<String>,
        input: Option<&Stream>,
    ) -> Streams {
        let Some(function) = self.functions.get(name).cloned() else {
            return Vec::new();
        };
        self.never_called.strike_off(name);
        if self.fuel == 0 || self.running.len() >= MAX_CALL_DEPTH {
            self.out.opaque(Opacity::DeepCall, &arguments.concat());
            return vec![Stream::unknown(name)];
        }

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
        let printed = self.statement(function.script.tree.node(function.body), input);
        // A name that only the function has is kept, for its traps.
        let shadowed = std::mem::replace(&mut self.shadowed, outer_locals);
        for (name, outside) in shadowed.into_iter().rev() {
            self.variables.extend(outside.map(|values| (name, values)));
        }
        self.conditions = conditions;
        // What a conditional call assigned may also not have been assigned.
        for (name, earlier) in before.into_iter().flatten() {
            if self.variables.get(&name) != Some(&earlier) {
                self.set(name, earlier);
            }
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
            if action.starts_with(holes::is_hole) {
                self.out.gap(Cause::Opaque(Opacity::EvaluatedText), &action);
            }
            self.run_here(&action);
            self.out.site = outer;
        }
    }

    pub(super) fn run_text(&mut self, text: &str) {
        if has_hole(text) {
            let what = if text.contains(holes::DOWNLOAD) {
                Opacity::Downloaded
            } else if self.out.in_documentation() {
                Opacity::EvaluatedOutput
            } else {
                Opacity::EvaluatedText
            };
            self.out.opaque(what, text);
            self.note_loaded(None);
        }
        self.run_here(text);
    }

    /// Reads `text` as part of this script, with its variables and functions.
    pub(super) fn run_here(&mut self, text: &str) {
        let site = self.out.site.clone();
        let script = self.out.cache.script(&Language::Shell, text).ok();
        match script.filter(|_| self.running.len() < MAX_CALL_DEPTH) {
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

    pub(super) fn source(&mut self, file: &str, input: Option<&Stream>) {
        if file.contains(holes::DOWNLOAD) {
            return self.out.opaque(Opacity::Downloaded, file);
        }
        let given = input.filter(|_| file == "/dev/stdin");
        let own = self.out.own_file(file);
        if let Some(own) = own.filter(|_| self.running.len() < MAX_CALL_DEPTH) {
            return self.source_own(own);
        }
        self.out.path(Kind::FsRead, file);
        self.note_loaded(
            Some(file).filter(|_| given.is_none() && !file.chars().all(holes::is_hole)),
        );
        match given
            .map(|it| it.text.clone())
            .or(self.out.written_to(file))
        {
            Some(text) => self.run_text(&text),
            // One with a name of its own is a read of that file, such as a profile or a virtual environment's.
            None if has_hole(file_name(file)) => self.out.unseen_script(file),
            None => {}
        }
    }

    fn source_own(&mut self, file: String) {
        if self.running.contains(&file) {
            return;
        }
        let command = vec!["bash".into(), format!("{}/{file}", place::SKILL)];
        self.out.invoked(file.clone(), command);
        let is_script = language::of(self.out.skill, &file).is_some();
        // A script is read by itself, but settings are read only here.
        if self.out.in_documentation() && (is_script || !self.out.site.voice.instructs()) {
            return;
        }
        let text = self.out.follow(&file).ok_or(Cause::NotText);
        let script = match text.and_then(|text| self.out.cache.script(&Language::Shell, &text)) {
            Ok(script) => script,
            Err(cause) => return self.out.unreadable(&file, cause),
        };
        let outer = self.out.site.clone();
        self.out.enter_file(&file, Voice::Script);
        self.out.reading.sourced.insert(file.clone());
        self.running.push(file);
        self.run_script(script);
        self.running.pop();
        self.out.site = outer;
    }

    /// A line that is part of a syntax error. In documentation that is mostly output or prose, unless it starts a
    /// well-known program.
    pub(super) fn broken_line(&mut self, line: &str) {
        if !self.out.in_documentation() {
            if self.out.is_embedded() || self.running.last().is_some() {
                self.out.gap(Cause::Syntax, line);
            }
            return;
        }
        let program = line.split_whitespace().next().unwrap_or_default();
        if !is_known_program(program) {
            return;
        }
        let line = line.trim_end_matches(['\\', '`', '|', '&', ' ']);
        match self.out.cache.script(&Language::Shell, line) {
            Ok(alone) if alone.outline.gaps.is_empty() => self.run_here(line),
            _ if names::is_plain_program(program) => {}
            _ => self.out.gap(Cause::Syntax, line),
        }
    }
}
