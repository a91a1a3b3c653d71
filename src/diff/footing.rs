//! Whether a request or an action is a new use of old reach, or only a part of new reach.

use super::index::Index;
use crate::model::{Effect, Rule, Support, Target};

#[derive(Clone, Copy, PartialEq)]
pub enum Footing {
    /// The effect is weighed by itself.
    Own,
    /// Its host or program is new, and a finding of its own.
    NewReach,
    /// The old version had the host, and nothing tells which methods it used there.
    UnknownMethods,
}

impl Footing {
    pub fn of(effect: &Effect, old: &Index, new: &Index) -> Footing {
        let wider = effect.wider();
        let has = |index: &Index, effect: &Effect| index.covering(effect).any(Support::is_real);
        let is_new = |it: &Effect| Rule::of(it).blocks() && has(new, it) && !has(old, it);
        let is_request = matches!(effect.target, Target::Request(..));
        if wider.iter().any(is_new) {
            Footing::NewReach
        } else if is_request && !wider.iter().any(|host| old.has_request_to(host)) {
            Footing::UnknownMethods
        } else {
            Footing::Own
        }
    }
}
