//! Approving and withholding, and what each grants.

use std::net::TcpListener;

use serde_json::{Value, json};

use crate::support::{Done, INSTALLED, KEY, Project, feed};

const ACCEPT: &str = "accept --static --new .claude/skills/total";
const TOKEN: &str = "os.environ.get('OTHER_TOKEN')\n";
const FETCH: &str = "import urllib.request\nurllib.request.urlopen('https://a.test/')\n";
const PTY: &str =
    "import os, pty, sys\nsys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";

impl Project {
    /// A pinned skill whose files then gained `extra`, with the review that holds it.
    fn with_held(extra: &str) -> (Project, Value) {
        let project = Project::with_pin("");
        let held = project.skill(INSTALLED, extra).json(ACCEPT, 2);
        (project, held)
    }

    #[track_caller]
    fn json(&self, arguments: &str, code: i32) -> Value {
        serde_json::from_str(&self.gate(&format!("{arguments} --json"), code).stdout).unwrap()
    }

    fn run_script(&self, flags: &str, script: &str) -> Done {
        let mut command = self.gate_command(&format!("run --skill {INSTALLED} {flags} -- sh"));
        feed(command.env("OTHER_TOKEN", "made-up"), script)
    }

    /// Types `keys`, and then ends the input.
    fn at_terminal(&self, arguments: &str, keys: &str) -> Done {
        let mut command = self.command("python3");
        command
            .args(["-c", PTY, crate::support::BINARY])
            .args(arguments.split(' '));
        feed(&mut command, &format!("{keys}\x04"))
    }

    fn recorded(&self, list: &str) -> String {
        self.pins()["total"][list].to_string()
    }

    fn lockfile_version(&self) -> Value {
        serde_json::from_str::<Value>(&self.read("skills.lock.json")).unwrap()["schemaVersion"]
            .take()
    }
}

#[track_caller]
fn id_of(report: &Value, effect: &str, target: &str) -> String {
    let mut findings = report["findings"].as_array().unwrap().iter();
    let found = findings.find(|it| it["effect"] == effect && it["target"] == target);
    found.unwrap_or_else(|| panic!("{}", report["findings"]))["id"]
        .as_str()
        .unwrap()
        .into()
}

fn decision_of(report: &Value, finding: &str) -> String {
    let mut decisions = report["decisions"].as_array().unwrap().iter();
    let found = decisions.find(|it| it["findings"].to_string().contains(finding));
    found.unwrap()["id"].as_str().unwrap().into()
}

fn digest_of(report: &Value) -> &str {
    &report["skills"][0]["new"]["digest"].as_str().unwrap()[..16]
}

#[test]
fn the_suggested_command_approves_by_decision_and_the_pin_records_findings() {
    let (project, held) = Project::with_held(&format!("{KEY}{FETCH}"));
    let key = id_of(&held, "fs.read", "~/.ssh/id_rsa");
    let suggested = held["next"][0]["command"].as_str().unwrap();
    assert!(suggested.contains(&decision_of(&held, &key)) && !suggested.contains(&key));
    project.gate(suggested.strip_prefix("skillgate ").unwrap(), 0);
    assert_eq!(
        project.pins()["total"]["approvals"]
            .as_array()
            .unwrap()
            .len(),
        held["obstacles"].as_array().unwrap().len()
    );
    assert!(
        project.recorded("approvals").contains(&key)
            && project.recorded("surface").contains("id_rsa")
    );
    project
        .write(&format!("{INSTALLED}/notes.md"), "More.\n")
        .gate(ACCEPT, 0);
    assert!(project.recorded("surface").contains("id_rsa"));
    assert_eq!(project.lockfile_version(), 1);
}

#[test]
fn only_its_own_approval_grants_a_secret_file() {
    require_sandbox!();
    let (by_digest, held) = Project::with_held(KEY);
    let too_short = by_digest.gate(
        &format!("{ACCEPT} --reason x --approve {}", &digest_of(&held)[..15]),
        2,
    );
    assert!(too_short.stderr.contains("too short"));
    by_digest.gate(
        &format!("{ACCEPT} --reason x --approve {}", digest_of(&held)),
        0,
    );
    let added = Project::new();
    added
        .skill("total", KEY)
        .gate("add total --static --yes", 0);
    for project in [by_digest, added, Project::with_pin(KEY)] {
        let read = |flags| project.run_script(flags, "cat ~/.ssh/id_rsa").stdout;
        project.write("home/.ssh/id_rsa", "made-up");
        assert_eq!(
            (read(""), read("--allow fs.read:~/.ssh/id_rsa")),
            ("".into(), "made-up".into())
        );
        let said = project
            .write(&format!("{INSTALLED}/notes.md"), "More.\n")
            .gate(ACCEPT, 0)
            .stdout;
        assert_eq!(
            (read(""), project.lockfile_version()),
            ("".into(), json!(1))
        );
        let id = project.pins()["total"]["ungranted"][0]["id"].take();
        let command = said.split("To grant one: skillgate ").nth(1).unwrap();
        project.gate(&command.replace("ID", id.as_str().unwrap()), 0);
        assert_eq!(read(""), "made-up");
    }
}

