//! The files of one commit.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use skillgate_runner::{Node, Tree};

use super::history::Log;
use super::program::{git, run};
use crate::model::{extension, sha256};
use crate::skill::collection::Store;
use crate::skill::folder::Budget;
use crate::skill::submodules::Submodules;
use crate::skill::{
    Origin, Pointer, PointerKind, Provenance, Skill, is_main_file, link_escapes, resolve_link,
};
use crate::source::paths::inside;
use crate::source::spec::Spec;
use crate::storage::temporary::TemporaryFolder;

pub const SUBMODULE_MODE: &str = "160000";
const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";

struct Entry {
    mode: String,
    id: String,
    size: u64,
}

impl Entry {
    fn node(&self, content: Vec<u8>) -> Node {
        match self.mode.as_str() {
            "120000" => Node::Link {
                target: String::from_utf8_lossy(&content).into(),
            },
            mode => Node::File {
                content: content.into(),
                executable: mode == "100755",
            },
        }
    }
}

pub struct Revision {
    repository: PathBuf,
    _fetched: Option<Arc<TemporaryFolder>>,
    /// All of the commit, so that a link can be followed within it.
    entries: BTreeMap<String, Entry>,
    origin: Origin,
    label: String,
    /// Only the files that it lists are taken, and checked.
    pub spec: Option<Spec>,
    pub log: Option<Arc<Log>>,
}

impl Revision {
    pub fn list(
        repository: PathBuf,
        fetched: Option<Arc<TemporaryFolder>>,
        origin: Origin,
        label: &str,
    ) -> Result<Self> {
        let listing = run(
            &repository,
            &[
                "ls-tree",
                "-r",
                "-z",
                "--long",
                "--full-tree",
                origin.commit.as_deref().unwrap_or_default(),
            ],
        )?;
        let mut entries = BTreeMap::new();
        for (facts, path) in listing.split('\0').filter_map(|line| line.split_once('\t')) {
            let [mode, _, id, size] = facts.split_whitespace().collect::<Vec<_>>()[..] else {
                bail!("git listed {facts:?}")
            };
            ensure!(
                !path.split('/').any(
                    |part| matches!(part, "" | "." | "..") || part.eq_ignore_ascii_case(".git")
                ),
                "path_traversal: {label} holds {path:?}"
            );
            let earlier = entries.insert(
                path.to_owned(),
                Entry {
                    mode: mode.into(),
                    id: id.into(),
                    size: size.parse().unwrap_or(0),
                },
            );
            ensure!(
                earlier.is_none(),
                "duplicate_entry: {label} holds {path:?} twice"
            );
        }
        let mut revision = Revision {
            repository,
            _fetched: fetched,
            entries,
            origin,
            label: label.into(),
            spec: None,
            log: None,
        };
        // The folder that was named may itself be a link.
        if let Some((path, entry)) = revision
            .origin
            .path
            .as_ref()
            .and_then(|path| revision.entries.get_key_value(path))
        {
            ensure!(
                entry.mode != SUBMODULE_MODE,
                "{label} is a submodule, whose content is in another repository; name that one"
            );
            let target = revision.blobs(&[entry])?.concat();
            revision.origin.path =
                resolve_link(path, &String::from_utf8_lossy(&target)).or(Some(path.clone()));
        }
        Ok(revision)
    }

    /// The folder that was named.
    fn top(&self) -> &str {
        self.origin.path.as_deref().unwrap_or_default()
    }

    /// As in a folder, a SKILL.md that links to Markdown elsewhere stands for that file.
    fn linked_main_file(&self, files: &Tree, folder: &str) -> Option<(String, &Entry)> {
        for (name, node) in files {
            if let Node::Link { target } = node
                && is_main_file(name)
                && link_escapes(files, name)
                && extension(target) == "md"
                && let Some(path) = resolve_link(&format!("{folder}/{name}"), target)
                && let Some(entry) = self.entries.get(&path)
            {
                return Some((name.clone(), entry));
            }
        }
        None
    }

    fn blobs(&self, entries: &[&Entry]) -> Result<Vec<Vec<u8>>> {
        let mut reader = git(&self.repository)
            .args(["cat-file", "--batch"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let (mut requests, answers) = reader
            .stdin
            .take()
            .zip(reader.stdout.take())
            .context("git has no pipes")?;
        let mut answers = BufReader::new(answers);
        let mut read = |entry: &&Entry| {
            let (mut header, mut content) = (String::new(), vec![0; entry.size as usize + 1]);
            requests.write_all(format!("{}\n", entry.id).as_bytes())?;
            answers.read_line(&mut header)?;
            ensure!(
                header
                    .trim_end()
                    .ends_with(&format!(" blob {}", entry.size)),
                "the repository lacks the object {}",
                entry.id
            );
            answers.read_exact(&mut content)?;
            content.pop();
            Ok(content)
        };
        let blobs = entries.iter().map(&mut read).collect();
        drop((requests, answers));
        reader.wait()?;
        blobs
    }
}

impl Store for Revision {
    fn list(&self) -> Result<Vec<String>> {
        Ok(inside(&self.entries, self.top())
            .map(|(path, _)| path.into())
            .collect())
    }

    fn submodules(&self) -> Submodules {
        let mut submodules = Submodules::default();
        // A spec takes only the files that it lists.
        if self.spec.is_some() {
            return submodules;
        }
        for (path, entry) in inside(&self.entries, self.top()) {
            if entry.mode == SUBMODULE_MODE {
                submodules.0.insert(path.into(), entry.id.clone());
            }
        }
        submodules
    }

    fn freeze(&self, path: &str, skip: &dyn Fn(&str) -> bool) -> Result<Skill> {
        let folder = format!("{}/{path}", self.top())
            .trim_matches('/')
            .to_owned();
        let mut budget = Budget::default();
        let (mut names, mut entries) = (Vec::new(), Vec::new());
        for (name, entry) in inside(&self.entries, &folder) {
            let is_listed = self.spec.as_ref().is_none_or(|spec| spec.takes(name));
            if is_listed && entry.mode != SUBMODULE_MODE && !skip(name) {
                budget
                    .spend(name, entry.size)
                    .with_context(|| format!("cannot read {}", self.label))?;
                names.push(name);
                entries.push(entry);
            }
        }
        let (mut files, mut hidden) = (Tree::new(), Vec::new());
        for ((name, entry), content) in names.into_iter().zip(&entries).zip(self.blobs(&entries)?) {
            if content.starts_with(LFS_POINTER) {
                hidden.push(Pointer {
                    kind: PointerKind::LargeFile,
                    path: name.into(),
                    id: sha256(&content),
                });
            }
            files.insert(name.into(), entry.node(content));
        }
        if let Some((name, entry)) = self.linked_main_file(&files, &folder) {
            budget.spend(&name, entry.size)?;
            files.insert(name, Node::file(self.blobs(&[entry])?.concat()));
        }
        let history = self.log.as_ref().map(|log| log.of_folder(&folder));
        let origin = Origin {
            path: (!folder.is_empty()).then_some(folder),
            ..self.origin.without_credentials()
        };
        let origin = self.spec.as_ref().map_or(origin.clone(), |spec| Origin {
            commit: origin.commit,
            ..spec.origin()
        });
        let mut skill = Skill {
            provenance: Provenance {
                origin: Some(origin),
                history,
                hidden,
                ..Provenance::default()
            },
            ..Skill::new(path, &self.label, files)
        };
        if let Some(spec) = &self.spec {
            spec.check(&mut skill)?;
        }
        Ok(skill)
    }
}
