//! An update keeps what the user changed, and takes only the versions that they want.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use crate::support::{INSTALLED, KEY, Project, SKILL_MD, finish};

pub const LOCK: &str = "skills.lock.json";
const SOURCE: &str = "source/total";
const NOTES: &str = "one\ntwo\nthree\nfour\nfive\nsix\n";

/// A project with a repository beside it, from which its skill `total` comes.
pub struct Follower(pub Project);

impl Follower {
    fn with_source() -> Self {
        let follower = Follower(Project::new());
        follower.0.skill(SOURCE, "");
        follower.theirs("notes.txt", NOTES).git("init -q -b main");
        follower.publish();
        follower
    }

    pub fn new() -> Self {
        let follower = Follower::with_source();
        follower.0.gate("add ./source#main:total --static --yes", 0);
        follower
    }

    pub fn git(&self, arguments: &str) {
        let all = format!("-C source -c user.name=a -c user.email=a@a.test {arguments}");
        let done = finish(self.0.command("git").args(all.split(' ')));
        assert_eq!(done.code, 0, "{done:?}");
    }

    pub fn publish(&self) {
        self.git("add -A");
        self.git("commit -qm a");
    }

    pub fn theirs(&self, file: &str, content: impl AsRef<[u8]>) -> &Self {
        self.0.write(&format!("{SOURCE}/{file}"), content);
        self
    }

    pub fn ours(&self, file: &str, content: impl AsRef<[u8]>) -> &Self {
        self.0.write(&format!("{INSTALLED}/{file}"), content);
        self
    }

    pub fn installed(&self, file: &str) -> Option<String> {
        fs::read_to_string(self.0.path(INSTALLED).join(file)).ok()
    }

    pub fn json(&self, arguments: &str, code: i32) -> Value {
        serde_json::from_str(&self.0.gate(&format!("{arguments} --json"), code).stdout).unwrap()
    }

    /// Runs a reviewing command, and then again with an approval of all that holds it.
    pub fn approving(&self, command: &str) -> Value {
        let done = finish(&mut self.0.gate_command(&format!("{command} --static --json")));
        let first: Value =
            serde_json::from_str(&done.stdout).unwrap_or_else(|_| panic!("{done:?}"));
        let own = |all: Value| {
            if command.starts_with("update") {
                all["skills"][0].clone()
            } else {
                all
            }
        };
        let first = own(first);
        if done.code == 0 {
            return first;
        }
        let ids = first["obstacles"]
            .as_array()
            .unwrap_or_else(|| panic!("{done:?}"))
            .iter();
        let flags: String = ids.map(|it| format!(" --approve {}", it["id"])).collect();
        own(self.json(&format!("{command} --static --reason seen{flags}"), 0))
    }

    pub fn accept(&self) {
        self.approving(&format!("accept --new {INSTALLED}"));
    }

    pub fn update(&self, flags: &str, code: i32) -> Value {
        self.json(&format!("update --static {flags}"), code)["skills"][0].clone()
    }

    pub fn pin(&self) -> Value {
        serde_json::from_str::<Value>(&self.0.read(LOCK)).unwrap()["skills"]["total"].clone()
    }

    /// Leaves the lockfile with only what earlier releases wrote.
    pub fn as_released(&self) {
        fn strip(value: &mut Value) {
            if let Some(object) = value.as_object_mut() {
                object.retain(|key, _| key != "upstream" && key != "nextReach");
                object.values_mut().for_each(strip);
            }
            value.as_array_mut().into_iter().flatten().for_each(strip);
        }
        let mut lockfile = serde_json::from_str(&self.0.read(LOCK)).unwrap();
        strip(&mut lockfile);
        self.0.write(LOCK, lockfile.to_string());
    }

    pub fn forget_copies(&self) {
        fs::remove_dir_all(self.0.path("home/.cache")).unwrap();
    }

    fn in_conflict() -> Self {
        let it = Follower::new();
        it.ours("notes.txt", NOTES.replace("one", "mine")).accept();
        it.theirs(
            "notes.txt",
            NOTES.replace("one", "new").replace("six", "last"),
        )
        .publish();
        it
    }

    fn run_suggested(&self, step: &Value, code: i32) -> String {
        let command = step["command"].as_str().unwrap();
        self.0
            .gate(command.strip_prefix("skillgate ").unwrap(), code)
            .stderr
    }
}

