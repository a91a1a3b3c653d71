//! Each example in the catalogue's libraries, read as a script.

use std::collections::BTreeSet;

use skillgate_catalogue::Shelf;
use skillgate_catalogue::libraries::{Library, NODE, PYTHON};

use super::{reach, reading};

fn outcome(file: &str, source: &str) -> BTreeSet<String> {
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
