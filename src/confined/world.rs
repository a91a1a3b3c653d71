//! The system files and the variables of a confined run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Result;
use nix::unistd::{getegid, geteuid};
use skillgate_catalogue::machine::MACHINE;
use skillgate_runner::{Bind, Node, Tree};

use super::Grants;
use super::view::View;
use crate::model::matching::is_within;
use crate::model::place::{self, Places};
use crate::model::{file_name, folder_of, names};
use crate::observe::System;

/// With the interpreters that the virtual environments in sight were made from.
pub fn system(
    mounts: &[PathBuf],
    mut programs: Vec<String>,
    view: &View,
    places: &Places,
) -> Result<System> {
    let mut system = System::discover(mounts, &programs)?;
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
        system = System::discover(mounts, &programs)?;
        system.search_path = search_path;
    }
    system.leave_out(&[&places.workspace, &places.skill]);
    Ok(system)
}

/// The first link out of the environment. An earlier run could have made it, so it must lead to a Python.
fn base_interpreter(environment: &Path) -> Option<String> {
    let start = environment.join("bin/python");
    let real = start.canonicalize().ok()?;
    let follow = |link: &String| {
        Some(place::join(
            folder_of(link),
            fs::read_link(link).ok()?.to_str()?,
        ))
    };
    let base = std::iter::successors(start.to_str().map(str::to_owned), follow)
        .take(8)
        .find(|path| !Path::new(path).starts_with(environment));
    base.filter(|_| {
        real.to_str()
            .is_some_and(|real| names::program_family(file_name(real)) == "python")
    })
}

pub fn root(system: &System, view: &View, places: &Places) -> (Tree, Vec<Bind>) {
    let real = MACHINE
        .confined
        .configuration
        .iter()
        .filter(|path| Path::new(path).exists());
    let mut binds: Vec<_> = real
        .map(|path| Bind {
            host: path.into(),
            inside: path.into(),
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
            || grants.has_variable(name)
    };
    let own = env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let mut environment: BTreeMap<_, _> = own.filter(|(name, _)| is_passed(name)).collect();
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
        ("CLAUDE_SKILL_DIR", place::SKILL_LINK.into()),
    ];
    environment.extend(fixed.map(|(name, value)| (name.into(), value)));
    environment
}
