//! Reads skills out of git, through the user's own `git`, as committed: nothing is ever checked out.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use skillgate_runner::{Node, Tree};

use super::spec::Spec;
use super::{address, below, inside};
use crate::model::matching::is_within;
use crate::model::text::squeeze;
use crate::model::{extension, file_name, short_hash};
use crate::skill::collection::{Collection, Store};
use crate::skill::folder::{Budget, name_of};
use crate::skill::{
    Origin, OriginKind, Provenance, Skill, is_main_file, link_escapes, resolve_link,
};
use crate::storage::temporary::TemporaryFolder;

/// Set when we run inside a git hook, and meant for that repository.
const REPOSITORY_VARIABLES: [&str; 5] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_COMMON_DIR",
];
const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";

struct Entry {
    mode: String,
    id: String,
    size: u64,
}

struct Revision {
    repository: PathBuf,
    _fetched: Option<TemporaryFolder>,
    /// All of the commit, so that a link can be followed within it.
    entries: BTreeMap<String, Entry>,
    origin: Origin,
    label: String,
    spec: Option<Spec>,
}

fn git(repository: &Path) -> Command {
    let mut command = Command::new("git");
    skillgate_runner::end_with_caller(&mut command);
    command.arg("-C").arg(repository).args([
        "--no-replace-objects",
        "-c",
        "core.hooksPath=/dev/null",
        "-c",
        "protocol.ext.allow=never",
    ]);
    REPOSITORY_VARIABLES
        .iter()
        .fold(&mut command, |command, name| command.env_remove(name));
    command
}

fn run(repository: &Path, arguments: &[&str]) -> Result<String> {
    let output = git(repository)
        .args(arguments)
        .stdin(Stdio::null())
        .output()
        .context("cannot start git; install it")?;
    ensure!(
        output.status.success(),
        "{}",
        squeeze(&String::from_utf8_lossy(&output.stderr))
    );
    Ok(String::from_utf8_lossy(&output.stdout).trim_end().into())
}

fn commit_of(repository: &Path, reference: &str) -> Result<String> {
    run(
        repository,
        &[
            "rev-parse",
            "--verify",
            "--end-of-options",
            &format!("{reference}^{{commit}}"),
        ],
    )
}

/// With a `spec`, only the files that it lists are taken, and checked.
pub fn fetch(origin: &Origin, label: &str, spec: Option<Spec>) -> Result<Collection> {
    address::check(origin)?;
    let folder = TemporaryFolder::new()?;
    let mut origin = origin.clone();
    let local = Path::new(&origin.location)
        .canonicalize()
        .ok()
        .map(|path| format!("file://{}", path.display()));
    let failure = format!(
        "cannot fetch {}; check the address, the revision and your git credentials",
        origin.without_credentials().location
    );
    let commit = download(
        folder.path(),
        &local.unwrap_or(origin.location.clone()),
        &mut origin,
    )
    .context(failure)?;
    let label = label.replace(&origin.location, &origin.without_credentials().location);
    let name = origin
        .path
        .as_deref()
        .map_or(
            file_name(origin.location.trim_end_matches('/')).trim_end_matches(".git"),
            file_name,
        )
        .to_owned();
    let revision = Revision {
        spec,
        ..Revision::list(
            folder.path().into(),
            Some(folder),
            Origin {
                commit: Some(commit),
                ..origin
            },
            &label,
        )?
    };
    Collection::new(Box::new(revision), &label, &name)
}

fn download(repository: &Path, url: &str, origin: &mut Origin) -> Result<String> {
    run(repository, &["init", "--quiet", "--bare", "--template="])?;
    let fetch = |options: &[&str], wanted: &[&str]| {
        run(
            repository,
            &[
                &[
                    "fetch",
                    "--quiet",
                    "--no-tags",
                    "--no-recurse-submodules",
                    "--no-auto-gc",
                ],
                options,
                &["--", url],
                wanted,
            ]
            .concat(),
        )
    };
    let reference = origin.reference.clone().unwrap_or_else(|| "HEAD".into());
    let Err(error) = fetch(&["--depth=1"], &[&reference]) else {
        return commit_of(repository, "FETCH_HEAD");
    };
    // A forge's URL does not say where a branch with a slash in its name ends.
    let whole = format!("{reference}/{}", origin.path.as_deref().unwrap_or_default());
    let advertised = run(repository, &["ls-remote", "--heads", "--tags", "--", url])?;
    let mut names = advertised
        .lines()
        .filter_map(|line| line.split_once("\trefs/")?.1.split_once('/'))
        .map(|(_, name)| name);
    if let Some(name) = names.find(|name| is_within(&whole, name) && name.len() > reference.len()) {
        (origin.reference, origin.path) = (
            Some(name.into()),
            below(&whole, name)
                .filter(|path| !path.is_empty())
                .map(Into::into),
        );
        return fetch(&["--depth=1"], &[name]).and_then(|_| commit_of(repository, "FETCH_HEAD"));
    }
    // Only the history can resolve a short commit id, or `main~3`.
    if !reference.contains(['~', '^']) && !reference.chars().all(|digit| digit.is_ascii_hexdigit())
    {
        return Err(error);
    }
    fetch(
        &[],
        &[
            "+HEAD:refs/heads/skillgate-head",
            "+refs/heads/*:refs/heads/*",
            "+refs/tags/*:refs/tags/*",
        ],
    )?;
    commit_of(repository, &reference.replacen("HEAD", "skillgate-head", 1))
}

