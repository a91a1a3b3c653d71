//! `skillgate add`: assess, ask, pin, place.

mod choice;
mod destination;
mod installer;
mod plugins;
mod sharing;

use anyhow::{Result, ensure};
use clap::Args;
use clap::builder::Resettable;
use serde_json::json;

use self::destination::{Destination, DestinationFlags};
use super::approval::{
    ApprovalFlags, approving_command, describe_limits, ensure_withholdings_fit,
    typed_without_approvals, warn_of_strays, warn_of_veto,
};
use super::arguments::ReviewFlags;
use super::console_io::{Progress, answer, can_ask, inform, print};
use super::exit_codes::DRIFT;
use super::interview::Interview;
use super::lock_flag::LockFlag;
use super::pins::content::portable_origin;
use super::pins::names::PinsByPath;
use super::session;
use super::signing::{self, OwnReview, describe_reviews};
use super::withdrawn::heed;
use crate::answers::{Agenda, Answers};
use crate::lock::file::{LockPath, Scope};
use crate::lock::{Approval, FILE_NAME, Pin};
use crate::model::Status;
use crate::review::outline::ReportKind;
use crate::signed::{Ledger, Review};
use crate::skill::collection::Collection;
use crate::skill::{Origin, OriginKind, Skill};
use crate::source::plugin;

#[derive(Args)]
#[command(after_help = "\
It shows what the skill can reach, and asks before it installs anything of medium risk or more.

Examples:
  skillgate add anthropics/skills --only pdf
  skillgate add ./invoices --agent claude,codex")]
#[command(mut_arg("approve", |flag| flag.requires(Resettable::Reset)))]
pub struct Add {
    /// A folder, an archive, GIT-URL[#REF[:PATH]], OWNER/REPO, npm:NAME@VERSION or pypi:NAME@VERSION
    #[arg(value_name = "SRC")]
    source: String,
    /// Which of the source's skills; give it once for each, or '*' for all
    #[arg(long, visible_alias = "skill", value_name = "NAME")]
    only: Vec<String>,
    /// Add this plugin whole, from its folder or a marketplace
    #[arg(long, value_name = "NAME", conflicts_with_all = ["only", "then", "spec"])]
    plugin: Option<String>,
    /// The name of the folder and the pin [default: the skill's own]
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    destination: DestinationFlags,
    /// Approve whatever the assessment finds, without asking; it grants no secret file
    #[arg(long, short)]
    yes: bool,
    /// After approval, run this installer with `sh -c` instead of placing the files
    #[arg(long, value_name = "COMMAND", conflicts_with_all = ["into", "agent"])]
    then: Option<String>,
    #[command(flatten)]
    lock: LockFlag,
    #[command(flatten)]
    approvals: ApprovalFlags,
    #[command(flatten)]
    review: ReviewFlags,
}

