//! Reads and writes commits and branches of the user's own repository, and never its working tree or index.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use skillgate_runner::{Node, Tree};

use super::objects::{self, Listing, Mode};
use super::program::{commit_of, git, offline, output_given, run, run_offline};
use crate::storage::temporary::TemporaryFolder;

/// How far back a folder's earlier content is looked for.
const MAX_VERSIONS: &str = "--max-count=10";

pub struct OwnRepository {
    top: PathBuf,
}

/// What a commit is made of, apart from who made it and when.
pub struct Commit {
    pub tree: String,
    /// Separated by spaces.
    pub parents: String,
    pub message: String,
}

pub struct Branch {
    pub id: String,
    pub tip: Commit,
    /// In this working tree or in another.
    pub is_checked_out: bool,
}

impl OwnRepository {
    pub fn around(folder: &Path) -> Result<Self> {
        let top = run(folder, &["rev-parse", "--show-toplevel"])?;
        Ok(OwnRepository { top: top.into() })
    }

    /// How git spells a real path. `None` if it lies outside.
    pub fn path_of(&self, real: &Path) -> Option<String> {
        Some(real.strip_prefix(&self.top).ok()?.to_str()?.into())
    }

    pub fn head(&self) -> Result<String> {
        commit_of(&self.top, "HEAD")
    }

    /// Empty if HEAD is detached.
    pub fn current_branch(&self) -> Result<String> {
        run(&self.top, &["branch", "--show-current"])
    }

    /// The files at or beneath `path`, by their paths from the top.
    fn list(&self, revision: &str, path: &str) -> Result<Listing> {
        let mut listing = objects::list_commit(&self.top, revision)?;
        listing.retain(|name, it| Path::new(name).starts_with(path) && it.mode != Mode::Submodule);
        Ok(listing)
    }

    pub fn tracks(&self, revision: &str, path: &str) -> Result<bool> {
        Ok(!self.list(revision, path)?.is_empty())
    }

    /// What is at `path`, by names that start there. A file's own name is empty.
    pub fn files(&self, revision: &str, path: &str) -> Result<Tree> {
        let listing = self.list(revision, path)?;
        let wanted = Vec::from_iter(listing.iter().map(|(name, it)| (&**name, &*it.id)));
        let contents = objects::read(|| offline(&self.top), &wanted)?;
        let named = listing
            .iter()
            .zip(contents)
            .map(|((name, entry), content)| {
                let inner = name[path.len()..].trim_start_matches('/');
                (inner.to_owned(), entry.node(content))
            });
        Ok(named.collect())
    }

    /// The latest commits that changed `path`, the newest first.
    pub fn commits_changing(&self, path: &str) -> Result<Vec<String>> {
        let only_it = format!(":(literal){path}");
        let ids = run(
            &self.top,
            &["rev-list", MAX_VERSIONS, "HEAD", "--", &only_it],
        )?;
        Ok(ids.lines().map(Into::into).collect())
    }

    /// The tree of `base`, with the folder `emptied` emptied and then `files` written. No filter, attribute or ignore
    /// rule applies, since a digest is of exactly these bytes.
    pub fn tree_with(&self, base: &str, emptied: Option<&str>, files: &Tree) -> Result<String> {
        let scratch = TemporaryFolder::new()?;
        let in_index = |arguments: &[&str], input: &str| {
            let mut command = git(&self.top);
            command.env("GIT_INDEX_FILE", scratch.path().join("index"));
            command.args(["-c", "core.splitIndex=false", "-c", "index.sparse=false"]);
            output_given(command.args(arguments), input)
        };
        let (mut blobs, mut modes) = (String::new(), Vec::new());
        for (path, node) in files {
            let (mode, content) = match node {
                Node::File {
                    content,
                    executable,
                } => (if *executable { "100755" } else { "100644" }, &content[..]),
                Node::Link { target } => ("120000", target.as_bytes()),
                Node::Folder => continue,
            };
            let blob = scratch.path().join(modes.len().to_string());
            fs::write(&blob, content)?;
            blobs += &format!("{}\n", blob.display());
            modes.push((mode, path));
        }
        let store = ["hash-object", "-w", "--no-filters", "--stdin-paths"];
        let (ids, mut changes) = (in_index(&store, &blobs)?, String::new());
        let removed = emptied.map(|folder| self.list(base, folder)).transpose()?;
        for (path, entry) in removed.unwrap_or_default() {
            changes += &format!("0 {}\t{path}\0", entry.id);
        }
        for ((mode, path), id) in modes.into_iter().zip(ids.lines()) {
            changes += &format!("{mode} {id}\t{path}\0");
        }
        in_index(&["read-tree", base], "")?;
        in_index(&["update-index", "-z", "--index-info"], &changes)?;
        in_index(&["write-tree"], "")
    }

