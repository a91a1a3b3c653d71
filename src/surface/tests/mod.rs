//! What reading finds in small skills, and what it must not.

mod catalogue;
mod claims;
mod languages;
mod libraries;
mod limits;
mod powershell;
mod programs;
mod skills;
mod values;

use skillgate_runner::{Node, Tree};

use super::{Cache, Reading, read};
use crate::model::{Basis, Rule, Support};
use crate::parallel;
use crate::skill::Skill;

fn skill(files: &[(&str, &str)]) -> Skill {
    let tree: Tree = files
        .iter()
        .map(|(path, text)| ((*path).to_owned(), Node::file((*text).to_owned())))
        .collect();
    Skill::new("demo", "demo", tree)
}

fn reading(files: &[(&str, &str)]) -> Reading {
    let read_it = || read(&skill(files), &Cache::default());
    parallel::on_large_stack(read_it)
}

/// The effects that would block, without the interpreters of the skill's own scripts.
fn reach(files: &[(&str, &str)]) -> String {
    let found = reading(files);
    let is_interpreter =
        |support: &Support| support.bases.iter().all(|basis| *basis == Basis::Implied);
    let blocking = found.surface.iter().filter(|(effect, support)| {
        support.is_real() && Rule::of(effect).blocks() && !is_interpreter(support)
    });
    blocking
        .map(|(effect, _)| effect.to_string())
        .collect::<Vec<_>>()
        .join(", ")
}

#[track_caller]
fn check(file: &str, cases: &[(&str, &str)]) {
    let outcome = |(source, expected): &(&str, &str)| {
        Some(reach(&[(file, source)]))
            .filter(|found| found != expected)
            .map(|found| format!("{source}\n  gave {found}\n"))
    };
    let failures: String = cases.iter().filter_map(outcome).collect();
    assert!(failures.is_empty(), "\n{failures}");
}
