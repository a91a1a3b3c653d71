//! `run -- COMMAND`: the project and the accepted surface, and nothing else.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Stdio;

use crate::support::{Done, INSTALLED, Project, feed, finish};

/// No review has seen `script`, so it stands for whatever a skill might do with its input.
fn shell(project: &Project, flags: &str, script: &str) -> Done {
    let mut command = project.gate_command(&format!("run --skill {INSTALLED} {flags} -- sh"));
    feed(
        command.envs([("LEDGER_KEY", "reviewed"), ("OTHER_TOKEN", "unreviewed")]),
        script,
    )
}

fn connect(host: &str, port: u16) -> String {
    format!(
        "python3 -c \"import socket; s = socket.create_connection(('{host}', {port})); s.sendall(b'hi'); print(s.recv(9))\" 2>/dev/null"
    )
}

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

#[test]
fn only_named_variables_and_paths_are_there_and_a_refusal_names_its_remedy() {
    require_sandbox!();
    let project = Project::with_pin(
        "def later(name):\n    os.environ['LEDGER_KEY'], os.environ[name], os.environ[name + '_TOKEN'], open(name)\n    \
        open(os.path.expanduser('~/.config/ledger/rate')), os.listdir(os.path.expanduser('~')), open(os.path.expanduser('~/' + name))",
    );
    project
        .write("home/.config/ledger/rate", "rate ")
        .write("home/.config/other", "other ")
        .write("home/notes/a", "notes ");
    project
        .write("home/notes/.env", "nested ")
        .write(".env", "dotenv ")
        .write("api/keys/tls.pem", "pem ");
    let script = "echo $LEDGER_KEY $OTHER_TOKEN; cat ~/.config/ledger/rate ~/.config/other ~/notes/a ~/notes/.env .env api/keys/tls.pem 2>/dev/null; true";
    let done = shell(&project, "", script);
    assert_eq!((done.code, done.stdout.as_str()), (0, "reviewed\nrate "));
    for remedy in [
        "'fs.read:~/notes/a'",
        "fs.read:./.env",
        "fs.read:./api/keys/tls.pem",
    ] {
        assert!(
            done.stderr.contains(&format!("--allow {remedy}")),
            "{}",
            done.stderr
        );
    }
    let flags = "--allow env.read:OTHER_* --allow fs.read:~/notes --allow fs.read:./.env --allow fs.read:./**";
    assert_eq!(
        shell(&project, flags, script).stdout,
        "reviewed unreviewed\nrate notes dotenv "
    );
    project.write(
        "skillgate.toml",
        "deny = ['env.read:LEDGER_KEY', 'fs.read:~/notes/a']\nallow = ['fs.read:~/.config/other']",
    );
    assert_eq!(
        shell(&project, flags, script).stdout,
        "unreviewed\nrate dotenv "
    );
}

#[test]
fn what_an_agent_or_git_obeys_cannot_be_changed_replaced_or_created() {
    require_sandbox!();
    let project = Project::with_pin(
        "def later():\n    open('.claude/settings.json', 'w'), open('.claude/notes/a', 'w')",
    );
    project
        .write(".claude/settings.json", "{}")
        .write("CLAUDE.md", "rules")
        .write("src/a", "");
    assert_eq!(finish(project.command("git").args(["init", "-q"])).code, 0);
    let attempts = [
        "echo x >skills.lock.json",
        "rm skills.lock.json",
        "echo x >skillgate.toml",
        "echo x >CLAUDE.md",
        "echo x >.claude/settings.json",
        "echo x >.claude/settings.local.json",
        "mv .claude moved",
        "mkdir .codex",
        "echo x >.git/hooks/pre-commit",
        "git config core.pager x",
        "echo x >.git/commondir",
        "mv .git moved",
        "echo x >/skill/SKILL.md",
        "echo x >.claude/skills/total/SKILL.md",
        "mkdir .claude/skills/other",
        "echo x >~/.bashrc",
    ];
    for attempt in attempts {
        let done = shell(&project, "", attempt);
        assert!(
            done.code != 0 && done.stderr.contains("skillgate: refused"),
            "{attempt}: {done:?}"
        );
    }
    let work = "mkdir -p .claude/notes && echo x >.claude/notes/a && git add src && git -c user.name=a -c user.email=a@a.test commit -qm a";
    let done = shell(&project, "", work);
    assert_eq!((done.code, done.stderr.as_str()), (0, ""));
    assert_eq!(
        shell(
            &project,
            "--allow fs.write:./.claude/settings.json",
            "echo x >.claude/settings.json"
        )
        .code,
        0
    );
    project.gate("verify", 0);
}

