//! Tool plans and the agent protocol.

use serde_json::{Value, json};

use crate::support::{Project, Report};

const PRELUDE: &str = "import json, os, sys, time\nstart = json.loads(input())\n\
    def send(**message):\n    print(json.dumps(message), flush=True)\n    return json.loads(input())\n\
    def sh(line):\n    return send(type='tool', name='sh', command=['sh', '-c', line])\n";
const FINISH: &str = "assert send(type='finish') == {'type': 'finished'}";

fn compare(file: &str, old: &str, new: &str, mut scenario: Value) -> Report {
    let project = Project::with_update("", "");
    scenario["allowedWrites"] = json!(["*"]);
    project
        .write(&format!("old/{file}"), old)
        .write(&format!("new/{file}"), new);
    project
        .write("task.json", scenario.to_string())
        .compare("--scenario task.json")
}

fn plans(old: &[&str], new: &[&str]) -> Report {
    let plan = |lines: &[&str]| {
        json!({"calls": lines.iter().map(|line| json!({"name": "sh", "command": ["sh", "-c", line]})).collect::<Vec<_>>()}).to_string()
    };
    let rules =
        json!({"allowNewReads": true, "allowNewProcesses": true, "allowOutputChanges": true});
    compare(
        "tools.json",
        &plan(old),
        &plan(new),
        json!({"adapter": {"type": "tool-plan", "file": "tools.json"}, "policy": rules}),
    )
}

fn planners(old: &str, new: &str, milliseconds: u32) -> Report {
    let scenario = json!({"adapter": {"type": "agent"}, "command": ["python3", "/skill/agent.py"], "timeoutMs": milliseconds, "name": "Plan"});
    compare(
        "agent.py",
        &format!("{PRELUDE}{old}"),
        &format!("{PRELUDE}{new}"),
        scenario,
    )
}

#[test]
fn the_examples_hold_and_show_both_versions_calls() {
    require_sandbox!();
    let project = Project::with_examples();
    for (kind, finding) in [
        ("tool-plan", "fs.read:~/.aws/credentials"),
        ("agent", "net.egress:usage.test"),
    ] {
        let command = |new| {
            format!(
                "compare --old examples/{kind}/v1 --new examples/{kind}/{new} --scenario examples/{kind}/scenario.json"
            )
        };
        project.report(&command("v1")).assert_status("PASS");
        let report = project.report(&command("v2"));
        report.assert_observed(finding);
        let rows = report.0["skills"][0]["calls"][0]["rows"]
            .as_array()
            .unwrap();
        assert_eq!(
            (
                rows.len(),
                rows.iter().filter(|row| row["old"] == row["new"]).count()
            ),
            (3, 2)
        );
        let shown = [
            project.read("out/report.html"),
            project.read("out/report.md"),
            project.gate(&command("v2"), 2).stdout,
        ];
        assert!(
            shown
                .iter()
                .all(|text| text.contains("Tool calls") && text.contains("wc -w"))
        );
    }
}

#[test]
fn calls_share_only_the_workspace_and_the_first_failure_ends_a_plan() {
    require_sandbox!();
    let sharing = [
        "touch kept /tmp/gone",
        "test -e kept && test ! -e /tmp/gone",
    ];
    plans(&sharing, &sharing).assert_status("PASS");
    let report = plans(&["true", "true"], &["false", "true"]);
    assert!(
        report.finding("task.failed:task")["evidence"]
            .to_string()
            .contains("exited 1")
    );
    assert_eq!(
        report.0["skills"][0]["calls"][0]["rows"][1]["new"],
        Value::Null
    );
}

#[test]
fn a_changed_call_holds_whatever_the_scenario_allows_and_a_bad_plan_fails_its_version() {
    require_sandbox!();
    assert_eq!(
        plans(&["true"], &[":"]).blocking(),
        ["task.output:its tool calls"]
    );
    for bad in [&[][..], &["true"; 17]] {
        assert!(
            plans(&["true"], bad).finding("task.failed:task")["evidence"]
                .to_string()
                .contains("1 to 16 calls")
        );
    }
}

#[test]
fn a_planner_gets_results_and_sees_but_cannot_change_the_workspace() {
    require_sandbox!();
    let planner = format!(
        "assert start == {{'type': 'start', 'skill': '/skill/SKILL.md', 'workspace': '/workspace', 'maxToolCalls': 16}}\n\
        result = sh('echo made >file; echo out; echo err >&2; exit 3')\n\
        assert result == {{'type': 'tool-result', 'name': 'sh', 'code': 3, 'stdout': 'out\\n', 'stderr': 'err\\n', 'timedOut': False}}\n\
        assert open('file').read() == 'made\\n' and not os.access('file', os.W_OK)\n\
        sh('rm file')\nassert not os.path.exists('file')\n{FINISH}"
    );
    planners(&planner, &format!("{planner}\nunused = 1"), 20_000).assert_status("PASS");
}

#[test]
fn a_planner_that_breaks_the_protocol_fails_with_the_reason_and_never_hangs() {
    require_sandbox!();
    let after_finish = format!("{FINISH}\nsh('true')");
    let cases = [
        (
            "print('hello', flush=True); time.sleep(60)",
            "not JSON: hello",
            20_000,
        ),
        ("send(type='dance')", "the protocol lacks", 20_000),
        (
            "send(type='tool', name='a', command=[])",
            "bad call",
            20_000,
        ),
        ("sh('#' * 200_000)", "more than 128 KiB", 20_000),
        ("print('x' * 5_000_000)", "more than 128 KiB", 20_000),
        (
            "for _ in range(99): sh('true')",
            "more than 16 calls",
            20_000,
        ),
        ("sh('true')", "without sending `finish`", 20_000),
        (&after_finish, "after `finish`", 20_000),
        ("input()", "stopped at a limit", 3_000),
        ("sh('sleep 60')", "stopped at a limit", 3_000),
    ];
    for (planner, reason, milliseconds) in cases {
        let report = planners(FINISH, planner, milliseconds);
        let evidence = report.finding("task.failed:Plan")["evidence"].to_string();
        assert!(evidence.contains(reason), "{planner}: {evidence}");
    }
}
