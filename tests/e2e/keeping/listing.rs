//! What `list` and `verify` show of pins and of the folders around them.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::{ADD, LOCK, SCRIPT};
use crate::support::{BINARY, Project, SKILL_MD, finish};

#[test]
fn list_shows_version_source_and_reach() {
    let project = Project::new();
    project.skill(
        "total",
        "import urllib.request\nurllib.request.urlopen('https://rates.test')",
    );
    project.write(
        "total/SKILL.md",
        SKILL_MD.replacen("name", "metadata: {version: 1.2.0}\nname", 1),
    );
    project.gate("add ./total --static --yes", 0);
    project.write(SCRIPT, "");
    let said = project.gate("list", 0).stdout;
    assert!(
        said.starts_with("DRIFT    total  1.2.0  total\n")
            && said.contains("net.egress rates.test"),
        "{said}"
    );
}

#[test]
fn names_in_any_script_stay_readable_and_hashed_ones_keep_matching() {
    let project = Project::new();
    for name in ["发票", "हिन्दी", "a\u{3164}"] {
        project.skill(
            &format!(".claude/skills/{name}"),
            &format!("# {}", name.len()),
        );
    }
    let pinned = project.answer("pin --all", 0);
    let names = [0, 1, 2].map(|index| pinned["skills"][index]["name"].as_str().unwrap());
    assert!(
        names[0].is_ascii() && names[1..] == ["हिन्दी", "发票"],
        "{names:?}"
    );

    let hashed = &skillgate::model::sha256("发票")[..8];
    project.write(
        LOCK,
        project
            .read(LOCK)
            .replace("\"发票\"", &format!("\"{hashed}\"")),
    );
    project.skill("copy/发票", "# 6");
    assert_eq!(
        project.answer("verify --skill copy/发票", 0)["skills"][0]["name"],
        hashed
    );
    assert_eq!(project.answer("pin --all", 0)["skills"], json!([]));
}

#[test]
fn what_keeps_an_agent_from_a_skill_is_reported_or_cleared() {
    let project = Project::keeping();
    project
        .write(".claude/skills/small/skill.md", SKILL_MD)
        .gate("pin --all", 0);
    project.write(
        ".claude/skills/.new.skillgate-staged/.content/SKILL.md",
        SKILL_MD,
    );
    symlink("nowhere", project.path(".claude/skills/lost")).unwrap();
    let expected = json!([
        {"path": ".claude/skills/lost", "problem": "broken-link"},
        {"path": ".claude/skills/small/skill.md", "problem": "misspelled-main-file"},
    ]);
    assert_eq!(project.answer("verify", 0)["notices"], expected);
    assert_eq!(project.names_in(".claude/skills").len(), 3);

    project.write(SCRIPT, project.read(SCRIPT).replace('\n', "\r\n"));
    let said = project.gate("verify", 2).stdout;
    assert!(
        said.contains(".gitattributes:\n    .claude/skills/total/** -text\n"),
        "{said}"
    );
}

#[test]
fn long_work_shows_progress_at_a_terminal() {
    let project = Project::keeping();
    project.release("later = 1");
    for command in [
        "list",
        "outdated",
        "update --static --to main",
        "rollback total",
        "sync",
        "remove total",
        ADD,
    ] {
        let script =
            "import os, pty, sys\nsys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
        let mut terminal = project.command("python3");
        terminal.env("TERM", "xterm").args(["-c", script, BINARY]);
        let done = finish(terminal.args(command.split(' ')));
        assert!(
            done.code == 0 && done.stdout.contains(" 0s "),
            "{command}: {done:?}"
        );
    }
}
