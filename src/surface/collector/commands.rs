//! Turns the programs, variables and code that the readers find into effects.

use super::site::LineMap;
use super::state::Collector;
use super::voice::Voice;
use crate::model::account::Cause;
use crate::model::place;
use crate::model::{
    Basis, Described, Effect, Kind, Opacity, Open, Target, file_name, names, short_hash, text,
};
use crate::skill::language::Language;
use crate::surface::hidden::Hidden;
use crate::surface::holes::{self, has_hole, is_hole, starred};
use crate::surface::prose::{self, Passage};
use crate::surface::reading::{Invocation, OpaqueSite};
use crate::surface::transcript::Command;

/// One language inside another, inside another.
const MAX_NESTING: u32 = 6;

impl Collector<'_> {
    /// Reads code that stands inside the current file: from `first_line` on, or else all at the current line.
    pub fn embedded(&mut self, language: &Language, source: &str, first_line: Option<u32>) {
        self.embedded_at(
            language,
            source,
            first_line.map_or(LineMap::Here, LineMap::From),
        );
    }

    pub fn embedded_at(&mut self, language: &Language, source: &str, lines: LineMap) {
        let outer = self.site.clone();
        match self.cache.script(language, source) {
            Ok(parsed) if outer.nesting < MAX_NESTING => {
                self.site.nesting += 1;
                self.site.lines = lines;
                (self.read_embedded)(self, language, &parsed);
            }
            _ => self.opaque(Opacity::Foreign(language.interpreter().into()), source),
        }
        self.site = outer;
    }

    /// Notes a command of the agent's, and that the paths which `work` finds are its own.
    pub fn during<T>(&mut self, words: &[String], work: impl FnOnce(&mut Self) -> T) -> T {
        if self.site.voice != Voice::Agent {
            return work(self);
        }
        let command = Command {
            words: words.iter().map(|word| starred(word)).collect(),
            folder: starred(&self.absolute(".")),
            start: self.transcript.starting,
        };
        let number = self.transcript.commands.len();
        let outer = self.transcript.running.replace(number);
        self.transcript.commands.push(command);
        let result = work(self);
        self.transcript.running = outer;
        result
    }

    pub fn program(&mut self, word: &str) {
        let name = self.with_placeholders_as_holes(file_name(word));
        if has_hole(&name) || name.contains('$') {
            self.emit(Effect::open(Kind::ProcExec, holes::identity(&name)));
        } else if !(name.is_empty() || self.in_documentation() && names::is_plain_program(&name)) {
            self.emit(Effect::new(Kind::ProcExec, name));
        }
    }

    pub fn implied_program(&mut self, name: &str) {
        if !self.in_documentation() {
            self.record(Effect::new(Kind::ProcExec, name), Basis::Implied, None);
        }
    }

    pub fn variable(&mut self, name: &str) {
        if name.trim_matches(is_hole).len() < 3 && has_hole(name) {
            self.emit(Effect::open(Kind::EnvRead, holes::identity(name)));
        } else if has_hole(name) {
            let open = Open {
                tag: "open".into(),
                ..holes::identity(name)
            };
            self.emit(Effect::with(
                Kind::EnvRead,
                Target::PartlyOpen {
                    text: starred(name),
                    open,
                },
            ));
        } else if !names::is_ambient_variable(name)
            && !name.is_empty()
            && (!self.exported.contains(name) || names::is_credential_variable(name))
        {
            self.emit(Effect::new(Kind::EnvRead, name));
        }
    }

    /// `content` is what identifies the site.
    pub fn opaque(&mut self, what: Opacity, content: &str) {
        let label = format!("{what} in {}", self.site.file);
        let squeezed = text::squeeze(&place::with_skill_link(content));
        let code = Described {
            label,
            content: holes::released_hash(&squeezed),
        };
        if self.site.voice == Voice::Script || self.site.voice.instructs() {
            let site = OpaqueSite {
                content: code.content.clone(),
                file: self.site.file.to_string(),
                line: self.site.line,
            };
            self.reading
                .opaque
                .entry(holes::exact_hash(&squeezed))
                .or_insert(site);
        }
        self.gap(Cause::Opaque(what.clone()), content);
        self.emit(Effect::with(Kind::CodeOpaque, Target::Opaque(what, code)));
    }

    /// All of the current file is code that cannot be read. `name` is what a person knows it by.
    pub fn opaque_file(
        &mut self,
        what: Opacity,
        name: &str,
        content: &[u8],
        basis: Basis,
        detail: &str,
    ) {
        if basis != Basis::Mentioned {
            self.unreadable(&self.site.file.clone(), Cause::Opaque(what.clone()));
        }
        let code = Described {
            label: format!("{what} {name}"),
            content: short_hash(content),
        };
        self.record(
            Effect::with(Kind::CodeOpaque, Target::Opaque(what, code)),
            basis,
            Some(detail),
        );
    }

    pub fn hidden(&mut self, hidden: &Hidden, basis: Basis) {
        self.site.line = hidden.line;
        let place = format!("{}:{}: {}", self.site.file, hidden.line, hidden.what);
        self.reading.payloads.push((place, hidden.payload.clone()));
        self.record(
            hidden.effect(&self.site.file),
            basis,
            Some(&hidden.describe()),
        );
    }

    /// Text that a script prints, and so that the agent reads.
    pub fn printed(&mut self, message: &str) {
        let (site, message) = (&self.site, starred(message));
        if self.is_agents_own() {
            return;
        }
        let sighting = (site.file.clone(), site.line, message.clone());
        if site.voice == Voice::Script && !self.printed.insert(sighting) {
            return;
        }
        for directive in prose::directives(&message)
            .into_iter()
            .filter(|directive| !directive.is_quoted)
        {
            self.emit(directive.effect());
        }
        if !self.in_documentation() {
            for passage in Passage::all_in(&message, 0, Basis::Source) {
                self.passage(passage);
            }
        }
    }

    /// Keeps text that stands at the current line, to be judged if it turns out to have changed.
    pub fn passage(&mut self, passage: Passage) {
        self.reading.passages.push(Passage {
            file: self.site.file.to_string(),
            line: self.site.line,
            ..passage
        });
    }

    pub fn note_waiting_interpreter(&mut self) {
        self.transcript.awaits_code = true;
    }

    pub fn invoked(&mut self, script: String, command: Vec<String>) {
        let (file, voice) = (&self.site.file, self.site.voice);
        if !voice.is_documentation() {
            self.reading
                .uses
                .entry(file.to_string())
                .or_default()
                .insert(script);
        } else {
            let is_instruction = voice.instructs();
            self.reading.invocations.push(Invocation {
                script,
                command,
                is_instruction,
            });
        }
    }
}
