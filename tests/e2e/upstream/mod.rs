//! What sources do over time, as `outdated` and `update` see it.

mod links;
mod moves;
mod versions;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{INSTALLED, Project, finish};

const ADDRESS: &str = "https://forge.test/team/skills";
const LOCK: &str = "skills.lock.json";

/// Its repository `origin` also answers at [`ADDRESS`].
fn project_with(init_flags: &str) -> Project {
    let project = Project::new();
    let origin = project.path("origin");
    let settings = format!(
        "[url \"file://{}\"]\ninsteadOf = {ADDRESS}\n[safe]\nbareRepository = explicit\n[core]\nautocrlf = true\n",
        origin.display()
    );
    project.write("home/.gitconfig", settings);
    project.git(".", &format!("init -qb main {init_flags}origin"));
    project
}

fn project() -> Project {
    project_with("")
}

fn write_skill(project: &Project, folder: &str, name: &str, text: &str) {
    let main = format!("---\nname: {name}\ndescription: Adds up.\n---\n{text}\n");
    project.write(&format!("origin/{folder}/SKILL.md"), main);
}

fn commit_aged(project: &Project, days: i64) {
    let date = jiff::Timestamp::now().as_second() - days * 86_400;
    project.git("origin", "add -A");
    let mut git = project.command("git");
    git.args("-C origin -c user.name=T -c user.email=t@a.test commit -qm Change".split(' '));
    assert_eq!(
        finish(git.env("GIT_COMMITTER_DATE", format!("{date} +0000"))).code,
        0
    );
}

fn commit(project: &Project) {
    commit_aged(project, 0);
}

fn publish(project: &Project, folder: &str, text: &str) {
    write_skill(project, folder, "total", text);
    commit(project);
}

fn remove(project: &Project, folder: &str) {
    fs::remove_dir_all(project.path(&format!("origin/{folder}"))).unwrap();
}

fn add(project: &Project, place: &str) {
    project.gate(&format!("add {ADDRESS}{place} --static --yes"), 0);
}

fn outdated(project: &Project, code: i32) -> Vec<Value> {
    let done = project.gate("outdated --json", code);
    let document: Value = serde_json::from_str(&done.stdout).unwrap();
    document["skills"].as_array().unwrap().clone()
}

fn only(project: &Project, keys: &[&str]) -> Value {
    let entry = outdated(project, 0).remove(0);
    keys.iter().map(|key| entry[key].clone()).collect()
}

fn installed(project: &Project) -> String {
    project.read(&format!("{INSTALLED}/SKILL.md"))
}

fn edit_pin(project: &Project, edit: impl FnOnce(&mut Value)) {
    let mut lock: Value = serde_json::from_str(&project.read(LOCK)).unwrap();
    edit(&mut lock["skills"]["total"]);
    project.write(LOCK, lock.to_string());
}

/// How often a command asks a server for something.
fn connections(project: &Project, arguments: &str) -> usize {
    project.write("trace", "");
    let mut command = project.gate_command(arguments);
    assert_eq!(
        finish(command.env("GIT_TRACE", project.path("trace"))).code,
        0
    );
    project
        .read("trace")
        .matches("built-in: git upload-pack")
        .count()
}

#[test]
fn a_file_url_is_decoded_as_git_decodes_it() {
    let project = project();
    publish(&project, "total", "One.");
    fs::rename(project.path("origin"), project.path("a b+%41")).unwrap();
    let url = format!("file://{}", project.path("a%20b%2B%2541").display());
    project.gate(&format!("add {url}#main:total --static --yes"), 0);
    assert_eq!(outdated(&project, 0)[0]["status"], "CURRENT");
}

