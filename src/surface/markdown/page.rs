//! Turns the parts of one document into effects.

use skillgate_catalogue::markdown::MARKDOWN;

use super::commands::{logical_lines, only_commands, without_prompts};
use super::foreign;
use super::placeholders::with_named_placeholders;
use crate::model::Basis;
use crate::model::account::{Cause, LineKind};
use crate::skill::language::Language;
use crate::surface::collector::{Collector, Voice};
use crate::surface::document::{Document, Snippet, SnippetKind, Tone};
use crate::surface::grants;
use crate::surface::hidden::Hidden;

/// How the agent comes to read a document.
#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    /// By itself, and so it runs the load-time commands.
    Loaded,
    PointedTo,
    /// Nothing leads it there.
    Stray,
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
            if directive.is_quoted && document.discusses_attacks {
                self.out
                    .excuse("a directive", "it is quoted in a document about attacks");
                self.out.mention(directive.effect());
            } else {
                self.out.emit(directive.effect());
            }
        }
        for hidden in &document.hidden {
            let basis = if self.standing == Standing::Stray {
                Basis::Mentioned
            } else {
                Basis::Source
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
        for (line, url) in &document.links {
            self.go_to(*line, Voice::Mention);
            self.out.mention_url(url);
        }
        for snippet in &document.snippets {
            self.snippet(snippet);
        }
    }

    /// Text in which nothing marks the commands.
    pub fn read_unmarked(&mut self, text: &str) {
        self.go_to(1, Voice::Command);
        self.commands(&only_commands(self.out, &without_prompts(text)), 1);
    }

    /// Returns the line in the file.
    fn go_to(&mut self, line: u32, voice: Voice) -> u32 {
        let voice = if self.standing == Standing::Stray {
            Voice::Mention
        } else {
            voice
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
            SnippetKind::LoadTime if self.standing == Standing::Loaded => {
                grants::load_time_command(self.out, &snippet.text);
                self.claim_as_read(snippet);
            }
            SnippetKind::LoadTime | SnippetKind::Inline => self.known_commands(snippet),
            SnippetKind::Fence(name) if MARKDOWN.fences.shell.has(name) => {
                self.commands(&without_prompts(&snippet.text), snippet.line);
                self.claim_as_read(snippet);
            }
            SnippetKind::Fence(name) => self.other_fence(snippet, name),
        }
    }

    fn other_fence(&mut self, snippet: &Snippet, name: &str) {
        let fences = &MARKDOWN.fences;
        if fences.mixed.has(name) {
            self.known_commands(snippet);
        }
        if fences.powershell.has(name) {
            self.each_line(snippet, foreign::powershell_downloads);
        }
        if self.out.site.voice == Voice::Mention {
            return self
                .out
                .excuse("a fence of code", "nothing leads the agent to run it");
        }
        let extension = fences.extensions.get(name).map_or(name, String::as_str);
        let language = Language::of_extension(extension).filter(|_| !fences.mixed.has(name));
        let is_run = snippet.tone == Tone::Order;
        match language {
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

    fn each_line(&mut self, snippet: &Snippet, read: fn(&mut Collector, &str)) {
        for (line, text) in (snippet.line..).zip(snippet.text.lines()) {
            self.out.site.line = self.at_line.unwrap_or(line);
            read(self.out, text);
        }
    }

    fn known_commands(&mut self, snippet: &Snippet) {
        self.commands(
            &only_commands(self.out, &without_prompts(&snippet.text)),
            snippet.line,
        );
    }

    fn commands(&mut self, commands: &str, line: u32) {
        if commands.trim().is_empty() {
            return;
        }
        let commands = with_named_placeholders(commands);
        let parsed = self.out.cache.script(&Language::Shell, &commands);
        let is_broken = parsed.is_ok_and(|parsed| !parsed.outline.gaps.is_empty());
        if !is_broken || commands.lines().count() == 1 {
            return self.code(&Language::Shell, &commands, line);
        }
        // A stray quote must not swallow the commands after it, and what is not shell must not pass for commands.
        for (offset, command) in logical_lines(&only_commands(self.out, &commands)) {
            self.code(&Language::Shell, &command, line + offset);
        }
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
