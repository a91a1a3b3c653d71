//! What a skill's manifests and headers hold an agent back from. Only a comparison can tell that one is gone.

use std::collections::BTreeMap;

/// By what they restrict: a document's path, an entry of a marketplace, or "" for the skill as a whole. What exists
/// is listed even if nothing restricts it.
pub type Restrictions = BTreeMap<String, Restricted>;

#[derive(Clone, Debug, Default)]
pub struct Restricted {
    /// By the name that a person knows it by.
    pub keys: BTreeMap<String, Restriction>,
}

#[derive(Clone, Debug)]
pub struct Restriction {
    pub limit: Limit,
    pub file: String,
    pub line: u32,
}

#[derive(Clone, Debug)]
pub enum Limit {
    /// It restricts by being there, this many times.
    Present(usize),
    Bans(Vec<String>),
    Only(Vec<String>),
}

impl Restricted {
    /// A key that is given twice counts for both of its values.
    pub fn add(&mut self, key: String, restriction: Restriction) {
        let Some(earlier) = self.keys.get_mut(&key) else {
            self.keys.insert(key, restriction);
            return;
        };
        match (&mut earlier.limit, restriction.limit) {
            (Limit::Present(times), Limit::Present(more)) => *times += more,
            (Limit::Bans(entries), Limit::Bans(more))
            | (Limit::Only(entries), Limit::Only(more)) => entries.extend(more),
            _ => {}
        }
    }
}
