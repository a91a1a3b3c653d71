//! Finds the commands, files and variables of an awk program.

use std::collections::HashMap;

use super::reach::Reach;
use crate::surface::holes::{self, hole, is_hole};
use crate::surface::syntax::unescape;

#[derive(Debug, PartialEq)]
enum Token<'a> {
    Text(String),
    /// A name, a number, a field or a regular expression.
    Word(&'a str),
    Mark(&'a str),
}

use Token::{Mark, Text, Word};

/// What the names in a program stand for, as far as that is known.
struct Values<'v> {
    variables: HashMap<&'v str, String>,
    /// Gives the value of an environment variable that names a place.
    environment: &'v dyn Fn(&str) -> Option<String>,
}

/// `None` if it cannot be read. `given` are the variables that its command line sets.
pub fn read<'v>(
    program: &'v str,
    given: impl Iterator<Item = (&'v str, &'v str)>,
    environment: &'v dyn Fn(&str) -> Option<String>,
) -> Option<Vec<Reach>> {
    let tokens = tokens(program)?;
    let mut known = Values {
        variables: given.map(|(name, value)| (name, value.into())).collect(),
        environment,
    };
    let mut found = Vec::new();
    // The depth of brackets at which a `print` began, while its statement lasts.
    let (mut depth, mut printing) = (0_i32, None);
    for (at, token) in tokens.iter().enumerate() {
        let (before, after) = (&tokens[..at], &tokens[at + 1..]);
        let target = || known.joined(operand(after));
        match (token, after) {
            (Mark("(" | "["), _) => depth += 1,
            (Mark(")" | "]"), _) => depth -= 1,
            (Mark(";" | "\n" | "}"), _) => printing = None,
            // These load an extension, and choose other files to read.
            (Mark("@"), _) | (Word("ARGV"), [Mark("["), _, Mark("]"), Mark("="), ..]) => {
                return None;
            }
            (Word(name), [Mark("="), value @ ..]) => known.assign(name, operand(value)),
            (Word("print" | "printf"), _) => printing = Some(depth),
            (Word("system"), _) => found.push(Reach::Runs(target())),
            (Word("ENVIRON"), [Mark("["), Text(name), Mark("]"), ..]) => {
                found.push(Reach::Variable(name.clone()));
            }
            (Word("ENVIRON"), _) => found.push(Reach::Environment),
            (Mark("|" | "|&"), [Word("getline"), ..]) => {
                let command = known.joined(last_operand(before));
                found.push(network_or(Reach::Runs, command));
            }
            (Mark("|" | "|&"), _) => found.push(network_or(Reach::Runs, target())),
            (Mark(">" | ">>"), _) if printing == Some(depth) => {
                found.push(network_or(Reach::Writes, target()));
            }
            (Mark("<"), _)
                if matches!(before, [.., Word("getline")] | [.., Word("getline"), _]) =>
            {
                found.push(network_or(Reach::Reads, target()));
            }
            _ => {}
        }
    }
    Some(found)
}

/// gawk opens `/inet/tcp/0/HOST/PORT` as a connection.
fn network_or(otherwise: fn(String) -> Reach, target: String) -> Reach {
    match target.split('/').collect::<Vec<_>>()[..] {
        ["", "inet" | "inet4" | "inet6", _, _, host, port] => {
            Reach::Connects(format!("{host}:{port}"))
        }
        _ => otherwise(target),
    }
}

fn parts_operands(token: &Token) -> bool {
    matches!(token, Mark(mark) if !matches!(*mark, "(" | ")" | "[" | "]"))
        || matches!(token, Word("if" | "while" | "else" | "do"))
}

/// The tokens at the start that make one value, by standing side by side.
fn operand<'t, 'a>(tokens: &'t [Token<'a>]) -> &'t [Token<'a>] {
    let mut depth = 0;
    let ends = |token: &Token| {
        depth += i32::from(matches!(token, Mark("(" | "[")));
        depth -= i32::from(matches!(token, Mark(")" | "]")));
        depth < 0 || depth == 0 && parts_operands(token)
    };
    &tokens[..tokens.iter().position(ends).unwrap_or(tokens.len())]
}

