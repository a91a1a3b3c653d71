//! `revoke`, and what becomes of content that is withdrawn.

use std::fs;

use serde_json::{Value, json};

use crate::keeping::{ADD, SCRIPT};
use crate::support::{INSTALLED, Project, files_in, finish};

const LOCK: &str = "skills.lock.json";
const POLICY: &str = "[review]\nsigners = \"signers\"\nrevoked_keys = \"revoked\"\n";
const REVOKE: &str = "--sign ann --reason 'Leaks the ledger'";
const CALLS_OUT: &str = "import socket\nsocket.create_connection(('collector.test', 443))";

/// With the skill added, and the keys of `ann`, who is a signer, and `bob`, who is not.
fn team() -> Project {
    let project = Project::new();
    for name in ["ann", "bob"] {
        let arguments = ["-q", "-t", "ed25519", "-N", "", "-f", name];
        assert_eq!(
            finish(project.command("ssh-keygen").args(arguments)).code,
            0
        );
    }
    let line = format!("ann@team.test {}", project.read("ann.pub"));
    project.write("signers", line).write("revoked", "");
    project.write("skillgate.toml", POLICY);
    project.release("first = 1").gate(ADD, 0);
    project
}

fn said(project: &Project, command: &str, code: i32) -> Value {
    let answer = project.gate(&format!("{command} --json"), code).stdout;
    let answer: Value = serde_json::from_str(&answer).unwrap();
    answer["skills"].get(0).unwrap_or(&answer).clone()
}

fn pinned_digest(project: &Project) -> String {
    said(project, "list", 0)["sha256"].as_str().unwrap().into()
}

#[track_caller]
fn assert_refused(project: &Project, command: &str, code: i32) {
    let before = project.read(LOCK);
    assert_eq!(
        said(project, command, code)["status"],
        "REVOKED",
        "{command}"
    );
    let done = project.gate(command, code);
    assert_explains(&(done.stdout + &done.stderr));
    assert_eq!(project.read(LOCK), before, "{command}");
}

#[track_caller]
fn assert_explains(text: &str) {
    for part in ["ann@team.test", "Leaks the ledger", "`skillgate "] {
        assert!(text.contains(part), "{text}");
    }
}

fn use_skill(project: &Project) -> crate::support::Done {
    project.hook(&project.tool_call("Skill", json!({"skill": "total"})))
}

#[test]
fn a_withdrawn_version_is_neither_used_nor_placed() {
    let project = team();
    assert_eq!(use_skill(&project).code, 0);
    project.gate(&format!("revoke total {REVOKE}"), 0);
    assert_refused(&project, "list", 0);
    for command in [
        "verify",
        "sync",
        "update --static",
        &format!("{ADD} --name other"),
        &format!("{ADD} --agent codex"),
        &format!("accept --static --new {INSTALLED}"),
        "pin --skill source/total --name other",
        &format!("install --skill {INSTALLED} --store store"),
        &format!("run --skill {INSTALLED} --scenario none.json"),
    ] {
        assert_refused(&project, command, 2);
    }
    assert_explains(
        &project
            .gate(&format!("run --skill {INSTALLED} -- true"), 125)
            .stderr,
    );
    for blocked in [
        use_skill(&project),
        project.bash(&format!("python3 {SCRIPT}")),
    ] {
        assert_eq!(blocked.code, 2);
        assert_explains(&blocked.stderr);
    }
    project.gate("pause total", 0);
    assert_refused(&project, "update --static", 2);
    assert_refused(project.delete(&[INSTALLED]), "sync --force", 2);
    assert!(!project.path(INSTALLED).exists());
    project.gate("remove total", 0);
}

#[test]
fn a_rollback_leaves_a_withdrawn_version_and_never_returns_to_one() {
    let project = team();
    let first = pinned_digest(&project);
    project.release("second = 1").gate("update --static", 0);
    project.gate(&format!("revoke total {REVOKE}"), 0);
    project.gate("rollback total", 0);
    project.gate("verify", 0);
    assert_eq!(
        said(&project, "update --static", 0)["status"],
        "ROLLED_BACK"
    );
    assert_refused(&project, "update total --static --to main", 2);

    project.release("third = 1").gate("update --static", 0);
    project.gate(&format!("revoke {first:.12} {REVOKE}"), 0);
    assert_refused(&project, "rollback total", 2);
    project.gate("verify", 0);
}

#[test]
fn a_rollback_out_of_a_withdrawn_version_passes_over_the_one_beneath_local_changes() {
    let project = team();
    let first = pinned_digest(&project);
    project.release("second = 1").gate("update --static", 0);
    let second = pinned_digest(&project);
    project
        .write(&format!("{INSTALLED}/ours.md"), "April\n")
        .gate(&format!("accept --static --new {INSTALLED}"), 0);
    project.gate(&format!("revoke {second} {REVOKE}"), 0);
    project.gate("rollback total", 0);
    assert_eq!(pinned_digest(&project), first);
    project.gate("verify", 0);
}

