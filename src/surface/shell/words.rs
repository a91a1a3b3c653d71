//! Expands one shell word.

use skillgate_catalogue::variables::VARIABLES;

use super::state::{FIELD, Shell, Texts};
use super::stream::Stream;
use crate::model::{ValueSource, file_name, names, place};
use crate::surface::holes::{self, CLOSE, OPEN, combine, has_hole, hole};
use crate::surface::syntax::{Node, children, line_of, unescape};

const MAX_BRACED_BYTES: usize = 512;

pub fn is_word(kind: &str) -> bool {
    matches!(
        kind,
        "word" | "number" | "concatenation" | "array" | "command_name" | "brace_expression"
    ) || kind.ends_with("string")
        || kind.ends_with("expansion")
}

/// An unquoted expansion is split at blanks, and is no word if it is empty.
fn unquoted(values: Texts) -> Texts {
    let split = |value: &String| match value.is_empty() {
        true => FIELD.into(),
        false => value.replace([' ', '\n', '\t'], &FIELD.to_string()),
    };
    values.iter().map(split).collect()
}

pub fn split_fields(text: &str) -> Vec<String> {
    if text.contains(FIELD) {
        text.split(FIELD)
            .filter(|field| !field.is_empty())
            .map(Into::into)
            .collect()
    } else {
        vec![text.into()]
    }
}

impl Shell<'_, '_> {
    pub(super) fn word(&mut self, node: Node) -> Texts {
        let is_split = node.parent().is_some_and(|parent| {
            matches!(
                parent.kind(),
                "command" | "command_name" | "declaration_command" | "for_statement" | "array"
            )
        });
        let text = self.text(node);
        match node.kind() {
            "raw_string" => vec![text.trim_matches('\'').into()],
            "ansi_c_string" => vec![unescape(text.trim_start_matches('$').trim_matches('\''))],
            "string" | "heredoc_body" => self.interpolate(node),
            // In documentation braces are placeholders, and the hook expands them itself.
            "concatenation"
                if is_split
                    && text.contains(',')
                    && !self.out.in_documentation()
                    && !self.out.is_agents_own() =>
            {
                self.with_braces_expanded(node)
            }
            "concatenation" | "command_name" | "translated_string" | "command" | "program" => {
                let parts: Vec<_> = children(node)
                    .into_iter()
                    .map(|child| self.word(child))
                    .collect();
                combine(&parts)
            }
            "array" => {
                let parts: Vec<_> = children(node)
                    .into_iter()
                    .flat_map(|child| [self.word(child), vec![FIELD.into()]])
                    .collect();
                if parts.is_empty() {
                    vec![FIELD.into()]
                } else {
                    combine(&parts)
                }
            }
            "simple_expansion" | "expansion" if is_split => unquoted(self.expansion(node)),
            "simple_expansion" | "expansion" => self.expansion(node),
            "command_substitution" if is_split => unquoted(self.captured(node)),
            "command_substitution" => self.captured(node),
            "process_substitution" => vec![self.pipe_file(node)],
            "arithmetic_expansion" => {
                self.sequence(node, None);
                vec![hole("number").into()]
            }
            _ => vec![text.replace("\\\n", "").replace('\\', "")],
        }
    }

    fn captured(&mut self, substitution: Node) -> Texts {
        let mut values = Texts::new();
        for printed in self.statement(substitution, None) {
            printed.follow(self.out);
            values.push(printed.text.trim_end().into());
        }
        if values.is_empty() {
            values.push(hole("output").into());
        }
        values
    }

    /// `<(…)` is the path of a file that holds what is printed.
    fn pipe_file(&mut self, substitution: Node) -> String {
        let printed = Stream::joined(self.statement(substitution, None));
        let printed = printed.unwrap_or(Stream::unknown("output"));
        printed.lose(self.out);
        if printed.text.contains(holes::DOWNLOAD) {
            return holes::DOWNLOAD.into();
        }
        let path = format!("/dev/fd/{}", hole(&printed.text));
        self.out.note_written(&path, &printed.text);
        path
    }

    /// `a{b,c}` is the two words `ab` and `ac`. Only the first pair of braces is expanded.
    fn with_braces_expanded(&mut self, node: Node) -> Texts {
        const MARK: char = '\u{1e}';
        let mut part = |child: Node| match (child.kind(), self.text(child).as_str()) {
            ("word", "{" | "}") => vec![MARK.into()],
            _ => self.word(child),
        };
        let parts: Vec<_> = children(node).into_iter().map(&mut part).collect();
        let expand = |word: &String| match word.splitn(3, MARK).collect::<Vec<_>>()[..] {
            [before, list, after] if word.len() <= MAX_BRACED_BYTES => list
                .split(',')
                .map(|choice| format!("{before}{choice}{}{FIELD}", after.replace(MARK, "*")))
                .collect(),
            _ => word.replace(MARK, "{"),
        };
        combine(&parts).iter().map(expand).collect()
    }

