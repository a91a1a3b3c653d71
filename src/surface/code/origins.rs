//! Keeps track of the hosts, paths and secrets that go into a value which cannot be worked out.

use std::collections::BTreeSet;

use skillgate_catalogue::places::PLACES;

use super::lists::leaves;
use super::state::Evaluator;
use super::value::Value;
use crate::model::names::is_bare_host;
use crate::model::place::{self, Root};
use crate::surface::holes::{has_hole, hole, is_hole, source_of, starred};

const MAX_ORIGINS: usize = 64;
const DATA_FILE: &str = "a data file";

impl Evaluator<'_, '_> {
    /// An unknown result of `operation`. It is another unknown once other hosts or paths go into it.
    pub fn unknown_from<'v>(
        &mut self,
        operation: &str,
        inputs: impl IntoIterator<Item = &'v Value>,
    ) -> Value {
        let inputs: Vec<_> = inputs.into_iter().collect();
        let source = inputs
            .iter()
            .flat_map(|input| input.alternatives())
            .find_map(|input| match input {
                Value::Text(text) => source_of(text),
                _ => None,
            });
        self.derived(operation, inputs)
            .unwrap_or_else(|| Value::unknown(operation))
            .coming_from(source.unwrap_or_default())
    }

    /// `None` if no host or outside path is among the `inputs`.
    pub fn derived<'v>(
        &mut self,
        operation: &str,
        inputs: impl IntoIterator<Item = &'v Value>,
    ) -> Option<Value> {
        let mut origins = BTreeSet::new();
        for input in inputs.into_iter().flat_map(leaves) {
            if let Value::Text(text) = input {
                origins.extend(self.origins_of(&text).into_iter().take(MAX_ORIGINS));
            }
        }
        if origins.is_empty() {
            return None;
        }
        let result = hole(&format!("{operation} of {origins:?}"));
        self.origins.insert(result, origins);
        Some(Value::hole(result))
    }

    fn origins_of(&self, text: &str) -> Vec<String> {
        let mut origins = Vec::new();
        // Most values that get here are holes and nothing else.
        if !text.chars().all(is_hole) {
            origins.extend(hosts_in(text).map(Into::into));
            origins.extend(self.outside_place(text));
        }
        // The text of a data file may hold any of them in any form.
        if self.data_texts.contains(text) {
            origins.push(DATA_FILE.into());
        }
        for known in text
            .chars()
            .filter(|letter| is_hole(*letter))
            .filter_map(|hole| self.origins.get(&hole))
        {
            origins.extend(known.iter().cloned());
        }
        origins
    }

    /// The target of `text`, if it is a path in the home folder or elsewhere outside the skill's own places.
    pub fn outside_place(&self, text: &str) -> Option<String> {
        if !text.starts_with(['/', '~']) || text.contains('\n') {
            return None;
        }
        let target = self.out.places.target(&starred(&self.out.absolute(text)));
        let is_outside = match place::root(&target) {
            Root::Home => true,
            // A lone `/home` is more often a route.
            Root::Elsewhere => PLACES
                .roots
                .real_top_folders
                .has(target[1..].split_once('/')?.0),
            _ => false,
        };
        is_outside.then_some(target)
    }

    /// The outside paths that went into the hole with which `path` starts.
    pub fn places_behind(&self, path: &str) -> Vec<String> {
        let origins = path
            .chars()
            .next()
            .and_then(|first| self.origins.get(&first));
        let places = origins
            .into_iter()
            .flatten()
            .filter(|origin| origin.starts_with(['/', '~']));
        places.cloned().collect()
    }

    /// `text` is handed to something that may use the hosts and paths behind its holes unseen.
    pub fn let_go(&mut self, text: &str) {
        self.lost_track |=
            text.contains(|letter| is_hole(letter) && self.origins.contains_key(&letter));
    }

    /// A hole for the value of a credential or the text of a secret file.
    pub fn secret(&mut self, expression: &str, source: &str) -> Value {
        let value = hole(expression);
        self.secrets.insert(value, source.into());
        Value::hole(value)
    }
}

fn hosts_in(text: &str) -> impl Iterator<Item = &str> {
    let is_end = |letter: char| "/?#\"'<>)".contains(letter) || letter.is_whitespace();
    let colons = text.match_indices(':').map(|(at, _)| &text[at..]);
    let in_urls = colons
        .filter_map(move |rest| rest.strip_prefix("://")?.split(is_end).next())
        .filter(|host| !host.is_empty() && !has_hole(host));
    in_urls.chain((text.contains('.') && is_bare_host(text)).then_some(text))
}
