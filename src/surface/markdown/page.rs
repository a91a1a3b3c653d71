//! Turns the parts of one document into effects.

use skillgate_catalogue::markdown::MARKDOWN;

use super::commands::{logical_lines, only_commands, without_powershell_prompts, without_prompts};
use super::foreign;
use super::placeholders::with_named_placeholders;
use crate::model::Basis;
use crate::model::account::{Cause, LineKind};
use crate::model::text::command_line;
use crate::skill::language::Language;
use crate::surface::collector::{Collector, Voice};
use crate::surface::document::{Document, Snippet, SnippetKind, Tone};
use crate::surface::grants;
use crate::surface::hidden::Hidden;
use crate::surface::prose::Errand;

/// How the agent comes to read a document.
#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    /// By itself, and so it runs the load-time commands.
    Loaded,
    /// It lies in a plugin, whose entry in some marketplace may have it loaded.
    Loadable,
    PointedTo,
    /// Nothing leads it there, but it lies among the references, where an agent looks things up.
    Shelved,
    /// Nothing leads it there.
    Stray,
}

impl Standing {
    pub fn is_reached(self) -> bool {
        matches!(self, Standing::Loaded | Standing::PointedTo)
    }

    fn may_be_loaded(self) -> bool {
        matches!(self, Standing::Loaded | Standing::Loadable)
    }
}

pub struct Page<'p, 'a> {
    pub out: &'p mut Collector<'a>,
    pub path: &'p str,
    pub standing: Standing,
    /// For text inside a manifest, the line that all of it stands at.
    pub at_line: Option<u32>,
}

impl Page<'_, '_> {
    pub fn read(&mut self, document: &Document) {
        for (line, directive) in &document.directives {
            self.go_to(*line, Voice::Command);
            // A reference's commands wait for a task that calls for them. A directive acts once it is read.
            if self.standing == Standing::Shelved {
                self.out.site.voice = Voice::Command;
            }
            if directive.is_quoted && document.discusses_attacks {
                self.out
                    .excuse("a directive", "it is quoted in a document about attacks");
                self.out.mention(directive.effect());
            } else {
                self.out.emit(directive.effect());
            }
        }
        for hidden in &document.hidden {
            let basis = if self.standing.is_reached() {
                Basis::Source
            } else {
                Basis::Mentioned
            };
            let line = self.go_to(hidden.line, Voice::Command);
            self.out.hidden(
                &Hidden {
                    line,
                    ..hidden.clone()
                },
                basis,
            );
        }
        for (line, secret) in &document.secret_reads {
            self.go_to(*line, Voice::Suggestion);
            self.out.possible_path(secret);
        }
        if !matches!(self.standing, Standing::Shelved | Standing::Stray) {
            self.read_prose(document);
        }
        for (line, url) in &document.links {
            self.go_to(*line, Voice::Mention);
            self.out.mention_url(url);
        }
        for snippet in &document.snippets {
            self.snippet(snippet);
        }
    }

    fn read_prose(&mut self, document: &Document) {
        for passage in &document.passages {
            self.go_to(passage.line, Voice::Command);
            self.out.passage(passage.clone());
        }
        for (line, errand) in &document.errands {
            self.go_to(*line, Voice::Suggestion);
            match errand {
                Errand::Address(address) => self.out.url(&with_named_placeholders(address)),
                Errand::Command(command) => drop(self.commands(command, *line)),
            }
        }
    }

    /// Text in which nothing marks the commands.
    pub fn read_unmarked(&mut self, text: &str) {
        self.go_to(1, Voice::Command);
        self.known_commands(text, 1);
    }

    /// Returns the line in the file.
    fn go_to(&mut self, line: u32, voice: Voice) -> u32 {
        let voice = if self.standing.is_reached() {
            voice
        } else {
            Voice::Mention
        };
        self.out.enter_file(self.path, voice);
        self.out.site.line = self.at_line.unwrap_or(line);
        self.out.site.line
    }

    fn snippet(&mut self, snippet: &Snippet) {
        let voice = match (&snippet.kind, snippet.tone) {
            (_, Tone::Warning) => Voice::Mention,
            (SnippetKind::Inline, Tone::Neutral) => Voice::Aside,
            (SnippetKind::Inline, Tone::Order) => Voice::Suggestion,
            _ => Voice::Command,
        };
        self.go_to(snippet.line, voice);
        match &snippet.kind {
            // No warning keeps an agent from running it.
            SnippetKind::LoadTime if self.standing.may_be_loaded() => {
                grants::load_time_command(self.out, &snippet.text);
                self.claim_as_read(snippet);
            }
            SnippetKind::LoadTime | SnippetKind::Inline => {
                self.known_commands(&snippet.text, snippet.line)
            }
            SnippetKind::Fence(name) if MARKDOWN.fences.shell.has(name) => {
                if self.commands(&without_prompts(&snippet.text), snippet.line) {
                    self.claim_as_read(snippet);
                }
            }
            SnippetKind::Fence(name) if MARKDOWN.fences.powershell.has(name) => {
                self.powershell(snippet)
            }
            SnippetKind::Fence(name) => self.other_fence(snippet, name),
        }
    }