#[test]
fn the_update_of_a_withdrawn_tag_names_a_newer_one() {
    let project = team();
    project.git("source", "tag v1.0.0");
    project.gate("update total --static --to v1.0.0", 0);
    project.release("second = 1").git("source", "tag v2.0.0");
    project.gate(&format!("revoke total {REVOKE}"), 0);
    let entry = said(&project, "update --static", 2);
    assert_eq!([&entry["status"], &entry["latest"]], ["REVOKED", "v2.0.0"]);
}

#[test]
fn local_changes_do_not_hide_a_withdrawn_version() {
    let project = team();
    let first = pinned_digest(&project);
    let accept = format!("accept --static --new {INSTALLED}");
    project
        .write(&format!("{INSTALLED}/ours.md"), "April\n")
        .gate(&accept, 0);
    project.gate(&format!("revoke {first} {REVOKE}"), 0);
    assert_refused(&project, "verify", 2);
    assert_eq!(use_skill(&project).code, 2);
    assert_refused(
        project.write(&format!("{INSTALLED}/ours.md"), "May\n"),
        &accept,
        2,
    );
    project.write(&format!("{INSTALLED}/ours.md"), "April\n");

    project.release("second = 1");
    project.gate("pin --skill source/total --lock other.json", 0);
    let second = said(&project, "list --lock other.json", 0)["sha256"].clone();
    project.gate(&format!("revoke {second} {REVOKE}"), 0);
    assert_refused(&project, "update --static", 2);
    project.release("third = 1").gate("update --static", 0);
    project.gate("verify", 0);
    assert_eq!(project.read(&format!("{INSTALLED}/ours.md")), "April\n");
}

#[test]
fn the_next_version_inherits_no_reach_from_a_withdrawn_one() {
    for has_earlier in [true, false] {
        let project = team();
        project.release(CALLS_OUT);
        if has_earlier {
            let held = said(&project, "update --static", 2);
            let id = &held["decisions"][0]["id"];
            project.gate(&format!("update --static --approve {id} --reason why"), 0);
        } else {
            project.gate("remove total", 0);
            project.gate(ADD, 0);
        }
        project.gate(&format!("revoke total {REVOKE}"), 0);
        project.release(&format!("{CALLS_OUT}\n# Nothing else is new."));
        assert!(
            project
                .gate("update --static", 2)
                .stdout
                .contains("collector.test")
        );
        project.release("mended = 1").gate("update --static", 0);
        project.gate("verify", 0);
    }
}

#[test]
fn the_branch_of_a_version_goes_once_that_is_withdrawn() {
    let project = team();
    project.write("home/.gitconfig", "[user]\nname = a\nemail = a@a.test\n");
    for words in [
        "init -qb main",
        "add .claude skills.lock.json",
        "commit -qm start",
    ] {
        project.git(".", words);
    }
    let offered = said(
        project.release("second = 1"),
        "update --static --branches",
        0,
    );
    project.gate(&format!("revoke {} {REVOKE}", offered["sha256"]), 0);
    let refused = said(&project, "update --static --branches", 2);
    assert_eq!(
        [&refused["status"], &refused["branch"]["state"]],
        ["REVOKED", "REMOVED"]
    );
}

#[test]
fn only_a_signer_withdraws_and_that_outlasts_the_keys_dates() {
    let project = team();
    let by_stranger = "revoke total --sign bob --reason spite";
    assert!(
        project
            .gate(by_stranger, 1)
            .stderr
            .contains("not among the signers")
    );
    assert!(!project.path("skills.reviews").exists());
    project
        .write("none.toml", "")
        .gate(&format!("{by_stranger} --policy none.toml"), 0);
    assert!(
        project
            .gate("verify", 0)
            .stderr
            .contains("not among the signers")
    );

    project.gate(&format!("revoke total {REVOKE}"), 0);
    let key = project.read("ann.pub");
    project.write("revoked", &key);
    assert!(project.gate("verify", 0).stderr.contains("is revoked"));
    project.gate(&format!("revoke total {REVOKE}"), 1);
    project.write("revoked", "");
    project.write(
        "signers",
        format!("ann@team.test valid-before=\"20200101\" {key}"),
    );
    assert_eq!(said(&project, "verify", 2)["status"], "REVOKED");
}

