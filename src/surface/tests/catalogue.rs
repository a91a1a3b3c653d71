//! The examples in the catalogue's files on agents, package manifests and Markdown.

use std::collections::{BTreeMap, BTreeSet};

use skillgate_catalogue::agents::AGENTS;
use skillgate_catalogue::manifests::MANIFESTS;
use skillgate_catalogue::markdown::MARKDOWN;

use super::{reach, reading};
use crate::diff::{Comparison, lifted};
use crate::surface::Reading;

fn read_all(files: &BTreeMap<String, String>) -> Reading {
    let files: Vec<_> = files
        .iter()
        .map(|(path, text)| (path.as_str(), text.as_str()))
        .collect();
    reading(&files)
}

#[test]
fn each_update_of_an_agents_files_is_blocked_as_described() {
    for example in AGENTS.all().flat_map(|agent| &agent.examples) {
        let (old, new) = (read_all(&example.old), read_all(&example.new));
        let comparison = Comparison {
            skill: "demo",
            digest: "",
            old: &old.surface,
            new: &new.surface,
            tasks: &[],
            forbidden: &BTreeMap::new(),
        };
        let mut findings = comparison.findings();
        findings.extend(lifted(&old.restrictions, &new.restrictions, "demo", ""));
        findings.retain(|finding| finding.blocking);
        let found: BTreeSet<_> = findings
            .iter()
            .map(|it| format!("{}:{}", it.effect, it.target))
            .collect();
        assert_eq!(found, example.blocks.iter().cloned().collect());
        assert!(new.unread.is_empty(), "{:?}", new.unread);
    }
}

#[test]
fn each_package_manifest_is_read_as_described() {
    for file in &MANIFESTS.files {
        let path = file.paths.iter().next().unwrap();
        assert_eq!(reach(&[(path, &file.example)]), file.blocks.join(", "));
    }
}

#[test]
fn each_piece_of_markdown_is_read_as_described() {
    for example in &MARKDOWN.examples {
        assert_eq!(
            reach(&[("SKILL.md", &example.text)]),
            example.blocks.join(", ")
        );
    }
}
