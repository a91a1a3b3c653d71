//! Finds the commands and files of a sed script.

use super::reach::Reach;
use crate::surface::holes::{hole, is_hole};

struct Script<'a> {
    rest: &'a str,
    found: Vec<Reach>,
}

/// `None` if it cannot be read.
pub fn read(script: &str) -> Option<Vec<Reach>> {
    let mut script = Script {
        rest: script,
        found: Vec::new(),
    };
    loop {
        script.skip(|letter| letter.is_whitespace() || letter == ';');
        if script.rest.is_empty() {
            return Some(script.found);
        }
        script.addresses()?;
        script.command()?;
    }
}

impl<'a> Script<'a> {
    fn next(&mut self) -> Option<char> {
        let letter = self.rest.chars().next()?;
        self.rest = &self.rest[letter.len_utf8()..];
        Some(letter)
    }

    fn skip(&mut self, is_skipped: impl Fn(char) -> bool) -> &'a str {
        let end = self.rest.find(|letter| !is_skipped(letter));
        let (skipped, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest;
        skipped
    }

    fn rest_of_line(&mut self) -> String {
        self.skip(|letter| letter != '\n').trim().into()
    }

    /// A hole here is taken for the number of a line.
    fn addresses(&mut self) -> Option<()> {
        loop {
            self.skip(|letter| {
                letter.is_ascii_digit() || is_hole(letter) || "$,~+! \t".contains(letter)
            });
            match self.rest.chars().next() {
                Some('/') => {}
                Some('\\') => _ = self.next(),
                _ => return Some(()),
            }
            let delimiter = self.next()?;
            self.pass(delimiter, true)?;
            self.skip(|letter| matches!(letter, 'I' | 'M'));
        }
    }

    fn command(&mut self) -> Option<()> {
        match self.next()? {
            's' => return self.substitution(),
            'y' => {
                let delimiter = self.next()?;
                self.pass(delimiter, false)?;
                self.pass(delimiter, false)?;
            }
            'e' => {
                let command = Some(self.rest_of_line()).filter(|text| !text.is_empty());
                self.found
                    .push(Reach::Runs(command.unwrap_or(hole("sed").into())));
            }
            'r' | 'R' => self.file(Reach::Reads),
            'w' | 'W' => self.file(Reach::Writes),
            'a' | 'c' | 'i' => {
                while self.rest_of_line().ends_with('\\') && self.next().is_some() {}
            }
            '#' => _ = self.rest_of_line(),
            ':' | 'b' | 't' | 'T' => _ = self.skip(|letter| !matches!(letter, ';' | '\n')),
            'l' | 'q' | 'Q' => _ = self.skip(|letter| letter == ' ' || letter.is_ascii_digit()),
            letter if "{}=dDFgGhHnNpPxz".contains(letter) => {}
            _ => return None,
        }
        Some(())
    }

    fn file(&mut self, reach: fn(String) -> Reach) {
        let path = self.rest_of_line();
        self.found.push(reach(path));
    }

    fn substitution(&mut self) -> Option<()> {
        let delimiter = self.next()?;
        self.pass(delimiter, true)?;
        self.pass(delimiter, false)?;
        let flags = self.skip(|letter| letter.is_ascii_digit() || "egiImMp".contains(letter));
        if flags.contains('e') {
            self.found.push(Reach::Runs(hole("sed").into()));
        }
        Some(())
    }

    /// Goes past the next `delimiter`.
    fn pass(&mut self, delimiter: char, has_classes: bool) -> Option<()> {
        loop {
            match self.next()? {
                letter if letter == delimiter => return Some(()),
                '\\' => _ = self.next(),
                '[' if has_classes => self.pass_class()?,
                _ => {}
            }
        }
    }

    /// A `]` that comes first is a member, and `[:alpha:]` has one of its own.
    fn pass_class(&mut self) -> Option<()> {
        self.rest = self.rest.strip_prefix('^').unwrap_or(self.rest);
        self.rest = self.rest.strip_prefix(']').unwrap_or(self.rest);
        loop {
            match self.next()? {
                ']' => return Some(()),
                '[' if self.rest.starts_with(':') => self.rest = self.rest.split_once(":]")?.1,
                _ => {}
            }
        }
    }
}
