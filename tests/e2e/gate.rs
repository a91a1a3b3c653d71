//! `skillgate ci`: what skillgate's own commands produce goes green, and what a hand made is held.

mod signers;
mod team;

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use self::team::{LOCK, Team};
use crate::support::{INSTALLED, KEY};

const CALLS: &str = "import urllib.request\nurllib.request.urlopen('https://api.ledger.test/')";
const STARTS: &str = "import subprocess\nsubprocess.run(['pandoc'])";
const HOST: &str = "net.egress:api.ledger.test";

fn push(list: &mut Value, entry: impl Into<Value>) {
    let mut entries = list.as_array().cloned().unwrap_or_default();
    entries.push(entry.into());
    *list = entries.into();
}

fn has_notice(gate: &Value, kind: &str) -> bool {
    let notices = gate["notices"].as_array().unwrap();
    notices.iter().any(|it| it["kind"] == kind)
}

#[test]
fn an_approved_update_passes_and_the_summary_leads_with_its_decision() {
    let team = Team::with("").branch();
    team.answer(CALLS, "--approve", "");
    team.commit("team");
    let step = team.0.path("step");
    let variables = [("GITHUB_STEP_SUMMARY", step.to_str().unwrap())];
    let (code, document) = team.call("team", "ci --base main --static --out ../out", &variables);
    assert_eq!(
        (code, &document["status"]),
        (0, &json!("PASS")),
        "{document}"
    );
    let summary = team.0.read("out/summary.md");
    let first = summary.lines().find(|it| it.starts_with("- ")).unwrap();
    for part in ["Approved in the lockfile", "api.ledger.test", "rates"] {
        assert!(first.contains(part), "{summary}");
    }
    assert!(team.0.read("step").starts_with(&summary));
    assert!(
        !team
            .0
            .read("out/report.sarif")
            .contains(r#""level": "error""#)
    );
}

#[test]
fn what_the_commands_produce_passes() {
    let team = Team::without_skills().branch();
    let land = || {
        team.passes();
        team.0.git("team", "branch -f main");
    };
    team.publish(KEY);
    team.run("add ../origin#main:total --static --yes --agent claude,codex");
    land();
    let secret = team.pin()["ungranted"][0]["id"].clone();
    team.run(&format!(
        "accept --new {INSTALLED} --static --approve {secret} --reason needed"
    ));
    assert_eq!(team.passes()["answered"][0]["question"]["kind"], "grant");
    land();
    team.0
        .write(&format!("team/{INSTALLED}/notes.md"), "Ours.\n");
    team.run(&format!("accept --new {INSTALLED} --static"));
    land();
    team.answer(CALLS, "--withhold", "");
    assert_eq!(team.passes()["answered"][0]["answer"], "withheld");
    land();
    team.run("rollback total");
    assert_eq!(team.passes()["answered"][0]["answer"], "restored");
    land();
    team.run("pause total");
    assert!(has_notice(&team.passes(), "paused"));
    team.run("remove total");
    assert!(has_notice(&team.passes(), "removed"));
}

#[test]
fn several_moves_in_one_change_pass() {
    let team = Team::with("").branch();
    team.answer(CALLS, "--approve", "");
    team.answer(&format!("{CALLS}\n{STARTS}"), "--approve", "");
    team.answer(&format!("{CALLS}\n{STARTS}\nlater = 1"), "--approve", "");
    assert_eq!(team.passes()["answered"].as_array().unwrap().len(), 2);
}

#[test]
fn a_followed_move_and_a_named_version_pass_and_are_listed() {
    let team = Team::with("").branch();
    team.0.git("origin", "mv total moved");
    team.commit("origin");
    team.run("update --static");
    assert_eq!(team.pin()["source"]["path"], "moved");
    assert!(has_notice(&team.passes(), "source-changed"));
    team.0.git("origin", "branch stable");
    team.run("update total --static --to stable");
    team.0.git("origin", "checkout -q stable");
    team.0.skill("origin/moved", "later = 1");
    team.commit("origin");
    assert!(has_notice(&team.passes(), "source-changed"));
}

#[test]
fn each_edit_of_a_pin_by_hand_is_held() {
    let team = Team::with(&format!("{KEY}{STARTS}")).branch();
    team.0.git(".", "clone -q origin fork");
    team.0.git("origin", "checkout -q --orphan other");
    team.publish(CALLS);
    type Edit = fn(&mut Value);
    let edits: [(&str, Edit); 14] = [
        ("not-at-source", |pin| {
            pin["source"]["commit"] = "1".repeat(40).into()
        }),
        ("surface", |pin| push(&mut pin["surface"], HOST)),
        ("surface", |pin| {
            push(&mut pin["surface"], "fs.read:~/.ssh/id_rsa")
        }),
        ("files", |pin| pin["files"] = json!({})),
        ("source", |pin| pin["source"]["location"] = "../fork".into()),
        ("source", |pin| pin["source"] = Value::Null),
        ("not-at-source", |pin| pin["source"]["ref"] = "other".into()),
        ("not-at-source", |pin| {
            pin["source"]["path"] = "elsewhere".into()
        }),
        ("path", |pin| pin["path"] = Value::Null),
        ("links", |pin| {
            push(&mut pin["links"], ".agents/skills/other")
        }),
        ("plugin", |pin| pin["plugin"] = json!({"name": "books"})),
        ("ungranted", |pin| {
            push(&mut pin["ungranted"], json!({"id": "0", "what": HOST}))
        }),
        ("history", |pin| {
            push(&mut pin["approvals"], json!({"id": "0", "what": HOST}))
        }),
        ("unknown", |pin| pin["trustMe"] = true.into()),
    ];
    for (objection, edit) in edits {
        team.reset();
        team.edit_pin(edit);
        team.holds(objection);
    }
}

#[test]
fn an_edit_that_rides_on_a_real_update_is_held() {
    let team = Team::with("");
    team.answer(CALLS, "--withhold", "");
    let team = team.branch();
    type Edit = fn(&mut Value);
    let edits: [(&str, Edit); 4] = [
        ("surface", |pin| {
            push(&mut pin["surface"], "net.egress:*.test")
        }),
        ("surface", |pin| push(&mut pin["surface"], HOST)),
        ("withheld", |pin| pin["withheld"] = json!([])),
        ("unanswered", |pin| pin["approvals"] = json!([])),
    ];
    team.answer(&format!("{CALLS}\n{STARTS}"), "--approve", "");
    team.passes();
    let lock = team.0.read(LOCK);
    team.0.write(
        LOCK,
        lock.replace(r#""schemaVersion": 2"#, r#""schemaVersion": 1"#),
    );
    team.holds("schemaVersion");
    for (objection, edit) in edits {
        team.0.write(LOCK, &lock);
        team.edit_pin(edit);
        team.holds(objection);
    }
}

#[test]
fn a_pin_keeps_the_seal_and_the_declarations_of_the_base() {
    let team = Team::with("");
    let limits = json!([{"effect": "net.egress", "allow": []}]);
    team.edit_pin(|pin| {
        pin["signer"] = "office".into();
        pin["declared"] = json!([{"format": "clictl", "file": "spec.yaml", "limits": limits}]);
    });
    let team = team.branch();
    for key in ["signer", "declared"] {
        team.reset();
        team.edit_pin(|pin| drop(pin.as_object_mut().unwrap().remove(key)));
        team.holds("unanswered");
    }
}

#[test]
fn files_must_match_the_lockfile() {
    let team = Team::with("").branch();
    let installed = format!("team/{INSTALLED}");
    team.0.skill(&installed, "harmless = 1");
    team.holds("drift");
    team.reset();
    fs::remove_dir_all(team.0.path(&installed)).unwrap();
    team.holds("missing");
    team.reset();
    team.run("remove total --keep-files");
    team.holds("unpinned");
    team.reset();
    fs::remove_file(team.0.path(LOCK)).unwrap();
    team.holds("lockfile-deleted");
    team.reset();
    team.0.skill("team/.claude/skills/stray", "");
    team.holds("unpinned");
}

#[test]
fn a_link_that_no_pin_lists_must_have_the_name_of_its_skill() {
    let team = Team::with("").branch();
    let link = |target: &str, path: &str| {
        let path = team.0.path(&format!("team/{path}"));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        symlink(target, path).unwrap();
    };
    for (target, path) in [
        ("../../.claude/skills/total", ".agents/skills/total"),
        ("../.claude/skills", ".agents/skills"),
    ] {
        link(target, path);
        assert!(has_notice(&team.passes(), "linked"), "{path}");
        team.reset();
    }
    link("../.claude/skills/total", "tools/deploy");
    link("../tools", ".agents/skills");
    team.holds("alias");
    team.reset();
    link("total", ".claude/skills/deploy");
    team.holds("alias");
    team.0.git("team", "branch -f main");
    assert_eq!(team.passes()["notices"], json!([]));
}

#[test]
fn pinning_anew_sheds_nothing() {
    let team = Team::with("").branch();
    team.run("remove total --keep-files");
    team.0.skill(&format!("team/{INSTALLED}"), CALLS);
    team.run(&format!("pin --skill {INSTALLED} --name other"));
    team.holds("unanswered");
}

#[test]
fn skills_that_are_not_committed_are_fetched_and_judged() {
    let team = Team::with("");
    team.0.write("team/.gitignore", ".claude\n");
    let team = team.branch();
    team.answer(CALLS, "--approve", "");
    fs::remove_dir_all(team.0.path("team/.claude")).unwrap();
    assert_eq!(team.passes()["answered"][0]["answer"], "approved");
    team.edit_pin(|pin| pin["approvals"] = json!([]));
    team.holds("unanswered");
    fs::remove_dir_all(team.0.path("origin")).unwrap();
    assert_eq!(team.ci("--static").0, 3);
    team.reset();
    team.passes();
}

#[test]
fn a_whole_plugin_is_judged_as_one_pin() {
    let team = Team::without_skills();
    team.0
        .write("origin/.claude-plugin/plugin.json", r#"{"name": "books"}"#);
    team.0.skill("origin/skills/total", "");
    team.commit("origin");
    team.run("add ../origin#main --plugin books --static --yes");
    let team = team.branch();
    team.0.skill("origin/skills/total", CALLS);
    team.commit("origin");
    let (_, held) = team.call("team", "update --static", &[]);
    let id = &held["skills"][0]["decisions"][0]["id"];
    team.run(&format!("update --static --approve {id} --reason rates"));
    assert_eq!(team.passes()["answered"][0]["skill"], "books");
    team.0
        .write("team/.claude/skills/books/commands/new.md", "Add up.\n");
    team.holds("drift");
}

#[test]
fn with_no_lockfile_skills_are_compared_under_the_policy_of_the_base() {
    let team = Team::without_skills();
    team.0.skill("team/skills/total", "");
    let team = team.branch();
    team.0
        .skill("team/skills/total", CALLS)
        .write("team/skillgate.toml", format!("allow = ['{HOST}']"));
    let (code, document) = team.ci("--static");
    assert!(
        code == 2 && has_notice(&document["gate"], "rules-changed"),
        "{document}"
    );
    team.0.git("team", "checkout -q main");
    team.0
        .write("team/skillgate.toml", format!("allow = ['{HOST}']"));
    team.commit("team");
    team.0.git("team", "checkout -q change");
    team.passes();
}

#[test]
fn no_approval_overrides_a_deny_of_the_base() {
    let team = Team::with("");
    team.0
        .write("team/skillgate.toml", format!("deny = ['{HOST}']"));
    let team = team.branch();
    team.0.write("team/skillgate.toml", "");
    team.answer(CALLS, "--approve", "");
    assert_eq!(team.ci("--static").0, 2);
}

#[test]
fn a_pin_that_was_made_by_reading_passes_a_gate_that_runs() {
    require_sandbox!();
    let team = Team::with("").branch();
    team.answer(CALLS, "--approve", "");
    let (code, document) = team.ci("");
    assert_eq!(code, 0, "{} {}", document["gate"], document["reasons"]);
    team.reset();
    let (_, held) = team.call("team", "update", &[]);
    let digest = &held["skills"][0]["skills"][0]["new"]["digest"];
    team.run(&format!("update --approve {digest} --reason rates"));
    team.passes();
}

#[test]
fn the_base_is_found_on_a_merge_commit_and_in_a_shallow_clone() {
    let team = Team::with("").branch();
    team.0.skill(&format!("team/{INSTALLED}"), CALLS);
    team.commit("team");
    team.0.git("team", "checkout -q main");
    team.0.write("team/later", "");
    team.commit("team");
    team.0.git("team", "checkout -qb merged");
    team.0.git("team", "merge -q --no-edit change");
    // A change that ends in a merge has its own work as the first parent.
    team.0.git("team", "checkout -q change");
    team.0.git("team", "merge -q --no-edit main");
    let id = |name: &str| {
        team.0
            .read(&format!("team/.git/refs/heads/{name}"))
            .trim()
            .to_owned()
    };
    let merged = id("merged");
    let github = [
        ("GITHUB_REF", "refs/pull/1/merge"),
        ("GITHUB_SHA", &merged),
        ("GITHUB_BASE_REF", "main"),
    ];
    let gitlab = [("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "main")];
    let cases = [
        ("merged", "", &github[..]),
        ("merged", "", &[]),
        ("change", "", &github),
        ("change", "", &gitlab),
        ("change", "--base origin/main", &[]),
    ];
    for (index, (branch, flag, variables)) in cases.into_iter().enumerate() {
        let (url, clone) = (team.0.path("team"), format!("clone{index}"));
        team.0.git(
            ".",
            &format!(
                "clone -q --depth=1 -b {branch} file://{} {clone}",
                url.display()
            ),
        );
        let (code, document) = team.call(&clone, &format!("ci --static {flag}"), variables);
        assert_eq!(
            (code, &document["gate"]["baseCommit"]),
            (2, &json!(id("main"))),
            "{index} {document}"
        );
        assert!(
            !has_notice(&document["gate"], "no-shared-commit"),
            "{index}"
        );
    }
    let (code, said) = team.call("clone0", "ci --static --base nowhere", &[]);
    assert!(
        code == 1 && said.to_string().contains("fetch-depth"),
        "{said}"
    );
    let (code, said) = team.call("origin", "ci --static", &[]);
    assert!(
        code == 1 && said.to_string().contains("give --base"),
        "{said}"
    );
}

#[test]
fn a_long_summary_keeps_every_section_and_whole_rows() {
    let team = Team::without_skills().branch();
    team.0
        .write(LOCK, r#"{"schemaVersion": 1, "skills": {}}"#)
        .write("team/skillgate.toml", "deny = []");
    for index in 0..230 {
        let main = format!("team/.claude/skills/{index}{}/SKILL.md", "x".repeat(180));
        team.0
            .write(&main, "---\nname: a\ndescription: Adds.\n---\n");
    }
    assert_eq!(team.ci("--static --out ../out").0, 2);
    let comment = team.0.read("out/report.md");
    assert!(comment.len() < 65_536 && comment.contains("180 more are in"));
    assert!(comment.contains("Changes of whom you trust"));
    assert!(
        team.0
            .read("out/report.json")
            .contains(r#""status": "HOLD""#)
    );
}

#[test]
fn a_source_that_the_base_does_not_allow_is_held() {
    let team = Team::without_skills();
    team.0.write(
        "team/skillgate.toml",
        "[sources]\nallow = ['https://forge.test/office/*']",
    );
    let team = team.branch();
    team.0.write("team/skillgate.toml", "");
    team.publish("");
    team.run("add ../origin#main:total --static --yes");
    team.holds("source-not-allowed");
}

#[test]
fn files_that_were_no_skill_vouch_for_nothing() {
    let team = Team::without_skills();
    team.0.skill("team/tools", KEY);
    fs::remove_file(team.0.path("team/tools/SKILL.md")).unwrap();
    let team = team.branch();
    team.0.skill("team/tools", KEY);
    team.run("pin --skill tools");
    team.holds("unanswered");
}

#[test]
fn a_lockfile_in_a_subfolder_is_checked_too() {
    let team = Team::with("");
    team.0.skill(&format!("team/app/{INSTALLED}"), "");
    assert_eq!(
        team.call("team/app", "pin --all --lock skills.lock.json", &[])
            .0,
        0
    );
    let team = team.branch();
    team.passes();
    let file = "team/app/skills.lock.json";
    let mut lock: Value = serde_json::from_str(&team.0.read(file)).unwrap();
    push(&mut lock["skills"]["total"]["surface"], HOST);
    team.0.write(file, lock.to_string());
    team.holds("surface");
}
