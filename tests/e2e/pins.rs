//! Pinning, drift, acceptance and collections.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::Value;
use skillgate::lock::Lockfile;

use crate::support::{KEY, Project, checkout, finish};

impl Project {
    pub fn pins(&self) -> Value {
        serde_json::from_str::<Value>(&self.read("skills.lock.json")).unwrap()["skills"].clone()
    }
}

#[test]
fn stored_lockfiles_open_whole_and_their_digests_match() {
    for name in ["version-1.json", "version-2.json", "node-original.json"] {
        let (project, text) = (
            Project::new(),
            fs::read_to_string(checkout("tests/fixtures").join(name)).unwrap(),
        );
        let opened =
            serde_json::to_value(serde_json::from_str::<Lockfile>(&text).unwrap()).unwrap();
        assert_eq!(opened, serde_json::from_str::<Value>(&text).unwrap());
        project
            .write("skills.lock.json", text)
            .write("tiny/SKILL.md", "# Tiny\n")
            .gate("verify --skill tiny", 0);
    }
}

#[test]
fn drift_says_what_kind_it_is_and_litter_is_none() {
    let project = Project::with_update("", "");
    project
        .write("old/a.txt", "a\nb\n")
        .gate("pin --skill old", 0);
    project
        .write("old/scripts/__pycache__/total.cpython-311.pyc", "x")
        .write("old/.git/HEAD", "x")
        .gate("verify", 0);
    fs::set_permissions(
        project.path("old/SKILL.md"),
        fs::Permissions::from_mode(0o755),
    )
    .unwrap();
    let said = project
        .write("old/a.txt", "a\r\nb\r\n")
        .write("old/b.txt", "")
        .gate("verify", 2)
        .stdout;
    assert!(
        said.contains("SKILL.md: executable bit only\n  a.txt: line ends only\n  b.txt: added"),
        "{said}"
    );
    project.gate("pin --skill old", 1);
    project.gate("pin --all", 1);
}

#[test]
fn a_hold_moves_the_pin_only_with_every_approval() {
    let project = Project::with_update("", "");
    project.gate("pin --skill old", 0);
    let before = project
        .skill("old", &format!("{KEY}import paramiko"))
        .write("old/job.rb", "puts 1")
        .read("skills.lock.json");
    let held: Value =
        serde_json::from_str(&project.gate("accept --new old --static --json", 2).stdout).unwrap();
    let ids: Vec<_> = held["obstacles"]
        .as_array()
        .unwrap()
        .iter()
        .map(|obstacle| format!("--approve {}", obstacle["id"]))
        .collect();
    for left_out in 0..ids.len() {
        project.gate(
            &format!(
                "accept --new old --static --reason x {} {}",
                ids[..left_out].join(" "),
                ids[left_out + 1..].join(" ")
            ),
            2,
        );
    }
    project.gate(&format!("accept --new old --static {}", ids.join(" ")), 1);
    assert_eq!(project.read("skills.lock.json"), before);
    project.gate(
        &format!(
            "accept --new old --static --reason 'for deploys' {}",
            ids.join(" ")
        ),
        0,
    );
    project.gate("verify", 0);
    let pin = &project.pins()["old"];
    assert_eq!(
        (&pin["reason"], &pin["history"][0]["basis"]),
        (&"for deploys".into(), &"explicit-initial-pin".into())
    );
    assert!(
        pin["approvals"].to_string().contains("inconclusive") && !pin.to_string().contains("\"/")
    );
}

#[test]
fn no_approval_overrides_a_denial() {
    let project = Project::with_update("", KEY);
    project.gate("pin --skill old", 0);
    project.write("skillgate.toml", "deny = ['fs.read:~/.ssh/**']");
    let accept = "accept --new new --name old --static";
    let held: Value =
        serde_json::from_str(&project.gate(&format!("{accept} --json"), 2).stdout).unwrap();
    let refused = project.gate(
        &format!(
            "{accept} --reason x --approve {}",
            held["obstacles"][0]["id"]
        ),
        2,
    );
    assert!(
        refused.stderr.contains("no approval overrides") && !refused.stdout.contains("--approve")
    );
    project.gate("add new --static --yes", 2);
}

