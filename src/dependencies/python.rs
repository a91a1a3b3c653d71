//! Python's packages: wheels only, through uv or pip.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::cache;
use super::manager::Manager;
use super::request::{Request, version_order};
use crate::host;
use crate::model::dependency::{Contents, Dependency, Environment};
use crate::model::inventory::{Registry, Requirement, Wanted};
use crate::storage::temporary::TemporaryFolder;

const WHEELS_ONLY: [&str; 2] = ["--only-binary", ":all:"];

/// The real path and the version of the Python that runs get, which decides what wheels fit.
fn interpreter() -> Result<(&'static str, &'static str)> {
    static ANSWER: OnceLock<Option<String>> = OnceLock::new();
    let ask = || {
        let mut command = host::command(host::find_on_host("python3")?);
        let question = "import sys; print(sys.executable); print(sys.version)";
        command.args(["-I", "-c", question]).current_dir("/");
        String::from_utf8(command.stdin(Stdio::null()).output().ok()?.stdout).ok()
    };
    let answer = ANSWER.get_or_init(ask).as_deref();
    let answer = answer.and_then(|it| it.split_once('\n'));
    answer.context("python3 is not on the PATH; install it")
}

fn line(requirement: &Requirement, with_extras: bool) -> String {
    let extras = requirement.extras.iter().filter(|_| with_extras);
    let extras = String::from_iter(extras.map(|it| format!("[{}]", it.replace(' ', ""))));
    let versions = match &requirement.wanted {
        Wanted::Exact(version) => format!("=={version}"),
        Wanted::Range(range) => range.clone(),
        _ => String::new(),
    };
    let marker = String::from_iter(requirement.marker.iter().map(|it| format!(" ; {it}")));
    format!("{}{extras}{versions}{marker}\n", requirement.name)
}

pub fn resolve(request: &Request) -> Result<Vec<Dependency>> {
    let (work, manager) = (TemporaryFolder::new()?, Manager::for_python());
    let wanted = String::from_iter(request.wanted.iter().map(|it| line(it, true)));
    let mut constraints = String::from_iter(request.constraints.iter().map(|it| line(it, false)));
    for (name, versions) in &request.locked {
        // A lockfile for all platforms can hold several, of which the resolver takes the one that fits here.
        let order = |it: &&String| version_order(it);
        let bounds = versions.iter().min_by_key(order);
        constraints += &match bounds.zip(versions.iter().max_by_key(order)) {
            Some((lowest, highest)) if lowest != highest => {
                format!("{name}>={lowest},<={highest}\n")
            }
            Some((only, _)) => format!("{name}=={only}\n"),
            None => continue,
        };
    }
    fs::write(work.path().join("wanted.txt"), wanted)?;
    fs::write(work.path().join("constraints.txt"), constraints)?;
    let mut arguments = match manager {
        Manager::Uv => {
            let output = ["--generate-hashes", "--no-header", "--no-annotate"];
            let start = ["pip", "compile", "wanted.txt", "--python", interpreter()?.0];
            [&start[..], &output].concat()
        }
        _ => {
            let report = ["--dry-run", "--ignore-installed", "--report", "report.json"];
            // A target keeps pip from refusing on behalf of a system's own Python.
            [
                &["install", "-r", "wanted.txt", "--target", "unused"],
                &report[..],
            ]
            .concat()
        }
    };
    arguments.extend(["-c", "constraints.txt"].into_iter().chain(WHEELS_ONLY));
    let printed = manager.run(work.path(), &arguments)?;
    let package = |(name, version, hashes): Resolved| Dependency {
        ecosystem: Registry::Pypi,
        purpose: request.purpose.clone(),
        name: Registry::Pypi.normalise(&name),
        version,
        hashes,
        at: None,
    };
    let found = match manager {
        Manager::Uv => compiled(&printed)?,
        _ => reported(&fs::read(work.path().join("report.json"))?)?,
    };
    Ok(found.into_iter().map(package).collect())
}

/// A name, a version and hashes.
type Resolved = (String, String, Vec<String>);

fn compiled(printed: &str) -> Result<Vec<Resolved>> {
    let joined = printed.replace("\\\n", " ");
    let lines = joined.lines().map(str::trim);
    let entries = lines.filter(|line| line.starts_with(char::is_alphanumeric));
    let entry = |line: &str| {
        let first = line.split([' ', ';']).next().unwrap_or_default();
        let (name, version) = first
            .split_once("==")
            .with_context(|| format!("{first} does not come from an index"))?;
        let hashes = line.split(' ').filter_map(|it| it.strip_prefix("--hash="));
        let name = name.split('[').next().unwrap_or(name);
        Ok((
            name.into(),
            version.into(),
            hashes.map(Into::into).collect(),
        ))
    };
    entries.map(entry).collect()
}

