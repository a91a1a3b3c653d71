//! A skill's folder is replaced whole or not at all, on any file system and wherever a command stopped.

use serde_json::{Value, json};

use super::SCRIPT;
use crate::support::{BINARY, INSTALLED, Project, finish};

#[test]
fn a_folder_of_an_overlays_lower_layer_is_replaced_and_removed() {
    require_sandbox!();
    for (command, left) in [("sync --force", "total\n"), ("remove total --force", "")] {
        let project = Project::keeping();
        project.write(SCRIPT, "mine\n").write("layers/keep", "");
        let script = format!(
            "mount -t tmpfs none layers && mkdir layers/upper layers/work &&
            mount -t overlay none -o userxattr,lowerdir=.claude,upperdir=layers/upper,workdir=layers/work .claude || exit 9
            '{BINARY}' {command} >&2 && ! grep -rs mine .claude && ls -A .claude/skills"
        );
        let done = finish(
            project
                .command("unshare")
                .args(["-rm", "sh", "-c", &script]),
        );
        require!(done.code != 9, "overlayfs in a user namespace");
        assert_eq!(
            (done.code, done.stdout.as_str()),
            (0, left),
            "{}",
            done.stderr
        );
    }
}

#[test]
fn a_swap_in_two_steps_is_finished_or_undone_wherever_it_stopped() {
    let project = Project::keeping();
    let [incoming, outgoing] =
        [".content", ".previous"].map(|it| format!(".claude/skills/.total.skillgate-staged/{it}"));
    project
        .skill(&outgoing, "first = 1")
        .delete(&[INSTALLED])
        .gate("verify", 0);
    project
        .skill(&outgoing, "first = 1")
        .delete(&[&format!("{INSTALLED}/scripts")])
        .gate("verify", 0);
    project
        .skill(&incoming, "first = 1")
        .skill(&outgoing, "old = 1")
        .delete(&[INSTALLED])
        .gate("verify", 0);
    project
        .skill(&outgoing, "first = 1")
        .write(&format!("{outgoing}/dropped.md"), "")
        .gate("verify", 0);
    project
        .skill(&incoming, "first = 1")
        .skill(&outgoing, "old = 1")
        .write(SCRIPT, "mine\n")
        .gate("verify", 2);
    assert_eq!(
        (
            project.read(SCRIPT),
            project.names_in(".claude/skills").len()
        ),
        ("mine\n".into(), 1)
    );
}

#[test]
fn a_staged_folder_that_came_with_a_clone_hides_no_drift() {
    let project = Project::keeping();
    project
        .skill("other", "other = 1")
        .gate("pin --skill other --lock other.json", 0);
    let other: Value = serde_json::from_str(&project.read("other.json")).unwrap();
    project
        .set_in_pin("history", json!([other["skills"]["other"]]))
        .skill(INSTALLED, "other = 1")
        .skill(
            ".claude/skills/.total.skillgate-staged/.content",
            "first = 1",
        )
        .delete(&["home/.cache"])
        .gate("verify", 2);
}

#[test]
fn read_only_folders_tear_no_pin_from_its_files_and_leave_nothing_behind() {
    require_sandbox!();
    let project = Project::keeping();
    project.release("later = 1");
    let script = format!(
        "chmod -R a-w {INSTALLED}
        '{BINARY}' update --static >&2; echo $?; '{BINARY}' verify
        chmod u+w {INSTALLED}
        '{BINARY}' update --static >&2; echo $?; ls -A .claude/skills"
    );
    // Modes do not bind root.
    let done = finish(
        project
            .command("unshare")
            .args(["--map-user=1000", "sh", "-c", &script]),
    );
    assert_eq!(
        done.stdout, "1\nMATCH     total\n0\ntotal\n",
        "{}",
        done.stderr
    );
}