/// The folder of a working tree as it was at `reference`. It is empty if the folder did not exist then.
pub fn open_revision(folder: &Path, reference: &str) -> Result<Collection> {
    let label = format!("{}@{reference}", folder.display());
    let locate = |what| {
        run(folder, &["rev-parse", what]).with_context(|| {
            format!(
                "--against needs {} to be in a git checkout",
                folder.display()
            )
        })
    };
    let (top, prefix) = (locate("--show-toplevel")?, locate("--show-prefix")?);
    let path = Some(prefix.trim_end_matches('/').to_owned()).filter(|path| !path.is_empty());
    let mut origin = Origin {
        reference: Some(reference.into()),
        path,
        ..Origin::local(OriginKind::Git, &top)
    };
    address::check(&origin)?;
    origin.commit = Some(
        commit_of(folder, reference)
            .with_context(|| format!("--against {reference} is no commit here; fetch it first"))?,
    );
    Collection::possibly_empty(
        Box::new(Revision::list(top.into(), None, origin, &label)?),
        &label,
        &name_of(folder),
    )
}

impl Revision {
    fn list(
        repository: PathBuf,
        fetched: Option<TemporaryFolder>,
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
        };
        // The folder that was named may itself be a link.
        if let Some((path, entry)) = revision
            .origin
            .path
            .as_ref()
            .and_then(|path| revision.entries.get_key_value(path))
        {
            ensure!(
                entry.mode != "160000",
                "{label} is a submodule, whose content is in another repository; name that one"
            );
            let target = revision.blobs(&[entry])?.concat();
            revision.origin.path =
                resolve_link(path, &String::from_utf8_lossy(&target)).or(Some(path.clone()));
        }
        Ok(revision)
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
        Ok(inside(
            &self.entries,
            self.origin.path.as_deref().unwrap_or_default(),
        )
        .map(|(path, _)| path.into())
        .collect())
    }

    fn freeze(&self, path: &str, skip: &dyn Fn(&str) -> bool) -> Result<Skill> {
        let folder = format!("{}/{path}", self.origin.path.as_deref().unwrap_or_default())
            .trim_matches('/')
            .to_owned();
        let is_taken = |(name, _): &(&str, _)| {
            !skip(name) && self.spec.as_ref().is_none_or(|spec| spec.takes(name))
        };
        let (submodules, entries): (Vec<_>, Vec<_>) = inside(&self.entries, &folder)
            .filter(is_taken)
            .partition(|(_, entry)| entry.mode == "160000");
        let mut budget = Budget::default();
        entries
            .iter()
            .try_for_each(|(name, entry)| budget.spend(name, entry.size))
            .with_context(|| format!("cannot read {}", self.label))?;
        let mut hidden: Vec<_> = submodules
            .iter()
            .map(|(name, entry)| {
                format!(
                    "{name} is a submodule at {:.12}, whose content was not fetched.",
                    entry.id
                )
            })
            .collect();
        let mut files = Tree::new();
        for ((name, entry), content) in entries
            .iter()
            .zip(self.blobs(&entries.iter().map(|(_, entry)| *entry).collect::<Vec<_>>())?)
        {
            if content.starts_with(LFS_POINTER) {
                hidden.push(format!(
                    "{name} is a Git LFS pointer ({}), whose content was not fetched.",
                    short_hash(&content)
                ));
            }
            let node = match entry.mode.as_str() {
                "120000" => Node::Link {
                    target: String::from_utf8_lossy(&content).into(),
                },
                mode => Node::File {
                    content: content.into(),
                    executable: mode == "100755",
                },
            };
            files.insert((*name).into(), node);
        }
        // As in a folder, a SKILL.md that links to Markdown elsewhere stands for that file.
        let shared = files.iter().find_map(|(name, node)| match node {
            Node::Link { target }
                if is_main_file(name)
                    && link_escapes(&files, name)
                    && extension(target) == "md" =>
            {
                Some((
                    name.clone(),
                    self.entries
                        .get(&resolve_link(&format!("{folder}/{name}"), target)?)?,
                ))
            }
            _ => None,
        });
        if let Some((name, entry)) = shared {
            budget.spend(&name, entry.size)?;
            files.insert(name, Node::file(self.blobs(&[entry])?.concat()));
        }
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
                hidden,
                ..Provenance::default()
            },
            ..Skill::new(path, &self.label, files)
        };
        self.spec
            .iter()
            .try_for_each(|spec| spec.check(&mut skill))
            .map(|()| skill)
    }
}
