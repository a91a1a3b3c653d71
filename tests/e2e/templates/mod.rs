//! The action and the templates, by their own steps.

mod manual;
mod runner;

use serde_json::{Value, json};

use self::runner::{Job, host, read_yaml};
use crate::branches::{BRANCH, CALLS_OUT, Team, advice_in};
use crate::support::{INSTALLED, finish};

const GATE: &str = "examples/ci/skillgate.yml";
const UPDATES: &str = "examples/ci/skillgate-updates.yml";

fn hosted(names: &[&str]) -> Team {
    let team = Team::with(names);
    host(&team);
    team
}

/// The gate's workflow, with these inputs for the action.
fn gate_with(inputs: Value) -> Value {
    let mut workflow = read_yaml(GATE);
    workflow["jobs"]["skillgate"]["steps"][1]["with"] = inputs;
    workflow
}

/// Makes the forge's merge commit for `branch`, and returns the event of its pull request.
fn pull_request(team: &Team, branch: &str) -> Value {
    let forge = |script: &str| team.sh("forge.git", script);
    forge(&format!(
        "git update-ref refs/pull/1/merge $(git commit-tree -m Merge -p main -p {branch} $(git merge-tree --write-tree main {branch}))"
    ));
    let head = forge(&format!("git rev-parse {branch}"));
    let stale = forge("git rev-list --max-parents=0 main");
    json!({"pull_request": {"head": {"sha": head}, "base": {"ref": "main", "sha": stale}}})
}

#[track_caller]
fn assert_gate(team: &Team, workflow: &Value, reference: &str, event: &Value, status: &str) {
    let job = Job::run(team, workflow, reference, event);
    let found = job.value("steps.compare.outputs.status");
    assert_eq!(
        (found.as_str(), job.has_passed),
        (status, status == "PASS"),
        "{}",
        job.log
    );
}

/// Runs the scheduled workflow, and returns the forge's pull requests.
#[track_caller]
fn schedule(team: &Team, passes: bool) -> Vec<Value> {
    let job = Job::run(team, &read_yaml(UPDATES), "main", &json!({}));
    assert_eq!(job.has_passed, passes, "{}", job.log);
    serde_json::from_str(&team.0.read("home/requests.json")).unwrap()
}

#[test]
fn a_held_update_arrives_is_approved_and_goes_green_on_one_build() {
    require_sandbox!();
    let team = hosted(&["total"]);
    team.publish("total", CALLS_OUT);
    let requests = schedule(&team, true);
    assert!(requests[0]["title"].as_str().unwrap().ends_with("(HOLD)"));
    let (gate, merge) = (read_yaml(GATE), "refs/pull/1/merge");
    assert_gate(&team, &gate, merge, &pull_request(&team, BRANCH), "HOLD");
    assert!(
        team.0
            .read("job/skillgate-report/report.html")
            .contains("api.ledger.test")
    );
    assert!(team.0.path("job/refused.sarif").exists());

    let advice = advice_in(requests[0]["body"].as_str().unwrap());
    team.work(&format!(
        "git fetch -q\n{advice}\ngit commit -qam Approve && git push -q"
    ));
    assert_eq!(schedule(&team, true), requests);
    assert_gate(&team, &gate, merge, &pull_request(&team, BRANCH), "PASS");
    assert!(team.0.read("job/summary").contains("api.ledger.test"));
    assert_eq!(team.0.read("home/builds"), "built\n");
}

#[test]
fn pull_requests_are_renewed_withdrawn_and_not_opened_again_once_declined() {
    require_sandbox!();
    let team = hosted(&["a", "b"]);
    team.publish("a", "later = 1");
    team.publish("b", "later = 1");
    let first = schedule(&team, true);
    let tips = || team.sh("forge.git", "git for-each-ref refs/heads/skillgate");
    let before = tips();
    assert_eq!(
        (first.len(), &schedule(&team, true), tips()),
        (2, &first, before)
    );

    team.sh(
        "home",
        "jq '.[1].state = \"CLOSED\"' requests.json >next && mv next requests.json",
    );
    team.sh("forge.git", "git branch -qD skillgate/b");
    team.publish("a", "later = 2");
    let renewed = schedule(&team, true);
    assert!(renewed.len() == 2 && renewed[0]["title"] != first[0]["title"]);
    team.sh("forge.git", "git grep -q 'later = 2' skillgate/a");

    team.publish("a", "");
    team.publish("b", "later = 2");
    let last = schedule(&team, true);
    assert_eq!((last.len(), &last[2]["head"]), (3, &json!("skillgate/b")));
    assert!(!tips().contains("skillgate/a"));
}

