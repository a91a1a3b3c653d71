//! `sync`, `list`, `remove`, and `add` for several agents or for the user.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::{BINARY, INSTALLED, Project, SKILL_MD, finish};

const LOCK: &str = "skills.lock.json";
pub const SCRIPT: &str = ".claude/skills/total/scripts/total.py";
const LINK: &str = ".agents/skills/total";
pub const ADD: &str = "add ./source#main:total --static --yes";

impl Project {
    pub fn release(&self, extra: &str) -> &Self {
        self.skill("source/total", extra);
        let script = "cd source && git init -q -b main && git add . && git -c user.name=a -c user.email=a@a.test commit -qm a";
        assert_eq!(finish(self.command("sh").args(["-c", script])).code, 0);
        self
    }

    /// With the skill added for Claude Code and Codex.
    pub fn keeping() -> Self {
        let project = Project::new();
        project
            .release("first = 1")
            .gate(&format!("{ADD} --agent claude,codex"), 0);
        project
    }

    pub fn delete(&self, folders: &[&str]) -> &Self {
        for folder in folders {
            fs::remove_dir_all(self.path(folder)).unwrap();
        }
        self
    }

    fn answer(&self, arguments: &str, code: i32) -> Value {
        serde_json::from_str(&self.gate(&format!("{arguments} --json"), code).stdout).unwrap()
    }

    fn set_in_pin(&self, key: &str, value: Value) -> &Self {
        let mut lockfile: Value = serde_json::from_str(&self.read(LOCK)).unwrap();
        lockfile["skills"]["total"][key] = value;
        self.write(LOCK, lockfile.to_string())
    }

    fn saved(&self, answer: &Value, file: &str) -> String {
        let copy = answer["skills"][0]["saved"].as_str().unwrap();
        self.read(&format!("{copy}/{file}"))
    }

    fn names_in(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).into_iter().flatten();
        entries
            .map(|it| it.unwrap().file_name().into_string().unwrap())
            .collect()
    }
}

#[test]
fn a_fresh_clone_gets_the_pinned_commit_and_its_links() {
    let project = Project::keeping();
    let (lockfile, script) = (project.read(LOCK), project.read(SCRIPT));
    project
        .release("later = 1")
        .delete(&[".claude", ".agents", "home/.cache"]);
    assert_eq!(project.answer("list", 0)["skills"][0]["status"], "MISSING");
    assert_eq!(project.answer("sync", 0)["skills"][0]["status"], "RESTORED");
    assert_eq!(
        [project.read(LOCK), project.read(SCRIPT)],
        [lockfile, script]
    );
    assert_eq!(
        fs::read_link(project.path(LINK)).unwrap().to_str(),
        Some("../../.claude/skills/total")
    );
    assert_eq!(project.gate("sync", 0).stdout, "MATCH     total\n");

    project.delete(&[".agents"]);
    assert!(project.gate("verify", 0).stderr.contains("skillgate sync"));
    project.delete(&[".claude", "source"]).gate("sync", 0);
    let listed = project.delete(&[".claude"]).answer("list", 0);
    assert_eq!(
        listed["notices"],
        json!([{"path": LINK, "problem": "missing-link"}])
    );
    project.gate("sync", 0);
    assert_eq!(project.read(&format!("{LINK}/SKILL.md")), SKILL_MD);
}

#[test]
fn sync_places_nothing_but_the_pinned_bytes() {
    let project = Project::keeping();
    project.write(&format!("{INSTALLED}/ours.md"), "April\n");
    project.gate(&format!("accept --static --new {INSTALLED}"), 0);
    project.delete(&[".claude", "home/.cache"]);
    assert!(project.gate("sync", 1).stderr.contains("local changes"));
    assert!(!project.path(".claude").exists());

    let project = Project::keeping();
    project
        .delete(&[".claude"])
        .set_in_pin("sha256", json!("0".repeat(64)));
    assert!(project.gate("sync", 1).stderr.contains("other content"));
    assert!(!project.path(".claude").exists());
}

#[test]
fn sync_follows_a_pulled_lockfile_and_spares_edits() {
    let project = Project::keeping();
    project.release("later = 1").gate("update --static", 0);
    assert!(
        project
            .read(&format!("{LINK}/scripts/total.py"))
            .contains("later")
    );
    assert_eq!(
        project.answer("list", 0)["skills"][0]["links"],
        json!([LINK])
    );
    project.skill(INSTALLED, "first = 1");
    for command in ["verify", "update --static"] {
        let said = project.gate(command, 2).stdout;
        assert!(said.contains("skillgate sync") && !said.contains("--force"));
    }
    project.gate("sync", 0);
    assert!(project.read(SCRIPT).contains("later"));

    project.write(SCRIPT, "mine\n");
    for command in ["sync", "remove total"] {
        let refused = project.answer(command, 2);
        assert_eq!(
            refused["skills"][0]["differences"][0]["file"],
            "scripts/total.py"
        );
        assert_eq!(project.read(SCRIPT), "mine\n");
    }
    let forced = project.answer("sync --force", 0);
    assert_eq!(project.saved(&forced, "scripts/total.py"), "mine\n");
    project.gate("verify", 0);
}

