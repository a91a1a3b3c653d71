//! `skillgate outdated`.

use anyhow::Result;
use clap::Args;
use console::{Alignment, measure_text_width, pad_str};
use serde::Serialize;
use serde_json::json;

use super::arguments::PolicyFlag;
use super::console_io::{Progress, answer, complain};
use super::exit_codes::{DRIFT, ERROR};
use super::lock_flag::LockFlag;
use super::pins::content::request_for;
use super::pins::names::named_pins;
use super::pins::news::remember_checks;
use super::withdrawn::{heed, ledger_as_kept};
use crate::lock::Pin;
use crate::lock::news::{Check, News};
use crate::model::Barred;
use crate::model::text::{command_line, printable};
use crate::signed::Ledger;
use crate::source::Trust;
use crate::source::upstream::{self, Answer, Change, Found, Request, Wanted, abbreviated};

#[derive(Args)]
#[command(after_help = "Example:\n  skillgate outdated")]
pub struct Outdated {
    /// The pins to ask about [default: every pin that has a source]
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    #[command(flatten)]
    lock: LockFlag,
    #[command(flatten)]
    policy: PolicyFlag,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum Standing {
    #[default]
    Current,
    Behind,
    Moved,
    Gone,
    Paused,
    Revoked,
    NotAllowed,
    Error,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    name: String,
    status: Standing,
    /// A tag or a commit, as is `latest`. Only git has either.
    current: Option<String>,
    latest: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    moved_to: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    too_young: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    rolled_back: bool,
    /// The newest version was withdrawn.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    withdrawn: bool,
    /// Who withdrew the pinned version, and why.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    /// What takes `latest`.
    #[serde(skip_serializing_if = "Option::is_none")]
    command: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    /// It is paused, and would be behind otherwise.
    #[serde(skip)]
    is_held_back: bool,
}

impl Outdated {
    pub fn run(self, json: bool) -> Result<u8> {
        let lock = self.lock.locate()?;
        let mut pins = named_pins(&lock, &self.names)?;
        pins.retain(|_, pin| pin.source.is_some() || !self.names.is_empty());
        let policy = self.policy.load(&[])?;
        let min_age_days = policy.update.min_age_days.into();
        let trust = Trust::default().limited_to(&policy.sources);
        let ledger = ledger_as_kept(&lock, &self.policy)?;
        let mut requests = Vec::new();
        for (name, pin) in &pins {
            let request = request_for(&lock, name, pin, Wanted::Newest { min_age_days });
            requests.push(request.map_err(|error| error.context(name.clone()))?);
        }
        let progress = Progress::new();
        let answers = upstream::survey(&requests, &trust, &|it| progress.show(it));
        let mut entries = Vec::new();
        for ((pin, request), answer) in pins.values().zip(&requests).zip(answers) {
            entries.push(self.entry(pin, request, answer, &trust, &ledger));
        }
        progress.clear();
        let checks = entries.iter().zip(pins.values());
        remember_checks(
            &lock,
            checks.filter_map(|(it, pin)| it.check(pin)).collect(),
        );
        let is_barred = entries
            .iter()
            .any(|it| matches!(it.status, Standing::NotAllowed | Standing::Revoked));
        let mut code = if is_barred { DRIFT } else { 0 };
        for entry in entries.iter().filter(|it| it.status == Standing::Error) {
            let cause = entry.error.as_deref().unwrap_or_default();
            complain(&anyhow::anyhow!("cannot check {}: {cause}", entry.name));
            code = ERROR;
        }
        let text = match entries.is_empty() {
            true => "No pin has a source; `skillgate add` records one.\n".into(),
            false => table(&entries),
        };
        answer(json, &json!({"skills": entries}), &text).map(|()| code)
    }

    fn entry(
        &self,
        pin: &Pin,
        request: &Request,
        answer: Result<Answer>,
        trust: &Trust,
        ledger: &Ledger,
    ) -> Entry {
        let mut entry = Entry {
            name: request.name.clone(),
            current: request.origin.commit.clone(),
            ..Entry::default()
        };
        let outcome = answer.and_then(|answer| match answer {
            Answer::Found(found) => self.compare(pin, request, &found, trust, ledger, &mut entry),
            Answer::Gone => Ok(Standing::Gone),
            Answer::TooYoung => {
                entry.too_young = Some(request.origin.revision().into());
                Ok(Standing::Current)
            }
        });
        entry.status = outcome.unwrap_or_else(|error| {
            entry.error = Some(format!("{error:#}"));
            Barred::behind(&error).map_or(Standing::Error, |_| Standing::NotAllowed)
        });
        if pin.paused {
            entry.is_held_back = entry.command.take().is_some();
            entry.status = Standing::Paused;
        }
        if let Err(barred) = heed(ledger.admit_pin(&request.name, pin)) {
            (entry.status, entry.reason) = (Standing::Revoked, Some(barred.explanation));
        }
        entry
    }

