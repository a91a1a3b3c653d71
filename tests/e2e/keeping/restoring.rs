//! `sync` and `remove`.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use super::{LINK, LOCK, SCRIPT};
use crate::support::{INSTALLED, Project, SKILL_MD};

#[test]
fn a_fresh_clone_gets_the_pinned_commit_and_its_links() {
    let project = Project::keeping();
    let (lockfile, script) = (project.read(LOCK), project.read(SCRIPT));
    project
        .release("later = 1")
        .delete(&[".claude", ".agents", "home/.cache"]);
    assert_eq!(project.answer("list", 0)["skills"][0]["status"], "MISSING");
    assert_eq!(project.answer("sync", 0)["skills"][0]["status"], "RESTORED");
    assert_eq!(
        [project.read(LOCK), project.read(SCRIPT)],
        [lockfile, script]
    );
    assert_eq!(
        fs::read_link(project.path(LINK)).unwrap().to_str(),
        Some("../../.claude/skills/total")
    );
    assert_eq!(project.gate("sync", 0).stdout, "MATCH     total\n");

    project.delete(&[".agents"]);
    assert!(project.gate("verify", 0).stderr.contains("skillgate sync"));
    project.delete(&[".claude", "source"]).gate("sync", 0);
    let listed = project.delete(&[".claude"]).answer("list", 0);
    assert_eq!(
        listed["notices"],
        json!([{"path": LINK, "problem": "missing-link"}])
    );
    project.gate("sync", 0);
    assert_eq!(project.read(&format!("{LINK}/SKILL.md")), SKILL_MD);
}

#[test]
fn sync_places_nothing_but_the_pinned_bytes() {
    let project = Project::keeping();
    project.write(&format!("{INSTALLED}/ours.md"), "April\n");
    project.gate(&format!("accept --static --new {INSTALLED}"), 0);
    project.delete(&[".claude", "home/.cache"]);
    assert!(project.gate("sync", 1).stderr.contains("local changes"));
    assert!(!project.path(".claude").exists());

    let project = Project::keeping();
    project
        .delete(&[".claude"])
        .set_in_pin("sha256", json!("0".repeat(64)));
    assert!(project.gate("sync", 1).stderr.contains("other content"));
    assert!(!project.path(".claude").exists());
}

#[test]
fn sync_follows_a_pulled_lockfile_and_spares_edits() {
    let project = Project::keeping();
    project.release("later = 1").gate("update --static", 0);
    assert!(
        project
            .read(&format!("{LINK}/scripts/total.py"))
            .contains("later")
    );
    assert_eq!(
        project.answer("list", 0)["skills"][0]["links"],
        json!([LINK])
    );
    project.skill(INSTALLED, "first = 1");
    for command in ["verify", "update --static"] {
        let said = project.gate(command, 2).stdout;
        assert!(said.contains("skillgate sync") && !said.contains("--force"));
    }
    project.gate("sync", 0);
    assert!(project.read(SCRIPT).contains("later"));

    project.write(SCRIPT, "mine\n");
    for command in ["sync", "remove total"] {
        let refused = project.answer(command, 2);
        assert_eq!(
            refused["skills"][0]["differences"][0]["file"],
            "scripts/total.py"
        );
        assert_eq!(project.read(SCRIPT), "mine\n");
    }
    let forced = project.answer("sync --force", 0);
    assert_eq!(project.saved(&forced, "scripts/total.py"), "mine\n");
    project.gate("verify", 0);
}

#[test]
fn remove_takes_the_pin_the_folder_and_the_links_to_it() {
    let project = Project::keeping();
    project.write(".cursor/skills/other/SKILL.md", SKILL_MD);
    symlink(
        project.path(INSTALLED),
        project.path(".cursor/skills/alias"),
    )
    .unwrap();
    project.gate("remove total unknown", 1);
    assert_eq!(project.answer("remove total", 0)["status"], "REMOVED");
    let left = [".claude", ".agents", ".cursor"]
        .map(|it| project.names_in(&format!("{it}/skills")).join(" "));
    assert_eq!(left, ["", "", "other"]);
    assert_eq!(project.answer("list", 0)["skills"], json!([]));

    project.gate("pin --all", 0);
    project.gate("pin --skill .cursor/skills/other --name twin", 0);
    assert!(project.gate("remove twin", 0).stdout.contains("stays"));
    let removed = project.answer("remove other", 0);
    project.gate("prune --days 0", 0);
    assert_eq!(project.saved(&removed, "SKILL.md"), SKILL_MD);
}

#[test]
fn what_git_leaves_of_a_deleted_skill_is_no_edit() {
    let project = Project::keeping();
    for command in ["sync", "update --static", "remove total"] {
        project.delete(&[INSTALLED]).write(
            &format!("{INSTALLED}/scripts/__pycache__/total.cpython-311.pyc"),
            "",
        );
        assert_eq!(project.answer("list", 0)["skills"][0]["status"], "MISSING");
        project.gate(command, 0);
        assert_eq!(project.path(SCRIPT).exists(), command != "remove total");
    }
}

#[test]
fn a_plugin_is_restored_listed_and_removed_whole() {
    let project = Project::new();
    let manifest = r#"{"name": "books", "version": "1.0.0"}"#;
    project.write("source/books/.claude-plugin/plugin.json", manifest);
    project.skill("source/books/skills/total", "").release("");
    project.gate("add ./source#main --plugin books --static --yes", 0);
    project.delete(&[".claude", "home/.cache"]).gate("sync", 0);
    let said = project.gate("list", 0).stdout;
    assert!(
        said.starts_with("MATCH    books  1.0.0  source#main --plugin books\n"),
        "{said}"
    );
    project.write(".claude/skills/books/hooks/hooks.json", "{}");
    project.gate("remove books", 2);
    let removed = project.answer("remove books --force", 0);
    assert_eq!(project.saved(&removed, "hooks/hooks.json"), "{}");
    assert!(project.names_in(".claude/skills").is_empty());
}
