//! What a review says of the versions of packages.

use std::collections::{BTreeMap, BTreeSet};

use super::outline::PackageChange;
use crate::advisories::{Feed, Outcome};
use crate::exercise::subject::Subject;
use crate::model::inventory::{Inventory, Need, Registry};
use crate::model::text::excerpt;
use crate::policy::Policy;
use crate::skill::without_credentials;

const MAX_VERSION_CHARACTERS: usize = 120;

/// Those of the old and the new version, with what `--deps` resolved for each.
pub fn inventories(subject: &Subject) -> [Inventory; 2] {
    let [old, new] = [&subject.old_reading, &subject.new_reading].map(|it| it.inventory.clone());
    let resolved = &subject.new.provenance.dependencies;
    // Beside a version that was not resolved, all of a pin's record would seem to have been dropped.
    let earlier = subject.old.filter(|_| !resolved.is_empty());
    let earlier = earlier.map_or(&[][..], |it| &it.provenance.dependencies);
    [old.with_resolved(earlier), new.with_resolved(resolved)]
}

/// A warning for each lockfile that could not be read. A feed of advisories has its own words for those.
pub fn unlisted(subject: &Subject) -> Vec<String> {
    let unlisted = subject.new_reading.inventory.unlisted.iter();
    unlisted
        .map(|(file, cause)| format!("The packages in {file} could not be listed: {cause}."))
        .collect()
}

/// A skill that is itself a package is looked up too.
pub fn advisories(
    feed: &Feed,
    policy: &Policy,
    subject: &Subject,
    [mut old, mut new]: [Inventory; 2],
) -> Outcome {
    let skill = subject.new;
    // The kept copy of a pinned version does not know where it came from.
    let earlier = subject.old.map(|old| {
        if old.digest == skill.digest {
            skill
        } else {
            old
        }
    });
    old.requirements
        .extend(earlier.and_then(|it| it.provenance.origin.as_ref()?.as_package()));
    new.requirements.extend(
        skill
            .provenance
            .origin
            .as_ref()
            .and_then(|it| it.as_package()),
    );
    let mut outcome = feed.judge(&skill.name, &skill.digest, &old, &new);
    policy.apply(&mut outcome.findings);
    outcome
}

/// The packages whose versions differ and those that float. What a manifest or a command names comes first.
pub fn changes([old, new]: &[Inventory; 2]) -> Vec<PackageChange> {
    let mut versions: BTreeMap<(Registry, &str), [BTreeSet<String>; 2]> = BTreeMap::new();
    for (side, inventory) in [old, new].into_iter().enumerate() {
        for it in inventory.effective() {
            let shown = excerpt(
                &without_credentials(&it.wanted.to_string()),
                MAX_VERSION_CHARACTERS,
            );
            versions.entry((it.registry, &it.name)).or_default()[side].insert(shown);
        }
    }
    let mut changes = Vec::new();
    for ((ecosystem, name), [before, after]) in versions {
        let is_used = |need| matches!(need, Need::Declared | Need::Command);
        let floats = new
            .named(ecosystem, name)
            .any(|it| is_used(it.need) && new.floats(it));
        let mut all = old.named(ecosystem, name).chain(new.named(ecosystem, name));
        if floats || before != after {
            changes.push(PackageChange {
                ecosystem,
                name: name.into(),
                old: before.into_iter().collect(),
                new: after.into_iter().collect(),
                floats,
                indirect: all.all(|it| it.need == Need::Locked),
            });
        }
    }
    changes.sort_by_key(|it| it.indirect);
    changes
}