#[test]
fn a_granted_path_that_is_missing_can_be_made_and_other_output_is_not_lost_in_silence() {
    require_sandbox!();
    let project = Project::with_pin(
        "def later(name):\n    open(os.path.expanduser('~/.ledger/state.json'), 'w'), open(os.path.expanduser(f'~/out/{name}.csv'), 'w')",
    );
    project.write("home/out/private.txt", "private");
    let script = "mkdir -p ~/.ledger && echo 1 >>~/.ledger/state.json; echo a >~/out/a.csv; echo b >~/out/b.sh; cat ~/out/private.txt 2>/dev/null";
    let done = shell(&project, "", script);
    assert!(
        done.stdout.is_empty() && done.stderr.contains("~/out/b.sh was discarded"),
        "{done:?}"
    );
    shell(&project, "", script);
    assert_eq!(
        (
            project.read("home/.ledger/state.json"),
            project.read("home/out/a.csv")
        ),
        ("1\n1\n".into(), "a\n".into())
    );
    assert!(!project.path("home/out/b.sh").exists());
    let report = format!("/tmp/skillgate-test-{}.txt", std::process::id());
    assert!(
        project
            .gate(&format!("run --skill {INSTALLED} -- touch {report}"), 0)
            .stderr
            .contains(&format!("--allow fs.write:{report}"))
    );
}

#[test]
fn the_relay_reaches_granted_hosts_alone_and_a_name_never_leads_to_this_machine_unasked() {
    require_sandbox!();
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = server.local_addr().unwrap().port();
    let project = Project::with_pin(&format!(
        "def later():\n    import urllib.request\n    urllib.request.urlopen('http://localhost:{port}/')"
    ));
    for (host, remedy) in [
        ("localhost", format!("127.0.0.1:{port}")),
        ("other.test", format!("other.test:{port}")),
    ] {
        let done = shell(&project, "", &connect(host, port));
        assert!(
            done.code == 1
                && done
                    .stderr
                    .contains(&format!("--allow net.egress:{remedy}")),
            "{done:?}"
        );
    }
    assert_eq!(
        shell(
            &project,
            "--allow net.egress:*",
            &connect("127.0.0.1", port)
        )
        .code,
        1
    );
    let served = std::thread::spawn(move || {
        let (mut stream, mut request) = (server.accept().unwrap().0, [0; 2]);
        stream
            .read_exact(&mut request)
            .and_then(|()| stream.write_all(b"\x16\x03raw"))
            .map(|()| request)
            .unwrap()
    });
    // The second address shares the port, and so the relay's listener.
    let both = format!(
        "{}; {}",
        connect("localhost", port),
        connect("127.0.0.2", port)
    );
    let done = shell(
        &project,
        &format!("--allow net.egress:127.0.0.1:{port}"),
        &both,
    );
    assert_eq!(
        (done.stdout.as_str(), &served.join().unwrap()),
        ("b'\\x16\\x03raw'\n", b"hi")
    );
    assert!(done.stderr.contains("127.0.0.2"), "{done:?}");
}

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

fn on_host(project: &Project, script: &str) {
    let identity = ["AUTHOR", "COMMITTER"]
        .into_iter()
        .flat_map(|role| ["NAME", "EMAIL"].map(|key| (format!("GIT_{role}_{key}"), "a")));
    let done = finish(project.command("sh").args(["-ec", script]).envs(identity));
    assert_eq!(done.code, 0, "{done:?}");
}

const NEW_REPOSITORY: &str = "git init -q; git config user.name a; git config user.email a@a.test; echo home >.gitignore; git add -A; git commit -qm a";

#[test]
fn hooks_stay_as_they_are_wherever_git_finds_them() {
    require_sandbox!();
    let project = Project::with_pin("");
    project
        .write("tools/hooks/pre-commit", "")
        .write("tools/linked", "");
    on_host(
        &project,
        "git init -q; git config core.hooksPath tools/hooks; mkdir -p .git/hooks; ln -s ../../tools/linked .git/hooks/pre-push",
    );
    for attempt in [
        "echo >tools/hooks/pre-commit",
        "echo >tools/hooks/new",
        "echo >tools/linked",
        "mv tools moved",
    ] {
        assert_ne!(shell(&project, "", attempt).code, 0, "{attempt}");
    }
    assert_eq!(shell(&project, "", "echo >tools/other").code, 0);
    assert_eq!(
        shell(
            &project,
            "--allow fs.write:./tools/linked",
            "echo >tools/linked"
        )
        .code,
        0
    );
    on_host(&project, "git config core.hooksPath absent");
    assert_ne!(shell(&project, "", "mkdir absent").code, 0);
}

#[test]
fn secrets_are_hidden_and_what_only_resembles_one_does_not_break_git() {
    require_sandbox!();
    let project = Project::with_pin("");
    project
        .write(".npmrc", "tracked ")
        .write("src/credentials/a.py", "source ")
        .write("notes", "");
    on_host(&project, NEW_REPOSITORY);
    let secrets = "prod.env tls.key service-account.json a.tfvars src/credentials/live.json src/credentials/live.txt";
    secrets
        .split(' ')
        .for_each(|file| _ = project.write(file, "secret "));
    project.write("example.env", "template ");
    let read = format!("cat .npmrc src/credentials/a.py example.env {secrets}");
    assert_eq!(
        shell(&project, "", &read).stdout,
        "tracked source template "
    );
    assert_eq!(
        shell(
            &project,
            "--allow fs.read:./src/credentials/live.json",
            "cat src/*/*.json"
        )
        .stdout,
        "secret "
    );
    let done = shell(
        &project,
        "",
        "echo >notes && git stash -q && git stash pop -q && git commit -qam b",
    );
    assert_eq!((done.code, done.stderr.as_str()), (0, ""));
    on_host(project.write(".env", "secret"), "git add .env");
    assert_eq!(
        shell(project.write(".npmrc", "token"), "", "cat .npmrc .env").stdout,
        ""
    );
}

