//! Works out what a command prints.

use regex::Regex;
use skillgate_catalogue::programs::{Prints, Role};

use super::run::Run;
use crate::model::ValueSource;
use crate::model::file_name;
use crate::surface::holes::{self, MAX_ALTERNATIVES, MAX_TEXT_BYTES, has_hole, hole, join_path};
use crate::surface::shell::dialects::jq;
use crate::surface::shell::stream::{Stream, Streams};
use crate::surface::syntax::unescape;

impl Run<'_, '_> {
    pub(super) fn output(&mut self) -> Streams {
        let operands: Vec<_> = self.line.operands().collect();
        let first = operands.first().copied().unwrap_or_default();
        let text = match self.line.prints() {
            Prints::Nothing => return Vec::new(),
            Prints::Download => holes::DOWNLOAD.into(),
            Prints::Operands if self.line.has_option("-e") => {
                self.said(unescape(&operands.join(" ")))
            }
            Prints::Operands => self.said(operands.join(" ")),
            Prints::Format => self.said(printf(&operands)),
            Prints::LastOperand => operands.last().copied().unwrap_or_default().into(),
            Prints::WorkingFolder => self.out.absolute("."),
            Prints::ParentFolder => holes::parent(first),
            Prints::FileName => base_name(first, operands.get(1).copied()),
            Prints::AbsolutePath => self.out.absolute(first),
            Prints::TemporaryPath => holes::temporary_path(),
            Prints::Found => self.found(),
            Prints::Unknown => {
                if let Some(input) = self.input {
                    input.lose(self.out);
                }
                let printed = hole(self.line.name).to_string();
                holes::attribute(&printed, ValueSource::Output(self.line.name.into()));
                printed
            }
            filter => return self.filter(filter),
        };
        vec![Stream::of(text)]
    }

    /// The agent reads what a script prints.
    fn said(&mut self, text: String) -> String {
        if !self.out.in_documentation() {
            self.out.printed(&text);
        }
        text
    }

    /// Any one path that a search finds. The hook follows those on the real disk.
    pub(super) fn found(&self) -> String {
        let is_root = |role| matches!(role, Role::ReadTree | Role::DeleteTree);
        let arguments = self.line.arguments.iter();
        let roots: Vec<_> = arguments.filter(|it| is_root(it.role)).collect();
        let entry = hole("entry").to_string();
        match roots[..] {
            [root] if !self.out.is_agents_own() => {
                join_path(&self.out.absolute(root.value), &entry)
            }
            _ => entry,
        }
    }

    fn filter(&mut self, filter: Prints) -> Streams {
        let name = self.line.name;
        let Some(content) = self.content() else {
            return vec![Stream::unknown(name)];
        };
        let picked = match filter {
            Prints::Content => return vec![content],
            _ if has_hole(&content.text) => None,
            Prints::SomeLines => Some(content.lines().into_iter().map(Into::into).collect()),
            Prints::MatchingLines => self.matching_lines(&content),
            Prints::Fields => self.fields(&content),
            Prints::Remainder => self.remainder(&content),
            Prints::Selection => {
                let code = self.line.first(Role::Code);
                code.and_then(|code| jq::select(code.value, &content.text))
            }
            _ => None,
        };
        match picked.filter(|picked| (1..=MAX_ALTERNATIVES).contains(&picked.len())) {
            Some(picked) => picked.into_iter().map(|it| content.part(it)).collect(),
            None => vec![content.filtered(self.out, name)],
        }
    }

    /// That of the files among its operands, or else its input.
    fn content(&self) -> Option<Stream> {
        let arguments = self.line.arguments.iter();
        let files = arguments.filter(|it| it.role == Role::Read && it.option.is_none());
        let unknown = || Stream::unknown(self.line.name);
        let contents = files.map(|file| self.content_of(file.value).unwrap_or_else(unknown));
        Stream::joined(contents.collect()).or_else(|| self.input.cloned())
    }

    /// Marks that mean one thing in a basic expression and another in an extended one let every line through.
    fn matching_lines(&self, content: &Stream) -> Option<Vec<String>> {
        let pattern = match self.line.values(Role::Pattern).collect::<Vec<_>>()[..] {
            [only] if !has_hole(only) && !only.contains(['|', '(', '{', '+', '?']) => only,
            _ => "",
        };
        let pattern = Regex::new(pattern).ok()?;
        let lines = content.lines().into_iter();
        let matching = lines.filter(|line| pattern.is_match(line));
        Some(matching.map(Into::into).collect())
    }

    /// For a set that lists its characters, or has a class of blanks.
    fn remainder(&self, content: &Stream) -> Option<Vec<String>> {
        let set = self.line.first(Role::Separator)?.value;
        let set = unescape(
            &set.replace("[:space:]", " \t\r\n")
                .replace("[:blank:]", " \t"),
        );
        let is_listed = !set.contains(['-', '[']) && !has_hole(&set);
        is_listed.then(|| vec![content.text.replace(|letter| set.contains(letter), "")])
    }

    /// For one field, or all from one on.
    fn fields(&self, content: &Stream) -> Option<Vec<String>> {
        let separator = self.line.values(Role::Separator).next().unwrap_or("\t");
        let fields = self.line.first(Role::Fields)?.value;
        let skipped = fields
            .trim_end_matches('-')
            .parse::<usize>()
            .ok()?
            .checked_sub(1)?;
        let count = if fields.ends_with('-') { usize::MAX } else { 1 };
        let cut = |line: &str| match line.contains(separator) {
            true => Vec::from_iter(line.split(separator).skip(skipped).take(count)).join(separator),
            false => line.into(),
        };
        Some(content.lines().into_iter().map(cut).collect())
    }
}

fn base_name(path: &str, suffix: Option<&str>) -> String {
    let name = file_name(path);
    let stem = name.strip_suffix(suffix.unwrap_or_default());
    stem.unwrap_or(name).into()
}

/// The format is used again for as long as there are values.
fn printf(words: &[&str]) -> String {
    let Some((format, values)) = words.split_first() else {
        return String::new();
    };
    let (format, mut values, mut printed) = (unescape(format), values.iter(), String::new());
    loop {
        let left = values.len();
        let mut rest = format.as_str();
        while let Some((before, directive)) = rest.split_once('%') {
            let letter = directive.trim_start_matches(|flag| "-+ #.0123456789".contains(flag));
            printed += before;
            rest = match letter.strip_prefix(|letter: char| letter.is_ascii_alphabetic()) {
                Some(after) => {
                    printed += values.next().copied().unwrap_or_default();
                    after
                }
                None => {
                    printed.push('%');
                    directive.strip_prefix('%').unwrap_or(directive)
                }
            };
        }
        printed += rest;
        if values.len() == 0 || values.len() == left || printed.len() > MAX_TEXT_BYTES {
            return printed;
        }
    }
}
