//! `skillgate accept` and `skillgate update`: compare afresh, then move the pin to exactly what was tested.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use serde_json::{Value, json};

use super::approval::{ApprovalFlags, approving_command, obstacles, veto};
use super::arguments::ReviewFlags;
use super::console_io::{answer, complain, print};
use super::pins::{DRIFT, LockFlag, describe_drift, existing_pin, keep_content, portable_origin, refuse_drift};
use super::{ERROR, session};
use crate::lock::file::LockPath;
use crate::lock::{Pin, cache, placement, plugins};
use crate::model::text::printable;
use crate::review::outline::ReportKind;
use crate::skill::{Origin, Skill, folder};
use crate::source;

/// One pin, and the version that is offered for it.
struct Move<'a> {
    lock: &'a LockPath,
    name: &'a str,
    pin: &'a Pin,
    old: Skill,
    new: Skill,
    /// The folder to replace, if any.
    place: Option<&'a Path>,
    /// The command that repeats this one, for the suggestion on a HOLD.
    again: Vec<&'a str>,
}

impl Move<'_> {
    /// Returns the exit code and the JSON. Text is printed as it goes, since questions may follow it.
    fn attempt(mut self, review: &ReviewFlags, approvals: Option<&ApprovalFlags>, json: bool) -> Result<(u8, Value)> {
        self.old.provenance.signer = self.pin.signer.clone();
        self.old.provenance.declared = self.pin.declared.clone();
        self.new.name = self.name.into();
        let inputs = [&self.old, &self.new].iter().filter_map(|skill| skill.folder.clone()).collect();
        let mut outcome = session::review(review, ReportKind::Comparison, inputs, |reviewer| {
            Ok(vec![reviewer.compare(&self.old, &self.new)?])
        })?;
        let obstacles = obstacles(&outcome.report, &self.new.digest);
        let is_approved = approvals.is_some_and(|flags| flags.cover(&obstacles));
        if !obstacles.is_empty() && !is_approved && veto(&outcome.report).is_none() {
            outcome.suggest("if you want all of it", approving_command(&self.again, &obstacles));
        }
        outcome.write()?;
        if !json {
            print(&outcome.text())?;
        }
        let mut document = serde_json::to_value(&outcome.report)?;
        document["name"] = self.name.into();
        document["obstacles"] = serde_json::to_value(&obstacles)?;
        let (_, tested) = outcome.pins.pop().context("nothing was reviewed")?;
        let Some(accepted) = approvals.map(|flags| flags.decide(&outcome.report, tested, !json)).transpose()?.flatten()
        else {
            approvals.into_iter().for_each(|flags| flags.warn_of_unused(&obstacles));
            return Ok((outcome.report.status.exit_code(), document));
        };
        self.commit(accepted)?;
        if !json {
            print(&format!("\nACCEPTED  {} is now pinned at {:.12}\n", printable(self.name), self.new.digest))?;
        }
        (document["verdict"], document["status"], document["sha256"]) =
            (document["status"].clone(), "ACCEPTED".into(), self.new.digest.into());
        Ok((0, document))
    }

    fn commit(&self, mut accepted: Pin) -> Result<()> {
        keep_content(&self.new);
        accepted.source = self.new.provenance.origin.as_ref().map(|origin| portable_origin(self.lock, origin));
        let mut guard = self.lock.lock()?;
        let current = guard.lockfile.skills.get_mut(self.name).filter(|current| current.sha256 == self.pin.sha256);
        let current =
            current.with_context(|| format!("the pin of {} moved during the review; run this again", self.name))?;
        *current = current.clone().moved_to(accepted);
        // Each version of a plugin has a folder of its own.
        let copy = self.new.folder.as_deref().and_then(|folder| folder.canonicalize().ok());
        if let Some(copy) = copy.filter(|copy| self.place.is_none() && copy.ancestors().any(plugins::is_cache)) {
            current.path = Some(self.lock.portable(&copy));
        }
        let Some(folder) = self.place else { return guard.save() };
        placement::place(&self.new, folder, || {
            ensure!(
                !folder.exists() || placement::holds(folder, &self.pin.sha256),
                "{} was edited during the review, and was left as it is",
                folder.display()
            );
            guard.save()
        })
    }
}

fn pinned_content(lock: &LockPath, name: &str, pin: &Pin) -> Result<Skill> {
    let in_place = || folder::freeze(&lock.resolve(pin.path.as_ref()?)).ok().filter(|skill| skill.digest == pin.sha256);
    let found = cache::load(name, &pin.sha256).or_else(in_place);
    found.with_context(|| {
        format!("no copy of the pinned version of {name} is at hand; give one to `skillgate accept --old`")
    })
}

/// Compare a new version with its pin, and move the pin if it passes or you approve
#[derive(Args)]
#[command(after_help = "Example:\n  skillgate accept --new .claude/skills/invoices")]
pub struct Accept {
    /// The pinned version [default: the copy that was kept of it]
    #[arg(long, value_name = "SRC")]
    old: Option<String>,
    #[arg(long, value_name = "SRC")]
    new: String,
    /// The pin [default: the new version's folder]
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    approvals: ApprovalFlags,
    #[command(flatten)]
    lock: LockFlag,
    #[command(flatten)]
    review: ReviewFlags,
}