#[test]
fn only_a_change_of_its_own_folder_puts_a_skill_behind() {
    let project = project_with("--object-format=sha256 ");
    publish(&project, "skills/total", "One.");
    add(&project, "/src/branch/main/skills/total");
    let before = project.read(LOCK);
    project.write("origin/README.md", "Skills.");
    commit(&project);
    assert_eq!(only(&project, &["status"]), json!(["CURRENT"]));
    publish(&project, "skills/total", "Two.");
    assert_eq!(
        only(&project, &["status", "command"]),
        json!(["BEHIND", "skillgate update total"])
    );
    assert!(
        project
            .gate("outdated", 0)
            .stdout
            .starts_with("BEHIND   total  ")
    );
    assert_eq!(project.read(LOCK), before);

    project.gate("update --static", 0);
    project.gate("rollback total", 0);
    assert_eq!(
        only(&project, &["status", "rolledBack"]),
        json!(["CURRENT", true])
    );
    project.gate("pause total", 0);
    assert_eq!(only(&project, &["status"]), json!(["PAUSED"]));
}

#[test]
fn a_repository_is_fetched_once_and_without_other_folders() {
    let project = project();
    project.git("origin", "config uploadpack.allowFilter true");
    let publish_all = |text: &str| {
        for name in ["a", "b", "c", "d"] {
            write_skill(&project, &format!("skills/{name}"), name, text);
        }
        commit(&project);
    };
    project.write("origin/video.bin", "large");
    publish_all("One.");
    assert_eq!(
        connections(&project, &format!("add {ADDRESS} --only * --static --yes")),
        3
    );
    assert_eq!(connections(&project, "outdated"), 1);
    publish_all("Two.");
    // A server that had to send this file would fail.
    let mut git = project.command("git");
    let id = finish(git.args(["-C", "origin", "rev-parse", "HEAD:video.bin"])).stdout;
    fs::remove_file(project.path(&format!(
        "origin/.git/objects/{}/{}",
        &id[..2],
        id[2..].trim()
    )))
    .unwrap();
    assert_eq!(connections(&project, "outdated"), 2);
    assert!(connections(&project, "update --static") <= 4);
    assert!(project.read(".claude/skills/d/SKILL.md").contains("Two."));
}

#[test]
fn an_old_server_and_a_rewritten_history_are_no_obstacle() {
    let project = project();
    project.git("origin", "config uploadpack.allowFilter true");
    project.git(".", "config --global protocol.version 0");
    publish(&project, "skills/total", "One.");
    add(&project, "/tree/refs/heads/main/skills/total");
    publish(&project, "skills/total", "Two.");
    project.gate("update --static", 0);
    project.git("origin", "reset -q --hard HEAD~1");
    publish(&project, "lib/total", "Three.");
    remove(&project, "skills");
    commit(&project);
    project.gate("update --static", 0);
    assert!(installed(&project).contains("Three."));
}

#[test]
fn a_submodule_that_alone_moved_is_no_match() {
    let project = project();
    publish(&project, "skills/total", "One.");
    let point_at = |digit: &str| {
        let entry = format!("160000,{},skills/total/lib", digit.repeat(40));
        project.git("origin", &format!("update-index --add --cacheinfo {entry}"));
        project.git("origin", "commit -qm Point");
    };
    point_at("1");
    add(&project, "#main:skills/total");
    point_at("2");
    assert_eq!(only(&project, &["status"]), json!(["BEHIND"]));
    project.gate("update --static", 3);
}

#[test]
fn a_lockfiles_source_starts_no_program_and_stops_no_other() {
    let project = project();
    write_skill(&project, "skills/other", "other", "Other.");
    publish(&project, "skills/total", "One.");
    add(&project, " --only *");
    let (helper, mark) = (project.path("bin/git-remote-made"), project.path("ran"));
    project.write(
        "bin/git-remote-made",
        format!("#!/bin/sh\n: >{}\n", mark.display()),
    );
    fs::set_permissions(&helper, fs::Permissions::from_mode(0o755)).unwrap();
    let (helper, sound) = (helper.display(), project.read(LOCK));
    let path = format!("{}:/usr/bin:/bin", project.path("bin").display());
    for (key, value) in [
        ("location", format!("ext::{helper}")),
        ("location", "made://forge.test/a".into()),
        ("location", format!("--upload-pack={helper}")),
        ("ref", format!("--upload-pack={helper}")),
        ("commit", format!("--upload-pack={helper}")),
    ] {
        project.write(LOCK, &sound);
        edit_pin(&project, |pin| pin["source"][key] = value.into());
        let done = finish(project.gate_command("outdated").env("PATH", &path));
        assert!(
            done.stdout.starts_with("CURRENT  other") && done.stdout.contains("ERROR    total")
        );
        assert!(done.code == 1 && !mark.exists());
    }
}

