//! Checks a package's Ed25519 seal against the user's trust store. The trust state is reported as found.

use anyhow::{Result, ensure};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ed25519_dalek::Signature;
use serde_json::Value;
use skillgate_runner::Tree;

use super::members::{digest_of, member};
use crate::source::trust::{Trust, fingerprint};

const SEAL: &str = "signatures/creation.dsse.json";

pub struct Seal {
    pub state: String,
    pub description: String,
    /// The key's id and fingerprint, if a key of the trust store made the seal.
    pub signer: Option<String>,
}

/// A seal that proves nothing is reported; one that is wrong is an error.
pub fn check(files: &Tree, manifest: &Value, trust: &Trust) -> Result<Seal> {
    let unproven = |state: &str, description: String| {
        Ok(Seal {
            state: state.into(),
            description,
            signer: None,
        })
    };
    if !files.contains_key(SEAL) {
        ensure!(
            manifest["policy"]["require_signatures"] != true,
            "signatures_required: its manifest demands a seal, and it has none"
        );
        return unproven("untrusted", "it is unsigned".into());
    }
    let seal = member(files, SEAL)?;
    let (attestation, payload) = (&seal["attestation"], digest_of(&seal["attestation"])?);
    ensure!(
        seal["payload_digest"] == payload,
        "attestation_payload_digest: the seal was changed"
    );
    ensure!(
        attestation["package_digest"] == manifest["package_digest"],
        "attestation_digest_mismatch: the seal is of other files"
    );
    ensure!(
        attestation["sealed_manifest_digest"] == manifest["manifest_digest"],
        "sealed_manifest_digest_mismatch: the seal is of another manifest"
    );
    if attestation["issuer_class"] == "public_dev_hmac" {
        return unproven(
            "development",
            "its seal names the public development key, which proves nothing (public_dev_issuer_untrusted)".into(),
        );
    }
    if attestation["issuer_class"] != "configured_ed25519" || seal["sig_alg"] != "ed25519-v1" {
        return unproven(
            "untrusted",
            "its seal needs the issuer's secret to be checked (issuer_secret_required)".into(),
        );
    }
    let (store, id) = (
        trust.load_store()?,
        attestation["agent"]["key_id"].as_str().unwrap_or_default(),
    );
    let Some(key) = store.keys.iter().find(|key| key.key_id == id) else {
        return unproven(
            "untrusted",
            format!(
                "its key {id:?} is not in the trust store (trust_store_key_not_found); name one with --trust-store"
            ),
        );
    };
    let public = key.public()?;
    let signature = seal["signatures"][0]["sig"]
        .as_str()
        .and_then(|text| Signature::from_slice(&BASE64_STANDARD.decode(text).ok()?).ok());
    ensure!(
        signature
            .is_some_and(|signature| public.verify_strict(payload.as_bytes(), &signature).is_ok()),
        "attestation_sig_invalid: the key {id:?} did not make this seal"
    );

    let signer = format!("{id} {}", fingerprint(&public));
    if store.has_revoked(&signer) {
        let description = format!("its key {id:?} is revoked (trust_store_key_revoked)");
        return unproven("untrusted", description);
    }
    if let Some(objection) = key.objection_to(attestation)? {
        return unproven("untrusted", format!("its key {id:?} {objection}"));
    }
    let state = if attestation["host_claim_binding"] == "verified_issuer" {
        "verified_issuer"
    } else {
        "self_reported"
    };
    Ok(Seal {
        state: format!("{state}, as the signer claims"),
        description: format!("the trusted key {id:?} sealed it"),
        signer: Some(signer),
    })
}
