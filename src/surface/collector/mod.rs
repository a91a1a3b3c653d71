//! Takes what the readers find, as text that may have holes, and records it as effects.

mod hosts;
mod paths;

use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::{Duration, Instant};

pub use self::hosts::is_url;
use super::call::Transcript;
use super::holes::{self, CLOSE, OPEN, has_hole, is_hole, starred};
use super::syntax::{Cache, Parsed};
use super::{Invocation, Reading, code, prose, shell};
use crate::model::place::{self, Places};
use crate::model::{Basis, Effect, Evidence, Kind, Rule, file_name, names, short_hash, text};
use crate::skill::Skill;
use crate::skill::language::Language;

/// One language inside another, inside another.
const MAX_NESTING: u32 = 6;
const MAX_READING_TIME: Duration = Duration::from_secs(20);
/// How much weight the text being read carries.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Mode {
    #[default]
    Code,
    /// A command that the agent is told to run.
    Instruction,
    /// Sample code in instructions: only a secret read counts.
    Sample,
    /// A warning, or a document that nothing points to.
    Mention,
}

#[derive(Clone, Default)]
pub struct Site {
    pub file: Rc<str>,
    pub line: u32,
    pub mode: Mode,
    pub is_in_sentence: bool,
    /// The sentence speaks of the command and does not say to run it, so its program alone is no reach.
    pub is_aside: bool,
    /// The folder that relative paths start from, if not the workspace.
    pub folder: Option<String>,
    nesting: u32,
    /// Set in embedded code, whose own line numbers mean nothing in the file.
    line_offset: Option<u32>,
}

pub struct Collector<'a> {
    pub skill: &'a Skill,
    pub cache: &'a Cache,
    pub reading: Reading,
    pub site: Site,
    pub places: Places,
    /// Kept only while an agent's own command is read.
    pub transcript: Option<Transcript>,
    /// Variables that the shell script being read has set for its children.
    pub exported: BTreeSet<String>,
    /// The lines of the file that evidence was last taken from.
    lines: (Rc<str>, Vec<String>),
    started: Instant,
    steps: u64,
    is_late: bool,
}

impl<'a> Collector<'a> {
    pub fn new(skill: &'a Skill, cache: &'a Cache) -> Self {
        Collector {
            skill,
            cache,
            reading: Reading::default(),
            site: Site::default(),
            places: Places::default(),
            transcript: None,
            exported: BTreeSet::new(),
            lines: Default::default(),
            started: Instant::now(),
            steps: 0,
            is_late: false,
        }
    }

    pub fn enter_file(&mut self, file: &str, mode: Mode) {
        self.site = Site { file: file.into(), mode, ..Site::default() };
    }

    /// `line` counts within the text being read.
    pub fn move_to(&mut self, line: u32) {
        match self.site.line_offset {
            None => self.site.line = line,
            Some(u32::MAX) => {}
            Some(offset) => self.site.line = offset + line,
        }
    }

    /// Reads code that stands inside the current file: from `first_line` on, or else all at the current line.
    pub fn embedded(&mut self, language: &Language, source: &str, first_line: Option<u32>) {
        let outer = self.site.clone();
        match self.cache.script(language, source).ok().filter(|_| outer.nesting < MAX_NESTING) {
            Some(parsed) => {
                self.site.nesting += 1;
                self.site.line_offset = Some(first_line.map_or(u32::MAX, |line| line.saturating_sub(1)));
                self.read_parsed(language, &parsed);
            }
            None => self.opaque(&format!("{} code", language.interpreter()), source),
        }
        self.site = outer;
    }

    fn read_parsed(&mut self, language: &Language, parsed: &Rc<Parsed>) {
        match language {
            Language::Shell => shell::read(self, parsed),
            _ => code::read_embedded(self, language, parsed),
        }
    }

    /// Asked at every step of a reader. Once the answer is no, the current file counts as unread.
    pub fn may_go_on(&mut self, within_own_bound: bool) -> bool {
        self.steps += 1;
        self.is_late |= self.steps.is_multiple_of(256) && self.started.elapsed() > MAX_READING_TIME;
        let may = within_own_bound && !self.is_late;
        if !may && !self.reading.unread.contains_key(&*self.site.file) {
            self.reading.unread.insert(self.site.file.to_string(), "following its code takes too long".into());
        }
        may
    }

    /// What is read from now on all stands at the current line.
    pub fn stay_at_line(&mut self) {
        self.site.line_offset = Some(u32::MAX);
    }

    pub fn is_embedded(&self) -> bool {
        self.site.nesting > 0
    }

    pub fn in_documentation(&self) -> bool {
        self.site.mode != Mode::Code
    }