    /// Fills in what `found` tells.
    fn compare(
        &self,
        pin: &Pin,
        request: &Request,
        found: &Found,
        trust: &Trust,
        ledger: &Ledger,
        entry: &mut Entry,
    ) -> Result<Standing> {
        let offer = offer_to(pin, request, found, ledger)?;
        entry.latest = found.origin.commit.clone();
        if offer == Offer::Nothing && found.tag.is_some() {
            (entry.current, entry.latest) = (found.tag.clone(), found.tag.clone());
        }
        entry.too_young = found.too_young.clone();
        entry.moved_to = found.moved_from.as_ref().map(|_| found.origin.place());
        let mut words = vec!["skillgate", "update", &request.name];
        let mut offers = vec![offer];
        if let Some(tag) = &found.newer_tag {
            offers.push(offer_of_tag(pin, request, tag, trust, ledger)?);
            entry.latest = Some(tag.clone());
            words.extend(["--to", tag]);
        }
        entry.rolled_back = offers.contains(&Offer::RolledBack);
        entry.withdrawn = offers.contains(&Offer::Withdrawn);
        let standing = match offers.contains(&Offer::New) {
            _ if found.moved_from.is_some() && !offer.is_passed_over() => Standing::Moved,
            true => Standing::Behind,
            false => return Ok(Standing::Current),
        };
        let mut flags = self.lock.words();
        if let Some(file) = &self.policy.policy {
            flags.extend(["--policy".into(), file.to_string_lossy().into()]);
        }
        words.extend(flags.iter().map(String::as_str));
        entry.command = Some(command_line(&words));
        Ok(standing)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Offer {
    Nothing,
    New,
    RolledBack,
    Withdrawn,
}

impl Offer {
    fn is_passed_over(self) -> bool {
        matches!(self, Offer::RolledBack | Offer::Withdrawn)
    }
}

fn takes_any_content(pin: &Pin, ledger: &Ledger) -> bool {
    pin.rolled_back.is_empty() && !ledger.has_withdrawals()
}

/// Content is read only where git's ids do not settle it.
fn offer_to(pin: &Pin, request: &Request, found: &Found, ledger: &Ledger) -> Result<Offer> {
    match found.change {
        Change::Same => return Ok(Offer::Nothing),
        Change::Different if takes_any_content(pin, ledger) => return Ok(Offer::New),
        _ => {}
    }
    let digest = found.freeze()?.digest;
    Ok(if pin.rolled_back.contains(&digest) {
        Offer::RolledBack
    } else if digest == request.digest && found.moved_submodules.is_empty() {
        Offer::Nothing
    } else if ledger.admit_offer(&request.name, &[digest]).is_err() {
        Offer::Withdrawn
    } else {
        Offer::New
    })
}

/// A newer tag is news even if the skill is the same in it.
fn offer_of_tag(
    pin: &Pin,
    request: &Request,
    tag: &str,
    trust: &Trust,
    ledger: &Ledger,
) -> Result<Offer> {
    if takes_any_content(pin, ledger) {
        return Ok(Offer::New);
    }
    let at_tag = Request {
        wanted: Wanted::Ref(tag.into()),
        ..request.clone()
    };
    match upstream::survey(&[at_tag], trust, &|_| {}).remove(0)? {
        Answer::Found(found) => {
            let offer = offer_to(pin, request, &found, ledger)?;
            Ok(if offer.is_passed_over() {
                offer
            } else {
                Offer::New
            })
        }
        _ => Ok(Offer::New),
    }
}

fn table(entries: &[Entry]) -> String {
    let names = Vec::from_iter(entries.iter().map(|entry| printable(&entry.name)));
    let width = names.iter().map(|name| measure_text_width(name)).max();
    let mut text = String::new();
    for (entry, name) in entries.iter().zip(&names) {
        let status = json!(entry.status);
        let status = status.as_str().unwrap_or_default();
        let name = pad_str(name, width.unwrap_or(0), Alignment::Left, None);
        let line = format!(
            "{status:8} {name}  {}",
            printable(&entry.remarks().join("; "))
        );
        text += line.trim_end();
        text.push('\n');
    }
    text
}

impl Entry {
    /// `None` if the source gave no answer.
    fn check(&self, pin: &Pin) -> Option<(String, Check)> {
        let news = match self.command.is_some() || self.is_held_back {
            true => News::Behind,
            false => News::Current,
        };
        let check = Check::new(pin, news, self.latest.clone());
        self.error.is_none().then(|| (self.name.clone(), check))
    }

    fn remarks(&self) -> Vec<String> {
        let [current, latest, too_young] =
            [&self.current, &self.latest, &self.too_young].map(|it| it.as_deref().map(abbreviated));
        let mut remarks = Vec::new();
        match (self.status, current, latest) {
            (Standing::NotAllowed, ..) => remarks.extend(self.error.clone()),
            (Standing::Gone, ..) => {
                remarks.push("no longer in its source; it stays installed".into())
            }
            (_, Some(current), Some(latest)) if self.command.is_some() || self.is_held_back => {
                remarks.push(format!("{current} -> {latest}"));
            }
            (_, current, _) => remarks.extend(current.map(String::from)),
        }
        if let Some(folder) = self.moved_to.as_deref() {
            let folder = if folder.is_empty() { "the top" } else { folder };
            remarks.push(format!("now in {folder}"));
        }
        remarks.extend(too_young.map(|it| format!("{it} is younger than min_age_days")));
        if self.rolled_back {
            remarks.push("the newest version was rolled back".into());
        }
        if self.withdrawn {
            remarks.push("the newest version was withdrawn".into());
        }
        remarks.extend(self.reason.clone());
        remarks.extend(self.command.clone());
        remarks
    }
}
