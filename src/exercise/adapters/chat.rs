//! A client for the chat completions of an OpenAI-compatible endpoint. The key goes no further than this file.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::Value;
use skillgate_catalogue::formats::FORMATS;
use ureq::http::Uri;

use crate::https;
use crate::model::text::{excerpt, squeeze};

const MAX_RESPONSE_BYTES: u64 = 4 << 20;
const MAX_RETRIES: u32 = 5;
const FIRST_BACKOFF: Duration = Duration::from_millis(500);

pub struct Endpoint {
    agent: ureq::Agent,
    url: String,
    /// The host and port, which is all of the URL that messages and reports show.
    pub authority: String,
    key: Option<String>,
}

pub enum Completion {
    Reply(Value),
    /// The conversation cannot go on, for a reason that lies in the conversation.
    Ended(&'static str),
}

struct Answer {
    status: u16,
    body: String,
    retry_after: Option<Duration>,
}

impl Endpoint {
    /// `base` is the URL up to, and mostly including, `/v1`.
    pub fn new(base: &str, key: Option<String>) -> Result<Self> {
        let uri = base
            .parse::<Uri>()
            .ok()
            .filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
        let uri = uri.context("the model's URL must look like https://host/v1")?;
        let (host, path) = (
            uri.host().unwrap_or_default(),
            uri.path().trim_end_matches('/'),
        );
        let authority = uri
            .port_u16()
            .map_or(host.into(), |port| format!("{host}:{port}"));
        ensure!(
            key.is_none() || https::is_private(&uri),
            "the key would go to {authority} unencrypted; use https"
        );
        let path = if path.is_empty() {
            "/v1"
        } else {
            path.trim_end_matches("/chat/completions")
        };
        let query = uri
            .query()
            .map_or(String::new(), |query| format!("?{query}"));
        Ok(Endpoint {
            agent: https::client(&uri, None)?,
            url: format!(
                "{}://{authority}{path}/chat/completions{query}",
                uri.scheme_str().unwrap_or_default()
            ),
            authority,
            key,
        })
    }

    pub fn complete(&self, request: &Value, deadline: Instant) -> Result<Completion> {
        self.retry(request, deadline)
            .with_context(|| format!("the model at {} failed", self.authority))
    }

    fn retry(&self, request: &Value, deadline: Instant) -> Result<Completion> {
        let mut retries = 0;
        loop {
            let (cause, asked_wait) = match self.post(request, deadline) {
                Err(ureq::Error::Timeout(_)) => return Ok(Completion::Ended("its time ran out")),
                Err(error @ (ureq::Error::Io(_) | ureq::Error::Protocol(_))) if retries < 2 => {
                    (error.to_string(), None)
                }
                Err(error) => bail!("{error}; check --model-url"),
                Ok(Answer {
                    status: 200, body, ..
                }) => {
                    let reply = serde_json::from_str::<Value>(&body)
                        .ok()
                        .filter(|reply| reply["choices"][0]["message"].is_object());
                    return reply.map(Completion::Reply).ok_or_else(|| {
                        anyhow!("its answer is no chat completion: {}", message_of(&body))
                    });
                }
                Ok(Answer {
                    status,
                    body,
                    retry_after,
                }) => {
                    let cause = format!("HTTP {status}: {}", message_of(&body));
                    match status {
                        400 | 413
                            if FORMATS.chat.context_errors.any(|sign| body.contains(sign)) =>
                        {
                            return Ok(Completion::Ended("the conversation outgrew its context"));
                        }
                        429 if body.contains("insufficient_quota") => bail!("{cause}"),
                        408 | 409 | 429 | 500..=599 => (cause, retry_after),
                        401 | 403 => bail!("{cause}; check the key in SKILLGATE_MODEL_KEY"),
                        _ => bail!("{cause}; check --model and --model-url"),
                    }
                }
            };
            // The jitter keeps parallel conversations from coming back together.
            let jitter = 1.0 + f64::from(getrandom::u32().unwrap_or(0) % 256) / 1024.0;
            let wait = asked_wait
                .unwrap_or(FIRST_BACKOFF * 2u32.pow(retries))
                .mul_f64(jitter);
            ensure!(
                retries < MAX_RETRIES && Instant::now() + wait < deadline,
                "{cause}; gave up after {} tries",
                retries + 1
            );
            std::thread::sleep(wait);
            retries += 1;
        }
    }

    fn post(&self, request: &Value, deadline: Instant) -> Result<Answer, ureq::Error> {
        let time_left = deadline.saturating_duration_since(Instant::now());
        let mut call = self
            .agent
            .post(&self.url)
            .config()
            .timeout_global(Some(time_left))
            .build()
            .content_type("application/json");
        if let Some(key) = &self.key {
            call = call.header("Authorization", format!("Bearer {key}"));
        }
        let mut response = call.send(request.to_string())?;
        let seconds = |header: &str, unit: f64| {
            let number: f64 = response
                .headers()
                .get(header)?
                .to_str()
                .ok()?
                .trim()
                .parse()
                .ok()?;
            Duration::try_from_secs_f64((number * unit).min(86_400.0)).ok()
        };
        let retry_after = seconds("retry-after-ms", 0.001).or_else(|| seconds("retry-after", 1.0));
        let body = response
            .body_mut()
            .with_config()
            .limit(MAX_RESPONSE_BYTES)
            .lossy_utf8(true)
            .read_to_string()?;
        // Servers quote a key that they reject. One that is a few letters long is a placeholder.
        let body = self
            .key
            .iter()
            .filter(|key| key.len() >= 8)
            .fold(body, |body, key| body.replace(key, "[key]"));
        Ok(Answer {
            status: response.status().as_u16(),
            body,
            retry_after,
        })
    }
}

fn message_of(body: &str) -> String {
    let document: Value = serde_json::from_str(body).unwrap_or_default();
    excerpt(
        &squeeze(
            document["error"]["message"]
                .as_str()
                .or(document["error"].as_str())
                .unwrap_or(body),
        ),
        300,
    )
}
