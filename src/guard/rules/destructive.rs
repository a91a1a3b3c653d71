//! The rule against destroying what is not the project's to lose.

use std::path::Path;

use super::Call;
use crate::guard::commands::git_verb;
use crate::model::listed;
use crate::model::matching::is_within;
use crate::model::place::{self, Root};
use crate::model::text::squeeze;
use crate::surface::call::Command;

const SQL_CLIENTS: &str = "psql mysql mariadb sqlite3 clickhouse-client duckdb";
/// With one of these, `find` picks some files and not all.
const FIND_FILTERS: &str =
    "-name -iname -path -ipath -regex -iregex -empty -mtime -mmin -newer -size";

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

    fn destroys(&self, command: &Command) -> bool {
        let operands = command.operands();
        let hits_precious = |paths: &[&str]| {
            paths.iter().any(|path| {
                let absolute = command.path(path, self.places);
                // A variable that is not known also reads `*`, but only a real one is taken from the folder.
                let is_known = !path.starts_with('*')
                    || *path == "*"
                        && self
                            .transcript
                            .paths
                            .iter()
                            .any(|used| used.path == absolute);
                let is_scratch = path.starts_with("/tmp/*")
                    && self
                        .transcript
                        .commands
                        .iter()
                        .any(|other| other.program() == "mktemp");
                is_known && !is_scratch && self.is_precious(&absolute)
            })
        };
        let is_recursive = command.has('r', "--recursive") || command.has('R', "--recursive");
        match command.program() {
            "rm" => is_recursive && hits_precious(&operands),
            "chmod" | "chown" => {
                command.has('R', "--recursive")
                    && hits_precious(operands.get(1..).unwrap_or_default())
                    && !operands.contains(&".")
            }
            "find" if command.words.contains(&"-delete".into()) => {
                let words = command.words[1..]
                    .iter()
                    .map(String::as_str)
                    .skip_while(|word| listed("-L -H -P", word));
                let mut roots: Vec<_> = words
                    .take_while(|word| !word.starts_with(['-', '(', '!']))
                    .collect();
                roots.extend(roots.is_empty().then_some("."));
                if command.words.iter().any(|word| listed(FIND_FILTERS, word)) {
                    roots.retain(|root| command.path(root, self.places) != self.places.workspace);
                }
                hits_precious(&roots)
            }
            "git" if command.has('n', "--dry-run") => false,
            "git" => match git_verb(command).0 {
                "push" => {
                    command.has('f', "--force")
                        || command.has('\0', "--mirror")
                        || operands.iter().any(|word| word.starts_with('+'))
                }
                "reset" => command.has('\0', "--hard"),
                verb => verb == "clean" && command.has('f', "--force"),
            },
            "terraform" | "pulumi" => operands.first() == Some(&"destroy"),
            program if listed(SQL_CLIENTS, program) => self.text().any(drops_data),
            program => {
                program.starts_with("mkfs")
                    || listed(
                        "wipefs shred fdisk sfdisk parted blkdiscard shutdown reboot poweroff",
                        program,
                    )
            }
        }
    }

    pub fn destructive(&self) -> Option<String> {
        let is_disk = |path: &&str| {
            [
                "/dev/sd",
                "/dev/nvme",
                "/dev/vd",
                "/dev/hd",
                "/dev/xvd",
                "/dev/mmcblk",
                "/dev/disk",
                "/dev/mapper",
            ]
            .iter()
            .any(|start| path.starts_with(start))
        };
        let forks_without_end = self
            .text()
            .any(|text| text.replace(' ', "").contains(":(){:|:&}"));
        let deletes = self.written().find(|path| {
            self.event.tool == "file.delete" && self.is_precious(path) && Path::new(path).is_dir()
        });
        self.first_command(|command| self.destroys(command))
            .or_else(|| {
                self.written()
                    .find(is_disk)
                    .or(deletes)
                    .map(|path| format!("it destroys {path}"))
            })
            .or_else(|| {
                (self.event.tool == "database" && drops_data(&self.event.payload))
                    .then(|| "it drops a table or a database".into())
            })
            .or_else(|| forks_without_end.then(|| "it forks without end".into()))
    }
}

fn drops_data(text: &str) -> bool {
    let text = squeeze(text).to_uppercase();
    [
        "DROP TABLE",
        "DROP DATABASE",
        "DROP SCHEMA",
        "TRUNCATE TABLE",
    ]
    .iter()
    .any(|statement| text.contains(statement))
}
