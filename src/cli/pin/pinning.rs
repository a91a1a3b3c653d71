//! Enters fresh pins into a lockfile, beside those that it has.

use anyhow::{Result, bail};
use serde_json::{Value, json};

use crate::cli::approval::describe_limits;
use crate::cli::pins::advice;
use crate::cli::pins::names::PinsByPath;
use crate::lock::file::LockPath;
use crate::lock::plugins::{Coverage, Installed, Part};
use crate::lock::{self, Lockfile, Pin};
use crate::model::text::printable;
use crate::skill::folder;

const ALREADY: &str = "already pinned; check it with `skillgate verify`";

/// A fresh pin, and the name that it would like.
pub struct Candidate {
    pub name: String,
    pub pin: Pin,
    /// Present for a whole plugin.
    pub plugin: Option<Installed>,
}

/// Why a candidate is not pinned.
struct Kept(String);

/// Adds pins to a lockfile, and notes what it did.
pub struct Pinning<'a> {
    lock: &'a LockPath,
    /// As it was before. A pin there stands even if the content has drifted: only `accept` moves it.
    known: Lockfile,
    by_path: PinsByPath,
    lockfile: &'a mut Lockfile,
    /// The user named the one thing to pin.
    is_chosen: bool,
    pub entries: Vec<Value>,
    pub text: String,
}

impl<'a> Pinning<'a> {
    pub fn new(lock: &'a LockPath, lockfile: &'a mut Lockfile, is_chosen: bool) -> Self {
        Pinning {
            lock,
            known: lockfile.clone(),
            by_path: PinsByPath::of(lockfile),
            lockfile,
            is_chosen,
            entries: Vec::new(),
            text: String::new(),
        }
    }
    pub fn add(&mut self, mut candidate: Candidate) -> Result<()> {
        candidate.name = self
            .by_path
            .pinned_as(&candidate.name)
            .unwrap_or(candidate.name);
        let kept = match candidate.plugin.take() {
            Some(found) => self.make_way(&found, &mut candidate.pin).err(),
            None => self.is_pinned(&candidate).then(|| Kept(ALREADY.into())),
        };
        let Candidate { mut name, pin, .. } = candidate;
        let taken = self.lockfile.skills.get(&name);
        match (kept, taken) {
            (Some(Kept(why)), _) if self.is_chosen => bail!("{name} was not pinned: {why}"),
            (None, Some(_)) if self.is_chosen => bail!(
                "{name} is already pinned in {}; move the pin with `skillgate accept`, or choose another --name",
                self.lock.file.display()
            ),
            (Some(Kept(why)), _) => {
                self.text += &format!("kept    {name} ({why})\n");
                return Ok(());
            }
            (None, Some(twin)) if twin.sha256 == pin.sha256 && pin.plugin.is_none() => {
                return Ok(());
            }
            (None, Some(_)) => name = self.other_name(&name, &pin),
            (None, None) => {}
        }
        let kind = pin.plugin.as_ref().map_or("", |_| " (a whole plugin)");
        self.text += &format!("PINNED  {name} {:.12}{kind}\n", pin.sha256);
        self.text += &describe_limits(self.lock, &name, &pin);
        self.entries.push(json!({
            "name": name,
            "sha256": pin.sha256,
            "signer": pin.signer,
            "ungranted": pin.ungranted,
            "plugin": pin.plugin,
        }));
        self.lockfile.skills.insert(name, pin);
        Ok(())
    }

    fn is_pinned(&self, Candidate { name, pin, .. }: &Candidate) -> bool {
        let named = self.known.skills.get(name);
        let is_placed = |path: &String| !self.by_path.at(path).is_empty();
        !self.is_chosen
            && (named.is_some_and(|it| it.plugin.is_none()) || pin.path.iter().any(is_placed))
    }

    fn other_name(&self, name: &str, pin: &Pin) -> String {
        let marketplace = pin.plugin.as_ref().and_then(|it| it.marketplace.as_ref());
        let qualified = marketplace.map(|it| lock::name_for(&format!("{name}.{it}")));
        let free = qualified.filter(|it| !self.lockfile.skills.contains_key(it));
        free.unwrap_or_else(|| lock::name_for(pin.path.as_deref().unwrap_or_default()))
    }

    /// Folds the pins of a plugin's single skills into `whole`, unless that would trust what has drifted from a pin.
    fn make_way(&mut self, found: &Installed, whole: &mut Pin) -> Result<(), Kept> {
        let (lock, pins) = (self.lock, &self.known.skills);
        let coverage = Coverage { lock, pins };
        if coverage.whole(found).is_some() && !self.is_chosen {
            return Err(Kept(ALREADY.into()));
        }
        let parts = coverage.parts(found);
        for Part { name, folder } in parts.iter().filter(|part| part.folder.exists()) {
            if !folder::freeze(folder).is_ok_and(|skill| skill.digest == pins[name].sha256) {
                let accept = ["accept", "--new", &folder.to_string_lossy(), "--name", name];
                return Err(Kept(format!(
                    "its skill {} is not the pinned version; review that first with: {}",
                    printable(name),
                    advice::command(lock, &accept)
                )));
            }
        }
        for Part { name, .. } in &parts {
            *whole = std::mem::take(whole).absorbing(&pins[name]);
            // A pin that names no folder may serve other copies too.
            if pins[name].path.is_some() && self.lockfile.skills.get(name) == pins.get(name) {
                self.lockfile.skills.remove(name);
                self.text += &format!("folded  {} into its plugin's pin\n", printable(name));
            }
        }
        Ok(())
    }
}
