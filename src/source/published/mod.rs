//! A package of npm or PyPI as a source. It is laid out as a plugin that starts its entry point as a server.

mod npm;
mod python;
mod release;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use skillgate_catalogue::layout::LAYOUT;
use skillgate_runner::{Node, Tree};

use self::release::{EntryPoint, Release, put};
use crate::model::file_name;
use crate::model::inventory::{Registry, split_at_version};
use crate::model::version::Version;
use crate::skill::header::parse_json;
use crate::skill::{Origin, OriginKind, is_main_file};
use crate::storage::temporary::TemporaryFolder;

const SERVERS_FILE: &str = ".mcp.json";

/// `None` if `source` is not of the form `npm:NAME[@VERSION]` or `pypi:NAME[@VERSION]`.
pub fn parse(source: &str) -> Result<Option<Origin>> {
    let Some((registry, rest)) = Registry::in_source(source) else {
        return Ok(None);
    };
    let (name, version) = split_at_version(rest);
    let location = format!("{}:{}", registry.scheme(), registry.normalise(name));
    ensure_plain(registry, name, version)?;
    Ok(Some(Origin {
        reference: (!version.is_empty()).then(|| version.into()),
        ..Origin::local(OriginKind::Package, &location)
    }))
}

/// Both also come from lockfiles, and must not reach a package manager as an option, a file or an address.
fn ensure_plain(registry: Registry, name: &str, version: &str) -> Result<()> {
    let is_word = |word: &str, signs: &str| {
        let is_part = |letter: char| letter.is_ascii_alphanumeric() || signs.contains(letter);
        let is_file = [".tgz", ".tar", ".gz", ".whl", ".zip"]
            .iter()
            .any(|it| word.to_lowercase().ends_with(it));
        !word.starts_with(['-', '.']) && !word.is_empty() && word.chars().all(is_part) && !is_file
    };
    let scoped = name.strip_prefix('@').and_then(|it| it.split_once('/'));
    let is_name = match scoped.filter(|_| registry == Registry::Npm) {
        Some((scope, own)) => is_word(scope, "-_.") && is_word(own, "-_."),
        None => is_word(name, "-_."),
    };
    let scheme = registry.scheme();
    ensure!(
        is_name,
        "{name:?} is no package's name; write {scheme}:NAME@VERSION"
    );
    ensure!(
        version.is_empty() || is_word(version, "-_.+!^~*"),
        "{version:?} is no version; write {scheme}:{name}@VERSION"
    );
    Ok(())
}

fn package_of(origin: &Origin) -> Result<(Registry, &str)> {
    Registry::in_source(&origin.location).with_context(|| {
        format!(
            "{:?} names no package; write npm:NAME or pypi:NAME",
            origin.location
        )
    })
}

fn release(origin: &Origin, version: &str) -> Result<Release> {
    let (registry, name) = package_of(origin)?;
    ensure_plain(registry, name, version)?;
    let folder = TemporaryFolder::new()?;
    match registry {
        Registry::Npm => npm::fetch(folder.path(), name, version),
        Registry::Pypi => python::fetch(folder.path(), name, version),
    }
}

/// Returns the origin with the exact version that was taken, what the package is called, and its files.
pub fn fetch(origin: &Origin) -> Result<(Origin, String, Tree)> {
    let name = file_name(package_of(origin)?.1);
    let release = release(origin, origin.reference.as_deref().unwrap_or("latest"))?;
    let taken = Origin {
        reference: Some(release.version.clone()),
        ..origin.clone()
    };
    Ok((taken, name.into(), as_plugin(name, release)))
}

/// The registry's latest version, if that is later than the origin's own.
pub fn later_version(origin: &Origin) -> Result<Option<String>> {
    let (registry, latest) = (package_of(origin)?.0, release(origin, "latest")?.version);
    let own = Version::parse(registry, origin.revision());
    Ok((Version::parse(registry, &latest) > own).then_some(latest))
}

/// A package that only carries skills stays as it is.
fn as_plugin(name: &str, release: Release) -> Tree {
    let Release {
        mut files,
        mut entry_points,
        ..
    } = release;
    if entry_points.is_empty() && files.keys().any(|path| is_main_file(file_name(path))) {
        return files;
    }
    // npx and uvx run the one that is named as the package is.
    if entry_points.iter().any(|it| it.name == name) {
        entry_points.retain(|it| it.name == name);
    }
    if !LAYOUT.plugins.manifests.any(|it| files.contains_key(it)) {
        let manifest = json!({ "name": name });
        put(
            &mut files,
            &LAYOUT.plugins.placed.manifest,
            format!("{manifest:#}\n"),
        );
    }
    if !entry_points.is_empty() {
        declare_servers(&mut files, entry_points);
    }
    files
}

fn declare_servers(files: &mut Tree, entry_points: Vec<EntryPoint>) {
    let shipped = files.get(SERVERS_FILE).and_then(Node::content);
    let shipped = shipped.and_then(|it| parse_json(it).ok());
    let mut settings = match shipped.filter(|it| it["mcpServers"].is_object()) {
        Some(settings) => {
            files.remove(SERVERS_FILE);
            settings
        }
        None => json!({ "mcpServers": {} }),
    };
    for EntryPoint {
        mut name,
        interpreter,
        file,
    } in entry_points
    {
        let path = format!("${{{}}}/{file}", LAYOUT.plugins.root_variable);
        let server: Value = match interpreter {
            Some(program) => json!({ "command": program, "args": [path] }),
            None => json!({ "command": path }),
        };
        while settings["mcpServers"].get(&name).is_some() {
            name += "-package";
        }
        settings["mcpServers"][name] = server;
    }
    put(files, SERVERS_FILE, format!("{settings:#}\n"));
}
