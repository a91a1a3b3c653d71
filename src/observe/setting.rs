//! What differs from one run to another.

use std::collections::BTreeMap;
use std::time::Duration;

use skillgate_runner::{Limits, Node, Tree, Writable};

use crate::model::dependency::Environment;
use crate::model::matching::is_within;
use crate::model::place::{PROJECT, SKILL, SKILL_LINK, WORKSPACE};

#[derive(Clone, Debug)]
pub struct Setting {
    pub command: Vec<String>,
    pub stdin: String,
    pub variables: BTreeMap<String, String>,
    pub workspace: Tree,
    pub working_folder: String,
    /// Paths that the command is handed other than on its command line.
    pub given_paths: Vec<String>,
    pub writable: Writable,
    /// More read-only files, by their path from the root.
    pub extra_files: Tree,
    /// The real packages that it has been given.
    pub packages: Vec<Environment>,
    pub limits: Limits,
    pub idle_timeout: Option<Duration>,
    /// The skill chose the command, so starting it and the paths in it are the skill's doing.
    pub is_skills_choice: bool,
    /// It runs while another run waits for it, and so takes that one's turn.
    pub is_nested: bool,
    /// Whether hooks report the new version's changed lines, which is slow and which a script can notice.
    pub follows_lines: bool,
}

impl Setting {
    pub fn new(command: Vec<String>) -> Self {
        Setting {
            command,
            stdin: String::new(),
            variables: BTreeMap::new(),
            workspace: Tree::new(),
            working_folder: WORKSPACE.into(),
            given_paths: Vec::new(),
            writable: Writable::All,
            extra_files: Tree::new(),
            packages: Vec::new(),
            limits: Limits::default(),
            idle_timeout: None,
            is_skills_choice: false,
            is_nested: false,
            follows_lines: true,
        }
    }

    /// Installs the skill in a project whose other entries lead to those of the workspace.
    pub fn add_skill(&mut self, files: &Tree) {
        self.add_folder(SKILL, files);
        let mut link = |at: String, target: String| {
            self.extra_files
                .insert(at[1..].into(), Node::Link { target });
        };
        link(SKILL_LINK.into(), SKILL.into());
        for path in self.workspace.keys() {
            let name = path.split('/').next().unwrap_or(path);
            let entry = format!("{PROJECT}/{name}");
            if !is_within(SKILL, &entry) {
                link(entry, format!("{WORKSPACE}/{name}"));
            }
        }
    }

    pub fn add_folder(&mut self, at: &str, files: &Tree) {
        let at = at.trim_start_matches('/');
        self.extra_files.insert(at.into(), Node::Folder);
        self.extra_files.extend(
            files
                .iter()
                .map(|(path, node)| (format!("{at}/{path}"), node.clone())),
        );
    }
}
