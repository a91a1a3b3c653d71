//! Works out which files of a repository a skill's links stand for. An installed skill has no repository around it, so
//! those are brought along as its own.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use skillgate_runner::{Node, Tree};

use super::objects::{Entry, Listing, Mode};
use crate::model::matching::is_within;
use crate::skill::limits::{MAX_FILES, ensure_shallow};
use crate::skill::{follow_links, link_escapes};
use crate::source::paths::{inside, join};

/// The target of each link of a repository, by its path.
#[derive(Default)]
pub struct Links(pub BTreeMap<String, String>);

/// A link that leaves a skill and stays in the repository.
pub struct Shared<'a> {
    /// Its path in the skill.
    pub link: String,
    pub files: Vec<SharedFile<'a>>,
}

pub struct SharedFile<'a> {
    /// Its path in the skill.
    pub name: String,
    /// Its path in the repository.
    pub path: String,
    pub entry: &'a Entry,
}

impl Links {
    /// Those among `files`, which lie in `folder`.
    pub fn in_tree(files: &Tree, folder: &str) -> Self {
        let mut links = Links::default();
        for (name, node) in files {
            if let Node::Link { target } = node {
                links.0.insert(join(folder, name), target.clone());
            }
        }
        links
    }

    /// `path` with every link on it followed. `None` if that leaves the repository or never ends.
    pub fn resolve(&self, path: &str) -> Option<String> {
        follow_links(path, |path| self.0.get(path))
    }

    /// `skip` is asked about each path in the skill. A link that is not among the results stays a link.
    pub fn shared_with<'a>(
        &self,
        listing: &'a Listing,
        folder: &str,
        skip: &dyn Fn(&str) -> bool,
    ) -> Result<Vec<Shared<'a>>> {
        let mut own = Tree::new();
        for (name, target) in inside(&self.0, folder) {
            let target = target.clone();
            own.insert(name.into(), Node::Link { target });
        }
        let mut walk = Walk {
            links: self,
            listing,
            skip,
            steps: 0,
            entered: Vec::new(),
            files: Vec::new(),
        };
        let mut shared = Vec::new();
        for link in own.keys() {
            if !skip(link) && link_escapes(&own, link) && walk.follow(link, &join(folder, link))? {
                let (link, files) = (link.clone(), std::mem::take(&mut walk.files));
                shared.push(Shared { link, files });
            }
        }
        Ok(shared)
    }
}

struct Walk<'a, 'b> {
    links: &'b Links,
    listing: &'a Listing,
    skip: &'b dyn Fn(&str) -> bool,
    /// A few links to folders of links can stand for very many files.
    steps: usize,
    /// The links that led here.
    entered: Vec<String>,
    files: Vec<SharedFile<'a>>,
}

impl<'a> Walk<'a, '_> {
    /// Takes what the link at `path` leads to, under `name`. Returns whether it leads to anything that can be taken.
    fn follow(&mut self, name: &str, path: &str) -> Result<bool> {
        let Some(real) = self.links.resolve(path) else {
            return Ok(false);
        };
        if let Some(entry) = self.listing.get(&real) {
            let is_file = matches!(entry.mode, Mode::File | Mode::Executable);
            if is_file {
                self.take(name.into(), real, entry);
            }
            return Ok(is_file);
        }
        let leads_back = |link: &str| real.is_empty() || is_within(link, &real);
        if leads_back(path) || self.entered.iter().any(|link| leads_back(link)) {
            return Ok(false);
        }
        self.entered.push(path.into());
        let mut holds_any = false;
        for (rest, entry) in inside(self.listing, &real) {
            holds_any = true;
            let inner = join(&real, rest);
            let name = join(name, rest);
            self.step(&name)?;
            if entry.mode != Mode::Link || !self.follow(&name, &inner)? {
                self.take(name, inner, entry);
            }
        }
        self.entered.pop();
        Ok(holds_any)
    }

    fn take(&mut self, name: String, path: String, entry: &'a Entry) {
        if entry.mode != Mode::Submodule && !(self.skip)(&name) {
            self.files.push(SharedFile { name, path, entry });
        }
    }

    fn step(&mut self, name: &str) -> Result<()> {
        self.steps += 1;
        ensure!(
            self.steps <= MAX_FILES,
            "its links stand for more than {MAX_FILES} files, such as {name}; link only to what the skill needs"
        );
        ensure_shallow(name)
    }
}