    /// Literal text between expansions, which the grammar does not always give a node.
    fn interpolate(&mut self, node: Node) -> Texts {
        let quote = usize::from(node.kind() == "string");
        let (script, mut position, mut parts) =
            (self.script.clone(), node.start_byte() + quote, Vec::new());
        let literal = |range| {
            let text: &str = script.text.get(range).unwrap_or_default();
            vec![
                text.replace("\\\n", "")
                    .replace("\\\"", "\"")
                    .replace("\\$", "$")
                    .replace("\\`", "`")
                    .replace("\\\\", "\\"),
            ]
        };
        for child in children(node)
            .into_iter()
            .filter(|child| !child.kind().ends_with("_content"))
        {
            // The grammar counts blanks before an expansion as part of it.
            let written = self.text(child);
            parts.extend([
                literal(position..child.end_byte() - written.trim_start().len()),
                self.word(child),
            ]);
            position = child.end_byte();
        }
        parts.push(literal(position..node.end_byte().saturating_sub(quote)));
        combine(&parts)
    }

    fn expansion(&mut self, node: Node) -> Texts {
        self.out.move_to(line_of(node));
        let parts = children(node);
        let Some((subject, operands)) = parts.split_first() else {
            return vec![hole("expansion").into()];
        };
        let name = self.text(subject.child_by_field_name("name").unwrap_or(*subject));
        // The grammar takes `$1d` for one name.
        if node.kind() == "simple_expansion"
            && name.starts_with(|first: char| first.is_ascii_digit())
        {
            let (digit, rest) = name.split_at(1);
            return combine(&[self.variable(digit, false), vec![rest.into()]]);
        }
        let operator = node
            .child_by_field_name("operator")
            .map_or("", |operator| operator.kind());
        let has_default = matches!(operator, ":-" | "-" | ":=" | "=" | ":?" | "?");
        let mut values = self.variable(&name, has_default);
        let operand = combine(
            &operands
                .iter()
                .map(|operand| self.word(*operand))
                .collect::<Vec<_>>(),
        );
        let index = subject.child_by_field_name("index");
        if let Some(index) = index.filter(|it| !matches!(self.text(*it).as_str(), "@" | "*")) {
            self.word(index);
            values = values
                .iter()
                .flat_map(|value| split_fields(value))
                .collect();
        }
        let pattern = operand.concat();
        match operator {
            "" | ":?" | "?" => values,
            ":+" | "+" => operand,
            // It is expanded as a prompt, which runs the commands in it.
            "@" if self.text(node).ends_with("@P}") => {
                for value in &values {
                    self.run_text(&format!(": \"{value}\""));
                }
                vec![hole("prompt").into()]
            }
            "!" if !self.text(*subject).contains('[') => {
                values.iter().for_each(|name| self.out.variable(name));
                vec![hole("indirect").into()]
            }
            _ if has_default => {
                values.retain(|value| !value.is_empty());
                values.extend(operand.into_iter().filter(|_| !operands.is_empty()));
                if operator.ends_with('=') {
                    self.variables.insert(name, values.clone());
                }
                values
            }
            "%" if pattern == "/*" => values.iter().map(|value| holes::parent(value)).collect(),
            "##" if pattern == "*/" => values.iter().map(|value| file_name(value).into()).collect(),
            "%" | "%%" if !pattern.contains('*') => values
                .iter()
                .map(|value| value.strip_suffix(&pattern).unwrap_or(value).into())
                .collect(),
            _ => values
                .iter()
                .map(|value| {
                    if has_hole(value) {
                        hole(operator)
                    } else {
                        hole(&format!("{value}{operator}{pattern}"))
                    }
                    .into()
                })
                .collect(),
        }
    }

    pub(super) fn variable(&mut self, name: &str, has_default: bool) -> Texts {
        if let Some(values) = self.variables.get(name) {
            return values.clone();
        }
        let placeholder = || format!("{OPEN}{name}{CLOSE}");
        let callers = |documentation: bool| {
            if documentation {
                placeholder()
            } else {
                holes::ARGUMENT.into()
            }
        };
        vec![match (name, name.parse::<usize>()) {
            ("0" | "BASH_SOURCE", _) => format!("{}/{}", place::SKILL, self.out.site.file),
            ("@" | "*", _) => self.arguments.as_ref().map_or_else(
                || callers(self.out.in_documentation()),
                |all| format!("{}{FIELD}", all.join(&FIELD.to_string())),
            ),
            (_, Ok(position)) => match &self.arguments {
                Some(all) => all
                    .get(position.wrapping_sub(1))
                    .cloned()
                    .unwrap_or_default(),
                None => callers(self.out.in_documentation()),
            },
            _ if !name.contains(char::is_alphabetic) || names::is_shell_variable(name) => {
                hole(name).into()
            }
            ("PWD", _) => self.out.absolute("."),
            _ if let Some(place) = self.out.known_variable(name) => place,
            _ if self.out.in_documentation()
                && VARIABLES.places.skill_in_documentation.has(name) =>
            {
                place::SKILL.into()
            }
            _ => {
                let is_own = self.assigned.contains(name)
                    && !has_default
                    && !names::is_credential_variable(name);
                let is_inherited =
                    !is_own && !name.contains(char::is_lowercase) && name != "ARGUMENTS";
                if is_inherited {
                    self.out.variable(name);
                }
                if self.out.in_documentation() {
                    placeholder()
                } else {
                    let value = hole(&format!("${name}")).to_string();
                    if is_inherited {
                        holes::attribute(&value, ValueSource::Variable(name.into()));
                    }
                    value
                }
            }
        }]
    }
}
