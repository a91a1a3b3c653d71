//! The places that a policy lets skills come from.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;

use super::whereabouts::{Repository, Whereabouts, real_place};
use super::{Origin, without_credentials};
use crate::model::matching::{is_in_domain, name_matches, path_matches};
use crate::model::text::enumerate;
use crate::model::{Bar, Barred};

/// Where skills may come from.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct AllowedSources {
    /// Repositories, packages and folders, such as `https://forge.test/office/*`, `npm:@office/*` or `./vendor`. Without it, any source will do.
    #[schemars(with = "Option<Vec<String>>")]
    allow: Option<Vec<Rule>>,
    /// What a relative path in a rule starts from.
    #[serde(skip)]
    pub folder: PathBuf,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
struct Rule {
    written: String,
    pattern: Whereabouts,
}

impl TryFrom<String> for Rule {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let written = without_credentials(&text);
        let pattern = Whereabouts::of_address(&text)
            .map_err(|why| format!("`{written}` names no source: {why}"))?;
        let first = text.split('/').next().unwrap_or_default();
        let is_rooted = !text.is_empty() && matches!(first, "" | "." | ".." | "~" | "file:");
        if matches!(pattern, Whereabouts::Local(_)) && !is_rooted {
            return Err(format!(
                "`{written}` could be a repository or a folder; write it as `https://HOST/PATH` or `./PATH`"
            ));
        }
        Ok(Rule { written, pattern })
    }
}

impl AllowedSources {
    pub fn is_limited(&self) -> bool {
        self.allow.is_some()
    }

    /// Of `origin` itself, and not of where it leads. A relative path in it starts from the working folder.
    pub fn admit(&self, origin: &Origin) -> Result<(), Barred> {
        let Some(rules) = &self.allow else {
            return Ok(());
        };
        let objection = match Whereabouts::of(origin) {
            Ok(place) if rules.iter().any(|rule| self.covers(rule, &place)) => return Ok(()),
            Ok(_) if rules.is_empty() => "`allow` under [sources] is empty".into(),
            Ok(_) => format!(
                "`allow` under [sources] has only {}",
                enumerate(rules.iter().map(|rule| &rule.written), 8)
            ),
            Err(why) => format!("{why}, so `allow` under [sources] cannot vouch for it"),
        };
        Err(Barred {
            bar: Bar::NotAllowed,
            explanation: format!(
                "the policy does not allow the source {}: {objection}. Use another source, or have this one listed in skillgate.toml",
                without_credentials(&origin.location)
            ),
        })
    }

    fn covers(&self, rule: &Rule, place: &Whereabouts) -> bool {
        match (&rule.pattern, place) {
            (Whereabouts::Remote(pattern), Whereabouts::Remote(it)) => names(pattern, it),
            (Whereabouts::Local(pattern), Whereabouts::Local(path)) => {
                let pattern = real_place(&self.anchored(pattern)).join("**");
                path_matches(
                    &pattern.to_string_lossy(),
                    &real_place(path).to_string_lossy(),
                )
            }
            (Whereabouts::Package(own, pattern), Whereabouts::Package(its, name)) => {
                own == its && name_matches(pattern, name)
            }
            _ => false,
        }
    }

    fn anchored(&self, pattern: &Path) -> PathBuf {
        match pattern.strip_prefix("~").ok().zip(std::env::home_dir()) {
            Some((rest, home)) => home.join(rest),
            None => self.folder.join(pattern),
        }
    }
}

fn names(pattern: &Repository, repository: &Repository) -> bool {
    let is_host = match pattern.host.strip_prefix("*.") {
        Some(domain) => repository.host != domain && is_in_domain(&repository.host, domain),
        None => repository.host == pattern.host,
    };
    is_host
        && (&pattern.scheme, pattern.port) == (&repository.scheme, repository.port)
        && (pattern.path.is_empty() || path_matches(&pattern.path, &repository.path))
}