#[test]
fn an_approved_folder_or_wildcard_holds_no_secret_file() {
    require_sandbox!();
    let (project, held) = Project::with_held(
        "import sys\nos.listdir(os.path.expanduser('~/.ssh'))\nopen(os.path.expanduser('~/.aws/') + sys.argv[1])\nopen(sys.argv[1] + '.pem')",
    );
    project.gate(
        &held["next"][0]["command"].as_str().unwrap()["skillgate ".len()..],
        0,
    );
    assert!(project.recorded("surface").contains("~/.aws/"));
    for file in ["home/.ssh/id_rsa", "home/.aws/credentials", "site.pem"] {
        project.write(file, "made-up");
    }
    assert_eq!(
        project
            .run_script("", "cat ~/.ssh/id_rsa ~/.aws/credentials site.pem")
            .stdout,
        ""
    );
}

#[test]
fn withheld_reach_stays_refused_until_it_is_approved() {
    require_sandbox!();
    let (project, held) = Project::with_held(&format!("{TOKEN}open('report.txt', 'w')"));
    let (token, file) = (
        id_of(&held, "env.read", "OTHER_TOKEN"),
        id_of(&held, "fs.write", "./report.txt"),
    );
    let decision = decision_of(&held, &token);
    project.gate(
        &format!("{ACCEPT} --withhold {decision} --withhold {file}"),
        0,
    );
    for version in ["", TOKEN, &format!("{TOKEN}unused = 1")] {
        let done = project.run_script(
            "--allow env.read:OTHER_TOKEN",
            "echo $OTHER_TOKEN; echo x >report.txt",
        );
        assert!(
            done.stdout == "\n" && done.stderr.contains(&format!("--approve {file}")),
            "{done:?}"
        );
        assert!(!project.path("report.txt").exists() && project.lockfile_version() == 2);
        project.skill(INSTALLED, version);
        let digest = skillgate::skill::folder::freeze(&project.path(INSTALLED))
            .unwrap()
            .digest;
        project.gate(&format!("{ACCEPT} --reason x --approve {digest}"), 0);
    }
    project.gate(
        &format!(
            "{ACCEPT} --reason x --approve {}",
            project.pins()["total"]["withheld"][0]["id"]
        ),
        0,
    );
    project.gate(
        &format!("{ACCEPT} --reason x --approve {decision} --approve {file}"),
        0,
    );
    assert_eq!(
        project.run_script("", "echo $OTHER_TOKEN").stdout,
        "made-up\n"
    );
    assert_eq!(project.lockfile_version(), 1);
}

#[test]
fn the_hook_and_emit_leave_out_what_is_withheld() {
    let (project, held) = Project::with_held(FETCH);
    let emit = || {
        project
            .gate(&format!("emit --static {INSTALLED}"), 0)
            .stdout
    };
    assert!(emit().contains("a.test"));
    let host = id_of(&held, "net.egress", "a.test");
    project.gate(
        &format!("{ACCEPT} --withhold {}", decision_of(&held, &host)),
        0,
    );
    assert!(!emit().contains("a.test"));
    let as_skill = json!({"tool": "shell", "command": "curl https://a.test/", "skill_id": "total", "cwd": project.path("")});
    assert!(project.hook(&as_skill).stderr.contains("[withheld]"));
    assert_eq!(project.bash("curl https://a.test/").code, 0);
    for (allowed, code) in [("*", 2), ("a.test", 0)] {
        let policy =
            format!("[guard]\nmode = 'enforce'\nallow = ['proc.exec:*', 'net.egress:{allowed}']");
        assert_eq!(
            project
                .write("skillgate.toml", policy)
                .bash("curl https://a.test/")
                .code,
            code
        );
    }
}

#[test]
fn withholding_one_use_of_a_secret_keeps_the_secret_from_a_run() {
    require_sandbox!();
    let (project, accept) = (Project::with_pin(TOKEN), ACCEPT.replace("--static", ""));
    let held = project
        .skill(INSTALLED, "print(os.environ['OTHER_TOKEN'])")
        .json(&accept, 2);
    let flow = id_of(&held, "secret.flow", "OTHER_TOKEN -> output");
    let said = project
        .gate(&format!("{accept} --withhold {flow}"), 0)
        .stdout;
    assert!(
        said.contains("refuses all of env.read:OTHER_TOKEN"),
        "{said}"
    );
    assert_eq!(project.run_script("", "echo $OTHER_TOKEN").stdout, "\n");
}

#[test]
fn withholding_what_no_run_can_refuse_says_so() {
    let (project, held) = Project::with_held("import ledgerlib");
    let package = id_of(&held, "pkg.use", "ledgerlib");
    let said = project
        .gate(&format!("{ACCEPT} --withhold {package}"), 0)
        .stdout;
    assert!(said.contains("`run` cannot refuse this"), "{said}");
}

