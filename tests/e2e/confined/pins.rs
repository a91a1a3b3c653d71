//! Only code that matches a pin runs.

use super::*;

#[test]
fn planted_bytecode_is_no_part_of_the_copy_that_runs() {
    require_sandbox!();
    let project = Project::with_pin("");
    project.write(
        &format!("{INSTALLED}/scripts/__pycache__/total.cpython-311.pyc"),
        "planted",
    );
    assert_eq!(
        shell(
            &project,
            "",
            &format!("ls /skill/scripts {INSTALLED}/scripts | grep -c pycache")
        )
        .stdout,
        "0\n"
    );
}

#[test]
fn a_command_that_names_another_skill_needs_its_pin_too() {
    require_sandbox!();
    let project = Project::with_pin("");
    project
        .skill(".claude/skills/other", "")
        .gate("pin --skill .claude/skills/other", 0);
    let run =
        format!("run --skill {INSTALLED} -- sh -c 'python3 .claude/skills/other/scripts/total.py'");
    project.gate(&run, 0);
    assert!(
        project
            .skill(".claude/skills/other", "drift = 1")
            .gate(&run, 125)
            .stderr
            .contains("total.py changed")
    );
    project.gate(
        &format!("run --skill {INSTALLED} -- python3 {INSTALLED}/scripts/total.py"),
        0,
    );
}
