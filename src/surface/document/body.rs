//! Follows the blocks of a document, and notes its code with what the words around it say.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use skillgate_catalogue::markdown::MARKDOWN;

use super::lines::Lines;
use super::parts::{Document, Snippet, SnippetKind, Tone};
use super::raw;
use crate::model::Basis;
use crate::model::names::is_url;
use crate::surface::prose::{self, Passage};

const CELL_END: &str = " | ";
const MAX_LEAD_BYTES: usize = 300;

pub struct Body<'a> {
    document: Document,
    lines: &'a Lines,
    /// The text of the current paragraph, heading, item or table row.
    paragraph: String,
    paragraph_start: usize,
    /// The addresses that it links to, each with its offset in it.
    paragraph_links: Vec<(usize, String)>,
    /// The one before, which introduces a fence.
    introduction: String,
    open_fence: Option<Snippet>,
    /// The snippet of the fence that the current paragraph comes right after.
    last_fence: Option<usize>,
    /// For each list that is open, whether the words that led to it forbid its items.
    lists: Vec<bool>,
    /// The same for the columns of a table.
    columns: Vec<bool>,
}

impl<'a> Body<'a> {
    pub fn new(lines: &'a Lines) -> Self {
        Body {
            document: Document::default(),
            lines,
            paragraph: String::new(),
            paragraph_start: 0,
            paragraph_links: Vec::new(),
            introduction: String::new(),
            open_fence: None,
            last_fence: None,
            lists: Vec::new(),
            columns: Vec::new(),
        }
    }

    pub fn read_plain(&mut self, offset: usize, paragraph: &str) {
        (self.paragraph_start, self.paragraph) = (offset, paragraph.into());
        self.end_paragraph();
    }

    /// `markdown` lies at the offset `start` of its file.
    pub fn read(&mut self, markdown: &str, start: usize) {
        let freed = raw::with_fences_freed(markdown);
        for (event, range) in Parser::new_ext(&freed, Options::ENABLE_TABLES).into_offset_iter() {
            let offset = start + range.start;
            if self.paragraph.is_empty() {
                self.paragraph_start = offset;
            }
            match event {
                Event::Start(tag) => self.start(tag, offset, &freed[range]),
                Event::End(tag) => self.end(tag),
                Event::Text(text) => match &mut self.open_fence {
                    Some(fence) => fence.text.push_str(&text),
                    None => self.paragraph.push_str(&text),
                },
                Event::Code(code) => self.inline_code(offset, &code),
                Event::Html(html) => self.html(offset, &html),
                Event::SoftBreak | Event::HardBreak => self.paragraph.push('\n'),
                _ => {}
            }
        }
    }

    pub fn finish(self) -> Document {
        self.document
    }

