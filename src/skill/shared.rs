//! Files that a skill only links to in its repository, and that are taken as its own.

use skillgate_runner::{Node, Tree};

use super::{Provenance, Skill, is_main_file};
use crate::model::extension;
use crate::model::matching::is_within;

impl Skill {
    /// `files` has content in place of `links`.
    pub fn with_shared(
        name: &str,
        source: &str,
        mut files: Tree,
        mut links: Tree,
        provenance: Provenance,
    ) -> Self {
        // A SKILL.md that links to Markdown has always stood for that text, without its mode.
        links.retain(|path, link| {
            let is_main = is_main_file(path)
                && matches!(link, Node::Link { target } if extension(target) == "md");
            if is_main && let Some(Node::File { executable, .. }) = files.get_mut(path) {
                *executable = false;
            }
            !is_main
        });
        Skill {
            provenance: Provenance {
                replaced_links: links,
                ..provenance
            },
            ..Skill::new(name, source, files)
        }
    }

    /// Some pins were made of the links themselves. If `digest` is of such a pin, this is the skill in that form.
    pub fn in_form_of(self, digest: &str) -> Self {
        let links = &self.provenance.replaced_links;
        if links.is_empty() || self.digest == digest {
            return self;
        }
        let is_own = |path: &str| !links.keys().any(|link| is_within(path, link));
        let mut files = self.files.clone();
        files.extend(self.litter.clone());
        files.retain(|path, _| is_own(path));
        files.extend(links.clone());
        let mut linked = Skill::new(&self.name, &self.source, files);
        if linked.digest != digest {
            return self;
        }
        linked.folder = self.folder.clone();
        linked.provenance = self.provenance.clone();
        linked.provenance.hidden.retain(|it| is_own(&it.path));
        linked.provenance.replaced_links.clear();
        linked
    }
}
