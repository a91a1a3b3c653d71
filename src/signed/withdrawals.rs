//! Decides whether content may still be placed, pinned or used. Every command and the hook ask here.

use super::ledger::{Ledger, Trusted};
use super::problem::{Flaw, Problem};
use super::statement::Withdrawal;
use crate::lock::Pin;
use crate::model::text::{command_line, excerpt};
use crate::model::{Bar, Barred};

const MAX_NAME: usize = 80;
const MAX_REASON: usize = 160;

/// The withdrawals that name the content and do not count, for a caller that can warn.
pub type Admitted = Result<Vec<Problem>, Barred>;

/// What the withdrawals of one digest come to.
pub enum Standing {
    /// With those that name it and do not count.
    Stands(Vec<Problem>),
    Withdrawn(Trusted<Withdrawal>),
    InDoubt(Problem),
}

impl Flaw {
    /// A withdrawal with such a flaw may well be a true one.
    fn leaves_doubt(&self) -> bool {
        matches!(
            self,
            Flaw::Damaged(_) | Flaw::Oversized | Flaw::Unchecked(_)
        )
    }
}

/// The digests that a pin stands on: its own, and that of the source's version beneath the user's changes.
pub fn digests_of(pin: &Pin) -> Vec<String> {
    let beneath = pin
        .has_local_changes()
        .then(|| pin.upstream_version().sha256);
    [pin.sha256.clone()].into_iter().chain(beneath).collect()
}

/// The last of the pin's earlier versions that was not undone, and that `stands`.
pub fn last_standing(pin: &Pin, stands: impl Fn(&Pin) -> bool) -> Option<Pin> {
    let earlier = std::iter::successors(pin.earlier(), |it| it.pin.earlier());
    let mut earlier = earlier.map(|it| it.pin);
    earlier.find(|it| !pin.rolled_back.contains(&it.sha256) && stands(it))
}

impl Ledger {
    pub fn standing_of(&self, digest: &str) -> Standing {
        let found = self.withdrawal_of(digest);
        if let Some(withdrawal) = found.trusted.into_iter().next() {
            return Standing::Withdrawn(withdrawal);
        }
        match found.problems.iter().find(|it| it.flaw.leaves_doubt()) {
            Some(problem) => Standing::InDoubt(problem.clone()),
            None => Standing::Stands(found.problems),
        }
    }

    /// For what is pinned under `name`. `digests` are as [`digests_of`] gives them.
    pub fn admit_pinned(&self, name: &str, digests: &[String]) -> Admitted {
        let [rollback, update, remove] =
            ["rollback", "update", "remove"].map(|verb| command_line(&["skillgate", verb, name]));
        let remedy = format!("Leave it with `{rollback}`, `{update}` or `{remove}`");
        self.admit(name, digests, &remedy)
    }

    pub fn admit_pin(&self, name: &str, pin: &Pin) -> Admitted {
        self.admit_pinned(name, &digests_of(pin))
    }

    /// For a version that is not pinned yet.
    pub fn admit_offer(&self, name: &str, digests: &[String]) -> Admitted {
        let remedy = "Take another version, with `skillgate update --to REF` or `skillgate add`, or wait for a newer one";
        self.admit(name, digests, remedy)
    }

    /// For an MCP server, pinned or not.
    pub fn admit_server(&self, name: &str, digest: &str) -> Admitted {
        let remove = command_line(&["skillgate", "remove", name]);
        let remedy = format!(
            "Pin another version with `skillgate mcp pin`, or drop its pin with `{remove}`"
        );
        self.admit(name, &[digest.into()], &remedy)
    }

    fn admit(&self, name: &str, digests: &[String], remedy: &str) -> Admitted {
        let mut ignored = Vec::new();
        for (index, digest) in digests.iter().enumerate() {
            let account = match self.standing_of(digest) {
                Standing::Withdrawn(withdrawal) => format!(
                    "was withdrawn by {}{}: {:?}. {remedy}",
                    excerpt(&withdrawal.signer.name, MAX_NAME),
                    String::from_iter(withdrawal.import.iter().map(|it| format!(" in {it}"))),
                    excerpt(&withdrawal.statement.reason, MAX_REASON)
                ),
                Standing::InDoubt(problem) => format!(
                    "counts as withdrawn until {} can be checked: {}",
                    problem.place, problem.flaw
                ),
                Standing::Stands(problems) => {
                    ignored.extend(problems);
                    continue;
                }
            };
            let (name, beneath) = (excerpt(name, MAX_NAME), ", which your changes build on,");
            let beneath = if index > 0 { beneath } else { "" };
            return Err(Barred {
                bar: Bar::Revoked,
                explanation: format!("version {digest:.12} of {name}{beneath} {account}"),
            });
        }
        Ok(ignored)
    }
}
