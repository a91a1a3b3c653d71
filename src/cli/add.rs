//! `skillgate add`: assess, ask, pin, place.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use clap::builder::Resettable;

use super::approval::{
    ApprovalFlags, approving_command, describe_limits, ensure_withholdings_fit,
    typed_without_approvals, warn_of_strays, warn_of_veto,
};
use super::arguments::ReviewFlags;
use super::console_io::{self, answer, ask, can_ask, inform, print};
use super::exit_codes::DRIFT;
use super::interview::Interview;
use super::pins::{LockFlag, keep_content, pin_name, portable_origin};
use super::session;
use crate::answers::{Agenda, Answers};
use crate::lock::file::LockPath;
use crate::lock::{Pin, installed, placement};
use crate::model::Status;
use crate::model::text::{enumerate, printable_path};
use crate::review::outline::ReportKind;
use crate::skill::collection::{Collection, Member};
use crate::skill::{Origin, OriginKind, Skill};

/// Assess a skill, then pin it and put it where your agent finds it
#[derive(Args)]
#[command(after_help = "Example:\n  skillgate add anthropics/skills --only pdf")]
#[command(mut_arg("approve", |flag| flag.requires(Resettable::Reset)))]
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
    /// Approve whatever the assessment finds, without asking; it grants no secret file
    #[arg(long, short)]
    yes: bool,
    /// After approval, run this installer with `sh -c` instead of placing the files
    #[arg(long, value_name = "COMMAND", conflicts_with = "into")]
    then: Option<String>,
    #[command(flatten)]
    approvals: ApprovalFlags,
    #[command(flatten)]
    lock: LockFlag,
    #[command(flatten)]
    review: ReviewFlags,
}

impl Add {
    pub fn run(self, json: bool) -> Result<u8> {
        let mut given = self.approvals.answers()?;
        given.approves_any_content = self.yes;
        let (lock, collection) = (
            self.lock.open()?,
            self.review.source.open_to_copy(&self.source)?,
        );
        let (chosen, mut skills) = (self.choose(&collection, !json)?, Vec::new());
        collection.prepare(chosen.iter().copied())?;
        for member in chosen {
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
        let mut doubts = Vec::new();
        let mut outcome =
            session::review(&self.review, ReportKind::Assessment, inputs, |reviewer| {
                let reviews = skills.iter().map(|skill| reviewer.assess(skill, &[]));
                let reviews = reviews.collect::<Result<Vec<_>>>()?;
                doubts.extend(reviews.iter().map(|it| it.report.uncertainties.clone()));
                Ok(reviews)
            })?;
        let (report, tested) = (outcome.report.clone(), outcome.pins.clone());
        let mut agendas = Vec::new();
        for ((name, pin), doubts) in tested.iter().zip(&doubts) {
            agendas.push(Agenda::new(&report, name, pin, doubts));
        }
        let is_denied = agendas.iter().any(|it| it.veto.is_some());
        if !is_denied && agendas.iter().any(|it| !given.suffice_for(it)) {
            let command = approving_command(&typed_without_approvals(), &given, &agendas);
            outcome.suggest("if you want all of it", command);
        }
        outcome.write()?;
        if !json {
            print(&outcome.text())?;
        }
        agendas.iter().for_each(warn_of_veto);

        let (mut accepted, may_ask) = (Vec::new(), !json && !is_denied && can_ask());
        for ((skill, agenda), (_, tested)) in skills.iter().zip(&agendas).zip(&outcome.pins) {
            let interview = Interview {
                report: &report,
                agenda,
                skill,
            };
            if let Some(pin) = self.decide(&interview, tested, &given, may_ask)? {
                accepted.push((skill, self.with_origin(&lock, skill, pin)));
            }
        }
        let is_complete = accepted.len() == skills.len();
        let mut document = serde_json::to_value(&outcome.report)?;
        document["verdict"] = document["status"].clone();
        // Another installer would put a skill that was skipped in place as well.
        if accepted.is_empty() || !is_complete && (!may_ask || self.then.is_some()) {
            warn_of_strays(&given, &agendas);
            document["status"] = "HOLD".into();
            let text = match report.status {
                Status::Pass => {
                    "\nHOLD  Nothing was added. No finding is of high risk, but the medium ones need your yes.\n"
                }
                _ => "\nNothing was added: there is reach to decide on.\n",
            };
            return answer(json, &document, text).map(|()| DRIFT);
        }
        ensure_withholdings_fit(&given, &agendas)?;
        let mut text = String::new();
        for (skill, pin) in accepted {
            let folder = self.then.is_none().then(|| into.join(&skill.name));
            let pin = self.install(&lock, skill, pin, folder.as_deref())?;
            text += &folder.map_or(format!("\nPINNED  {}\n", skill.name), |folder| {
                format!("\nINSTALLED  {}\n", printable_path(&folder))
            });
            text += &describe_limits(&lock, &skill.name, &pin);
        }
        if let Some(command) = &self.then {
            hand_over(command, &lock, &skills)?;
        }
        document["status"] = "INSTALLED".into();
        answer(json, &document, &text).map(|()| if is_complete { 0 } else { DRIFT })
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

    /// The skill's pin, if the flags and then the person at the terminal answer all that it raises.
    fn decide(
        &self,
        interview: &Interview,
        tested: &Pin,
        given: &Answers,
        may_ask: bool,
    ) -> Result<Option<Pin>> {
        let settle = |answers: &Answers| answers.settle(interview.agenda, tested, &Pin::default());
        match settle(given)? {
            None if may_ask => match interview.complete(given.clone())? {
                Some(answers) => settle(&answers),
                None => Ok(None),
            },
            pin => Ok(pin),
        }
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

    fn with_origin(&self, lock: &LockPath, skill: &Skill, mut pin: Pin) -> Pin {
        let local = || Origin::local(OriginKind::Folder, &skill.source);
        let origin = skill.provenance.origin.clone().unwrap_or_else(local);
        pin.source = Some(portable_origin(lock, &origin));
        pin.reason = self.approvals.reason.clone();
        if pin.approvals.is_empty() && pin.withheld.is_empty() {
            pin.basis = "assessment-pass".into();
        } else if self.yes {
            pin.reason.get_or_insert("added with --yes".into());
        } else {
            pin.reason
                .get_or_insert("approved when it was added".into());
        }
        pin
    }

    /// Returns the pin as it was stored.
    fn install(
        &self,
        lock: &LockPath,
        skill: &Skill,
        mut pin: Pin,
        folder: Option<&Path>,
    ) -> Result<Pin> {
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
                .insert(skill.name.clone(), pin.clone())
                .is_none(),
            "{} was pinned meanwhile",
            skill.name
        );
        match folder {
            Some(folder) => placement::place(skill, folder, || guard.save())?,
            None => guard.save()?,
        }
        Ok(pin)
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
