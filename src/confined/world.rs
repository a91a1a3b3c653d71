//! The system files and the variables of a confined run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Result;
use nix::unistd::{getegid, geteuid};
use skillgate_catalogue::machine::MACHINE;
use skillgate_catalogue::programs::{CommandLine, Role};
use skillgate_runner::{Bind, Node, Tree};

use super::secrets::is_private;
use super::view::View;
use super::{Grants, proxies};
use crate::host::{self, real_path};
use crate::model::matching::is_within;
use crate::model::place::{self, Places};
use crate::model::{Kind, file_name, names};
use crate::observe::System;

/// With the interpreters that the virtual environments in sight were made from.
pub fn system(
    mounts: &[PathBuf],
    mut programs: Vec<String>,
    view: &View,
    places: &Places,
) -> Result<System> {
    // An earlier run could have planted any program or link where this one may write.
    let is_trusted = |program: &Path| {
        let spellings = [
            program.to_str().map(Into::into),
            program.parent().and_then(real_path),
            real_path(program),
        ];
        let is_near_home =
            is_within(&places.home, &places.workspace) && program.starts_with(&places.home);
        is_near_home
            || spellings
                .iter()
                .flatten()
                .all(|path: &String| view.host_mount(path) != Some(true))
    };
    let mut system = System::discover_with(mounts, &programs, is_trusted)?;
    let bases: Vec<_> = view
        .environments
        .iter()
        .filter_map(|folder| base_interpreter(folder))
        .filter(|base| !system.holds(base))
        .collect();
    if !bases.is_empty() {
        programs.extend(bases);
        // They are there for their environments, and must not displace the caller's `python3`.
        let search_path = system.search_path;
        system = System::discover_with(mounts, &programs, is_trusted)?;
        system.search_path = search_path;
    }
    system.leave_out(&[&places.workspace, &places.skill]);
    Ok(system)
}

/// The first link out of the environment. An earlier run could have made it, so it must lead to a Python.
fn base_interpreter(environment: &Path) -> Option<String> {
    let start = environment.join("bin/python");
    let real = start.canonicalize().ok()?;
    let base = std::iter::successors(start.to_str().map(str::to_owned), |it| {
        host::link_target(it)
    })
    .take(8)
    .find(|path| !Path::new(path).starts_with(environment));
    base.filter(|_| {
        real.to_str()
            .is_some_and(|real| names::program_family(file_name(real)) == "python")
    })
}

/// The command's program, and each that it starts as a wrapper such as `env` or `timeout`.
pub fn programs_of(words: &[String]) -> impl Iterator<Item = String> {
    let wrapped = |words: &Vec<String>| {
        let inner = CommandLine::parse(words).first(Role::Command)?.command();
        (1..words.len()).contains(&inner.len()).then_some(inner)
    };
    std::iter::successors(Some(words.to_vec()), wrapped)
        .filter_map(|words| words.into_iter().next())
}

/// A script that is named through the link would work out `..` from there.
pub fn command(words: &[String], places: &Places) -> Vec<String> {
    let spelled_out = |word: &String| {
        let path = place::without_skill_link(word, &places.skill);
        if Path::new(&path).exists() {
            path
        } else {
            word.clone()
        }
    };
    words.iter().map(spelled_out).collect()
}

/// The files that the caller's variables name as certificate authorities, and that nothing else shows.
fn certificates(
    system: &System,
    view: &View,
    places: &Places,
    grants: &Grants,
) -> BTreeMap<String, Vec<u8>> {
    let mut files = BTreeMap::new();
    let values = MACHINE
        .confined
        .certificate_variables
        .iter()
        .filter_map(env::var_os);
    let named: BTreeSet<_> = values
        .flat_map(|value| env::split_paths(&value).collect::<Vec<_>>())
        .collect();
    for file in named
        .iter()
        .flat_map(|path| host::paths_in(path).chain([path.clone()]))
    {
        let (Some(spelled), Some(real)) = (file.to_str(), real_path(&file)) else {
            continue;
        };
        let target = places.target(&real);
        let is_ours_to_show = file.is_absolute()
            && file.is_file()
            && view.source_of(spelled).is_none()
            && grants.denial(Kind::FsRead, &target).is_none()
            && !is_private(target.trim_end_matches(".pem"));
        let content = is_ours_to_show.then(|| fs::read(&real).ok()).flatten();
        if let Some(content) =
            content.filter(|bytes| !String::from_utf8_lossy(bytes).contains("PRIVATE KEY"))
        {
            let missing = [place::join("/", spelled), real].into_iter();
            let missing =
                missing.filter(|path| !system.holds(path) && view.source_of(path).is_none());
            files.extend(missing.map(|path| (path, content.clone())));
        }
    }
    files
}

