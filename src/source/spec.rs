//! A clictl skill spec: where a skill's files are, and what each must hash to.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;

use super::address;
use crate::input;
use crate::model::declaration::Declaration;
use crate::skill::{Origin, OriginKind, Skill, declared};

#[derive(Deserialize)]
pub struct Spec {
    #[serde(skip)]
    file: PathBuf,
    #[serde(skip)]
    declared: Vec<Declaration>,
    source: Source,
}

#[derive(Deserialize)]
struct Source {
    #[serde(default)]
    repo: String,
    #[serde(default)]
    path: String,
    #[serde(rename = "ref")]
    reference: Option<serde_json::Value>,
    #[serde(default)]
    files: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    #[serde(alias = "name")]
    path: String,
    sha256: Option<String>,
}

impl Spec {
    pub fn load(file: &Path) -> Result<Self> {
        let document = declared::parse_spec(&input::read_text(file)?)
            .map_err(|error| anyhow!("{} is not valid YAML: {error}", file.display()))?;
        let declared = declared::in_yaml(
            &file.file_name().unwrap_or_default().to_string_lossy(),
            &document,
        );
        let spec: Spec = serde_path_to_error::deserialize(document)
            .with_context(|| format!("{} is no clictl skill spec", file.display()))?;
        ensure!(
            !spec.source.files.is_empty(),
            "{} lists no `source.files`, so it vouches for nothing; list them with their hashes",
            file.display()
        );
        Ok(Spec {
            file: file.into(),
            declared,
            ..spec
        })
    }

    pub fn takes(&self, path: &str) -> bool {
        self.source
            .files
            .iter()
            .any(|listed| listed.path.trim_start_matches("./") == path)
    }

    pub fn origin(&self) -> Origin {
        Origin::local(OriginKind::Spec, &self.file.to_string_lossy())
    }

    /// Where the files that it lists are.
    pub fn repository(&self) -> Result<Origin> {
        let Source { repo, path, .. } = &self.source;
        let reference = match &self.source.reference {
            None => "main".into(),
            Some(serde_json::Value::String(name)) => name.clone(),
            Some(number) => number.to_string(),
        };
        let url = if repo.contains(':') {
            repo.clone()
        } else {
            address::on_github(repo)
        };
        address::parse(&format!("{url}#{reference}:{path}"))?
            .with_context(|| format!("{} names no repository", self.file.display()))
    }

    /// Also holds the skill to what the spec declares.
    pub fn check(&self, skill: &mut Skill) -> Result<()> {
        let spec = self.file.display();
        for Listed { path, sha256 } in &self.source.files {
            let found = skill
                .hashes
                .get(path.trim_start_matches("./"))
                .with_context(|| {
                    format!(
                        "missing_file: {spec} lists {path}, which {} lacks",
                        skill.source
                    )
                })?;
            let wanted = sha256
                .as_ref()
                .with_context(|| format!("{spec} gives no sha256 for {path}; add it"))?;
            ensure!(
                wanted.eq_ignore_ascii_case(found),
                "digest_mismatch: {path} is not what {spec} lists; use the revision that the spec was made for"
            );
        }
        if let Some(path) = skill.files.keys().find(|path| !self.takes(path)) {
            bail!("unlisted_file: {spec} does not list {path}; remove the file, or list it");
        }
        skill.provenance.declared.extend(self.declared.clone());
        Ok(())
    }
}
