//! `skillgate install-policy`: a review of what OpenClaw is about to install.

mod protocol;

use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde_json::{Value, json};
use skillgate_runner::{Node, Tree};

use self::protocol::{Decision, Reply, Request, Stage};
use super::arguments::ReviewFlags;
use super::console_io::answer;
use super::lock_flag::LockFlag;
use super::pins::baseline::Baseline;
use super::pins::content::pinned_content;
use super::session;
use super::withdrawn::{heed, ledger_as_kept};
use crate::host;
use crate::lock::plugins::Installed;
use crate::lock::{self, Pin};
use crate::model::file_name;
use crate::review::outline::ReportKind;
use crate::skill::{AllowedSources, Origin, OriginKind, Skill, folder, limits};
use crate::source::{self, archive};

const MAX_REQUEST_BYTES: u64 = 1 << 20;
/// OpenClaw's own ten seconds are too few for a review that runs the skill.
const TIMEOUT_MILLISECONDS: u32 = 300_000;
/// It describes a package that is not fetched yet. OpenClaw asks again once it is.
const PACKAGE_DESCRIPTION: &str = "npm-package-metadata.json";

#[derive(Args)]
#[command(after_help = "\
It answers the request on stdin, as OpenClaw's security.installPolicy. A PASS is allowed, a HOLD or an INCONCLUSIVE is put \
to the operator, and a denial or an error blocks.

Example:
  skillgate install-policy --setting")]
pub struct InstallPolicy {
    /// Print the value for security.installPolicy in openclaw.json, with --static, --policy and --lock as given
    #[arg(long)]
    setting: bool,
    #[command(flatten)]
    lock: LockFlag,
    #[command(flatten)]
    review: ReviewFlags,
}

impl InstallPolicy {
    /// An error is a reply too, since OpenClaw shows only that.
    pub fn run(self) -> Result<u8> {
        if self.setting {
            return answer(true, &self.setting()?, "").map(|()| 0);
        }
        let blocked = |error| Reply::new(Decision::Block, &format!("skillgate: {error:#}"));
        let reply = read_request().and_then(|request| self.judge(&request));
        answer(true, &reply.unwrap_or_else(blocked), "").map(|()| 0)
    }

    fn setting(&self) -> Result<Value> {
        let mut arguments = vec![json!("install-policy")];
        arguments.extend(self.review.static_only.then(|| json!("--static")));
        // OpenClaw starts it in a folder of its own choosing.
        for (flag, file) in [
            ("--policy", self.review.policy.policy.clone()),
            ("--lock", self.lock.chosen()?),
        ] {
            if let Some(file) = file {
                arguments.extend([
                    json!(flag),
                    json!(std::path::absolute(file)?.to_string_lossy()),
                ]);
            }
        }
        Ok(json!({"enabled": true, "exec": {
            "source": "exec",
            "command": host::lasting_path()?,
            "args": arguments,
            "timeoutMs": TIMEOUT_MILLISECONDS,
            "passEnv": ["HOME", "PATH", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"],
        }}))
    }

    fn judge(&self, request: &Request) -> Result<Reply> {
        let (name, path) = (&request.target_name, request.source_path.as_path());
        let (lock, sources) = (self.lock.locate()?, self.review.policy.sources()?);
        let pins = lock.read()?.skills;
        if request.origin.kind == Stage::Doctor && host::is_empty_folder(path) {
            return Ok(Reply::new(Decision::Allow, "skillgate is ready"));
        }
        ensure_source_allowed(request, &sources)?;
        match request.origin.kind {
            Stage::PluginNpm if path.ends_with(PACKAGE_DESCRIPTION) && path.is_file() => {
                return Ok(Reply::new(
                    Decision::Allow,
                    "skillgate reviews it once it is fetched",
                ));
            }
            Stage::PluginDependencyTree if path.join("node_modules").exists() => {
                let reason = "skillgate did not read the packages in this plugin's node_modules";
                return Ok(Reply::new(Decision::Warn, reason));
            }
            _ => {}
        }
        let mut new = self.review.source.admit(staged(name, path)?)?;
        new.name = name.clone();
        let ledger = ledger_as_kept(&lock, &self.review.policy)?;
        heed(ledger.admit_offer(name, std::slice::from_ref(&new.digest)))?;

        // Nothing in OpenClaw would keep withheld reach from the skill, so such a pin vouches for nothing.
        let pin_name = lock::name_for(name);
        let vouches = |pin: &&Pin| {
            pin.withheld.is_empty() && (request.is_update() || pin.sha256 == new.digest)
        };
        let earlier = pins.get(&pin_name).filter(vouches).and_then(|pin| {
            let mut old = pinned_content(&lock, &pin_name, pin, &sources).ok()?;
            old.provenance.signer = pin.signer.clone();
            old.provenance.declared = pin.declared.clone();
            Some((Baseline::of(&lock, &pin_name, pin, &ledger, &sources), old))
        });
        let kind = earlier
            .as_ref()
            .map_or(ReportKind::Assessment, |(baseline, _)| baseline.kind());
        let mut outcome = session::review(&self.review, kind, vec![path.into()], |reviewer| {
            Ok(vec![match &earlier {
                Some((baseline, old)) => baseline.review(reviewer, old, &new)?,
                None => reviewer.assess(&new, &[])?,
            }])
        })?;
        outcome.write()?;
        Ok(Reply::of_review(&outcome.report, name, &outcome.out))
    }
}

fn read_request() -> Result<Request> {
    let mut input = Vec::new();
    let read = io::stdin().take(MAX_REQUEST_BYTES).read_to_end(&mut input);
    read.context("cannot read the request on stdin")?;
    Request::parse(&input)
}

fn ensure_source_allowed(request: &Request, sources: &AllowedSources) -> Result<()> {
    if !sources.is_limited() {
        return Ok(());
    }
    let unnamed = "the request names no source that `allow` under [sources] could vouch for";
    let address = request.address().context(unnamed)?;
    let origin = match address.starts_with('/') {
        true => Origin::local(OriginKind::Folder, &address),
        false => source::parse_address(&address)?.context(unnamed)?,
    };
    Ok(sources.admit(&origin)?)
}

/// All that is to be installed, as one unit.
fn staged(name: &str, path: &Path) -> Result<Skill> {
    let shown = path.to_string_lossy();
    let whole = if path.is_dir() {
        Installed::at(path).map_or_else(|| folder::freeze(path), |plugin| plugin.freeze(None))?
    } else if [".tgz", ".tar.gz", ".zip"]
        .iter()
        .any(|ending| shown.ends_with(ending))
    {
        let files = archive::read(path)?;
        Skill::new(
            name,
            &shown,
            archive::unwrap(&files).map_or(files, |(_, inner)| inner),
        )
    } else {
        ensure!(path.is_file(), "{shown} is neither a folder nor a file");
        let content = limits::read_alone(path)?;
        Skill::new(
            name,
            &shown,
            Tree::from([(file_name(&shown).into(), Node::file(content))]),
        )
    };
    ensure!(!whole.files.is_empty(), "{shown} holds nothing to review");
    Ok(whole)
}
