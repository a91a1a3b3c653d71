//! The packages and scripts of a `package.json`.

use std::collections::BTreeSet;

use skillgate_catalogue::manifests::MANIFESTS;

use crate::model::account::{Cause, LineKind};
use crate::model::inventory::Need;
use crate::model::{Ecosystem, folder_of, place};
use crate::skill::header;
use crate::skill::language::Language;
use crate::surface::collector::Collector;
use crate::surface::data;
use crate::surface::layout::{Layout, Node};
use crate::surface::packages::required;

pub fn read(out: &mut Collector, text: &str) -> Result<(), String> {
    let (value, layout) = (header::parse_json(text)?, Layout::of(text, 0));
    let manifest = Node::top(&value, &layout);
    claim_inert_lines(out, manifest);
    for (key, node) in manifest.entries() {
        let known = &MANIFESTS.node;
        if !known.inert.has(key) && !known.dependencies.has(key) && !known.followed.has(key) {
            doubt_unfollowed(out, key, node);
        }
    }
    for key in MANIFESTS.node.dependencies.iter() {
        let need = match &MANIFESTS.node {
            known if known.optional.has(key) => Need::Optional,
            known if known.development.has(key) => Need::Development,
            known if known.constraints.has(key) => Need::Constraint,
            _ => Need::Declared,
        };
        for (name, version) in manifest.get(key).entries() {
            require(out, name, version, need);
        }
    }
    // Overrides nest, and pnpm keeps its own.
    let mut nested = vec![
        manifest.get("overrides"),
        manifest.get("pnpm").get("overrides"),
    ];
    while let Some(overrides) = nested.pop() {
        for (name, entry) in overrides.entries() {
            match entry.value.as_str() {
                Some(source) if source.contains(':') => require(out, name, entry, Need::Constraint),
                _ => nested.push(entry),
            }
        }
    }
    out.site.folder = Some(format!("{}/{}", place::SKILL, folder_of(&out.site.file)));
    for (_, script) in manifest.get("scripts").entries() {
        out.site.line = script.line;
        out.embedded(
            &Language::Shell,
            script.value.as_str().unwrap_or_default(),
            None,
        );
    }
    Ok(())
}

fn require(out: &mut Collector, name: &str, version: Node, need: Need) {
    if let Some(wanted) = version.value.as_str() {
        out.site.line = version.line;
        required(
            out,
            Ecosystem::NODE,
            &format!("{name}@{wanted}"),
            Some(need),
        );
    }
}

/// Some tool goes by it, and what that does with a host, a path or a command is not known.
fn doubt_unfollowed(out: &mut Collector, key: &str, node: Node) {
    for item in node.items() {
        for (name, inner) in item.entries() {
            doubt_unfollowed(out, name, inner);
        }
        let Some(text) = item.value.as_str() else {
            continue;
        };
        out.site.line = item.line;
        for (_, effect) in data::named_in(&out.site.file, &format!("{key}: {text}")) {
            out.gap(Cause::Unfollowed(effect.text().into()), text);
        }
    }
}

fn claim_inert_lines(out: &mut Collector, manifest: Node) {
    let (mut inert, mut live) = (BTreeSet::new(), BTreeSet::new());
    for (key, node) in manifest.entries() {
        let lines = if MANIFESTS.node.inert.has(key) {
            &mut inert
        } else {
            &mut live
        };
        lines.extend(node.lines().into_iter().flatten());
    }
    for line in inert.difference(&live) {
        out.claim_lines(*line..=*line, LineKind::Inert);
    }
}
