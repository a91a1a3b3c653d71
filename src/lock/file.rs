//! Finds, reads and rewrites a lockfile, so that parallel or killed writers lose nothing.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::value::RawValue;

use super::{FILE_NAME, Lockfile, SCHEMA_VERSION};
use crate::model::declaration::Declaration;
use crate::model::{Effect, Kind};
use crate::{input, lookup, storage};

const DAMAGED: &str =
    "the lockfile is damaged, and was left as it is; repair it, or restore it from version control";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Brief {
    schema_version: u64,
    skills: BTreeMap<String, BriefPin>,
}

/// What the hook and a confined run need of a pin.
#[derive(Deserialize)]
pub struct BriefPin {
    pub sha256: String,
    pub path: Option<String>,
    #[serde(default)]
    pub declared: Vec<Declaration>,
    files: Option<IgnoredAny>,
    surface: Option<Box<RawValue>>,
}

impl BriefPin {
    /// What it was accepted to do. `None` for a pin of the Node implementation, which recorded nothing of that.
    pub fn surface(&self) -> Option<Vec<String>> {
        self.files.map(|_| self.entries_if(|_| true))
    }

    /// The accepted effects of one kind.
    pub fn effects(&self, kind: Kind) -> impl Iterator<Item = Effect> {
        let entries = self
            .entries_if(|text| text.contains(kind.name()))
            .into_iter();
        entries
            .filter(move |entry| entry.starts_with(kind.name()))
            .filter_map(|entry| entry.parse().ok())
    }

    fn entries_if(&self, is_worth_parsing: impl Fn(&str) -> bool) -> Vec<String> {
        let text = self
            .surface
            .as_ref()
            .map(|raw| raw.get())
            .filter(|text| is_worth_parsing(text));
        text.and_then(|text| serde_json::from_str(text).ok())
            .unwrap_or_default()
    }
}

pub struct LockPath {
    /// Absolute, with links resolved.
    pub file: PathBuf,
}

impl LockPath {
    /// `chosen`, or the nearest lockfile, or else a new one in the working folder.
    pub fn locate(chosen: Option<&Path>) -> Result<Self> {
        let file = chosen
            .map(Into::into)
            .or_else(|| lookup::find_setting(FILE_NAME))
            .unwrap_or_else(|| FILE_NAME.into());
        let absolute = std::path::absolute(&file)
            .with_context(|| format!("cannot find {}", file.display()))?;
        let in_real_folder = || {
            Some(
                absolute
                    .parent()?
                    .canonicalize()
                    .ok()?
                    .join(absolute.file_name()?),
            )
        };
        Ok(LockPath {
            file: absolute
                .canonicalize()
                .ok()
                .or_else(in_real_folder)
                .unwrap_or(absolute),
        })
    }

    pub fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(Path::new("/"))
    }

    /// The folder whose skills it is about. The user's own lockfile serves whichever project they are in.
    pub fn project(&self) -> PathBuf {
        let here = std::env::current_dir().unwrap_or_default();
        if here.starts_with(self.folder()) {
            self.folder().into()
        } else {
            here
        }
    }

    /// A skill must not be able to vouch for itself, and pinning it must not change it.
    pub fn ensure_outside(&self, skill: Option<&Path>) -> Result<()> {
        let is_inside = skill
            .and_then(|folder| folder.canonicalize().ok())
            .is_some_and(|folder| self.file.starts_with(folder));
        ensure!(
            !is_inside,
            "{} lies inside the skill; run this from outside it, or name another with --lock",
            self.file.display()
        );
        Ok(())
    }

    /// A missing file is an empty one.
    pub fn read(&self) -> Result<Lockfile> {
        let lockfile: Lockfile = self.read_as()?.unwrap_or_default();
        self.check(
            lockfile.schema_version,
            lockfile
                .skills
                .iter()
                .map(|(name, pin)| (name, &pin.sha256)),
        )?;
        Ok(lockfile)
    }

    /// Several times faster than [`LockPath::read`], for where every millisecond counts.
    pub fn read_briefly(&self) -> Result<BTreeMap<String, BriefPin>> {
        let Some(Brief {
            schema_version,
            skills,
        }) = self.read_as()?
        else {
            return Ok(BTreeMap::new());
        };
        self.check(
            schema_version,
            skills.iter().map(|(name, pin)| (name, &pin.sha256)),
        )?;
        Ok(skills)
    }

    fn read_as<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        if self
            .file
            .symlink_metadata()
            .is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
        {
            return Ok(None);
        }
        let text = input::read_text(&self.file)?;
        input::parse_json(&self.file, &text)
            .or_else(|error| {
                // A newer format may have any shape.
                let version = serde_json::from_str::<serde_json::Value>(&text)
                    .ok()
                    .and_then(|document| document["schemaVersion"].as_u64());
                self.check(version.unwrap_or_default(), std::iter::empty())
                    .and(Err(error.context(DAMAGED)))
            })
            .map(Some)
    }

    fn check<'a>(
        &self,
        version: u64,
        mut digests: impl Iterator<Item = (&'a String, &'a String)>,
    ) -> Result<()> {
        let file = self.file.display();
        ensure!(
            version <= SCHEMA_VERSION,
            "{file} has format version {version}, and this skillgate knows only {SCHEMA_VERSION}; upgrade skillgate"
        );
        match digests.find(|(_, digest)| {
            digest.len() != 64 || !digest.bytes().all(|digit| digit.is_ascii_hexdigit())
        }) {
            Some((name, _)) => {
                bail!("{DAMAGED}: {file}: the sha256 of {name} is not 64 hex digits")
            }
            None => Ok(()),
        }
    }

    /// Waits for other writers.
    pub fn lock(&self) -> Result<Locked<'_>> {
        let folder = storage::lock_folder(self.folder()).with_context(|| {
            format!(
                "cannot lock {}; name another with --lock",
                self.file.display()
            )
        })?;
        Ok(Locked {
            path: self,
            lockfile: self.read()?,
            _folder: folder,
        })
    }

    /// How a path of this machine is written in the lockfile: relative to it, or to the home folder.
    pub fn portable(&self, path: &Path) -> String {
        let path = path.canonicalize().unwrap_or_else(|_| path.into());
        let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        let is_users_own = |rest: &&Path| {
            !path.starts_with(self.folder()) && rest.to_string_lossy().starts_with('.')
        };
        match home
            .as_deref()
            .and_then(|home| path.strip_prefix(home).ok())
            .filter(is_users_own)
        {
            Some(rest) => format!("~/{}", rest.display()),
            None => pathdiff::diff_paths(&path, self.folder())
                .unwrap_or(path)
                .to_string_lossy()
                .into(),
        }
    }

    pub fn resolve(&self, portable: &str) -> PathBuf {
        portable
            .strip_prefix("~/")
            .and_then(|rest| Some((rest, std::env::home_dir()?)))
            .map_or_else(
                || self.folder().join(portable),
                |(rest, home)| home.join(rest),
            )
    }
}

/// The lockfile as it is while no other writer can change it.
pub struct Locked<'a> {
    path: &'a LockPath,
    pub lockfile: Lockfile,
    _folder: File,
}

impl Locked<'_> {
    pub fn save(&self) -> Result<()> {
        let text = serde_json::to_string_pretty(&self.lockfile)? + "\n";
        storage::replace(&self.path.file, text.as_bytes()).with_context(|| {
            format!(
                "cannot write {}, which is unchanged",
                self.path.file.display()
            )
        })
    }
}
