//! Finds, reads and rewrites a lockfile, so that parallel or killed writers lose nothing.

use std::fs::File;
use std::io;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::{FILE_NAME, Lockfile, Pin, SCHEMA_VERSION, WITHHOLDING_VERSION};
use crate::model::text::command_line;
use crate::{input, lookup, storage};

const DAMAGED: &str =
    "the lockfile is damaged, and was left as it is; repair it, or restore it from version control";

pub struct LockPath {
    /// Absolute, with links resolved.
    pub file: PathBuf,
    pub scope: Scope,
}

/// Whose skills a lockfile is about.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Project,
    User,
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
        let real = absolute.canonicalize().ok().or_else(in_real_folder);
        let file = real.unwrap_or(absolute);
        let own = lookup::user_setting(FILE_NAME).and_then(|own| own.canonicalize().ok());
        let scope = if own.as_ref() == Some(&file) {
            Scope::User
        } else {
            Scope::Project
        };
        Ok(LockPath { file, scope })
    }

    /// Whether a command finds it without `--lock`.
    pub fn is_nearest(&self) -> bool {
        LockPath::locate(None).is_ok_and(|nearest| nearest.file == self.file)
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
        let found = self.file.symlink_metadata();
        if found.is_err_and(|error| error.kind() == io::ErrorKind::NotFound) {
            return Ok(Lockfile::default());
        }
        self.parse(&input::read_text(&self.file)?)
    }

    /// `text` is the file's content, now or at another time.
    pub fn parse(&self, text: &str) -> Result<Lockfile> {
        let lockfile: Lockfile = match input::parse_json(&self.file, text) {
            Ok(lockfile) => lockfile,
            Err(error) => {
                // A newer format may have any shape.
                let document: serde_json::Value = serde_json::from_str(text).unwrap_or_default();
                self.check_version(document["schemaVersion"].as_u64().unwrap_or_default())?;
                return Err(error.context(DAMAGED));
            }
        };
        self.check_version(lockfile.schema_version)?;
        for (name, pin) in &lockfile.skills {
            ensure!(
                pin.sha256.len() == 64 && pin.sha256.bytes().all(|digit| digit.is_ascii_hexdigit()),
                "{DAMAGED}: {}: the sha256 of {name} is not 64 hex digits",
                self.file.display()
            );
        }
        Ok(lockfile)
    }

    fn check_version(&self, version: u64) -> Result<()> {
        ensure!(
            version <= WITHHOLDING_VERSION,
            "{} has format version {version}, and this skillgate knows only those up to {WITHHOLDING_VERSION}; upgrade skillgate",
            self.file.display()
        );
        Ok(())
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
        self.spell(path.canonicalize().unwrap_or_else(|_| path.into()))
    }

    /// The same for a path that need not exist, and whose last part is not followed.
    pub fn portable_link(&self, path: &Path) -> String {
        let in_real_folder = || {
            let absolute = std::path::absolute(path).ok()?;
            Some(
                resolve_links(absolute.parent()?)
                    .ok()?
                    .join(absolute.file_name()?),
            )
        };
        self.spell(in_real_folder().unwrap_or_else(|| path.into()))
    }

    fn spell(&self, path: PathBuf) -> String {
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

    /// The command by which a person grants what the pin of `name` does not.
    pub fn granting_command(&self, name: &str, pin: &Pin, id: &str) -> String {
        let here = std::env::current_dir().unwrap_or_default();
        let shown = |path: &Path| {
            path.strip_prefix(&here)
                .unwrap_or(path)
                .to_string_lossy()
                .into_owned()
        };
        // A folder carries no seal, so a sealed skill must come from its source.
        let mut command = match pin.path.as_ref().filter(|_| pin.signer.is_none()) {
            Some(path) => command_line(&[
                "skillgate",
                "accept",
                "--new",
                &shown(&self.resolve(path)),
                "--name",
                name,
            ]),
            None => command_line(&["skillgate", "update", name]),
        };
        if !self.is_nearest() {
            command += &format!(" --lock {}", command_line(&[shown(&self.file)]));
        }
        format!("{command} --approve {id} --reason WHY")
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

/// `path` with every link followed. Its end need not exist yet.
pub(super) fn resolve_links(path: &Path) -> Result<PathBuf> {
    let mut real = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            real.pop();
            continue;
        }
        real.push(part);
        if real.is_symlink() {
            real = real
                .canonicalize()
                .with_context(|| format!("the link {} leads nowhere; remove it", real.display()))?;
        }
    }
    Ok(real)
}

impl Lockfile {
    /// The lowest format version that is safe for its pins.
    pub fn needed_version(&self) -> u64 {
        match self.skills.values().any(|pin| !pin.withheld.is_empty()) {
            true => WITHHOLDING_VERSION,
            false => SCHEMA_VERSION,
        }
    }
}

/// The lockfile as it is while no other writer can change it.
pub struct Locked<'a> {
    path: &'a LockPath,
    pub lockfile: Lockfile,
    _folder: File,
}

impl Locked<'_> {
    pub fn insert_new(&mut self, name: &str, pin: Pin) -> Result<()> {
        let earlier = self.lockfile.skills.insert(name.into(), pin);
        ensure!(earlier.is_none(), "{name} was pinned meanwhile");
        Ok(())
    }

    pub fn save(&mut self) -> Result<()> {
        self.lockfile.schema_version = self.lockfile.needed_version();
        let text = serde_json::to_string_pretty(&self.lockfile)? + "\n";
        storage::replace(&self.path.file, text.as_bytes()).with_context(|| {
            format!(
                "cannot write {}, which is unchanged",
                self.path.file.display()
            )
        })
    }
}