#[test]
fn a_failing_source_or_push_fails_the_job_and_stops_no_other_update() {
    require_sandbox!();
    let team = hosted(&["a", "b", "c"]);
    team.publish("a", "later = 1");
    team.publish("b", "later = 1");
    team.sh("forge.git", "git branch skillgate/a/taken main");
    assert_eq!(schedule(&team, false)[0]["head"], "skillgate/b");
    team.sh(".", "mv origin away");
    assert_eq!(schedule(&team, false).len(), 1);
}

#[test]
fn a_change_is_not_blamed_for_what_its_base_gained() {
    let team = hosted(&["total"]);
    team.work("git switch -qc change && echo Notes. >notes && git add -A && git commit -qm Notes");
    // Against any older base, this edit of the policy and the skill would be held.
    team.publish("total", CALLS_OUT);
    team.work(
        "git switch -q main && echo 'allow = [\"net.egress:api.ledger.test\"]' >skillgate.toml",
    );
    team.work("skillgate update --static && git add -A && git commit -qm Update && git push -q origin main change");
    let (event, mut gate) = (
        pull_request(&team, "change"),
        gate_with(json!({"static": true})),
    );
    for depth in [2, 1] {
        gate["jobs"]["skillgate"]["steps"][0]["with"]["fetch-depth"] = depth.into();
        assert_gate(&team, &gate, "refs/pull/1/merge", &event, "PASS");
        assert_gate(&team, &gate, "change", &event, "PASS");
    }
    let stale = &event["pull_request"]["base"]["sha"];
    let named = gate_with(json!({"static": true, "base": stale, "path": ".claude/skills"}));
    assert_gate(&team, &named, "refs/pull/1/merge", &event, "HOLD");
    assert_gate(&team, &gate, "main", &json!({"before": stale}), "HOLD");
}

#[test]
fn the_action_gates_a_repository_that_pins_nothing() {
    let team = Team::starting(&[]);
    team.0.skill("work/skills/total", "");
    team.work("git add -A && git commit -qm Start && git switch -qc change");
    team.0.skill("work/skills/total", "later = 1");
    team.work("git commit -qam Harmless");
    host(&team);
    let gate = gate_with(json!({"static": true, "path": "skills", "upload-sarif": false}));
    assert_gate(
        &team,
        &gate,
        "refs/pull/1/merge",
        &pull_request(&team, "change"),
        "PASS",
    );
    team.0.skill("work/skills/total", CALLS_OUT);
    team.work("git commit -qam Further && git push -q origin change");
    assert_gate(
        &team,
        &gate,
        "refs/pull/1/merge",
        &pull_request(&team, "change"),
        "HOLD",
    );
    assert!(!team.0.path("job/refused.sarif").exists());
}

#[test]
fn the_gitlab_job_gates_and_builds_once() {
    let (team, file) = (hosted(&["total"]), read_yaml("examples/ci/gitlab-ci.yml"));
    let job = &file["skillgate"];
    let lines = job["script"].as_array().unwrap().iter();
    let script = String::from_iter(lines.map(|it| it.as_str().unwrap()));
    let run = || {
        team.work("rm -rf skillgate-report");
        let mut shell = team.shell("work", &script);
        for (name, value) in job["variables"].as_object().unwrap() {
            shell.env(name, value.as_str().unwrap());
        }
        finish(shell.env("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "main")).code
    };
    team.publish("total", "later = 1");
    team.work(&format!(
        "skillgate update --branches --static && git switch -q {BRANCH}"
    ));
    assert_eq!(run(), 0);
    team.0.skill(&format!("work/{INSTALLED}"), CALLS_OUT);
    team.work("git commit -qam Edit");
    assert_eq!(run(), 2);
    assert!(team.0.path("work/skillgate-report/report.html").exists());
    assert_eq!(team.0.read("home/builds"), "built\n");
    team.work("git add .skillgate-build && git commit -qm Binary");
    assert_eq!(run(), 1);
}

#[test]
fn the_pre_commit_hook_refuses_an_edited_skill() {
    let (team, hooks) = (Team::new(), read_yaml(".pre-commit-hooks.yaml"));
    let entry = hooks[0]["entry"].as_str().unwrap();
    assert_eq!(team.attempt(entry).code, 0);
    team.0.skill(&format!("work/{INSTALLED}"), "edited = 1");
    assert_eq!(team.attempt(entry).code, 2);
}
