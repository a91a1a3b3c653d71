//! Keeps the readers honest: all that the tracer sees of a skill in `tests/skills` was also read, or is in a gap.

use std::fs;
use std::path::Path;

use serde_json::Value;
use skillgate::model::{Basis, Effect, Kind, Support};
use skillgate::skill::folder;
use skillgate::surface::{self, Cache, Reading};

use crate::support::{Project, checkout};

/// Reading does not claim to know how a run goes, what data it moves, which of its own files a skill opens, or
/// whether a tool opens the folder that it works in.
fn is_beyond_reading(effect: &Effect) -> bool {
    !effect.kind.is_reach()
        || effect.kind == Kind::SecretFlow
        || effect.kind == Kind::FsRead
            && (effect.text().starts_with("skill:") || effect.text() == "./")
}

fn was_read(reading: &Reading, seen: &Effect, file: Option<&str>) -> bool {
    let is_in_file = |support: &Support| {
        support
            .evidence
            .iter()
            .any(|it| file.is_none() || it.file.as_deref() == file)
    };
    let mut effects = reading.surface.iter();
    effects.any(|(read, support)| {
        let counts = support.bases.iter().any(|basis| *basis != Basis::Mentioned);
        let is_left_open = read.kind == seen.kind && !read.is_definite() && is_in_file(support);
        counts && (read.covers(seen) || is_left_open)
    })
}

fn is_in_gap(reading: &Reading, file: Option<&str>, line: Option<u64>) -> bool {
    let Some(file) = file else {
        return !reading.gaps.is_empty() || !reading.unread.is_empty();
    };
    let mut gaps = reading.gaps.get(file).into_iter().flatten();
    reading.unread.contains_key(file)
        || gaps.any(|gap| line.is_none_or(|line| line == u64::from(gap.line)))
}

/// What runs of the skill did that reading is silent about, and how many effects they showed in all.
fn check(path: &Path) -> (Vec<String>, usize) {
    let skill = folder::freeze(path).unwrap();
    let reading = skillgate::parallel::on_large_stack(|| surface::read(&skill, &Cache::default()));
    let report = Project::new().report(&format!(
        "assess {}",
        shlex::try_quote(path.to_str().unwrap()).unwrap()
    ));
    let (mut silent, mut seen) = (Vec::new(), 0);
    for finding in report.findings().iter().filter(|it| it["observed"] == true) {
        let text = |key: &str| finding[key].as_str().unwrap();
        let effect = Effect::new(text("effect").parse().unwrap(), text("target"));
        let place = finding["evidence"]
            .as_array()
            .unwrap()
            .last()
            .unwrap_or(&Value::Null);
        let (file, line) = (place["file"].as_str(), place["line"].as_u64());
        seen += 1;
        if !(is_beyond_reading(&effect)
            || finding["inSource"] == true
            || was_read(&reading, &effect, file)
            || is_in_gap(&reading, file, line))
        {
            silent.push(format!("{}: {effect} at {place}", skill.name));
        }
    }
    (silent, seen)
}

#[test]
fn all_that_the_tracer_sees_was_read_or_is_in_a_gap() {
    require_sandbox!();
    let entries = fs::read_dir(checkout("tests/skills")).unwrap();
    let mut skills: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    skills.retain(|path| path.is_dir());
    let (silent, seen): (Vec<_>, Vec<_>) = skillgate::parallel::map(&skills, 2, |path| check(path))
        .into_iter()
        .unzip();
    assert_eq!(silent.concat(), [""; 0]);
    assert!(
        seen.iter().sum::<usize>() >= skills.len(),
        "the runs showed too little to test anything"
    );
}
