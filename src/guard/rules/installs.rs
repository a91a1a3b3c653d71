//! The rule against installing a skill that was not reviewed.

use std::path::Path;

use super::Call;
use crate::lock::installed;
use crate::model::{Kind, listed};
use crate::surface::call::{Command, Use};

/// Each installer, with the words of which one makes it install a skill or a plugin.
const INSTALLERS: [(&str, &str); 8] = [
    ("skills", "add a install i update upgrade check"),
    ("add-skill", ""),
    ("openskills", "install update"),
    ("clawhub", "install update"),
    ("clawdhub", "install update"),
    ("clictl", "install update"),
    ("skillerr", "install"),
    ("skill", "install update"),
];

impl Call<'_> {
    pub fn unreviewed_install(&self) -> Option<String> {
        let is_loaded = |path: &str| Path::new(path).ancestors().any(installed::is_load_folder);
        let installs = |command: &Command| {
            let operands = command.operands();
            let is_launched = listed(
                "npx bunx pnpx pnpm yarn uvx gh claude codex gemini openclaw",
                command.program(),
            );
            let words: Vec<_> = [command.program()]
                .into_iter()
                .chain(operands.iter().copied().filter(|word| *word != "dlx"))
                .skip(usize::from(is_launched))
                .collect();
            let (name, verb) = (
                words
                    .first()
                    .and_then(|name| name.split('@').next())
                    .unwrap_or_default(),
                words.get(1).copied().unwrap_or_default(),
            );
            let is_installer = INSTALLERS
                .iter()
                .any(|(known, verbs)| name == *known && (verbs.is_empty() || listed(verbs, verb)));
            let unpacks = listed("unzip rsync", command.program())
                || command.program() == "git"
                    && operands
                        .iter()
                        .any(|verb| listed("clone pull submodule", verb));
            is_installer
                || is_launched
                    && listed("plugin plugins extensions", name)
                    && listed("install update add i", verb)
                || unpacks
                    && (is_loaded(&command.folder)
                        || operands
                            .iter()
                            .skip(1)
                            .any(|word| is_loaded(&command.path(word, self.places))))
        };
        let removes = |used: &&Use| listed("rm rmdir mkdir", &used.program);
        let placed = self
            .transcript
            .paths
            .iter()
            .find(|used| used.kind == Kind::FsWrite && !removes(used) && is_loaded(&used.path));
        let found = self.first_command(installs).or_else(|| {
            placed.map(|used| format!("it writes {}", self.places.target(&used.path)))
        })?;
        Some(format!(
            "{found}, which goes around `skillgate add` and `skillgate update`"
        ))
    }
}
