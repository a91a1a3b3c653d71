//! Resolves and fetches a skill's packages with the user's own tools, and runs none of their code.

pub mod cache;
pub mod manager;
mod node;
mod python;
mod request;
mod spelling;

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

use self::request::Request;
use crate::model::dependency::{Dependency, Environment};
use crate::model::inventory::{Inventory, Registry};
use crate::model::text::{enumerate, excerpt};
use crate::skill::Skill;

#[derive(Default)]
pub struct Fetched {
    pub environments: Vec<Environment>,
    /// What could not be had, each with the cause.
    pub failures: Vec<String>,
}

impl Fetched {
    /// As a pin records them.
    pub fn record(&self) -> Vec<Dependency> {
        let all = self.environments.iter().flat_map(|it| &it.packages);
        let mut record = Vec::from_iter(all.cloned());
        record.sort();
        record
    }
}

/// Fetches what the skill asks for, as it resolves today. The versions in `preferred` are kept where they fit.
pub fn resolve(skill: &Skill, inventory: &Inventory, preferred: &[Dependency]) -> Fetched {
    let (requests, failures) = request::all(skill, inventory, preferred);
    let mut fetched = Fetched {
        failures,
        ..Fetched::default()
    };
    for request in requests {
        // npx starts a program of the skill's own packages before it looks for a package of that name.
        let has_it = |own: &Environment| {
            own.purpose.is_empty() && own.programs.contains_key(&request.purpose)
        };
        if request.takes_any_program() && fetched.environments.iter().any(has_it) {
            continue;
        }
        match fetch(&request) {
            Ok(environment) => fetched.environments.extend(environment),
            Err(error) => fetched.failures.push(format!(
                "{} could not be fetched: {error:#}",
                enumerate(request.wanted.iter().map(|it| excerpt(&it.name, 60)), 3)
            )),
        }
    }
    fetched
}

fn fetch(request: &Request) -> Result<Option<Environment>> {
    let packages = match request.registry {
        Registry::Pypi => python::resolve(request)?,
        Registry::Npm => node::resolve(request)?,
    };
    request.check_locked(&packages)?;
    Ok(install(&packages)?.pop())
}

/// Fetches exactly these, or finds them in the cache.
pub fn install(record: &[Dependency]) -> Result<Vec<Environment>> {
    let mut groups = BTreeMap::<_, Vec<Dependency>>::new();
    for package in record {
        // A record may have been written by anyone, and its words go to a package manager.
        ensure!(
            spelling::is_sound(package),
            "{:?} is no package from an index with its version and hashes",
            excerpt(&package.label(), 80)
        );
        let key = (package.ecosystem, package.purpose.clone());
        groups.entry(key).or_default().push(package.clone());
    }
    let install = |((registry, purpose), mut packages): ((_, String), Vec<Dependency>)| {
        packages.sort();
        let environment = match registry {
            Registry::Pypi => python::install(purpose, packages),
            Registry::Npm => node::install(purpose, packages),
        };
        environment.context("cannot install the packages")
    };
    groups.into_iter().map(install).collect()
}

/// The entries of `record` that resolving the skill's requirements does not lead to, and those that it lacks.
pub fn unfounded(skill: &Skill, inventory: &Inventory, record: &[Dependency]) -> Vec<String> {
    let fetched = resolve(skill, inventory, record);
    let real = fetched.record();
    // Where in `node_modules` a package lies can differ with the version of npm, and the name that it answers to cannot.
    let is_same = |one: &Dependency, other: &Dependency| {
        one.is_release_of(other)
            && one.purpose == other.purpose
            && one.imported_name() == other.imported_name()
    };
    let is_borne_out = |claim: &&Dependency| {
        let has_hashes = |it: &Dependency| claim.hashes.iter().all(|hash| it.hashes.contains(hash));
        real.iter().any(|it| is_same(it, claim) && has_hashes(it))
    };
    let added = record.iter().filter(|claim| !is_borne_out(claim));
    let is_claimed = |it: &&Dependency| record.iter().any(|claim| is_same(it, claim));
    let lacking = real.iter().filter(|it| !is_claimed(it));
    added.chain(lacking).map(Dependency::label).collect()
}

/// Why some of what the skill asks for is never fetched.
pub fn refused(skill: &Skill, inventory: &Inventory) -> Vec<String> {
    request::all(skill, inventory, &[]).1
}

pub fn are_asked_for(skill: &Skill, inventory: &Inventory) -> bool {
    !request::all(skill, inventory, &[]).0.is_empty()
}
