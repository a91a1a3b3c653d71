//! `skillgate verify`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use console::style;
use serde::Serialize;

use super::arguments::{AdvisoriesFlag, PolicyFlag, SourceFlags};
use super::console_io::{answer, warn};
use super::exit_codes::DRIFT;
use super::mcp::status::of_servers;
use super::pins::{LockFlag, PinsByPath, describe_drift, warn_of};
use super::withdrawn::{heed, ledger_as_kept};
use super::{pin_packages, plugin_pins};
use crate::advisories::Outcome;
use crate::lock::condition::is_kept_by_agent;
use crate::lock::drift::Difference;
use crate::lock::file::LockPath;
use crate::lock::plugins::{Installed, Survey};
use crate::lock::{self, Lockfile, Pin, installed, notices};
use crate::model::text::{command_line, printable};
use crate::model::{Bar, Finding, Status};
use crate::parallel;
use crate::signed::Ledger;
use crate::skill::{Skill, folder};

/// Check that skills are what was pinned
#[derive(Args)]
#[command(after_help = "Example:\n  skillgate verify")]
pub struct Verify {
    /// One skill [default: every pin, and every skill of the project]
    #[arg(long, value_name = "SRC")]
    skill: Option<String>,
    /// The pin [default: the skill's folder]
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    lock: LockFlag,
    #[command(flatten)]
    policy: PolicyFlag,
    #[command(flatten)]
    source: SourceFlags,
    #[command(flatten)]
    advisories: AdvisoriesFlag,
}

const ADVISORY: &str = "ADVISORY";
const INCONCLUSIVE: &str = "INCONCLUSIVE";

#[derive(Default, Serialize)]
pub struct Entry {
    pub name: String,
    pub status: &'static str,
    pub path: Option<String>,
    sha256: Option<String>,
    differences: Vec<Difference>,
    /// Who withdrew it, and why.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    advisories: Vec<Finding>,
    /// Why its packages could not all be looked up.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    uncertainties: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    #[serde(skip)]
    detail: String,
    #[serde(skip)]
    pub is_plugin: bool,
}

impl Entry {
    /// Any other status than MATCH stays.
    fn advise(&mut self, outcome: Outcome) {
        for finding in &outcome.findings {
            let said = finding.evidence.first().map_or("", |it| &it.detail);
            let note = finding.remark.as_ref().filter(|_| !finding.blocking);
            let note = note.map_or(String::new(), |why| format!(" (a note: {why})"));
            self.detail += &format!(
                "  {}\n",
                printable(&format!("{}: {said}{note}", finding.target))
            );
        }
        for sentence in outcome.doubts.iter().chain(&outcome.warnings) {
            self.detail += &format!("  {}\n", printable(sentence));
        }
        self.status = match self.status {
            "MATCH" if outcome.findings.iter().any(|it| it.blocking) => ADVISORY,
            "MATCH" if !outcome.doubts.is_empty() => INCONCLUSIVE,
            other => other,
        };
        (self.advisories, self.uncertainties, self.warnings) =
            (outcome.findings, outcome.doubts, outcome.warnings);
    }

    /// A withdrawal of the pin or of what the folder holds outweighs all else.
    fn hold_to(&mut self, ledger: &Ledger, pin: Option<&Pin>) {
        let found = self.sha256.clone();
        let other = Vec::from_iter(found.filter(|it| pin.is_none_or(|pin| pin.sha256 != *it)));
        let of_pin = pin.map_or(Ok(()), |pin| heed(ledger.admit_pin(&self.name, pin)));
        if of_pin.is_err() {
            // It would advise a return to the pinned version.
            self.detail.clear();
        }
        if let Err(barred) = of_pin.and_then(|()| heed(ledger.admit_offer(&self.name, &other))) {
            self.status = barred.bar.status();
            self.detail = format!("  {}\n{}", printable(&barred.explanation), self.detail);
            self.reason = Some(barred.explanation);
        }
    }
}

