//! Shows the paths outside the project that a run is granted.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, bail};
use skillgate_runner::{Area, Node, Tree, Writable};

use super::Builder;
use crate::confined::secrets::is_private;
use crate::host::{expand, real_path};
use crate::model::matching::is_within;
use crate::model::place::{self, Root};
use crate::model::{Kind, folder_of};

impl Builder<'_> {
    /// A `--mount` is searched like any other folder, so it lifts no denial and shows no secret.
    pub(super) fn add_mount(&mut self, mount: &Path) -> Result<()> {
        let Some(real) = mount.to_str().and_then(real_path) else {
            return Ok(());
        };
        let target = self.places.target(&real);
        if let Some(rule) = self.grants.denial(Kind::FsRead, &target) {
            bail!("--mount {}: {rule}", mount.display());
        }
        if self.view.source_of(&real).is_none() {
            self.show(&real, &real, false)
        } else {
            Ok(())
        }
    }

    pub(super) fn add_granted_paths(&mut self) -> Result<()> {
        let mut existing = BTreeSet::new();
        for (target, writes) in self.grants.paths() {
            let path = self.places.absolute(target.trim_end_matches("/**"));
            let is_kernels = ["/proc", "/sys", "/dev"]
                .iter()
                .any(|folder| is_within(&path, folder));
            let is_in_project = matches!(
                place::root(&self.places.target(&path)),
                Root::Workspace | Root::Skill
            );
            if is_kernels || is_in_project || path == "/" {
                continue;
            }
            // Writing any name in a folder is writing the folder.
            let whole_folder = path
                .strip_suffix("/*")
                .filter(|folder| writes && !folder.contains('*') && *folder != self.places.home);
            let path = whole_folder.unwrap_or(&path);
            let kind = if writes { Kind::FsWrite } else { Kind::FsRead };
            let is_given = |found: &String| {
                !path.contains('*') || self.grants.has_path(kind, &self.places.target(found))
            };
            let found: Vec<_> = expand(path).into_iter().filter(is_given).collect();
            if writes
                && (found.is_empty() || path.contains('*'))
                && self.may_write(&self.places.target(path))
            {
                self.expect_new(path);
            }
            // Writable ones sort first.
            existing.extend(found.into_iter().map(|found| (found, !writes)));
        }
        for (path, read_only) in existing {
            let Some(real) = real_path(&path) else {
                continue;
            };
            let target = self.places.target(&path);
            let writable = !read_only && self.may_write(&target);
            let leads_to_secret = is_private(&self.places.target(&real)) && !is_private(&target);
            match self.view.host_mount(&path) {
                // Beneath a writable folder, an earlier run could have made this a link to anywhere.
                Some(true) => {}
                Some(false) if writable => self.show(&real, &real, true)?,
                None if !leads_to_secret && self.view.source_of(&path).is_none() => {
                    self.show(&real, &path, writable)?
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Nothing can be mounted that does not exist, so the run makes it in scratch space, and it is copied out after.
    fn expect_new(&mut self, pattern: &str) {
        let path = pattern
            .split_once('*')
            .map_or(pattern, |(start, _)| folder_of(start));
        let Some(existing) = Path::new(path)
            .ancestors()
            .find(|folder| folder.is_dir())
            .and_then(Path::to_str)
        else {
            return;
        };
        match self
            .view
            .areas
            .iter_mut()
            .skip(1)
            .filter(|area| is_within(path, &area.path))
            .last()
        {
            Some(area) => area.seed.extend(
                existing
                    .get(area.path.len() + 1..)
                    .map(|folder| (folder.into(), Node::Folder)),
            ),
            None if existing == "/" || place::root(existing) == Root::System => return,
            None => {
                self.view.areas.push(Area {
                    path: existing.into(),
                    seed: Tree::new(),
                    writable: Writable::All,
                });
                self.view.live.write_rules.insert(existing.into(), false);
            }
        }
        self.view.live.write_rules.insert(path.into(), true);
        self.view.live.kept.push(path.into());
    }
}
