//! The methods of strings, paths, lists and dictionaries.

use std::rc::Rc;

use super::Evaluator;
use super::evaluate::{MAX_LIST_ITEMS, aligned, elements};
use super::value::{Arguments, Object, Scope, Value};
use super::word_order;
use crate::model::matching::split_endpoint;
use crate::model::names::is_credential_variable;
use crate::model::names::is_url;
use crate::model::{Kind, extension, file_name, listed, place};
use crate::skill::header::{parse_json, parse_yaml};
use crate::surface::holes::{self, combine, has_hole, is_hole, join_path, parent};

const UNCHANGED: &str = "resolve absolute expanduser as_posix decode encode toString toLowerCase toUpperCase \
    __fspath__ normalize valueOf copy clone geturl";
const MAX_DATA_BYTES: usize = 32 << 10;
const READS: &str = "read_text read_bytes exists is_file is_dir is_symlink stat lstat readlink";
const WRITES: &str = "write_text write_bytes touch unlink chmod symlink_to hardlink_to rmdir";

pub fn attribute(text: &str, name: &str) -> Value {
    let is_unknown = text.chars().all(is_hole);
    match name {
        "parent" => Value::text(parent(text)),
        // Of a member of an enumeration.
        "value" if !is_unknown => Value::text(text),
        _ if let Some(part) = part_of_url(text, name) => Value::text(part),
        "parents" => Value::list(
            std::iter::successors(Some(parent(text)), |path| Some(parent(path)))
                .take(8)
                .map(Value::text),
        ),
        // A temporary file's `name` is its path.
        "name" | "path" | "href" | "full_url" | "pathname"
            if text.contains(holes::TEMPORARY) || name != "name" && !is_unknown =>
        {
            Value::text(text)
        }
        "name" if !is_unknown => Value::text(file_name(text)),
        "stem" if !is_unknown => Value::text(
            file_name(text)
                .rsplit_once('.')
                .map_or(file_name(text), |(stem, _)| stem),
        ),
        _ if text.chars().eq([holes::DOWNLOAD]) => Value::text(text),
        _ => Value::unknown(name),
    }
}

fn part_of_url<'a>(url: &'a str, part: &str) -> Option<&'a str> {
    let (scheme, rest) = url.split_once("://").filter(|_| is_url(url))?;
    let authority = rest.split(['/', '?', '#']).next()?;
    match part {
        "scheme" => Some(scheme),
        "netloc" | "host" => Some(authority),
        "hostname" => Some(split_endpoint(authority.rsplit('@').next()?).0),
        "origin" => Some(&url[..scheme.len() + "://".len() + authority.len()]),
        _ => None,
    }
}

pub fn join_paths(parts: &[Value]) -> Value {
    const SEPARATOR: char = '\0';
    let parts: Vec<_> = parts
        .iter()
        .flat_map(|part| [part.texts(), vec![SEPARATOR.into()]])
        .collect();
    let join = |joined: String| {
        joined
            .split(SEPARATOR)
            .filter(|part| !part.is_empty())
            .fold(String::new(), |base, part| join_path(&base, part))
    };
    Value::from_texts(combine(&parts).into_iter().map(join))
}

pub fn join_with(separator: &str, items: &Value) -> Value {
    let items = if separator == " " {
        items.map(word_order::restore)
    } else {
        items.clone()
    };
    items.map(|items| match &items.items()[..] {
        // A comprehension stands for any number of elements, which reading cannot put in order.
        [only]
            if !matches!(items, Value::List(_))
                || only.alternatives().len() > 1 && separator.is_empty() =>
        {
            Value::unknown(&format!("join({})", only.fingerprint()))
        }
        items => {
            let parts: Vec<_> = items
                .iter()
                .flat_map(|item| [vec![separator.to_owned()], item.texts()])
                .skip(1)
                .collect();
            Value::from_texts(combine(&parts))
        }
    })
}

impl Evaluator<'_, '_> {
    pub(super) fn text_method(
        &mut self,
        text: &str,
        name: &str,
        arguments: &Arguments,
    ) -> Option<Value> {
        let (own, first) = (Value::text(text), arguments.at(0));
        let cut = first.literal().unwrap_or(" \n\t");
        let is_cut = |character| cut.contains(character);
        Some(match name {
            _ if listed(UNCHANGED, name) => own,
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
                let parts = elements(&first)
                    .texts()
                    .into_iter()
                    .filter(|part| is_credential_variable(part));
                self.read_variable(&Value::from_texts(parts.map(|part| {
                    if name.starts_with("end") {
                        format!("{text}{part}")
                    } else {
                        format!("{part}{text}")
                    }
                })))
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
                Some(separator) => Value::list(text.split(separator).map(Value::text)),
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
            "with_suffix" => {
                let stem = text
                    .rsplit_once('.')
                    .filter(|(_, end)| !end.contains('/'))
                    .map_or(text, |(stem, _)| stem);
                first.map_text(|suffix| format!("{stem}{suffix}"))
            }
            _ => return self.path_method(text, name, arguments),
        })
    }