    pub fn emit(&mut self, effect: Effect) {
        let counts = match (self.site.mode, Rule::of(&effect)) {
            (Mode::Code, _) | (Mode::Instruction | Mode::Sample, Rule::SecretRead) => true,
            (Mode::Sample | Mode::Mention, _) => false,
            // A placeholder in a command is for the agent to fill, and a shell variable there usually is one.
            (Mode::Instruction, Rule::Variable | Rule::WorkspaceWrite) => false,
            (Mode::Instruction, Rule::Program | Rule::RiskyProgram) if self.site.is_aside => false,
            (Mode::Instruction, _) => !effect.is_unknown(),
        };
        let basis = match self.site.mode {
            _ if !counts => Basis::Mentioned,
            Mode::Code => Basis::Source,
            _ if self.site.is_in_sentence => Basis::Suggested,
            _ => Basis::Instructed,
        };
        if counts || !effect.is_unknown() {
            self.record(effect, basis, None);
        }
    }

    pub fn mention(&mut self, effect: Effect) {
        self.record(effect, Basis::Mentioned, None);
    }

    /// Without a `detail`, the evidence quotes the current line.
    pub fn record(&mut self, effect: Effect, basis: Basis, detail: Option<&str>) {
        if self.lines.0 != self.site.file {
            let source = self.skill.text(&self.site.file).unwrap_or_default();
            self.lines = (self.site.file.clone(), source.lines().map(str::to_owned).collect());
        }
        let quoted = self.lines.1.get((self.site.line as usize).wrapping_sub(1)).map_or("", |line| line.trim());
        self.reading.surface.add(
            effect,
            basis,
            Evidence::at(&self.site.file, self.site.line, detail.unwrap_or(quoted)),
        );
    }

    /// The value of a variable that names one of the places of a run.
    pub fn known_variable(&self, name: &str) -> Option<String> {
        let place = match name {
            "HOME" | "USERPROFILE" => &self.places.home,
            "PWD" | "CLAUDE_PROJECT_DIR" => &self.places.workspace,
            "TMPDIR" | "TMP" | "TEMP" => place::TEMPORARY,
            "CLAUDE_SKILL_DIR" | "CLAUDE_PLUGIN_ROOT" => &self.places.skill,
            _ => "",
        };
        (!place.is_empty()).then(|| place.into())
    }

    /// In documentation, `{name}` and named placeholders are holes too.
    pub fn with_placeholders_as_holes(&self, text: &str) -> String {
        let (mut plain, mut closer) = (String::new(), None);
        for character in text.chars() {
            match (closer, character) {
                (Some(end), _) => closer = (character != end).then_some(end),
                (None, OPEN) => (closer, _) = (Some(CLOSE), plain.push(holes::ARGUMENT)),
                (None, '{') if self.in_documentation() => (closer, _) = (Some('}'), plain.push(holes::ARGUMENT)),
                _ => plain.push(character),
            }
        }
        plain
    }

    pub fn program(&mut self, word: &str) {
        let name = self.with_placeholders_as_holes(file_name(word));
        if has_hole(&name) || name.contains('$') {
            self.emit(Effect::unknown(Kind::ProcExec, holes::identity(&name)));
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
            self.emit(Effect::unknown(Kind::EnvRead, holes::identity(name)));
        } else if has_hole(name) {
            // The variant keeps an open name such as `*_TOKEN` from covering the variables that it happens to match.
            self.emit(Effect::new(Kind::EnvRead, starred(name)).with_variant("open"));
        } else if !names::is_ambient_variable(name)
            && !name.is_empty()
            && (!self.exported.contains(name) || names::is_credential_variable(name))
        {
            self.emit(Effect::new(Kind::EnvRead, name));
        }
    }

    /// `content` is what identifies the site.
    pub fn opaque(&mut self, what: &str, content: &str) {
        let target = format!("{what} in {}", self.site.file);
        self.emit(Effect::new(Kind::CodeOpaque, target).with_variant(short_hash(text::squeeze(content))));
    }

    /// Text that a script prints, and so that the agent reads.
    pub fn printed(&mut self, message: &str) {
        if self.transcript.is_some() {
            return;
        }
        for directive in prose::directives(&starred(message)).into_iter().filter(|directive| !directive.is_quoted) {
            self.emit(directive.effect());
        }
    }

    pub fn note_waiting_interpreter(&mut self) {
        self.transcript.iter_mut().for_each(|transcript| transcript.awaits_code = true);
    }

    pub fn invoked(&mut self, script: String, command: Vec<String>) {
        let Site { file, mode, .. } = &self.site;
        if *mode == Mode::Code {
            self.reading.uses.entry(file.to_string()).or_default().insert(script);
        } else {
            let is_instruction = *mode == Mode::Instruction;
            self.reading.invocations.push(Invocation { script, command, is_instruction });
        }
    }
}
