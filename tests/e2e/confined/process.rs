//! The command as a process: its identity, stdio, signals and status.

use super::*;

#[test]
fn the_command_has_the_callers_identity_stdio_and_status_but_no_privileges() {
    require_sandbox!();
    let project = Project::with_pin("");
    let done = shell(
        &project,
        "",
        "id -u; pwd; grep CapEff /proc/self/status; python3 /skill/scripts/total.py; echo oops >/dev/stderr\n\
        { echo 1 >/proc/sys/vm/overcommit_none || test -w /proc/sys/kernel/core_pattern || chmod 666 /dev/null; } 2>/dev/null || exit 7",
    );
    let here = project.path("").canonicalize().unwrap();
    assert_eq!(
        done.stdout,
        format!(
            "{}\n{}\nCapEff:\t{:016}\ntotal 42\n",
            nix::unistd::geteuid(),
            here.display(),
            0
        )
    );
    assert_eq!(
        (
            done.code,
            done.stderr.as_str(),
            project.read("total.txt").as_str()
        ),
        (7, "oops\n", "42")
    );
    assert_eq!(shell(&project, "", "kill -TERM $$").code, 143);
    project.gate(&format!("run --skill {INSTALLED} -- no-such-program"), 127);
    project.gate(
        &format!("run --skill {INSTALLED} --allow nonsense -- true"),
        125,
    );
    assert!(
        project
            .skill(INSTALLED, "drift = 1")
            .gate(&format!("run --skill {INSTALLED} -- true"), 125)
            .stderr
            .contains("total.py")
    );
}

#[test]
fn output_can_be_reopened_and_signals_reach_the_command() {
    require_sandbox!();
    let (project, elsewhere) = (Project::with_pin(""), Project::new());
    let mut command = project.gate_command(&format!(
        "run --skill {INSTALLED} -- sh -c 'echo one >/dev/stdout'"
    ));
    assert_eq!(
        finish(command.stdout(fs::File::create(elsewhere.path("log")).unwrap())).stderr,
        ""
    );
    assert_eq!(elsewhere.read("log"), "one\n");

    let script = "trap 'exit 9' TERM; echo ready; for n in $(seq 200); do sleep 0.1; done";
    let mut child = project
        .gate_command(&format!("run --skill {INSTALLED} -- sh -c"))
        .arg(script)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    BufReader::new(child.stdout.take().unwrap())
        .read_line(&mut String::new())
        .unwrap();
    finish(project.command("kill").arg(child.id().to_string()));
    assert_eq!(child.wait().unwrap().code(), Some(9));
}
