//! `skillgate sync`: makes the folders what the lockfile says, and never the other way round.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clap::Args;

use super::arguments::{PolicyFlag, SourceFlags};
use super::console_io::Progress;
use super::lock_flag::LockFlag;
use super::pins::content::keep_content;
use super::pins::content::{ensure_source_allowed, offered_content, request_for};
use super::pins::names::named_pins;
use super::pins::results::{PinResult, Status, report};
use super::signing;
use super::withdrawn::heed;
use crate::lock::condition::{Condition, is_kept_by_agent};
use crate::lock::file::LockPath;
use crate::lock::links::{Link, LinkState};
use crate::lock::{Pin, cache, placement};
use crate::parallel;
use crate::signed::Ledger;
use crate::skill::Skill;
use crate::source::upstream::{self, Answer, Request, Wanted};

#[derive(Args)]
#[command(after_help = "The lockfile is never written.\n\nExample:\n  skillgate sync")]
pub struct Sync {
    /// The pins to restore [default: every pin]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Also replace folders with edits that were not accepted
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    lock: LockFlag,
    #[command(flatten)]
    policy: PolicyFlag,
    #[command(flatten)]
    source: SourceFlags,
}

/// A folder that is to be given its pinned content.
struct Job<'a> {
    name: &'a str,
    pin: &'a Pin,
    folder: PathBuf,
    found: Condition,
}

enum Plan<'a> {
    Settled(PinResult),
    Place(Box<Job<'a>>),
}

impl Sync {
    pub fn run(self, json: bool) -> Result<u8> {
        let lock = self.lock.open()?;
        ensure!(
            lock.file.exists(),
            "there is no {}; `skillgate add` makes one, and --lock names another",
            lock.file.display()
        );
        let policy = self.policy.load(&[])?;
        signing::refresh_imports(&policy.review);
        let pins = Vec::from_iter(named_pins(&lock, &self.names)?);
        let ledger = Ledger::open(lock.folder(), &policy.review);
        let sources = policy.sources;
        let (progress, threads) = (Progress::new(), skillgate_runner::usable_cpus().len());
        let plans = parallel::map(&Vec::from_iter(&pins), threads, |&(name, pin)| {
            progress.show(&format!("checking {name}"));
            let plan = heed(ledger.admit_pin(name, pin))
                .map_err(Into::into)
                .and_then(|()| ensure_source_allowed(&lock, pin, &sources))
                .and_then(|()| self.plan(&lock, name, pin));
            plan.unwrap_or_else(|error| Plan::Settled(PinResult::failed(name, pin, &error)))
        });

        let (mut results, mut to_fetch) = (Vec::new(), Vec::new());
        let finish = |job: &Job, content: Result<Skill>| {
            progress.show(&format!("placing {}", job.name));
            let placed = content.and_then(|content| self.place(&lock, job, &content));
            placed.unwrap_or_else(|error| PinResult::failed(job.name, job.pin, &error))
        };
        for plan in plans {
            match plan {
                Plan::Settled(result) => results.push(result),
                Plan::Place(job) => match cache::load(job.name, &job.pin.sha256) {
                    Some(content) => results.push(finish(&job, Ok(content))),
                    None => match job.request(&lock) {
                        Ok(request) => to_fetch.push((job, request)),
                        Err(error) => results.push(finish(&job, Err(error))),
                    },
                },
            }
        }
        let (jobs, requests): (Vec<_>, Vec<_>) = to_fetch.into_iter().unzip();
        let trust = self.source.trust().limited_to(&sources);
        let answers = upstream::fetch(&requests, &trust, &|it| progress.show(it));
        for (job, answer) in jobs.iter().zip(answers) {
            results.push(finish(job, job.pinned_content_in(answer)));
        }
        progress.clear();
        report(results, Status::Match, json)
    }

