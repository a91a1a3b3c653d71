//! What is taken from a registry, whichever it is.

use skillgate_runner::{Node, Tree};

use crate::model::file_name;
use crate::model::matching::is_within;

/// One version's files, as an installer would leave them.
pub struct Release {
    pub version: String,
    pub files: Tree,
    pub entry_points: Vec<EntryPoint>,
}

pub struct EntryPoint {
    pub name: String,
    /// Absent if the file runs by itself.
    pub interpreter: Option<&'static str>,
    pub file: String,
}

/// What the package ships under that name is kept beside it, and so is still reviewed.
pub fn put(files: &mut Tree, path: &str, text: String) {
    let mut aside = format!("shipped-{}", file_name(path));
    while files.keys().any(|it| is_within(it, &aside)) {
        aside.insert_str(0, "shipped-");
    }
    let shipped: Vec<_> = files.extract_if(.., |it, _| is_within(it, path)).collect();
    files.extend(
        shipped
            .into_iter()
            .map(|(it, node)| (it.replacen(path, &aside, 1), node)),
    );
    files.insert(path.into(), Node::file(text));
}