fn reported(report: &[u8]) -> Result<Vec<Resolved>> {
    let report: Value = serde_json::from_slice(report).context("pip's report is no JSON")?;
    let entry = |item: &Value| {
        let text = |key: &str| item["metadata"][key].as_str().unwrap_or_default();
        let name = text("name");
        ensure!(
            item["is_direct"] != true,
            "{name} does not come from an index"
        );
        let archive = &item["download_info"]["archive_info"];
        let older = || archive["hash"].as_str()?.strip_prefix("sha256=");
        let hash = archive["hashes"]["sha256"].as_str().or_else(older);
        let hash = hash.with_context(|| format!("pip gives no SHA-256 for {name}; upgrade pip"))?;
        Ok((
            name.into(),
            text("version").into(),
            vec![format!("sha256:{hash}")],
        ))
    };
    let items = report["install"].as_array();
    items
        .context("pip's report lists nothing")?
        .iter()
        .map(entry)
        .collect()
}

pub fn install(purpose: String, packages: Vec<Dependency>) -> Result<Environment> {
    let (python, version) = interpreter()?;
    let folder = cache::entry(&format!("{python} {version}"), &packages, |target| {
        let (work, manager) = (TemporaryFolder::new()?, Manager::for_python());
        let line = |it: &Dependency| {
            format!(
                "{}=={} --hash={}\n",
                it.name,
                it.version,
                it.hashes.join(" --hash=")
            )
        };
        let exact = String::from_iter(packages.iter().map(line));
        fs::write(work.path().join("exact.txt"), exact)?;
        let mut arguments = match manager {
            // A link into uv's own cache would let whoever may write there change ours.
            Manager::Uv => vec!["pip", "install", "--python", python, "--link-mode", "copy"],
            _ => vec!["install", "--no-user", "--no-warn-script-location"],
        };
        let target = target.to_str().context("the cache's path is not UTF-8")?;
        arguments.extend(["-r", "exact.txt", "--no-deps", "--require-hashes"]);
        // Compiling only parses, and a run cannot keep what it compiles.
        arguments.extend(
            ["--compile", "--target", target]
                .into_iter()
                .chain(WHEELS_ONLY),
        );
        manager.run(work.path(), &arguments).map(drop)
    })?;
    let scripts = host::entries(Path::new(&folder).join("bin"));
    let names = scripts.filter_map(|it| it.file_name().into_string().ok());
    Ok(Environment {
        registry: Registry::Pypi,
        programs: names.map(|it| (it.clone(), format!("bin/{it}"))).collect(),
        contents: contents(Path::new(&folder)),
        purpose,
        folder,
        packages,
    })
}

/// From each package's `RECORD`, which the installer writes.
fn contents(folder: &Path) -> BTreeMap<String, Contents> {
    let of = |entry: fs::DirEntry| {
        let name = entry.file_name().into_string().ok()?;
        let (name, _version) = name.strip_suffix(".dist-info")?.rsplit_once('-')?;
        let record = fs::read_to_string(entry.path().join("RECORD")).ok()?;
        let paths = record.lines().filter_map(|it| it.split(',').next());
        let (mut files, mut modules) = (BTreeSet::new(), BTreeSet::new());
        for path in paths.filter(|it| !it.starts_with(['.', '/']) && !it.starts_with("bin/")) {
            // Several packages can share a folder that is no package itself.
            let ends = path.match_indices('/').map(|(at, _)| &path[..at]);
            let mut packages = ends.filter(|it| folder.join(it).join("__init__.py").is_file());
            let top = packages.next().unwrap_or(path);
            let is_module = top != path || top.ends_with(".py") || top.ends_with(".so");
            let module = top.split('.').next().unwrap_or(top);
            let is_name = |it: &str| it.chars().all(|it| it.is_alphanumeric() || it == '_');
            if is_module && module.split('/').all(is_name) {
                modules.insert(module.replace('/', "."));
            }
            if is_module || top.ends_with(".pth") {
                files.insert(top.to_owned());
            }
        }
        let contents = Contents {
            files,
            modules,
            ..Contents::default()
        };
        Some((Registry::Pypi.normalise(name), contents))
    };
    host::entries(folder).filter_map(of).collect()
}
