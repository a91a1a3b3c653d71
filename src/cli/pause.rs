//! `skillgate pause` and `skillgate resume`.

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::console_io::answer;
use super::lock_flag::LockFlag;
use super::pins::names::ensure_pinned;
use crate::model::text::printable;

#[derive(Args)]
#[command(after_help = "Example:\n  skillgate pause invoices")]
pub struct Pause {
    #[command(flatten)]
    pins: NamedPins,
}

#[derive(Args)]
#[command(after_help = "Example:\n  skillgate resume invoices")]
pub struct Resume {
    #[command(flatten)]
    pins: NamedPins,
}

#[derive(Args)]
struct NamedPins {
    /// The names of the pins
    #[arg(value_name = "NAME", required = true)]
    names: Vec<String>,
    #[command(flatten)]
    lock: LockFlag,
}

impl Pause {
    pub fn run(self, json: bool) -> Result<u8> {
        self.pins.set_paused(true, json)
    }
}

impl Resume {
    pub fn run(self, json: bool) -> Result<u8> {
        self.pins.set_paused(false, json)
    }
}

impl NamedPins {
    fn set_paused(&self, paused: bool, json: bool) -> Result<u8> {
        let lock = self.lock.open()?;
        let mut guard = lock.lock()?;
        ensure_pinned(&lock, &guard.lockfile, &self.names)?;
        let status = if paused { "PAUSED" } else { "RESUMED" };
        let (mut skills, mut text, mut any_changed) = (Vec::new(), String::new(), false);
        let pins = guard.lockfile.skills.iter_mut();
        for (name, pin) in pins.filter(|(name, _)| self.names.contains(name)) {
            let changed = std::mem::replace(&mut pin.paused, paused) != paused;
            any_changed |= changed;
            skills.push(json!({"name": name, "status": status, "changed": changed}));
            let remark = match (changed, paused) {
                (true, true) => "stays at its version until `skillgate resume`",
                (true, false) => "follows its source again",
                (false, true) => "was paused already",
                (false, false) => "was not paused",
            };
            text += &format!("{status}  {} {remark}\n", printable(name));
        }
        if any_changed {
            guard.save()?;
        }
        answer(json, &json!({"status": status, "skills": skills}), &text).map(|()| 0)
    }
}
