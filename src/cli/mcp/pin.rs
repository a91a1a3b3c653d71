//! `skillgate mcp pin`.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::{Args, value_parser};
use serde_json::{Value, json};

use super::confine::Order;
use super::status::pin_command;
use crate::answers::MIN_DIGEST_DIGITS;
use crate::cli::arguments::PolicyFlag;
use crate::cli::console_io::{answer, ask, can_ask, print, warn};
use crate::cli::exit_codes::DRIFT;
use crate::cli::lock_flag::LockFlag;
use crate::cli::signing::{OwnReview, along_with};
use crate::cli::withdrawn::{heed, ledger_as_kept};
use crate::lock::file::LockPath;
use crate::lock::servers::{ServerChange, ServerPin};
use crate::lock::{self, Approval};
use crate::mcp::{Change, Generation};
use crate::model::text::{excerpt, printable};
use crate::model::{Pattern, short_hash};
use crate::served::{self, Code, Link};
use crate::signed::{Ledger, Review};

const MAX_SHOWN_CHARACTERS: usize = 4000;

/// Start a server confined, and record its code, its reach and what it offers
#[derive(Args)]
#[command(after_help = "\
Pinning again shows what changed, and exits 2 until what is new is approved.

Example:
  skillgate mcp pin sums --allow env.read:LEDGER_API_KEY -- python3 server.py")]
pub struct Pin {
    /// A name for the server
    name: String,
    /// What starts the server, after `--`
    #[arg(last = true, required = true)]
    command: Vec<String>,
    /// Grant this too, from now on, such as net.egress:api.example.com, env.read:NAME or fs.read:~/data
    #[arg(long, value_name = "EFFECT")]
    allow: Vec<Pattern>,
    /// Show the server this folder read-only, from now on, such as a virtual environment outside the project
    #[arg(long, value_name = "PATH")]
    mount: Vec<PathBuf>,
    /// Say yes to all that has changed; give the digest that the HOLD showed
    #[arg(long, value_name = "DIGEST")]
    approve: Option<String>,
    /// Why you accept it; it goes into the lockfile
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// Write a review that is signed with this SSH key into skills.reviews
    #[arg(long, value_name = "KEY")]
    sign: Option<PathBuf>,
    /// How long the server has to list what it offers
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = value_parser!(u32).range(1..))]
    timeout: u32,
    #[command(flatten)]
    policy: PolicyFlag,
    #[command(flatten)]
    lock: LockFlag,
}

impl Pin {
    pub fn run(self, json: bool) -> Result<u8> {
        let name = &self.name;
        ensure!(
            lock::is_valid_name(name),
            "the name {name:?} must be 1 to 100 letters or digits, `.`, `_` or `-`, starting with a letter or a digit"
        );
        let lock = self.lock.open()?;
        let ledger = ledger_as_kept(&lock, &self.policy)?;
        let recorded = lock.read()?.servers.remove(name);
        // Nobody approved what an edited pin says, so all is new.
        let old = recorded.clone().map(|it| {
            if it.sha256 == it.digest() {
                it
            } else {
                ServerPin::default()
            }
        });
        let new = self
            .examine(&lock, old.as_ref())
            .with_context(|| format!("cannot pin {name}"))?;
        heed(ledger.admit_server(name, &new.sha256))?;
        let changes = new.changes_from(old.as_ref().unwrap_or(&ServerPin::default()));
        let mut text = String::from_iter(changes.iter().map(describe));
        let is_unchanged = old
            .as_ref()
            .is_some_and(|it| it.sha256 == new.sha256 && changes.is_empty());
        let mut is_held = old.is_some() && changes.iter().any(ServerChange::needs_approval);
        if let Some(digest) = &self.approve {
            is_held = digest.len() < MIN_DIGEST_DIGITS || !new.sha256.starts_with(digest);
            if is_held {
                warn(&format!(
                    "--approve {digest} is not the digest of the server as it is now"
                ));
            }
        } else if is_held && !json && can_ask() {
            print(&std::mem::take(&mut text))?;
            is_held = !ask("Approve all of this? [y/N]")?.eq_ignore_ascii_case("y");
        }
        let status = match (is_held, is_unchanged) {
            (true, _) => "HOLD",
            (_, true) => "MATCH",
            _ => "PINNED",
        };
        text += &format!("{status}  {name}  {:.MIN_DIGEST_DIGITS$}\n", new.sha256);
        if is_held {
            text += &format!("  {}\n", printable(&self.approving_command(&lock, &new)));
        } else {
            let review = self.sign(&ledger, &new, old.as_ref())?;
            text.extend(review.as_ref().map(|it| format!("SIGNED  {}\n", it.path())));
            along_with(review.as_ref(), &lock, || match is_unchanged {
                true => Ok(()),
                false => self.save(&lock, recorded.as_ref(), new.clone()),
            })?;
        }
        let document =
            json!({"status": status, "name": name, "sha256": new.sha256, "changes": changes});
        answer(json, &document, &text).map(|()| if is_held { DRIFT } else { 0 })
    }

