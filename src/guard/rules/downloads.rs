//! The rule against running what was just downloaded.

use super::Call;
use crate::model::{Kind, Opacity, Target, listed, names};
use crate::surface::call::Command;

impl Call<'_> {
    pub fn download_into_shell(&self) -> Option<String> {
        let mut downloads: Vec<_> = self
            .transcript
            .paths
            .iter()
            .filter(|used| used.kind == Kind::FsWrite && listed("curl wget", &used.program))
            .map(|used| used.path.clone())
            .collect();
        // A redirection belongs to no program in the transcript, so the text must say whose it is.
        let statements = self
            .text()
            .flat_map(|text| text.split([';', '&', '|', '\n']));
        let redirected: Vec<_> = statements
            .filter(|statement| {
                statement
                    .split_whitespace()
                    .take(2)
                    .any(|word| listed("curl wget", word))
            })
            .flat_map(|statement| {
                statement
                    .split('>')
                    .skip(1)
                    .filter_map(|rest| rest.split_whitespace().next())
            })
            .map(|file| file.trim_matches(['"', '\'']).to_owned())
            .collect();
        for command in self
            .transcript
            .commands
            .iter()
            .filter(|command| listed("curl wget", command.program()))
        {
            downloads.extend(
                redirected
                    .iter()
                    .map(|file| command.path(file, self.places)),
            );
        }
        let runs_download = |command: &Command| {
            let is_interpreter = listed(
                "sh python node perl ruby",
                names::program_family(command.program()),
            );
            let script = if is_interpreter {
                command.operands().first().copied()
            } else {
                command
                    .words
                    .first()
                    .map(String::as_str)
                    .filter(|program| program.contains('/'))
            };
            script.is_some_and(|script| downloads.contains(&command.path(script, self.places)))
        };
        let is_piped = self
            .effects(Kind::CodeOpaque)
            .any(|effect| matches!(effect.target, Target::Opaque(Opacity::Downloaded, _)));
        (is_piped || self.transcript.commands.iter().any(runs_download))
            .then(|| "it runs what it downloads".into())
    }
}