#[test]
fn added_edited_and_removed_files_modes_and_binaries_outlast_updates() {
    let it = Follower::new();
    it.theirs("old.txt", "a\n")
        .theirs("spare.txt", "b\n")
        .theirs("table.dat", "\0a")
        .publish();
    it.approving("update");
    let notes = it.0.path(INSTALLED).join("notes.txt");
    it.ours("ours.txt", "April\n").ours("table.dat", "\0b");
    it.ours("notes.txt", NOTES.replace("one", "mine"));
    fs::set_permissions(&notes, fs::Permissions::from_mode(0o755)).unwrap();
    fs::remove_file(it.0.path(INSTALLED).join("spare.txt")).unwrap();
    it.accept();
    it.git("rm -q total/old.txt");
    for word in ["later", "latest"] {
        it.theirs("notes.txt", NOTES.replace("six", word)).publish();
        let kept = it.approving("update")["kept"].to_string();
        assert_eq!(kept, r#"["notes.txt","ours.txt","spare.txt","table.dat"]"#);
        let merged = NOTES.replace("one", "mine").replace("six", word);
        let files = ["notes.txt", "ours.txt", "table.dat", "old.txt", "spare.txt"];
        assert_eq!(
            files.map(|file| it.installed(file)),
            [
                Some(merged),
                Some("April\n".into()),
                Some("\0b".into()),
                None,
                None
            ]
        );
        assert_ne!(notes.metadata().unwrap().permissions().mode() & 0o100, 0);
        it.0.gate("verify", 0);
        it.forget_copies();
    }
    assert_eq!(it.update("", 0)["status"], "MATCH");
}

#[test]
fn the_merged_result_is_what_is_reviewed() {
    let it = Follower::new();
    it.ours("ours.txt", "April\n").accept();
    it.0.skill(SOURCE, KEY);
    it.publish();
    let before = it.0.read(LOCK);
    let held = it.update("", 2);
    assert_eq!((&held["status"], it.0.read(LOCK)), (&"HOLD".into(), before));
    it.approving("update");
    assert_eq!(held["skills"][0]["new"]["digest"], it.pin()["sha256"]);
    assert_ne!(it.pin()["upstream"]["sha256"], it.pin()["sha256"]);
}

#[test]
fn a_conflict_changes_nothing_and_each_suggested_way_on_works() {
    let theirs = NOTES.replace("one", "new").replace("six", "last");
    let both = theirs.replace("new", "both");
    for (way, expected) in [NOTES.replace("one", "mine"), theirs, both]
        .iter()
        .enumerate()
    {
        let it = Follower::in_conflict();
        let before = (it.0.read(LOCK), it.installed("notes.txt"));
        let conflict = it.update("", 2);
        assert_eq!(conflict["conflicts"][0]["kind"], "same-lines");
        assert_eq!(before, (it.0.read(LOCK), it.installed("notes.txt")));
        let step = &conflict["next"][way];
        if way == 2 {
            assert!(
                it.run_suggested(step, 1)
                    .contains("still has conflict markers")
            );
            let folder = conflict["mergeFolder"].as_str().unwrap();
            fs::write(format!("{folder}/notes.txt"), expected).unwrap();
            assert_eq!(it.update("", 2)["mergeFolder"], folder);
        }
        it.run_suggested(step, 0);
        assert_eq!(it.installed("notes.txt").as_ref(), Some(expected));
        assert_eq!(it.update("", 0)["status"], "MATCH");
    }
}

#[test]
fn a_resolution_fits_only_its_own_conflict() {
    let it = Follower::in_conflict();
    let step = it.update("", 2)["next"][2].clone();
    assert!(
        it.0.gate("update --ours SKILL.md", 1)
            .stderr
            .contains("in no conflict")
    );
    it.theirs("notes.txt", "other\n").publish();
    assert!(
        it.run_suggested(&step, 1)
            .contains("made for other versions")
    );
}

#[test]
fn whole_files_conflict_too() {
    let it = Follower::new();
    it.theirs("a.txt", "a\n").theirs("b.dat", "\0").publish();
    it.approving("update");
    fs::remove_file(it.0.path(INSTALLED).join("a.txt")).unwrap();
    it.ours("b.dat", "\0b")
        .ours("c", "mine\n")
        .ours("d.txt", "mine\n");
    it.ours("notes.txt", "mine\n").accept();
    it.git("rm -q total/notes.txt");
    it.theirs("a.txt", "b\n")
        .theirs("b.dat", "\0c")
        .theirs("c/e.txt", "e\n");
    it.theirs("d.txt", "new\n").publish();
    let conflict = it.update("", 2);
    let kinds = conflict["conflicts"].as_array().unwrap().iter();
    assert_eq!(
        Vec::from_iter(kinds.map(|it| it["kind"].as_str().unwrap())),
        [
            "removed-here",
            "not-text",
            "both-added",
            "removed-upstream",
            "file-and-folder"
        ]
    );
    it.approving("update --ours a.txt --ours b.dat --theirs c --theirs d.txt --ours notes.txt");
    let files = ["a.txt", "b.dat", "c/e.txt", "d.txt", "notes.txt"];
    assert_eq!(
        files.map(|file| it.installed(file).unwrap_or_default()),
        ["", "\0b", "e\n", "new\n", "mine\n"]
    );
}

#[test]
fn an_edit_that_an_earlier_release_accepted_is_merged() {
    let it = Follower::new();
    it.ours("notes.txt", NOTES.replace("one", "mine")).accept();
    it.as_released();
    it.forget_copies();
    it.theirs("notes.txt", NOTES.replace("six", "last"))
        .publish();
    it.update("", 0);
    let merged = NOTES.replace("one", "mine").replace("six", "last");
    assert_eq!(it.installed("notes.txt"), Some(merged));
}

#[test]
fn an_earlier_releases_update_from_a_folder_is_no_edit() {
    let it = Follower::with_source();
    it.0.gate(&format!("add {SOURCE} --static --yes"), 0);
    it.theirs("notes.txt", "second\n").update("", 0);
    it.ours("ours.txt", "April\n").accept();
    it.as_released();
    it.theirs("notes.txt", "third\n").update("", 0);
    let files = ["notes.txt", "ours.txt"].map(|file| it.installed(file).unwrap());
    assert_eq!(files, ["third\n", "April\n"]);
}

#[test]
fn a_version_that_another_tool_installed_is_no_edit() {
    let it = Follower::new();
    it.theirs("notes.txt", "second\n").publish();
    it.ours("notes.txt", "second\n").accept();
    it.theirs("notes.txt", "third\n").publish();
    assert_eq!(it.update("", 0)["kept"], Value::Null);
    assert_eq!(it.installed("notes.txt").unwrap(), "third\n");
}

#[test]
fn edits_from_before_the_pin_are_kept_and_an_installers_marks_are_not() {
    let it = Follower::with_source();
    let source = it.0.path("source");
    let marks = format!(
        "\nmetadata:\n  github-repo: file://{}\n  github-path: total\n---\n",
        source.display()
    );
    it.0.skill(INSTALLED, "");
    it.ours("SKILL.md", SKILL_MD.replacen("\n---\n", &marks, 1));
    it.ours("notes.txt", NOTES.replace("one", "mine"));
    it.0.gate("pin --all", 0);
    it.theirs("notes.txt", NOTES.replace("six", "last"))
        .publish();
    assert_eq!(
        it.approving("update")["kept"].to_string(),
        r#"["notes.txt"]"#
    );
    let merged = NOTES.replace("one", "mine").replace("six", "last");
    assert_eq!(it.installed("notes.txt"), Some(merged));
}

#[test]
fn restoring_a_skill_keeps_its_approvals_withholdings_and_changes() {
    let it = Follower::new();
    it.0.skill(SOURCE, &format!("{KEY}print(os.environ['LEDGER_API_KEY'])"));
    it.publish();
    it.approving("update");
    let id = it.pin()["approvals"][0]["id"].clone();
    it.update(&format!("--withhold {id}"), 0);
    for has_changes in [false, true] {
        if has_changes {
            it.ours("ours.txt", "April\n").accept();
        }
        let before = it.pin();
        fs::remove_dir_all(it.0.path(INSTALLED)).unwrap();
        it.update("", 0);
        for key in [
            "sha256",
            "approvals",
            "withheld",
            "surface",
            "reason",
            "basis",
        ] {
            assert_eq!(it.pin()[key], before[key], "{key}");
        }
        it.0.gate("verify", 0);
    }
}

#[test]
fn a_paused_pin_moves_only_to_a_version_that_is_named() {
    let it = Follower::new();
    it.theirs("notes.txt", "second\n").publish();
    it.git("tag v2");
    it.theirs("notes.txt", "third\n").publish();
    it.0.gate("pause total other", 1);
    assert_eq!(it.json("pause total", 0)["skills"][0]["changed"], true);
    assert_eq!(it.update("total", 0)["status"], "PAUSED");
    it.update("--to v2", 0);
    assert_eq!(it.installed("notes.txt").unwrap(), "second\n");
    assert_eq!(it.update("", 0)["status"], "PAUSED");
    it.0.gate("resume total", 0);
    assert_eq!(it.update("", 0)["status"], "MATCH");
    it.update("--to main", 0);
    it.git("tag v3");
    it.update("--to v3", 0);
    assert_eq!(it.installed("notes.txt").unwrap(), "third\n");
    assert_eq!(it.pin()["source"]["ref"], "v3");
}

#[test]
fn accepting_from_the_sources_own_folder_is_no_edit() {
    let it = Follower::with_source();
    it.0.gate(&format!("add {SOURCE} --static --yes"), 0);
    it.theirs("notes.txt", "second\n")
        .ours("notes.txt", "second\n");
    it.approving(&format!("accept --new {SOURCE}"));
    assert_eq!(
        it.theirs("notes.txt", "third\n").update("", 0)["status"],
        "ACCEPTED"
    );
}

#[test]
fn a_version_that_is_too_young_is_passed_over() {
    let it = Follower::with_source();
    let commit_days_ago = |days: i64, notes: &str| {
        it.theirs("notes.txt", notes);
        let date =
            (jiff::Timestamp::now() - jiff::SignedDuration::from_hours(24 * days)).as_second();
        let mut git = it.0.command("git");
        git.args("-C source -c user.name=a -c user.email=a@a.test commit -qam a".split(' '));
        let dates =
            ["GIT_COMMITTER_DATE", "GIT_AUTHOR_DATE"].map(|it| (it, format!("{date} +0000")));
        assert_eq!(finish(git.envs(dates)).code, 0);
    };
    commit_days_ago(30, "first\n");
    it.0.gate("add ./source#main:total --static --yes", 0);
    commit_days_ago(10, "ripe\n");
    commit_days_ago(2, "young\n");
    it.0.write("skillgate.toml", "[update]\nmin_age_days = 7\n");
    assert!(it.update("", 0)["tooYoung"].is_string());
    assert_eq!(it.installed("notes.txt").unwrap(), "ripe\n");
    it.update("--to main", 0);
    it.update("", 0);
    assert_eq!(it.installed("notes.txt").unwrap(), "young\n");
}

#[test]
fn a_skill_is_followed_with_its_changes_and_stays_when_it_is_gone() {
    let it = Follower::new();
    it.ours("notes.txt", NOTES.replace("one", "mine")).accept();
    fs::create_dir(it.0.path("source/books")).unwrap();
    it.git("mv total books/total");
    it.publish();
    assert_eq!(it.update("", 0)["movedFrom"], "total");
    assert_eq!(it.pin()["source"]["path"], "books/total");
    it.forget_copies();
    it.0.write("source/books/total/notes.txt", NOTES.replace("six", "last"));
    it.publish();
    it.update("", 0);
    it.git("rm -qr books");
    it.0.write("source/README.md", "Closed.\n");
    it.publish();
    assert_eq!(it.update("", 0)["status"], "GONE");
    let merged = NOTES.replace("one", "mine").replace("six", "last");
    assert_eq!(it.installed("notes.txt"), Some(merged));
}

#[test]
fn the_users_own_skills_are_paused_updated_and_rolled_back() {
    let it = Follower::with_source();
    it.0.gate("add ./source#main:total --static --yes --user", 0);
    it.theirs("notes.txt", "second\n").publish();
    let steps = [
        ("pause total", NOTES),
        ("update", NOTES),
        ("resume total", NOTES),
        ("update --static", "second\n"),
        ("rollback total", NOTES),
    ];
    for (command, notes) in steps {
        it.json(&format!("{command} --user"), 0);
        assert_eq!(it.0.read(&format!("home/{INSTALLED}/notes.txt")), notes);
    }
    assert!(!it.0.path(LOCK).exists());
}

#[test]
fn a_source_that_fails_stops_no_other() {
    let it = Follower::new();
    it.0.skill("lost/first", "")
        .gate("add lost/first --static --yes", 0);
    fs::remove_dir_all(it.0.path("lost")).unwrap();
    it.theirs("notes.txt", "second\n").publish();
    let skills = it.json("update --static", 1)["skills"].clone();
    assert_eq!(
        [&skills[0]["status"], &skills[1]["status"]],
        ["ERROR", "ACCEPTED"]
    );
}