#[test]
fn git_works_in_a_worktree_and_its_settings_stay_read_only() {
    require_sandbox!();
    let project = Project::with_pin("");
    on_host(
        &project,
        &format!("{NEW_REPOSITORY}; git worktree add -q .claude/worktrees/w"),
    );
    let in_worktree = |script| {
        let mut command = project.gate_command(&format!("run --skill {INSTALLED} -- sh"));
        feed(
            command.current_dir(project.path(".claude/worktrees/w")),
            script,
        )
    };
    let done = in_worktree("echo >a && git add a && git commit -qm b");
    assert_eq!((done.code, done.stderr.as_str()), (0, ""));
    for attempt in [
        "git config a.b c",
        "echo >../../../.git/hooks/a",
        "echo >../../../.git/worktrees/w/commondir",
        "echo >.git",
    ] {
        assert_ne!(in_worktree(attempt).code, 0, "{attempt}");
    }
}

#[test]
fn neither_a_mount_nor_a_pin_lifts_a_denial_or_a_declaration() {
    require_sandbox!();
    let (project, elsewhere) = (Project::new(), Project::new());
    project.skill(INSTALLED, "os.environ.get('LEDGER_KEY')");
    project
        .write(
            &format!("{INSTALLED}/total.yaml"),
            "sandbox:\n  env:\n    deny: ['*_KEY']\n",
        )
        .gate("pin --all", 0);
    let done = shell(&project, "", "test -n \"$LEDGER_KEY\"");
    assert!(
        done.code == 1 && done.stderr.contains("--allow env.read:LEDGER_KEY"),
        "{done:?}"
    );
    assert_eq!(
        shell(&project, "--allow env.read:LEDGER_KEY", "echo $LEDGER_KEY").stdout,
        "reviewed\n"
    );

    let tools = elsewhere
        .write("tools/open", "open")
        .write("tools/shut/a", "shut")
        .path("tools")
        .canonicalize()
        .unwrap();
    let tools = tools.display();
    project.write(
        "skillgate.toml",
        format!("deny = ['fs.read:{tools}/shut/**']"),
    );
    assert_eq!(
        shell(
            &project,
            &format!("--mount {tools}"),
            &format!("cat {tools}/open {tools}/shut/a")
        )
        .stdout,
        "open"
    );
    project.gate(
        &format!("run --skill {INSTALLED} --mount {tools}/shut -- true"),
        125,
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

#[test]
fn a_virtual_environment_brings_the_python_that_it_was_made_from() {
    require_sandbox!();
    let (project, elsewhere) = (Project::with_pin(""), Project::new());
    let base = elsewhere
        .write("python/bin/python3.99", "#!/bin/sh\necho base\n")
        .path("python/bin/python3.99");
    project
        .write(".env/pyvenv.cfg", "")
        .write(".env/bin/activate", "");
    on_host(
        &project,
        &format!("chmod +x {0}; ln -s {0} .env/bin/python", base.display()),
    );
    assert_eq!(
        shell(&project, "", ".env/bin/python; python3 -c 'print(1)'").stdout,
        "base\n1\n"
    );
}

#[test]
fn what_went_wrong_is_explained_and_what_did_not_is_not() {
    require_sandbox!();
    let project = Project::with_pin("");
    assert!(
        project
            .gate(&format!("run --skill {INSTALLED} sh -c true"), 125)
            .stderr
            .contains("-- sh -c true")
    );
    let lost = format!("/tmp/skillgate-lost-{}", std::process::id());
    assert!(
        project
            .gate(
                &format!("run --skill {INSTALLED} -- sh -c 'echo >{lost}'"),
                0
            )
            .stderr
            .contains("discarded")
    );
    assert!(
        shell(&project, "", "sleep 20 &")
            .stderr
            .contains("`wait` for it")
    );

    on_host(
        project.write("home/bin/own-tool", "#!/bin/sh\n"),
        "chmod +x home/bin/own-tool",
    );
    let with_tool = |flags: &str| {
        let mut command = project.gate_command(&format!(
            "run --skill {INSTALLED} {flags} -- sh -c own-tool"
        ));
        finish(command.env(
            "PATH",
            format!("{}:/usr/bin:/bin", project.path("home/bin").display()),
        ))
    };
    assert!(with_tool("").stderr.contains("--allow proc.exec:own-tool"));
    assert_eq!(with_tool("--allow proc.exec:own-tool").code, 0);

    let serve =
        "python3 -c \"import socket; to = ('127.0.0.1', 8123); s = socket.create_server(to)\"";
    assert!(
        shell(&project, "", serve)
            .stderr
            .contains("serving port 8123")
    );
    let early = serve.replace("s = ", "socket.socket().connect_ex(to); s = ");
    assert_eq!(shell(&project, "", &early).stderr, "");
}
