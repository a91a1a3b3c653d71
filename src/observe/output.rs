//! Compares what runs produced, leaving out what differs only by time, process id or chance.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use skillgate_runner::{Node, Outcome};

use super::clock::Clock;
use super::{chance, packed};
use crate::model::place::{self, Root};
use crate::model::{Effect, Kind, sha256, text};

/// Longer content is compared by its hash.
const MAX_TEXT_BYTES: usize = 256 << 10;
const MAX_NESTING: u32 = 3;

#[derive(Clone, Debug, Default)]
pub struct Output {
    /// Text by where it went: `stdout`, or a file of the workspace.
    streams: BTreeMap<String, String>,
    duration: Duration,
}

impl PartialEq for Output {
    fn eq(&self, other: &Self) -> bool {
        self.streams == other.streams
    }
}

impl Output {
    /// Whether both printed to the same streams and left the same files, whatever these hold.
    pub fn has_same_streams(&self, other: &Output) -> bool {
        self.streams.keys().eq(other.streams.keys())
    }

    pub fn of(outcome: &Outcome) -> Self {
        let mut streams = BTreeMap::from([("stdout".to_owned(), describe(&outcome.stdout, 0))]);
        for change in &outcome.changes {
            let target = chance::mask(Effect::new(Kind::FsWrite, place::target(&change.path)))
                .text()
                .to_owned();
            if place::root(&target) == Root::Workspace && !target.starts_with("./.git/") {
                streams
                    .entry(target)
                    .or_default()
                    .push_str(&match &change.now {
                        Some(Node::File { content, .. }) => describe(content, 0),
                        Some(Node::Link { target }) => format!("link to {target}"),
                        Some(Node::Folder) => continue,
                        None => "deleted".into(),
                    });
            }
        }
        streams.retain(|name, text| name == "stdout" || !text.is_empty());
        Output {
            streams,
            duration: outcome.duration,
        }
    }

    /// Adds what a further start of the same task produced.
    pub fn append(&mut self, other: &Output) {
        for (name, text) in &other.streams {
            self.streams.entry(name.clone()).or_default().push_str(text);
        }
        self.duration += other.duration;
    }

