//! What a scenario lets the new version do that the old one did not.

use super::matching::{is_within, path_matches};
use super::place::{self, Root};
use super::{Effect, Rule};

#[derive(Clone, Debug, Default)]
pub struct Allowances {
    pub writes: Vec<String>,
    pub new_reads: bool,
    pub new_processes: bool,
    pub output_changes: bool,
}

impl Allowances {
    pub fn allows_write(&self, target: &str) -> bool {
        let allows = |path| {
            self.writes
                .iter()
                .any(|pattern| path_matches(pattern, path) || is_within(pattern, path))
        };
        target.strip_prefix("./").is_some_and(allows)
    }

    /// Whether the scenario allows `effect`, if it has a say in it.
    pub fn decide(&self, effect: &Effect) -> Option<bool> {
        match Rule::of(effect) {
            Rule::OrdinaryRead if place::root(effect.text()) == Root::Workspace => {
                Some(self.new_reads)
            }
            Rule::Program | Rule::PlainProgram | Rule::RiskyProgram => Some(self.new_processes),
            Rule::Action if self.new_processes => Some(true),
            Rule::OutputChanged => Some(self.output_changes),
            Rule::WorkspaceWrite | Rule::SensitiveWrite if self.allows_write(effect.text()) => {
                Some(true)
            }
            _ => None,
        }
    }
}
