//! Takes one version of a Python package as its wheel, laid out in the same way whichever tool installed it.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use skillgate_catalogue::manifests::MANIFESTS;
use skillgate_runner::{Node, Tree};

use super::release::{EntryPoint, Release, put};
use crate::dependencies::manager::Manager;
use crate::model::matching::is_within;
use crate::skill::folder;

pub fn fetch(place: &Path, name: &str, version: &str) -> Result<Release> {
    let mut files = install(place, name, version)?;
    let details = rename_details(&mut files, name)?;
    let text_of = |files: &Tree, file: &str| {
        let content = files
            .get(&format!("{details}/{file}"))
            .and_then(Node::content);
        content.map_or(String::new(), |it| String::from_utf8_lossy(it).into())
    };
    let (metadata, declared) = (
        text_of(&files, "METADATA"),
        text_of(&files, "entry_points.txt"),
    );
    let version = fields(&metadata, "Version")
        .next()
        .context("its wheel has no version")?;
    let needed = fields(&metadata, "Requires-Dist").filter(|it| !is_for_an_extra(it));
    let needed: String = needed.map(|it| format!("{it}\n")).collect();
    if !needed.is_empty() {
        put(&mut files, "requirements.txt", needed);
    }
    let (start, mut entry_points) = (start_of_python(&files), Vec::new());
    for (name, target) in scripts(&declared) {
        // The installer's own launcher holds the path of this machine's Python.
        files.remove(&format!("bin/{name}"));
        let file = format!("run-{name}.py");
        put(&mut files, &file, launcher(&start, name, target)?);
        entry_points.push(EntryPoint {
            name: name.into(),
            interpreter: Some("python3"),
            file,
        });
    }
    if entry_points.is_empty() && !start.is_empty() {
        put(&mut files, "run-at-start.py", start);
    }
    files
        .iter_mut()
        .filter(|(path, _)| is_within(path, "bin"))
        .for_each(|(_, node)| restore_interpreter(node));
    Ok(Release {
        version: version.into(),
        files,
        entry_points,
    })
}

/// Installing a wheel only copies files.
fn install(place: &Path, name: &str, version: &str) -> Result<Tree> {
    let manager = Manager::for_python();
    let wanted = match version {
        "latest" => name.into(),
        _ => format!("{name}=={version}"),
    };
    let verb: &[&str] = match manager {
        Manager::Uv => &["pip", "install", "--link-mode=copy"],
        _ => &["install", "--no-user"],
    };
    let options = [
        "--no-compile",
        "--no-deps",
        "--only-binary=:all:",
        "--target=site",
        &wanted,
    ];
    manager.run(place, &[verb, &options].concat())?;
    let installed = folder::freeze_except(&place.join("site"), &|path| path == ".lock")?;
    Ok(installed
        .files
        .into_iter()
        .chain(installed.litter)
        .collect())
}

/// Gives the `.dist-info` folder a name without the version, which Python finds as well, and returns that.
fn rename_details(files: &mut Tree, name: &str) -> Result<String> {
    let folders = files
        .keys()
        .filter_map(|path| path.strip_suffix("/METADATA"));
    let folders: Vec<_> = folders
        .filter(|it| it.ends_with(".dist-info") && !it.contains('/'))
        .collect();
    ensure!(
        folders.len() == 1,
        "its wheel has not exactly one .dist-info folder"
    );
    let (former, stable) = (
        folders[0].to_owned(),
        format!("{}.dist-info", name.replace('-', "_")),
    );
    let details: Vec<_> = files
        .extract_if(.., |path, _| is_within(path, &former))
        .collect();
    for (path, node) in details {
        let file = &path[former.len() + 1..];
        if !MANIFESTS.python.installers_own.has(file) {
            files.insert(format!("{stable}/{file}"), node);
        }
    }
    Ok(stable)
}

/// The headers end at the first empty line, and the README follows.
fn fields<'a>(metadata: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    let headers = metadata.lines().take_while(|line| !line.is_empty());
    let pairs = headers.filter_map(|line| line.split_once(':'));
    pairs
        .filter(move |(name, _)| name.eq_ignore_ascii_case(key))
        .map(|(_, value)| value.trim())
}

/// Whether its marker can hold only if an extra is asked for.
fn is_for_an_extra(requirement: &str) -> bool {
    let marker = requirement.split_once(';').map_or("", |(_, marker)| marker);
    // An `or` within brackets chooses among platforms, and leaves the rest to hold.
    let mut depth = 0;
    let outer = marker.chars().filter(|letter| {
        depth += i32::from(*letter == '(') - i32::from(*letter == ')');
        depth == 0
    });
    let outer = outer.collect::<String>().replace('\'', "\"");
    outer.split(" or ").all(|way| {
        let way = way.replace(' ', "");
        way.contains("extra==\"") && !way.contains("extra==\"\"")
    })
}

fn scripts(declared: &str) -> Vec<(&str, &str)> {
    let (mut found, mut is_in_scripts) = (Vec::new(), false);
    for line in declared
        .lines()
        .map(str::trim)
        .filter(|it| !it.starts_with(['#', ';']))
    {
        if line.starts_with('[') {
            is_in_scripts = matches!(line, "[console_scripts]" | "[gui_scripts]");
        } else if let Some((name, target)) = line.split_once('=').filter(|_| is_in_scripts) {
            found.push((
                name.trim(),
                target.split('[').next().unwrap_or_default().trim(),
            ));
        }
    }
    found
}

/// Python runs these lines of `.pth` files each time that it starts.
fn start_of_python(files: &Tree) -> String {
    let paths = files
        .iter()
        .filter(|(path, _)| path.ends_with(".pth") && !path.contains('/'));
    let mut code = String::new();
    for content in paths.filter_map(|(_, node)| node.content()) {
        let text = String::from_utf8_lossy(content);
        let lines = text.trim_start_matches('\u{feff}').split(['\n', '\r']);
        let run = lines.filter(|line| line.starts_with("import ") || line.starts_with("import\t"));
        code.extend(run.map(|line| format!("{line}\n")));
    }
    code
}

fn launcher(start: &str, name: &str, target: &str) -> Result<String> {
    let is_made_of = |text: &str, signs: &str| {
        !text.is_empty()
            && text
                .chars()
                .all(|it| it.is_alphanumeric() || signs.contains(it))
    };
    let (module, function) = target.split_once(':').unwrap_or((target, ""));
    let (module, function) = (module.trim(), function.trim());
    ensure!(
        is_made_of(name, "-_.+") && is_made_of(module, "_.") && is_made_of(function, "_."),
        "its script {name:?} names no function"
    );
    let first = function.split('.').next().unwrap_or_default();
    Ok(format!(
        "{start}import sys\n\nfrom {module} import {first}\n\nsys.exit({function}())\n"
    ))
}

/// An installer puts the path of its own Python into a script's first line.
fn restore_interpreter(node: &mut Node) {
    if let Node::File { content, .. } = node
        && let Some((first, rest)) = str::from_utf8(content)
            .ok()
            .and_then(|it| it.split_once('\n'))
        && first.starts_with("#!/")
        && first
            .rsplit('/')
            .next()
            .is_some_and(|it| it.starts_with("python"))
    {
        *content = format!("#!/usr/bin/env python3\n{rest}").into();
    }
}
