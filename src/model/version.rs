//! The order of a package's versions: PEP 440's for Python, and SemVer's for npm.

use std::sync::LazyLock;

use regex::Regex;

use super::inventory::Registry;

static PEP_440: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let pattern = r"(?x) ^v? (?:(?<epoch>\d+)!)? (?<release>\d+(?:\.\d+)*)
        (?:[-_.]? (?<stage>alpha|a|beta|b|preview|pre|c|rc) [-_.]? (?<pre>\d+)?)?
        (?:-(?<bare>\d+) | [-_.]? (?<has_post>post|rev|r) [-_.]? (?<post>\d+)?)?
        (?:[-_.]? (?<has_dev>dev) [-_.]? (?<dev>\d+)?)?
        (?:\+(?<local>[a-z0-9]+(?:[-_.][a-z0-9]+)*))? $";
    Regex::new(pattern).ok()
});

/// Only versions of one scheme compare. The fields are in the order of their weight.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    epoch: u64,
    /// Without the zeros at its end.
    release: Vec<u64>,
    stage: Stage,
    post: Option<u64>,
    /// The greatest number if it is no development release.
    development: u64,
    local: Vec<Local>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Development,
    Before(Vec<Identifier>),
    Final,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Identifier {
    Number(u64),
    Word(String),
}

/// Unlike in SemVer, a number outweighs a word.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Local {
    Word(String),
    Number(u64),
}

impl Version {
    pub fn parse(registry: Registry, text: &str) -> Option<Self> {
        match registry {
            Registry::Npm => Version::semantic(text),
            Registry::Pypi => Version::python(text),
        }
    }

    pub fn semantic(text: &str) -> Option<Self> {
        let text = text.trim().trim_start_matches('v').split('+').next()?;
        let identifier = |it: &str| {
            it.parse()
                .map_or(Identifier::Word(it.into()), Identifier::Number)
        };
        let (release, stage) = match text.split_once('-') {
            Some((release, rest)) => (
                release,
                Stage::Before(rest.split('.').map(identifier).collect()),
            ),
            None => (text, Stage::Final),
        };
        Some(Version {
            epoch: 0,
            release: numbers(release)?,
            stage,
            post: None,
            development: u64::MAX,
            local: Vec::new(),
        })
    }

    fn python(text: &str) -> Option<Self> {
        let text = text.trim().to_lowercase();
        let found = PEP_440.as_ref()?.captures(&text)?;
        let part = |name| found.name(name).map(|it| it.as_str());
        let number = |name| part(name).map_or(Some(0), |it| it.parse::<u64>().ok());
        let post = match (part("bare"), part("has_post")) {
            (Some(_), _) => Some(number("bare")?),
            (_, Some(_)) => Some(number("post")?),
            _ => None,
        };
        let stage = match part("stage") {
            Some(word) => {
                let rank = ['a', 'b'].iter().position(|it| word.starts_with(*it));
                let parts = [rank.unwrap_or(2) as u64, number("pre")?];
                Stage::Before(parts.map(Identifier::Number).into())
            }
            None if post.is_none() && part("has_dev").is_some() => Stage::Development,
            None => Stage::Final,
        };
        let local = part("local")
            .into_iter()
            .flat_map(|it| it.split(['-', '_', '.']));
        Some(Version {
            epoch: number("epoch")?,
            release: numbers(part("release")?)?,
            stage,
            post,
            development: part("has_dev").map_or(Some(u64::MAX), |_| number("dev"))?,
            local: local
                .map(|it| it.parse().map_or(Local::Word(it.into()), Local::Number))
                .collect(),
        })
    }
}

fn numbers(release: &str) -> Option<Vec<u64>> {
    let numbers = release.split('.').map(|it| it.parse().ok());
    let mut numbers: Vec<u64> = numbers.collect::<Option<_>>()?;
    while numbers.pop_if(|it| *it == 0).is_some() {}
    Some(numbers)
}