    /// Returns its id.
    pub fn store(&self, commit: &Commit) -> Result<String> {
        let mut command = git(&self.top);
        command.args(["commit-tree", &commit.tree, "-p", &commit.parents]);
        // Unlike `git commit`, this command does not heed the setting.
        let signs = run(&self.top, &["config", "--type=bool", "commit.gpgSign"]);
        command.args(signs.is_ok_and(|it| it == "true").then_some("-S"));
        output_given(&mut command, &commit.message).context("git cannot make a commit")
    }

    pub fn branch(&self, name: &str) -> Result<Option<Branch>> {
        let reference = format!("refs/heads/{name}");
        let format = "--format=%(refname)%00%(objectname)%00%(tree)%00%(parent)%00%(worktreepath)%00%(contents)";
        let text = run(
            &self.top,
            &["for-each-ref", "--count=1", format, &reference],
        )?;
        Ok(match Vec::from_iter(text.splitn(6, '\0'))[..] {
            [found, id, tree, parents, worktree, message] if found == reference => Some(Branch {
                id: id.into(),
                tip: Commit {
                    tree: tree.into(),
                    parents: parents.into(),
                    message: message.into(),
                },
                is_checked_out: !worktree.is_empty(),
            }),
            _ => None,
        })
    }

    /// The branches beneath `prefix` that HEAD does not contain: our own, and a remote's as last fetched.
    pub fn unmerged_branches(&self, prefix: &str) -> Result<Vec<String>> {
        let (own, remote) = (
            format!("refs/heads/{prefix}*"),
            format!("refs/remotes/*/{prefix}*"),
        );
        let format = "--format=%(refname:lstrip=2)";
        let arguments = ["for-each-ref", "--no-merged=HEAD", format, &own, &remote];
        let text = run_offline(&self.top, &arguments)?;
        let all = Vec::from_iter(text.lines());
        let is_copy = |name: &str| {
            name.split_once('/')
                .is_some_and(|(_, rest)| all.contains(&rest))
        };
        Ok(all
            .iter()
            .filter(|name| !is_copy(name))
            .map(ToString::to_string)
            .collect())
    }

    /// Fails unless the branch is still at `from`. `None` is no branch.
    pub fn move_branch(&self, name: &str, from: Option<&str>, to: Option<&str>) -> Result<()> {
        let (reference, from) = (format!("refs/heads/{name}"), from.unwrap_or_default());
        let change = match to {
            Some(to) => [&reference, to, from],
            None => ["-d", &reference, from],
        };
        let start = ["update-ref", "--no-deref", "-m", "skillgate update"];
        run(&self.top, &[&start[..], &change].concat())
            .map(drop)
            .with_context(|| format!("cannot write the branch {name}"))
    }

    /// Whether `base` has all that `commit` changed, by a merge, a rebase or a squash.
    pub fn has_merged(&self, base: &str, commit: &str) -> bool {
        let ask = |arguments: &[&str]| run(&self.top, arguments).ok();
        ask(&["merge-base", "--is-ancestor", commit, base]).is_some()
            || ask(&["merge-tree", "--write-tree", base, commit])
                .is_some_and(|tree| Some(tree) == ask(&["rev-parse", &format!("{base}^{{tree}}")]))
    }
}
