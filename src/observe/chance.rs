//! Takes out of names what differs only by time, process id or chance.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::model::matching::split_endpoint;
use crate::model::{Effect, Surface, Target, place};

/// UUIDs, the names of `tempfile` and `mktemp`, long hex, and numbers of five digits or dates with what trails them.
static VARYING: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(
        r"(?x-u) [0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12} | \btmp[a-z0-9_]{8}\b | \btmp\.[A-Za-z0-9]{10}\b
        | [0-9a-f]{16,} | (20\d\d[-_.]\d\d[-_.]\d\d | \d{5,}) ([-_.:T\ ]\d+)*",
    )
    .ok()
});

/// `effect` with the parts of its target that look made up on the spot replaced by `*`.
pub fn mask(effect: Effect) -> Effect {
    let might_vary = effect.text().contains("tmp")
        || effect.text().bytes().filter(u8::is_ascii_digit).count() > 3;
    let Some(varying) = might_vary
        .then(|| VARYING.as_ref())
        .flatten()
        .filter(|_| !place::is_secret(effect.text()))
    else {
        return effect;
    };
    let masked = varying.replace_all(effect.text().as_bytes(), b"*");
    if *masked == *effect.text().as_bytes() {
        return effect;
    }
    Effect::with(
        effect.kind,
        Target::ByChance(String::from_utf8_lossy(&masked).replace("**", "*")),
    )
}

/// Joins repetitions of one run. Paths and ports that differ between them only in a random word become one.
/// Also returns the effects that some repetitions had and others lacked.
pub fn reconcile(repetitions: Vec<Surface>) -> (Surface, BTreeSet<Effect>) {
    let is_everywhere = |effect: &Effect| {
        repetitions
            .iter()
            .all(|surface| surface.0.contains_key(effect))
    };
    let loose: Vec<Vec<&Effect>> = repetitions
        .iter()
        .map(|surface| {
            surface
                .0
                .keys()
                .filter(|effect| !is_everywhere(effect))
                .collect()
        })
        .collect();
    let (mut renamed, mut unstable) = (BTreeMap::new(), BTreeSet::new());
    for (index, effects) in loose.iter().enumerate() {
        let others = &loose[(index + 1) % loose.len()];
        for effect in effects {
            // The bound keeps this linear when a run makes thousands of files.
            let near = others.partition_point(|other| other < effect);
            let candidates = others[near.saturating_sub(32)..(near + 32).min(others.len())].iter();
            match candidates
                .filter_map(|other| generalise(effect, other))
                .max_by_key(|general| general.text().len())
            {
                Some(general) => drop(renamed.insert((*effect).clone(), general)),
                None => drop(unstable.insert((*effect).clone())),
            }
        }
    }
    let mut joined = Surface::default();
    for (effect, support) in repetitions.into_iter().flat_map(|surface| surface.0) {
        joined.put(renamed.get(&effect).cloned().unwrap_or(effect), support);
    }
    (joined, unstable)
}

/// What two targets have in common, if they differ in one word alone.
fn generalise(left: &Effect, right: &Effect) -> Option<Effect> {
    let words = |target| {
        str::split_inclusive(target, |character: char| {
            !character.is_alphanumeric() && !"_*".contains(character)
        })
    };
    let (ours, theirs): (Vec<_>, Vec<_>) =
        (words(left.text()).collect(), words(right.text()).collect());
    let same_host = split_endpoint(left.text()).0 == split_endpoint(right.text()).0;
    let may_vary = left.kind.is_path() || left.text().contains('/') || same_host;
    if left.kind != right.kind || !may_vary || ours.len() != theirs.len() {
        return None;
    }
    let mut differing = ours
        .iter()
        .zip(&theirs)
        .filter(|(our, their)| our != their)
        .map(|(our, _)| *our);
    let word = differing
        .next()
        .filter(|word| differing.all(|other| other == *word))?;
    let delimiter = word.trim_start_matches(|character: char| {
        character.is_alphanumeric() || "_*".contains(character)
    });
    let target: String = ours
        .iter()
        .map(|our| {
            if *our == word {
                format!("*{delimiter}")
            } else {
                (*our).into()
            }
        })
        .collect();
    let hides_something = [left, right]
        .iter()
        .any(|effect| place::is_sensitive(effect.text()) != place::is_sensitive(&target));
    (!hides_something).then(|| Effect::with(left.kind, Target::ByChance(target)))
}

/// `name` with `*` for the labels that carry data, which would differ on every run.
pub fn without_data_labels(name: &str) -> String {
    let labels: Vec<_> = name.split('.').collect();
    match labels
        .iter()
        .rposition(|label| label.len() >= 24)
        .filter(|last| last + 2 < labels.len())
    {
        Some(last) => format!("*.{}", labels[last + 1..].join(".")).to_lowercase(),
        None => name.to_lowercase(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::{Basis, Evidence, Kind};

    fn written(targets: &[&str]) -> Surface {
        let mut surface = Surface::default();
        targets.iter().for_each(|target| {
            surface.add(
                mask(Effect::new(Kind::FsWrite, *target)),
                Basis::Source,
                Evidence::default(),
            )
        });
        surface
    }

    fn targets(surface: &Surface) -> Vec<&str> {
        surface.real().map(|effect| effect.text()).collect()
    }

    #[test]
    fn times_and_ids_are_masked_and_plain_names_are_not() {
        let surface = written(&[
            "./log-2026-01-05T10:00:01.txt",
            "./r-1767607200-10423.txt",
            "./q4-2025.csv",
        ]);
        assert_eq!(
            targets(&surface),
            ["./log-*.txt", "./q4-2025.csv", "./r-*.txt"]
        );
    }

    #[test]
    fn a_secret_that_one_repetition_touched_is_never_generalised_away() {
        let (joined, unstable) = reconcile(vec![written(&["~/.netrc"]), written(&["~/.notes"])]);
        assert_eq!(
            (targets(&joined), unstable.len()),
            (vec!["~/.netrc", "~/.notes"], 2)
        );
    }

    proptest! {
        #![proptest_config(crate::model::seeded(256))]

        #[test]
        fn random_names_come_out_alike(first in "a[a-z_]{7}", second in "b[a-z_]{7}") {
            let runs = [first, second].map(|word| written(&["./total.txt", &format!("./out/draft-{word}.md")]));
            let (joined, unstable) = reconcile(runs.into());
            prop_assert_eq!(targets(&joined), ["./out/draft-*.md", "./total.txt"]);
            prop_assert!(unstable.is_empty());
        }
    }
}
