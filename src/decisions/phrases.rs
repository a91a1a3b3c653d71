//! The words that name the targets of several findings at once.

use std::collections::BTreeMap;

use super::topic::Item;
use crate::model::matching::is_within;
use crate::model::place;
use crate::model::text::{enumerate, excerpt};

const MAX_LIST_CHARACTERS: usize = 90;
/// More places than this make one list, in which folders are not told from files.
const MAX_SORTED_PLACES: usize = 4;
const MAX_NAME_CHARACTERS: usize = 80;

pub fn distinct<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> Vec<String> {
    let mut seen = std::collections::BTreeSet::new();
    let names = names
        .into_iter()
        .map(|name| excerpt(name.as_ref(), MAX_NAME_CHARACTERS));
    names.filter(|name| seen.insert(name.clone())).collect()
}

/// Each name once, and a count of those that do not fit.
pub fn list<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    let names = distinct(names);
    let (mut length, mut fitting) = (0, 0);
    for name in &names {
        length += name.chars().count() + ", ".len();
        fitting += usize::from(length <= MAX_LIST_CHARACTERS);
    }
    enumerate(names, fitting.max(1))
}

/// `the package a`, `the packages a and b`.
pub fn named(noun: &str, items: &[&Item]) -> String {
    let names = distinct(items.iter().map(|item| item.text()));
    let plural = if names.len() > 1 { "s" } else { "" };
    format!("the {noun}{plural} {}", list(names))
}

/// Their targets. An open one is `noun`, with its expression and where its value comes from.
pub fn targets(noun: &str, items: &[&Item]) -> String {
    let definite = items.iter().filter(|item| item.finding.open.is_none());
    let definite = list(definite.map(|item| item.finding.shown_target()));
    let mut open: Vec<_> = items
        .iter()
        .filter_map(|item| item.finding.open.as_ref())
        .collect();
    if open.is_empty() {
        return definite;
    }
    open.sort_by_key(|it| it.source == Default::default());
    let expressions = distinct(open.iter().map(|it| format!("`{}`", it.expression)));
    let known = open
        .iter()
        .filter(|it| it.source == open[0].source || it.source != Default::default());
    let mut sources = distinct(known.map(|it| it.source.to_string()));
    if sources.len() > 2 {
        sources.splice(2.., ["elsewhere".to_owned()]);
    }
    let open = format!(
        "any {noun} in {} ({})",
        enumerate(expressions, 2),
        sources.join(" or ")
    );
    match definite.is_empty() {
        true => open,
        false => format!("{definite}, as well as {open}"),
    }
}

/// Paths under one top folder are named by the deepest folder that holds them all.
pub fn places(items: &[&Item]) -> String {
    let mut tops: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    let (open, definite): (Vec<&Item>, Vec<&Item>) =
        items.iter().partition(|item| item.finding.open.is_some());
    for item in definite {
        tops.entry(place::own_top(item.text()))
            .or_default()
            .push(item.text());
    }
    let mut tops: Vec<_> = tops.into_iter().collect();
    // The home folder matters most, and Linux's spelling of it.
    tops.sort_by_key(|(top, _)| (!top.starts_with("~/."), !top.starts_with('~')));
    let mut found: Vec<_> = tops
        .iter()
        .map(|(_, paths)| (folder_holding(paths), paths[0]))
        .collect();
    // A whole root must not be among those that are only counted.
    found.sort_by_key(|(folder, _)| folder.is_none_or(|folder| folder.contains('/')));
    let (mut names, mut folders) = (Vec::new(), Vec::new());
    for (folder, path) in &found {
        match folder {
            Some(folder) if found.len() <= MAX_SORTED_PLACES => folders.push(place_name(folder)),
            _ => names.push(place_name(folder.unwrap_or(path))),
        }
    }
    let parts = [
        (!folders.is_empty()).then(|| format!("files in {}", list(folders))),
        (!names.is_empty()).then(|| list(names)),
        (!open.is_empty()).then(|| targets("path", &open)),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    parts.join(if parts.iter().any(|part| part.contains(" and ")) {
        ", as well as "
    } else {
        " and "
    })
}

/// `None` if they are all one file, or one pattern for files of one kind. There is at least one path.
fn folder_holding<'a>(paths: &[&'a str]) -> Option<&'a str> {
    let is_anything =
        |path: &str| path.ends_with("/*") || path.ends_with("/**") || path.ends_with('/');
    let mut folder = paths[0];
    if paths.iter().all(|path| *path == folder) && !is_anything(folder) {
        return None;
    }
    while is_anything(folder) || !paths.iter().all(|path| is_within(path, folder)) {
        match folder.rsplit_once('/') {
            Some((parent, _)) => folder = parent,
            None => break,
        }
    }
    Some(folder)
}

fn place_name(path: &str) -> String {
    match path {
        "" => "/".into(),
        "." => "the project".into(),
        "~" => "the home folder".into(),
        _ => path.replacen("skill:", "the skill's ", 1),
    }
}

pub fn files(items: &[&Item]) -> String {
    let evidence = items
        .iter()
        .filter_map(|item| item.finding.evidence.first());
    list(evidence.filter_map(|evidence| evidence.file.as_ref()))
}

/// `A`, `A and b`, or `A, b, and c` where a clause has a list of its own.
pub fn sentence(clauses: Vec<String>) -> String {
    let is_compound = clauses
        .iter()
        .any(|clause| clause.contains(" and ") || clause.contains(", "));
    let text = match clauses.split_last() {
        Some((last, earlier)) if is_compound && !earlier.is_empty() => {
            format!("{}, and {last}", earlier.join(", "))
        }
        _ => enumerate(&clauses, clauses.len()),
    };
    let mut letters = text.chars();
    letters
        .next()
        .into_iter()
        .flat_map(char::to_uppercase)
        .chain(letters)
        .collect()
}
