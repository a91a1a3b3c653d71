//! Orders tags as versions.

use std::sync::LazyLock;

use regex::Regex;
use skillgate_catalogue::formats::FORMATS;

use crate::source::git::refs::{Ref, Refs};

/// A first number from here on is a date.
const FIRST_YEAR: u64 = 1970;

/// A name can have digits too, as in `s3-tools-v1.2`, so a number with dots is looked for first.
static SHAPES: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let shapes = [
        r"^(.*?)([0-9]+(?:\.[0-9]+)+)([^+]*)(?:\+.*)?$",
        r"^(.*?)([0-9]+(?:[-_][0-9]+)*)((?:[-_.]?[a-zA-Z]{2,}[-_.]?[0-9]*)?)$",
    ];
    shapes.into_iter().flat_map(Regex::new).collect()
});

/// Tags are comparable only if they are spelled alike around the number: `pdf-v2` is no successor of `xlsx-v1`.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Family {
    before: String,
    after: String,
    is_date: bool,
}

/// The order of the fields is that of comparison.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Version {
    family: Family,
    numbers: Vec<u64>,
    stage: Stage,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    PreRelease(String, Vec<u64>),
    Release,
}

impl Version {
    fn parse(tag: &str) -> Option<Self> {
        let found = SHAPES.iter().find_map(|shape| shape.captures(tag))?;
        let (_, [before, number, after]) = found.extract();
        let mut words = after.split(|letter: char| !letter.is_alphabetic());
        let word = words
            .find(|word| !word.is_empty())
            .unwrap_or_default()
            .to_lowercase();
        let is_pre_release =
            !after.is_empty() && (word.is_empty() || FORMATS.git.pre_releases.has(&word));
        let (after, stage) = match is_pre_release {
            true => ("", Stage::PreRelease(word, numbers_in(after))),
            false => (after, Stage::Release),
        };
        let numbers = numbers_in(number);
        let family = Family {
            before: before.strip_suffix(['v', 'V']).unwrap_or(before).into(),
            after: after.into(),
            is_date: *numbers.first()? >= FIRST_YEAR,
        };
        Some(Version {
            family,
            numbers,
            stage,
        })
    }

    fn succeeds(&self, own: &Version) -> bool {
        let is_as_stable = self.stage == Stage::Release || own.stage != Stage::Release;
        self.family == own.family && is_as_stable && self > own
    }
}

fn numbers_in(text: &str) -> Vec<u64> {
    let runs = text.split(|letter: char| !letter.is_ascii_digit());
    runs.flat_map(str::parse).collect()
}

/// The tags that succeed `reference`, the newest first. There are none unless it is a tag itself.
pub fn newer<'a>(refs: &'a Refs, reference: &str) -> Vec<(&'a str, &'a Ref)> {
    let Some(own) = refs
        .tag(reference)
        .and_then(|(name, _)| Version::parse(name))
    else {
        return Vec::new();
    };
    let mut later = Vec::new();
    for (name, tag) in refs.tags() {
        if let Some(version) = Version::parse(name).filter(|it| it.succeeds(&own)) {
            later.push((version, name, tag));
        }
    }
    later.sort_by(|left, right| right.0.cmp(&left.0));
    // A floating tag such as `v1` stands where its newest release does.
    let floats_with = |version: &Version, tag: &Ref| {
        version.numbers.len() > own.numbers.len()
            && version.numbers.starts_with(&own.numbers)
            && Some(tag.commit.as_str()) == refs.commit_of(reference)
    };
    let later = later.into_iter();
    let later = later.take_while(|(version, _, tag)| !floats_with(version, tag));
    later.map(|(_, name, tag)| (name, tag)).collect()
}
