//! One record in OSV's format: which versions it affects, and how gravely.

use serde::Deserialize;
use serde_json::Value;

use crate::model::Severity;
use crate::model::inventory::Registry;
use crate::model::version::Version;

const MALWARE_PREFIX: &str = "MAL-";
/// Embedded malicious code. GitHub's records of malware have no prefix of their own.
const MALWARE_WEAKNESS: &str = "CWE-506";

/// A package, and its version if that is exact.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Query {
    pub registry: Registry,
    pub name: String,
    pub version: Option<String>,
}

/// Any list may also be `null`.
#[derive(Debug, Deserialize)]
pub struct Record {
    pub id: String,
    modified: Option<String>,
    withdrawn: Option<String>,
    aliases: Option<Vec<String>>,
    pub summary: Option<String>,
    severity: Option<Vec<Score>>,
    affected: Option<Vec<Affected>>,
    database_specific: Option<Specific>,
}

#[derive(Debug, Deserialize)]
struct Score {
    score: String,
}

/// Each database fills it as it likes.
#[derive(Debug, Deserialize)]
struct Specific {
    severity: Option<Value>,
    cwe_ids: Option<Value>,
}

#[derive(Debug, Deserialize)]
struct Affected {
    package: Option<Package>,
    severity: Option<Vec<Score>>,
    ranges: Option<Vec<Range>>,
    versions: Option<Vec<String>>,
    database_specific: Option<Specific>,
    ecosystem_specific: Option<Specific>,
}

#[derive(Debug, Deserialize)]
struct Package {
    ecosystem: String,
    name: String,
}

#[derive(Debug, Deserialize)]
struct Range {
    #[serde(rename = "type")]
    kind: String,
    events: Vec<Event>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Event {
    Introduced(String),
    Fixed(String),
    LastAffected(String),
    Limit(String),
}

pub fn ecosystem_of(registry: Registry) -> &'static str {
    match registry {
        Registry::Npm => "npm",
        Registry::Pypi => "PyPI",
    }
}

pub fn is_id_of_malware(id: &str) -> bool {
    id.starts_with(MALWARE_PREFIX)
}

fn all<T>(list: &Option<Vec<T>>) -> &[T] {
    list.as_deref().unwrap_or_default()
}

impl Record {
    pub fn ids(&self) -> impl Iterator<Item = &String> {
        [&self.id].into_iter().chain(all(&self.aliases))
    }

    pub fn modified(&self) -> Option<jiff::Timestamp> {
        self.modified.as_ref()?.parse().ok()
    }

    pub fn is_withdrawn(&self) -> bool {
        let time = self.withdrawn.as_ref().and_then(|it| it.parse().ok());
        time.is_some_and(|time: jiff::Timestamp| time <= jiff::Timestamp::now())
    }

    pub fn is_for_malware(&self) -> bool {
        let weaknesses = self
            .database_specific
            .iter()
            .filter_map(|it| it.cwe_ids.as_ref()?.as_array());
        self.ids().any(|id| is_id_of_malware(id))
            || weaknesses.flatten().any(|it| it == MALWARE_WEAKNESS)
    }

    pub fn packages(&self) -> impl Iterator<Item = (Registry, String)> {
        all(&self.affected).iter().filter_map(Affected::package)
    }

    fn entries(&self, query: &Query) -> impl Iterator<Item = &Affected> {
        let is_it =
            |(registry, name): (_, String)| registry == query.registry && name == query.name;
        all(&self.affected)
            .iter()
            .filter(move |it| it.package().is_some_and(is_it))
    }

    /// Of a version that floats, all that can be said is whether the whole package is malware.
    pub fn affects(&self, query: &Query) -> bool {
        self.entries(query).any(|entry| match &query.version {
            Some(version) => entry.includes(query.registry, version),
            None => self.is_for_malware() && all(&entry.ranges).iter().any(Range::is_everything),
        })
    }

