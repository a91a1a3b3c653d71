//! Joins texts, paths and URLs, and takes them apart.

use super::value::Value;
use super::word_order;
use crate::model::file_name;
use crate::model::matching::split_endpoint;
use crate::model::names::is_url;
use crate::surface::holes::{self, combine, is_hole, join_path, parent};

/// `None` if it is no attribute of a path or a URL.
pub fn attribute(text: &str, name: &str) -> Option<Value> {
    let is_unknown = text.chars().all(is_hole);
    Some(match name {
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
        "suffix" if let Some((_, ending)) = file_name(text).rsplit_once('.') => {
            Value::text(format!(".{ending}"))
        }
        "stem" if !is_unknown => Value::text(
            file_name(text)
                .rsplit_once('.')
                .map_or(file_name(text), |(stem, _)| stem),
        ),
        _ if text.chars().eq([holes::DOWNLOAD]) => Value::text(text),
        _ => return None,
    })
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

pub fn join_url(base: &Value, reference: &Value) -> Value {
    reference.map(|reference| match reference.texts().concat() {
        absolute if absolute.contains("://") => Value::text(absolute),
        host if host.starts_with("//") => Value::text(format!("https:{host}")),
        relative => base.map_text(|base| match base.starts_with('/') {
            true => join_path(&parent(base), &relative),
            false => format!("{base}/{relative}"),
        }),
    })
}