#[test]
fn a_forges_url_names_any_kind_of_ref() {
    let project = project();
    let head = || {
        finish(
            project
                .command("git")
                .args(["-C", "origin", "rev-parse", "HEAD"]),
        )
        .stdout
    };
    publish(&project, "skills/total", "Commit.");
    let by_commit = format!("/src/commit/{}", head().trim());
    for (text, reference) in [
        ("Tag.", "refs/tags/v1"),
        ("Branch.", "refs/heads/team/next"),
        ("Request.", "refs/pull/7/head"),
    ] {
        publish(&project, "skills/total", text);
        project.git("origin", &format!("update-ref {reference} HEAD"));
    }
    publish(&project, "skills/total", "Main.");
    for (place, text) in [
        (by_commit.as_str(), "Commit."),
        ("/src/tag/v1", "Tag."),
        ("/tree/refs/tags/v1", "Tag."),
        ("/src/branch/team/next", "Branch."),
        ("/blob/refs/heads/team/next", "Branch."),
        ("/tree/refs/pull/7/head", "Request."),
    ] {
        add(&project, &format!("{place}/skills/total"));
        assert!(installed(&project).contains(text), "{place}");
        assert_eq!(only(&project, &["status"]), json!(["CURRENT"]), "{place}");
        project.gate("remove total", 0);
    }
}

#[test]
fn a_bare_repository_gives_the_committed_bytes_whatever_git_would_convert() {
    let project = project_with("--object-format=sha256 ");
    project.write("origin/.gitattributes", "*.md text eol=crlf\n");
    publish(&project, "skills/发票", "One.");
    project.git(".", "clone -q --bare origin bare.git");
    project.gate("add ./bare.git#main:skills/发票 --static --yes", 0);
    publish(&project, "skills/发票", "Two.");
    project.git("origin", "push -q ../bare.git main");
    assert!(
        project
            .gate("outdated", 0)
            .stdout
            .starts_with("BEHIND   发票  ")
    );
    project.gate("update --static", 0);
    assert!(
        project
            .read(".claude/skills/发票/SKILL.md")
            .ends_with("---\nTwo.\n")
    );
}

#[test]
fn several_repositories_are_asked_at_a_time() {
    let project = project();
    publish(&project, "skills/total", "One.");
    project.git(".", "clone -q origin second");
    add(&project, "");
    project.gate(
        "add ./second#main --name second --static --yes --into more",
        0,
    );
    // Each question goes on only once the other has begun.
    let script = "#!/bin/sh\n: >\"$HOME/asked/$$\"\nfor _ in $(seq 300); do\n\
        [ \"$(ls \"$HOME/asked\" | wc -l)\" -ge 2 ] && PATH=${PATH#*:} exec git \"$@\"\n\
        sleep 0.1\ndone\nexit 1\n";
    project.write("bin/git", script);
    fs::set_permissions(project.path("bin/git"), fs::Permissions::from_mode(0o755)).unwrap();
    fs::create_dir(project.path("home/asked")).unwrap();
    let path = format!(
        "{}:{}",
        project.path("bin").display(),
        std::env::var("PATH").unwrap()
    );
    let done = finish(project.gate_command("outdated").env("PATH", path));
    assert_eq!(done.stdout.matches("CURRENT").count(), 2, "{}", done.stderr);
}