#[test]
fn a_lockfile_has_nothing_written_outside_a_skills_folder() {
    let (project, outside) = (Project::keeping(), Project::new());
    outside.skill("total", "theirs = 1");
    project.write("src/main.c", "").write(".git/HEAD", "");
    symlink(outside.path(""), project.path("door")).unwrap();
    let absolute = outside.path("total").display().to_string();
    let climbing = format!("new/../..{}", &absolute[absolute.rfind("/.tmp").unwrap()..]);
    let paths = [
        &absolute,
        &climbing,
        "door/total",
        "door/new",
        ".",
        "",
        "src",
        "src/main.c",
        ".git/hooks",
        ".claude",
        ".claude/skills",
        ".github/workflows",
        ".vscode",
    ];
    for path in paths {
        project.set_in_pin("path", json!(path)).gate("list", 0);
        for command in ["sync --force", "remove total --force"] {
            assert!(
                project.gate(command, 1).stderr.contains("left alone"),
                "{path}"
            );
        }
    }
    project.set_in_pin("path", json!(INSTALLED));
    for link in [
        "door/new",
        ".git/hooks/pre-commit",
        "src/main.c",
        "door/.claude/skills/total",
    ] {
        project
            .set_in_pin("links", json!([link]))
            .gate("sync --force", 1);
    }
    assert!(outside.read("total/scripts/total.py").contains("theirs"));
    assert_eq!(
        (outside.names_in("").len(), project.names_in(".git").len()),
        (2, 1)
    );
    project
        .set_in_pin("path", json!("door/total"))
        .gate("remove total --keep-files", 0);
    assert!(outside.path("total").exists());
}

#[test]
fn remove_takes_the_pin_the_folder_and_the_links_to_it() {
    let project = Project::keeping();
    project.write(".cursor/skills/other/SKILL.md", SKILL_MD);
    symlink(
        project.path(INSTALLED),
        project.path(".cursor/skills/alias"),
    )
    .unwrap();
    project.gate("remove total unknown", 1);
    assert_eq!(project.answer("remove total", 0)["status"], "REMOVED");
    let left = [".claude", ".agents", ".cursor"]
        .map(|it| project.names_in(&format!("{it}/skills")).join(" "));
    assert_eq!(left, ["", "", "other"]);
    assert_eq!(project.answer("list", 0)["skills"], json!([]));

    project.gate("pin --all", 0);
    project.gate("pin --skill .cursor/skills/other --name twin", 0);
    assert!(project.gate("remove twin", 0).stdout.contains("stays"));
    let removed = project.answer("remove other", 0);
    project.gate("prune --days 0", 0);
    assert_eq!(project.saved(&removed, "SKILL.md"), SKILL_MD);
}

#[test]
fn add_serves_the_agents_in_use_and_the_user() {
    let project = Project::new();
    project
        .release("")
        .write("GEMINI.md", "")
        .write(".cursor/rules/a.mdc", "");
    assert!(
        project
            .gate(&format!("{ADD} --agent vim"), 1)
            .stderr
            .contains("codex")
    );
    project
        .write(".gemini/skills/total/notes.txt", "")
        .gate(&format!("{ADD} --agent"), 1);
    project
        .delete(&[".gemini"])
        .gate(&format!("{ADD} --agent"), 0);
    assert!(project.path(".gemini/skills/total").is_symlink() && !project.path(".claude").exists());
    assert_eq!(project.gate("verify", 0).stdout, "MATCH     total\n");

    let lockfile = project.read(LOCK);
    project.gate(&format!("{ADD} --user --agent claude --agent codex"), 0);
    assert_eq!(
        project.answer("list --user", 0)["skills"][0]["path"],
        "~/.claude/skills/total"
    );
    project
        .delete(&["home/.claude", "home/.agents"])
        .gate("sync --user", 0);
    assert_eq!(project.read(&format!("home/{LINK}/SKILL.md")), SKILL_MD);
    project.gate("remove total --user", 0);
    assert!(project.names_in("home/.agents/skills").is_empty());
    assert_eq!(project.read(LOCK), lockfile);
}

