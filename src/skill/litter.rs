//! Recognises what ordinary use leaves in a skill's folder.

use skillgate_runner::{Node, Tree};

use crate::model::{file_name, folder_of};

/// Moves the litter out of `files`.
pub fn take_from(files: &mut Tree) -> Tree {
    let is_litter = |path: &str, node: &Node| {
        let Some(content) = node.content() else {
            return is_in_git(path);
        };
        is_in_git(path)
            || file_name(path) == ".DS_Store" && content.starts_with(b"\0\0\0\x01Bud1")
            || cached_source(path).is_some_and(|source| files.contains_key(&source))
    };
    let paths: Vec<_> = files
        .iter()
        .filter(|(path, node)| is_litter(path, node))
        .map(|(path, _)| path.clone())
        .collect();
    paths
        .iter()
        .filter_map(|path| files.remove_entry(path))
        .collect()
}

pub fn is_in_git(path: &str) -> bool {
    path == ".git" || path.starts_with(".git/")
}

/// The source that `__pycache__/NAME.TAG.pyc` is a cache of.
pub fn cached_source(path: &str) -> Option<String> {
    let (name, tag) = file_name(path).strip_suffix(".pyc")?.split_once('.')?;
    let folder = folder_of(path)
        .strip_suffix("__pycache__")
        .filter(|rest| rest.is_empty() || rest.ends_with('/'))?;
    (!tag.is_empty()).then(|| format!("{folder}{name}.py"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_real_litter_is_taken() {
        let names = [
            "a.py",
            "__pycache__/a.cpython-311.pyc",
            "__pycache__/b.cpython-311.pyc",
            ".DS_Store",
            "x/.git/HEAD",
            ".git/HEAD",
        ];
        let mut files: Tree = names.map(|name| (name.to_owned(), Node::file("x"))).into();
        assert_eq!(
            take_from(&mut files).into_keys().collect::<Vec<_>>(),
            [".git/HEAD", "__pycache__/a.cpython-311.pyc"]
        );
    }
}
