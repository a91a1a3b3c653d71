//! A writing command that is killed leaves the old state or the new one, by the time that the next command reads it.
//!
//! Each is killed at seeded random moments; `SKILLGATE_TEST_KILLS` sets at how many. Those seldom fall between two
//! renames, so it is also killed on entering each call that is a step of a swap.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use regex::Regex;
use tempfile::TempDir;

use crate::keeping::{ADD, SCRIPT};
use crate::support::{BINARY, INSTALLED, Project, files_in, finish, is_installed};

const DEFAULT_KILLS: usize = 5;
const STEPS: &str = "rename,renameat2,linkat,symlink,unlink,unlinkat,syncfs";
/// The answer of a file system that cannot exchange two folders.
const NO_EXCHANGE: &str = "--inject=renameat2:error=EINVAL";
const EDIT: &str = "mine\n";
/// What the commands are about.
const KEPT: [&str; 4] = [
    ".claude",
    ".agents",
    "skills.lock.json",
    ".skills.lock.json.new",
];

/// The content of each file and the target of each link.
type State = BTreeMap<PathBuf, String>;

struct Trial<'a> {
    project: &'a Project,
    command: &'a str,
    /// Holds the project as it was before, and what killed commands leave in `TMPDIR`.
    aside: TempDir,
    old: State,
    new: State,
}

impl<'a> Trial<'a> {
    fn new(project: &'a Project, command: &'a str) -> Self {
        let mut trial = Trial {
            project,
            command,
            aside: tempfile::tempdir().unwrap(),
            old: state(project),
            new: State::new(),
        };
        copy_over(&project.path(""), trial.aside.path());
        project.gate(command, 0);
        trial.new = state(project);
        assert_ne!(trial.old, trial.new);
        trial
    }

    /// The command, beneath `wrapper`, in the project as it was before.
    fn afresh(&self, wrapper: &[&str]) -> Command {
        copy_over(self.aside.path(), &self.project.path(""));
        let words = [wrapper, &[BINARY]].concat();
        let mut command = self.project.command(words[0]);
        command
            .args(&words[1..])
            .args(self.command.split(' '))
            .env("TMPDIR", self.aside.path())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0);
        command
    }

    /// Returns whether the state is the new one.
    fn judge(&self, moment: &str) -> bool {
        self.project.gate("list", 0);
        let (now, command) = (state(self.project), self.command);
        assert!(
            now == self.old || now == self.new,
            "{command}, killed {moment}: {now:#?}"
        );
        let is_edit = |file: &PathBuf| fs::read(file).is_ok_and(|it| it == EDIT.as_bytes());
        assert!(
            !self.old.values().any(|content| content == EDIT)
                || files_in(&self.project.path("")).iter().any(is_edit),
            "{command}, killed {moment}, lost an edit"
        );
        now == self.new
    }

    fn kill_at_random(&self) {
        let kills = std::env::var("SKILLGATE_TEST_KILLS");
        let kills = kills.map_or(DEFAULT_KILLS, |count| count.parse().unwrap());
        let (mut whole, started) = (self.afresh(&[]), Instant::now());
        assert!(whole.status().unwrap().success());
        let (mut span, mut seed, mut outcomes) = (started.elapsed(), 0x2545_f491_u32, Vec::new());
        while outcomes.len() < kills {
            seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            let delay = span.mul_f64(f64::from(seed) / f64::from(u32::MAX));
            let mut child = self.afresh(&[]).spawn().unwrap();
            std::thread::sleep(delay);
            killpg(Pid::from_raw(child.id() as i32), Signal::SIGKILL).unwrap();
            let was_killed = child.wait().unwrap().signal().is_some();
            let is_new = self.judge(&format!("after {delay:?}"));
            match was_killed {
                true => outcomes.push(is_new),
                // A kill that came too late does not count.
                false => span = span.mul_f64(0.95),
            }
        }
        self.tell("at random", &outcomes);
    }

    fn kill_at_each_step(&self, conditions: &[&str]) {
        let log = self.aside.path().join("calls");
        let (output, trace) = (
            format!("--output={}", log.display()),
            format!("--trace={STEPS}"),
        );
        let strace = [&["strace", "-y", &output, &trace], conditions].concat();
        assert!(self.afresh(&strace).status().unwrap().success());
        assert!(self.judge("never"));
        let (calls, mut counts) = (fs::read_to_string(&log).unwrap(), BTreeMap::new());
        let mut outcomes = Vec::new();
        for (call, arguments) in calls.lines().filter_map(|line| line.split_once('(')) {
            let count = *counts.entry(call).and_modify(|it| *it += 1).or_insert(1);
            if KEPT.iter().any(|name| arguments.contains(name)) && !arguments.contains(" = -1 ") {
                let kill = format!("--inject={call}:signal=KILL:when={count}");
                let mut command = self.afresh(&[&strace[..], &[&kill]].concat());
                let was_killed = command.status().unwrap().signal().is_some();
                let is_new = self.judge(&format!("at {call}({arguments}"));
                outcomes.extend(was_killed.then_some(is_new));
            }
        }
        assert!(!outcomes.is_empty(), "{calls}");
        self.tell("at its steps", &outcomes);
    }

    fn tell(&self, when: &str, outcomes: &[bool]) {
        let (kills, new) = (outcomes.len(), outcomes.iter().filter(|it| **it).count());
        println!(
            "{}: of {kills} kills {when}, {new} left the new state",
            self.command
        );
    }
}

