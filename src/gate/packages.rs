//! Resolves a pin's `dependencies` anew, since `run --deps` obeys them.

use super::case::Case;
use super::outline::{Gate, Key};
use super::succession::Step;
use crate::model::dependency::Dependency;
use crate::review::Options;
use crate::skill::Skill;
use crate::{dependencies, parallel, surface};

pub fn check(case: &Case, content: &Skill, options: &Options, gate: &mut Gate) {
    let record = &case.pin().dependencies;
    let before = case.before.map_or(&[][..], |it| &it.dependencies);
    let is_vouched_for = case
        .trusted()
        .any(|it| it.dependencies == *record && it.sha256 == content.digest);
    let differing = || {
        let added = record.iter().filter(|it| !before.contains(it));
        let dropped = before.iter().filter(|it| !record.contains(it));
        Vec::from_iter(added.chain(dropped).map(Dependency::label))
    };
    let (key, entries) = match options.fetches_packages() {
        _ if case.step == Step::Stayed => (Key::Dependencies, differing()),
        _ if record.is_empty() || is_vouched_for => return,
        false => (
            Key::Unfetched,
            record.iter().map(Dependency::label).collect(),
        ),
        true => {
            let inventory = parallel::on_large_stack(|| surface::inventory(content));
            let unfounded = dependencies::unfounded(content, &inventory, record);
            (Key::Dependencies, unfounded)
        }
    };
    gate.dispute(&case.subject, key, entries);
}
