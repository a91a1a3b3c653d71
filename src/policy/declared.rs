//! Holds a skill to the permissions that it declares.

use std::collections::BTreeMap;

use crate::model::declaration::Declaration;
use crate::model::place::{self, Root};
use crate::model::{Basis, Effect, Evidence, Finding, Kind, Reason, Rule, Support, Surface};

/// One version: what it does, and what it says that it may do.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub surface: &'a Surface,
    pub declared: &'a [Declaration],
}

/// What no author would think of declaring: the skill's own files, its interpreter, and inputs that it was handed.
fn goes_without_saying(effect: &Effect, support: &Support) -> bool {
    let is_handed = support
        .bases
        .iter()
        .all(|basis| matches!(basis, Basis::Mentioned | Basis::Requested { .. }));
    let is_own = effect.kind == Kind::FsRead && place::root(effect.text()) == Root::Skill;
    let is_slight = matches!(Rule::of(effect), Rule::PlainProgram | Rule::UnknownPath);
    is_handed || is_own || is_slight || support.bases.contains(&Basis::Implied)
}

impl<'a> Side<'a> {
    fn refusing(self, effect: &Effect) -> Option<&'a Declaration> {
        self.declared
            .iter()
            .find(|declaration| !declaration.permits(effect))
    }
}

/// Marks the findings that the new version's declarations do not permit, and adds the rest of such reach.
pub fn mark_undeclared(
    findings: &mut Vec<Finding>,
    old: Side,
    new: Side,
    skill: &str,
    digest: &str,
) {
    if new.declared.is_empty() {
        return;
    }
    let positions: BTreeMap<_, _> = findings
        .iter()
        .enumerate()
        .map(|(at, finding)| (finding.id.clone(), at))
        .collect();
    for (effect, support) in new.surface.with_spellings_merged().iter() {
        let Some(declaration) = new
            .refusing(effect)
            .filter(|_| !goes_without_saying(effect, support))
        else {
            continue;
        };
        let mut finding = Finding::new(skill, digest, effect, support, Rule::Undeclared);
        let earlier = positions.get(&finding.id).copied();
        let is_new = earlier.is_some_and(|at| findings[at].blocking)
            || !old.surface.real().any(|had| had.covers(effect));
        if is_new || old.refusing(effect).is_none() {
            finding.severity = finding.severity.max(Rule::of(effect).severity());
            finding.make_blocking(Reason::Undeclared(declaration.file.clone()));
        } else {
            finding.make_note(Reason::StillUndeclared(declaration.file.clone()));
        }
        match earlier {
            Some(at) => findings[at] = finding,
            None => findings.push(finding),
        }
    }
}

pub fn widenings(
    old: &[Declaration],
    new: &[Declaration],
    skill: &str,
    digest: &str,
) -> Vec<Finding> {
    let mut wider = Surface::default();
    for before in old {
        let of_format = || new.iter().filter(|after| after.format == before.format);
        let after = of_format()
            .find(|after| after.file == before.file)
            .or_else(|| of_format().next());
        for pattern in before.widened_by(after) {
            let evidence = match after {
                Some(after) => Evidence::at(&after.file, 0, format!("it now permits {pattern}")),
                None => Evidence::new(format!("the permissions in {} are gone", before.file)),
            };
            wider.add(
                Effect::new(Kind::AgentGrant, format!("permission for {pattern}")),
                Basis::Source,
                evidence,
            );
        }
    }
    let finding = |(effect, support)| Finding {
        blocking: true,
        ..Finding::new(skill, digest, effect, support, Rule::WiderDeclaration)
    };
    wider.iter().map(finding).collect()
}