    fn plan<'a>(&self, lock: &LockPath, name: &'a str, pin: &'a Pin) -> Result<Plan<'a>> {
        let result = |status| PinResult::new(name, pin, status);
        let Some(path) = &pin.path else {
            return Ok(Plan::Settled(
                result(Status::Skipped).noting("the pin names no folder"),
            ));
        };
        let place = lock.resolve(path);
        let found =
            Condition::of(pin, &place).or_else(|error| lock.writable(path).and(Err(error)))?;
        if let Condition::Pinned(content) = &found {
            keep_content(content);
            let mut result = result(Status::Match);
            self.restore_links(lock, pin, &place.canonicalize()?, &mut result)?;
            return Ok(Plan::Settled(result));
        }
        ensure!(
            !is_kept_by_agent(&place),
            "an agent installs and updates it, and has not the pinned version now; `skillgate verify --user` says how to go on"
        );
        let folder = lock.writable(path)?;
        Ok(match &found {
            Condition::Edited(edited) if !self.force => {
                Plan::Settled(PinResult::edited(lock, name, pin, edited))
            }
            _ => Plan::Place(Box::new(Job {
                name,
                pin,
                folder,
                found,
            })),
        })
    }

    fn place(&self, lock: &LockPath, job: &Job, content: &Skill) -> Result<PinResult> {
        let guard = lock.lock()?;
        let mut result = PinResult::new(job.name, job.pin, Status::Restored);
        placement::place(content, &job.folder, || {
            let digest = |condition: &Condition| condition.content().map(|it| it.digest.clone());
            // Another pin may have put another folder or a link in its way.
            let folder = lock.writable(job.pin.path.as_deref().unwrap_or_default())?;
            let now = Condition::of(job.pin, &folder)?;
            ensure!(
                guard.lockfile.skills.get(job.name) == Some(job.pin)
                    && folder == job.folder
                    && (digest(&now) == digest(&job.found) || matches!(now, Condition::Pinned(_))),
                "it or its pin changed meanwhile, and was left as it is; run this again"
            );
            if let Condition::Earlier(earlier) = &now {
                keep_content(earlier);
            }
            if !matches!(now, Condition::Pinned(_)) {
                result.save(job.pin, Ok(now), self.force)?;
            }
            // While the staged copy is there, a kill leaves the rest for the next command to finish.
            if let Err(error) = self.restore_links(lock, job.pin, &job.folder, &mut result) {
                result.fail(&error);
            }
            Ok(())
        })?;
        Ok(result)
    }

    fn restore_links(
        &self,
        lock: &LockPath,
        pin: &Pin,
        folder: &Path,
        result: &mut PinResult,
    ) -> Result<()> {
        for path in &pin.links {
            let link = Link::new(lock, path, folder)?;
            let obstacle = match link.state() {
                LinkState::Right => continue,
                LinkState::Absent => None,
                LinkState::Elsewhere if self.force => None,
                LinkState::Elsewhere => Some("leads elsewhere; --force replaces it"),
                LinkState::Taken => Some("is no link; move it away"),
            };
            if let Some(obstacle) = obstacle {
                result.note(Status::Drift, format!("{path} {obstacle}"));
                continue;
            }
            // An agent would load whatever the link leads to.
            lock.writable(pin.path.as_deref().unwrap_or_default())?;
            link.make()?;
            result.note(Status::Restored, format!("linked {path}"));
        }
        Ok(())
    }
}

impl Job<'_> {
    fn request(&self, lock: &LockPath) -> Result<Request> {
        ensure!(
            self.pin.source.is_some(),
            "its pin has no source, and this machine has no copy; commit its folder, or copy it from a machine that has it"
        );
        request_for(lock, self.name, self.pin, Wanted::Recorded)
    }

    fn pinned_content_in(&self, answer: Result<Answer>) -> Result<Skill> {
        match offered_content(answer) {
            Ok(content) if content.digest == self.pin.sha256 => {
                keep_content(&content);
                Ok(content)
            }
            _ if self.pin.has_local_changes() => bail!(
                "it was accepted with local changes, which its source lacks and this machine has no copy of; commit its folder, or copy it from a machine that has it"
            ),
            Ok(content) => bail!(
                "its source has other content ({:.12}) than was pinned ({:.12}); copy its folder from a machine that has it, or remove the skill and add it anew",
                content.digest,
                self.pin.sha256
            ),
            Err(error) => Err(error),
        }
    }
}
