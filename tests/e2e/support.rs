//! A scratch project to run the binary in, and direct access to the runner.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use serde_json::Value;
use skillgate::observe::System;
use skillgate_runner::{Area, CgroupUse, Limits, Node, Outcome, Plan, Runner, Tree, Writable};
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_skillgate");
pub const SKILL_MD: &str =
    "---\nname: total\ndescription: Adds.\n---\n\n```bash\npython3 scripts/total.py\n```\n";
pub const TASK: &str = "import os\nopen('total.txt', 'w').write('42')\nprint('total 42')\n";
pub const INSTALLED: &str = ".claude/skills/total";
pub const KEY: &str = "open(os.path.expanduser('~/.ssh/id_rsa'))\n";

/// Leaves the test, saying so, if `$available` is false. In CI that is a failure.
macro_rules! require {
    ($available:expr, $what:expr) => {
        if !$available {
            use std::io::Write;
            assert!(std::env::var_os("CI").is_none(), "{} is unavailable", $what);
            let _ = writeln!(std::io::stderr(), "SKIPPED: {} is unavailable", $what);
            return;
        }
    };
}

macro_rules! require_sandbox {
    () => {
        require!(
            *crate::support::HAS_SANDBOX,
            "the sandbox (see `skillgate doctor`)"
        )
    };
}

pub static HAS_SANDBOX: LazyLock<bool> = LazyLock::new(|| {
    Command::new(BINARY)
        .arg("doctor")
        .output()
        .unwrap()
        .status
        .success()
});

pub fn is_installed(program: &str) -> bool {
    Command::new(program).arg("--version").output().is_ok()
}

pub fn has_pip() -> bool {
    finish(Project::new().command("python3").args(["-c", "import pip"])).code == 0
}

pub fn checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Every file at or beneath `path`.
pub fn files_in(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries
            .flat_map(|entry| files_in(&entry.unwrap().path()))
            .collect(),
        Err(_) => vec![path.into()],
    }
}

pub struct Project(TempDir);

#[derive(Debug)]
pub struct Done {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub struct Report(pub Value);

impl Project {
    pub fn new() -> Self {
        let project = Project(tempfile::tempdir().unwrap());
        fs::create_dir(project.path("home")).unwrap();
        project
    }

    /// Two versions of a Python skill, each with lines after its task.
    pub fn with_update(old: &str, new: &str) -> Self {
        let project = Project::new();
        project.skill("old", old).skill("new", new);
        project
    }

    pub fn skill(&self, folder: &str, extra: &str) -> &Self {
        self.write(&format!("{folder}/SKILL.md"), SKILL_MD).write(
            &format!("{folder}/scripts/total.py"),
            format!("{TASK}{extra}\n"),
        )
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
        self
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.0.path())
            .env_clear()
            .env("HOME", self.path("home"))
            .stdin(Stdio::null());
        command.env(
            "PATH",
            format!(
                "/usr/local/bin:/usr/bin:/bin:{}",
                std::env::var("PATH").unwrap()
            ),
        );
        command
    }

    pub fn gate_command(&self, arguments: &str) -> Command {
        let mut command = self.command(BINARY);
        command.args(shlex::split(arguments).unwrap());
        command
    }

    /// Runs the binary and checks its exit code.
    #[track_caller]
    pub fn gate(&self, arguments: &str, code: i32) -> Done {
        let done = finish(&mut self.gate_command(arguments));
        assert_eq!(
            done.code, code,
            "{arguments}\n{}{}",
            done.stdout, done.stderr
        );
        done
    }

    /// With the checkout's `examples` in it.
    pub fn with_examples() -> Self {
        let project = Project::new();
        std::os::unix::fs::symlink(checkout("examples"), project.path("examples")).unwrap();
        project
    }

    /// With a skill that is pinned at [`INSTALLED`].
    pub fn with_pin(extra: &str) -> Self {
        let project = Project::new();
        project.skill(INSTALLED, extra).gate("pin --all", 0);
        project
    }

    /// Sends an event to the hook.
    pub fn hook(&self, event: &Value) -> Done {
        feed(&mut self.gate_command("hook"), &event.to_string())
    }

    pub fn tool_call(&self, tool: &str, input: Value) -> Value {
        serde_json::json!({"hook_event_name": "PreToolUse", "session_id": "one", "cwd": self.path(""), "tool_name": tool, "tool_input": input})
    }

