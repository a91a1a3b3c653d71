//! The flags that settle a merge's conflicts, and what the user is told of those that remain.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde_json::json;
use skillgate_runner::{Node, Tree};

use super::report::Entry;
use super::status::Status;
use crate::host;
use crate::model::short_hash;
use crate::model::text::{command_line, printable, printable_path};
use crate::report::out_folder;
use crate::skill::Skill;
use crate::skill::merge::{Clash, Conflict, Resolution, Versions, has_markers};

#[derive(Args)]
#[command(next_help_heading = "Conflicts with your changes")]
pub struct ConflictFlags {
    /// In a conflict, keep your version of this file
    #[arg(long, value_name = "FILE")]
    ours: Vec<String>,
    /// In a conflict, take upstream's version of this file
    #[arg(long, value_name = "FILE")]
    theirs: Vec<String>,
    /// Take the files that you have merged in this folder, which the conflict named
    #[arg(long, value_name = "DIR")]
    resolved: Option<PathBuf>,
}

/// The conflicts that keep one pin from one version.
pub struct Dispute {
    conflicts: Vec<Conflict>,
    /// It is made from both versions, so that files merged for one pair are never taken for another.
    folder_name: String,
    /// The command names that folder already.
    is_folder_named: bool,
}

impl ConflictFlags {
    pub fn is_given(&self) -> bool {
        !self.ours.is_empty() || !self.theirs.is_empty() || self.resolved.is_some()
    }

    /// The merged files, if these flags leave no conflict.
    pub fn settle(&self, versions: &Versions, pair: [&Skill; 2]) -> Result<Result<Tree, Dispute>> {
        let folder_name = format!("merge-{}", short_hash(pair.map(|it| &*it.digest).concat()));
        let mut merged = versions.merge(&BTreeMap::new());
        if self.is_given() {
            merged = versions.merge(&self.resolutions(&merged.conflicts, &folder_name)?);
        }
        Ok(match merged.conflicts {
            conflicts if conflicts.is_empty() => Ok(merged.files),
            conflicts => Err(Dispute {
                conflicts,
                folder_name,
                is_folder_named: self.resolved.is_some(),
            }),
        })
    }

    fn resolutions(
        &self,
        conflicts: &[Conflict],
        folder_name: &str,
    ) -> Result<BTreeMap<String, Resolution>> {
        let mut resolutions = BTreeMap::new();
        let ours = self.ours.iter().map(|file| (file, Resolution::Ours));
        let theirs = self.theirs.iter().map(|file| (file, Resolution::Theirs));
        for (file, resolution) in ours.chain(theirs) {
            ensure!(
                conflicts.iter().any(|it| it.file == *file),
                "{file} is in no conflict; name a file as the conflict lists it, from the skill's folder"
            );
            ensure!(
                resolutions.insert(file.clone(), resolution).is_none(),
                "{file} is named twice; give it either --ours or --theirs"
            );
        }
        let Some(folder) = &self.resolved else {
            return Ok(resolutions);
        };
        let real = folder.canonicalize().with_context(|| {
            format!(
                "cannot read --resolved {}; check the path",
                folder.display()
            )
        })?;
        ensure!(
            real.ends_with(folder_name),
            "{} was made for other versions than these; run this without --resolved, and merge in the folder that it names",
            folder.display()
        );
        for Conflict { file, .. } in conflicts {
            let path = folder.join(file);
            if resolutions.contains_key(file) || !path.is_file() {
                continue;
            }
            let content =
                fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
            ensure!(
                !has_markers(&content),
                "{} still has conflict markers; edit them out, or give --ours or --theirs for it",
                path.display()
            );
            resolutions.insert(file.clone(), Resolution::Content(content));
        }
        Ok(resolutions)
    }
}

impl Dispute {
    /// Writes the marked files outside the project, and says how to go on. `again` repeats the command.
    pub fn explain(&self, name: &str, again: &[String], out: Option<&Path>) -> Result<Entry> {
        let mut text = format!(
            "CONFLICT  {} was changed both by you and upstream, and was left as it is\n",
            printable(name)
        );
        for Conflict { file, clash, .. } in &self.conflicts {
            text += &format!("  {}: {}\n", printable(file), describe(*clash));
        }
        let with = |flags: Vec<String>| command_line(&[again, &flags].concat());
        let choose = |flag: &str, only_unmarked: bool| {
            let conflicts = self.conflicts.iter();
            let chosen = conflicts.filter(|it| !only_unmarked || it.marked.is_none());
            Vec::from_iter(chosen.flat_map(|it| flag_for(flag, &it.file)))
        };
        let mut next = vec![
            (
                "to keep your files".to_owned(),
                with(choose("--ours", false)),
            ),
            (
                "to take upstream's".to_owned(),
                with(choose("--theirs", false)),
            ),
        ];
        let folder = self.write_marked(out)?;
        if let Some(folder) = &folder {
            let resolved = flag_for("--resolved", &folder.to_string_lossy());
            let purpose = format!(
                "to have both, edit the files in {}, then",
                printable_path(folder)
            );
            next.push((purpose, with([resolved, choose("--ours", true)].concat())));
        }
        let mut steps = Vec::new();
        for (purpose, command) in next {
            text += &format!("  Next, {purpose}:\n    {}\n", printable(&command));
            steps.push(json!({"purpose": purpose, "command": command}));
        }
        let mut entry = Entry::new(name, Status::Conflict, text);
        entry.document["conflicts"] = json!(self.conflicts);
        entry.document["mergeFolder"] = json!(folder.map(|it| it.to_string_lossy().into_owned()));
        entry.document["next"] = steps.into();
        Ok(entry)
    }

    /// `None` if there is nothing to edit. What was written for the same conflict before stays as it is.
    fn write_marked(&self, out: Option<&Path>) -> Result<Option<PathBuf>> {
        let marked = |it: &Conflict| Some((it.file.clone(), Node::file(it.marked.clone()?)));
        let files = Tree::from_iter(self.conflicts.iter().filter_map(marked));
        if files.is_empty() || self.is_folder_named {
            return Ok(None);
        }
        // Old reports are cleared, and a merge that is half done must not be.
        let own = host::user_folder("XDG_STATE_HOME", ".local/state").map(|it| it.join("merges"));
        let parent = match own.filter(|it| out.is_none() && fs::create_dir_all(it).is_ok()) {
            Some(own) => own,
            None => out_folder::prepare(out, &[])?,
        };
        let folder = parent.join(&self.folder_name);
        let write = || {
            let staged = tempfile::tempdir_in(&parent)?;
            skillgate_runner::unpack(&files, staged.path())?;
            fs::rename(staged.path(), &folder)
        };
        if !folder.exists() {
            write().with_context(|| {
                format!("cannot write {}; choose another --out", folder.display())
            })?;
        }
        Ok(Some(folder))
    }
}

/// A file's name is upstream's choice, and must not be taken for a flag.
fn flag_for(flag: &str, value: &str) -> Vec<String> {
    match value.starts_with('-') {
        true => vec![format!("{flag}={value}")],
        false => vec![flag.into(), value.into()],
    }
}

fn describe(clash: Clash) -> &'static str {
    match clash {
        Clash::SameLines => "both changed the same lines",
        Clash::BothAdded => "both added it",
        Clash::NotText => "both changed it, and it cannot be merged by lines",
        Clash::RemovedHere => "you removed it, and upstream changed it",
        Clash::RemovedUpstream => "you changed it, and upstream removed it",
        Clash::FileAndFolder => "it is a file on one side and a folder on the other",
        Clash::NoBase => "it differs, and the version that you started from is no longer to be had",
    }
}