impl Accept {
    pub fn run(self, json: bool) -> Result<u8> {
        let (lock, new) = (self.lock.open()?, self.review.source.open_one(&self.new)?);
        let (name, pin) = existing_pin(&lock, self.name.as_deref(), &new)?;
        let old = match &self.old {
            Some(source) => source::open(source, &self.review.source.baseline_trust())?.freeze_only()?,
            None => pinned_content(&lock, &name, &pin)?,
        };
        if old.digest != pin.sha256 {
            return refuse_drift(&name, &pin, &old, json);
        }
        let typed = super::typed_without_approvals();
        let attempt = Move {
            lock: &lock,
            name: &name,
            pin: &pin,
            old,
            new,
            place: None,
            again: typed.iter().map(String::as_str).collect(),
        };
        let (code, document) = attempt.attempt(&self.review, Some(&self.approvals), json)?;
        answer(json, &document, "").map(|()| code)
    }
}

/// Fetch each pin's source, compare, and on PASS replace the files and move the pin
#[derive(Args)]
#[command(after_help = "Example:\n  skillgate update invoices")]
pub struct Update {
    /// [default: every pin that has a source]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Only report
    #[arg(long, conflicts_with = "approve")]
    check: bool,
    #[command(flatten)]
    approvals: ApprovalFlags,
    #[command(flatten)]
    lock: LockFlag,
    #[command(flatten)]
    review: ReviewFlags,
}

impl Update {
    pub fn run(self, json: bool) -> Result<u8> {
        let lock = self.lock.open()?;
        let mut pins = lock.read()?.skills;
        if let Some(name) = self.names.iter().find(|name| !pins.contains_key(*name)) {
            bail!("{} has no pin named {name}; `skillgate verify` lists them", lock.file.display());
        }
        pins.retain(|name, pin| if self.names.is_empty() { pin.source.is_some() } else { self.names.contains(name) });
        ensure!(
            !pins.is_empty(),
            "no pin in {} has a source to update from; install skills with `skillgate add`",
            lock.file.display()
        );
        let (mut codes, mut documents) = (Vec::new(), Vec::new());
        for (name, pin) in &pins {
            let out = self
                .review
                .out
                .as_ref()
                .map(|out| if pins.len() > 1 { out.join(crate::lock::name_for(name)) } else { out.clone() });
            let (code, document) = self
                .update(&lock, name, pin, &ReviewFlags { out, ..self.review.clone() }, json)
                .unwrap_or_else(|error| {
                    let error = error.context(format!("cannot update {name}"));
                    complain(&error);
                    (ERROR, json!({"name": name, "status": "ERROR", "error": format!("{error:#}")}))
                });
            codes.push(code);
            documents.push(document);
        }
        let (code, status) = [(ERROR, "ERROR"), (DRIFT, "HOLD"), (3, "INCONCLUSIVE")]
            .into_iter()
            .find(|(code, _)| codes.contains(code))
            .unwrap_or((0, "PASS"));
        answer(json, &json!({"status": status, "skills": documents}), "").map(|()| code)
    }

    fn update(&self, lock: &LockPath, name: &str, pin: &Pin, review: &ReviewFlags, json: bool) -> Result<(u8, Value)> {
        let finish = |code, status: &str, text: String| {
            (!json).then(|| print(&text)).transpose().map(|_| (code, json!({"name": name, "status": status})))
        };
        let recorded = pin.source.as_ref().context("its pin has no source; use `skillgate accept --new SRC`")?;
        let place = pin.path.as_ref().map(|path| lock.resolve(path));
        let installed = place.as_deref().filter(|folder| folder.exists()).map(folder::freeze).transpose()?;
        if let Some(edited) = installed.as_ref().filter(|installed| installed.digest != pin.sha256) {
            return finish(
                DRIFT,
                "DRIFT",
                format!(
                    "DRIFT  {} has local edits, and was left as it is\n{}",
                    printable(name),
                    describe_drift(pin, edited).1
                ),
            );
        }
        ensure!(
            !place.as_ref().is_some_and(|folder| folder.join(".git").exists()),
            "its folder is a git checkout; pull there, then use `skillgate accept`"
        );
        // A lockfile can come from someone else, and must not be able to have files written just anywhere.
        let is_within_reach = |folder: &&Path| {
            folder.exists()
                || pin.path.as_ref().is_some_and(|path| {
                    !path.starts_with(['/', '~']) && !path.contains("..") && path.contains("skills/")
                })
        };
        let new = self.fetch(lock, name, recorded)?;
        if new.digest == pin.sha256 && (installed.is_some() || place.is_none()) {
            return finish(0, "MATCH", format!("MATCH  {} is up to date\n", printable(name)));
        }
        let old = if new.digest == pin.sha256 { new.clone() } else { pinned_content(lock, name, pin)? };
        let typed = super::typed_without_approvals();
        let again = typed
            .iter()
            .map(String::as_str)
            .filter(|word| *word != "--check" && !self.names.iter().any(|name| name == word))
            .chain([name])
            .collect();
        let attempt = Move { lock, name, pin, old, new, place: place.as_deref().filter(is_within_reach), again };
        attempt.attempt(review, (!self.check).then_some(&self.approvals), json)
    }

    fn fetch(&self, lock: &LockPath, name: &str, recorded: &Origin) -> Result<Skill> {
        let location =
            recorded.local_path().map_or(recorded.location.clone(), |path| lock.resolve(path).to_string_lossy().into());
        let origin = Origin { location, commit: None, ..recorded.clone() };
        let collection = source::open_origin(&origin, &recorded.location, &self.review.source.trust())?;
        let is_it = |member: &&crate::skill::collection::Member| {
            Some(&member.path) == recorded.path.as_ref() || member.name == name
        };
        let mut skill = collection
            .members
            .iter()
            .find(is_it)
            .map_or_else(|| collection.freeze_only(), |member| collection.freeze(member))?;
        skill.provenance.origin.get_or_insert(origin);
        Ok(skill)
    }
}
