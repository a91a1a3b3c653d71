//! Picks out the part of a repository or archive that lies in one folder.

use std::collections::BTreeMap;

/// `path` relative to `folder`, which may be the top.
pub fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    if folder.is_empty() {
        Some(path)
    } else {
        path.strip_prefix(folder)?.strip_prefix('/')
    }
}

/// The entries of `all` that lie in `folder`, by their paths relative to it.
pub fn inside<'a, T>(
    all: &'a BTreeMap<String, T>,
    folder: &str,
) -> impl Iterator<Item = (&'a str, &'a T)> {
    let first = if folder.is_empty() {
        String::new()
    } else {
        format!("{folder}/")
    };
    all.range(first..)
        .map_while(move |(path, entry)| Some((below(path, folder)?, entry)))
}

/// Either may be empty.
pub fn join(folder: &str, path: &str) -> String {
    format!("{folder}/{path}").trim_matches('/').into()
}
