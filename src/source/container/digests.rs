//! Checks that a container's files and manifest are those that its digests were made of.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use skillgate_runner::Tree;

use super::members::{MANIFEST, digest_of};
use crate::model::sha256;

const POLICY_KEYS: &[&str] = &[
    "require_signatures",
    "max_runtime_ms",
    "max_tool_calls",
    "allow_network",
    "consent_for",
    "fail_on_unsupported_step",
    "require_minted",
    "require_anchor",
    "filesystem_roots",
    "trust_profile",
];

pub fn check(files: &Tree, manifest: &Value) -> Result<()> {
    let mut found = BTreeMap::new();
    for (path, node) in files
        .iter()
        .filter(|(path, _)| *path != MANIFEST && !path.starts_with("signatures/"))
    {
        let content = node
            .content()
            .with_context(|| format!("unsupported_entry: {path} is a link"))?;
        found.insert(path.as_str(), format!("sha256:{}", sha256(content)));
    }
    let entries = manifest["content"]
        .as_array()
        .context("schema_manifest: it has no `content`")?;
    for entry in entries {
        let path = entry["path"].as_str().unwrap_or_default();
        let digest = found
            .get(path)
            .with_context(|| format!("missing_file: {path} is listed but absent"))?;
        ensure!(
            entry["digest"] == **digest,
            "digest_mismatch: {path} was changed after packing"
        );
    }
    let listed = BTreeSet::from_iter(entries.iter().filter_map(|entry| entry["path"].as_str()));
    for path in found.keys() {
        ensure!(
            listed.contains(path),
            "missing_content_entry: {path} is not listed"
        );
    }
    ensure!(
        manifest["package_digest"] == digest_of(&json!({"paths": found}))?,
        "package_digest: it does not match the files"
    );
    ensure!(
        manifest["manifest_digest"].is_string(),
        "manifest_digest_missing: the manifest has no digest"
    );
    ensure!(
        manifest["manifest_digest"] == digest_of(&sealed_fields(manifest))?,
        "manifest_digest_mismatch: the manifest was changed after packing"
    );
    Ok(())
}

fn pick(value: &Value, keys: &[&str]) -> Value {
    let mut picked = json!({});
    for key in keys {
        if let Some(found) = value.get(key) {
            picked[key] = found.clone();
        }
    }
    picked
}

/// The part of a manifest that its digest covers.
fn sealed_fields(manifest: &Value) -> Value {
    // JavaScript's `localeCompare`: Unicode collation in which punctuation counts.
    let mut collator = feruca::Collator::new(feruca::Tailoring::default(), false, false);
    let mut sealed = pick(
        manifest,
        &[
            "id",
            "version",
            "title",
            "intent",
            "description",
            "package_digest",
        ],
    );
    let lists = [
        (
            "permissions",
            &[
                "side_effect_class",
                "description",
                "paths",
                "hosts",
                "requires_consent",
            ][..],
            &["side_effect_class", "description"][..],
        ),
        (
            "capabilities",
            &["name", "side_effect_class", "required"],
            &["name"],
        ),
        (
            "inputs",
            &["name", "sensitivity", "required", "source"],
            &["name"],
        ),
        (
            "content",
            &["path", "digest", "media_type", "bytes"],
            &["path"],
        ),
    ];
    for (key, kept, order) in lists {
        let mut items: Vec<_> = manifest[key]
            .as_array()
            .into_iter()
            .flatten()
            .map(|item| pick(item, kept))
            .collect();
        let sort_key = |item: &Value| {
            order
                .iter()
                .map(|field| item[field].as_str().unwrap_or_default())
                .collect::<Vec<_>>()
                .join(":")
        };
        items.sort_by(|left, right| collator.collate(&sort_key(left), &sort_key(right)));
        sealed[key] = items.into();
    }
    sealed["policy"] = pick(&manifest["policy"], POLICY_KEYS);
    for key in ["consent_for", "filesystem_roots"] {
        if let Some(items) = sealed["policy"].get_mut(key).and_then(Value::as_array_mut) {
            items.sort_by_key(|item| {
                item.as_str()
                    .unwrap_or_default()
                    .encode_utf16()
                    .collect::<Vec<_>>()
            });
        }
    }
    if manifest["contract"].is_object() {
        sealed["contract"] = pick(
            &manifest["contract"],
            &["title", "intent", "skill_kind", "sensitivity"],
        );
    }
    sealed
}
