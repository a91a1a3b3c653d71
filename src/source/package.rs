//! skillerr's `.skill` container: checks its digests, and lays it out as the folder that an agent would get.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use skillgate_runner::{Node, Tree};

use super::members::{digest_of, member};
use super::seal;
use super::trust::Trust;
use crate::model::sha256;
use crate::model::text::enumerate;
use crate::skill::{Provenance, declared};

const MANIFEST: &str = "skill.json";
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

pub fn is_package(files: &Tree) -> bool {
    member(files, MANIFEST).is_ok_and(|manifest| manifest["kind"] == "dot-skill")
}

/// Returns the skill's name and its files.
pub fn open(files: &Tree, trust: &Trust, provenance: &mut Provenance) -> Result<(String, Tree)> {
    let manifest = member(files, MANIFEST)?;
    ensure!(
        manifest["protocol_version"] == "1.0.0",
        "protocol_version: it is {}, and only 1.0.0 is known",
        manifest["protocol_version"]
    );
    check_digests(files, &manifest)?;
    let seal = seal::check(files, &manifest, trust)?;
    ensure!(
        !trust.require_signature || seal.signer.is_some(),
        "signatures_required: {}",
        seal.description
    );
    let unsigned = ["license", "authors", "extensions"]
        .into_iter()
        .filter(|key| !manifest[key].is_null())
        .collect::<Vec<_>>();
    let caveat = if seal.signer.is_some() && !unsigned.is_empty() {
        format!(" No signature covers its {}.", enumerate(unsigned, 3))
    } else {
        String::new()
    };
    provenance.trust = Some(format!(
        "Its digests match, and {} (trust state: {}).{caveat}",
        seal.description, seal.state
    ));
    provenance.signer = seal.signer;
    provenance
        .declared
        .extend(declared::skillerr(MANIFEST, &manifest));
    export(files, &manifest)
}

fn check_digests(files: &Tree, manifest: &Value) -> Result<()> {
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
    for path in found.keys() {
        ensure!(
            entries.iter().any(|entry| entry["path"] == *path),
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

/// The container holds no `SKILL.md`. This one has all the prose that an agent could be given, the workflow's too.
fn export(files: &Tree, manifest: &Value) -> Result<(String, Tree)> {
    let title = manifest["title"].as_str().unwrap_or("skill");
    let words: Vec<_> = title
        .split(|letter: char| !letter.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let name: String = if words.is_empty() {
        "skill".into()
    } else {
        words.join("-").to_lowercase().chars().take(64).collect()
    };
    let description = [
        &manifest["contract"]["intent"],
        &manifest["intent"],
        &manifest["description"],
    ]
    .into_iter()
    .find(|text| text.is_string());
    let extra = &manifest["extensions"]["agentskills"];
    let fields = [
        ("description", description.unwrap_or(&Value::Null)),
        ("license", &manifest["license"]),
        ("compatibility", &extra["compatibility"]),
        ("metadata", &extra["metadata"]),
        ("allowed-tools", &extra["allowed_tools"]),
    ];
    // JSON is YAML, so no value can break out of its key.
    let header: String = fields
        .iter()
        .filter(|(_, value)| !value.is_null())
        .map(|(key, value)| format!("{key}: {value}\n"))
        .collect();
    let mut text = format!("---\nname: {name}\n{header}---\n\n# {title}\n");
    let mut exported = Tree::new();
    for (path, node) in files {
        if path.starts_with("knowledge/") {
            let item = member(files, path)?;
            text += &format!(
                "\n## {}\n\n{}\n",
                item["title"].as_str().unwrap_or_default(),
                item["body"].as_str().unwrap_or_default()
            );
        } else if let Some(kept) = path
            .strip_prefix("resources/")
            .or((path.starts_with("assets/") || path.starts_with("prompts/")).then_some(path))
        {
            // No digest covers a member's mode.
            exported.insert(
                kept.into(),
                Node::file(node.content().cloned().unwrap_or_default()),
            );
        }
    }
    let workflow = member(files, "workflow.json")?;
    let steps: String = workflow["steps"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|step| step["text"].as_str())
        .map(|step| format!("\n{step}\n"))
        .collect();
    if !steps.is_empty() {
        text += &format!("\n## Workflow\n{steps}");
    }
    exported.insert("SKILL.md".into(), Node::file(text));
    Ok((name, exported))
}
