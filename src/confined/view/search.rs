//! Goes through a folder that is shown, and covers its secrets and settings.

use std::fs::{self, FileType};
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use anyhow::{Result, ensure};
use skillgate_catalogue::formats::FORMATS;
use skillgate_catalogue::layout::LAYOUT;
use skillgate_runner::Source;

use super::{Builder, Region, is_obeyed};
use crate::confined::secrets::{
    is_never_marked, is_plain_source, is_private, is_secret_anywhere, looks_private,
};
use crate::host::{link_target, real_path};
use crate::model::matching::is_within;
use crate::model::{Kind, file_name};

const MAX_SEARCHED: usize = 2_000_000;

const MAX_LINKS: usize = 40;

impl Builder<'_> {
    pub(super) fn show(&mut self, real: &str, at: &str, writable: bool) -> Result<()> {
        self.view.add(
            at,
            Source::Host {
                path: real.into(),
                writable,
            },
        );
        self.search(real, at, writable)
    }

    /// Hides the secrets beneath a folder that is shown, and makes read-only what an agent or git obeys.
    fn search(&mut self, real: &str, at: &str, writable: bool) -> Result<()> {
        let entries = match fs::read_dir(format!("{real}/.")) {
            Ok(entries) => entries,
            Err(_) if !Path::new(real).is_dir() && Path::new(real).exists() => return Ok(()),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(()),
            // Its owner's run could make it readable again.
            Err(_) => {
                self.view.add(at, Source::Nothing { is_folder: true });
                return Ok(());
            }
        };
        let entries: Vec<_> = entries
            .flatten()
            .filter_map(|entry| {
                Some((
                    entry.file_name().into_string().ok()?,
                    entry.file_type().ok()?,
                ))
            })
            .collect();
        self.searched += entries.len();
        ensure!(
            self.searched <= MAX_SEARCHED,
            "there are over {MAX_SEARCHED} files to search for secrets; run this from a smaller folder"
        );
        let has = |wanted: &str| entries.iter().any(|(name, _)| name == wanted);
        if has("pyvenv.cfg") {
            self.view.environments.push(real.into());
        }
        // A submodule's `config` is mounted over, and so stays.
        let is_git = at.ends_with("/.git") || at.contains("/.git/modules/") && has("config");
        if is_git && writable {
            self.view.live.write_rules.extend(
                FORMATS
                    .git
                    .settings
                    .iter()
                    .map(|name| (format!("{at}/{name}"), false)),
            );
        }
        let folder = self.places.target(at);
        let is_unremarkable = !(is_git
            || self.region == Region::Private
            || writable && is_obeyed(&folder)
            || looks_private(&format!("{folder}/a")));
        for (name, kind) in &entries {
            // Looking a name up in every table takes longer than listing it.
            let is_ordinary = match self.region {
                Region::Installed => !is_secret_anywhere(name),
                _ => is_unremarkable && is_never_marked(name, writable),
            };
            if is_ordinary && kind.is_file() {
                let target = [folder.trim_end_matches('/'), name].join("/");
                if [Kind::FsRead, Kind::FsWrite]
                    .iter()
                    .all(|kind| self.grants.denial(*kind, &target).is_none())
                {
                    continue;
                }
            }
            let (real, at) = (format!("{real}/{name}"), format!("{at}/{name}"));
            let is_ours = at == self.places.skill
                || self.view.areas.iter().any(|area| area.path == at)
                || at == self.places.workspace;
            if !is_ours
                && (!is_git
                    || FORMATS.git.settings.has(name)
                    || name == "modules"
                    || is_secret_anywhere(name))
            {
                self.visit(&real, &at, *kind, writable, is_git)?;
            }
        }
        Ok(())
    }

    fn visit(
        &mut self,
        real: &str,
        at: &str,
        kind: FileType,
        writable: bool,
        is_in_git: bool,
    ) -> Result<()> {
        let (target, name) = (self.places.target(at), file_name(at));
        let is_installed = self.region == Region::Installed;
        let is_marked =
            looks_private(&target) && (!is_installed || !kind.is_dir() && is_secret_anywhere(name));
        // A source folder can be called `credentials`, and a virtual environment `.env`.
        let is_named_alike = is_marked && kind.is_dir() && !looks_private(&format!("{target}/a"));
        // A run never sees into a hidden folder that lacks the file, so it cannot have put it there.
        let is_environment =
            is_named_alike && name == ".env" && Path::new(real).join("pyvenv.cfg").is_file();
        let may_be_source = is_named_alike && !name.starts_with('.');
        let is_secret = is_marked && !is_environment && !may_be_source
            || self.region == Region::Private && !kind.is_dir() && !is_plain_source(name);
        let is_withheld = match kind.is_socket() {
            true => !self
                .grants
                .names_sensitive(Kind::FsRead, &target, |path| path == target),
            false => {
                is_secret
                    && !self
                        .grants
                        .names_sensitive(Kind::FsRead, &target, is_private)
                    && !(kind.is_file() && self.examiner.is_open_anyway(real, &target))
            }
        };
        let is_denied = self.grants.denial(Kind::FsRead, &target).is_some();
        if is_denied || is_withheld && !(kind.is_dir() && self.grants.reaches_into(&target, false))
        {
            self.cover(real, at, kind, |_, is_folder| Source::Nothing { is_folder });
            return Ok(());
        }
        let is_passage = kind.is_dir()
            && (name == ".git" || target.contains("/.git/") && (name == "modules" || !is_in_git))
            && !FORMATS.git.settings.has(name);
        let is_named = is_secret
            && !self
                .grants
                .names_sensitive(Kind::FsWrite, &target, is_private);
        let may_write = match is_installed {
            true => self.grants.denial(Kind::FsWrite, &target).is_none(),
            false => self.may_write(&target),
        };
        let is_protected = writable && (!may_write || name == ".git" || is_named);
        // A mount point cannot be renamed, so what lies beneath it cannot be swapped either.
        let stays_writable = is_passage || kind.is_dir() && self.grants.reaches_into(&target, true);
        if is_protected {
            self.cover(real, at, kind, |path, _| Source::Host {
                path,
                writable: stays_writable,
            });
            if stays_writable && !is_passage {
                self.open_only_granted(at);
            }
        } else if writable
            && !kind.is_symlink()
            && self.view.live.write_rules.get(at) == Some(&false)
        {
            self.view.live.write_rules.remove(at);
        }
        if kind.is_dir() {
            let outer = self.region;
            if is_named_alike && !is_environment {
                self.region = Region::Private;
            } else if outer == Region::Ordinary && LAYOUT.skipped.for_secrets.has(name) {
                self.region = Region::Installed;
            }
            self.search(real, at, writable && (!is_protected || stays_writable))?;
            self.region = outer;
        }
        Ok(())
    }

    /// A link cannot be mounted over, so what it leads to is, if that is in sight.
    fn cover(
        &mut self,
        real: &str,
        at: &str,
        kind: FileType,
        source: impl Fn(String, bool) -> Source,
    ) {
        if !kind.is_symlink() {
            return self.view.add(at, source(real.into(), kind.is_dir()));
        }
        // Without any one of the links on the way, the next run would not find what to cover.
        let links =
            std::iter::successors(Some(at.to_owned()), |it| link_target(it)).take(MAX_LINKS);
        let links = links.filter(|path| path == at || Path::new(path).is_symlink());
        self.view
            .live
            .write_rules
            .extend(links.map(|link| (link, false)));
        if let Some(behind) = real_path(real)
            .filter(|behind| self.view.host_mount(behind).is_some() && !is_within(at, behind))
        {
            self.view
                .add(&behind, source(behind.clone(), Path::new(&behind).is_dir()));
        }
    }
}
