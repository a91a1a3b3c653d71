//! The keys that the user trusts to seal packages.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use crate::input;
use crate::skill::{Origin, OriginKind};

/// What the user asks of signatures.
#[derive(Clone, Debug, Default)]
pub struct Trust {
    pub store: Option<PathBuf>,
    pub require_signature: bool,
}

impl Trust {
    /// Only an archive can be signed.
    pub(super) fn admit(&self, origin: &Origin, label: &str) -> Result<()> {
        ensure!(
            !self.require_signature || origin.kind == OriginKind::Archive,
            "signatures_required: {label} is not a signed .skill package; use one, or drop --require-signature"
        );
        Ok(())
    }
    pub(super) fn load_store(&self) -> Result<TrustStore> {
        let usual = std::env::home_dir()
            .map(|home| home.join(".skillerr/trust-store.json"))
            .filter(|path| path.exists());
        match self.store.clone().or(usual) {
            Some(path) => input::parse_json(&path, &input::read_text(&path)?),
            None => Ok(TrustStore::default()),
        }
    }
}

#[derive(Default, Deserialize)]
pub struct TrustStore {
    pub keys: Vec<Key>,
}

#[derive(Deserialize)]
pub struct Key {
    pub key_id: String,
    pub public_key_pem: String,
    #[serde(default)]
    allowed_hosts: Vec<String>,
    not_before: Option<String>,
    not_after: Option<String>,
}

impl Key {
    /// Why the trust in this key does not reach a seal that it really made.
    pub fn objection_to(&self, attestation: &Value) -> Result<Option<&'static str>> {
        let minted = attestation["minted_at"].as_str().and_then(parse_time);
        let bound = |text: &Option<String>| {
            text.as_deref()
                .map(|text| {
                    parse_time(text)
                        .with_context(|| format!("the trust store's date {text:?} is not ISO 8601"))
                })
                .transpose()
        };
        let (from, until) = (bound(&self.not_before)?, bound(&self.not_after)?);
        let is_in_time = minted.is_some_and(|minted| {
            from.is_none_or(|from| minted >= from) && until.is_none_or(|until| minted <= until)
        });
        let is_allowed_host = self.allowed_hosts.is_empty()
            || self
                .allowed_hosts
                .iter()
                .any(|host| attestation["host"] == **host);
        Ok(match (is_in_time, is_allowed_host) {
            (false, _) => Some("was not valid when it was sealed (trust_store_key_expired)"),
            (_, false) => Some("is not trusted for this host (trust_store_host_not_allowed)"),
            _ => None,
        })
    }
}

fn parse_time(text: &str) -> Option<jiff::Timestamp> {
    text.parse()
        .or_else(|_| format!("{text}T00:00:00Z").parse())
        .ok()
}
