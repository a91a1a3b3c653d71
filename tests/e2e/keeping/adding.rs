//! `add` for several agents, and for the user.

use serde_json::json;

use super::{ADD, LINK, LOCK, SCRIPT};
use crate::support::{Project, SKILL_MD};

#[test]
fn add_serves_the_agents_in_use_and_the_user() {
    let project = Project::new();
    project
        .release("")
        .write("GEMINI.md", "")
        .write(".cursor/rules/a.mdc", "");
    assert!(
        project
            .gate(&format!("{ADD} --agent vim"), 1)
            .stderr
            .contains("codex")
    );
    project
        .write(".gemini/skills/total/notes.txt", "")
        .gate(&format!("{ADD} --agent"), 1);
    project
        .delete(&[".gemini"])
        .gate(&format!("{ADD} --agent"), 0);
    assert!(project.path(".gemini/skills/total").is_symlink() && !project.path(".claude").exists());
    assert_eq!(project.gate("verify", 0).stdout, "MATCH     total\n");

    let lockfile = project.read(LOCK);
    project.gate(&format!("{ADD} --user --agent claude --agent codex"), 0);
    assert_eq!(
        project.answer("list --user", 0)["skills"][0]["path"],
        "~/.claude/skills/total"
    );
    project
        .delete(&["home/.claude", "home/.agents"])
        .gate("sync --user", 0);
    assert_eq!(project.read(&format!("home/{LINK}/SKILL.md")), SKILL_MD);
    project.gate("remove total --user", 0);
    assert!(project.names_in("home/.agents/skills").is_empty());
    assert_eq!(project.read(LOCK), lockfile);
}

#[test]
fn a_pinned_skill_is_linked_for_an_agent_that_comes_later() {
    let project = Project::new();
    project.release("first = 1").gate(ADD, 0);
    let add = "add ./source#main:total --static --agent claude,gemini";
    project.release("later = 1").write(SCRIPT, "mine\n");
    assert!(
        project
            .gate(add, 1)
            .stderr
            .contains("not the pinned version")
    );
    project.gate("sync --force", 0);
    assert_eq!(
        project.answer(add, 0)["linked"],
        json!([{"name": "total", "links": [".gemini/skills/total"]}])
    );
    project.delete(&[".gemini"]).gate("sync", 0);
    assert!(
        project
            .read(".gemini/skills/total/scripts/total.py")
            .contains("first")
    );

    let namesake = project
        .skill("other/total", "")
        .gate("add other/total --static --agent cursor", 1);
    assert!(namesake.stderr.contains("already pinned") && !project.path(".cursor").exists());
}
