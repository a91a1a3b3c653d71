//! `update --branches`, and what a team then does with the branches.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::support::{Done, INSTALLED, Project, finish};

pub const BRANCH: &str = "skillgate/total";
pub const CALLS_OUT: &str =
    "import urllib.request\nurllib.request.urlopen('https://api.ledger.test/')";

/// The repository `work`, which has pinned what the repository `origin` has in `skills`.
pub struct Team(pub Project);

impl Team {
    /// With nothing pinned or committed in `work`.
    pub fn starting(names: &[&str]) -> Self {
        let team = Team(Project::new());
        let settings =
            "[user]\nname = Test\nemail = test@corp.test\n[init]\ndefaultBranch = main\n";
        team.0.write("home/.gitconfig", settings);
        team.sh(".", "git init -q origin && git init -q work");
        names.iter().for_each(|name| team.publish(name, ""));
        team
    }

    pub fn with(names: &[&str]) -> Self {
        let team = Team::starting(names);
        let (source, origin) = ("https://forge.test/skills", team.0.path("origin"));
        team.work(&format!(
            "git config --global url.file://{}.insteadOf {source}",
            origin.display()
        ));
        team.work(&format!(
            "skillgate add '{source}#main' --only '*' --static --yes && git add -A && git commit -qm Pin"
        ));
        team
    }

    pub fn new() -> Self {
        Team::with(&["total"])
    }

    pub fn publish(&self, name: &str, extra: &str) {
        self.0.skill(&format!("origin/skills/{name}"), extra);
        self.sh("origin", "git add -A && git commit -qm Change");
    }

    /// A shell in `folder` that finds the binary, and before it whatever is in `bin`.
    pub fn shell(&self, folder: &str, script: &str) -> std::process::Command {
        let binary = std::path::Path::new(crate::support::BINARY);
        let path = format!(
            "{}:{}:/usr/local/bin:/usr/bin:/bin",
            self.0.path("bin").display(),
            binary.parent().unwrap().display()
        );
        let mut bash = self.0.command("bash");
        bash.args(["-eo", "pipefail", "-c", script]);
        bash.current_dir(self.0.path(folder)).env("PATH", path);
        bash
    }

    pub fn attempt(&self, script: &str) -> Done {
        finish(&mut self.shell("work", script))
    }

    #[track_caller]
    pub fn sh(&self, folder: &str, script: &str) -> String {
        let done = finish(&mut self.shell(folder, script));
        assert_eq!(done.code, 0, "{script}\n{}{}", done.stdout, done.stderr);
        done.stdout.trim_end().into()
    }

    #[track_caller]
    pub fn work(&self, script: &str) -> String {
        self.sh("work", script)
    }

    #[track_caller]
    fn branches(&self, flags: &str, code: i32) -> Value {
        let done = self.attempt(&format!(
            "skillgate update --branches --static --json {flags}"
        ));
        assert_eq!(done.code, code, "{}{}", done.stdout, done.stderr);
        serde_json::from_str::<Value>(&done.stdout).unwrap()["skills"].take()
    }

    #[track_caller]
    fn state(&self, code: i32) -> Value {
        self.branches("", code)[0]["branch"]["state"].take()
    }

    fn trust_a_key(&self) {
        self.work(
        "ssh-keygen -qt ed25519 -N '' -f ~/key && echo \"ana@corp.test $(cat ~/key.pub)\" >signers",
    );
        self.work("printf '[review]\\nsigners = \"signers\"\\n' >skillgate.toml && git add -A && git commit -qm Trust");
    }

    fn tip(&self) -> String {
        self.work(&format!("git rev-parse {BRANCH}"))
    }

    fn message(&self) -> String {
        self.work(&format!("git log -1 --format=%B {BRANCH}"))
    }

    /// The exit code of the gate on what is checked out.
    fn gate(&self) -> i32 {
        self.attempt("skillgate ci --base main --static").code
    }
}