#[test]
fn list_shows_version_source_and_reach() {
    let project = Project::new();
    project.skill(
        "total",
        "import urllib.request\nurllib.request.urlopen('https://rates.test')",
    );
    project.write(
        "total/SKILL.md",
        SKILL_MD.replacen("name", "metadata: {version: 1.2.0}\nname", 1),
    );
    project.gate("add ./total --static --yes", 0);
    project.write(SCRIPT, "");
    let said = project.gate("list", 0).stdout;
    assert!(
        said.starts_with("DRIFT    total  1.2.0  total\n")
            && said.contains("net.egress rates.test"),
        "{said}"
    );
}

#[test]
fn names_in_any_script_stay_readable_and_hashed_ones_keep_matching() {
    let project = Project::new();
    for name in ["发票", "हिन्दी", "a\u{3164}"] {
        project.skill(
            &format!(".claude/skills/{name}"),
            &format!("# {}", name.len()),
        );
    }
    let pinned = project.answer("pin --all", 0);
    let names = [0, 1, 2].map(|index| pinned["skills"][index]["name"].as_str().unwrap());
    assert!(
        names[0].is_ascii() && names[1..] == ["हिन्दी", "发票"],
        "{names:?}"
    );

    let hashed = &skillgate::model::sha256("发票")[..8];
    project.write(
        LOCK,
        project
            .read(LOCK)
            .replace("\"发票\"", &format!("\"{hashed}\"")),
    );
    project.skill("copy/发票", "# 6");
    assert_eq!(
        project.answer("verify --skill copy/发票", 0)["skills"][0]["name"],
        hashed
    );
    assert_eq!(project.answer("pin --all", 0)["skills"], json!([]));
}

#[test]
fn what_keeps_an_agent_from_a_skill_is_reported_or_cleared() {
    let project = Project::keeping();
    project
        .write(".claude/skills/small/skill.md", SKILL_MD)
        .gate("pin --all", 0);
    project.write(
        ".claude/skills/.new.skillgate-staged/.content/SKILL.md",
        SKILL_MD,
    );
    symlink("nowhere", project.path(".claude/skills/lost")).unwrap();
    let expected = json!([
        {"path": ".claude/skills/lost", "problem": "broken-link"},
        {"path": ".claude/skills/small/skill.md", "problem": "misspelled-main-file"},
    ]);
    assert_eq!(project.answer("verify", 0)["notices"], expected);
    assert_eq!(project.names_in(".claude/skills").len(), 3);

    project.write(SCRIPT, project.read(SCRIPT).replace('\n', "\r\n"));
    let said = project.gate("verify", 2).stdout;
    assert!(
        said.contains(".gitattributes:\n    .claude/skills/total/** -text\n"),
        "{said}"
    );
}

#[test]
fn a_folder_of_an_overlays_lower_layer_is_replaced_and_removed() {
    require_sandbox!();
    for (command, left) in [("sync --force", "total\n"), ("remove total --force", "")] {
        let project = Project::keeping();
        project.write(SCRIPT, "mine\n").write("layers/keep", "");
        let script = format!(
            "mount -t tmpfs none layers && mkdir layers/upper layers/work &&
            mount -t overlay none -o userxattr,lowerdir=.claude,upperdir=layers/upper,workdir=layers/work .claude || exit 9
            '{BINARY}' {command} >&2 && ! grep -rs mine .claude && ls -A .claude/skills"
        );
        let done = finish(
            project
                .command("unshare")
                .args(["-rm", "sh", "-c", &script]),
        );
        require!(done.code != 9, "overlayfs in a user namespace");
        assert_eq!(
            (done.code, done.stdout.as_str()),
            (0, left),
            "{}",
            done.stderr
        );
    }
}

#[test]
fn a_swap_in_two_steps_is_finished_or_undone_wherever_it_stopped() {
    let project = Project::keeping();
    let [incoming, outgoing] =
        [".content", ".previous"].map(|it| format!(".claude/skills/.total.skillgate-staged/{it}"));
    project
        .skill(&outgoing, "first = 1")
        .delete(&[INSTALLED])
        .gate("verify", 0);
    project
        .skill(&outgoing, "first = 1")
        .delete(&[&format!("{INSTALLED}/scripts")])
        .gate("verify", 0);
    project
        .skill(&incoming, "first = 1")
        .skill(&outgoing, "old = 1")
        .delete(&[INSTALLED])
        .gate("verify", 0);
    project
        .skill(&outgoing, "first = 1")
        .write(&format!("{outgoing}/dropped.md"), "")
        .gate("verify", 0);
    project
        .skill(&incoming, "first = 1")
        .skill(&outgoing, "old = 1")
        .write(SCRIPT, "mine\n")
        .gate("verify", 2);
    assert_eq!(
        (
            project.read(SCRIPT),
            project.names_in(".claude/skills").len()
        ),
        ("mine\n".into(), 1)
    );
}

