//! Parses a skill's data: files of JSON, YAML and TOML, and a Markdown file's header, which is taken as leniently as
//! agents take it.

use std::ops::Range;

use serde_json::{Map, Value};

#[derive(Debug, Default)]
pub struct Header {
    pub fields: Map<String, Value>,
    /// The bytes between its two markers.
    pub yaml: Range<usize>,
    /// The byte offset at which the body starts; 0 if there is no header.
    pub body_start: usize,
    /// The line and the cause, if the header is not valid YAML.
    pub problem: Option<(u32, String)>,
}

/// Parts of a skill's data are hashed, and the order of keys must not show in that.
fn sorted(mut value: Value) -> Value {
    value.sort_all_objects();
    value
}

pub fn parse_yaml(text: &str) -> Result<Value, serde_saphyr::Error> {
    serde_saphyr::from_str_with_options(
        text,
        serde_saphyr::options! { strict_booleans: true, with_snippet: false },
    )
    .map(sorted)
}

pub fn parse_json(text: impl AsRef<[u8]>) -> Result<Value, String> {
    serde_json::from_slice(text.as_ref())
        .map(sorted)
        .map_err(|error| error.to_string())
}

pub fn parse_toml(text: &str) -> Result<Value, String> {
    toml::from_str(text)
        .map(sorted)
        .map_err(|error| error.message().to_owned())
}

impl Header {
    pub fn parse(text: &str) -> Header {
        let start = text.len() - text.trim_start().len();
        let mut lines = text[start..].split_inclusive('\n');
        let Some(opener) = lines.next().filter(|line| line.trim_end() == "---") else {
            return Header::default();
        };
        let yaml_start = start + opener.len();
        let line_of_opener = text[..yaml_start].matches('\n').count() as u32;
        let length: usize = lines
            .take_while(|line| !matches!(line.trim_end(), "---" | "..."))
            .map(str::len)
            .sum();
        let (yaml, rest) = text[yaml_start..].split_at(length);
        let Some(closer) = rest.split_inclusive('\n').next() else {
            let problem = Some((line_of_opener, "no `---` closes it".into()));
            return Header {
                fields: salvage(yaml),
                yaml: yaml_start..yaml_start + length,
                body_start: 0,
                problem,
            };
        };
        let (fields, problem) = match parse_yaml(yaml) {
            Ok(Value::Object(fields)) => (fields, None),
            Ok(Value::Null) => (Map::new(), None),
            Ok(_) => (
                salvage(yaml),
                Some((
                    line_of_opener + 1,
                    "it is no list of keys and values".into(),
                )),
            ),
            Err(error) => {
                let line = error
                    .location()
                    .map_or(1, |location| location.line() as u32);
                let cause = error.to_string();
                let cause = cause
                    .split(" at line ")
                    .next()
                    .unwrap_or_default()
                    .lines()
                    .next()
                    .unwrap_or_default();
                (salvage(yaml), Some((line_of_opener + line, cause.into())))
            }
        };
        Header {
            fields,
            yaml: yaml_start..yaml_start + length,
            body_start: yaml_start + length + closer.len(),
            problem,
        }
    }

    pub fn string(&self, key: &str) -> Option<&str> {
        self.fields.get(key)?.as_str()
    }
}

/// Parses each top-level key on its own, and takes one that is still broken as plain text. A key that is given twice
/// keeps both values, since agents differ on which wins.
fn salvage(yaml: &str) -> Map<String, Value> {
    let mut blocks: Vec<String> = Vec::new();
    for line in yaml.lines() {
        let line = format!("{}\n", line.replace('\t', "  "));
        match blocks.last_mut() {
            Some(block) if line.starts_with([' ', '-', '#', '\n', ']', '}']) => {
                block.push_str(&line)
            }
            _ => blocks.push(line),
        }
    }
    let mut fields = Map::new();
    for block in &blocks {
        let parsed = match parse_yaml(block) {
            Ok(Value::Object(parsed)) => parsed,
            _ => block
                .split_once(':')
                .map(|(key, rest)| (key.trim().into(), rest.trim().into()))
                .into_iter()
                .collect(),
        };
        for (key, value) in parsed {
            let both = fields
                .remove(&key)
                .map_or(value.clone(), |earlier| Value::Array(vec![earlier, value]));
            fields.insert(key, both);
        }
    }
    fields
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unquoted_colon_costs_no_other_field() {
        let text =
            "---\nname: a\ndescription: Use when: adding\nallowed-tools:\n  - Read\n---\nbody";
        let header = Header::parse(text);
        assert_eq!(header.problem.as_ref().unwrap().0, 3);
        assert_eq!(header.string("description"), Some("Use when: adding"));
        assert_eq!(header.fields["allowed-tools"], serde_json::json!(["Read"]));
        assert_eq!(&text[header.body_start..], "body");
    }

    #[test]
    fn a_file_without_a_header_is_all_body() {
        let header = Header::parse("# Title\n---\n");
        assert!(header.fields.is_empty() && header.body_start == 0 && header.problem.is_none());
    }
}
