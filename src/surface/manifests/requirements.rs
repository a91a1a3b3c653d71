//! pip's files of requirements.

use std::collections::BTreeSet;

use skillgate_catalogue::manifests::MANIFESTS;

use crate::model::Ecosystem;
use crate::model::account::{Cause, LineKind};
use crate::model::inventory::Need;
use crate::model::names::is_url;
use crate::surface::collector::Collector;
use crate::surface::packages::{from_source, required};

/// pip splits its text as Python's `splitlines` does.
const OTHER_LINE_ENDS: [char; 9] = [
    '\r', '\x0b', '\x0c', '\x1c', '\x1d', '\x1e', '\u{85}', '\u{2028}', '\u{2029}',
];

/// Reads the current file, and those that it includes.
pub fn read(out: &mut Collector, text: &str) {
    let mut seen = BTreeSet::from([out.site.file.to_string()]);
    let mut pending = read_one(out, text, Need::Declared);
    while let Some((file, need)) = pending.pop() {
        if seen.insert(file.clone()) {
            out.enter_file(&file, out.site.voice);
            match out.skill.text(&file) {
                Some(text) => pending.extend(read_one(out, &text, need)),
                None => out.unreadable(&file, Cause::NotText),
            }
        }
    }
}

/// Returns the files that it includes.
fn read_one(out: &mut Collector, text: &str, need: Need) -> Vec<(String, Need)> {
    let (options, mut included) = (&MANIFESTS.python, Vec::new());
    out.claim_file(LineKind::Read);
    let lines = (1..).zip(text.lines()).flat_map(|(number, whole)| {
        let parts = whole.split(OTHER_LINE_ENDS);
        parts.map(move |line| (number, line, line.len() == whole.len()))
    });
    for (number, line, is_whole) in lines {
        out.site.line = number;
        let line = line.split(" #").next().unwrap_or_default().trim();
        match split_option(line) {
            _ if line.starts_with('#') && !is_whole => {}
            _ if line.starts_with('#') => out.claim_lines(number..=number, LineKind::Inert),
            None => required(out, Ecosystem::PYTHON, line, Some(need)),
            Some((option, value)) if options.editable.has(option) => {
                required(out, Ecosystem::PYTHON, value, Some(need))
            }
            Some((_, index)) if is_url(index) => from_source(out, Ecosystem::PYTHON, "*", index),
            Some((option, _)) if options.plain_options.has(option) => {}
            Some((option, value)) => {
                match out.own_file(value).filter(|_| options.includes.has(option)) {
                    Some(file) if options.constraining.has(option) => {
                        included.push((file, Need::Constraint))
                    }
                    Some(file) => included.push((file, need)),
                    None => out.gap(Cause::Unknown(format!("pip's {option}")), line),
                }
            }
        }
    }
    included
}

/// `--name value`, `--name=value` or `-nvalue`.
fn split_option(line: &str) -> Option<(&str, &str)> {
    let (option, value) = if line.strip_prefix('-')?.starts_with('-') {
        line.split_once([' ', '=']).unwrap_or((line, ""))
    } else {
        line.split_at_checked(2)?
    };
    Some((option, value.trim_start_matches([' ', '=']).trim()))
}
