//! The rule against installing a skill that was not reviewed.

use std::path::Path;

use skillgate_catalogue::programs::{Role, Trait};

use super::call::Call;
use crate::guard::commands::{moves, removes};
use crate::lock::installed;
use crate::model::Kind;
use crate::surface::call::Command;

fn is_loaded(path: &str) -> bool {
    Path::new(path).ancestors().any(installed::is_load_folder)
}

fn brings_content(command: &Command) -> bool {
    let line = command.line();
    moves(&line) || !removes(&line) && line.first(Role::MakeFolder).is_none()
}

impl Call<'_> {
    fn installs_skill(&self, command: &Command) -> bool {
        let line = command.line();
        let places = line.operands().skip(1).chain(line.values(Role::Directory));
        let mut places = places.chain(["."]);
        line.has(Trait::InstallsSkill)
            || line.has(Trait::Unpacks)
                && places.any(|word| is_loaded(&command.path(word, self.places)))
    }

    pub fn unreviewed_install(&self) -> Option<String> {
        let placed = || {
            let mut writes = self.transcript.uses(Kind::FsWrite);
            let (path, _) =
                writes.find(|(path, by)| is_loaded(path) && by.is_none_or(brings_content))?;
            Some(format!("it writes {}", self.places.target(path)))
        };
        let found = self
            .first_command(|command| self.installs_skill(command))
            .or_else(placed)?;
        Some(format!(
            "{found}, which goes around `skillgate add` and `skillgate update`"
        ))
    }
}
