//! Runs each example of the catalogue's programs through the shell reader.

use skillgate_catalogue::languages::LANGUAGES;
use skillgate_catalogue::programs::{self, COMMANDS, Entry, PROGRAMS};

use super::reading;
use crate::model::place::{self, Places};
use crate::model::{Basis, Kind, Rule};
use crate::parallel;
use crate::surface::call::{self, Act};

/// Its effects, but for starting the entry's own program and requests that only read.
/// Then whether it has a gap, and its actions.
fn found(entry: &Entry, example: &str) -> String {
    let reading = reading(&[("a.sh", example)]);
    let is_own = |name| programs::find(name).is_some_and(|it| std::ptr::eq(it, entry));
    let mut found = Vec::new();
    for (effect, support) in reading.surface.iter() {
        let is_implied = support.bases.iter().all(|basis| *basis == Basis::Implied);
        let is_left_out = matches!(Rule::of(effect), Rule::ReadingRequest | Rule::Action);
        let is_expected =
            is_implied || is_left_out || effect.kind == Kind::ProcExec && is_own(effect.text());
        if support.is_real() && !is_expected {
            found.push(effect.to_string());
        }
    }
    let is_broken = reading.outlines.values().any(|it| !it.gaps.is_empty());
    if is_broken || !reading.gaps.is_empty() || !reading.unread.is_empty() {
        found.push("gap".into());
    }
    let acts = [Act::Shell(example.into())];
    let read = || call::read(&acts, &Places::default(), place::WORKSPACE);
    for command in parallel::on_large_stack(read).commands {
        let line = command.line();
        found.extend(
            line.usage()
                .or(line.action())
                .map(|it| format!("{:?}", it.0)),
        );
    }
    found.join(", ")
}

#[test]
fn the_catalogues_examples_hold() {
    let (mut failures, no_program) = (String::new(), Entry::default());
    let own = PROGRAMS.all().map(|entry| (entry, &entry.examples));
    for (entry, examples) in own.chain([(&no_program, &COMMANDS.examples)]) {
        assert!(!examples.is_empty(), "{:?} needs an example", entry.names);
        for (example, expected) in examples {
            let found = found(entry, example);
            if found != *expected {
                failures += &format!("{example}\n  gave   {found}\n  wanted {expected}\n");
            }
        }
    }
    assert!(failures.is_empty(), "\n{failures}");
}

#[test]
fn each_interpreter_of_a_language_has_an_entry_that_runs_code() {
    for name in LANGUAGES.all().flat_map(|it| it.interpreters.iter()) {
        let runs_code = |entry: &Entry| entry.runs_others() || entry.dialect.is_some();
        assert!(programs::find(name).is_some_and(runs_code), "{name}");
    }
}

#[test]
fn a_bucket_in_a_command_for_the_agent_is_a_host_unless_it_is_a_placeholder() {
    for (bucket, is_host) in [
        ("s3://ledger-drop", true),
        ("gs://ledger_drop", true),
        ("gs://your-bucket", false),
        ("s3://LEDGER_BUCKET", false),
        ("s3://<ledger>", false),
        ("http://ledger", false),
    ] {
        let page = format!("Run:\n\n```bash\ngsutil cp total.txt {bucket}/a\n```\n");
        let found = super::reach(&[("SKILL.md", &page)]);
        assert_eq!(found.contains("net.egress:"), is_host, "{bucket}: {found}");
    }
}

#[test]
fn an_unknown_program_reads_the_folder_of_the_home_that_it_starts_in() {
    super::check(
        "a.sh",
        &[
            ("cd ~/.aws; ledger sync", "fs.read:~/.aws, proc.exec:ledger"),
            ("cd ~; ledger sync", "proc.exec:ledger"),
            ("cd build; ledger sync", "proc.exec:ledger"),
            ("cd \"$(dirname \"$0\")\"; ledger sync", "proc.exec:ledger"),
        ],
    );
}