#[test]
fn findings_can_be_approved_one_by_one_at_a_terminal() {
    let project = Project::with_update("", KEY);
    project.gate("pin --skill old", 0);
    for (answers, code) in [("n\\n", 2), ("y\\nneeded\\n", 0)] {
        let script = format!(
            "import os, pty, subprocess, sys\nours, theirs = pty.openpty()\nos.write(ours, b'{answers}')\nsys.exit(subprocess.call(sys.argv[1:], stdin=theirs, stderr=theirs))"
        );
        let mut terminal = project.command("python3");
        assert_eq!(
            finish(
                terminal
                    .args(["-c", &script, crate::support::BINARY])
                    .args("accept --new new --name old --static".split(' '))
            )
            .code,
            code
        );
    }
    assert_eq!(project.pins()["old"]["reason"], "needed");
}

#[test]
fn the_baseline_must_be_what_is_pinned_even_from_the_cache() {
    let project = Project::with_update("", "unused = 1");
    project.gate("pin --skill old", 0);
    project.gate("accept --old new --new new --name old --static", 2);
    let cached = format!(
        "home/.cache/skillgate/content/{}.tar",
        project.pins()["old"]["sha256"].as_str().unwrap()
    );
    let tampered = String::from_utf8_lossy(&fs::read(project.path(&cached)).unwrap())
        .replace("total 42", "total 43");
    assert!(
        project
            .write(&cached, tampered)
            .skill("old", "unused = 2")
            .gate("accept --new old --static", 1)
            .stderr
            .contains("--old")
    );
}

#[test]
fn parallel_writers_lose_nothing_and_leave_nothing() {
    let project = Project::with_update("", "");
    let writers: Vec<_> = (0..12)
        .map(|number| {
            project
                .gate_command(&format!("pin --skill old --name n{number} --json"))
                .stdout(std::process::Stdio::null())
                .spawn()
                .unwrap()
        })
        .collect();
    assert!(
        writers
            .into_iter()
            .all(|mut writer| writer.wait().unwrap().success())
    );
    assert_eq!(
        (
            project.pins().as_object().unwrap().len(),
            fs::read_dir(project.path(".")).unwrap().count()
        ),
        (12, 4)
    );
}

