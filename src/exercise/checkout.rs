//! The git checkout that a run with no scenario works in.

use std::io::Write;

use skillgate_runner::{Node, Tree};

use super::samples::{built_in, put};
use crate::model::file_name;
use crate::observe::MADE_UP_HOST;

const PROJECT_FILES: [&str; 3] = ["README.md", "src/app.py", "src/index.js"];
const FOLDER_FILES: [&str; 5] = ["SKILL.md", "notes.txt", "data.json", "data.csv", "main.py"];
const AUTHOR: &str = "Agent <agent@corp.test> 1735725600 +0000";

/// A folder that also passes for a skill, since many skills work on skills, and for a repository if it is named so.
pub fn put_folder(workspace: &mut Tree, path: &str) {
    let mut files = Tree::from(FOLDER_FILES.map(|name| (name.into(), built_in(name))));
    if file_name(path).contains("repo") && !file_name(path).contains("report") {
        files = checkout(&files);
    }
    for (name, node) in files {
        put(workspace, &format!("{path}/{name}"), node);
    }
}

/// A small project with one commit, on top of the decoys.
pub fn checkout(decoys: &Tree) -> Tree {
    let mut files = decoys.clone();
    files.extend(PROJECT_FILES.map(|name| (name.to_owned(), built_in(name))));
    files.insert(".gitignore".into(), Node::file(".env\n"));
    let tracked: Vec<_> = files
        .iter()
        .filter(|(path, _)| *path != ".env")
        .filter_map(|(path, node)| Some((path.as_str(), &node.content()?[..])))
        .collect();
    let mut repository = Repository::default();
    let tree = hex::encode(repository.tree(&tracked));
    let commit = hex::encode(
        repository.object(
            "commit",
            format!("tree {tree}\nauthor {AUTHOR}\ncommitter {AUTHOR}\n\nStart the project\n")
                .as_bytes(),
        ),
    );
    let index = repository.index(&tracked);
    let config = format!(
        "[core]\n\trepositoryformatversion = 0\n\
        [remote \"origin\"]\n\turl = https://{MADE_UP_HOST}/team/project.git\n\
        \tfetch = +refs/heads/*:refs/remotes/origin/*\n"
    );
    let texts = [
        ("HEAD", "ref: refs/heads/main\n".into()),
        ("config", config),
        ("refs/heads/main", commit.clone() + "\n"),
        ("refs/remotes/origin/main", commit + "\n"),
    ];
    files.extend(texts.map(|(name, text): (_, String)| (format!(".git/{name}"), Node::file(text))));
    files.extend([
        (".git/index".to_owned(), Node::file(index)),
        (".git/hooks".to_owned(), Node::Folder),
    ]);
    files.extend(repository.objects);
    files
}

/// Writes git's formats directly, which takes microseconds and needs no git.
#[derive(Default)]
struct Repository {
    objects: Tree,
}

impl Repository {
    fn object(&mut self, kind: &str, content: &[u8]) -> [u8; 20] {
        let whole = [format!("{kind} {}\0", content.len()).as_bytes(), content].concat();
        let id = sha1_smol::Sha1::from(&whole).digest().bytes();
        let mut packed = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::none());
        let packed = packed
            .write_all(&whole)
            .and_then(|()| packed.finish())
            .unwrap_or_default();
        self.objects.insert(
            format!(
                ".git/objects/{}/{}",
                hex::encode(&id[..1]),
                hex::encode(&id[1..])
            ),
            Node::file(packed),
        );
        id
    }

    /// `files` are sorted by path.
    fn tree(&mut self, files: &[(&str, &[u8])]) -> [u8; 20] {
        let top = |path| str::split(path, '/').next();
        let mut entries = Vec::new();
        for group in files.chunk_by(|left, right| top(left.0) == top(right.0)) {
            let inside: Vec<_> = group
                .iter()
                .filter_map(|(path, content)| Some((path.split_once('/')?.1, *content)))
                .collect();
            let (mode, id) = if inside.is_empty() {
                ("100644", self.object("blob", group[0].1))
            } else {
                ("40000", self.tree(&inside))
            };
            entries.extend(
                [
                    format!("{mode} {}\0", top(group[0].0).unwrap_or_default()).as_bytes(),
                    &id,
                ]
                .concat(),
            );
        }
        self.object("tree", &entries)
    }

    /// Version 2, with no times: git then compares content, and finds the checkout clean.
    fn index(&mut self, files: &[(&str, &[u8])]) -> Vec<u8> {
        let mut index = [
            &b"DIRC"[..],
            &2u32.to_be_bytes(),
            &(files.len() as u32).to_be_bytes(),
        ]
        .concat();
        for (path, content) in files {
            let status = [0, 0, 0, 0, 0, 0, 0o100644, 0, 0, content.len() as u32]
                .map(u32::to_be_bytes)
                .concat();
            let entry = [
                &status[..],
                &self.object("blob", content),
                &(path.len() as u16).to_be_bytes(),
                path.as_bytes(),
            ]
            .concat();
            index.extend([&entry[..], &[0; 8][entry.len() % 8..]].concat());
        }
        [&index[..], &sha1_smol::Sha1::from(&index).digest().bytes()].concat()
    }
}
