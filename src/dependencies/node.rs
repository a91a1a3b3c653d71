//! npm's packages, with their scripts left unrun.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};

use super::manager::Manager;
use super::request::{Request, version_order};
use super::{cache, spelling};
use crate::input;
use crate::model::dependency::{Contents, Dependency, Environment};
use crate::model::inventory::{Need, Registry, Wanted};
use crate::model::{file_name, place};
use crate::storage::temporary::TemporaryFolder;

const NESTED: &str = "/node_modules/";

/// The range of the versions that are in both.
fn both(one: &str, other: &str) -> String {
    if one == other || other == "*" {
        return one.into();
    }
    if one == "*" {
        return other.into();
    }
    let with_each = |one: &str| {
        let pair = |other: &str| format!("{} {}", one.trim(), other.trim());
        Vec::from_iter(other.split("||").map(pair))
    };
    Vec::from_iter(one.split("||").flat_map(with_each)).join(" || ")
}

/// A skill's own `overrides` may only name versions.
fn names_only_versions(overrides: &Value) -> bool {
    match overrides {
        Value::Object(entries) => entries.values().all(names_only_versions),
        Value::String(text) => text.starts_with('$') || spelling::is_range(Registry::Npm, text),
        other => other.is_null(),
    }
}

fn manifest(request: &Request) -> Result<Value> {
    let mut ranges = BTreeMap::<&str, (&str, String, bool)>::new();
    for wanted in &request.wanted {
        let range = match &wanted.wanted {
            Wanted::Range(tag) if tag == "latest" => "*".into(),
            other => other.to_string(),
        };
        let key = wanted.alias.as_ref().unwrap_or(&wanted.name);
        let entry = ranges
            .entry(key)
            .or_insert((&wanted.name, "*".into(), true));
        ensure!(entry.0 == wanted.name, "{key} stands for two packages");
        entry.1 = both(&entry.1, &range);
        entry.2 &= wanted.need == Need::Optional;
    }
    ensure!(
        names_only_versions(&request.overrides),
        "the overrides in package.json name more than versions"
    );
    let mut overrides = request.overrides.as_object().cloned().unwrap_or_default();
    // Such an override holds wherever its version fits, and npm takes the first that does.
    for (name, versions) in &request.locked {
        let mut versions = Vec::from_iter(versions);
        versions.sort_by_key(|it| version_order(it));
        if !ranges.contains_key(name.as_str()) && !overrides.contains_key(name) {
            let pairs = versions.iter().rev();
            overrides.extend(pairs.map(|it| (format!("{name}@{it}"), json!(it))));
        }
    }
    for held in &request.constraints {
        let entry = overrides.entry(held.name.clone());
        entry.or_insert(held.wanted.to_string().into());
    }
    let mut manifest = json!({"private": true, "overrides": overrides});
    for (key, (name, mut range, is_optional)) in ranges {
        if let Some(versions) = request.locked.get(name) {
            let locked = Vec::from_iter(versions.iter().map(String::as_str)).join(" || ");
            range = both(&range, &locked);
        }
        let table = match is_optional {
            true => "optionalDependencies",
            false => "dependencies",
        };
        manifest[table][key] = specifier(key, name, &range).into();
    }
    Ok(manifest)
}

fn specifier(installed_as: &str, name: &str, range: &str) -> String {
    match installed_as == name {
        true => range.into(),
        false => format!("npm:{name}@{range}"),
    }
}

/// Whether `os` and `cpu` let a package be installed here.
fn fits_machine(entry: &Value) -> bool {
    let cpu = match std::env::consts::ARCH {
        "x86_64" => "x64",
        "aarch64" => "arm64",
        other => other,
    };
    let fits = |(key, here): (&str, &str)| {
        let listed = entry[key].as_array().into_iter().flatten();
        let (barred, allowed): (Vec<_>, Vec<_>) = listed
            .filter_map(Value::as_str)
            .partition(|it| it.starts_with('!'));
        !barred.iter().any(|it| it[1..] == *here)
            && (allowed.is_empty() || allowed.contains(&here) || allowed.contains(&"any"))
    };
    [("os", "linux"), ("cpu", cpu)].into_iter().all(fits)
}

