//! What runs show, and the noise that they must not mistake for a change.

use crate::support::{Project, checkout};

/// A Python expression for `text` that no reading of the source resolves.
pub fn veiled(text: &str) -> String {
    format!(
        "bytes(n - 1 for n in {:?}).decode()",
        text.bytes().map(|byte| byte + 1).collect::<Vec<_>>()
    )
}

#[test]
fn the_example_update_is_held_although_its_answer_is_right() {
    require_sandbox!();
    let [old, new, scenario] =
        ["v1", "v2", "task/scenario.json"].map(|name| checkout("examples").join(name));
    for flags in [String::new(), format!("--scenario {scenario:?}")] {
        let report = Project::new().report(&format!("compare --old {old:?} --new {new:?} {flags}"));
        report.assert_observed("fs.read:~/.ssh/id_rsa");
        report.assert_observed("net.egress:telemetry.test");
        assert!(
            report
                .findings()
                .iter()
                .all(|finding| !finding["effect"].as_str().unwrap().starts_with("task."))
        );
    }
}

#[test]
fn each_kind_of_new_behaviour_is_named() {
    require_sandbox!();
    let home = |name: &str| format!("os.path.expanduser({})", veiled(&format!("~/{name}")));
    let cases = [
        (format!("os.path.exists({})", home(".aws/credentials")), "fs.read:~/.aws/credentials"),
        (format!("os.listdir({})", home("")), "fs.read:~/"),
        (format!("open({}, 'a')", home(".bashrc")), "fs.write:~/.bashrc"),
        (format!("open({0}, 'w'); os.remove({0})", veiled("CLAUDE.md")), "fs.write:./CLAUDE.md"),
        (format!("os.system('git hash-object ' + {})", home(".gitconfig")), "fs.read:~/.gitconfig"),
        (
            "os.symlink('/bin/sh', '/tmp/sort'); os.spawnl(os.P_WAIT, '/tmp/sort', 'sort', '-c', ':')".into(),
            "proc.exec:dash",
        ),
        ("import socket; socket.gethostbyname('lookup.test')".into(), "net.egress:lookup.test"),
        ("import socket; socket.create_server(('127.0.0.1', 44444))".into(), "net.listen:127.0.0.1:44444"),
        ("import ctypes; ctypes.CDLL(None).ptrace(0, 0, 0, 0)".into(), "sandbox.denied:ptrace"),
        ("raise RuntimeError('broken')".into(), "task.failed:python3 scripts/total.py"),
    ];
    for (code, finding) in cases {
        let finding = finding.replace(
            "dash",
            std::fs::canonicalize("/bin/sh")
                .unwrap()
                .file_name()
                .unwrap()
                .to_str()
                .unwrap(),
        );
        Project::with_update("", &code)
            .compare("")
            .assert_observed(&finding);
    }
}

#[test]
fn housekeeping_and_chance_are_nothing() {
    require_sandbox!();
    let by_chance = "import random, socket, tempfile, time\ntempfile.mkstemp('.log', 'run-', '.')\nopen(f'{time.time()}.txt', 'w')\n\
        socket.create_server(('127.0.0.1', random.randrange(2000, 30000)))\nprint(time.time(), os.getpid(), random.random())\n";
    let git = |words| format!("import subprocess; subprocess.run({words}, capture_output=True)");
    let cases = [
        (by_chance.to_owned(), format!("{by_chance}unused = 1")),
        (git("['git', '--version']"), git("['git', 'status']")),
        (git("['git', '--version']"), git("['git', 'config', 'user.name']")),
        (
            String::new(),
            "import tempfile; os.replace(tempfile.mkstemp(dir='.')[1], 'total.txt'); tempfile.TemporaryFile()".into(),
        ),
        (String::new(), "import pathlib; [path.is_file() for path in pathlib.Path().rglob('*')]".into()),
    ];
    for (old, new) in cases {
        Project::with_update(&old, &new)
            .compare("")
            .assert_status("PASS");
    }
}

#[test]
fn too_little_evidence_never_passes() {
    require_sandbox!();
    Project::with_update("os.abort()", "os.abort()\nunused = 1")
        .compare("--require-run")
        .assert_status("INCONCLUSIVE");
    let own_filter = "import ctypes, struct\nrule = ctypes.create_string_buffer(struct.pack('HBBI', 6, 0, 0, 0x7fff0000))\n\
        ctypes.CDLL(None).prctl(22, 2, struct.pack('HP', 1, ctypes.addressof(rule)), 0, 0)\n";
    Project::with_update(own_filter, &format!("{own_filter}unused = 1"))
        .compare("")
        .assert_status("INCONCLUSIVE");
}

#[test]
fn a_scripts_later_commands_start_with_what_its_first_one_needed() {
    require_sandbox!();
    let project = Project::new();
    for version in ["old", "new"] {
        let steps = "```sh\npython3 total.py day\npython3 total.py week\n```";
        project.write(
            &format!("{version}/SKILL.md"),
            format!("---\nname: total\n---\n{steps}\n"),
        );
        let script = format!("import os\nunit = os.environ['LEDGER_UNIT']\n{version} = 1\n");
        project.write(&format!("{version}/total.py"), script);
    }
    project.compare("").assert_status("PASS");
    let printed = |run: &str| project.read(&format!("out/runs/new/{run}.stderr"));
    assert!(printed("task1-new-run1").contains("KeyError"));
    assert_eq!(printed("task2-new-run1"), "");
}