    pub fn bash(&self, command: &str) -> Done {
        self.hook(&self.tool_call("Bash", serde_json::json!({"command": command})))
    }

    /// Compares `old` with `new`, into `out`.
    #[track_caller]
    pub fn compare(&self, flags: &str) -> Report {
        self.report(&format!("compare --old old --new new {flags}"))
    }

    #[track_caller]
    pub fn report(&self, arguments: &str) -> Report {
        let _ = fs::remove_dir_all(self.path("out"));
        let done = finish(&mut self.gate_command(&format!("{arguments} --out out --json")));
        let report =
            Report(serde_json::from_str(&done.stdout).unwrap_or_else(|_| panic!("{done:?}")));
        assert_eq!(
            ["PASS", "", "HOLD", "INCONCLUSIVE"][done.code as usize],
            report.status()
        );
        report
    }
}

pub fn finish(command: &mut Command) -> Done {
    done(command.output().unwrap())
}

pub fn feed(command: &mut Command, input: &str) -> Done {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let _ = std::io::Write::write_all(&mut child.stdin.take().unwrap(), input.as_bytes());
    done(child.wait_with_output().unwrap())
}

fn done(output: std::process::Output) -> Done {
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Done {
        code: output.status.code().unwrap(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

impl Report {
    pub fn status(&self) -> &str {
        self.0["status"].as_str().unwrap()
    }

    pub fn findings(&self) -> &[Value] {
        self.0["findings"].as_array().unwrap()
    }

    fn name(finding: &Value) -> String {
        format!(
            "{}:{}",
            finding["effect"].as_str().unwrap(),
            finding["target"].as_str().unwrap()
        )
    }

    /// As `effect:target`, sorted.
    pub fn blocking(&self) -> Vec<String> {
        let mut names: Vec<_> = self
            .findings()
            .iter()
            .filter(|finding| finding["blocking"] == true)
            .map(Self::name)
            .collect();
        names.sort();
        names
    }

    #[track_caller]
    pub fn finding(&self, name: &str) -> &Value {
        let names: Vec<_> = self.findings().iter().map(Self::name).collect();
        &self.findings()[names
            .iter()
            .position(|found| found == name)
            .unwrap_or_else(|| panic!("no {name} in {names:?}: {}", self.0["coverage"]))]
    }

    #[track_caller]
    pub fn assert_observed(&self, name: &str) {
        let finding = self.finding(name);
        assert!(
            finding["blocking"] == true && finding["observed"] == true,
            "{finding}\n{}",
            self.0["coverage"]
        );
    }

    #[track_caller]
    pub fn assert_status(&self, status: &str) {
        assert_eq!(self.status(), status, "{}", self.0["reasons"]);
    }
}

/// A plan that runs Python in `/work`, which holds `secret` and `public`.
pub fn python_plan(code: &str) -> Plan {
    let system = System::discover(&[], &[]).unwrap();
    let seed = Tree::from([
        ("secret".into(), Node::file("made up")),
        ("public".into(), Node::file("hello")),
    ]);
    let prelude = "import ctypes, os, socket, sys, time\nlibc = ctypes.CDLL(None, use_errno=True)\n\
        def call(*words):\n    return 'ok' if libc.syscall(*words) >= 0 else os.strerror(ctypes.get_errno())\n";
    Plan {
        command: vec![
            system.locate("python3").unwrap(),
            "-u".into(),
            "-c".into(),
            format!("{prelude}{code}"),
        ],
        working_folder: "/work".into(),
        root: system.root(""),
        binds: system.binds.into_iter().collect(),
        areas: vec![Area {
            path: "/work".into(),
            seed,
            writable: Writable::All,
        }],
        // Under emulation Python takes seconds to start.
        limits: Limits {
            time: Duration::from_secs(120),
            ..Limits::default()
        },
        ..Plan::default()
    }
}

pub fn run_plan(plan: Plan, cgroup: CgroupUse) -> Outcome {
    Runner::new(BINARY.into(), cgroup)
        .unwrap()
        .run(plan)
        .unwrap()
}

/// Returns what the code printed too.
pub fn probe(code: &str) -> (Outcome, String) {
    let outcome = run_plan(python_plan(code), CgroupUse::IfAvailable);
    let printed = outcome.printed().trim().to_owned();
    (outcome, printed)
}

pub fn eventually(condition: impl Fn() -> bool) -> bool {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(20));
    }
    condition()
}
