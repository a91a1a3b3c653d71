//! Gives both versions their real packages, under `--deps`.

use std::borrow::Cow;
use std::collections::BTreeSet;

use crate::dependencies::{self, Fetched};
use crate::model::inventory::Registry;
use crate::model::text::{count, enumerate};
use crate::model::{Basis, Evidence, Kind, Package, Surface, Target, names};
use crate::skill::Skill;
use crate::surface;

/// Both versions, each with what it is to run with.
pub struct Equipped<'a> {
    pub old: Option<Cow<'a, Skill>>,
    pub new: Cow<'a, Skill>,
    pub doubts: Vec<String>,
    /// What could not be fetched, where nothing has changed.
    pub warnings: Vec<String>,
}

impl<'a> Equipped<'a> {
    pub fn with_stand_ins(old: Option<&'a Skill>, new: &'a Skill) -> Self {
        Equipped {
            old: old.map(Cow::Borrowed),
            new: Cow::Borrowed(new),
            doubts: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// A version that comes with a pin's record gets exactly those packages, and any other gets today's.
    pub fn with_packages(old: Option<&'a Skill>, new: &'a Skill) -> Self {
        let record = |skill: &'a Skill| &skill.provenance.dependencies;
        let twin = old.filter(|old| old.is_same_as(new) && record(old) == record(new));
        if twin.is_some() && !record(new).is_empty() {
            return Equipped::with_stand_ins(old, new);
        }
        let now = fetch(new);
        let before = old.filter(|_| twin.is_none()).map(fetch);
        let equip = |skill: &Skill, fetched: &Fetched| {
            let mut skill = skill.clone();
            skill.provenance.dependencies = fetched.record();
            skill.provenance.environments = fetched.environments.clone();
            Cow::Owned(skill)
        };
        let of_new = now.failures.iter().map(|it| format!("With --deps, {it}."));
        let of_old = before.iter().flat_map(|it| &it.failures);
        let of_old = of_old.filter(|it| !now.failures.contains(it));
        // The old version then covers less, which can only add findings.
        let of_old = of_old.map(|it| format!("For the old version, {it}."));
        let (doubts, warnings) = match twin {
            Some(_) => (Vec::new(), of_new.collect()),
            None => (of_new.collect(), of_old.collect()),
        };
        Equipped {
            old: old.map(|old| equip(old, before.as_ref().unwrap_or(&now))),
            new: equip(new, &now),
            doubts,
            warnings,
        }
    }
}

fn fetch(skill: &Skill) -> Fetched {
    let reading = crate::parallel::on_large_stack(|| surface::read(skill, &Default::default()));
    let mut fetched = match &skill.provenance.dependencies[..] {
        [] => dependencies::resolve(skill, &reading.inventory, &[]),
        record => match dependencies::install(record) {
            Ok(environments) => Fetched {
                environments,
                failures: dependencies::refused(skill, &reading.inventory),
            },
            Err(error) => Fetched {
                failures: vec![format!("the pin's packages could not be had: {error:#}")],
                ..Fetched::default()
            },
        },
    };
    for effect in reading.surface.real().filter(|it| it.kind == Kind::PkgUse) {
        if let Target::Package(package) = &effect.target
            && let Some(index) = package.source().filter(|_| effect.text().starts_with("* "))
        {
            let failure = format!("nothing was taken from {index}, which the skill names itself");
            fetched.failures.push(failure);
        }
    }
    fetched
}

/// The packages that `now` uses and the old version already ran with, if only through another package.
pub fn already_held(old: Option<&Skill>, new: &Skill, now: &Surface) -> Surface {
    let mut held = Surface::default();
    let Some(old) = old else {
        return held;
    };
    let tools = &new.provenance.environments;
    for effect in now.real() {
        let Target::Package(package) = &effect.target else {
            continue;
        };
        let name = names::distribution(&package.spelling);
        // To start a package's program is more than to have had its files.
        let is_started = tools
            .iter()
            .any(|it| names::distribution(&it.purpose) == name);
        let (before, after) = (providers(old, package), providers(new, package));
        if !is_started && !after.is_empty() && after.is_subset(&before) {
            let evidence = Evidence::new("it was among the old version's packages");
            held.add(effect.clone(), Basis::Source, evidence);
        }
    }
    held
}

/// The names of the packages of the skill's own scripts that answer to `wanted`. An alias or a module can take
/// another package's name.
fn providers<'a>(skill: &'a Skill, wanted: &Package) -> BTreeSet<&'a str> {
    let registry = wanted.ecosystem.and_then(Registry::of);
    let is_wanted = |name: &str| match registry {
        Some(Registry::Pypi) => names::distribution(name) == names::distribution(&wanted.spelling),
        _ => name == wanted.spelling,
    };
    let mut found = BTreeSet::new();
    let environments = skill.provenance.environments.iter();
    for own in environments.filter(|it| it.purpose.is_empty() && Some(it.registry) == registry) {
        for package in &own.packages {
            let contents = own.contents.get(package.place());
            let mut modules = contents.into_iter().flat_map(|it| &it.modules);
            let tops = |module: &String| module.split('.').next().is_some_and(is_wanted);
            if is_wanted(package.place()) || modules.any(tops) {
                found.insert(package.name.as_str());
            }
        }
    }
    found
}

/// What the verdict rests on, if there were packages.
pub fn ground(old: Option<&Skill>, new: &Skill) -> Option<String> {
    new.provenance.environments.first()?;
    let all = &new.provenance.dependencies;
    let before = old.map_or(&[][..], |it| &it.provenance.dependencies);
    let is_known = |now| before.iter().any(|it| it.is_release_of(now));
    let changed = Vec::from_iter(all.iter().filter(|it| !is_known(it)).map(|it| it.label()));
    let detail = match changed.is_empty() {
        true => "none of them new".into(),
        false => format!("of which these are new: {}", enumerate(changed, 8)),
    };
    Some(format!(
        "{} fetched (--deps), {detail}.",
        count(all.len(), "real package")
    ))
}