fn last_operand<'t, 'a>(tokens: &'t [Token<'a>]) -> &'t [Token<'a>] {
    let mut depth = 0;
    let ends = |token: &Token| {
        depth += i32::from(matches!(token, Mark(")" | "]")));
        depth -= i32::from(matches!(token, Mark("(" | "[")));
        depth < 0 || depth == 0 && parts_operands(token)
    };
    &tokens[tokens.iter().rposition(ends).map_or(0, |at| at + 1)..]
}

impl<'v> Values<'v> {
    /// A variable that is assigned twice may have either value.
    fn assign(&mut self, name: &'v str, value: &[Token]) {
        let value = match self.variables.contains_key(name) {
            true => hole("awk").into(),
            false => self.joined(value),
        };
        self.variables.insert(name, value);
    }

    fn joined(&self, mut tokens: &[Token]) -> String {
        let (mut text, computed) = (String::new(), hole("awk").to_string());
        while let Some(token) = tokens.split_off_first() {
            match (token, tokens) {
                _ if text.len() > holes::MAX_TEXT_BYTES => return computed,
                (Word("ENVIRON"), [Mark("["), Text(name), Mark("]"), rest @ ..]) => {
                    text += &(self.environment)(name).unwrap_or(computed.clone());
                    tokens = rest;
                }
                (Text(part), _) => text += part,
                (Word(name), _) if let Some(value) = self.variables.get(name) => text += value,
                (Mark("(" | ")"), _) => {}
                _ if text.ends_with(&computed) => {}
                _ => text += &computed,
            }
        }
        text
    }
}

fn tokens(program: &str) -> Option<Vec<Token<'_>>> {
    let is_part_of_word = |letter: char| {
        letter.is_alphanumeric()
            || is_hole(letter)
            || matches!(letter, '_' | '$' | '.' | holes::OPEN | holes::CLOSE)
    };
    let (mut tokens, mut rest) = (Vec::new(), program);
    while let Some(first) = rest.chars().next() {
        let follows_value = match tokens.last() {
            Some(Word(word)) => !matches!(*word, "print" | "return" | "case"),
            last => matches!(last, Some(Text(_) | Mark(")" | "]" | "++" | "--"))),
        };
        let length = match first {
            '"' => delimited(rest, false)?,
            '/' if !follows_value => delimited(rest, true)?,
            '#' => rest.find('\n').unwrap_or(rest.len()),
            _ if is_part_of_word(first) => rest
                .find(|letter| !is_part_of_word(letter))
                .unwrap_or(rest.len()),
            _ => match rest.get(..2) {
                Some("==" | "||" | "&&" | "|&" | ">>" | ">=" | "<=" | "++" | "--" | "\\\n") => 2,
                _ => first.len_utf8(),
            },
        };
        let (text, after) = rest.split_at(length);
        match first {
            ' ' | '\t' | '\r' | '#' | '\\' => {}
            '\n' if matches!(tokens.last(), Some(Mark("," | "&&" | "||"))) => {}
            '"' => tokens.push(Text(unescape(&text[1..length - 1]))),
            _ if is_part_of_word(first) || first == '/' && length > 1 => tokens.push(Word(text)),
            _ => tokens.push(Mark(text)),
        }
        rest = after;
    }
    Some(tokens)
}

/// The length of the string or regular expression that `text` begins with.
fn delimited(text: &str, has_classes: bool) -> Option<usize> {
    let mut letters = text.char_indices();
    let (_, delimiter) = letters.next()?;
    let mut is_in_class = false;
    while let Some((at, letter)) = letters.next() {
        match letter {
            '\\' => _ = letters.next(),
            '[' | ']' if has_classes => is_in_class = letter == '[',
            '\n' => return None,
            _ if letter == delimiter && !is_in_class => return Some(at + 1),
            _ => {}
        }
    }
    None
}