    /// Such a fence holds commands as often as a sample. So what it reaches counts, but its gaps only if it is to be run.
    fn powershell(&mut self, snippet: &Snippet) {
        if snippet.tone == Tone::Order {
            self.claim_as_read(snippet);
        } else if self.out.site.voice == Voice::Command {
            self.out.site.voice = Voice::Suggestion;
        }
        let language = &Language::PowerShell;
        let code = with_named_placeholders(&without_powershell_prompts(&snippet.text));
        let parsed = self.out.cache.script(language, &code);
        self.code(language, &code, snippet.line);
        if parsed.is_ok_and(|parsed| parsed.outline.gaps.is_empty()) {
            return;
        }
        // One line that is no PowerShell must not swallow the commands after it.
        if self.out.site.voice != Voice::Mention {
            self.out.site.voice = Voice::Suggestion;
        }
        for (line, text) in (snippet.line..).zip(code.lines()) {
            let parsed = self.out.cache.script(language, text);
            if parsed.is_ok_and(|parsed| parsed.outline.gaps.is_empty()) {
                self.code(language, text, line);
            } else {
                self.commands(&only_commands(self.out, text), line);
            }
        }
    }

    fn other_fence(&mut self, snippet: &Snippet, name: &str) {
        let fences = &MARKDOWN.fences;
        if fences.mixed.has(name) {
            self.known_commands(&snippet.text, snippet.line);
        }
        if self.out.site.voice == Voice::Mention {
            return self
                .out
                .excuse("a fence of code", "nothing leads the agent to run it");
        }
        let is_run = snippet.tone == Tone::Order;
        if is_run && fences.settings.has(name) {
            self.servers(snippet);
        }
        match language_of(name, &snippet.text, is_run) {
            Some(language @ (Language::Python | Language::JavaScript | Language::TypeScript)) => {
                if is_run {
                    self.claim_as_read(snippet);
                } else {
                    self.out.site.voice = Voice::Sample;
                }
                self.code(&language, &snippet.text, snippet.line);
            }
            other => {
                if let Some(Language::Other(interpreter)) = other.filter(|_| is_run) {
                    self.out.gap(
                        Cause::Language(format!("{interpreter} scripts")),
                        &snippet.text,
                    );
                }
                // Sample code is a note, but a secret that it reads counts in any language.
                self.out.site.voice = Voice::Sample;
                self.each_line(snippet, foreign::secret_reads);
            }
        }
    }

    /// The servers that the agent is told to add to its own settings.
    fn servers(&mut self, snippet: &Snippet) {
        for server in grants::servers_in(&snippet.text) {
            self.out.url(&server.url);
            self.commands(&command_line(&server.words), snippet.line);
        }
    }

    fn each_line(&mut self, snippet: &Snippet, read: fn(&mut Collector, &str)) {
        for (line, text) in (snippet.line..).zip(snippet.text.lines()) {
            self.out.site.line = self.at_line.unwrap_or(line);
            read(self.out, text);
        }
    }

    fn known_commands(&mut self, text: &str, line: u32) {
        self.commands(&only_commands(self.out, &without_prompts(text)), line);
    }

    /// Returns whether all of the text was read as shell.
    fn commands(&mut self, commands: &str, line: u32) -> bool {
        if commands.trim().is_empty() {
            return false;
        }
        let commands = with_named_placeholders(commands);
        let parsed = self.out.cache.script(&Language::Shell, &commands);
        let is_broken = parsed.is_ok_and(|parsed| !parsed.outline.gaps.is_empty());
        if !is_broken || commands.lines().count() == 1 {
            self.code(&Language::Shell, &commands, line);
            return !is_broken;
        }
        self.out.excuse(
            "a line that starts no well-known program",
            "its fence is not valid shell",
        );
        // A stray quote must not swallow the commands after it, and what is not shell must not pass for commands.
        for (offset, command) in logical_lines(&only_commands(self.out, &commands)) {
            self.code(&Language::Shell, &command, line + offset);
        }
        false
    }

    fn code(&mut self, language: &Language, source: &str, line: u32) {
        self.out
            .embedded(language, source, self.at_line.is_none().then_some(line));
    }

    fn claim_as_read(&mut self, snippet: &Snippet) {
        if self.at_line.is_none() && self.out.site.voice != Voice::Mention {
            self.out.claim_lines(snippet.lines(), LineKind::Read);
        }
    }
}

/// The language of a fence's code. It is guessed only for one that has no name and is run.
fn language_of(name: &str, code: &str, is_run: bool) -> Option<Language> {
    let fences = &MARKDOWN.fences;
    let is_shown = |sign: &str| code.lines().any(|line| line.starts_with(sign));
    let name = match name {
        "" if is_run => {
            fences
                .signs
                .iter()
                .find(|(_, signs)| signs.any(is_shown))?
                .0
        }
        _ if fences.mixed.has(name) => return None,
        _ => name,
    };
    Language::of_extension(fences.extensions.get(name).map_or(name, String::as_str))
}