/// The commands that a message or a description gives for approving.
pub fn advice_in(text: &str) -> String {
    let lines = text.lines().skip_while(|it| !it.contains("git switch"));
    Vec::from_iter(lines.take_while(|it| !it.is_empty())).join("\n")
}

#[test]
fn each_update_is_one_commit_and_the_checkout_is_untouched() {
    let team = Team::with(&["a", "b", "still"]);
    team.publish("a", "later = 1");
    team.publish("b", "later = 2");
    team.work("echo staged >staged && git add staged && echo loose >loose");
    let state = "sha256sum .git/index .git/HEAD; find . -path ./.git -prune -o -printf '%p %T@\\n'";
    let before = team.work(state);
    let skills = team.branches("", 0);
    assert_eq!(team.work(state), before);
    assert_eq!(skills[0]["branch"]["name"], "skillgate/a");
    assert_eq!(skills[2], json!({"name": "still", "status": "MATCH"}));
    assert_eq!(
        team.work("git show --format=%P --name-only skillgate/a"),
        team.work("git rev-parse main") + "\n\n.claude/skills/a/scripts/total.py\nskills.lock.json"
    );
    let message = team.work("git log -1 --format=%B skillgate/a");
    assert!(message.starts_with("Update a to ") && message.contains("\nPASS  a\n"));
    assert!(!message.contains("report.html"), "{message}");

    team.work("git reset -q --hard && rm loose && git switch -qc both");
    team.work("git merge -q skillgate/a && git merge -q --no-edit skillgate/b");
    assert_eq!(team.gate(), 0);
}

#[test]
fn a_branch_is_renewed_only_when_its_update_or_its_base_changes() {
    let team = Team::new();
    team.publish("total", "later = 1");
    assert_eq!(team.state(0), "CREATED");
    let first = team.tip();
    team.sh("origin", "git commit -q --allow-empty -m Elsewhere");
    assert_eq!((team.state(0), team.tip()), (json!("UNCHANGED"), first));
    team.publish("total", "later = 2");
    assert_eq!(team.state(0), "RENEWED");
    team.work("git commit -q --allow-empty -m Onward");
    assert_eq!(team.state(0), "RENEWED");
    assert_eq!(
        team.work(&format!(
            "git rev-list --count --left-right main...{BRANCH}"
        )),
        "0\t1"
    );
    team.work(&format!("git merge -q {BRANCH}"));
    assert_eq!(team.state(0), "REMOVED");
    assert_eq!(team.work("git branch"), "* main");
}

#[test]
fn a_persons_work_on_a_branch_stays_until_it_is_merged() {
    for work in [
        "echo a >note && git add note && git commit -qm Note",
        "echo a >note && git add note && git commit -q --amend --no-edit",
    ] {
        let team = Team::new();
        team.publish("total", "later = 1");
        team.state(0);
        team.work(&format!(
            "git switch -q {BRANCH} && {work} && git switch -q main"
        ));
        let theirs = team.tip();
        team.publish("total", "later = 2");
        assert_eq!((team.state(0), team.tip()), (json!("KEPT"), theirs));
        team.work(&format!(
            "git merge -q --squash {BRANCH} && git commit -qm Squash"
        ));
        assert_eq!(team.state(0), "RENEWED");
    }
}

#[test]
fn a_branch_that_is_checked_out_does_not_move() {
    let team = Team::new();
    team.publish("total", "later = 1");
    team.state(0);
    team.work(&format!("git worktree add -q ../other {BRANCH}"));
    team.publish("total", "later = 2");
    assert_eq!(team.state(0), "KEPT");
    let there = team.attempt("cd ../other && skillgate update --branches");
    assert!(there.code == 1 && there.stderr.contains("is itself an update's branch"));
}