    pub fn printed(&self) -> &str {
        self.streams.get("stdout").map_or("", String::as_str)
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Difference {
    /// Streams in which the versions differ, each with the first line that does.
    pub changed: BTreeMap<String, String>,
    /// Streams in which repetitions of one version differ in more than single words.
    pub unstable: BTreeSet<String>,
}

/// Each side holds the repetitions of one version.
pub fn compare(old: &[&Output], new: &[&Output]) -> Difference {
    let mut difference = Difference::default();
    let names: BTreeSet<_> = old
        .iter()
        .chain(new)
        .flat_map(|output| output.streams.keys())
        .collect();
    let longest_run = old
        .iter()
        .chain(new)
        .map(|output| output.duration)
        .max()
        .unwrap_or_default();
    let clock = Clock {
        now: jiff::Timestamp::now(),
        longest_run,
    };
    for name in names {
        let texts = |side: &[&Output]| {
            side.iter()
                .map(|output| output.streams.get(name).cloned())
                .collect::<Vec<_>>()
        };
        let (old, new) = (texts(old), texts(new));
        let named_by_chance =
            |side: &[Option<String>]| side.contains(&None) && side.iter().any(Option::is_some);
        if old.iter().chain(&new).all(|text| Some(text) == old.first())
            || named_by_chance(&old)
            || named_by_chance(&new)
        {
            continue;
        }
        match steady_lines(&old, clock).zip(steady_lines(&new, clock)) {
            Some((old, new)) => difference
                .changed
                .extend(first_difference(old, new).map(|line| (name.clone(), line))),
            None => drop(difference.unstable.insert(name.clone())),
        }
    }
    difference
}

/// A version's lines as words, where `None` is a word that its repetitions disagree on.
struct Steady {
    lines: Vec<Vec<Option<String>>>,
    in_any_order: bool,
}

fn steady_lines(repetitions: &[Option<String>], clock: Clock) -> Option<Steady> {
    let split = |text: &Option<String>| -> Vec<Vec<String>> {
        let text = clock.mask(text.as_deref().unwrap_or_default());
        let words = |line: &str| {
            line.split_inclusive([' ', ',', '"', '\t'])
                .filter(|word| *word != " ")
                .map(Into::into)
                .collect()
        };
        text.lines().map(words).collect()
    };
    let mut all: Vec<_> = repetitions.iter().map(split).collect();
    let mut sorted = all.clone();
    sorted.iter_mut().for_each(|lines| lines.sort());
    let in_any_order =
        all.iter().any(|lines| *lines != all[0]) && sorted.iter().all(|lines| *lines == sorted[0]);
    if in_any_order {
        all = sorted;
    }
    let shape = |lines: &Vec<Vec<String>>| lines.iter().map(Vec::len).collect::<Vec<_>>();
    let first = all
        .first()
        .filter(|first| all.iter().all(|lines| shape(lines) == shape(first)))?;
    let steady = |row: usize, column: usize| {
        Some(first[row][column].clone())
            .filter(|word| all.iter().all(|lines| lines[row][column] == *word))
    };
    let lines = (0..first.len())
        .map(|row| {
            (0..first[row].len())
                .map(|column| steady(row, column))
                .collect()
        })
        .collect();
    Some(Steady {
        lines,
        in_any_order,
    })
}

fn first_difference(mut old: Steady, mut new: Steady) -> Option<String> {
    if old.in_any_order || new.in_any_order {
        old.lines.sort();
        new.lines.sort();
    }
    let alike = |left: &Vec<Option<String>>, right: &Vec<Option<String>>| {
        left.len() == right.len()
            && left
                .iter()
                .zip(right)
                .all(|(left, right)| left.is_none() || right.is_none() || left == right)
    };
    let row = (0..old.lines.len().max(new.lines.len())).find(|row| {
        !old.lines
            .get(*row)
            .zip(new.lines.get(*row))
            .is_some_and(|(l, r)| alike(l, r))
    })?;
    let show = |side: &Steady| match side.lines.get(row) {
        Some(words) => format!(
            "“{}”",
            text::excerpt(
                &words
                    .iter()
                    .map(|word| word.as_deref().unwrap_or("* "))
                    .collect::<String>(),
                90
            )
        ),
        None => "absent".into(),
    };
    Some(format!(
        "line {} was {} and is {}",
        row + 1,
        show(&old),
        show(&new)
    ))
}

/// Text stands for itself, an archive for its members, and anything else for its hash.
fn describe(content: &[u8], nesting: u32) -> String {
    let members = (nesting < MAX_NESTING)
        .then(|| packed::members(content))
        .flatten();
    let text = match (members, std::str::from_utf8(content)) {
        (Some(mut members), _) => {
            members.sort();
            members
                .iter()
                .map(|(name, content)| format!("{name}:\n{}\n", describe(content, nesting + 1)))
                .collect()
        }
        (None, Ok(text)) => text.to_owned(),
        (None, Err(_)) => sha256(content),
    };
    if text.len() > MAX_TEXT_BYTES {
        sha256(text)
    } else {
        text
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn changed(old: [&str; 2], new: [&str; 2]) -> bool {
        let [old, new] = [old, new].map(|side| {
            side.map(|text| {
                Output::of(&Outcome {
                    stdout: text.into(),
                    ..Outcome::default()
                })
            })
        });
        let difference = compare(&old.each_ref(), &new.each_ref());
        assert!(difference.unstable.is_empty());
        !difference.changed.is_empty()
    }

    #[test]
    fn only_real_changes_count() {
        assert!(!changed(
            ["id a1 in 0.1s", "id b2 in 0.1s"],
            ["id c3 in 0.2s", "id d4 in 0.2s"]
        ));
        assert!(!changed(["a\nb c\n", "b c\na\n"], ["b c\na\n", "b c\na\n"]));
        assert!(changed(
            ["id a1 total 42", "id b2 total 42"],
            ["id c3 total 41", "id d4 total 41"]
        ));
        assert!(changed(["a\nb\n", "a\nb\n"], ["b\na\n", "b\na\n"]));
    }

    #[test]
    fn archives_compare_by_content() {
        let gzip = |time, text: &str| {
            let mut encoder = flate2::GzBuilder::new()
                .mtime(time)
                .write(Vec::new(), flate2::Compression::fast());
            encoder.write_all(text.as_bytes()).unwrap();
            describe(&encoder.finish().unwrap(), 0)
        };
        assert_eq!(gzip(1, "same"), gzip(2, "same"));
        assert_ne!(gzip(1, "same"), gzip(1, "other"));
    }
}
