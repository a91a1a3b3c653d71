//! Where a lockfile cannot have files written.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::{INSTALLED, Project};

#[test]
fn a_lockfile_has_nothing_written_outside_a_skills_folder() {
    let (project, outside) = (Project::keeping(), Project::new());
    outside.skill("total", "theirs = 1");
    project.write("src/main.c", "").write(".git/HEAD", "");
    symlink(outside.path(""), project.path("door")).unwrap();
    let absolute = outside.path("total").display().to_string();
    let climbing = format!("new/../..{}", &absolute[absolute.rfind("/.tmp").unwrap()..]);
    let paths = [
        &absolute,
        &climbing,
        "door/total",
        "door/new",
        ".",
        "",
        "src",
        "src/main.c",
        ".git/hooks",
        ".claude",
        ".claude/skills",
        ".github/workflows",
        ".vscode",
    ];
    for path in paths {
        project.set_in_pin("path", json!(path)).gate("list", 0);
        for command in ["sync --force", "remove total --force"] {
            assert!(
                project.gate(command, 1).stderr.contains("left alone"),
                "{path}"
            );
        }
    }
    project.set_in_pin("path", json!(INSTALLED));
    for link in [
        "door/new",
        ".git/hooks/pre-commit",
        "src/main.c",
        "door/.claude/skills/total",
    ] {
        project
            .set_in_pin("links", json!([link]))
            .gate("sync --force", 1);
    }
    assert!(outside.read("total/scripts/total.py").contains("theirs"));
    assert_eq!(
        (outside.names_in("").len(), project.names_in(".git").len()),
        (2, 1)
    );
    project
        .set_in_pin("path", json!("door/total"))
        .gate("remove total --keep-files", 0);
    assert!(outside.path("total").exists());
}
