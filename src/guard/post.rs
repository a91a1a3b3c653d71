//! Judges the calls of one MCP server, keeping the lockfile and the policy from one call to the next.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::Value;

use super::event::{Caller, Event};
use super::setting::{Chosen, Setting};
use super::{Guard, records};
use crate::model::Pattern;
use crate::policy;

/// A file that is changed counts at once, and one that newly appears elsewhere after this long.
const KEPT_FOR: Duration = Duration::from_secs(1);

type Stamp = Option<(u64, u64, i64, i64)>;

pub struct Post {
    chosen: Chosen,
    working_folder: PathBuf,
    session: String,
    server: String,
    /// The server's own, which is accepted as a pinned skill's is.
    reach: Vec<Pattern>,
    kept: Option<Kept>,
}

struct Kept {
    setting: Setting,
    stamps: Vec<(PathBuf, Stamp)>,
    since: Instant,
}

fn stamp(file: &PathBuf) -> Stamp {
    let data = std::fs::metadata(file).ok()?;
    Some((data.ino(), data.size(), data.ctime(), data.ctime_nsec()))
}

impl Post {
    pub fn new(server: &str, reach: Vec<Pattern>, chosen: Chosen) -> Result<Self> {
        // A server is not told which conversation a call belongs to, so its whole life counts as one.
        let started = jiff::Timestamp::now().as_second();
        Ok(Post {
            working_folder: std::env::current_dir()?,
            session: format!("mcp-{server}-{}-{started}", std::process::id()),
            server: server.into(),
            kept: None,
            chosen,
            reach,
        })
    }

    /// Returns the entry for the log, which it has also written. A `refusal` blocks the call in every mode.
    pub fn judge(
        &mut self,
        tool: &str,
        arguments: &Value,
        refusal: Option<String>,
    ) -> Result<records::Entry> {
        let mut event = Event {
            agent: Caller::Other,
            session: self.session.clone(),
            started_in: Some(self.working_folder.clone()),
            ..Event::idle_in(&self.working_folder)
        };
        event.read_tool(&format!("mcp__{}__{tool}", self.server), arguments)?;
        let is_current = |kept: &Kept| {
            kept.since.elapsed() < KEPT_FOR
                && kept.stamps.iter().all(|(file, it)| stamp(file) == *it)
        };
        let Kept {
            setting,
            stamps,
            since,
        } = match self.kept.take().filter(is_current) {
            Some(kept) => kept,
            None => self.load(&event)?,
        };
        let mut guard = Guard::with(&event, setting);
        guard.refusals.extend(refusal.map(|reason| ("pin", reason)));
        let entry = guard.judge()?.entry;
        let setting = Setting {
            places: guard.places,
            pins: guard.pins,
            policy: guard.policy,
            policy_file: guard.policy_file,
        };
        self.kept = Some(Kept {
            setting,
            stamps,
            since,
        });
        Ok(entry)
    }

    fn load(&self, event: &Event) -> Result<Kept> {
        let mut setting = Setting::find(event, &self.chosen)?;
        setting
            .policy
            .guard
            .allow
            .extend(self.reach.iter().cloned());
        let usual = setting.pins.project.join(policy::file::FILE_NAME);
        let files = setting.pins.files().map(PathBuf::from);
        let files = files.chain(setting.policy_file.clone()).chain([usual]);
        Ok(Kept {
            stamps: files.map(|file| (file.clone(), stamp(&file))).collect(),
            since: Instant::now(),
            setting,
        })
    }
}