fn judge(pin: Option<&Pin>, lock: &LockPath, name: String, skill: &Skill) -> Entry {
    let is_plugin = skill.provenance.plugin.is_some();
    let (status, differences, detail) = match pin.filter(|it| it.plugin.is_some() == is_plugin) {
        None => {
            let mut assess = vec!["skillgate", "assess", &skill.source];
            assess.extend(is_plugin.then_some("--whole"));
            let next = printable(&command_line(&assess)).to_string();
            ("UNPINNED", Vec::new(), format!("  {next}\n"))
        }
        Some(pin) if pin.sha256 == skill.digest => ("MATCH", Vec::new(), String::new()),
        Some(pin) => {
            let (differences, text) = describe_drift(pin, skill);
            let update = plugin_pins::describe_update(lock, pin, skill).unwrap_or_default();
            let accept = ["accept", "--new", &skill.source, "--name", &name];
            let is_behind = pin.was_once(&skill.digest)
                && !skill.folder.as_deref().is_none_or(is_kept_by_agent);
            let sync = ["sync", &name];
            let next = plugin_pins::command(lock, if is_behind { &sync } else { &accept });
            ("DRIFT", differences, format!("{update}{text}  {next}\n"))
        }
    };
    Entry {
        name,
        status,
        path: skill.folder.as_deref().map(|folder| lock.portable(folder)),
        sha256: Some(skill.digest.clone()),
        differences,
        detail,
        is_plugin,
        ..Entry::default()
    }
}

fn judge_plugins(
    survey: Survey,
    lockfile: &Lockfile,
    lock: &LockPath,
    here: &Path,
) -> Result<Vec<Entry>> {
    let pinned = survey.pinned.into_iter().map(|(it, name)| (it, Some(name)));
    let all: Vec<_> = pinned
        .chain(survey.unpinned.into_iter().map(|it| (it, None)))
        .collect();
    let check = |(found, name): &(Installed, Option<String>)| {
        let pin = name.as_ref().map(|name| &lockfile.skills[name]);
        let shown = found.folder.strip_prefix(here).unwrap_or(&found.folder);
        let whole = found
            .clone()
            .spelled(&Path::new(".").join(shown))
            .freeze(pin)?;
        let name = name.clone().unwrap_or_else(|| lock::name_for(&whole.name));
        Ok(judge(pin, lock, name, &whole))
    };
    parallel::try_map(&all, skillgate_runner::usable_cpus().len(), check)
}

impl Verify {
    pub fn run(self, json: bool) -> Result<u8> {
        let lock = self.lock.open()?;
        let lockfile = lock.read()?;
        let mut entries = match &self.skill {
            Some(source) => {
                let (chosen, skill) =
                    self.source
                        .open_for_pin(&lock, self.name.as_deref(), source)?;
                let name = PinsByPath::of(&lockfile).name_for(&lock, chosen.as_deref(), &skill)?;
                plugin_pins::warn_if_part(&lock, &skill);
                let pin = lockfile.skills.get(&name);
                let skill = skill.in_form_of(pin.map_or("", |pin| &pin.sha256));
                vec![judge(pin, &lock, name, &skill)]
            }
            None => {
                let mut all = judge_all(&lockfile, &lock, self.lock.user)?;
                all.retain(|entry| self.name.as_ref().is_none_or(|name| entry.name == *name));
                all
            }
        };
        let ledger = ledger_as_kept(&lock, &self.policy)?;
        for entry in &mut entries {
            entry.hold_to(&ledger, lockfile.skills.get(&entry.name));
        }
        if let Some(feed) = self.advisories.feed() {
            let policy = self.policy.load(&[])?;
            let look_up = |entry: &Entry| {
                let pin = lockfile.skills.get(&entry.name)?;
                Some(pin_packages::advisories(
                    &feed,
                    &policy,
                    &lock,
                    &entry.name,
                    pin,
                ))
            };
            let outcomes = parallel::map(&entries, skillgate_runner::usable_cpus().len(), look_up);
            for (entry, outcome) in entries.iter_mut().zip(outcomes) {
                entry.advise(outcome.unwrap_or_default());
            }
        }
        let notices = match self.skill {
            Some(_) => Vec::new(),
            None => notices::find(&lock, &lockfile),
        };
        notices.iter().for_each(warn_of);
        self.warn_of_revoked_seals(&lockfile);
        let servers = match self.skill {
            Some(_) => Vec::new(),
            None => of_servers(&lock, &lockfile, &ledger, self.name.as_deref()),
        };
        ensure!(
            !entries.is_empty() || !servers.is_empty(),
            "there is no such pin or skill to verify for {}; make pins with `skillgate pin`",
            lock.file.display()
        );
        let statuses = entries.iter().map(|entry| entry.status);
        let statuses = Vec::from_iter(statuses.chain(servers.iter().map(|it| it.status)));
        let all_among = |allowed: &[&str]| statuses.iter().all(|it| allowed.contains(it));
        let line = |entry: &Entry| {
            let status = style(format!("{:8}", entry.status));
            format!(
                "{}  {}\n{}",
                if entry.status == "MATCH" {
                    status.green()
                } else {
                    status.red().bold()
                },
                printable(&entry.name),
                entry.detail
            )
        };
        let status = match entries.iter().any(|entry| entry.reason.is_some())
            || statuses.contains(&Bar::Revoked.status())
        {
            true => Bar::Revoked.status(),
            false if all_among(&["MATCH"]) => "MATCH",
            false if all_among(&["MATCH", INCONCLUSIVE]) => INCONCLUSIVE,
            false if all_among(&["MATCH", INCONCLUSIVE, ADVISORY]) => ADVISORY,
            false => "DRIFT",
        };
        let document = serde_json::json!({"status": status, "skills": entries, "servers": servers, "notices": notices});
        let of_servers = servers.iter().map(|it| it.text(8, &self.lock.words()));
        answer(
            json,
            &document,
            &entries
                .iter()
                .map(line)
                .chain(of_servers)
                .collect::<String>(),
        )
        .map(|()| match status {
            "MATCH" => 0,
            INCONCLUSIVE => Status::Inconclusive.exit_code(),
            _ => DRIFT,
        })
    }

