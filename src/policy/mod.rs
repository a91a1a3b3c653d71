//! The user's standing decisions: effects that are always allowed, and effects that never are.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, anyhow};
use serde::Deserialize;

use crate::input;
use crate::model::pattern::{endpoint_matches, name_matches, path_matches};
use crate::model::{Effect, Finding, Kind, Surface, place};

pub const FILE_NAME: &str = "skillgate.toml";

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Policy {
    allow: Vec<Pattern>,
    deny: Vec<Pattern>,
    skills: BTreeMap<String, Rules>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
struct Rules {
    allow: Vec<Pattern>,
    deny: Vec<Pattern>,
}

/// `effect:pattern`.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
struct Pattern(Effect);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (kind, target) = text
            .split_once(':')
            .filter(|(_, target)| !target.is_empty())
            .ok_or_else(|| format!("`{text}` is not `effect:pattern`, such as `net.egress:*.example.com`"))?;
        let kind: Kind = kind.trim().parse()?;
        if kind.is_path() && !target.starts_with(['/', '*']) && place::root(target) == place::Root::Elsewhere {
            return Err(format!("the path in `{text}` must start with ./, ~/, skill: or /"));
        }
        Ok(Pattern(Effect::new(kind, target.trim())))
    }
}

impl Pattern {
    /// A target that is left open matches only `*`.
    fn matches(&self, kind: Kind, target: &str) -> bool {
        let (wanted, found) = (self.0.canonical().target, Effect::new(kind, target).canonical().target);
        self.0.kind == kind
            && match kind {
                _ if matches!(wanted.as_str(), "*" | "**") => true,
                _ if target == crate::model::UNKNOWN => false,
                Kind::FsRead | Kind::FsWrite => path_matches(&wanted, &found),
                Kind::NetEgress | Kind::NetListen => endpoint_matches(&wanted, &found),
                _ => name_matches(&wanted, &found) || name_matches(&self.0.target, target),
            }
    }
}

impl Policy {
    /// `chosen`, or the nearest policy file, or else no rules.
    pub fn load(chosen: Option<&Path>) -> Result<Self> {
        let Some(path) = chosen.map(Into::into).or_else(|| input::find_setting(FILE_NAME)) else {
            return Ok(Policy::default());
        };
        let text = input::read_text(&path)?;
        toml::from_str(&text).map_err(|error| {
            let line = error.span().map_or(1, |span| text[..span.start].matches('\n').count() + 1);
            anyhow!("{}:{line}: {}", path.display(), error.message())
        })
    }

    /// Each effect of `surface` that a rule denies, with the reason.
    pub fn forbidden(&self, skill: &str, surface: &Surface) -> BTreeMap<Effect, String> {
        let rules = || self.deny.iter().chain(self.skills.get(skill).into_iter().flat_map(|rules| &rules.deny));
        let denial = |effect: &Effect| {
            Some((
                effect.clone(),
                format!("the policy denies {}", rules().find(|rule| rule.matches(effect.kind, &effect.target))?.0),
            ))
        };
        surface.real().filter_map(denial).collect()
    }

    /// Turns allowed findings into notes, and makes denied ones block whatever their rank.
    pub fn apply(&self, findings: &mut [Finding]) {
        for finding in findings {
            let own = self.skills.get(&finding.skill);
            let matching = |general: &'_ [Pattern], specific: Option<&'_ Vec<Pattern>>| {
                general
                    .iter()
                    .chain(specific.into_iter().flatten())
                    .find(|rule| rule.matches(finding.effect, &finding.target))
                    .map(|rule| rule.0.to_string())
            };
            let is_present = (finding.observed || finding.in_source) && finding.rule != crate::model::Rule::Dropped;
            match (matching(&self.deny, own.map(|own| &own.deny)), matching(&self.allow, own.map(|own| &own.allow))) {
                (Some(rule), _) if is_present => finding.make_blocking(format!("the policy denies {rule}")),
                (None, Some(rule)) if finding.severity > crate::model::Severity::Info => {
                    finding.make_note(format!("the policy allows {rule}"))
                }
                _ => {}
            }
        }
    }
}
