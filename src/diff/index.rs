//! Finds the effects of a surface that cover a given one, without comparing every pair.

use std::collections::BTreeMap;

use crate::model::{Effect, Kind, Support, Surface, place};

pub struct Index<'a> {
    surface: &'a Surface,
    exact: BTreeMap<Effect, &'a Support>,
    /// Those that can cover a target which neither equals theirs nor leads to it.
    open: Vec<(&'a Effect, &'a Support)>,
}

impl<'a> Index<'a> {
    pub fn of(surface: &'a Surface) -> Self {
        let is_open = |effect: &Effect| match effect.kind {
            Kind::NetListen => true,
            Kind::NetEgress | Kind::AgentGrant => effect.is_wide(),
            _ => effect.is_wide() && effect.target.contains('*'),
        };
        Index {
            surface,
            exact: surface.iter().map(|(effect, support)| (effect.canonical(), support)).collect(),
            open: surface.iter().filter(|(effect, _)| is_open(effect)).collect(),
        }
    }

    pub fn covering(&self, effect: &'a Effect) -> impl Iterator<Item = &'a Support> {
        let wider = self.open.iter().copied().chain(self.beneath(effect).take(16));
        let wider = wider.filter(move |(candidate, _)| candidate.covers(effect)).map(|(_, support)| support);
        self.exact.get(&effect.canonical()).copied().into_iter().chain(wider)
    }

    /// Whether another path of the surface says the same: this is a folder on the way to it, or a variant of it.
    pub fn repeats(&self, effect: &Effect, support: &Support) -> bool {
        let is_plain_folder = !place::is_secret(&effect.target) && !effect.target.ends_with(['/', ':', '*']);
        let is_loose = effect.kind.is_path() && effect.target.starts_with("./") && effect.target.contains('*');
        let includes_it =
            |(other, theirs): &(&Effect, &Support)| theirs.is_real() && other.covers(effect) && !effect.covers(other);
        if is_loose && !support.is_observed() && self.open.iter().take(64).any(includes_it) {
            return true;
        }
        is_plain_folder && !support.is_observed() && self.beneath(effect).take(16).any(|(_, deeper)| deeper.is_real())
    }

    fn beneath(&self, folder: &Effect) -> impl Iterator<Item = (&'a Effect, &'a Support)> + use<'a> {
        let start = Effect::new(folder.kind, format!("{}/", folder.target));
        let range = self.surface.0.range(start.clone()..);
        range.take_while(move |(effect, _)| {
            effect.kind.is_path() && effect.kind == start.kind && effect.target.starts_with(&start.target)
        })
    }
}
