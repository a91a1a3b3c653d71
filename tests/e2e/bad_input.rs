//! Mistakes exit 1, and name the cause and the remedy.

use std::os::unix::fs::symlink;

use crate::support::{Project, SKILL_MD};

#[track_caller]
fn assert_refused(project: &Project, flags: &str, words: &[&str]) {
    let message = project
        .gate(&format!("compare --old old {flags}"), 1)
        .stderr;
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
}

#[test]
fn folders_that_are_no_skill() {
    let project = Project::with_update("", "");
    assert_refused(&project, "--new nowhere", &["nowhere", "check the path"]);
    assert_refused(&project, "--new home", &["home", "SKILL.md"]);
    assert_refused(&project, "--new new --no-such-flag", &["--no-such-flag"]);
    assert_refused(&project, "--new new --out new/out", &["inside the input"]);
    assert_refused(&project, "--new new --out .", &["not empty"]);
    nix::unistd::mkfifo(&project.path("new/pipe"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    assert_refused(&project, "--new new", &["pipe", "remove it"]);
}

#[test]
fn skills_past_the_limits() {
    let project = Project::with_update("", "");
    std::fs::File::create(project.path("new/huge"))
        .unwrap()
        .set_len(1 << 40)
        .unwrap();
    assert_refused(&project, "--new new", &["huge", "128 MiB"]);
    project
        .skill("deep", "")
        .write(&format!("deep/{}f", "d/".repeat(70)), "");
    assert_refused(&project, "--new deep", &["64 folders deep"]);
}

#[test]
fn scenarios_name_the_file_the_line_and_the_key() {
    let project = Project::with_update("", "");
    let cases = [
        ("\"timeout\": 5", "timeout"),
        ("\"repetitions\": 9", "`repetitions` must be from 2 to 5"),
        (
            "\"policy\": {\"enforceWrites\": \"yes\"}",
            "policy.enforceWrites",
        ),
        ("\"allowedWrites\": [\"../x\"]", "allowedWrites"),
        ("\"workspace\": \"missing\"", "workspace"),
        ("// a comment", "not valid JSON"),
    ];
    for (line, cause) in cases {
        project.write(
            "s.json",
            format!("\u{FEFF}{{\"command\": [\"true\"],\r\n{line}}}"),
        );
        assert_refused(
            &project,
            "--new new --scenario s.json",
            &["s.json:2", cause],
        );
    }
}

#[test]
fn a_linked_skill_is_normal_but_its_main_file_must_be_markdown() {
    require_sandbox!();
    let project = Project::new();
    project
        .skill("old", "")
        .skill("real", "")
        .write("common.md", SKILL_MD)
        .write("home/key", "made up");
    symlink("real", project.path("new")).unwrap();
    for (target, code) in [("../common.md", 0), ("../home/key", 1)] {
        std::fs::remove_file(project.path("real/SKILL.md")).unwrap();
        symlink(target, project.path("real/SKILL.md")).unwrap();
        project.gate("compare --old old --new new", code);
    }
}
