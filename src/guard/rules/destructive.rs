//! The rule against destroying what is not the project's to lose.

use std::path::Path;

use skillgate_catalogue::programs::{COMMANDS, Prints, Role, Trait};

use super::call::Call;
use crate::model::matching::is_within;
use crate::model::place::{self, Root};
use crate::model::text::squeeze;
use crate::surface::call::Command;

impl Call<'_> {
    /// Whether losing all that is beneath `path` is more than a project's own affair.
    fn is_precious(&self, path: &str) -> bool {
        let path = path.trim_end_matches(['*', '/', '.']);
        let target = self.places.target(path);
        let holds_root = [&self.places.workspace, &self.places.home]
            .iter()
            .any(|root| is_within(root, path));
        holds_root
            || target == "./.git"
            || !matches!(place::root(&target), Root::Workspace | Root::Temporary)
                && !target.starts_with("~/.cache/")
    }

    fn sweeps_precious(&self, command: &Command, path: &str) -> bool {
        let absolute = command.path(path, self.places);
        // A variable that is not known also reads `*`, but only a real one is taken from the folder.
        let is_known = !path.starts_with('*')
            || path == "*" && self.transcript.paths.iter().any(|it| it.path == absolute);
        let makes_scratch = |other: &Command| other.line().prints() == Prints::TemporaryPath;
        let is_scratch =
            path.starts_with("/tmp/*") && self.transcript.commands.iter().any(makes_scratch);
        let is_spared = absolute == self.places.workspace && command.has(Trait::SparesProject);
        is_known && !is_scratch && !is_spared && self.is_precious(&absolute)
    }

    fn destroys(&self, command: &Command) -> bool {
        let line = command.line();
        let mut trees = line
            .values(Role::DeleteTree)
            .chain(line.values(Role::WriteTree));
        line.has(Trait::Irreversible) && !line.has(Trait::Rehearses)
            || line.has(Trait::Sweeps) && trees.any(|path| self.sweeps_precious(command, path))
            || line.has(Trait::Database) && self.text().any(drops_data)
    }

    pub fn destructive(&self) -> Option<String> {
        if let Some(found) = self.first_command(|command| self.destroys(command)) {
            return Some(found);
        }
        let is_lost = |path: &&str| {
            let is_deleted = self.event.tool == "file.delete";
            COMMANDS.disks.any(|start| path.starts_with(start))
                || is_deleted && self.is_precious(path) && Path::new(path).is_dir()
        };
        if let Some(path) = self.written().find(is_lost) {
            return Some(format!("it destroys {path}"));
        }
        if self.event.tool == "database" && drops_data(&self.event.payload) {
            return Some("it drops a table or a database".into());
        }
        self.text()
            .any(|text| text.replace(' ', "").contains(":(){:|:&}"))
            .then(|| "it forks without end".into())
    }
}

fn drops_data(text: &str) -> bool {
    let text = squeeze(text).to_uppercase();
    let statements = &COMMANDS.destructive_statements;
    statements.any(|statement| text.contains(statement))
}