/// Gives `to` exactly what `from` has of the kept files and of the home folder.
fn copy_over(from: &Path, to: &Path) {
    let script =
        r#"for name; do rm -rf "$name"; [ ! -e "$0/$name" ] || cp -a "$0/$name" . || exit; done"#;
    let mut shell = Command::new("sh");
    shell.current_dir(to).args(["-c", script]).arg(from);
    assert_eq!(finish(shell.args(KEPT).arg("home")).code, 0);
}

fn state(project: &Project) -> State {
    let of_the_moment = Regex::new(r#""(acceptedAt|evidenceSha256)": "[^"]*""#).unwrap();
    let (mut state, mut pending) = (State::new(), KEPT.map(|it| project.path(it)).to_vec());
    while let Some(path) = pending.pop() {
        if let Ok(target) = fs::read_link(&path) {
            state.insert(path, format!("-> {}", target.display()));
        } else if let Ok(text) = fs::read_to_string(&path) {
            state.insert(path, of_the_moment.replace_all(&text, "").into());
        } else if let Ok(entries) = fs::read_dir(&path) {
            pending.extend(entries.map(|entry| entry.unwrap().path()));
            if path.extension().is_some_and(|it| it == "skillgate-staged") {
                state.insert(path, String::new());
            }
        }
    }
    state
}

fn survives(project: &Project, command: &str) {
    let trial = Trial::new(project, command);
    trial.kill_at_random();
    require!(is_installed("strace"), "strace");
    trial.kill_at_each_step(&[]);
    let is_replaced = |(path, old)| trial.new.get(path).is_some_and(|new| new != old);
    if trial
        .old
        .get_key_value(&project.path(SCRIPT))
        .is_some_and(is_replaced)
    {
        trial.kill_at_each_step(&[NO_EXCHANGE]);
    }
}

fn updated() -> Project {
    let project = Project::keeping();
    project.release("later = 1").gate("update --static", 0);
    project
}

#[test]
fn sync_of_a_fresh_clone() {
    survives(
        Project::keeping().delete(&[".claude", ".agents", "home/.cache"]),
        "sync",
    );
}

#[test]
fn sync_over_an_edit() {
    survives(
        Project::keeping().delete(&[".agents"]).write(SCRIPT, EDIT),
        "sync --force",
    );
}

#[test]
fn rollback() {
    survives(&updated(), "rollback total");
}

#[test]
fn rollback_over_an_edit() {
    survives(updated().write(SCRIPT, EDIT), "rollback total --force");
}

#[test]
fn remove() {
    survives(
        Project::keeping().write(SCRIPT, EDIT),
        "remove total --force",
    );
}

#[test]
fn pause_and_resume() {
    let project = Project::keeping();
    survives(&project, "pause total");
    project.gate("pause total", 0);
    survives(&project, "resume total");
}

#[test]
fn update_to_a_tag() {
    let project = Project::keeping();
    project.release("later = 1").git("source", "tag v2");
    survives(project.delete(&["home/.cache"]), "update --static --to v2");
}

#[test]
fn an_update_that_merges() {
    let project = Project::keeping();
    project.write(&format!("{INSTALLED}/ours.txt"), EDIT);
    project.gate(&format!("accept --static --new {INSTALLED}"), 0);
    survives(project.release("later = 1"), "update --static");
}

#[test]
fn add_for_several_agents() {
    survives(
        Project::new().release(""),
        &format!("{ADD} --agent claude,codex"),
    );
}

#[test]
fn add_for_a_further_agent() {
    let project = Project::new();
    project.release("").gate(ADD, 0);
    survives(&project, &format!("{ADD} --agent codex"));
}

#[test]
fn add_of_a_plugin() {
    let project = Project::new();
    let manifest = r#"{"name": "books", "version": "1.0.0"}"#;
    project.write("source/books/.claude-plugin/plugin.json", manifest);
    project.skill("source/books/skills/total", "").release("");
    survives(
        &project,
        "add ./source#main:books --plugin books --static --yes",
    );
}
