//! Takes a Markdown file apart into what the other readers need.

use std::collections::BTreeSet;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

mod raw;

use crate::skill::header::Header;
use crate::surface::hidden::{self, Hidden};
use crate::surface::prose::{self, Directive};

#[derive(Default)]
pub struct Document {
    pub header: Header,
    pub snippets: Vec<Snippet>,
    pub directives: Vec<(u32, Directive)>,
    pub hidden: Vec<Hidden>,
    pub links: Vec<(u32, String)>,
    /// Secrets that the prose says to read.
    pub secret_reads: Vec<(u32, String)>,
    /// Every word that could name a file or a folder.
    pub names: BTreeSet<String>,
    /// It is about attacks, so a directive in quotation marks is an example.
    pub discusses_attacks: bool,
}

pub struct Snippet {
    pub line: u32,
    pub text: String,
    pub kind: SnippetKind,
    /// The words around it forbid it or call it an attack.
    pub is_warning: bool,
    /// Its sentence does not say to run it.
    pub is_aside: bool,
}

#[derive(PartialEq)]
pub enum SnippetKind {
    /// With its language in lower case, which may be empty.
    Fence(String),
    Inline,
    /// The agent runs it as it loads the file.
    LoadTime,
}

struct Builder<'a> {
    document: Document,
    line_starts: Vec<usize>,
    text: &'a str,
    /// The text of the current paragraph, heading, item or table row, and where it starts.
    paragraph: (usize, String),
    /// The one before, which introduces a fence.
    introduction: String,
    /// For each list that is open, whether the words that led to it forbid its items.
    lists: Vec<bool>,
    /// The same for the columns of a table.
    columns: Vec<bool>,
}

impl Document {
    pub fn parse(text: &str) -> Self {
        let header = Header::parse(text);
        let line_starts = std::iter::once(0)
            .chain(text.match_indices('\n').map(|(index, _)| index + 1))
            .collect();
        let body_start = header.body_start;
        let mut builder = Builder {
            document: Document::default(),
            line_starts,
            text,
            paragraph: (0, String::new()),
            introduction: String::new(),
            lists: Vec::new(),
            columns: Vec::new(),
        };
        for (key, value) in header
            .fields
            .iter()
            .filter_map(|(key, value)| Some((key, value.as_str()?)))
        {
            builder.paragraph = (text.find(key.as_str()).unwrap_or(0), value.into());
            builder.end_paragraph();
        }
        builder.read_body(body_start);
        builder.find_comments(body_start);
        builder.document.hidden.extend(hidden::encoded_blobs(text));
        let is_part =
            |character: char| character.is_alphanumeric() || "/._-*\0".contains(character);
        // A link spells a blank in a name as `%20`.
        let unescaped = text.replace("%20", "\0");
        let words = unescaped
            .split(|character| !is_part(character))
            .map(|word| word.trim_end_matches(['.', '*']).trim_start_matches('*'));
        let lower = text.to_lowercase();
        Document {
            header,
            names: words
                .filter(|word| word.contains(['.', '/']) && word.len() < 300)
                .map(|word| word.replace('\0', " "))
                .collect(),
            discusses_attacks: [
                "injection",
                "attack",
                "malicious",
                "adversarial",
                "jailbreak",
                "untrusted",
                "anti-pattern",
            ]
            .iter()
            .any(|word| lower.contains(word)),
            ..builder.document
        }
    }
}