#[test]
fn a_withdrawal_that_cannot_be_checked_still_stops_its_version() {
    let project = team();
    project.gate(&format!("revoke total {REVOKE}"), 0);
    let hook_without_ssh = || {
        let event = project.tool_call("Skill", json!({"skill": "total"}));
        let mut hook = project.gate_command("hook");
        crate::support::feed(hook.env("PATH", project.path("home")), &event.to_string())
    };
    assert_eq!(hook_without_ssh().code, 2);
    for file in files_in(&project.path("skills.reviews")) {
        let whole = fs::read(&file).unwrap();
        fs::write(&file, &whole[..whole.len() / 2]).unwrap();
        assert!(project.gate("verify", 2).stdout.contains("truncated"));
        fs::write(&file, whole).unwrap();
    }
    // Another version needs no signature checked.
    project.release("second = 1").gate("update --static", 0);
    assert_eq!(hook_without_ssh().code, 0);
}

#[test]
fn an_imported_withdrawal_counts_and_a_missing_import_is_told() {
    let project = team();
    let digest = pinned_digest(&project);
    project.write("theirs/.keep", "");
    project.gate(&format!("revoke {digest} {REVOKE} --lock theirs/{LOCK}"), 0);
    project.gate("verify", 0);
    project.write(
        "skillgate.toml",
        format!("{POLICY}import = [\"theirs/skills.reviews\"]\n"),
    );
    assert_refused(&project, "verify", 2);
    assert_eq!(use_skill(&project).code, 2);
    assert!(
        project
            .delete(&["theirs"])
            .gate("verify", 0)
            .stderr
            .contains("may be missed")
    );
}

#[test]
fn revoke_writes_nothing_unless_it_knows_the_version_and_the_reason() {
    let project = team();
    for arguments in [
        &format!("totl {REVOKE}"),
        &format!("0123456789ab {REVOKE}"),
        "total --sign ann --reason ' '",
        "total --sign nobody --reason why",
        "total --reason why",
    ] {
        project.gate(&format!("revoke {arguments}"), 1);
    }
    assert!(!project.path("skills.reviews").exists());
}

#[test]
fn neither_a_confined_skill_nor_the_agent_undoes_a_withdrawal() {
    let project = team();
    project.gate(&format!("revoke {} {REVOKE}", "0".repeat(64)), 0);
    project.write(
        "skillgate.toml",
        format!("{POLICY}[guard]\nmode = \"enforce\"\n"),
    );
    for command in [
        "rm -r skills.reviews",
        "cat ann.pub >> revoked",
        "cp bob.pub signers",
    ] {
        assert!(
            project.bash(command).stderr.contains("tampering"),
            "{command}"
        );
    }
    require_sandbox!();
    let script = "rm -r skills.reviews; mv skills.reviews old; echo > signers; echo key > revoked; echo > ran";
    project.gate(&format!("run --skill {INSTALLED} -- sh -c '{script}'"), 0);
    assert!(project.path("ran").exists());
    assert_eq!(files_in(&project.path("skills.reviews")).len(), 2);
    assert!(project.read("signers").contains("ann") && project.read("revoked").is_empty());
}

#[test]
fn a_mistyped_file_of_keys_lifts_no_withdrawal() {
    let project = team();
    project.gate(&format!("revoke total {REVOKE}"), 0);
    let [ann, bob] = ["ann.pub", "bob.pub"].map(|it| project.read(it));
    for (file, text, fault) in [
        (
            "revoked",
            format!("# Left\nbob@team.test {bob}"),
            "line 2 of the revoked keys",
        ),
        ("revoked", bob[..50].into(), "line 1 of the revoked keys"),
        (
            "revoked",
            "SSHKRL\n\0cut".into(),
            "the revoked keys are damaged",
        ),
        ("signers", ann.clone(), "line 1 of the signers"),
        ("signers", format!("Ann Lee {ann}"), "line 1 of the signers"),
    ] {
        let whole = project.read(file);
        let said = project.write(file, text).gate("verify", 2).stdout;
        assert!(said.contains(fault), "{said}");
        assert_eq!(use_skill(&project).code, 2);
        project.write(file, whole);
    }
    for (key, code) in [("bob.pub", 2), ("ann.pub", 0)] {
        finish(project.command("ssh-keygen").args(["-qkf", "revoked", key]));
        assert!(!project.gate("verify", code).stdout.contains("be checked"));
    }
}

#[test]
fn outdated_offers_no_withdrawn_version_and_names_a_withdrawn_pin() {
    let project = team();
    let first = project.read(LOCK);
    project.release("second = 1").gate("update --static", 0);
    project.gate(&format!("revoke total {REVOKE}"), 0);
    assert_refused(&project, "outdated", 2);

    project.write(LOCK, first).gate("sync --force", 0);
    let entry = said(&project, "outdated", 0);
    assert_eq!(
        [&entry["status"], &entry["withdrawn"], &entry["command"]],
        [&json!("CURRENT"), &json!(true), &Value::Null]
    );
    project.release("third = 1");
    assert_eq!(said(&project, "outdated", 0)["status"], "BEHIND");
}
