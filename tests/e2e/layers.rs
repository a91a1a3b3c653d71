//! Imports run one way.

use crate::support::{checkout, files_in};
use std::fs;

/// A module may use only those of the rows above its own.
const LAYERS: [&str; 15] = [
    "model parallel",
    "skill https input mcp diff decisions emit",
    "host",
    "storage lookup surface",
    "advisories dependencies",
    "source policy lock observe changes wording",
    "account signed",
    "exercise guard confined doctor",
    "review served worker",
    "answers",
    "gate overview",
    "report",
    "cli",
    "lib",
    "main",
];

fn layer_of(module: &str) -> Option<usize> {
    LAYERS
        .iter()
        .position(|row| row.split(' ').any(|name| name == module))
}

#[test]
fn a_module_uses_only_those_beneath_it() {
    let named = regex::Regex::new(r"\bcrate::(\w+|\{[^}]*\})").unwrap();
    for top in fs::read_dir(checkout("src"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        let module = top.file_stem().unwrap().to_str().unwrap();
        let own = layer_of(module).unwrap_or_else(|| panic!("give {module} a place in LAYERS"));
        for file in files_in(&top) {
            let source = fs::read_to_string(&file).unwrap();
            let used = named
                .captures_iter(&source)
                .flat_map(|found| found.get(1).unwrap().as_str().split(['{', ',', '}']));
            for other in used.map(str::trim).filter(|other| *other != module) {
                assert!(
                    layer_of(other).is_none_or(|layer| layer < own),
                    "{} uses {other}",
                    file.display()
                );
            }
        }
    }
}
