//! The rule against changing the gate's own settings and decisions.

use std::path::Path;

use skillgate_catalogue::programs::{Argument, Role, Trait};

use super::call::Call;
use crate::guard::commands::removes;
use crate::host;
use crate::model::matching::is_within;
use crate::model::{Kind, place};
use crate::surface::call::Command;

impl Call<'_> {
    fn is_own(&self, path: &str) -> bool {
        place::is_gate_setting(path) || self.own_files.iter().any(|own| is_within(path, own))
    }

    /// Also through a pattern or a link.
    fn leads_to_own(&self, path: &str) -> bool {
        let real = || Path::new(path).canonicalize().ok();
        let matches = match path.contains('*') {
            true => host::expand(path),
            false => Vec::from_iter(real().map(|real| real.to_string_lossy().into())),
        };
        self.is_own(path) || matches.iter().any(|found| self.is_own(found))
    }

    fn holds_own(&self, folder: &str) -> bool {
        let settings = place::agent_settings(folder);
        self.own_files.iter().any(|own| is_within(own, folder))
            || settings.iter().any(|file| self.is_own(file))
    }

    /// Whether it decides for the user, or is handed one of the gate's files for a purpose that is not known.
    fn may_tamper(&self, command: &Command) -> bool {
        let line = command.line();
        let is_harmless = [Trait::Plain, Trait::Looks, Trait::KeepsFiles]
            .into_iter()
            .any(|it| line.has(it));
        let may_change = |argument: &&Argument| match argument.role {
            Role::Rewrite | Role::Script | Role::Inline | Role::CodeWords | Role::EncodedCode => {
                true
            }
            Role::Unknown => !is_harmless,
            Role::Text => !is_harmless && argument.option.is_none(),
            _ => false,
        };
        let mut words = line
            .arguments
            .iter()
            .filter(may_change)
            .flat_map(Argument::words);
        line.has(Trait::Decides) && !line.has(Trait::Rehearses)
            || words.any(|word| self.is_own(&command.path(&word, self.places)))
    }

    pub fn tampering(&self) -> Option<String> {
        for (path, command) in self.transcript.uses(Kind::FsWrite) {
            let path = path.trim_end_matches("/**");
            let is_removed =
                command.is_some_and(|it| removes(&it.line()) && !it.has(Trait::SparesProject));
            if self.leads_to_own(path) || is_removed && self.holds_own(path) {
                return Some(format!("it changes {}", self.places.target(path)));
            }
        }
        self.first_command(|command| self.may_tamper(command))
    }
}