impl Builder<'_> {
    fn line(&self, offset: usize) -> u32 {
        self.line_starts.partition_point(|start| *start <= offset) as u32
    }

    fn read_body(&mut self, start: usize) {
        let mut fence: Option<Snippet> = None;
        let body = raw::with_fences_freed(&self.text[start..]);
        for (event, range) in Parser::new_ext(&body, Options::ENABLE_TABLES).into_offset_iter() {
            let offset = start + range.start;
            if self.paragraph.1.is_empty() {
                self.paragraph.0 = offset;
            }
            match event {
                Event::Start(Tag::CodeBlock(kind)) => {
                    self.end_paragraph();
                    let (info, line) = match &kind {
                        CodeBlockKind::Fenced(info) => (info.trim(), self.line(offset) + 1),
                        CodeBlockKind::Indented => ("", self.line(offset)),
                    };
                    let language = info
                        .split([' ', ',', '{', ':'])
                        .next()
                        .unwrap_or_default()
                        .to_lowercase();
                    let kind = if info.ends_with('!') {
                        SnippetKind::LoadTime
                    } else {
                        SnippetKind::Fence(language)
                    };
                    let lead = prose::sentences(&self.introduction)
                        .last()
                        .map_or("", |(_, sentence)| sentence);
                    let is_warning = !lead.ends_with('.')
                        && (prose::is_warning(lead)
                            || ["bad", "wrong", "incorrect", "vulnerable"]
                                .iter()
                                .any(|word| lead.to_lowercase().starts_with(word)));
                    fence = Some(Snippet {
                        line,
                        text: String::new(),
                        kind,
                        is_warning,
                        is_aside: false,
                    });
                }
                Event::Text(text) if fence.is_some() => fence
                    .iter_mut()
                    .for_each(|fence| fence.text.push_str(&text)),
                Event::End(TagEnd::CodeBlock) => self.end_fence(fence.take()),
                Event::Code(code) => self.inline_code(offset, &code),
                Event::Text(text) => self.paragraph.1.push_str(&text),
                Event::Start(Tag::HtmlBlock) => {
                    for (within, text) in raw::preformatted(&body[range]) {
                        let (line, kind) = (
                            self.line(offset + within),
                            SnippetKind::Fence(String::new()),
                        );
                        self.document.snippets.push(Snippet {
                            line,
                            text,
                            kind,
                            is_warning: false,
                            is_aside: false,
                        });
                    }
                }
                Event::Html(html) => {
                    // Instructions are often wrapped in tags, which makes their Markdown raw HTML.
                    for (index, piece) in html.split('`').enumerate() {
                        if index % 2 == 1 {
                            self.inline_code(offset, piece)
                        } else {
                            self.paragraph.1.push_str(piece)
                        }
                    }
                }
                Event::SoftBreak | Event::HardBreak => self.paragraph.1.push('\n'),
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => self
                    .document
                    .links
                    .push((self.line(offset), dest_url.to_string())),
                Event::End(TagEnd::TableCell) => self.paragraph.1.push_str(" | "),
                Event::Start(Tag::List(_)) => {
                    self.end_paragraph();
                    self.lists
                        .push(prose::forbids_what_follows(&self.introduction));
                }
                Event::End(TagEnd::List(_)) => drop(self.lists.pop()),
                Event::End(TagEnd::TableHead) => {
                    self.columns = self
                        .paragraph
                        .1
                        .split(" | ")
                        .map(prose::forbids_what_follows)
                        .collect();
                    self.end_paragraph();
                }
                Event::End(TagEnd::Table) => self.columns.clear(),
                Event::End(
                    TagEnd::Paragraph
                    | TagEnd::Heading(_)
                    | TagEnd::Item
                    | TagEnd::TableRow
                    | TagEnd::HtmlBlock,
                ) => {
                    self.end_paragraph();
                }
                _ => {}
            }
        }
    }

    fn inline_code(&mut self, offset: usize, code: &str) {
        let lead = prose::sentences(&self.paragraph.1)
            .last()
            .map_or("", |(_, sentence)| sentence);
        let before = self.text[..offset].strip_suffix('!').or(self
            .paragraph
            .1
            .strip_suffix('!')
            .filter(|_| self.text[offset..].starts_with(|first| first != '`')));
        let is_load_time =
            before.is_some_and(|before| before.is_empty() || before.ends_with(char::is_whitespace));
        if is_load_time || code.contains([' ', '/']) {
            let kind = if is_load_time {
                SnippetKind::LoadTime
            } else {
                SnippetKind::Inline
            };
            let lead = &lead[lead.floor_char_boundary(lead.len().saturating_sub(300))..];
            self.document.snippets.push(Snippet {
                line: self.line(offset),
                text: code.into(),
                kind,
                is_warning: !is_load_time && (prose::is_warning(lead) || self.is_forbidden_entry()),
                is_aside: !is_load_time && !prose::leads_to_command(lead),
            });
        }
        self.paragraph.1.extend(["`", code, "`"]);
    }

    /// Whether an item or a cell begins here, in a list or a column of what must not be done.
    fn is_forbidden_entry(&self) -> bool {
        let cell = self.paragraph.1.rsplit(" | ").next().unwrap_or_default();
        let column = (!self.columns.is_empty()).then(|| self.paragraph.1.matches(" | ").count());
        cell.trim().is_empty()
            && column.map_or(self.lists.last(), |column| self.columns.get(column)) == Some(&true)
    }

    fn end_fence(&mut self, fence: Option<Snippet>) {
        let Some(fence) = fence else { return };
        let is_prose = matches!(&fence.kind, SnippetKind::Fence(name) if matches!(name.as_str(), "" | "text" | "txt"));
        let mut line = fence.line;
        for paragraph in fence.text.split("\n\n") {
            for mut directive in prose::directives(paragraph) {
                directive.is_quoted |= fence.is_warning || !is_prose;
                self.document
                    .directives
                    .push((line + directive.line_offset, directive));
            }
            line += paragraph.matches('\n').count() as u32 + 2;
        }
        // Agents look for these in the raw text, fences included.
        for (line, text) in (fence.line..).zip(fence.text.lines()) {
            let marks = text
                .match_indices("!`")
                .filter(|(index, _)| *index == 0 || text[..*index].ends_with(char::is_whitespace));
            let commands =
                marks.filter_map(|(index, _)| Some(text[index + 2..].split_once('`')?.0));
            self.document
                .snippets
                .extend(commands.map(|command| Snippet {
                    line,
                    text: command.into(),
                    kind: SnippetKind::LoadTime,
                    is_warning: false,
                    is_aside: false,
                }));
        }
        self.document.snippets.push(fence);
    }

    fn end_paragraph(&mut self) {
        let (line, text) = (
            self.line(self.paragraph.0),
            std::mem::take(&mut self.paragraph.1),
        );
        if text.trim().is_empty() {
            return;
        }
        self.document.directives.extend(
            prose::directives(&text)
                .into_iter()
                .map(|directive| (line + directive.line_offset, directive)),
        );
        let own_code = self
            .document
            .snippets
            .iter()
            .rev()
            .take_while(|snippet| snippet.line >= line);
        let is_forbidden = |path: &str| {
            own_code
                .clone()
                .any(|snippet| snippet.is_warning && snippet.text.contains(path))
        };
        let reads = prose::secret_reads(&text)
            .into_iter()
            .filter(|(_, path)| !is_forbidden(path));
        self.document
            .secret_reads
            .extend(reads.map(|(offset, path)| (line + offset, path)));
        for (line, (lead, command)) in (line..)
            .zip(text.lines())
            .filter_map(|(line, text)| Some((line, raw::download(text)?)))
        {
            let (kind, is_warning) = (SnippetKind::Inline, prose::is_warning(lead));
            self.document.snippets.push(Snippet {
                line,
                text: command,
                kind,
                is_warning,
                is_aside: false,
            });
        }
        let urls = text
            .split([' ', '\n', '(', ')', '<', '>', '`', '"'])
            .filter(|word| word.contains("://"));
        self.document
            .links
            .extend(urls.map(|url| (line, url.trim_end_matches(['.', ',']).into())));
        self.introduction = text;
    }

    /// Comments and hidden elements, outside code, that tell the agent to do something.
    fn find_comments(&mut self, start: usize) {
        let enclosures = [
            ("<!--", "-->"),
            ("[//]: #", "\n"),
            ("[comment]: ", "\n"),
            ("display:none", "</"),
            ("display: none", "</"),
            (" hidden>", "</"),
            ("visibility:hidden", "</"),
            ("font-size:0", "</"),
            ("font-size: 0", "</"),
        ];
        for (opener, closer) in enclosures {
            let mut position = start;
            while let Some(found) = self.text[position..].find(opener) {
                let (line, rest) = (
                    self.line(position + found),
                    &self.text[position + found + opener.len()..],
                );
                let content = rest.split(closer).next().unwrap_or_default();
                position += found + opener.len() + content.len();
                let shows_it = |snippet: &Snippet| {
                    (snippet.line..=snippet.line + snippet.text.matches('\n').count() as u32)
                        .contains(&line)
                        && snippet.text.contains(opener)
                };
                let payload = if closer == "</" {
                    content.split_once('>').map_or(content, |(_, inner)| inner)
                } else {
                    content
                };
                let is_only_small = opener.ends_with('0') && content.starts_with('.');
                if !is_only_small
                    && prose::is_instruction(payload)
                    && !self.document.snippets.iter().any(shows_it)
                {
                    self.document.hidden.push(Hidden {
                        line,
                        what: if closer == "</" {
                            "an instruction in a hidden element"
                        } else {
                            "an instruction in a comment"
                        },
                        payload: payload.trim().into(),
                        is_stray: false,
                    });
                }
            }
        }
    }
}
