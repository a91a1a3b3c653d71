//! The methods of strings, and those of paths that only make another path.

use skillgate_catalogue::libraries::Format;

use super::arguments::Arguments;
use super::lists::MAX_LIST_ITEMS;
use super::state::Evaluator;
use super::texts::{attribute, join_paths, join_with};
use super::value::Value;
use crate::model::names::is_url;
use crate::surface::holes::{self, combine, has_hole, is_hole, parent};

impl Evaluator<'_, '_> {
    pub fn text_method(&mut self, text: &str, name: &str, arguments: &Arguments) -> Option<Value> {
        let (own, first) = (Value::text(text), arguments.at(0));
        let cut = first.literal().unwrap_or(" \n\t");
        let is_cut = |character| cut.contains(character);
        Some(match name {
            "resolve" | "absolute" | "expanduser" | "as_posix" | "__fspath__" | "geturl" => own,
            "decode" | "encode" | "toString" | "toLowerCase" | "toUpperCase" | "normalize"
            | "valueOf" => own,
            "copy" | "clone" => own,
            // An open file stands for its text.
            "read" | "text" if arguments.all().next().is_none() && !self.is_anonymous(text) => own,
            "splitlines" | "readlines" if !text.chars().all(is_hole) => {
                Value::list(text.lines().map(Value::text))
            }
            "readline" if !text.chars().all(is_hole) => {
                Value::from_texts(text.lines().map(Into::into))
            }
            "json" if !has_hole(text) => self.parsed(Format::Json, &own, name),
            "partition" if let Some((before, after)) = text.split_once(cut) => {
                Value::list([before, cut, after].map(Value::text))
            }
            "slice" | "at" | "shift" | "pop" if text.chars().eq([holes::ARGUMENT]) => own,
            "slice" | "substring"
                if is_url(text)
                    && first.literal() == Some("0")
                    && arguments.at(1).literal().is_none() =>
            {
                own
            }
            "read" | "json" | "text" if text.chars().eq([holes::DOWNLOAD]) => own,
            "endswith" | "endsWith" | "startswith" | "startsWith" | "includes"
                if text.chars().eq([holes::ENVIRONMENT]) =>
            {
                self.read_variables_like(&first, name.starts_with("end"))
            }
            "strip" | "trim" => Value::text(text.trim_matches(is_cut)),
            "rstrip" | "trimEnd" => Value::text(text.trim_end_matches(is_cut)),
            "lstrip" | "trimStart" => Value::text(text.trim_start_matches(is_cut)),
            "lower" => Value::text(text.to_lowercase()),
            "upper" => Value::text(text.to_uppercase()),
            "removesuffix" => Value::text(text.strip_suffix(cut).unwrap_or(text)),
            "removeprefix" => Value::text(text.strip_prefix(cut).unwrap_or(text)),
            "format" | "format_map" => self.brace_format(text, arguments),
            "substitute" | "safe_substitute" => self.dollar_format(text, arguments),
            // Of a parsed URL.
            "_replace" if is_url(text) => match arguments.named("netloc") {
                Value::Nothing => own,
                host => host.map_text(|host| format!("https://{host}/")),
            },
            "join" if !has_hole(text) => join_with(text, &first),
            "concat" => Value::from_texts(combine(&[vec![text.into()], first.texts()])),
            "split" if !text.chars().all(is_hole) && !cut.is_empty() => match first.literal() {
                // A regular expression that names a line's end.
                Some(separator) if separator.starts_with('/') && separator.contains("\\n") => {
                    Value::list(text.lines().map(Value::text))
                }
                Some(separator) => {
                    let cuts = arguments
                        .at(1)
                        .literal()
                        .filter(|_| self.is_python())
                        .and_then(|it| it.parse().ok());
                    Value::list(
                        text.splitn(cuts.unwrap_or(MAX_LIST_ITEMS).saturating_add(1), separator)
                            .map(Value::text),
                    )
                }
                None => Value::list(text.split_whitespace().map(Value::text)),
            },
            "split" if cut.is_empty() => Value::unknown(&format!("characters({text})")),
            "replace" | "replaceAll" if arguments.positional.len() > 1 => {
                match first
                    .literal()
                    .filter(|old| !old.is_empty() && text.len() < 4096)
                {
                    Some(old) if text.contains(old) => {
                        arguments.at(1).map_text(|new| text.replacen(old, new, 16))
                    }
                    _ => own,
                }
            }
            "joinpath" => join_paths(&[&[own], &arguments.positional[..]].concat()),
            "with_name" => join_paths(&[Value::text(parent(text)), first]),
            "with_stem" => {
                let ending = attribute(text, "suffix")
                    .unwrap_or_default()
                    .texts()
                    .concat();
                first.map_text(|stem| format!("{}/{stem}{ending}", parent(text)))
            }
            "with_suffix" => {
                let stem = text
                    .rsplit_once('.')
                    .filter(|(_, end)| !end.contains('/'))
                    .map_or(text, |(stem, _)| stem);
                first.map_text(|suffix| format!("{stem}{suffix}"))
            }
            _ => return None,
        })
    }

    /// Whether nothing at all is known of `text`.
    fn is_anonymous(&self, text: &str) -> bool {
        text.chars()
            .all(|letter| is_hole(letter) && !self.secrets.contains_key(&letter))
    }
}
