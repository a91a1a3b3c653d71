//! Kills, full disks and missing folders lose nothing, leave nothing, and never make a PASS.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::support::{BINARY, INSTALLED, KEY, Project, eventually, finish};

fn processes(is_wanted: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
    fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| is_wanted(path))
        .collect()
}

fn signal(pid: impl ToString, signal: Signal) {
    kill(Pid::from_raw(pid.to_string().parse().unwrap()), signal).unwrap();
}

#[test]
fn a_kill_at_any_moment_leaves_a_whole_pin_and_nothing_that_a_later_run_does_not_clear() {
    require_sandbox!();
    let project = Project::new();
    let git = |arguments: &str| {
        let mut command = project.command("git");
        command
            .args([
                "-C",
                "source",
                "-c",
                "user.name=a",
                "-c",
                "user.email=a@a.test",
            ])
            .args(arguments.split(' '));
        assert_eq!(finish(&mut command).code, 0);
    };
    project.skill("source/total", "").write("tmp/keep", "");
    ["init -q -b main", "add .", "commit -qm a"]
        .into_iter()
        .for_each(git);
    let gate = |arguments: &str| {
        let mut command = project.gate_command(arguments);
        command.env("TMPDIR", project.path("tmp"));
        command
    };
    assert_eq!(finish(&mut gate("add ./source#main:total --yes")).code, 0);
    for round in 0..14 {
        project.skill("source/total", &format!("unused = {round}"));
        git("commit -qam b");
        let mut update = gate("update")
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(Duration::from_millis(5 + 5 * round * round));
        signal(
            update.id(),
            if round % 2 == 0 {
                Signal::SIGKILL
            } else {
                Signal::SIGINT
            },
        );
        update.wait().unwrap();
        project.gate("verify", 0);
    }
    let root = project.path("").canonicalize().unwrap();
    assert!(eventually(|| processes(|process| fs::read_link(
        process.join("cwd")
    )
    .is_ok_and(|folder| folder.starts_with(&root)))
    .is_empty()));
    assert_eq!(finish(&mut gate("update")).code, 0);
    assert!(
        project
            .read(&format!("{INSTALLED}/scripts/total.py"))
            .contains("unused = 13")
    );
    assert_eq!(
        [project.path("tmp"), project.path(".claude/skills")]
            .map(|folder| fs::read_dir(folder).unwrap().count()),
        [1, 1]
    );
}

#[test]
fn a_killed_runner_is_an_error_and_leaves_no_cgroup() {
    require_sandbox!();
    let project = Project::with_update("while 1: pass", "while 2: pass");
    let controller = project
        .gate_command("compare --old old --new new --out out")
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let is_child_of = |process: &Path, parent: &str| {
        fs::read_to_string(process.join("status"))
            .is_ok_and(|status| status.contains(&format!("PPid:\t{parent}\n")))
    };
    let id = |process: &Path| process.file_name().unwrap().to_str().unwrap().to_owned();
    let at_work = || {
        let children = processes(|process| is_child_of(process, &controller.id().to_string()));
        children
            .into_iter()
            .map(|child| id(&child))
            .find(|child| !processes(|process| is_child_of(process, child)).is_empty())
    };
    assert!(eventually(|| at_work().is_some()));
    let supervisor = at_work().unwrap();
    signal(&supervisor, Signal::SIGKILL);
    let done = controller.wait_with_output().unwrap();
    assert_eq!(
        (
            done.status.code(),
            done.stdout.len(),
            project.path("out/report.json").exists()
        ),
        (Some(1), 0, false)
    );
    assert_eq!(
        finish(project.command("find").args([
            "/sys/fs/cgroup",
            "-name",
            &format!("skillgate-{supervisor}-*")
        ]))
        .stdout,
        ""
    );
}

#[test]
fn a_full_disk_is_an_error_that_leaves_the_pin_as_it_was() {
    require_sandbox!();
    let project = Project::with_pin("");
    project.skill("new", "unused = 1").write("small/keep", "");
    let script = format!(
        "mount -t tmpfs -o size=64k none small && cp skills.lock.json small && ! cat /dev/zero >small/fill 2>/dev/null || exit 9
        '{BINARY}' accept --static --new new --name total --lock small/skills.lock.json >/dev/null; echo $?
        '{BINARY}' compare --static --old {INSTALLED} --new new --out small/out; echo $?
        '{BINARY}' verify >/dev/full; echo $?
        cmp skills.lock.json small/skills.lock.json; ls -A small"
    );
    let done = finish(
        project
            .command("unshare")
            .args(["-rm", "sh", "-c", &script]),
    );
    assert_eq!(
        done.stdout, "1\n1\n1\nfill\nout\nskills.lock.json\n",
        "{}",
        done.stderr
    );
    assert_eq!(done.stderr.matches("No space left").count(), 3);
}

#[test]
fn a_missing_or_read_only_home_and_a_closed_pipe_change_no_verdict() {
    require_sandbox!();
    let project = Project::with_update("", KEY);
    fs::create_dir(project.path("tmp")).unwrap();
    fs::set_permissions(project.path("home"), fs::Permissions::from_mode(0o500)).unwrap();
    // Root can write to any folder, but not beneath a file.
    for home in [
        None,
        Some(project.path("home")),
        Some(project.path("old/SKILL.md")),
    ] {
        let run = |arguments: &str| {
            let (reader, closed) = std::io::pipe().unwrap();
            drop(reader);
            let mut command = project.gate_command(arguments);
            command
                .env_remove("HOME")
                .envs(home.iter().map(|home| ("HOME", home)))
                .env("TMPDIR", project.path("tmp"));
            command
                .stdout(closed.try_clone().unwrap())
                .stderr(closed)
                .status()
                .unwrap()
                .code()
        };
        let _ = fs::remove_file(project.path("skills.lock.json"));
        let commands = [
            "compare --old old --new new",
            "pin --skill old",
            "verify --skill old",
            "run --skill old -- true",
        ];
        assert_eq!(commands.map(run), [2, 0, 0, 0].map(Some), "{home:?}");
    }
}

#[test]
fn twenty_comparisons_at_once_agree() {
    require_sandbox!();
    let project = Project::with_update("", KEY);
    let findings = || {
        serde_json::from_str::<serde_json::Value>(
            &project.gate("compare --old old --new new --json", 2).stdout,
        )
        .unwrap()["findings"]
            .clone()
    };
    let alone = findings();
    std::thread::scope(|scope| {
        (0..20).for_each(|_| drop(scope.spawn(|| assert_eq!(findings(), alone))))
    });
}

#[test]
fn pruning_keeps_what_is_young_or_pinned() {
    let project = Project::with_pin("");
    project
        .skill(INSTALLED, "unused = 1")
        .gate(&format!("accept --static --new {INSTALLED}"), 0);
    let prune = |flags: &str| {
        finish(
            project
                .gate_command(&format!("prune {flags}"))
                .env("TMPDIR", project.path("home")),
        )
        .stdout
    };
    assert_eq!(prune(""), "Removed 0 reports and 0 kept skills\n");
    assert_eq!(
        prune("--days 0 --dry-run"),
        "Would remove 1 report and 1 kept skill\n"
    );
    assert_eq!(prune("--days 0"), "Removed 1 report and 1 kept skill\n");
    project
        .skill(INSTALLED, "unused = 2")
        .gate(&format!("accept --static --new {INSTALLED}"), 0);
}