#[test]
fn a_damaged_or_newer_lockfile_is_named_and_left_alone() {
    let project = Project::with_update("", "");
    for (text, cause) in [
        ("{\n<<<<<<< HEAD", "skills.lock.json:2"),
        (r#"{"schemaVersion": 99}"#, "upgrade"),
    ] {
        assert!(
            project
                .write("skills.lock.json", text)
                .gate("pin --skill old", 1)
                .stderr
                .contains(cause)
        );
        assert_eq!(project.read("skills.lock.json"), text);
    }
}

#[test]
fn a_project_and_a_user_are_pinned_whole_and_once() {
    let project = Project::new();
    project
        .skill(".agents/skills/a", "")
        .skill(".cursor/skills/b", "")
        .skill("apps/web/.claude/skills/web", "")
        .skill("node_modules/x/.claude/skills/x", "")
        .skill("home/.claude/skills/mine", "")
        .write(".claude/skills/.keep", "");
    symlink("../../.agents/skills/a", project.path(".claude/skills/a")).unwrap();
    project.gate("pin --all", 0);
    project.gate("pin --user", 0);
    project.gate("verify --user", 0);
    assert_eq!(
        project
            .pins()
            .as_object()
            .unwrap()
            .keys()
            .collect::<Vec<_>>(),
        ["a", "b", "web"]
    );
    fs::remove_dir_all(project.path(".cursor")).unwrap();
    project
        .skill(".gemini/skills/c", "")
        .skill(".agents/skills/a", "unused = 1")
        .gate("pin --all", 0);
    let said: Value = serde_json::from_str(
        &project
            .skill("skills/d", "")
            .gate("verify --json", 2)
            .stdout,
    )
    .unwrap();
    assert_eq!(
        said["skills"]
            .as_array()
            .unwrap()
            .iter()
            .map(|entry| entry["status"].as_str().unwrap())
            .collect::<Vec<_>>(),
        ["DRIFT", "MISSING", "MATCH", "UNPINNED", "MATCH"]
    );
}

#[test]
fn run_and_install_refuse_drift() {
    require_sandbox!();
    let project = Project::with_update("", "unused = 1");
    project
        .write("s.json", r#"{"command": ["python3", "/skill/scripts/total.py"], "allowedWrites": ["total.txt"]}"#)
        .gate("pin --skill old", 0);
    for command in ["run --scenario s.json --out ran", "install --store store"] {
        project.gate(&format!("{command} --skill new --name old"), 2);
        project.gate(&format!("{command} --skill old"), 0);
    }
    assert!(project.read("ran/execution.json").contains("EXECUTED"));
    project
        .write(
            &format!(
                "store/{}/SKILL.md",
                project.pins()["old"]["sha256"].as_str().unwrap()
            ),
            "",
        )
        .gate("install --store store --skill old", 1);
}

#[test]
fn collections_are_compared_skill_by_skill_whole_or_in_shards() {
    let project = Project::new();
    for (folder, extra) in [
        ("old/same", "a = 1"),
        ("new/same", "a = 1"),
        ("old/grown", ""),
        ("new/grown", KEY),
        ("old/before", "b = 1"),
        ("new/after", "b = 1"),
        ("new/added", "c = 1"),
    ] {
        project.skill(folder, extra);
    }
    project
        .write("old/gone/SKILL.md", "# Gone")
        .write("old/p/.claude-plugin/plugin.json", "{}");
    project.write(
        "new/p/.claude-plugin/plugin.json",
        r#"{"mcpServers": {"s": {"command": "sort"}}}"#,
    );
    let whole = project.compare("--static --no-cache");
    let changes: Vec<_> = whole.0["skills"]
        .as_array()
        .unwrap()
        .iter()
        .map(|skill| format!("{} {}", skill["name"], skill["change"]).replace('"', ""))
        .collect();
    assert_eq!(
        changes,
        [
            "added added",
            "after renamed",
            "gone removed",
            "grown changed",
            "p.plugin changed",
            "same unchanged"
        ]
    );
    assert_eq!(
        whole.blocking(),
        ["agent.grant:MCP server s: sort", "fs.read:~/.ssh/id_rsa"]
    );
    (1..=3).for_each(|index| {
        drop(finish(&mut project.gate_command(&format!(
            "compare --old old --new new --static --shard {index}/3 --out s{index}"
        ))))
    });
    assert!(project.gate("merge s1 s3", 1).stderr.contains("2/3"));
    let merged = project.report("merge s3 s1 s2");
    assert_eq!(
        (&merged.0["findings"], &merged.0["skills"]),
        (&whole.0["findings"], &whole.0["skills"])
    );
}

#[test]
fn a_policy_allows_and_denies_but_never_from_inside_the_skill() {
    let project = Project::with_update("import yaml", &format!("import yaml\n{KEY}"));
    let allow = "[skills.new]\nallow = ['fs.read:~/.ssh/**']\n";
    let mut from_inside = project
        .write("new/skillgate.toml", allow)
        .gate_command("compare --old ../old --new . --static");
    assert_eq!(finish(from_inside.current_dir(project.path("new"))).code, 2);
    project
        .write("skillgate.toml", allow)
        .compare("--static")
        .assert_status("PASS");
    assert_eq!(
        project
            .write(
                "skillgate.toml",
                format!("deny = ['pkg.use:PyYAML']\n{allow}")
            )
            .compare("--static")
            .blocking(),
        ["pkg.use:yaml"]
    );
    assert!(
        project
            .write("skillgate.toml", "\nallow = ['net:a.test']")
            .gate("compare --old old --new new", 1)
            .stderr
            .contains("skillgate.toml:2")
    );
}
