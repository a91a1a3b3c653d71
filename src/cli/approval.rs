//! The flags that answer a review, and what the user is told of their answers.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;

use super::console_io::warn;
use crate::answers::{Agenda, Answer, Answers, MIN_DIGEST_DIGITS};
use crate::lock::file::LockPath;
use crate::lock::withheld::Withheld;
use crate::lock::{Approval, Lockfile, Pin};
use crate::model::Kind;
use crate::model::text::{command_line, printable};
use crate::skill::without_credentials;

#[derive(Args)]
#[command(next_help_heading = "Answers")]
pub struct ApprovalFlags {
    /// Grant the decision or finding with this ID from the report. The version's digest grants all but secret files
    #[arg(long, value_name = "ID|DIGEST", requires = "reason")]
    approve: Vec<String>,
    /// Take the version, and refuse the reach of this decision or finding until it is approved
    #[arg(long, value_name = "ID")]
    withhold: Vec<String>,
    /// Why you answer so; it goes into the lockfile
    #[arg(long, value_name = "TEXT")]
    pub reason: Option<String>,
    /// Write the answers into skills.reviews, signed with this SSH key; for one in ssh-agent, give its .pub file
    #[arg(long, value_name = "KEY")]
    pub sign: Option<PathBuf>,
}

impl ApprovalFlags {
    pub fn is_given(&self) -> bool {
        !self.approve.is_empty() || !self.withhold.is_empty()
    }

    pub fn answers(&self) -> Result<Answers> {
        ensure!(
            self.approve.is_empty() || self.reason.as_ref().is_none_or(|it| !it.trim().is_empty()),
            "an approval needs a reason; nothing was changed"
        );
        let mut answers = Answers::default();
        for (ids, answer) in [
            (&self.approve, Answer::Approve),
            (&self.withhold, Answer::Withhold),
        ] {
            ids.iter().try_for_each(|id| answers.give(id, answer))?;
        }
        Ok(answers)
    }

    /// For a command that moves several pins, and knows only at its end whether an id was of none of them.
    pub fn ensure_withheld_in(&self, lockfile: &Lockfile) -> Result<()> {
        for id in &self.withhold {
            let mut pins = lockfile.skills.values();
            ensure!(
                pins.any(|pin| pin.withholds(&id.to_ascii_lowercase())),
                "--withhold {id} withheld nothing; give an id from a review, or from a pin's `approvals`"
            );
        }
        Ok(())
    }
}

/// `start` with an approval of each question that is neither withheld whole nor answered by a signed review.
pub fn approving_command(
    start: &[impl AsRef<str>],
    answers: &Answers,
    agendas: &[Agenda],
) -> String {
    let mut command = command_line(start);
    for question in agendas.iter().flat_map(Agenda::all_questions) {
        let mut items = question.items.iter();
        if question.items.iter().any(|it| answers.is_borrowed(it)) {
            // The decision's id would also approve what a signer withheld.
            let is_left = |it: &&Approval| {
                !answers.is_borrowed(it) && answers.to(it) != Some(Answer::Withhold)
            };
            command.extend(
                items
                    .filter(is_left)
                    .map(|it| format!(" --approve {}", it.id)),
            );
        } else if !answers.withholds(&question.id)
            && items.any(|it| answers.to(it) != Some(Answer::Withhold))
        {
            command += &format!(" --approve {}", question.id);
        }
    }
    command + " --reason WHY"
}

pub fn warn_of_veto(agenda: &Agenda) {
    if let Some(denied) = agenda.veto {
        warn(&format!(
            "{}, which no approval overrides; change the policy to accept this",
            denied.explanation()
        ));
    }
}

pub fn warn_of_strays(answers: &Answers, agendas: &[Agenda]) {
    for (id, answer) in answers.strays(agendas) {
        let is_short_digest = agendas.iter().any(|it| it.digest.starts_with(id));
        warn(&match answer {
            Answer::Approve if is_short_digest => {
                format!(
                    "--approve {id} is too short for a digest; give {MIN_DIGEST_DIGITS} digits or more"
                )
            }
            Answer::Approve => format!("--approve {id} {NAMES_NOTHING}"),
            Answer::Withhold => format!("--withhold {id} {NAMES_NOTHING}"),
        });
    }
}

const NAMES_NOTHING: &str = "names nothing in this review; ids change with the skill's content";

/// A mistyped `--withhold` must not end in a grant of what it was meant to refuse.
pub fn ensure_withholdings_fit(answers: &Answers, agendas: &[Agenda]) -> Result<()> {
    for (id, answer) in answers.strays(agendas) {
        ensure!(
            answer == Answer::Approve,
            "--withhold {id} {NAMES_NOTHING}. Nothing was changed"
        );
    }
    Ok(())
}

fn is_beyond_a_run(kind: Kind) -> bool {
    matches!(kind, Kind::CodeOpaque | Kind::PkgUse | Kind::NetRecipient)
}

/// What the pin of `name` does not grant, and the command that grants it.
pub fn describe_limits(lock: &LockPath, name: &str, pin: &Pin) -> String {
    let mut text = String::new();
    let whole = Withheld::in_whole_grants(pin);
    for entry in &pin.withheld {
        text += &format!("  withheld     {}  {}\n", entry.id, printable(&entry.what));
        if entry.effect().is_some_and(|it| is_beyond_a_run(it.kind)) {
            text += "               `run` cannot refuse this itself; withhold the host or the program that it needs\n";
        }
        let is_wider =
            |reach: &String| *reach != entry.what && pin.surface.iter().any(|it| it == reach);
        let bans = whole.bans().iter().filter(|ban| ban.entry == *entry);
        for reach in bans.map(|ban| ban.reach.to_string()).filter(is_wider) {
            text += &format!(
                "               so `run` refuses all of {}\n",
                printable(&reach)
            );
        }
    }
    for entry in &pin.ungranted {
        text += &format!(
            "  not granted  {}  {}, a secret file\n",
            entry.id,
            printable(&entry.what)
        );
    }
    if !text.is_empty() {
        text += &format!(
            "  To grant one: {}\n",
            printable(&lock.granting_command(name, pin, "ID"))
        );
    }
    text
}

/// The command line as it was typed, without what a repeat of it must give anew.
pub fn typed_without_approvals() -> Vec<String> {
    let (mut typed, mut words) = (
        vec!["skillgate".to_owned()],
        std::env::args_os()
            .skip(1)
            .map(|word| word.to_string_lossy().into_owned()),
    );
    while let Some(word) = words.next() {
        match word.split('=').next() {
            Some("--approve" | "--reason" | "--out") if !word.contains('=') => drop(words.next()),
            Some("--approve" | "--reason" | "--out" | "--json") => {}
            _ => typed.push(without_credentials(&word)),
        }
    }
    typed
}