#[test]
fn a_held_updates_command_works_on_another_machine_after_upstream_moved_on() {
    let team = Team::new();
    team.work(&format!(
        "echo Ours. >{INSTALLED}/notes.md && skillgate accept --new {INSTALLED} --static && git add -A && git commit -qm Edit"
    ));
    team.publish("total", CALLS_OUT);
    assert_eq!(team.state(2), "CREATED");
    assert_eq!(
        team.work(&format!("git diff --name-only main {BRANCH}")),
        format!("{INSTALLED}/scripts/total.py")
    );
    team.work(&format!("git switch -q {BRANCH}"));
    assert_eq!(team.gate(), 2);

    team.publish("total", "import os\nos.system('curl https://other.test')");
    fs::remove_dir_all(team.0.path("home/.cache")).unwrap();
    team.work(&advice_in(&team.message()));
    team.work("git commit -qam Approve");
    assert_eq!(team.gate(), 0);
    let lock: Value = serde_json::from_str(&team.0.read("work/skills.lock.json")).unwrap();
    let pin = &lock["skills"]["total"];
    assert_eq!(
        (&pin["basis"], &pin["source"]["ref"]),
        (&json!("approved"), &json!("main"))
    );
    assert!(!pin.to_string().contains("other.test") && pin["files"]["notes.md"].is_string());
}

#[test]
fn answers_make_a_commit_that_no_later_run_replaces() {
    let team = Team::new();
    team.publish("total", CALLS_OUT);
    let held = team.branches("", 2);
    let id = held[0]["skills"][0]["decisions"][0]["id"].as_str().unwrap();
    let approved = team.branches(&format!("total --approve {id} --reason rates"), 0);
    assert_eq!(approved[0]["branch"]["state"], "RENEWED");
    assert_eq!(team.state(2), "KEPT");
}

#[test]
fn a_signature_goes_into_the_commit_and_a_held_update_asks_for_one() {
    let team = Team::new();
    team.trust_a_key();
    team.publish("total", "later = 1");
    team.state(0);
    for state in ["RENEWED", "UNCHANGED"] {
        let skills = team.branches("total --sign ~/key", 0);
        assert_eq!(skills[0]["branch"]["state"], state);
        let file = skills[0]["signed"].as_str().unwrap();
        team.work(&format!(
            "git cat-file -e {BRANCH}:{file}.sig && ! test -e skills.reviews"
        ));
    }
    team.publish("total", CALLS_OUT);
    team.state(2);
    team.work(&advice_in(&team.message()).replace("--sign KEY", "--sign ~/key"));
    team.work("git add -A && git commit -qm Approve");
    assert_eq!(team.gate(), 0);
}

#[test]
fn a_denied_update_offers_no_approval() {
    let team = Team::new();
    team.0.write(
        "work/skillgate.toml",
        "deny = [\"net.egress:api.ledger.test\"]\n",
    );
    team.publish("total", CALLS_OUT);
    team.state(2);
    let message = team.message();
    assert!(message.contains("lets no approval") && !message.contains("--approve"));
}

#[test]
fn withdrawn_content_reaches_no_branch() {
    let team = Team::new();
    team.trust_a_key();
    team.publish("total", "later = 1");
    let digest = team.branches("", 0)[0]["sha256"].take();
    team.work(&format!(
        "skillgate revoke {digest} --sign ~/key --reason bad"
    ));
    let skills = team.branches("", 2);
    assert_eq!(
        (&skills[0]["status"], &skills[0]["branch"]["state"]),
        (&json!("REVOKED"), &json!("REMOVED"))
    );
    assert_eq!(team.branches("", 2)[0]["branch"], Value::Null);
}

#[test]
fn any_name_makes_a_branch_of_its_own() {
    let names = ["a..b", "a--b", "end.", "x.lock", "发票", "счёт"];
    let team = Team::with(&names);
    names.iter().for_each(|it| team.publish(it, "later = 1"));
    team.branches("", 0);
    let branches = team.work("git branch --list 'skillgate/*'");
    assert!(branches.lines().count() == names.len() && branches.contains("skillgate/发票"));
}

