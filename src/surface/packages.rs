//! Third-party packages, from imports and from install and run commands.

use std::collections::BTreeMap;

use skillgate_catalogue::programs::COMMANDS;

use super::collector::{Collector, Voice};
use super::holes::{self, has_hole};
use crate::model::inventory::{Need, Registry, Requirement, Wanted};
use crate::model::matching::is_in_domain;
use crate::model::names::is_url;
use crate::model::{Basis, Ecosystem, Effect, Kind, Opacity, Package, Target, extension};
use crate::skill::language::vendored_package;

pub fn imported(out: &mut Collector, ecosystem: Ecosystem, name: &str) {
    let effect = Effect::with(
        Kind::PkgUse,
        Target::Package(Package::new(ecosystem, name, None)),
    );
    if COMMANDS.packages.test_frameworks.has(name) {
        out.excuse(name, "it only drives the skill's own tests");
        out.mention(effect)
    } else {
        out.emit(effect)
    }
}

/// A package that comes from somewhere other than its ecosystem's index. `*` is every package.
pub fn from_source(out: &mut Collector, ecosystem: Ecosystem, name: &str, source: &str) {
    let source = holes::starred(&out.with_placeholders_as_holes(source.trim()));
    // A revision is a version, and versions are not reach.
    let source = source.split('#').next().unwrap_or_default();
    let source = source
        .rsplit_once('@')
        .filter(|(place, revision)| place.matches('/').count() > 2 && !revision.contains(':'))
        .map_or(source, |(place, _)| place);
    if !is_default_index(source) {
        let package = Package::new(
            ecosystem,
            name,
            Some(source.trim_end_matches('/').trim_end_matches(".git")),
        );
        out.emit(Effect::with(Kind::PkgUse, Target::Package(package)));
    }
}

pub fn is_default_index(url: &str) -> bool {
    let host = url
        .split_once("://")
        .map_or("", |(_, rest)| rest.split('/').next().unwrap_or_default());
    let indexes = &COMMANDS.packages.default_indexes;
    indexes.any(|domain| is_in_domain(host, domain))
}

/// Adds to the inventory, unless the text only speaks of the package.
pub fn list(out: &mut Collector, requirement: Requirement) {
    let voice = out.site.voice;
    if voice == Voice::Script || voice.instructs() {
        out.reading.inventory.requirements.insert(Requirement {
            file: out.site.file.to_string(),
            line: out.site.line,
            tool: out.site.tool.clone(),
            ..requirement
        });
    }
}

/// A requirement as it is written in a manifest or on a command line.
/// Without a `need` it stays out of the inventory, as a module's name and conda's packages do.
pub fn required(out: &mut Collector, ecosystem: Ecosystem, requirement: &str, need: Option<Need>) {
    let listed = Registry::of(ecosystem).zip(need);
    let requirement = out.with_placeholders_as_holes(requirement.trim());
    if is_url(&requirement) || requirement.starts_with("github:") || requirement.starts_with("git@")
    {
        let name = requirement
            .split_once("#egg=")
            .map_or("*", |(_, name)| name);
        if let Some((registry, need)) = listed {
            let wanted = Wanted::Elsewhere(holes::starred(&requirement));
            list(out, Requirement::new(registry, name, wanted, need));
        }
        return from_source(out, ecosystem, name, &requirement);
    }
    if requirement.starts_with(holes::is_hole) {
        return out.emit(Effect::open(Kind::PkgUse, holes::identity(&requirement)));
    }
    let scope = usize::from(requirement.starts_with('@'));
    let is_part = |letter: char| {
        letter.is_ascii_alphanumeric()
            || "-_.".contains(letter)
            || letter == '/' && ecosystem != Ecosystem::PYTHON
    };
    let (name, rest) = requirement.split_at(
        requirement[scope..]
            .find(|letter| !is_part(letter))
            .map_or(requirement.len(), |end| end + scope),
    );
    let is_local =
        rest.starts_with('/') || COMMANDS.packages.local_extensions.has(&extension(name));
    if !name[scope..].starts_with(|first: char| first.is_ascii_alphanumeric())
        || is_local
        || has_hole(rest) && !rest.starts_with(['=', '@', '>'])
    {
        return;
    }
    let note = |out: &mut Collector| {
        if let Some((registry, need)) = listed {
            list(
                out,
                Requirement::parse(registry, name, &holes::starred(rest), need),
            );
        }
    };
    match rest
        .split_once('@')
        .map(|(_, source)| source.split(';').next().unwrap_or_default().trim())
    {
        // The skill's own folders are read like the rest of it.
        Some(source)
            if ["workspace:", "file:./", "./"]
                .iter()
                .any(|start| source.starts_with(start))
                && !source.contains("..") => {}
        Some(source)
            if source.contains([':', '/'])
                && !source.starts_with("file:")
                && !source.starts_with('.') =>
        {
            note(out);
            from_source(out, ecosystem, name, source)
        }
        _ if out.in_documentation() && COMMANDS.packages.placeholders.has(name) => {
            out.mention(Effect::with(
                Kind::PkgUse,
                Target::Package(Package::new(ecosystem, name, None)),
            ))
        }
        _ => {
            note(out);
            imported(out, ecosystem, name)
        }
    }
}

/// Packages that are shipped in `node_modules`. Each counts as one piece of code that nobody reviews.
pub fn vendored(out: &mut Collector) {
    let mut packages: BTreeMap<&str, (&str, String)> = BTreeMap::new();
    for (path, hash) in &out.skill.hashes {
        if let Some(package) = vendored_package(path) {
            packages
                .entry(package)
                .or_insert((path, String::new()))
                .1
                .extend([path.as_str(), hash]);
        }
    }
    for (package, (first_file, content)) in packages {
        out.enter_file(first_file, Voice::Script);
        let detail = "its files are shipped with the skill, and were not read";
        out.opaque_file(
            Opacity::Vendored,
            package,
            content.as_bytes(),
            Basis::Source,
            detail,
        );
    }
}
