//! Runs the commands of `docs/teams.md`, and plays upstream and the forge between its sections.

use std::fs;

use serde_json::{Value, json};

use super::runner::{Job, host};
use super::{assert_gate, pull_request};
use crate::branches::{CALLS_OUT, Team};
use crate::support::checkout;

const BRANCH: &str = "skillgate/invoices";

/// Old enough for the page's `min_age_days`.
fn publish(team: &Team, extra: &str) {
    let date = jiff::Timestamp::now().as_second() - 10 * 86_400;
    team.0.skill("origin/invoices", extra);
    let commit = format!("git add -A && GIT_COMMITTER_DATE='{date} +0000' git commit -qm Change");
    team.sh("origin", &commit);
}

fn prepare(team: &Team) {
    for (address, folder) in [("skills", "origin"), ("books", "forge.git")] {
        team.work(&format!(
            "git config --global url.file://{}.insteadOf https://forge.example.com/office/{address}",
            team.0.path(folder).display()
        ));
    }
    team.sh(
        "home",
        "mkdir .ssh && ssh-keygen -qt ed25519 -N '' -f .ssh/id_ed25519",
    );
    team.sh("home", &format!(
        "git init -q skillgate && cd skillgate && ln -s '{}' . && git commit -qm Start --allow-empty",
        checkout("examples").display()
    ));
    team.work("git commit -qm Start --allow-empty");
    host(team);
    publish(team, "");
}

#[test]
fn the_page_for_teams_leads_to_gated_signed_automatic_updates() {
    require_sandbox!();
    let page = fs::read_to_string(checkout("docs/teams.md")).unwrap();
    let blocks = page.split("```sh\n").skip(1);
    let blocks = Vec::from_iter(blocks.map(|it| it.split_once("```").unwrap().0));
    let [trust, pin, turn_on, approve, import, withdraw] = blocks[..] else {
        panic!(
            "this test must run each of the page's {} blocks",
            blocks.len()
        )
    };
    let team = Team::starting(&[]);
    prepare(&team);
    for commands in [trust, pin, turn_on] {
        team.work(commands);
    }
    team.sh(".", "git clone -q forge.git second");
    let workflow = |name: &str| -> Value {
        serde_saphyr::from_str(&team.0.read(&format!("work/.github/workflows/{name}"))).unwrap()
    };
    let gate = |branch: &str, status: &str| {
        let event = pull_request(&team, branch);
        assert_gate(
            &team,
            &workflow("skillgate.yml"),
            "refs/pull/1/merge",
            &event,
            status,
        );
    };
    let merge = || {
        team.sh(
            "forge.git",
            "git update-ref refs/heads/main refs/pull/1/merge",
        )
    };

    publish(&team, CALLS_OUT);
    let job = Job::run(
        &team,
        &workflow("skillgate-updates.yml"),
        "main",
        &json!({}),
    );
    assert!(job.has_passed, "{}", job.log);
    gate(BRANCH, "HOLD");
    let requests = team.0.read("home/requests.json");
    let given = regex::Regex::new(r"--commit \w+ --sign KEY( --approve \w+)+").unwrap();
    let given = given.find(&requests).unwrap().as_str();
    let given = given.replace(" --sign KEY", "");
    team.work(&approve.replace("--commit ID --approve DECISION", &given));
    gate(BRANCH, "PASS");
    assert!(team.0.read("job/summary").contains("corp.test"));
    merge();

    assert!(
        team.sh("second", import)
            .contains("reviewed by  test@corp.test")
    );

    team.work(withdraw);
    gate("withdraw", "PASS");
    merge();
    let verdict = team.sh(
        "second",
        "skillgate sync >/dev/null || true; skillgate verify || true",
    );
    assert!(verdict.starts_with("REVOKED"), "{verdict}");
}
