//! Which variables and files a command gets, and what no grant lifts.

use super::*;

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
