//! Each example in the catalogue's libraries, read as a script.

use std::collections::BTreeSet;

use skillgate_catalogue::Shelf;
use skillgate_catalogue::cmdlets::CMDLETS;
use skillgate_catalogue::libraries::{DOTNET, Library, NODE, PYTHON};

use super::{reach, reading};

pub(super) fn outcome(file: &str, source: &str) -> BTreeSet<String> {
    let files = [(file, source)];
    let mut found: BTreeSet<_> = reach(&files)
        .split_terminator(", ")
        .map(str::to_owned)
        .collect();
    if !reading(&files).gaps.is_empty() {
        found.insert("gap".into());
    }
    found
}

fn check_examples(shelf: &Shelf<Library>, file: &str) {
    let mut failures = String::new();
    for library in shelf.all() {
        let is_its_import = |effect: &String| {
            effect
                .strip_prefix("pkg.use:")
                .is_some_and(|name| library.names.has(name))
        };
        for call in &library.calls {
            let mut found = outcome(file, &format!("{}\n{}", library.prelude, call.example));
            found.retain(|effect| !is_its_import(effect));
            if found != call.gives.iter().map(str::to_owned).collect() {
                failures += &format!("{}\n  gave {found:?}\n", call.example);
            }
        }
    }
    assert!(failures.is_empty(), "\n{failures}");
}

#[test]
fn the_examples_of_python_hold() {
    check_examples(&PYTHON, "a.py");
}

#[test]
fn the_examples_of_node_hold() {
    check_examples(&NODE, "a.js");
}

#[test]
fn the_examples_of_dotnet_hold() {
    check_examples(&DOTNET, "a.ps1");
}

#[test]
fn the_examples_of_cmdlets_hold() {
    let mut failures = String::new();
    for cmdlet in CMDLETS.all() {
        for call in cmdlet.forms.iter().chain([&cmdlet.call]) {
            let found = outcome("a.ps1", &call.example);
            if found != call.gives.iter().map(str::to_owned).collect() {
                failures += &format!("{}\n  gave {found:?}\n", call.example);
            }
        }
    }
    assert!(failures.is_empty(), "\n{failures}");
}
