//! `skillgate add`: assess, ask, pin, place.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;

use super::approval::{obstacles, typed_without_approvals, veto};
use super::arguments::ReviewFlags;
use super::console_io::{self, answer, ask, can_ask, confirm, inform, print};
use super::exit_codes::DRIFT;
use super::pins::{LockFlag, keep_content, pin_name, portable_origin};
use super::session;
use crate::lock::file::LockPath;
use crate::lock::{Pin, installed, placement};
use crate::model::text::{command_line, enumerate, printable, printable_path};
use crate::model::{Severity, Status};
use crate::review::Report;
use crate::review::outline::ReportKind;
use crate::skill::collection::{Collection, Member};
use crate::skill::{Origin, OriginKind, Skill};

/// Assess a skill, then pin it and put it where your agent finds it
#[derive(Args)]
#[command(after_help = "Example:\n  skillgate add anthropics/skills --only pdf")]
pub struct Add {
    /// A folder, an archive, GIT-URL[#REF[:PATH]] or OWNER/REPO
    #[arg(value_name = "SRC")]
    source: String,
    /// Which of the source's skills; give it once for each, or '*' for all
    #[arg(long, visible_alias = "skill", value_name = "NAME")]
    only: Vec<String>,
    /// The name of the folder and the pin [default: the skill's own]
    #[arg(long)]
    name: Option<String>,
    /// The agent's folder of skills [default: the one that the project has, else .claude/skills]
    #[arg(long, value_name = "DIR")]
    into: Option<PathBuf>,
    /// Approve whatever the assessment finds, without asking
    #[arg(long, short)]
    yes: bool,
    /// After approval, run this installer with `sh -c` instead of placing the files
    #[arg(long, value_name = "COMMAND", conflicts_with = "into")]
    then: Option<String>,
    #[command(flatten)]
    lock: LockFlag,
    #[command(flatten)]
    review: ReviewFlags,
}

fn needs_decision(report: &Report) -> bool {
    report.status != Status::Pass
        || report
            .findings
            .iter()
            .any(|finding| finding.severity >= Severity::Medium)
}

impl Add {
    pub fn run(self, json: bool) -> Result<u8> {
        let (lock, collection) = (self.lock.open()?, self.review.source.open(&self.source)?);
        let mut skills = Vec::new();
        for member in self.choose(&collection, !json)? {
            skills.push(collection.freeze(member)?);
        }
        let into = match &self.into {
            Some(folder) => folder.clone(),
            None => installed::default_folder(&lock.project()),
        };
        self.give_free_names(&mut skills, &lock, &into)?;
        let inputs = skills
            .iter()
            .filter_map(|skill| skill.folder.clone())
            .collect();
        let mut outcome =
            session::review(&self.review, ReportKind::Assessment, inputs, |reviewer| {
                skills
                    .iter()
                    .map(|skill| reviewer.assess(skill, &[]))
                    .collect()
            })?;
        if needs_decision(&outcome.report) && !self.yes {
            let typed = command_line(&typed_without_approvals());
            outcome.suggest("if you want all of it", format!("{typed} --yes"));
        }
        outcome.write()?;
        if !json {
            print(&outcome.text())?;
        }
        let mut document = serde_json::to_value(&outcome.report)?;
        if !self.may_add(&outcome.report, !json)? {
            (document["verdict"], document["status"]) = (document["status"].clone(), "HOLD".into());
            let text = match outcome.report.status {
                Status::Pass => {
                    "\nHOLD  Nothing was added. No finding is of high risk, but the medium ones need your yes.\n"
                }
                _ => "\nNothing was added: there is reach to decide on.\n",
            };
            return answer(json, &document, text).map(|()| DRIFT);
        }
        let mut text = String::new();
        for (skill, (_, pin)) in skills.iter().zip(&outcome.pins) {
            let folder = self.then.is_none().then(|| into.join(&skill.name));
            self.install(
                &lock,
                skill,
                self.describe(&lock, skill, pin, &outcome.report),
                folder.as_deref(),
            )?;
            text += &folder.map_or(format!("\nPINNED  {}\n", skill.name), |folder| {
                format!("\nINSTALLED  {}\n", printable_path(&folder))
            });
        }
        if let Some(command) = &self.then {
            hand_over(command, &lock, &skills)?;
        }
        (document["verdict"], document["status"]) =
            (document["status"].clone(), "INSTALLED".into());
        answer(json, &document, &text).map(|()| 0)
    }

    fn give_free_names(&self, skills: &mut [Skill], lock: &LockPath, into: &Path) -> Result<()> {
        ensure!(
            self.name.is_none() || skills.len() == 1,
            "--name fits one skill; choose it with --only"
        );
        let pinned = lock.read()?.skills;
        for skill in skills {
            skill.name = pin_name(self.name.as_deref(), skill)?;
            ensure!(
                !pinned.contains_key(&skill.name),
                "{} is already pinned; use `skillgate update`, or choose another --name",
                skill.name
            );
            let folder = into.join(&skill.name);
            ensure!(
                self.then.is_some() || folder.symlink_metadata().is_err(),
                "{} exists; pin it with `skillgate pin --all`, or choose another --name",
                folder.display()
            );
        }
        Ok(())
    }

