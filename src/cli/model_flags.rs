//! The choice of a model. It comes from flags or from the user's own configuration, never from a project or a skill.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Args, value_parser};
use serde::Deserialize;

use crate::exercise::adapters::{Endpoint, Model};
use crate::exercise::scenario::Scenario;
use crate::{input, lookup};

const CONFIGURATION: &str = "model.toml";
const KEY_VARIABLE: &str = "SKILLGATE_MODEL_KEY";

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Model (the skill's text and its commands' output are sent to it)")]
pub struct ModelFlags {
    /// Also have this model follow the skill; its key is read from SKILLGATE_MODEL_KEY
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// An OpenAI-compatible endpoint, such as http://127.0.0.1:8080/v1
    /// [default: `url` in $XDG_CONFIG_HOME/skillgate/model.toml]
    #[arg(long, value_name = "URL")]
    model_url: Option<String>,
    /// What to ask it; give it once for each task [default: the prompts in the skill's evals/evals.json]
    #[arg(long, value_name = "TEXT")]
    prompt: Vec<String>,
    /// Conversations for each prompt and version [default: 3]
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..=20))]
    model_repetitions: Option<u8>,
    /// Replies in one conversation [default: 17]
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..=64))]
    model_turns: Option<u8>,
    /// Tokens in one conversation, summed over its turns [default: 200000]
    #[arg(long, value_name = "N")]
    model_tokens: Option<u64>,
    /// Time for one conversation [default: 300]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    model_seconds: Option<u16>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Configuration {
    url: Option<String>,
    name: Option<String>,
    /// The variable that holds the key for `url`.
    key_variable: Option<String>,
}

impl ModelFlags {
    pub fn model(&self, scenarios: &[Scenario], static_only: bool) -> Result<Option<Model>> {
        let has_prompt = scenarios.iter().any(|scenario| scenario.prompt().is_some());
        if !has_prompt && self.model.is_none() && self.model_url.is_none() && self.prompt.is_empty()
        {
            return Ok(None);
        }
        ensure!(
            !static_only,
            "--static runs nothing, so it has no use for a model; drop one of them"
        );
        ensure!(
            scenarios.is_empty() || has_prompt && self.prompt.is_empty(),
            "with --scenario, give the prompt there, as \"adapter\": {{\"type\": \"model\", \"prompt\": …}}"
        );
        let file = lookup::user_setting(CONFIGURATION);
        let configured: Configuration = file
            .map(|file| input::parse_toml(&file, &input::read_text(&file)?))
            .transpose()?
            .unwrap_or_default();
        let missing = |what, flag| {
            format!(
                "no model's {what} is known; give {flag}, or set it in $XDG_CONFIG_HOME/skillgate/{CONFIGURATION}"
            )
        };
        let url = self
            .model_url
            .as_ref()
            .or(configured.url.as_ref())
            .with_context(|| missing("url", "--model-url"))?;
        // The configured key belongs to the configured endpoint.
        let variable = configured
            .key_variable
            .as_deref()
            .filter(|_| Some(url) == configured.url.as_ref())
            .unwrap_or(KEY_VARIABLE);
        let key = std::env::var(variable)
            .ok()
            .map(|key| key.trim().to_owned())
            .filter(|key| !key.is_empty());
        Ok(Some(Model {
            endpoint: Endpoint::new(url, key)?,
            name: self
                .model
                .clone()
                .or(configured.name)
                .with_context(|| missing("name", "--model"))?,
            prompts: self.prompt.clone(),
            repetitions: self.model_repetitions.unwrap_or(3).into(),
            turns: self.model_turns.unwrap_or(17).into(),
            tokens: self.model_tokens.unwrap_or(200_000),
            time: Duration::from_secs(self.model_seconds.unwrap_or(300).into()),
        }))
    }
}
