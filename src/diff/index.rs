//! Finds the effects of a surface that cover a given one, without comparing every pair.

use std::collections::BTreeMap;

use crate::model::{Effect, Kind, Rule, Support, Surface, Target, place};

pub struct Index<'a> {
    surface: &'a Surface,
    exact: BTreeMap<Effect, &'a Support>,
    /// Those that can cover a target which neither equals theirs nor leads to it.
    open: Vec<(&'a Effect, &'a Support)>,
}

/// The home folder and the root hold too much to count as one folder.
fn searched_folder(effect: &Effect) -> Option<&str> {
    let (folder, name) = effect.text().rsplit_once('/')?;
    let is_ordinary = matches!(Rule::of(effect), Rule::HomeRead | Rule::OutsideRead);
    let names_a_folder = folder
        .split('/')
        .skip(1)
        .any(|part| !part.trim_matches('*').is_empty());
    let is_pattern = name.starts_with('*') && !name.trim_matches('*').is_empty();
    (is_ordinary && is_pattern && names_a_folder).then_some(folder)
}

impl<'a> Index<'a> {
    pub fn of(surface: &'a Surface) -> Self {
        let is_open = |effect: &Effect| match &effect.target {
            Target::Host(_) | Target::Tool(_) | Target::Request(..) | Target::Usage(_) => true,
            Target::Path(text) | Target::Variable(text) => text.contains('*'),
            _ => effect.kind == Kind::NetListen,
        };
        Index {
            surface,
            exact: surface
                .iter()
                .map(|(effect, support)| (effect.canonical(), support))
                .collect(),
            open: surface
                .iter()
                .filter(|(effect, _)| is_open(effect))
                .collect(),
        }
    }

    pub fn covering(&self, effect: &Effect) -> impl Iterator<Item = &'a Support> {
        let wider = self
            .open
            .iter()
            .copied()
            .chain(self.beneath(effect).take(16))
            .chain(self.stems(effect));
        let wider = wider
            .filter(move |(candidate, _)| candidate.covers(effect))
            .map(|(_, support)| support);
        self.exact
            .get(&effect.canonical())
            .copied()
            .into_iter()
            .chain(wider)
    }

    /// Whether the method of any request to `host` is known.
    pub fn has_request_to(&self, host: &Effect) -> bool {
        let goes_there = |request: &Effect| request.wider().iter().any(|it| it.covers(host));
        let mut requests = self.open.iter();
        requests.any(|(effect, support)| support.is_real() && goes_there(effect))
    }

    /// Whether another path of the surface says the same: this is a folder on the way to it, or a variant of it.
    pub fn repeats(&self, effect: &Effect, support: &Support) -> bool {
        let is_plain_folder =
            !place::is_secret(effect.text()) && !effect.text().ends_with(['/', ':', '*']);
        let is_loose =
            effect.kind.is_path() && effect.text().starts_with("./") && effect.text().contains('*');
        let includes_it = |(other, theirs): &(&Effect, &Support)| {
            theirs.is_real() && other.covers(effect) && !effect.covers(other)
        };
        if is_loose && !support.is_observed() && self.open.iter().take(64).any(includes_it) {
            return true;
        }
        is_plain_folder
            && !support.is_observed()
            && self
                .beneath(effect)
                .take(16)
                .any(|(_, deeper)| deeper.is_real())
    }

    /// Whether `effect` reads ordinary files by a pattern, in a folder where this surface does so by another.
    pub fn searches_folder_of(&self, effect: &Effect) -> bool {
        let Some(folder) = searched_folder(effect) else {
            return false;
        };
        self.open
            .iter()
            .any(|(known, support)| support.is_real() && searched_folder(known) == Some(folder))
    }

    /// The files whose names `path` carries on after a dot, as a scratch copy does.
    fn stems(&self, path: &Effect) -> Vec<(&'a Effect, &'a Support)> {
        let (text, surface) = (path.text(), self.surface);
        if !path.kind.is_path() {
            return Vec::new();
        }
        let stem = |(dot, _): (usize, &str)| Effect::new(path.kind, &text[..dot]);
        let stems = text.rmatch_indices('.').take(4).map(stem);
        stems
            .filter_map(|it| surface.0.get_key_value(&it))
            .collect()
    }

    fn beneath(
        &self,
        folder: &Effect,
    ) -> impl Iterator<Item = (&'a Effect, &'a Support)> + use<'a> {
        let start = Effect::new(folder.kind, format!("{}/", folder.text()));
        let range = self.surface.0.range(start.clone()..);
        range.take_while(move |(effect, _)| {
            effect.kind.is_path()
                && effect.kind == start.kind
                && effect.text().starts_with(start.text())
        })
    }
}
