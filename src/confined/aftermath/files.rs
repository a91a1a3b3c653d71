//! What is done to the machine's files once a confined run has ended.

use std::fs::{self, Permissions};
use std::path::Path;

use skillgate_runner::{Action, Change, Event, Node, Tree};

use super::{Aftermath, Refusal, plain};
use crate::dependencies::cache;
use crate::lookup::is_shared;
use crate::model::matching::is_within;
use crate::model::{Effect, Kind, file_name, folder_of, place};

impl Aftermath<'_> {
    /// Never overwrites, and never makes a link.
    pub(super) fn copy_out(&self, change: &Change) -> Option<Refusal> {
        let node = change
            .now
            .as_ref()
            .filter(|_| fs::symlink_metadata(&change.path).is_err())?;
        let (target, grants) = (self.places.target(&change.path), &self.hosts.grants);
        let is_given = grants.has_path(Kind::FsWrite, &target)
            && (!place::is_sensitive(&target)
                || grants.names_sensitive(Kind::FsWrite, &target, place::is_sensitive));
        match node {
            _ if cache::guarded()
                .iter()
                .any(|it| is_within(&change.path, it)) =>
            {
                Some(plain(format!(
                    "what it wrote to {target}, in skillgate's cache, was discarded"
                )))
            }
            Node::Folder if !is_given => None,
            Node::Link { .. } => Some(plain(format!("the new link {target} was discarded"))),
            _ if !is_given => Some(self.liftable(
                format!("what it wrote to {target} was discarded"),
                Effect::new(Kind::FsWrite, &target),
            )),
            _ => {
                let (folder, file) = (
                    Path::new(folder_of(&change.path)),
                    Tree::from([(file_name(&change.path).into(), node.clone())]),
                );
                let error = fs::create_dir_all(folder)
                    .and_then(|()| skillgate_runner::unpack(&file, folder))
                    .err()?;
                Some(plain(format!("{target} could not be written: {error}")))
            }
        }
    }

    /// Settings in a folder that anyone may write to are passed over, so no run may leave it that way.
    pub(super) fn keep_unshared(&self, folder: &Path, before: &Permissions) -> Option<Refusal> {
        let now = folder.metadata().ok()?.permissions();
        (is_shared(&now) && !is_shared(before)).then(|| {
            let outcome = match fs::set_permissions(folder, before.clone()) {
                Ok(()) => "its mode was restored".into(),
                Err(error) => format!("its mode could not be restored: {error}"),
            };
            plain(format!(
                "opening {} to all users; {outcome}",
                folder.display()
            ))
        })
    }

    /// The tracer refuses to create these, but threads can race it. One that appears after an attempt is set aside.
    pub(super) fn set_aside(&self, path: &str) -> Option<Refusal> {
        fs::symlink_metadata(path).ok()?;
        let tried = |event: &Event| match &event.action {
            Action::File {
                access,
                path: tried,
            } => access.modifies() && is_within(tried, path),
            _ => false,
        };
        let aside = format!("{path}.refused-{}", std::process::id());
        Some(plain(
            match (self.outcome.events.iter().any(tried) || !self.outcome.holes.is_empty())
                && fs::rename(path, &aside).is_ok()
            {
                true => format!("{path} appeared during the run, and was moved to {aside}"),
                false => format!("{path} appeared during the run; check that you made it"),
            },
        ))
    }
}
