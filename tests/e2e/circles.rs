//! The files and folders of one module import each other without a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::{self, Visit};

use crate::support::checkout;

type Module = Vec<String>;

/// The paths that one file names, and the names that it only passes on.
#[derive(Default)]
struct Names {
    used: Vec<Vec<String>>,
    passed_on: BTreeMap<String, Vec<String>>,
}

fn flatten(tree: &syn::UseTree, lead: &[String], found: &mut Vec<Vec<String>>) {
    let with = |name: &syn::Ident| [lead, &[name.to_string()]].concat();
    match tree {
        syn::UseTree::Path(path) => flatten(&path.tree, &with(&path.ident), found),
        syn::UseTree::Name(name) => found.push(with(&name.ident)),
        syn::UseTree::Rename(name) => found.push(with(&name.ident)),
        syn::UseTree::Glob(_) => found.push(lead.to_vec()),
        syn::UseTree::Group(group) => group
            .items
            .iter()
            .for_each(|item| flatten(item, lead, found)),
    }
}

impl Visit<'_> for Names {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        let mut paths = Vec::new();
        flatten(&item.tree, &[], &mut paths);
        for path in paths {
            self.passed_on
                .insert(path.last().unwrap().clone(), path.clone());
            if matches!(item.vis, syn::Visibility::Inherited) {
                self.used.push(path);
            }
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.used.push(
                path.segments
                    .iter()
                    .map(|segment| segment.ident.to_string())
                    .collect(),
            );
        }
        visit::visit_path(self, path);
    }

    /// Modules with a body are tests.
    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}

    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

struct Crate(BTreeMap<Module, Names>);

impl Crate {
    fn read(&mut self, folder: &Path, module: &[String]) {
        for path in fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap().path())
        {
            let stem = path.file_stem().unwrap().to_str().unwrap();
            let own = if ["mod", "lib"].contains(&stem) {
                module.to_vec()
            } else {
                [module, &[stem.into()]].concat()
            };
            if ["tests", "main", "bin"].contains(&stem) {
                continue;
            } else if path.is_dir() {
                self.read(&path, &own);
            } else if path.extension().is_some_and(|ending| ending == "rs") {
                let mut names = Names::default();
                names.visit_file(&syn::parse_file(&fs::read_to_string(&path).unwrap()).unwrap());
                self.0.insert(own, names);
            }
        }
    }

    /// The file that defines what `path` names. `None` for another crate's.
    fn resolve(&self, from: &Module, path: &[String]) -> Option<Module> {
        let mut module = from.clone();
        for (index, name) in path.iter().enumerate() {
            let child = [&module[..], std::slice::from_ref(name)].concat();
            match name.as_str() {
                "crate" => module.clear(),
                "super" => drop(module.pop()),
                "self" => {}
                _ if self.0.contains_key(&child) => module = child,
                _ if index == 0 => return None,
                _ => match self.0[&module].passed_on.get(name) {
                    Some(origin) => return self.resolve(&module, origin),
                    None => break,
                },
            }
        }
        Some(module)
    }

    /// Edges between the parts of the nearest module that holds both ends. Its own file is a part too.
    fn edges(&self) -> BTreeSet<(Module, Module)> {
        let mut edges = BTreeSet::new();
        for (from, names) in &self.0 {
            for to in names
                .used
                .iter()
                .filter_map(|path| self.resolve(from, path))
                .filter(|to| to != from)
            {
                let shared = from
                    .iter()
                    .zip(&to)
                    .take_while(|(ours, theirs)| ours == theirs)
                    .count();
                let part = |module: &Module| {
                    [
                        &module[..shared],
                        &[module.get(shared).cloned().unwrap_or("mod".into())],
                    ]
                    .concat()
                };
                edges.insert((part(from), part(&to)));
            }
        }
        edges
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let mut circles = Vec::new();
    for folder in ["src", "runner/src", "catalogue/src"] {
        let mut files = Crate(BTreeMap::new());
        files.read(&checkout(folder), &[]);
        let mut edges = files.edges();
        // What remains once no edge leads out of, or into, a dead end lies on a circle.
        loop {
            let before = edges.clone();
            edges.retain(|(from, to)| {
                before.iter().any(|(start, _)| start == to)
                    && before.iter().any(|(_, end)| end == from)
            });
            if edges.len() == before.len() {
                break;
            }
        }
        circles.extend(
            edges
                .iter()
                .map(|(from, to)| format!("{folder}/{} -> {}", from.join("/"), to.join("/"))),
        );
    }
    assert!(
        circles.is_empty(),
        "these imports lie on circles:\n{}",
        circles.join("\n")
    );
}