    fn start(&mut self, tag: Tag, offset: usize, source: &str) {
        let line = self.lines.at(offset);
        match tag {
            Tag::CodeBlock(CodeBlockKind::Fenced(info)) => self.start_fence(line + 1, info.trim()),
            Tag::CodeBlock(CodeBlockKind::Indented) => self.start_fence(line, ""),
            Tag::HtmlBlock => {
                for (within, text) in raw::preformatted(source) {
                    let (line, kind) = (
                        self.lines.at(offset + within),
                        SnippetKind::Fence(String::new()),
                    );
                    self.document.snippets.push(Snippet::new(line, text, kind));
                }
            }
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                if is_url(&dest_url) && !source.starts_with('<') {
                    self.paragraph_links
                        .push((self.paragraph.len(), dest_url.to_string()));
                }
                self.document.links.push((line, dest_url.to_string()))
            }
            Tag::List(_) => {
                self.end_paragraph();
                self.lists
                    .push(prose::forbids_what_follows(&self.introduction));
            }
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::CodeBlock => self.end_fence(),
            TagEnd::List(_) => drop(self.lists.pop()),
            TagEnd::TableCell => self.paragraph.push_str(CELL_END),
            TagEnd::TableHead => {
                let headings = self.paragraph.split(CELL_END);
                self.columns = headings.map(prose::forbids_what_follows).collect();
                self.end_paragraph();
            }
            TagEnd::Table => self.columns.clear(),
            TagEnd::Heading(_) => {
                self.last_fence = None;
                self.end_paragraph();
            }
            TagEnd::Paragraph | TagEnd::Item | TagEnd::TableRow | TagEnd::HtmlBlock => {
                self.end_paragraph()
            }
            _ => {}
        }
    }

    /// Instructions are often wrapped in tags, which makes their Markdown raw HTML.
    fn html(&mut self, offset: usize, html: &str) {
        for (index, piece) in html.split('`').enumerate() {
            if index % 2 == 1 {
                self.inline_code(offset, piece)
            } else {
                self.paragraph.push_str(piece)
            }
        }
    }

    fn inline_code(&mut self, offset: usize, code: &str) {
        if code.contains([' ', '/']) {
            let lead = prose::last_sentence(&self.paragraph);
            let lead = &lead[lead.floor_char_boundary(lead.len().saturating_sub(MAX_LEAD_BYTES))..];
            let tone = if prose::is_warning(lead) || self.is_forbidden_entry() {
                Tone::Warning
            } else if prose::leads_to_command(lead) {
                Tone::Order
            } else {
                Tone::Neutral
            };
            let snippet = Snippet::new(self.lines.at(offset), code, SnippetKind::Inline);
            self.document.snippets.push(Snippet { tone, ..snippet });
        }
        self.paragraph.extend(["`", code, "`"]);
    }

    /// Whether an item or a cell begins here, in a list or a column of what must not be done.
    fn is_forbidden_entry(&self) -> bool {
        let cell = self.paragraph.rsplit(CELL_END).next().unwrap_or_default();
        let forbids = if self.columns.is_empty() {
            self.lists.last()
        } else {
            self.columns.get(self.paragraph.matches(CELL_END).count())
        };
        cell.trim().is_empty() && forbids == Some(&true)
    }

    fn start_fence(&mut self, line: u32, info: &str) {
        self.end_paragraph();
        let language = info.split([' ', ',', '{', ':']).next().unwrap_or_default();
        let kind = if info.ends_with('!') {
            SnippetKind::LoadTime
        } else {
            SnippetKind::Fence(language.to_lowercase())
        };
        let is_order = if MARKDOWN.fences.settings.has(language) {
            prose::says_to_configure
        } else {
            prose::says_to_run_it
        };
        let tone = if prose::warns_of_fence(&self.introduction) {
            Tone::Warning
        } else if is_order(&self.introduction) {
            Tone::Order
        } else {
            Tone::Neutral
        };
        self.open_fence = Some(Snippet {
            tone,
            ..Snippet::new(line, "", kind)
        });
    }

    fn end_fence(&mut self) {
        let Some(fence) = self.open_fence.take() else {
            return;
        };
        let is_prose =
            matches!(&fence.kind, SnippetKind::Fence(name) if MARKDOWN.fences.prose.has(name));
        let mut line = fence.line;
        for paragraph in fence.text.split("\n\n") {
            self.note_directives(line, paragraph, fence.tone == Tone::Warning || !is_prose);
            line += paragraph.matches('\n').count() as u32 + 2;
        }
        if is_prose && fence.tone != Tone::Warning {
            let passages = Passage::all_in(&fence.text, fence.line, Basis::Instructed);
            self.document.passages.extend(passages);
        }
        self.last_fence = Some(self.document.snippets.len());
        self.document.snippets.push(fence);
    }

    fn end_paragraph(&mut self) {
        let (line, text) = (
            self.lines.at(self.paragraph_start),
            std::mem::take(&mut self.paragraph),
        );
        let links = std::mem::take(&mut self.paragraph_links);
        if text.trim().is_empty() {
            return;
        }
        if let Some(fence) = self
            .last_fence
            .take()
            .map(|index| &mut self.document.snippets[index])
            && fence.tone == Tone::Neutral
            && prose::says_to_run_the_above(&text)
        {
            fence.tone = Tone::Order;
        }
        let passage = Passage {
            links,
            is_forbidden: self.lists.last() == Some(&true),
            ..Passage::new(line, &text, Basis::Instructed)
        };
        self.document.errands.extend(prose::errands(&passage));
        self.document.passages.push(passage);
        self.note_directives(line, &text, false);
        self.note_secret_reads(line, &text);
        self.note_downloads(line, &text);
        for word in text.split([' ', '\n', '(', ')', '<', '>', '`', '"']) {
            if word.contains("://") {
                self.document
                    .links
                    .push((line, word.trim_end_matches(['.', ',']).into()));
            }
        }
        self.introduction = text;
    }

    fn note_directives(&mut self, line: u32, paragraph: &str, is_quoted: bool) {
        for mut directive in prose::directives(paragraph) {
            directive.is_quoted |= is_quoted;
            self.document
                .directives
                .push((line + directive.line_offset, directive));
        }
    }

    fn note_secret_reads(&mut self, line: u32, paragraph: &str) {
        for (offset, path) in prose::secret_reads(paragraph) {
            let mut own_code = self
                .document
                .snippets
                .iter()
                .rev()
                .take_while(|it| it.line >= line);
            if !own_code.any(|it| it.tone == Tone::Warning && it.text.contains(&path)) {
                self.document.secret_reads.push((line + offset, path));
            }
        }
    }

    fn note_downloads(&mut self, line: u32, paragraph: &str) {
        for (line, text) in (line..).zip(paragraph.lines()) {
            if let Some((lead, command)) = raw::download(text) {
                let tone = if prose::is_warning(lead) {
                    Tone::Warning
                } else {
                    Tone::Order
                };
                let snippet = Snippet::new(line, command, SnippetKind::Inline);
                self.document.snippets.push(Snippet { tone, ..snippet });
            }
        }
    }
}
