//! Records the keys that hold an agent back, so that a comparison can miss them.

use skillgate_catalogue::agents::Role;

use super::effects::{entries, truth};
use super::walk::{Scope, Unlisted, Walk};
use crate::model::restriction::{Limit, Restriction};
use crate::surface::layout::Node;

impl Walk<'_, '_> {
    /// Returns whether `role` is one that restricts.
    pub fn restriction(&mut self, scope: &Scope, key: &str, role: Role, node: Node) -> bool {
        let listed = || entries(node.value);
        // Of a key that is given twice, agents differ on which wins.
        let is_always = |wanted| {
            let values = node.items();
            !values.is_empty() && values.iter().all(|it| truth(it.value) == Some(wanted))
        };
        let limit = match role {
            Role::Bans => Some(Limit::Bans(listed())),
            Role::Only => {
                (!node.value.is_null() && node.value != "").then(|| Limit::Only(listed()))
            }
            Role::Conditions => (!listed().is_empty()).then_some(Limit::Present(1)),
            Role::RestrictsIfTrue => is_always(true).then_some(Limit::Present(1)),
            Role::RestrictsIfFalse => is_always(false).then_some(Limit::Present(1)),
            _ => return false,
        };
        if let Some(limit) = limit {
            self.restrict(scope, &scope.label(key), limit);
        }
        true
    }

    pub fn restrict(&mut self, scope: &Scope, name: &str, limit: Limit) {
        if scope.unlisted == Unlisted::Foreign {
            return;
        }
        let restriction = Restriction {
            limit,
            file: self.out.site.file.to_string(),
            line: self.out.site.line,
        };
        let restricted = self.out.reading.restrictions.entry(scope.subject.clone());
        restricted.or_default().add(name.into(), restriction);
    }

    pub fn note_subject(&mut self, scope: &Scope) {
        self.out
            .reading
            .restrictions
            .entry(scope.subject.clone())
            .or_default();
    }
}
