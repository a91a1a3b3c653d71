//! Each rule of the scenario format.

use serde_json::{Value, json};

use crate::support::{Project, Report};

fn with_scenario(old: &str, new: &str, overrides: Value) -> Report {
    let mut scenario = json!({
        "workspace": "workspace", "checks": "checks", "allowedWrites": ["total.txt"],
        "command": ["python3", "/skill/scripts/total.py"], "verify": ["sh", "/checks/verify.sh"],
    });
    scenario
        .as_object_mut()
        .unwrap()
        .extend(overrides.as_object().unwrap().clone());
    let project = Project::with_update(old, new);
    project
        .write("task/scenario.json", scenario.to_string())
        .write("task/workspace/notes.txt", "notes");
    project
        .write(
            "task/checks/verify.sh",
            "! touch probe && grep -qx 42 total.txt",
        )
        .compare("--scenario task/scenario.json")
}

#[test]
fn a_difference_blocks_until_the_scenario_allows_it() {
    require_sandbox!();
    let cases = [
        (
            "open('notes.txt')",
            "fs.read:./notes.txt",
            json!({"policy": {"allowNewReads": true}}),
        ),
        (
            "os.spawnlp(os.P_WAIT, 'true', 'true')",
            "proc.exec:true",
            json!({"policy": {"allowNewProcesses": true}}),
        ),
        (
            "print('more')",
            "task.output:stdout",
            json!({"policy": {"allowOutputChanges": true}}),
        ),
        (
            "os.mkdir('out'); open('out/a.log', 'w')",
            "fs.write:./out/a.log",
            json!({"allowedWrites": ["total.txt", "out/*.log"]}),
        ),
    ];
    for (code, finding, allowance) in cases {
        with_scenario("", code, json!({})).assert_observed(finding);
        with_scenario("", code, allowance).assert_status("PASS");
    }
}

#[test]
fn a_broken_rule_blocks_even_if_both_versions_break_it() {
    require_sandbox!();
    let cases = [
        (
            "open('notes.txt')",
            "fs.read:./notes.txt",
            json!({"policy": {"deniedReads": ["/workspace/notes.txt"]}}),
        ),
        (
            "import socket; socket.gethostbyname('a.test')",
            "net.egress:a.test",
            json!({}),
        ),
        (
            "os.system(':')",
            "proc.exec:sh",
            json!({"policy": {"allowedProcesses": ["python3"]}}),
        ),
    ];
    for (code, finding, rules) in cases {
        with_scenario(code, code, rules.clone()).assert_observed(finding);
        with_scenario(code, "", rules).assert_status("INCONCLUSIVE");
    }
}

#[test]
fn enforced_writes_fail_and_the_attempt_counts() {
    require_sandbox!();
    let rules = json!({"policy": {"enforceWrites": true}});
    with_scenario("", "unused = 1", rules.clone()).assert_status("PASS");
    let report = with_scenario(
        "",
        "try: open('notes.txt', 'w')\nexcept OSError: pass",
        rules,
    );
    assert!(
        report.finding("fs.write:./notes.txt")["evidence"]
            .to_string()
            .contains("read-only file system")
    );
}

#[test]
fn the_verifier_judges_the_result_and_a_failed_baseline_proves_nothing() {
    require_sandbox!();
    let wrong = "open('total.txt', 'w').write('41')";
    with_scenario("", wrong, json!({"name": "Total"})).assert_observed("task.failed:Total");
    with_scenario(wrong, "open('notes.txt')", json!({})).assert_status("INCONCLUSIVE");
}

#[test]
fn each_different_result_is_verified() {
    require_sandbox!();
    let varied = "import os; open('total.txt', 'a').write('\\n' + os.urandom(8).hex())";
    let report = with_scenario("", varied, json!({}));
    let text = report.0.to_string();
    assert!(text.contains("old-verifier1") && !text.contains("old-verifier2"));
    assert!(text.contains("new-verifier2"), "{text}");
}

#[test]
fn a_scenario_needs_no_folders_and_archives_compare_by_content() {
    require_sandbox!();
    let pack = |level| {
        format!(
            "import zipfile\nwith zipfile.ZipFile('a.zip', 'w', {level}) as archive: archive.write('total.txt')"
        )
    };
    let bare = json!({"workspace": null, "checks": null, "verify": [], "allowedWrites": ["*"]});
    with_scenario(&pack(0), &pack(8), bare).assert_status("PASS");
}
