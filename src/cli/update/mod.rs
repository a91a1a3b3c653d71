//! `skillgate update`.

mod base;
mod branches;
mod conflicts;
mod on_branch;
mod prospect;
mod report;
mod status;

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use serde_json::json;

pub use self::branches::PREFIX as BRANCH_PREFIX;
use self::branches::{Branches, Proposal};
use self::conflicts::ConflictFlags;
use self::prospect::{Enquiry, Offer, Prospect};
use self::report::Entry;
use self::status::Status;
use super::approval::{ApprovalFlags, typed_without_approvals};
use super::arguments::ReviewFlags;
use super::console_io::{Progress, answer, print};
use super::lock_flag::LockFlag;
use super::pins::change::{PinChange, Place};
use super::pins::content::request_for;
use super::pins::moving::Move;
use super::pins::names::named_pins;
use super::pins::news::remember_checks;
use super::signing;
use super::withdrawn::{heed, ledger_of};
use crate::lock::file::LockPath;
use crate::lock::{Pin, name_for};
use crate::signed::Ledger;
use crate::skill::Skill;
use crate::source::upstream::{self, Answer, Wanted};

#[derive(Args)]
#[command(after_help = "\
Changes of your own are merged in. A version that is held stays out, and the report gives the command that approves it.

Examples:
  skillgate update
  skillgate update invoices --to v2.0.0")]
pub struct Update {
    /// The pins to update [default: every pin that has a source]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Move to this tag, branch or commit, of any age, and follow it from now on
    #[arg(long, value_name = "REF")]
    to: Option<String>,
    /// Take this commit, by its whole id, and go on following the pin's ref
    #[arg(long, value_name = "ID", conflicts_with = "to", requires = "names")]
    commit: Option<String>,
    /// Commit each update on a branch skillgate/NAME, and leave the working tree alone
    #[arg(long, conflicts_with_all = ["check", "user"])]
    branches: bool,
    /// Review and report, and change nothing
    #[arg(long, conflicts_with_all = ["approve", "withhold", "sign"])]
    check: bool,
    #[command(flatten)]
    lock: LockFlag,
    #[command(flatten)]
    conflicts: ConflictFlags,
    #[command(flatten)]
    approvals: ApprovalFlags,
    #[command(flatten)]
    review: ReviewFlags,
}

/// One pin's turn.
struct Turn<'a> {
    lock: &'a LockPath,
    name: &'a str,
    pin: &'a Pin,
    ledger: &'a Ledger,
    review: ReviewFlags,
    branches: Option<&'a Branches<'a>>,
    is_alone: bool,
    json: bool,
}

impl Update {
    pub fn run(self, json: bool) -> Result<u8> {
        let lock = match self.branches {
            true => self.lock.locate()?,
            false => self.lock.open()?,
        };
        let branches = self.branches.then(|| Branches::open(&lock)).transpose()?;
        let pins = self.chosen_pins(&lock)?;
        signing::refresh_imports(&self.review.policy.load(&[])?.review);
        let mut answers = self.fetch(&lock, &pins)?;
        let ledger = ledger_of(&lock, &self.review.policy)?;
        let mut entries = Vec::new();
        for (name, pin) in &pins {
            let mut review = self.review.clone();
            if pins.len() > 1 {
                review.out = review.out.map(|out| out.join(name_for(name)));
            }
            let turn = Turn {
                lock: &lock,
                name,
                pin,
                ledger: &ledger,
                review,
                branches: branches.as_ref(),
                is_alone: pins.len() == 1,
                json,
            };
            let entry = self.take_turn(&turn, answers.remove(name.as_str()));
            let entry = entry.unwrap_or_else(|error| Entry::failed(name, error));
            if !json {
                print(&entry.text)?;
            }
            entries.push(entry);
        }
        // A version that was asked for by name says nothing of the newest.
        if !self.names_version() {
            let now = lock.read().unwrap_or_default().skills;
            let checks = pins.keys().zip(&entries).filter_map(|(name, entry)| {
                Some((name.clone(), entry.check(now.get(name)?, self.branches)?))
            });
            remember_checks(&lock, checks.collect());
        }
        let (code, status) = report::overall(&entries);
        if code == 0 && !self.branches {
            self.approvals.ensure_withheld_in(&lock.read()?)?;
        }
        let skills = Vec::from_iter(entries.iter().map(|entry| &entry.document));
        let document = json!({"status": status, "skills": skills});
        answer(json, &document, &report::tally(&entries)).map(|()| code)
    }

