//! Takes one version of an npm package as the tarball that was published.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use serde_json::Value;
use skillgate_catalogue::manifests::MANIFESTS;
use skillgate_runner::{Node, Tree};

use super::release::{EntryPoint, Release};
use crate::dependencies::manager::Manager;
use crate::host;
use crate::model::encoding::decode;
use crate::model::{extension, file_name};
use crate::skill::header::parse_json;
use crate::skill::language::Language;
use crate::skill::resolve_link;
use crate::source::archive;

const MANIFEST: &str = "package.json";

pub fn fetch(folder: &Path, name: &str, version: &str) -> Result<Release> {
    let wanted = format!("{name}@{version}");
    // `pack` counts the registry's own tarball as remote. It follows no dependency, and `wanted` is no address.
    Manager::Npm.run(
        folder,
        &[
            "pack",
            "--pack-destination=.",
            "--dry-run=false",
            "--allow-remote=all",
            &wanted,
        ],
    )?;
    let tarball =
        host::paths_in(folder).find(|path| path.extension().is_some_and(|it| it == "tgz"));
    let packed = archive::read(&tarball.context("npm left no tarball")?)?;
    // npm drops the first component of every path, whatever it is.
    let (_, mut files) = archive::unwrap(&packed).context("its files are not in one folder")?;
    archive::refuse_escaping_links(&files)?;
    let text = files.get(MANIFEST).and_then(|node| decode(node.content()?));
    let mut manifest = parse_json(&*text.context("it has no package.json")?)
        .map_err(|cause| anyhow!("its package.json cannot be read: {cause}"))?;
    let version = manifest["version"]
        .as_str()
        .context("its package.json has no version")?
        .to_owned();
    if drop_authors_own(&mut manifest, &files) {
        files.insert(MANIFEST.into(), Node::file(format!("{manifest:#}\n")));
    }
    let programs = match &manifest["bin"] {
        Value::Object(named) => named
            .iter()
            .map(|(name, path)| (name.as_str(), path))
            .collect(),
        only => vec![(name, only)],
    };
    let mut entry_points: Vec<EntryPoint> = Vec::new();
    for (name, path) in programs {
        entry_points.extend(
            path.as_str()
                .and_then(|path| entry_point(&mut files, name, path)),
        );
    }
    entry_points.sort_by_key(|it| (it.file.clone(), it.name != file_name(name)));
    entry_points.dedup_by(|later, earlier| later.file == earlier.file);
    Ok(Release {
        version,
        files,
        entry_points,
    })
}

/// Whoever installs the package gets neither its development packages nor its build scripts.
/// They stay if it could get at them: through a script that runs on installation, or code that names their key.
fn drop_authors_own(manifest: &mut Value, files: &Tree) -> bool {
    let known = &MANIFESTS.node;
    if known
        .install_scripts
        .any(|name| manifest["scripts"].get(name).is_some())
    {
        return false;
    }
    let code = files
        .iter()
        .filter(|(path, _)| Language::of_extension(&extension(path)).is_some());
    let code: Vec<_> = code
        .filter_map(|(_, node)| node.content())
        .map(|it| String::from_utf8_lossy(it))
        .collect();
    let unused = known
        .authors_own
        .iter()
        .filter(|key| !code.iter().any(|text| text.contains(key)));
    let removed = unused.filter_map(|key| manifest.as_object_mut()?.shift_remove(key));
    removed.count() > 0
}

/// As npm does, it makes the file executable, and passes over one that is missing.
fn entry_point(files: &mut Tree, name: &str, path: &str) -> Option<EntryPoint> {
    let file = resolve_link(MANIFEST, path.trim_start_matches('/'))?;
    let Node::File {
        content,
        executable,
    } = files.get_mut(&file)?
    else {
        return None;
    };
    *executable = true;
    let first = String::from_utf8_lossy(content.split(|byte| *byte == b'\n').next()?);
    let is_for_node = match first.starts_with("#!") {
        true => first.trim_end().ends_with("node"),
        false => Language::of_extension(&extension(&file)) == Some(Language::JavaScript),
    };
    Some(EntryPoint {
        name: file_name(name).into(),
        interpreter: is_for_node.then_some("node"),
        file,
    })
}
