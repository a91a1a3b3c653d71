//! What the user trusts: the places that skills come from, and the keys that seal packages.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use ed25519_dalek::VerifyingKey;
use ed25519_dalek::pkcs8::DecodePublicKey;
use serde::Deserialize;
use serde_json::Value;

use crate::input;
use crate::model::sha256;
use crate::skill::{AllowedSources, Origin, OriginKind};

/// What the user asks of sources and signatures.
#[derive(Clone, Debug, Default)]
pub struct Trust {
    pub store: Option<PathBuf>,
    pub require_signature: bool,
    pub sources: AllowedSources,
}

impl Trust {
    pub fn limited_to(self, sources: &AllowedSources) -> Self {
        Trust {
            sources: sources.clone(),
            ..self
        }
    }

    /// It comes before anything is fetched. Only an archive can be signed.
    pub(super) fn admit(&self, origin: &Origin, label: &str) -> Result<()> {
        self.sources.admit(origin)?;
        ensure!(
            !self.require_signature || origin.kind == OriginKind::Archive,
            "signatures_required: {label} is not a signed .skill package; use one, or drop --require-signature"
        );
        Ok(())
    }

    pub fn load_store(&self) -> Result<TrustStore> {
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

impl TrustStore {
    /// `signer` is as a pin records it. A key that is revoked under one id is so under all.
    pub fn has_revoked(&self, signer: &str) -> bool {
        let revoked = self.keys.iter().filter(|key| key.revoked);
        revoked
            .filter_map(|key| key.public().ok())
            .any(|public| signer.ends_with(&fingerprint(&public)))
    }
}

pub fn fingerprint(public: &VerifyingKey) -> String {
    format!("sha256:{}", sha256(public.as_bytes()))
}

#[derive(Deserialize)]
pub struct Key {
    pub key_id: String,
    public_key_pem: String,
    #[serde(default)]
    allowed_hosts: Vec<String>,
    not_before: Option<String>,
    not_after: Option<String>,
    #[serde(default)]
    revoked: bool,
}

impl Key {
    pub fn public(&self) -> Result<VerifyingKey> {
        let id = &self.key_id;
        VerifyingKey::from_public_key_pem(self.public_key_pem.trim())
            .ok()
            .with_context(|| format!("the trust store's key {id:?} is no Ed25519 key in PEM"))
    }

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
        let is_valid_at =
            |time| from.is_none_or(|from| time >= from) && until.is_none_or(|until| time <= until);
        // Whoever holds the key writes the seal's date, so that date can only count against it.
        if !is_valid_at(jiff::Timestamp::now()) {
            return Ok(Some("is not valid today (trust_store_key_expired)"));
        }
        let is_in_time = minted.is_some_and(is_valid_at);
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