    fn may_add(&self, report: &Report, may_ask: bool) -> Result<bool> {
        if let Some(veto) = veto(report) {
            console_io::warn(&veto);
            return Ok(false);
        }
        if self.yes || !needs_decision(report) {
            return Ok(true);
        }
        Ok(may_ask && can_ask() && confirm(&format!("Add {}?", printable(&report.subject())))?)
    }

    fn choose<'a>(&self, collection: &'a Collection, may_ask: bool) -> Result<Vec<&'a Member>> {
        let offered: Vec<_> = collection.skills().collect();
        let names = || enumerate(offered.iter().map(|member| &member.name), 40);
        let mut wanted = self.only.clone();
        if wanted.is_empty() && offered.len() != 1 {
            ensure!(
                may_ask && can_ask() && !offered.is_empty(),
                "{} holds {} skills; choose with --only NAME: {}",
                self.source,
                offered.len(),
                names()
            );
            (1..)
                .zip(&offered)
                .for_each(|(number, member)| inform(&format!("{number:4}  {}", member.name)));
            let by_number = |word: &str| {
                word.parse::<usize>()
                    .ok()
                    .and_then(|number| offered.get(number.wrapping_sub(1)))
                    .map_or(word.into(), |member| member.name.clone())
            };
            wanted = ask("Which? Give numbers or names:")?
                .split([' ', ','])
                .filter(|word| !word.is_empty())
                .map(by_number)
                .collect();
            ensure!(!wanted.is_empty(), "nothing was chosen");
        }
        let is_named = |member: &Member, name: &String| {
            name == "*" || *name == member.name || *name == member.path
        };
        if let Some(name) = wanted
            .iter()
            .find(|name| !offered.iter().any(|member| is_named(member, name)))
        {
            bail!("{} holds no skill {name}; it has {}", self.source, names());
        }
        Ok(offered
            .iter()
            .copied()
            .filter(|member| wanted.is_empty() || wanted.iter().any(|name| is_named(member, name)))
            .collect())
    }

    fn describe(&self, lock: &LockPath, skill: &Skill, tested: &Pin, report: &Report) -> Pin {
        let own = Report {
            findings: report
                .findings
                .iter()
                .filter(|finding| finding.skill == skill.name)
                .cloned()
                .collect(),
            uncertainties: report.uncertainties.clone(),
            ..Report::default()
        };
        let approvals = obstacles(&own, &skill.digest);
        let origin = skill
            .provenance
            .origin
            .clone()
            .unwrap_or_else(|| Origin::local(OriginKind::Folder, &skill.source));
        Pin {
            basis: if approvals.is_empty() {
                "assessment-pass"
            } else {
                "approved"
            }
            .into(),
            reason: (!approvals.is_empty()).then(|| {
                if self.yes {
                    "added with --yes"
                } else {
                    "approved when it was added"
                }
                .into()
            }),
            source: Some(portable_origin(lock, &origin)),
            approvals,
            ..tested.clone()
        }
    }

    fn install(
        &self,
        lock: &LockPath,
        skill: &Skill,
        mut pin: Pin,
        folder: Option<&Path>,
    ) -> Result<()> {
        keep_content(skill);
        let mut guard = lock.lock()?;
        if let Some(parent) = folder.and_then(|folder| folder.parent()) {
            std::fs::create_dir_all(parent).with_context(|| {
                format!("cannot create {}; choose another --into", parent.display())
            })?;
            pin.path = Some(lock.portable(&parent.canonicalize()?.join(&skill.name)));
        }
        ensure!(
            guard
                .lockfile
                .skills
                .insert(skill.name.clone(), pin)
                .is_none(),
            "{} was pinned meanwhile",
            skill.name
        );
        folder.map_or_else(
            || guard.save(),
            |folder| placement::place(skill, folder, || guard.save()),
        )
    }
}

/// Runs another installer, and says so if what it put in place is not what was assessed.
fn hand_over(command: &str, lock: &LockPath, skills: &[Skill]) -> Result<()> {
    let status = Command::new("sh")
        .args(["-c", command])
        .stdout(std::io::stderr())
        .status()
        .context("cannot start sh")?;
    let (mut guard, found) = (lock.lock()?, installed::in_project(&lock.project()));
    for skill in skills {
        let folder = found.iter().find(|folder| folder.ends_with(&skill.name));
        if folder.is_some_and(|folder| !placement::holds(folder, &skill.digest)) {
            console_io::warn(&format!(
                "the installer placed other content for {} than was assessed; `skillgate verify` shows how",
                skill.name
            ));
        }
        guard
            .lockfile
            .skills
            .get_mut(&skill.name)
            .into_iter()
            .for_each(|pin| pin.path = folder.map(|folder| lock.portable(folder)));
        if !status.success() && folder.is_none() {
            guard.lockfile.skills.remove(&skill.name);
        }
    }
    guard.save()?;
    ensure!(status.success(), "the installer failed ({status})");
    Ok(())
}
