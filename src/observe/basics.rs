//! Leaves all programs but the basic ones out of a run's file system, so that it is the same on any machine.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use skillgate_catalogue::machine::MACHINE;
use skillgate_runner::{Bind, Node, Tree};

use crate::host;
use crate::model::matching::is_within;
use crate::model::{file_name, folder_of, names};
use crate::skill::language;

/// Whether a program is a runtime or a utility, which runs for real where others are stood in for.
pub fn is_basic(name: &str) -> bool {
    MACHINE.utilities.has(name)
        || names::is_plain_program(name)
        || language::run_by(names::program_family(name)).is_some()
}

/// The parts of the host that a run is shown.
#[derive(Default)]
pub struct Shown {
    pub binds: BTreeSet<Bind>,
    /// Links and empty folders, for the root.
    pub nodes: Tree,
}

impl Shown {
    /// `binds`, with only the basic programs of the `sifted` folders.
    pub fn of(binds: &BTreeSet<Bind>, sifted: &BTreeSet<String>) -> Self {
        let mut shown = Shown::default();
        for bind in binds {
            shown.add(&bind.inside, sifted);
        }
        shown
    }

    /// A mount cannot leave anything out, so a folder above a sifted one is shown part by part.
    fn add(&mut self, path: &str, sifted: &BTreeSet<String>) {
        if !sifted.iter().any(|folder| is_within(folder, path)) {
            return self.bind(path);
        }
        self.nodes.insert(path[1..].into(), Node::Folder);
        for part in host::paths_in(path) {
            let Some(part) = part.to_str() else { continue };
            if sifted.contains(path) {
                self.add_program(part, sifted);
            } else if let Ok(target) = fs::read_link(part) {
                self.link(part, &target.to_string_lossy());
            } else {
                self.add(part, sifted);
            }
        }
    }

    /// A link stays one, since a runtime finds its libraries by where it really lies.
    fn add_program(&mut self, path: &str, sifted: &BTreeSet<String>) {
        if !is_basic(file_name(path)) || !host::is_program(Path::new(path)) {
            return;
        }
        match host::real_path(path).filter(|_| Path::new(path).is_symlink()) {
            Some(real) => {
                if sifted.contains(folder_of(&real)) {
                    self.bind(&real);
                }
                self.link(path, &real);
            }
            None => self.bind(path),
        }
    }

    fn bind(&mut self, path: &str) {
        self.binds.insert(Bind {
            host: path.into(),
            inside: path.into(),
        });
    }

    fn link(&mut self, path: &str, target: &str) {
        let target = target.into();
        self.nodes.insert(path[1..].into(), Node::Link { target });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_basic_programs_are_left_and_their_neighbours_stay_whole() {
        let prefix = tempfile::tempdir().unwrap();
        let link = Node::Link {
            target: "python3.12".into(),
        };
        let mut files = Tree::from([("bin/python3".into(), link)]);
        for name in ["bin/cat", "bin/gcloud", "bin/python3.12", "lib/a/b"] {
            files.insert(name.into(), Node::program(""));
        }
        skillgate_runner::unpack(&files, prefix.path()).unwrap();
        let prefix = host::real_path(prefix.path()).unwrap();
        let mut whole = Shown::default();
        whole.bind(&prefix);

        let shown = Shown::of(&whole.binds, &[format!("{prefix}/bin")].into());
        let binds = shown.binds.iter().map(|bind| &bind.inside[prefix.len()..]);
        assert_eq!(
            binds.collect::<Vec<_>>(),
            ["/bin/cat", "/bin/python3.12", "/lib"]
        );
        let python = &shown.nodes[&format!("{}/bin/python3", &prefix[1..])];
        assert!(matches!(python, Node::Link { .. }));
    }
}
