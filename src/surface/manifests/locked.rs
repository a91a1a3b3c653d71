//! The versions that a lockfile lists.

use serde_json::Value;
use skillgate_catalogue::manifests::LockFormat;

use crate::model::inventory::{Need, Registry, Requirement, Wanted, split_at_version};
use crate::skill::header;
use crate::surface::collector::Collector;
use crate::surface::packages::{is_default_index, list};

pub fn read(out: &mut Collector, format: LockFormat, text: &str) {
    let found = match format {
        LockFormat::Npm => header::parse_json(text).map(|lock| npm(&lock)),
        LockFormat::Yarn => Ok(yarn(text)),
        LockFormat::Pnpm => Ok(pnpm(text)),
        LockFormat::Python => header::parse_toml(text).map(|lock| python(&lock)),
    };
    out.site.line = 0;
    match found {
        Ok(found) => found.into_iter().for_each(|it| list(out, it)),
        Err(cause) => {
            let unlisted = &mut out.reading.inventory.unlisted;
            unlisted.insert(out.site.file.to_string(), cause);
        }
    }
}

fn from_npm(name: &str, version: &str) -> Requirement {
    Requirement::parse(Registry::Npm, name, version, Need::Locked)
}

fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// Version 1 nests `dependencies`, and later ones have `packages` by path.
fn npm(lock: &Value) -> Vec<Requirement> {
    let mut found = Vec::new();
    for (path, entry) in entries(&lock["packages"]) {
        if let Some((_, folder)) = path.rsplit_once("node_modules/")
            && let Some(version) = entry["version"].as_str()
        {
            found.push(from_npm(entry["name"].as_str().unwrap_or(folder), version));
        }
    }
    let mut nested = Vec::from_iter(lock["packages"].is_null().then_some(lock));
    while let Some(parent) = nested.pop() {
        for (name, entry) in entries(&parent["dependencies"]) {
            found.extend(entry["version"].as_str().map(|it| from_npm(name, it)));
            nested.push(entry);
        }
    }
    found
}

/// Both generations start an entry with its descriptors, and indent its `version` once.
fn yarn(text: &str) -> Vec<Requirement> {
    let (mut found, mut name) = (Vec::new(), None);
    for line in text.split(['\n', '\r']) {
        if let Some(version) = line.strip_prefix("  version") {
            let version = version.trim_matches([':', ' ', '"']);
            found.extend(name.take().map(|name| from_npm(name, version)));
        } else if !line.starts_with([' ', '#']) {
            let first = line.split(',').next().unwrap_or_default();
            let (own, wanted) = split_at_version(first.trim_matches(['"', ':']));
            let aliased = wanted.strip_prefix("npm:").map(split_at_version);
            name = match aliased {
                Some((real, version)) if !version.is_empty() => Some(real),
                None if wanted.is_empty() || wanted.starts_with("workspace:") => None,
                _ => Some(own),
            };
        }
    }
    found
}

/// The keys of `packages` are `/name/1.0.0_peer` up to version 5, and `name@1.0.0(peer)` after it.
fn pnpm(text: &str) -> Vec<Requirement> {
    let lines = text
        .split(['\n', '\r'])
        .skip_while(|line| *line != "packages:")
        .skip(1);
    let section = lines.take_while(|line| line.is_empty() || line.starts_with(' '));
    let keys = section.filter_map(|line| line.strip_prefix("  ").filter(|it| !it.starts_with(' ')));
    keys.filter_map(|key| {
        let key = key.split('(').next()?.trim_matches(['\'', '"', ':', '/']);
        let scope = key.find('/').filter(|_| key.starts_with('@'));
        let start = scope.map_or(0, |slash| slash + 1);
        let end = start + key[start..].find(['@', '/'])?;
        Some(from_npm(&key[..end], key[end + 1..].split('_').next()?))
    })
    .collect()
}

/// uv's and Poetry's. The project itself is among uv's packages, with a folder as its source.
fn python(lock: &Value) -> Vec<Requirement> {
    let packages = lock["package"].as_array().into_iter().flatten();
    let listed = packages.filter_map(|package| {
        let source = &package["source"];
        let address = ["registry", "git", "url"]
            .into_iter()
            .find_map(|key| source[key].as_str());
        // A mirror has the same packages, and where it is, is a finding of its own.
        let is_index = source["registry"].is_string() || source["type"] == "legacy";
        let wanted = match address {
            Some(address) if !is_index && !is_default_index(address) => {
                Wanted::Elsewhere(address.into())
            }
            None if source.is_object() => return None,
            _ => Wanted::Exact(package["version"].as_str()?.into()),
        };
        Some(Requirement::new(
            Registry::Pypi,
            package["name"].as_str()?,
            wanted,
            Need::Locked,
        ))
    });
    listed.collect()
}
