//! Reads and hashes the JSON members of a `.skill` container.

use anyhow::{Context, Result};
use serde_json::Value;
use skillgate_runner::{Node, Tree};

use crate::model::sha256;
use crate::skill::header::parse_json;

pub const MANIFEST: &str = "skill.json";

pub fn member(files: &Tree, name: &str) -> Result<Value> {
    let content = files
        .get(name)
        .and_then(Node::content)
        .with_context(|| format!("missing_file: it has no {name}"))?;
    parse_json(content)
        .map_err(|cause| anyhow::anyhow!("schema_manifest: {name} is not JSON: {cause}"))
}

/// The digest of a value in the canonical form of RFC 8785.
pub fn digest_of(value: &Value) -> Result<String> {
    Ok(format!(
        "sha256:{}",
        sha256(serde_json_canonicalizer::to_vec(value)?)
    ))
}