pub fn root(system: &System, view: &View, places: &Places, grants: &Grants) -> (Tree, Vec<Bind>) {
    let real = MACHINE
        .confined
        .configuration
        .iter()
        .flat_map(host::expand)
        .filter(|path| {
            grants.denial(Kind::FsRead, path).is_none() && view.source_of(path).is_none()
        });
    let mut binds: Vec<_> = real
        .map(|path| Bind {
            host: path.clone(),
            inside: path,
        })
        .collect();
    let user = env::var("USER")
        .ok()
        .filter(|name| !name.contains([':', '\n']))
        .unwrap_or("user".into());
    let (uid, gid) = (geteuid(), getegid());
    let mut root = system.root("");
    root.insert(
        "etc/passwd".into(),
        Node::file(format!("{user}:x:{uid}:{gid}::{}:/bin/sh\n", places.home)),
    );
    root.insert("etc/group".into(), Node::file(format!("{user}:x:{gid}:\n")));
    if !is_within(&places.skill, place::SKILL_LINK) {
        let target = places.skill.clone();
        root.insert(place::SKILL_LINK[1..].into(), Node::Link { target });
    }
    let mounted = binds
        .iter()
        .map(|bind| &bind.inside)
        .chain(view.live.mounts.iter().map(|mount| &mount.at))
        .chain([&places.home]);
    for at in mounted {
        // The home folder is scratch space, in which an interpreter's link can stay.
        root.retain(|path, _| {
            !is_within(&at[1..], path) && (*at == places.home || !is_within(path, &at[1..]))
        });
    }
    for (path, content) in certificates(system, view, places, grants) {
        let is_taken = binds.iter().any(|bind| is_within(&path, &bind.inside))
            || root.keys().any(|made| is_within(&path[1..], made));
        if !is_taken {
            root.insert(path[1..].into(), Node::file(content));
        }
    }
    binds.extend(system.binds.iter().cloned());
    (root, binds)
}

pub fn environment(
    system: &System,
    grants: &Grants,
    places: &Places,
    working_folder: &str,
) -> BTreeMap<String, String> {
    let is_passed = |name: &str| {
        names::is_ambient_variable(name) && !MACHINE.confined.misleading_variables.has(name)
            || MACHINE.confined.certificate_variables.has(name)
                && grants.denial(Kind::EnvRead, name).is_none()
            || grants.has_variable(name)
    };
    // The relay uses the proxy for the command, which would be turned away if it went there itself.
    let is_usable = |name: &str, value: &str| {
        !proxies::is_variable(name)
            || proxies::parse(value)
                .ok()
                .is_none_or(|proxy| grants.has_host(&proxy.host, proxy.port))
    };
    let own = env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let mut environment: BTreeMap<_, _> = own
        .filter(|(name, value)| is_passed(name) && is_usable(name, value))
        .collect();
    // The project's own tools, such as those of a virtual environment, keep their place at the front.
    let callers = env::var("PATH").unwrap_or_default();
    let in_project = callers
        .split(':')
        .filter(|folder| places.target(folder).starts_with("./"));
    let search_path: Vec<_> = in_project
        .chain(system.search_path.iter().map(String::as_str))
        .collect();
    let fixed = [
        ("PATH", search_path.join(":")),
        ("HOME", places.home.clone()),
        ("PWD", working_folder.into()),
        ("CLAUDE_PROJECT_DIR", places.workspace.clone()),
        ("CLAUDE_SKILL_DIR", places.skill.clone()),
    ];
    environment.extend(fixed.map(|(name, value)| (name.into(), value)));
    environment
}