    /// The worst of its ratings. `None` if it has none.
    pub fn severity(&self, query: &Query) -> Option<Severity> {
        if self.is_for_malware() {
            return Some(Severity::Critical);
        }
        let scores = self
            .entries(query)
            .flat_map(|it| all(&it.severity))
            .chain(all(&self.severity));
        let specific = self
            .entries(query)
            .flat_map(|it| [&it.database_specific, &it.ecosystem_specific]);
        let words = specific.chain([&self.database_specific]).flatten();
        let words = words.filter_map(|it| it.severity.as_ref()?.as_str());
        scores
            .map(|it| it.score.as_str())
            .chain(words)
            .filter_map(rating)
            .max()
    }

    /// The first later version that it calls fixed.
    pub fn fix(&self, query: &Query) -> Option<&str> {
        let own = Version::parse(query.registry, query.version.as_ref()?)?;
        let ranges = self
            .entries(query)
            .flat_map(|it| all(&it.ranges))
            .filter(|it| it.kind != "GIT");
        let fixes = ranges
            .flat_map(|it| &it.events)
            .filter_map(|event| match event {
                Event::Fixed(text) => Some((Version::parse(query.registry, text)?, text.as_str())),
                _ => None,
            });
        Some(fixes.filter(|(fix, _)| *fix > own).min()?.1)
    }
}

/// Of a CVSS vector of any version, or of a word.
fn rating(text: &str) -> Option<Severity> {
    let of_vector = text.parse::<cvss::Cvss>().map(|it| it.severity().as_str());
    match of_vector.unwrap_or(text).to_lowercase().as_str() {
        "critical" => Some(Severity::Critical),
        "high" | "important" => Some(Severity::High),
        "medium" | "moderate" => Some(Severity::Medium),
        "low" | "negligible" | "none" => Some(Severity::Low),
        _ => None,
    }
}

impl Affected {
    fn package(&self) -> Option<(Registry, String)> {
        let Package { ecosystem, name } = self.package.as_ref()?;
        let registry = Registry::ALL
            .into_iter()
            .find(|it| ecosystem_of(*it) == ecosystem)?;
        Some((registry, registry.normalise(name)))
    }

    /// Where neither a list nor a range can tell, the version counts as affected.
    fn includes(&self, registry: Registry, version: &str) -> bool {
        // A local build, such as `2.0+cpu`, has the flaws of its release.
        let version = version.split('+').next().unwrap_or_default();
        let own = Version::parse(registry, version);
        let is_own = |listed: &String| {
            let listed = listed.split('+').next().unwrap_or_default();
            listed == version || own.is_some() && Version::parse(registry, listed) == own
        };
        let (listed, ranges) = (all(&self.versions), all(&self.ranges));
        let numbered = ranges.iter().filter(|range| range.kind != "GIT");
        let answers = Vec::from_iter(numbered.map(|range| range.includes(registry, version)));
        let is_untold = listed.is_empty() && (answers.is_empty() || answers.contains(&None));
        is_untold || answers.contains(&Some(true)) || listed.iter().any(is_own)
    }
}

impl Range {
    fn is_everything(&self) -> bool {
        matches!(&self.events[..], [Event::Introduced(first)] if first == "0")
    }

    /// `None` if a version in it has no place in the order.
    fn includes(&self, registry: Registry, version: &str) -> Option<bool> {
        let parse = |text: &str| match self.kind.as_str() {
            "SEMVER" => Version::semantic(text).or_else(|| Version::parse(registry, text)),
            _ => Version::parse(registry, text),
        };
        let (own, mut passed, mut limits) = (parse(version)?, Vec::new(), Vec::new());
        for event in &self.events {
            // The number orders events of one version: a fix, then a new start, then an end just after it.
            match event {
                Event::Introduced(first) if first == "0" => passed.push((None, 1, true)),
                Event::Introduced(first) => passed.push((Some(parse(first)?), 1, true)),
                Event::Fixed(fix) => passed.push((Some(parse(fix)?), 0, false)),
                Event::LastAffected(last) if parse(last)? == own => {}
                Event::LastAffected(last) => passed.push((Some(parse(last)?), 2, false)),
                Event::Limit(limit) => limits.push(limit.contains('*') || own < parse(limit)?),
            }
        }
        passed.retain(|(at, ..)| at.as_ref() <= Some(&own));
        let is_affected = passed.into_iter().max().is_some_and(|(.., starts)| starts);
        Some(is_affected && (limits.is_empty() || limits.contains(&true)))
    }
}