    /// The pin of the server as it is now.
    fn examine(&self, lock: &LockPath, old: Option<&ServerPin>) -> Result<ServerPin> {
        let here = std::env::current_dir()?;
        let mut pin = ServerPin {
            accepted_at: format!("{:.3}", jiff::Timestamp::now()),
            reason: self.reason.clone(),
            command: served::spelled(lock, &self.command),
            folder: Some(lock.portable(&here))
                .filter(|it| !it.is_empty())
                .unwrap_or(".".into()),
            allowed: old.map(|it| it.allowed.clone()).unwrap_or_default(),
            mounts: old.map(|it| it.mounts.clone()).unwrap_or_default(),
            ..ServerPin::default()
        };
        pin.allowed.extend(self.allow.iter().cloned());
        pin.allowed.sort_by_key(ToString::to_string);
        pin.allowed.dedup();
        for mount in self.mount.iter().map(|it| lock.portable(it)) {
            if !pin.mounts.contains(&mount) {
                pin.mounts.push(mount);
            }
        }
        let mounts = Vec::from_iter(pin.mounts.iter().map(|it| lock.resolve(it)));
        let mut code = Code::named_by(&self.command, &here, lock, &mounts)?;
        code.disarm_bytecode()?;
        pin.dependencies = code.fetch()?;
        if code.digests.is_empty() && pin.dependencies.is_empty() {
            warn(
                "the command names no file or package, so its code can change without the pin noticing",
            );
        }
        (pin.code, pin.surface) = (code.digests.clone(), code.surface());
        let mut order = Order::new(
            &self.name,
            &self.command,
            (&pin, &code),
            lock,
            self.policy.locate(),
        );
        // New code must not use its new reach before anybody has approved that.
        order
            .surface
            .retain(|it| old.is_none_or(|old| old.surface.contains(it)));

        let (patience, started) = (Duration::from_secs(self.timeout.into()), Instant::now());
        let first = served::list(
            Link::start(&mut order.command()?)?,
            Generation::Handshake,
            patience,
        )?;
        if first.generation == Generation::Handshake {
            // A server of the older generation may fail in any way here, or be silent.
            let server = Link::start(order.command()?.stderr(Stdio::null()))?;
            let patience = patience.min(3 * started.elapsed() + Duration::from_secs(3));
            let second = served::list(server, Generation::Stateless, patience).ok();
            pin.stateless_offer = second.map(|it| it.offer).filter(|it| *it != first.offer);
        }
        pin.offer = first.offer;
        pin.sha256 = pin.digest();
        Ok(pin)
    }

    fn approving_command(&self, lock: &LockPath, new: &ServerPin) -> String {
        let mut flags = self.lock.words();
        let allowed = self.allow.iter().map(|it| ("--allow", it.to_string()));
        let paths = (self.mount.iter().map(|it| ("--mount", it)))
            .chain(self.policy.policy.iter().map(|it| ("--policy", it)))
            .chain(self.sign.iter().map(|it| ("--sign", it)));
        let given = allowed.chain(paths.map(|(flag, path)| (flag, path.to_string_lossy().into())));
        let approval = [
            ("--approve", new.sha256[..MIN_DIGEST_DIGITS].into()),
            ("--reason", "WHY".into()),
        ];
        flags.extend(
            given
                .chain(approval)
                .flat_map(|(flag, value)| [flag.into(), value]),
        );
        pin_command(lock, &self.name, &flags, &new.command)
    }

    /// The digest stands for all of the pin, so a review of it approves all.
    fn sign(
        &self,
        ledger: &Ledger,
        new: &ServerPin,
        old: Option<&ServerPin>,
    ) -> Result<Option<OwnReview>> {
        let approved = new
            .changes_from(&ServerPin::default())
            .into_iter()
            .map(|it| Approval {
                id: short_hash(format!("{}{}", new.sha256, it.what)),
                what: it.what,
                decision: None,
            });
        let review = Review {
            name: self.name.clone(),
            digest: new.sha256.clone(),
            from: old
                .map(|it| it.sha256.clone())
                .filter(|it| !it.is_empty() && *it != new.sha256),
            approved: approved.collect(),
            reason: self.reason.clone(),
            ..Review::default()
        };
        OwnReview::sign(ledger, self.sign.as_deref(), review, &[])
    }

    fn save(&self, lock: &LockPath, old: Option<&ServerPin>, new: ServerPin) -> Result<()> {
        let mut guard = lock.lock()?;
        let replaced = guard.lockfile.servers.insert(self.name.clone(), new);
        ensure!(
            replaced.as_ref() == old,
            "{} was pinned meanwhile; run this again",
            self.name
        );
        guard.save()
    }
}

/// A person approves the very text that the model will read, so each member that differs is shown.
fn describe(
    ServerChange {
        change,
        what,
        old,
        new,
    }: &ServerChange,
) -> String {
    let sign = match change {
        Change::Added => '+',
        Change::Changed => '~',
        Change::Removed => return format!("- {}\n", printable(&excerpt(what, 200))),
    };
    let mut text = format!("{sign} {}\n", printable(&excerpt(what, 200)));
    for (label, value, other) in [("was ", old, new), ("", new, old)] {
        let members = match value {
            None => Vec::new(),
            Some(Value::Object(members)) => {
                let differs = |(key, value): &(&String, &Value)| {
                    *key != "name"
                        && other
                            .as_ref()
                            .is_none_or(|other| other.get(key) != Some(value))
                };
                Vec::from_iter(
                    members
                        .iter()
                        .filter(differs)
                        .map(|(key, value)| format!("{key}: {value}")),
                )
            }
            Some(value) => vec![value.as_str().map_or(value.to_string(), Into::into)],
        };
        for member in members {
            let is_cut = member.chars().count() > MAX_SHOWN_CHARACTERS;
            let rest = if is_cut { " (--json has the rest)" } else { "" };
            text += &format!(
                "    {label}{}{rest}\n",
                printable(&excerpt(&member, MAX_SHOWN_CHARACTERS))
            );
        }
    }
    text
}