    /// The content was reviewed whoever sealed it, so its pin stands.
    fn warn_of_revoked_seals(&self, lockfile: &Lockfile) {
        let pins = lockfile.skills.iter();
        let sealed =
            Vec::from_iter(pins.filter_map(|(name, pin)| Some((name, pin.signer.as_ref()?))));
        if sealed.is_empty() {
            return;
        }
        let store = match self.source.trust().load_store() {
            Ok(store) => store,
            Err(error) => return warn(&format!("cannot tell which keys are revoked: {error:#}")),
        };
        for (name, signer) in sealed.iter().filter(|(_, it)| store.has_revoked(it)) {
            warn(&format!(
                "{name} was sealed by a key that is now revoked ({signer}); review it again with `skillgate assess`"
            ));
        }
    }
}

/// Every pin and every installed skill, held to the withdrawals.
pub fn everything(
    lockfile: &Lockfile,
    lock: &LockPath,
    of_user: bool,
    ledger: &Ledger,
) -> Result<Vec<Entry>> {
    let mut entries = judge_all(lockfile, lock, of_user)?;
    for entry in &mut entries {
        entry.hold_to(ledger, lockfile.skills.get(&entry.name));
    }
    Ok(entries)
}

fn judge_all(lockfile: &Lockfile, lock: &LockPath, of_user: bool) -> Result<Vec<Entry>> {
    let survey = plugin_pins::survey(lock, lockfile);
    let pinned = lockfile
        .skills
        .values()
        .filter(|pin| pin.plugin.is_none())
        .filter_map(|pin| lock.resolve(pin.path.as_ref()?).canonicalize().ok());
    let folders: BTreeSet<PathBuf> = pinned
        .chain(survey.outside(if of_user {
            installed::of_user()
        } else {
            installed::in_project(&lock.project())
        }))
        .collect();
    let (here, by_path) = (std::env::current_dir()?, PinsByPath::of(lockfile));
    let check = |path: &PathBuf| -> Result<Vec<Entry>> {
        let skill = folder::freeze(&pathdiff::diff_paths(path, &here).unwrap_or(path.clone()))?;
        let first = by_path.name_for(lock, None, &skill)?;
        // One folder may be pinned under several names.
        let others = by_path.at(&lock.portable(path)).iter().skip(1).cloned();
        Ok([first]
            .into_iter()
            .chain(others)
            .map(|name| judge(lockfile.skills.get(&name), lock, name, &skill))
            .collect())
    };
    let judged = parallel::try_map(
        &Vec::from_iter(folders),
        skillgate_runner::usable_cpus().len(),
        check,
    )?;
    let mut entries: Vec<_> = judged.into_iter().flatten().collect();
    entries.extend(judge_plugins(survey, lockfile, lock, &here)?);
    let found: BTreeSet<_> = entries.iter().map(|entry| entry.name.clone()).collect();
    for (name, pin) in lockfile
        .skills
        .iter()
        .filter(|(name, _)| !found.contains(*name))
    {
        let detail = pin.path.as_ref().map_or(
            "  the pin names no folder; give one with --skill\n".into(),
            |path| {
                format!(
                    "  {} is gone\n  {}\n",
                    printable(path),
                    plugin_pins::command(lock, &["sync", name])
                )
            },
        );
        entries.push(Entry {
            name: name.clone(),
            status: "MISSING",
            path: pin.path.clone(),
            detail,
            ..Entry::default()
        });
    }
    entries.sort_by(|left, right| left.name.cmp(&right.name));
    Ok(entries)
}
