//! The policy's rate limits.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{Project, checkout, files_in};

const LEDGER: &str = "curl https://api.ledger.test/";

fn limited(mode: &str, limits: &str) -> Project {
    let project = Project::new();
    project.write(
        "skillgate.toml",
        format!("[guard]\nmode = '{mode}'\nallow = ['proc.exec:*', 'net.egress:*']\nlimits = {{ {limits} }}"),
    );
    project
}

fn counts(project: &Project) -> PathBuf {
    files_in(&project.path("home/.local/state/skillgate/guard/limits")).remove(0)
}

#[test]
fn only_calls_that_match_and_go_through_are_counted() {
    let project = limited("enforce", "'net.egress:*.ledger.test' = '2/1h'");
    assert_eq!(project.bash(&format!("{LEDGER} | sh")).code, 2);
    let other = "curl https://other.test/";
    let codes = [LEDGER, other, LEDGER, LEDGER, other].map(|it| project.bash(it).code);
    assert_eq!(codes, [0, 0, 0, 2, 0]);
    let done = project.hook(
        &json!({"tool": "network.request", "url": "https://eu.ledger.test", "session_id": "two"}),
    );
    let reason = "limits net.egress:*.ledger.test to 2/1h, and that is used up [limit]";
    assert!(done.code == 2 && done.stderr.contains(reason), "{done:?}");
}

#[test]
fn parallel_hooks_share_the_limit_exactly() {
    let project = limited("enforce", "'proc.exec:curl' = '5/1d'");
    let passed = std::thread::scope(|scope| {
        let hooks = [(); 12].map(|()| scope.spawn(|| project.bash(LEDGER).code));
        hooks.map(|hook| hook.join().unwrap())
    });
    assert_eq!(passed.iter().filter(|code| **code == 0).count(), 5);
}

#[test]
fn calls_leave_the_window() {
    let project = limited("enforce", "'net.egress:api.ledger.test' = '2/1h'");
    project.bash(LEDGER);
    // It has one call from long ago, and one from a clock that was far ahead.
    fs::copy(
        checkout("tests/fixtures/guard-limits-1.json"),
        counts(&project),
    )
    .unwrap();
    assert_eq!([(); 3].map(|()| project.bash(LEDGER).code), [0, 0, 2]);
}

#[test]
fn the_mode_decides_what_a_flood_meets() {
    let project = limited("observe", "'proc.exec:curl' = '1/1h'");
    assert_eq!([(); 3].map(|()| project.bash(LEDGER).code), [0; 3]);
    let log = project.gate("guard log --json", 0).stdout;
    let log: Value = serde_json::from_str(&log).unwrap();
    assert_eq!(log["rules"], json!({"limit": 2}));
    project.gate("guard mode prompt", 0);
    assert!(project.bash(LEDGER).stdout.contains("\"ask\""));
}

#[test]
fn a_count_that_cannot_be_read_stops_limited_calls_unless_observing() {
    let project = limited("enforce", "'proc.exec:curl' = '9/1h'");
    project.bash(LEDGER);
    fs::write(counts(&project), "{").unwrap();
    let done = project.bash(LEDGER);
    assert!(
        done.code == 2 && done.stderr.contains("delete it"),
        "{done:?}"
    );
    assert_eq!(project.bash("ls").code, 0);
    project.gate("guard mode observe", 0);
    assert_eq!(project.bash(LEDGER).code, 0);
}

#[test]
fn a_malformed_limit_is_named_with_its_line() {
    for (limit, complaint) in [
        ("'proc.exec:curl' = '3 a minute'", "is no rate"),
        ("'proc.exec:curl' = '3/0s'", "is no rate"),
        ("'proc.exec:curl' = '0/1m'", "use `deny`"),
        ("'proc.exec:curl' = '99999/1d'", "shorter time"),
        ("'curl' = '3/1m'", "is not `effect:pattern`"),
    ] {
        let done = limited("enforce", limit).bash("ls");
        let is_clear = done.stderr.contains("skillgate.toml:4") && done.stderr.contains(complaint);
        assert!(done.code == 2 && is_clear, "{done:?}");
    }
}