    pub(super) fn path_method(
        &mut self,
        path: &str,
        name: &str,
        arguments: &Arguments,
    ) -> Option<Value> {
        let own = Value::text(path);
        match name {
            _ if listed(READS, name) => self.out.path(Kind::FsRead, path),
            _ if listed(WRITES, name) => self.out.path(Kind::FsWrite, path),
            "mkdir" => self.make_folder(&own),
            "open"
                if !path.chars().all(is_hole)
                    || arguments.positional.len() <= 1
                        && arguments.at(0).texts().concat().len() <= 3 =>
            {
                self.open(&own, &arguments.get(0, "mode"));
            }
            "rename" | "replace" if arguments.positional.len() == 1 => {
                self.paths(Kind::FsWrite, &Value::one_of([own, arguments.at(0)]))
            }
            "iterdir" | "glob" | "rglob" | "walk" => {
                let pattern = if name.ends_with("glob") {
                    arguments.at(0)
                } else {
                    Value::text("*")
                };
                return Some(self.search(&join_paths(&[
                    own,
                    Value::text(if matches!(name, "rglob" | "walk") {
                        "**"
                    } else {
                        ""
                    }),
                    pattern,
                ])));
            }
            _ => return None,
        }
        Some(
            self.own_data(&Value::text(path))
                .filter(|_| name.starts_with("read_") || name == "open")
                .unwrap_or_else(|| Value::unknown(name)),
        )
    }

    /// The content of a JSON, YAML or TOML file of the skill's own, which is as much a part of it as a constant.
    pub(super) fn own_data(&self, path: &Value) -> Option<Value> {
        let target = place::target(&self.out.absolute(path.literal()?));
        let file = target
            .strip_prefix("skill:")
            .filter(|file| listed("json yaml yml toml", &extension(file)))?;
        let text = self
            .out
            .skill
            .text(file)
            .filter(|text| text.len() <= MAX_DATA_BYTES)?;
        let data = match extension(file).as_str() {
            "toml" => toml::from_str(&text).ok(),
            _ => parse_json(&*text).ok().or_else(|| parse_yaml(&text).ok()),
        };
        data.as_ref().map(Value::from_data)
    }

    pub(super) fn make_folder(&mut self, paths: &Value) {
        for path in paths.texts() {
            if !place::target(&self.out.absolute(&path)).ends_with(['/', ':']) {
                self.out.path(Kind::FsWrite, &path);
            }
        }
    }

    pub(super) fn list_method(
        &mut self,
        list: &Value,
        name: &str,
        arguments: &Arguments,
        scope: &Rc<Scope>,
    ) -> Value {
        let Value::List(items) = list else {
            return Value::Nothing;
        };
        let has_room = items.borrow().len() < MAX_LIST_ITEMS;
        match name {
            "append" | "push" | "add" if has_room => items
                .borrow_mut()
                .extend(arguments.positional.iter().cloned()),
            "extend" | "update" if has_room => {
                let more = aligned(&arguments.at(0));
                items.borrow_mut().extend(more);
            }
            "insert" | "unshift" if has_room => {
                let position = if name == "unshift" || arguments.at(0).literal() == Some("0") {
                    0
                } else {
                    items.borrow().len()
                };
                items.borrow_mut().insert(
                    position,
                    arguments.positional.last().cloned().unwrap_or_default(),
                );
            }
            "concat" => {
                return Value::list(list.items().into_iter().chain(aligned(&arguments.at(0))));
            }
            "join" => return join_with(arguments.at(0).literal().unwrap_or(","), list),
            "map" | "flatMap" | "forEach" => return self.map_over(&arguments.at(0), list, scope),
            "filter" | "some" | "every" | "find" | "findIndex" => {
                drop(self.map_over(&arguments.at(0), list, scope))
            }
            "reverse" => return Value::unknown(&format!("reverse({})", list.fingerprint())),
            _ => {}
        }
        if listed("pop popleft shift find at", name) {
            elements(list)
        } else {
            list.clone()
        }
    }

    pub(super) fn object_method(
        &mut self,
        object: &Rc<Object>,
        name: &str,
        arguments: &Arguments,
    ) -> Option<Value> {
        let (own, key) = (Value::Object(object.clone()), arguments.at(0));
        Some(match name {
            _ if object.class.is_some() => return None,
            "get" | "pop" => Value::one_of([self.index(&own, &key), arguments.at(1)]),
            "set" | "setdefault" => {
                key.texts()
                    .iter()
                    .for_each(|key| object.add(key, arguments.at(1)));
                self.index(&own, &key)
            }
            "update" => {
                object.update(&key);
                arguments
                    .keywords
                    .iter()
                    .for_each(|(key, value)| object.add(key, value.clone()));
                Value::Nothing
            }
            "items" | "entries" => Value::list(
                object
                    .fields
                    .borrow()
                    .iter()
                    .map(|(key, value)| Value::list([Value::Text(key.clone()), value.clone()])),
            ),
            "keys" => Value::list([elements(&own)]),
            "values" => Value::list(object.values()),
            "copy" | "read" | "toString" => own,
            _ => return None,
        })
    }

    /// Copying the environment reads nothing in itself: that is how it is handed on to a child.
    pub(super) fn environment_method(
        &mut self,
        environment: &Value,
        name: &str,
        arguments: &Arguments,
    ) -> Value {
        match name {
            "get" | "__getitem__" | "hasOwnProperty" => Value::one_of([
                self.read_variable(&arguments.get(0, "key")),
                arguments.get(1, "default"),
            ]),
            "items" | "values" | "keys" => Value::list([Value::hole(holes::ENVIRONMENT)]),
            "setdefault"
                if let Some(name) = arguments
                    .at(0)
                    .literal()
                    .filter(|name| !is_credential_variable(name)) =>
            {
                self.hand_on(name, &arguments.at(1));
                arguments.at(1)
            }
            "pop" | "setdefault"
                if arguments
                    .at(0)
                    .literal()
                    .is_some_and(is_credential_variable) =>
            {
                self.read_variable(&arguments.at(0))
            }
            "copy" => environment.clone(),
            _ => Value::unknown(name),
        }
    }
}
