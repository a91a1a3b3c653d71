//! The flags of a review, of the policy and of sources, which several commands share.
//!
//! A group's heading in `--help` holds for all flags after it, so a command lists the groups that have one last.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::model_flags::ModelFlags;
use super::runner_flags::RunnerFlags;
use crate::advisories::Feed;
use crate::exercise::scenario;
use crate::policy::{self, Policy};
use crate::review::Options;
use crate::skill::collection::Collection;
use crate::skill::folder::holds_skill;
use crate::skill::{AllowedSources, Skill};
use crate::source::spec::Spec;
use crate::source::{self, Trust};
use crate::storage::cache::Cache;

#[derive(Args, Clone)]
pub struct PolicyFlag {
    /// The policy, which says what is always allowed or denied [default: the nearest skillgate.toml]
    #[arg(long, value_name = "FILE")]
    pub policy: Option<PathBuf>,
}

impl PolicyFlag {
    pub fn locate(&self) -> Option<PathBuf> {
        policy::file::locate(self.policy.as_deref())
    }

    pub fn sources(&self) -> Result<AllowedSources> {
        Ok(self.load(&[])?.sources)
    }

    /// `judged` are the folders that it will be applied to.
    pub fn load(&self, judged: &[PathBuf]) -> Result<Policy> {
        let file = self.locate();
        if let Some(real) = file.as_ref().and_then(|file| file.canonicalize().ok()) {
            let mut judged = judged
                .iter()
                .filter_map(|folder| folder.canonicalize().ok());
            let is_own = judged.any(|folder| {
                real.ancestors()
                    .any(|above| above.starts_with(&folder) && holds_skill(above))
            });
            ensure!(
                !is_own,
                "{} lies inside the skill, which must not set its own rules; name another with --policy",
                real.display()
            );
        }
        policy::file::load(file.as_deref())
    }
}

#[derive(Args, Clone)]
pub struct AdvisoriesFlag {
    /// Look the skill's packages up in OSV's advisories: a folder, a zip, or the address of an API
    #[arg(long, value_name = "DIR|ZIP|URL")]
    advisories: Option<String>,
}

impl AdvisoriesFlag {
    pub fn feed(&self) -> Option<Feed> {
        self.advisories.as_deref().map(Feed::new)
    }
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Review")]
pub struct ReviewFlags {
    /// Run this scenario or suite instead of commands worked out from the skill
    #[arg(long, value_name = "FILE")]
    pub scenario: Option<PathBuf>,
    /// Read the skill without running it; needs no sandbox
    #[arg(long = "static", conflicts_with_all = ["scenario", "require_run"])]
    pub static_only: bool,
    /// Write any text that the skill hides to this file, decoded; reports never show it
    #[arg(long, value_name = "FILE")]
    pub reveal: Option<PathBuf>,
    /// Be INCONCLUSIVE if any changed script did not run
    #[arg(long)]
    pub require_run: bool,
    /// Fetch the Python and npm packages of each version, and run with those in place of stand-ins
    #[arg(long, conflicts_with = "static_only")]
    pub deps: bool,
    /// Read and run everything afresh, and keep no result
    #[arg(long)]
    pub no_cache: bool,
    #[command(flatten)]
    pub advisories: AdvisoriesFlag,
    #[command(flatten)]
    pub policy: PolicyFlag,
    /// A new or empty folder for the reports [default: one under $XDG_STATE_HOME/skillgate]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub source: SourceFlags,
    #[command(flatten)]
    pub runner: RunnerFlags,
    #[command(flatten)]
    pub model: ModelFlags,
}

impl ReviewFlags {
    /// `inputs` are the folders under review.
    pub fn options(&self, inputs: &[PathBuf]) -> Result<Options> {
        let scenarios = self
            .scenario
            .as_deref()
            .map(scenario::load)
            .transpose()?
            .unwrap_or_default();
        Ok(Options {
            policy: self.policy.load(inputs)?,
            static_only: self.static_only,
            advisories: self.advisories.feed(),
            require_run: self.require_run,
            deps: self.deps,
            runner: self.runner.options(&scenarios)?,
            model: self.model.model(&scenarios, self.static_only)?,
            cache: (!self.no_cache).then(|| Cache::open(inputs)).flatten(),
            scenarios,
        })
    }
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Seals and specs")]
pub struct SourceFlags {
    /// The keys that you trust to seal .skill packages [default: ~/.skillerr/trust-store.json]
    #[arg(long, value_name = "FILE")]
    trust_store: Option<PathBuf>,
    /// Refuse a skill that no trusted key has sealed
    #[arg(long)]
    require_signature: bool,
    /// Refuse a skill whose files are not exactly those that this clictl spec lists
    #[arg(long, value_name = "FILE")]
    spec: Option<PathBuf>,
}

impl SourceFlags {
    pub fn trust(&self) -> Trust {
        Trust {
            store: self.trust_store.clone(),
            require_signature: self.require_signature,
            ..Trust::default()
        }
    }

    /// The old version is trusted already, signed or not.
    pub fn baseline_trust(&self) -> Trust {
        Trust {
            require_signature: false,
            ..self.trust()
        }
    }

    pub fn open(&self, source: &str) -> Result<Collection> {
        self.hold_to_spec(source::open(source, &self.trust())?)
    }

    /// For skills that are to be placed elsewhere.
    pub fn open_to_copy(&self, source: &str, sources: &AllowedSources) -> Result<Collection> {
        let trust = self.trust().limited_to(sources);
        self.hold_to_spec(source::open_to_copy(source, &trust)?)
    }

    fn hold_to_spec(&self, mut collection: Collection) -> Result<Collection> {
        if let Some(spec) = self.spec.as_deref().map(Spec::load).transpose()? {
            collection.require(Box::new(move |skill| spec.check(skill)));
        }
        Ok(collection)
    }

    /// Holds a plugin that was read from its folder to these flags.
    pub fn admit(&self, mut whole: Skill) -> Result<Skill> {
        ensure!(
            !self.require_signature,
            "signatures_required: {} is not a signed .skill package; use one, or drop --require-signature",
            whole.source
        );
        if let Some(file) = &self.spec {
            Spec::load(file)?.check(&mut whole)?;
        }
        Ok(whole)
    }

    pub fn open_one(&self, source: &str) -> Result<Skill> {
        self.open(source)?
            .freeze_only()
            .with_context(|| format!("cannot use {source}"))
    }
}
