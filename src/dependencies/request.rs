//! Sorts what a version asks for into the environments that it needs.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use serde_json::Value;

use super::spelling;
use crate::model::dependency::Dependency;
use crate::model::inventory::{Inventory, Need, Registry, Requirement, Wanted};
use crate::model::text::excerpt;
use crate::skill::{Skill, header};

/// What is resolved together.
pub struct Request {
    pub registry: Registry,
    /// The program that `npx` or `uvx` is to start. Empty for the skill's own scripts.
    pub purpose: String,
    pub wanted: Vec<Requirement>,
    /// They install nothing by themselves.
    pub constraints: Vec<Requirement>,
    /// The versions that a lockfile or a pin has for each name.
    pub locked: BTreeMap<String, BTreeSet<String>>,
    /// Those of the skill's `package.json`.
    pub overrides: Value,
}

impl Request {
    pub fn takes_any_program(&self) -> bool {
        self.registry == Registry::Npm
            && matches!(&self.wanted[..], [only] if only.wanted == Wanted::Any && only.name == self.purpose)
    }

    /// A run with another version than the lockfile's would vouch for code that nobody gets.
    pub fn check_locked(&self, packages: &[Dependency]) -> Result<()> {
        for package in packages.iter().filter(|it| it.ecosystem == Registry::Npm) {
            let locked = self.locked.get(&package.name);
            if locked.is_some_and(|versions| !versions.contains(&package.version)) {
                bail!("{} is not the version that is locked", package.label());
            }
        }
        Ok(())
    }
}

/// Sorts releases by their numbers.
pub fn version_order(version: &str) -> Vec<Option<u64>> {
    version.split('.').map(|part| part.parse().ok()).collect()
}

/// Also returns why each of the rest is left out. The skill's own come before those of its tools.
pub fn all(
    skill: &Skill,
    inventory: &Inventory,
    preferred: &[Dependency],
) -> (Vec<Request>, Vec<String>) {
    let mut failures = BTreeSet::new();
    for (file, cause) in &inventory.unlisted {
        failures.insert(format!("{file} could not be read: {cause}"));
    }
    let mut requests = BTreeMap::new();
    for requirement in inventory
        .requirements
        .iter()
        .filter(|it| matters(skill, it))
    {
        let purpose = requirement.tool.clone().unwrap_or_default();
        if !spelling::is_plain(requirement)
            || !purpose.is_empty() && !spelling::is_name(Registry::Npm, &purpose)
        {
            failures.insert(format!(
                "{} was not fetched, since {} asks for {}, which is no version from an index",
                excerpt(&requirement.name, 60),
                requirement.file,
                excerpt(&requirement.wanted.to_string(), 100)
            ));
            continue;
        }
        let key = (purpose.clone(), requirement.registry);
        let request = requests.entry(key).or_insert_with(|| Request {
            registry: requirement.registry,
            purpose,
            wanted: Vec::new(),
            constraints: Vec::new(),
            locked: BTreeMap::new(),
            overrides: Value::Null,
        });
        match (requirement.need, requirement.wanted.exact()) {
            (Need::Locked, Some(version)) => {
                let versions = request.locked.entry(requirement.name.clone());
                versions.or_default().insert(version.into());
            }
            (Need::Locked | Need::Constraint, _) => request.constraints.push(requirement.clone()),
            _ => request.wanted.push(requirement.clone()),
        }
    }
    requests.retain(|_, request| !request.wanted.is_empty());
    for request in requests.values_mut() {
        let is_own = |it: &&Dependency| {
            it.ecosystem == request.registry
                && it.purpose == request.purpose
                && !request.locked.contains_key(&it.name)
                && spelling::is_sound(it)
        };
        for package in Vec::from_iter(preferred.iter().filter(is_own)) {
            let versions = request.locked.entry(package.name.clone());
            versions.or_default().insert(package.version.clone());
        }
        if request.registry == Registry::Npm && request.purpose.is_empty() && !is_published(skill) {
            let manifest = skill
                .text("package.json")
                .map(|it| header::parse_json(&*it));
            request.overrides =
                manifest.and_then(Result::ok).unwrap_or_default()["overrides"].take();
        }
    }
    (
        requests.into_values().collect(),
        failures.into_iter().collect(),
    )
}

/// Whether an installer would heed it.
fn matters(skill: &Skill, requirement: &Requirement) -> bool {
    match (requirement.registry, requirement.need) {
        (Registry::Pypi, Need::Optional | Need::Development) => false,
        (Registry::Npm, Need::Development | Need::Constraint) => !is_published(skill),
        _ => true,
    }
}

/// npm treats a package that it is asked for otherwise than a folder in which it is run.
fn is_published(skill: &Skill) -> bool {
    skill.source.starts_with("npm:")
}
