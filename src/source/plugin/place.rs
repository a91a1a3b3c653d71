//! Where a marketplace's entry says that a plugin's files are.

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::skill::plugin::Entry;
use crate::skill::{Origin, OriginKind, PluginOrigin, resolve_link};
use crate::source::address;

const REMEDY: &str = "get its files yourself, and name their folder or archive";

pub enum Place {
    /// A folder of the source, which is empty for its top.
    Within(String),
    Repository(Origin),
}

impl Place {
    /// `marketplace` is where the entry was read.
    pub fn of(entry: &Entry, marketplace: &Origin) -> Result<Self> {
        ensure!(
            !entry.fields.contains_key("headersHelper"),
            "its entry would run a command (`headersHelper`) before anything is reviewed; {REMEDY}"
        );
        if let Some(folder) = &entry.folder {
            return Ok(Place::Within(folder.clone()));
        }
        let source = entry.fields.get("source").unwrap_or(&Value::Null);
        let origin = match source["source"].as_str() {
            Some("github") => repository(source, "repo")?,
            Some("url" | "git-subdir") => repository(source, "url")?,
            Some("command") => {
                bail!("its source would run a command before anything is reviewed; {REMEDY}")
            }
            Some("npm" | "pip") => bail!(
                "its source is a package, whose installer can run a command before anything is reviewed; {REMEDY}"
            ),
            _ => bail!(
                "its source {source} is neither a folder within the marketplace nor a git repository; {REMEDY}"
            ),
        };
        // Or someone else's list could have a private repository copied into the project.
        ensure!(
            origin.local_path().is_none() || marketplace.local_path().is_some(),
            "its source is a repository on this machine, and its marketplace is not; {REMEDY}"
        );
        Ok(Place::Repository(Origin {
            plugin: Some(Box::new(PluginOrigin {
                name: entry.name.clone(),
                listed: true,
                folder: None,
                files: None,
            })),
            ..origin
        }))
    }
}

fn repository(source: &Value, address_key: &str) -> Result<Origin> {
    let text = |key: &str| source[key].as_str().filter(|text| !text.is_empty());
    let given = text(address_key);
    let given = given.with_context(|| format!("its source has no `{address_key}`; {REMEDY}"))?;
    let location = match given.contains(':') || given.starts_with('/') {
        true => given.into(),
        false => address::on_github(given),
    };
    let path = resolve_link("", text("path").unwrap_or_default())
        .with_context(|| format!("the `path` of its source leaves the repository; {REMEDY}"))?;
    let origin = Origin {
        reference: text("sha").or(text("ref")).map(Into::into),
        path: (!path.is_empty()).then_some(path),
        ..Origin::local(OriginKind::Git, &location)
    };
    address::check(&origin).map(|()| origin)
}
