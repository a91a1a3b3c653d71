//! The rule against changing the gate's own settings and decisions.

use std::path::Path;

use super::Call;
use crate::guard::commands;
use crate::guard::touched::ONLY_LOOK;
use crate::host;
use crate::model::matching::is_within;
use crate::model::{Kind, listed, names, place};
use crate::surface::call::Command;

/// Given a file, these only read it.
const ONLY_READ: &str = "cat head tail less more grep rg jq diff cmp git skillgate sed awk sort cp echo printf bat \
    egrep fgrep nl tac cut od hexdump strings column comm paste rev fold base64 sudo env timeout time";

impl Call<'_> {
    pub fn tampering(&self) -> Option<String> {
        let is_own = |path: &str| {
            place::is_gate_setting(path) || self.own_files.iter().any(|own| is_within(path, own))
        };
        let removed = self
            .transcript
            .paths
            .iter()
            .filter(|used| used.kind == Kind::FsWrite && listed("rm mv", &used.program));
        let holds_own = |path: &&str| {
            let settings = place::agent_settings(path);
            self.own_files.iter().any(|own| is_within(own, path))
                || settings.into_iter().any(|file| is_own(&file))
        };
        let changes_own = |path: &&str| {
            let matches = if path.contains('*') {
                host::expand(path)
            } else {
                Path::new(path)
                    .canonicalize()
                    .iter()
                    .map(|real| real.to_string_lossy().into())
                    .collect()
            };
            is_own(path) || matches.iter().any(|found| is_own(found))
        };
        let decides = |command: &Command| {
            let operands = command.operands();
            match (
                command.program(),
                operands.first().copied().unwrap_or_default(),
            ) {
                _ if command.has('\0', "--help") => false,
                ("skillgate", "pin" | "accept" | "init") => true,
                ("skillgate", "guard") => operands.get(1).is_some_and(|verb| {
                    *verb == "uninstall" || *verb == "mode" && operands.len() > 2
                }),
                ("skillgate", "add" | "update") => {
                    ["--approve", "--policy", "--scenario", "--static"]
                        .iter()
                        .any(|flag| command.has('\0', flag))
                        || command.has('y', "--yes")
                }
                ("skillgate", "run") => {
                    command
                        .words
                        .iter()
                        .take_while(|word| *word != "--")
                        .any(|word| {
                            ["--allow", "--lock", "--mount", "--policy"]
                                .iter()
                                .any(|flag| word.starts_with(flag))
                        })
                }
                _ if commands::only_unstages(command) => false,
                // A second file would be its output.
                (program, "json.tool")
                    if names::program_family(program) == "python" && operands.len() == 2 =>
                {
                    false
                }
                ("git", "checkout" | "restore" | "rm" | "mv") => operands
                    .iter()
                    .any(|word| is_own(&command.path(word, self.places))),
                (program, _) if listed(ONLY_LOOK, program) || listed(ONLY_READ, program) => false,
                _ => operands
                    .iter()
                    .any(|word| is_own(&command.path(word, self.places))),
            }
        };
        let changed = self.written().find(changes_own).or_else(|| {
            removed
                .map(|used| used.path.trim_end_matches("/**"))
                .find(holds_own)
        });
        changed
            .map(|path| format!("it changes {}", self.places.target(path)))
            .or_else(|| self.first_command(decides))
    }
}
