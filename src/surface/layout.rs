//! The values of a JSON or YAML file, each with the lines that it stands on.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde_json::Value;
use serde_saphyr::granit_parser::{Event, Parser};

const MAX_DEPTH: usize = 64;

/// Where one value lies, its key included, and where those within it do.
#[derive(Default)]
pub struct Layout {
    lines: Option<(u32, u32)>,
    /// By key, or by position in a list.
    within: BTreeMap<String, Layout>,
}

/// A table or a list that has not been closed yet.
struct Open {
    layout: Layout,
    is_list: bool,
    /// The key that waits for its value, and its line.
    key: Option<(String, u32)>,
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub value: &'a Value,
    layout: Option<&'a Layout>,
    /// Its first line, or else that of the nearest value around it whose place is known.
    pub line: u32,
}

impl Layout {
    /// `text` starts after `lines_before` lines of its file. Nothing is known of a text that is not valid.
    pub fn of(text: &str, lines_before: u32) -> Layout {
        let (mut open, mut last_line) = (Vec::<Open>::new(), 0);
        for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
            let first = lines_before + span.start.line() as u32;
            let done = match event {
                Event::MappingStart { .. } | Event::SequenceStart { .. }
                    if open.len() < MAX_DEPTH =>
                {
                    open.push(Open {
                        layout: Layout::on(first, first),
                        is_list: matches!(event, Event::SequenceStart { .. }),
                        key: None,
                    });
                    continue;
                }
                Event::MappingStart { .. } | Event::SequenceStart { .. } => break,
                Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                    let Some(Open { mut layout, .. }) = open.pop() else {
                        break;
                    };
                    if matches!(span.slice(text), Some("}" | "]")) {
                        last_line = first;
                    }
                    layout.lines = layout.lines.map(|(start, _)| (start, last_line.max(start)));
                    layout
                }
                Event::Scalar { value, .. } => {
                    // A block of text ends where the next key starts.
                    let written = span.slice(text).unwrap_or_default().trim_end();
                    last_line = first + written.matches('\n').count() as u32;
                    if let Some(table) =
                        open.last_mut().filter(|it| !it.is_list && it.key.is_none())
                    {
                        table.key = Some((value.into(), first));
                        continue;
                    }
                    Layout::on(first, last_line)
                }
                Event::Alias { .. } => Layout::on(first, first),
                _ => continue,
            };
            match open.last_mut() {
                Some(outer) => outer.take(done),
                None => return done,
            }
        }
        Layout::default()
    }

    fn on(first: u32, last: u32) -> Layout {
        Layout {
            lines: Some((first, last)),
            within: BTreeMap::new(),
        }
    }
}

impl Open {
    fn take(&mut self, mut inner: Layout) {
        let name = match self.key.take() {
            Some((key, line)) => {
                inner.lines = inner.lines.map(|(_, last)| (line, last.max(line)));
                key
            }
            None => self.layout.within.len().to_string(),
        };
        self.layout.within.insert(name, inner);
    }
}

impl<'a> Node<'a> {
    pub fn top(value: &'a Value, layout: &'a Layout) -> Self {
        Node {
            value,
            layout: Some(layout),
            line: layout.lines.map_or(1, |(first, _)| first),
        }
    }

    /// Some other value, taken to stand where this one does.
    pub fn standing_for<'b>(self, value: &'b Value) -> Node<'b> {
        Node {
            value,
            layout: None,
            line: self.line,
        }
    }

    pub fn lines(self) -> Option<RangeInclusive<u32>> {
        self.layout?.lines.map(|(first, last)| first..=last)
    }

    /// Null if there is no such key.
    pub fn get(self, key: &str) -> Node<'a> {
        self.inner(key, &self.value[key])
    }

    /// Empty unless it is a table.
    pub fn entries(self) -> impl Iterator<Item = (&'a str, Node<'a>)> {
        let entries = self.value.as_object().into_iter().flatten();
        entries.map(move |(key, value)| (key.as_str(), self.inner(key, value)))
    }

    /// The items of a list, however deeply it is nested. Any other value is its own one item, but for null.
    pub fn items(self) -> Vec<Node<'a>> {
        match self.value {
            Value::Null => Vec::new(),
            Value::Array(items) => {
                let items = items.iter().enumerate();
                items
                    .flat_map(|(index, item)| self.inner(&index.to_string(), item).items())
                    .collect()
            }
            _ => vec![self],
        }
    }

    fn inner(self, name: &str, value: &'a Value) -> Node<'a> {
        let layout = self.layout.and_then(|layout| layout.within.get(name));
        let line = layout
            .and_then(|it| it.lines)
            .map_or(self.line, |(first, _)| first);
        Node {
            value,
            layout,
            line,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::skill::header::parse_yaml;

    #[test]
    fn each_value_is_placed_in_json_and_in_yaml() {
        let json = "{\n\t\"a\": {\"b\":\n\t\t\"x\"},\n\t\"c\": [\n\t\t1,\n\t\t2]\n}";
        for text in [json, "\na: \n  b: x\nc:\n- |\n  1\n"] {
            let (value, layout) = (parse_yaml(text).unwrap(), Layout::of(text, 10));
            let top = Node::top(&value, &layout);
            assert_eq!(top.get("a").lines(), Some(12..=13), "{text}");
            assert_eq!(top.get("c").lines(), Some(14..=16), "{text}");
        }
    }
}