#[test]
fn a_withholding_that_cannot_hold_changes_nothing() {
    let (project, _) = Project::with_held(TOKEN);
    let before = project.read("skills.lock.json");
    let header = crate::support::SKILL_MD.replace("name:", "allowed-tools: Bash\nname:");
    let held = project
        .write(&format!("{INSTALLED}/SKILL.md"), header)
        .json(ACCEPT, 2);
    let (tool, token) = (
        id_of(&held, "agent.grant", "Bash"),
        id_of(&held, "env.read", "OTHER_TOKEN"),
    );
    for (flags, cause) in [
        ("--withhold 0123456789ab".into(), "names nothing"),
        (format!("--withhold {tool}"), "cannot be withheld"),
        (format!("--withhold {token} --approve {token}"), "both"),
    ] {
        let done = project.gate(
            &format!("{ACCEPT} --reason x --approve {} {flags}", digest_of(&held)),
            1,
        );
        assert!(done.stderr.contains(cause), "{done:?}");
    }
    assert_eq!(project.read("skills.lock.json"), before);
}

#[test]
fn add_and_update_take_the_same_answers() {
    let project = Project::new();
    let held = project
        .skill("total", &format!("{TOKEN}{FETCH}"))
        .json("add total --static", 2);
    let token = id_of(&held, "env.read", "OTHER_TOKEN");
    project.gate(
        &format!(
            "add total --static --approve {} --withhold {token}",
            digest_of(&held)
        ),
        0,
    );
    assert!(
        project.recorded("surface").contains("a.test")
            && !project.recorded("surface").contains("TOKEN")
    );
    project.gate(&format!("update --static --reason x --approve {token}"), 0);
    assert!(project.recorded("surface").contains("TOKEN"));
    project.gate(&format!("update --static --withhold {token}"), 0);
    assert!(project.recorded("withheld").contains("TOKEN"));
    project.gate("update --static --withhold 0123456789ab", 1);
}

#[test]
fn a_terminal_is_asked_once_for_each_decision() {
    let (project, held) = Project::with_held(&format!(
        "{KEY}import subprocess\nsubprocess.run(['pandoc'])"
    ));
    assert_eq!(held["decisions"].as_array().unwrap().len(), 2);
    let before = project.read("skills.lock.json");
    for keys in ["", "\n", "a\ns\n"] {
        assert_eq!(project.at_terminal(ACCEPT, keys).code, 2);
    }
    assert_eq!(project.read("skills.lock.json"), before);
    let done = project.at_terminal(ACCEPT, "l\nw\nwhat\na\nfor print\n");
    assert!(
        done.code == 0 && done.stdout.contains(">    4 | open(os.path"),
        "{done:?}"
    );
    assert_eq!(done.stdout.matches(" of 2, ").count(), 2);
    assert!(
        project.recorded("withheld").contains("id_rsa")
            && project.recorded("approvals").contains("pandoc")
    );
    assert_eq!(project.pins()["total"]["reason"], "for print");
}

#[test]
fn ordinary_reach_of_a_new_skill_is_one_question_that_can_be_taken_apart() {
    let reach = format!("{FETCH}import subprocess\nsubprocess.run(['pandoc'])");
    for (keys, withheld) in [("a\n", 0), ("w\na\nw\n", 1)] {
        let project = Project::new();
        let held = project.skill("total", &reach).json("add total --static", 2);
        project.gate(
            &format!(
                "add total --static --approve {}",
                id_of(&held, "net.egress", "a.test")
            ),
            2,
        );
        let done = project.at_terminal("add total --static", keys);
        assert_eq!(done.code, 0, "{done:?}");
        assert_eq!(
            project.recorded("withheld").matches("what").count(),
            withheld
        );
    }
}

#[test]
fn skipping_one_skill_adds_the_others() {
    let project = Project::new();
    project
        .skill("all/one", KEY)
        .skill("all/two", &format!("{KEY}unused = 1"));
    assert_eq!(
        project
            .at_terminal("add all --only * --static", "s\na\n")
            .code,
        2
    );
    assert!(
        project.pins()["one"].is_null()
            && project.pins()["two"]["surface"]
                .to_string()
                .contains("id_rsa")
    );
}

#[test]
fn a_pin_alone_opens_no_local_port() {
    require_sandbox!();
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap();
    let connect = format!(
        "import socket; socket.create_connection(('127.0.0.1', {}))",
        address.port()
    );
    let project = Project::with_pin(&connect);
    assert!(project.recorded("surface").contains(&address.to_string()));
    let script = format!("python3 -c \"{connect}\"");
    let done = project.run_script("", &script);
    assert!(
        done.code == 1
            && done
                .stderr
                .contains(&format!("--allow net.egress:{address}")),
        "{done:?}"
    );
    assert_eq!(
        project
            .run_script(&format!("--allow net.egress:{address}"), &script)
            .code,
        0
    );
}