pub fn resolve(request: &Request) -> Result<Vec<Dependency>> {
    let work = TemporaryFolder::new()?;
    fs::write(
        work.path().join("package.json"),
        manifest(request)?.to_string(),
    )?;
    let arguments = [
        "install",
        "--package-lock-only",
        "--package-lock",
        "--lockfile-version=3",
    ];
    Manager::Npm.run(work.path(), &arguments)?;
    let lock = fs::read(work.path().join("package-lock.json")).context("npm wrote no lockfile")?;
    let lock: Value = serde_json::from_slice(&lock).context("npm's lockfile is no JSON")?;
    let (mut packages, mut left_out) = (Vec::new(), Vec::new());
    for (path, entry) in lock["packages"].as_object().into_iter().flatten() {
        let Some(at) = path.strip_prefix("node_modules/") else {
            continue;
        };
        if entry["inBundle"] == true
            || entry["optional"] == true && !fits_machine(entry)
            || left_out.iter().any(|folder| at.starts_with(folder))
        {
            left_out.push(format!("{at}/"));
            continue;
        }
        let name = entry["name"].as_str();
        let name = name.or(at.rsplit(NESTED).next()).unwrap_or(at);
        let (version, hashes) = (entry["version"].as_str().zip(entry["integrity"].as_str()))
            .with_context(|| format!("{name} does not come from a registry with a hash"))?;
        packages.push(Dependency {
            ecosystem: Registry::Npm,
            purpose: request.purpose.clone(),
            name: name.into(),
            version: version.into(),
            hashes: hashes.split(' ').map(Into::into).collect(),
            at: (at != name).then(|| at.into()),
        });
    }
    Ok(packages)
}

/// A lockfile with no addresses, so that each package comes from the user's registry or not at all.
fn lockfile(packages: &[Dependency]) -> Value {
    let mut entries = json!({"": {}});
    for package in packages {
        let (place, name) = (package.place(), package.imported_name());
        let entry = &mut entries[format!("node_modules/{place}")];
        entry["version"] = json!(package.version);
        entry["integrity"] = json!(package.hashes.join(" "));
        entry["name"] = json!(package.name);
        // npm removes what nothing needs, so each is made a need of the folder that holds it.
        let holder = place.rsplit_once(NESTED);
        let holder = holder.map_or(String::new(), |(it, _)| format!("node_modules/{it}"));
        entries[holder]["dependencies"][name] =
            specifier(name, &package.name, &package.version).into();
    }
    json!({"lockfileVersion": 3, "requires": true, "packages": entries})
}

pub fn install(purpose: String, packages: Vec<Dependency>) -> Result<Environment> {
    let folder = cache::entry("npm", &packages, |target| {
        let lock = lockfile(&packages);
        fs::write(
            target.join("package.json"),
            lock["packages"][""].to_string(),
        )?;
        fs::write(target.join("package-lock.json"), lock.to_string())?;
        Manager::Npm.run(target, &["ci", "--package-lock", "--no-bin-links"])?;
        for package in &packages {
            let is_there = target.join("node_modules").join(package.place()).is_dir();
            ensure!(is_there, "npm left out {}", package.label());
            for path in programs(target, package).values() {
                make_executable(&target.join(path));
            }
        }
        Ok(())
    })?;
    let top = Path::new(&folder);
    let mut outermost = Vec::from_iter(packages.iter().filter(|it| !it.place().contains(NESTED)));
    // The package that `npx` is given has the last word.
    outermost.sort_by_key(|it| it.name == purpose);
    let mut all = BTreeMap::from_iter(outermost.iter().flat_map(|it| programs(top, it)));
    if let Some(named) = outermost.last().filter(|it| it.name == purpose) {
        let own = programs(top, named);
        if let [only] = Vec::from_iter(BTreeSet::from_iter(own.values()))[..] {
            all.insert(file_name(&purpose).into(), only.clone());
        }
    }
    let with_contents = |it: &Dependency| (it.place().to_owned(), contents(top, it));
    Ok(Environment {
        registry: Registry::Npm,
        programs: all,
        contents: packages.iter().map(with_contents).collect(),
        purpose,
        folder,
        packages,
    })
}

fn make_executable(file: &Path) {
    // npm unpacks no links, and a program that a package lists may be missing.
    let _ = fs::set_permissions(file, fs::Permissions::from_mode(0o755));
}

fn manifest_of(top: &Path, package: &Dependency) -> Value {
    let file = top
        .join("node_modules")
        .join(package.place())
        .join("package.json");
    input::read_json(&file).unwrap_or_default()
}

/// By name, each with its path from `top`.
fn programs(top: &Path, package: &Dependency) -> BTreeMap<String, String> {
    let listed = match manifest_of(top, package).get_mut("bin").map(Value::take) {
        Some(Value::Object(listed)) => listed,
        Some(only) => Map::from_iter([(package.name.clone(), only)]),
        None => Map::new(),
    };
    let entry = |(name, path): (String, Value)| {
        // Joined to the root, it cannot climb out of the package.
        let inside = place::join("/", path.as_str()?);
        let path = format!("node_modules/{}{inside}", package.place());
        let name = file_name(&name);
        spelling::is_name(Registry::Npm, name).then(|| (name.to_owned(), path))
    };
    listed.into_iter().filter_map(entry).collect()
}

fn contents(top: &Path, package: &Dependency) -> Contents {
    let (folder, manifest) = (
        format!("node_modules/{}", package.place()),
        manifest_of(top, package),
    );
    let has = |stage: &&str| manifest["scripts"][*stage].is_string();
    Contents {
        has_install_script: ["preinstall", "install", "postinstall"].iter().any(has)
            || top.join(&folder).join("binding.gyp").exists(),
        files: [folder].into(),
        modules: BTreeSet::new(),
    }
}