    fn names_version(&self) -> bool {
        self.to.is_some() || self.commit.is_some()
    }

    fn chosen_pins(&self, lock: &LockPath) -> Result<BTreeMap<String, Pin>> {
        let mut pins = named_pins(lock, &self.names)?;
        pins.retain(|_, pin| pin.source.is_some() || !self.names.is_empty());
        ensure!(
            !pins.is_empty(),
            "no pin in {} has a source to update from; install skills with `skillgate add`",
            lock.file.display()
        );
        ensure!(
            pins.len() == 1 || !self.conflicts.is_given(),
            "--ours, --theirs and --resolved fit one skill; name it"
        );
        let locations = || {
            pins.values()
                .map(|pin| pin.source.as_ref().map(|it| &it.location))
        };
        let is_one_source = locations().all(|it| Some(it) == locations().next());
        ensure!(
            self.to.is_none() || !self.names.is_empty() || is_one_source,
            "--to names a version of one repository; name the skills that are to move there"
        );
        Ok(pins)
    }

    /// What its source has for each pin that is not paused. A version that is named moves a paused pin too.
    fn fetch<'a>(
        &self,
        lock: &LockPath,
        pins: &'a BTreeMap<String, Pin>,
    ) -> Result<BTreeMap<&'a str, Result<Answer>>> {
        let wanted = match (&self.to, &self.commit) {
            (Some(reference), _) => Wanted::Ref(reference.clone()),
            (_, Some(commit)) => Wanted::Commit(commit.clone()),
            _ => Wanted::Newest {
                min_age_days: self.review.policy.load(&[])?.update.min_age_days.into(),
            },
        };
        let (mut answers, mut asked, mut requests) = (BTreeMap::new(), Vec::new(), Vec::new());
        for (name, pin) in pins {
            if pin.paused && !self.names_version() {
                continue;
            }
            match request_for(lock, name, pin, wanted.clone()) {
                Ok(request) => {
                    asked.push(name.as_str());
                    requests.push(request);
                }
                Err(error) => drop(answers.insert(name.as_str(), Err(error))),
            }
        }
        let (progress, trust) = (Progress::new(), self.review.source.trust());
        let trust = trust.limited_to(&self.review.policy.sources()?);
        let fetched = upstream::fetch(&requests, &trust, &|activity| progress.show(activity));
        answers.extend(asked.into_iter().zip(fetched));
        Ok(answers)
    }

    /// `answer` is what the source said. That of a paused pin was not asked.
    fn take_turn(&self, turn: &Turn, answer: Option<Result<Answer>>) -> Result<Entry> {
        let Turn { name, pin, .. } = *turn;
        let attempt = || -> Result<Entry> {
            let entry = match answer {
                Some(answer) => self.update(turn, answer)?,
                None => Entry::paused(name),
            };
            if entry.status.stays() && !matches!(entry.status, Status::Barred(_)) {
                heed(turn.ledger.admit_pin(name, pin))?;
            }
            Ok(entry)
        };
        let entry = attempt().or_else(|error| Entry::barred_by(name, error))?;
        match turn.branches {
            Some(branches) if entry.has_no_update() && !self.names_version() => {
                Ok(entry.with_branch(branches.withdraw(name, pin)?))
            }
            _ => Ok(entry),
        }
    }

    fn update(&self, turn: &Turn, answer: Result<Answer>) -> Result<Entry> {
        let Turn {
            lock, name, pin, ..
        } = *turn;
        let place = Place::of(lock, pin)?;
        let installed = place.as_ref().and_then(|it| it.content.as_ref());
        let edited = installed.filter(|it| it.digest != pin.sha256);
        if let Some(edited) = edited.filter(|_| !matches!(answer, Ok(Answer::Found(_)))) {
            return Ok(Entry::drifted(name, pin, edited));
        }
        let found = match answer? {
            Answer::Found(found) => found,
            Answer::Gone => match self.to.as_ref().or(self.commit.as_ref()) {
                Some(reference) => {
                    bail!("its source does not have it at {reference}; name another version")
                }
                None => return Ok(Entry::gone(name)),
            },
            Answer::TooYoung => return Ok(Entry::too_young(name)),
        };
        let is_missing = place.is_some() && installed.is_none() && !self.branches;
        // Nobody is to vouch for every pin by signing the updates of some.
        let countersigns =
            self.approvals.sign.is_some() && !self.names.is_empty() && !self.branches;
        let enquiry = Enquiry {
            lock,
            name,
            pin,
            sources: &self.review.policy.sources()?,
            ledger: turn.ledger,
            conflicts: &self.conflicts,
            is_named: self.names_version(),
            needs_review: is_missing || countersigns || self.approvals.answers()?.bear_on(pin),
        };
        let prospect = enquiry.prospect(&found);
        // On a held update's branch the folder has the offered version already, so no edit is at stake.
        let is_offered = |it: &&Skill| matches!(&prospect, Ok(Prospect::Offer(offer)) if offer.new.digest == it.digest);
        if let Some(edited) = edited.filter(|it| self.branches || !is_offered(it)) {
            return Ok(Entry::drifted(name, pin, edited));
        }
        let prospect = match prospect {
            Ok(prospect) => prospect,
            // A newer tag is the way out.
            Err(error) => {
                return Ok(Entry::barred_by(name, error)?.with_news(
                    name,
                    &found,
                    &self.lock.words(),
                ));
            }
        };
        let entry = match prospect {
            Prospect::Current => Entry::current(name),
            Prospect::RolledBack => Entry::rolled_back(name),
            Prospect::Follows(after, content) => self.follow(turn, *after, &content)?,
            Prospect::Conflicts(dispute) => {
                dispute.explain(name, &self.repeated(name), turn.review.out.as_deref())?
            }
            Prospect::Offer(offer) => self.take(turn, *offer, place.as_ref())?,
        };
        Ok(entry.with_news(name, &found, &self.lock.words()))
    }

    fn follow(&self, turn: &Turn, after: Pin, content: &Skill) -> Result<Entry> {
        let (name, before) = (turn.name, turn.pin);
        if let Some(branches) = turn.branches {
            let proposal = Proposal {
                name,
                before,
                after: Some(after),
                content,
                report: None,
                approving: None,
                signed: None,
                is_answered: false,
            };
            let outcome = branches.propose(&proposal, None)?;
            return Ok(Entry::current(name).with_branch(Some(outcome)));
        }
        if !self.check {
            let change = PinChange {
                name,
                before,
                after,
                content,
            };
            change.write(turn.lock, None)?;
        }
        Ok(Entry::current(name))
    }

    fn take(&self, turn: &Turn, offer: Offer, place: Option<&Place>) -> Result<Entry> {
        if let Some(place) = place.filter(|_| !self.check) {
            place
                .writable(turn.lock)
                .context("its files cannot be replaced")?;
        }
        let mut again = self.repeated(turn.name);
        if self.branches {
            again.retain(|word| word != "--branches");
            again.extend(self.flags_for_approver(&offer)?);
        }
        let attempt = Move {
            lock: turn.lock,
            name: turn.name,
            pin: turn.pin,
            old: offer.old,
            new: offer.new,
            upstream: Some(offer.upstream),
            place,
            again: again.iter().map(String::as_str).collect(),
            is_alone: turn.is_alone,
        };
        if let Some(branches) = turn.branches {
            return branches.review(attempt, &turn.review, &self.approvals, &offer.kept);
        }
        let approvals = (!self.check).then_some(&self.approvals);
        let (fate, document) = attempt.attempt(&turn.review, approvals, turn.json)?;
        Ok(Entry::reviewed(fate, document, &offer.kept))
    }

    /// What the command needs besides, when someone runs it later on a held update's branch.
    fn flags_for_approver(&self, offer: &Offer) -> Result<Vec<String>> {
        let mut flags = Vec::new();
        // Upstream may have moved on by then.
        if let Some(commit) = offer
            .upstream
            .commit
            .as_ref()
            .filter(|_| !self.names_version())
        {
            flags.extend(["--commit".into(), commit.clone()]);
        }
        let has_signers = self.review.policy.load(&[])?.review.signers.is_some();
        if has_signers && self.approvals.sign.is_none() {
            flags.extend(["--sign".into(), "KEY".into()]);
        }
        Ok(flags)
    }

    /// The command that updates only `name`, with the flags of this one.
    fn repeated(&self, name: &str) -> Vec<String> {
        let mut words = typed_without_approvals();
        words.retain(|word| word != "--check");
        // A flag's value may be spelled like a pin, so one that is already there stays where it is.
        if self.names != [name] {
            words.retain(|word| !self.names.contains(word));
            words.push(name.into());
        }
        words
    }
}