#[test]
fn a_staged_folder_that_came_with_a_clone_hides_no_drift() {
    let project = Project::keeping();
    project
        .skill("other", "other = 1")
        .gate("pin --skill other --lock other.json", 0);
    let other: Value = serde_json::from_str(&project.read("other.json")).unwrap();
    project
        .set_in_pin("history", json!([other["skills"]["other"]]))
        .skill(INSTALLED, "other = 1")
        .skill(
            ".claude/skills/.total.skillgate-staged/.content",
            "first = 1",
        )
        .delete(&["home/.cache"])
        .gate("verify", 2);
}

#[test]
fn what_git_leaves_of_a_deleted_skill_is_no_edit() {
    let project = Project::keeping();
    for command in ["sync", "update --static", "remove total"] {
        project.delete(&[INSTALLED]).write(
            &format!("{INSTALLED}/scripts/__pycache__/total.cpython-311.pyc"),
            "",
        );
        assert_eq!(project.answer("list", 0)["skills"][0]["status"], "MISSING");
        project.gate(command, 0);
        assert_eq!(project.path(SCRIPT).exists(), command != "remove total");
    }
}

#[test]
fn a_pinned_skill_is_linked_for_an_agent_that_comes_later() {
    let project = Project::new();
    project.release("first = 1").gate(ADD, 0);
    let add = "add ./source#main:total --static --agent claude,gemini";
    project.release("later = 1").write(SCRIPT, "mine\n");
    assert!(
        project
            .gate(add, 1)
            .stderr
            .contains("not the pinned version")
    );
    project.gate("sync --force", 0);
    assert_eq!(
        project.answer(add, 0)["linked"],
        json!([{"name": "total", "links": [".gemini/skills/total"]}])
    );
    project.delete(&[".gemini"]).gate("sync", 0);
    assert!(
        project
            .read(".gemini/skills/total/scripts/total.py")
            .contains("first")
    );

    let namesake = project
        .skill("other/total", "")
        .gate("add other/total --static --agent cursor", 1);
    assert!(namesake.stderr.contains("already pinned") && !project.path(".cursor").exists());
}

#[test]
fn long_work_shows_progress_at_a_terminal() {
    let project = Project::keeping();
    project.release("later = 1");
    for command in [
        "list",
        "outdated",
        "update --static --to main",
        "rollback total",
        "sync",
        "remove total",
        ADD,
    ] {
        let script =
            "import os, pty, sys\nsys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
        let mut terminal = project.command("python3");
        terminal.env("TERM", "xterm").args(["-c", script, BINARY]);
        let done = finish(terminal.args(command.split(' ')));
        assert!(
            done.code == 0 && done.stdout.contains(" 0s "),
            "{command}: {done:?}"
        );
    }
}

#[test]
fn read_only_folders_tear_no_pin_from_its_files_and_leave_nothing_behind() {
    require_sandbox!();
    let project = Project::keeping();
    project.release("later = 1");
    let script = format!(
        "chmod -R a-w {INSTALLED}
        '{BINARY}' update --static >&2; echo $?; '{BINARY}' verify
        chmod u+w {INSTALLED}
        '{BINARY}' update --static >&2; echo $?; ls -A .claude/skills"
    );
    // Modes do not bind root.
    let done = finish(
        project
            .command("unshare")
            .args(["--map-user=1000", "sh", "-c", &script]),
    );
    assert_eq!(
        done.stdout, "1\nMATCH     total\n0\ntotal\n",
        "{}",
        done.stderr
    );
}

#[test]
fn a_plugin_is_restored_listed_and_removed_whole() {
    let project = Project::new();
    let manifest = r#"{"name": "books", "version": "1.0.0"}"#;
    project.write("source/books/.claude-plugin/plugin.json", manifest);
    project.skill("source/books/skills/total", "").release("");
    project.gate("add ./source#main --plugin books --static --yes", 0);
    project.delete(&[".claude", "home/.cache"]).gate("sync", 0);
    let said = project.gate("list", 0).stdout;
    assert!(
        said.starts_with("MATCH    books  1.0.0  source#main --plugin books\n"),
        "{said}"
    );
    project.write(".claude/skills/books/hooks/hooks.json", "{}");
    project.gate("remove books", 2);
    let removed = project.answer("remove books --force", 0);
    assert_eq!(project.saved(&removed, "hooks/hooks.json"), "{}");
    assert!(project.names_in(".claude/skills").is_empty());
}