#[test]
fn a_commit_has_the_exact_files_whatever_git_would_ignore_or_convert() {
    let team = Team::new();
    team.work("echo '*.txt' >.gitignore && git add -A && git commit -qm Ignore");
    team.work("git config core.autocrlf input");
    let folder = team.0.path("origin/skills/total");
    fs::write(folder.join("a \"b\".txt"), "1\r\n").unwrap();
    symlink("SKILL.md", folder.join("README.md")).unwrap();
    fs::rename(folder.join("scripts/total.py"), folder.join("total.py")).unwrap();
    fs::set_permissions(folder.join("total.py"), fs::Permissions::from_mode(0o755)).unwrap();
    team.sh("origin", "git add -A && git commit -qm Rearrange");
    let digest = "skillgate update --check --static --json || true";
    let checked: Value = serde_json::from_str(&team.work(digest)).unwrap();
    let digest = checked["skills"][0]["skills"][0]["new"]["digest"]
        .as_str()
        .unwrap();
    team.branches(&format!("--approve {digest} --reason fine"), 0);
    team.work(&format!("git switch -q {BRANCH}"));
    assert_eq!(team.gate(), 0);
}

#[test]
fn a_project_that_commits_only_the_lockfile_gets_only_that() {
    let team = Team::new();
    team.work(
        "git rm -rq .claude && echo .claude >.gitignore && git add -A && git commit -qm Less",
    );
    assert_eq!(team.state(0), Value::Null);
    team.publish("total", "later = 1");
    team.state(0);
    assert_eq!(
        team.work(&format!("git diff --name-only main {BRANCH}")),
        "skills.lock.json"
    );

    team.publish("total", CALLS_OUT);
    assert_eq!(team.state(2), "RENEWED");
    team.work(&format!("git switch -q {BRANCH} && skillgate sync"));
    assert!(
        !team
            .0
            .read(&format!("work/{INSTALLED}/scripts/total.py"))
            .contains("ledger.test")
    );
    assert_eq!(team.gate(), 2);
    team.work(&advice_in(&team.message()));
    team.work("git commit -qam Approve");
    assert_eq!(team.gate(), 0);
    assert!(!team.0.read("work/skills.lock.json").contains("offered"));
}

#[test]
fn a_project_in_a_subfolder_follows_a_moved_skill() {
    let team = Team::new();
    team.work("mkdir app && git mv .claude skills.lock.json app && git commit -qm Move");
    team.sh("origin", "git mv skills lib && git commit -qm Move");
    team.work("cd app && skillgate update --branches --static");
    assert!(team.message().starts_with("Follow the source of total"));
    team.work(&format!(
        "git switch -q {BRANCH} && grep lib/total app/skills.lock.json"
    ));
    assert_eq!(team.gate(), 0);
}

#[test]
fn a_skills_text_directs_no_forge() {
    let team = Team::new();
    let text = "Totals are rounded [skip ci], fixes #12 for @alice.";
    team.sh(
        "origin",
        &format!("echo '{text}' >>skills/total/SKILL.md && git commit -qam Say"),
    );
    team.attempt("skillgate update --branches --static");
    let message = team.message();
    assert!(message.replace('\u{2060}', "").contains(text), "{message}");
    assert!(
        ["[skip ci]", "#12", "@alice"]
            .iter()
            .all(|it| !message.contains(it))
    );
}

#[test]
fn what_is_not_committed_is_refused_and_loses_no_branch() {
    let team = Team::new();
    team.publish("total", "later = 1");
    team.state(0);
    let tip = team.tip();
    team.work("skillgate update --static");
    let error = team.branches("", 1)[0]["error"].take();
    assert!(error.as_str().unwrap().contains("not committed") && team.tip() == tip);
    let outside = team.attempt("rm -rf .git && skillgate update --branches");
    assert!(outside.code == 1 && outside.stderr.contains("commit it first"));
}