impl Add {
    pub fn run(self, json: bool) -> Result<u8> {
        let mut given = self.approvals.answers()?;
        given.approves_any_content = self.yes;
        let lock = self.lock.open()?;
        let is_plugin = self.plugin.is_some();
        let destination = self.destination.choose(&lock, self.lock.user, is_plugin)?;
        let policy = self.review.policy.load(&[])?;
        signing::refresh_imports(&policy.review);
        let ledger = Ledger::open(lock.folder(), &policy.review);
        let progress = Progress::new();
        progress.show("fetching the source");
        let sources = self.review.policy.sources()?;
        let collection = self.review.source.open_to_copy(&self.source, &sources)?;
        drop(progress);
        let mut skills = self.freeze(&collection, !json)?;
        let shared = self.give_names(&mut skills, &lock, &destination)?;
        refuse_withdrawn(&lock, &ledger, &skills, &shared)?;
        if skills.is_empty() {
            let (text, linked) = sharing::link(&destination, &shared)?;
            let document = json!({"status": "LINKED", "linked": linked});
            return answer(json, &document, text.trim_start()).map(|()| 0);
        }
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
        for agenda in &agendas {
            signing::consult(&ledger, &mut given, agenda, &Pin::default());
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
                accepted.push((skill, agenda, self.with_origin(&lock, skill, pin)));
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
        // All are signed before any is placed, so that a key that fails changes nothing.
        let (mut signed, mut used) = (Vec::new(), Vec::new());
        for (_, agenda, pin) in &accepted {
            let key = self.approvals.sign.as_deref();
            signed.push(OwnReview::sign(
                &ledger,
                key,
                review_of(agenda, pin),
                &pin.reviews,
            )?);
            used.extend(pin.reviews.clone());
        }
        document["reviews"] = serde_json::to_value(used)?;
        document["signed"] = signed.iter().flatten().map(OwnReview::path).collect();
        let (mut text, linked) = sharing::link(&destination, &shared)?;
        document["linked"] = linked;
        for ((skill, _, pin), own) in accepted.into_iter().zip(&signed) {
            let pin = signing::along_with(own.as_ref(), &lock, || {
                if self.then.is_some() {
                    text += &format!("\nPINNED  {}\n", skill.name);
                    installer::pin_ahead(&lock, skill, pin)
                } else {
                    text += &destination.describe(&skill.name);
                    destination.install(skill, pin)
                }
            })?;
            text += &describe_reviews(&pin.reviews);
            text += &describe_limits(&lock, &skill.name, &pin);
            text.extend(own.iter().map(OwnReview::describe));
        }
        if let Some(command) = &self.then {
            installer::hand_over(command, &lock, self.lock.user, &skills)?;
        }
        if lock.scope == Scope::User && self.lock.chosen()?.is_none() {
            inform(&format!(
                "This project has no lockfile, so the pin is in your own, {}. For one to commit, give --lock {FILE_NAME}",
                lock.file.display()
            ));
        }
        document["status"] = "INSTALLED".into();
        answer(json, &document, &text).map(|()| if is_complete { 0 } else { DRIFT })
    }

    fn freeze(&self, collection: &Collection, may_ask: bool) -> Result<Vec<Skill>> {
        if let Some(name) = &self.plugin {
            let trust = self.review.source.trust();
            let trust = trust.limited_to(&self.review.policy.sources()?);
            return Ok(vec![plugin::take(collection, &self.source, name, &trust)?]);
        }
        plugins::mention_plugins(collection);
        let chosen = choice::choose(collection, &self.source, &self.only, may_ask)?;
        collection.prepare(chosen.iter().copied())?;
        chosen
            .into_iter()
            .map(|member| collection.freeze(member))
            .collect()
    }

    /// Leaves the skills that are new. Returns the names of those that are pinned, and only to be linked for more agents.
    fn give_names(
        &self,
        skills: &mut Vec<Skill>,
        lock: &LockPath,
        destination: &Destination,
    ) -> Result<Vec<String>> {
        ensure!(
            self.name.is_none() || skills.len() == 1,
            "--name fits one skill; choose it with --only"
        );
        let lockfile = lock.read()?;
        let known = PinsByPath::of(&lockfile);
        let mut shared = Vec::new();
        for skill in skills.iter_mut() {
            skill.name = known.own_name(self.name.as_deref(), skill)?;
            let is_its_pin = |pin: &Pin| sharing::follows(pin, &origin_of(lock, skill));
            if destination.names_agents()
                && lockfile.skills.get(&skill.name).is_some_and(is_its_pin)
            {
                shared.push(skill.name.clone());
                continue;
            }
            ensure!(
                !lockfile.skills.contains_key(&skill.name),
                "{} is already pinned; use `skillgate update` or `skillgate sync`, or choose another --name",
                skill.name
            );
            if self.then.is_none() {
                destination.ensure_free(&skill.name)?;
            }
        }
        skills.retain(|skill| !shared.contains(&skill.name));
        Ok(shared)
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

    fn with_origin(&self, lock: &LockPath, skill: &Skill, mut pin: Pin) -> Pin {
        pin.source = Some(origin_of(lock, skill));
        pin.reason = self.approvals.reason.clone();
        if pin.approvals.is_empty() && pin.withheld.is_empty() {
            pin.basis = "assessment-pass".into();
        } else if self.yes {
            pin.reason.get_or_insert("added with --yes".into());
        } else if pin.reviews.is_empty() {
            pin.reason
                .get_or_insert("approved when it was added".into());
        }
        pin
    }
}

/// It names the lesser reach too, which needs a yes in a first version and which the pin does not list.
fn review_of(agenda: &Agenda, pin: &Pin) -> Review {
    let mut review = Review::of(agenda.skill, pin);
    for item in agenda.lesser.iter().flat_map(|question| &question.items) {
        if !review.withholds(item) && !review.approves(item, None) {
            review.approved.push(Approval {
                decision: None,
                ..item.clone()
            });
        }
    }
    review
}

/// `shared` are the pins that are only to be linked.
fn refuse_withdrawn(
    lock: &LockPath,
    ledger: &Ledger,
    skills: &[Skill],
    shared: &[String],
) -> Result<()> {
    for skill in skills {
        heed(ledger.admit_offer(&skill.name, std::slice::from_ref(&skill.digest)))?;
    }
    let pins = lock.read()?.skills;
    for (name, pin) in pins.iter().filter(|(name, _)| shared.contains(name)) {
        heed(ledger.admit_pin(name, pin))?;
    }
    Ok(())
}

fn origin_of(lock: &LockPath, skill: &Skill) -> Origin {
    let local = || Origin::local(OriginKind::Folder, &skill.source);
    portable_origin(lock, &skill.provenance.origin.clone().unwrap_or_else(local))
}
