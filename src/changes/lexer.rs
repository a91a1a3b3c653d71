//! Takes comments and layout out of a language that has no grammar here, as the catalogue describes them.
//!
//! Wherever it is unsure, it keeps the text as it stands.

use skillgate_catalogue::languages::{Quote, Syntax};

use crate::surface::Tokens;

/// They end a word in a free-form language.
const PUNCTUATION: &str = "{}[](),;:";
/// They join the next line to this one, so that even a blank line there matters.
const CONTINUATIONS: [char; 3] = ['\\', '`', '^'];

pub fn tokens(text: &str, syntax: &Syntax) -> Tokens {
    let mut lexer = Lexer {
        text,
        syntax,
        at: 0,
        line: 1,
        word: String::new(),
        tokens: Tokens::default(),
    };
    if !syntax.no_comments_with.any(|mark| text.contains(mark)) {
        while lexer.step() {}
    }
    lexer.keep(text.len() - lexer.at);
    lexer.end_line();
    lexer.tokens
}

struct Lexer<'a> {
    text: &'a str,
    syntax: &'a Syntax,
    at: usize,
    /// Where the current word starts.
    line: u32,
    word: String,
    tokens: Tokens,
}

impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    /// False at the end, or where the rest must be kept as it stands.
    fn step(&mut self) -> bool {
        let rest = self.rest();
        let Some(next) = rest.chars().next() else {
            return false;
        };
        if self.syntax.unsure_after.any(|mark| rest.starts_with(mark)) {
            return false;
        }
        let mut quotes = self.syntax.quotes.iter();
        if let Some(length) = self.comment() {
            self.skip_comment(length);
        } else if let Some(quote) = quotes.find(|quote| rest.starts_with(&quote.open)) {
            let Some(length) = string_length(rest, quote) else {
                return false;
            };
            self.keep(length);
        } else if CONTINUATIONS.contains(&next) {
            let escaped = rest.chars().nth(1).map_or(0, char::len_utf8);
            self.keep(1 + escaped);
        } else if next == '\n' {
            self.end_line();
        } else if next == ' ' || next == '\t' {
            self.skip_blanks();
        } else if self.syntax.free_form && PUNCTUATION.contains(next) {
            self.end_word();
            self.keep(1);
            self.end_word();
        } else {
            self.keep(next.len_utf8());
        }
        true
    }

    fn starts_line(&self) -> bool {
        let before = self.text[..self.at].trim_end_matches([' ', '\t']);
        before.is_empty() || before.ends_with('\n')
    }

    /// In the catalogue, a mark that starts with a line break counts only at the start of a line.
    fn is_at(&self, mark: &str) -> bool {
        match mark.strip_prefix('\n') {
            Some(mark) => self.rest().starts_with(mark) && self.starts_line(),
            None => self.rest().starts_with(mark),
        }
    }

    /// The length of the comment that starts here.
    fn comment(&self) -> Option<usize> {
        let rest = self.rest();
        if self.syntax.comments_need_space && !self.word.is_empty() {
            return None;
        }
        for (open, close) in &self.syntax.block_comments {
            if self.is_at(open) {
                let start = open.trim_start_matches('\n').len();
                return Some(start + rest[start..].find(close)? + close.len());
            }
        }
        let line_ends = ['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'];
        let is_comment = self.syntax.line_comments.any(|mark| self.is_at(mark));
        is_comment.then(|| rest.find(line_ends).unwrap_or(rest.len()))
    }

    fn skip_comment(&mut self, length: usize) {
        let comment = &self.rest()[..length];
        let lower = comment.to_lowercase();
        // A lone quotation mark hints that this is the end of a string which was not recognised.
        let is_live = self.syntax.live_comments.any(|mark| lower.contains(mark))
            || comment.matches('"').count() % 2 == 1
            || comment.ends_with('\\');
        if is_live {
            return self.keep(length);
        }
        self.end_word();
        self.line += comment.matches('\n').count() as u32;
        self.at += length;
    }

    fn skip_blanks(&mut self) {
        let rest = self.rest();
        let after = rest.trim_start_matches([' ', '\t']);
        let blanks = &rest[..rest.len() - after.len()];
        let is_indentation = self.syntax.indentation_counts && self.starts_line();
        self.end_word();
        self.at += blanks.len();
        if is_indentation
            && !after.is_empty()
            && !after.starts_with('\n')
            && self.comment().is_none()
        {
            self.tokens.push(self.line, blanks);
        }
    }

    fn end_line(&mut self) {
        self.end_word();
        if !self.syntax.free_form && self.tokens.last_line() == Some(self.line) {
            self.tokens.push(self.line, "end of line");
        }
        self.line += 1;
        self.at += 1;
    }

    fn keep(&mut self, length: usize) {
        self.word.push_str(&self.rest()[..length]);
        self.at += length;
    }

    fn end_word(&mut self) {
        if !self.word.is_empty() {
            self.tokens.push(self.line, &self.word);
            self.line += self.word.matches('\n').count() as u32;
            self.word.clear();
        }
    }
}

/// `None` if the string that `text` starts with never ends.
fn string_length(text: &str, quote: &Quote) -> Option<usize> {
    let close = quote.close.as_ref().unwrap_or(&quote.open);
    let inside = &text[quote.open.len()..];
    let mut characters = inside.char_indices();
    while let Some((at, character)) = characters.next() {
        if inside[at..].starts_with(close) {
            return Some(quote.open.len() + at + close.len());
        } else if Some(character) == quote.escape {
            characters.next();
        }
    }
    None
}
