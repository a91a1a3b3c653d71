//! `[sources] allow`. Git is told to use no network, so an address that is allowed fails as any that cannot be fetched.

use serde_json::{Value, json};

use crate::keeping::{ADD, SCRIPT};
use crate::support::{INSTALLED, Project, SKILL_MD, finish};

impl Project {
    fn allow_sources(&self, rules: &[&str]) -> &Self {
        let policy = format!("[sources]\nallow = {}\n", json!(rules));
        self.write("skillgate.toml", policy)
    }

    #[track_caller]
    fn tries_to_fetch(&self, source: &str) -> bool {
        let mut command = self.gate_command("add --static --yes");
        let done = finish(command.arg(source).env("GIT_ALLOW_PROTOCOL", "file"));
        assert!(!done.stderr.contains("s3cret"), "{done:?}");
        let tried = done.stderr.contains("cannot fetch");
        assert_eq!(done.code, if tried { 1 } else { 2 }, "{source}: {done:?}");
        assert!(tried || done.stderr.contains("does not allow"), "{done:?}");
        tried
    }
}

#[test]
fn every_spelling_of_an_allowed_source_is_allowed() {
    let project = Project::new();
    project.allow_sources(&[
        "https://forge.test/office/*",
        "git@github.com:office/skills.git",
        "https://*.corp.test:8443/groups/**",
        "http://plain.test",
    ]);
    for source in [
        "https://forge.test/office/skills",
        "https://forge.test/office/skills.git/#main:pdf",
        "https://forge.test/office/skills/tree/main/pdf",
        "https://me:s3cret@Forge.TEST.:443/%6fffice//skills",
        "git@forge.test:office/skills.git",
        "ssh://git@forge.test:22/office/skills",
        "office/skills#main:pdf",
        "https://git.corp.test:8443/groups/a/b/skills",
        "http://plain.test/any/skills",
    ] {
        assert!(project.tries_to_fetch(source), "{source}");
    }
}

#[test]
fn a_lookalike_of_an_allowed_source_is_never_fetched() {
    let project = Project::new();
    project.allow_sources(&["https://forge.test/office/*", "https://*.corp.test/**"]);
    for source in [
        "office/skills",
        "https://forge.test.other.test/office/skills",
        "https://notforge.test/office/skills",
        "https://sub.forge.test/office/skills",
        "https://notcorp.test/office/skills",
        "https://forge.test:s3cret@other.test/office/skills",
        "https://other.test/forge.test/office/skills",
        "https://other.test\\@forge.test/office/skills",
        "https://other.test?@forge.test/office/skills",
        "https://forge.test:8443/office/skills",
        "http://forge.test/office/skills",
        "git://forge.test/office/skills",
        "https://forge.test/office-old/skills",
        "https://forge.test/Office/skills",
        "https://forge.test/office/group/skills",
        "https://forge.test/office/../other/skills",
        "https://forge.test/office/%2e%2e",
        "https://forge.test/office/..%2fother%2fskills",
        "https://forge.test/office/..%252fother",
        "ssh://other.test%2f@forge.test/office/skills",
        "ssh://a.corp.test/office/@[other.test]/skills",
        "git@other.test:forge.test/office/skills",
        "git@forge.test:office/../other/skills",
        "stranger@forge.test:office/skills",
    ] {
        assert!(!project.tries_to_fetch(source), "{source}");
    }
}

#[test]
fn a_folder_is_judged_by_where_it_really_is() {
    let project = Project::new();
    project
        .skill("vendor/a/total", "")
        .skill("vendor-old/total", "");
    std::os::unix::fs::symlink("../vendor-old", project.path("vendor/link")).unwrap();
    project.allow_sources(&["./vendor"]);
    for source in [
        "vendor-old/total",
        "vendor/link/total",
        "vendor/../vendor-old",
    ] {
        assert!(!project.tries_to_fetch(source), "{source}");
    }
    let mut from_below = project.gate_command("add a/total --static --yes");
    assert_eq!(
        finish(from_below.current_dir(project.path("vendor"))).code,
        0
    );
    assert!(!project.allow_sources(&[]).tries_to_fetch("vendor/a/total"));
}

#[test]
fn no_command_takes_a_pin_from_a_source_that_is_not_allowed() {
    let project = Project::new();
    project
        .release("first = 1")
        .allow_sources(&["./source"])
        .gate(ADD, 0);
    project.release("second = 1").gate("update --static", 0);
    let lockfile = project.release("third = 1").read("skills.lock.json");
    project.allow_sources(&["https://forge.test/office/*"]);
    for command in [
        "update --static",
        "outdated",
        "sync",
        "rollback total",
        "accept --static --new ./source#main:total",
        "pin --skill ./source#main:total --name other",
    ] {
        let said = project.gate(&format!("{command} --json"), 2).stdout;
        let answer: Value = serde_json::from_str(&said).unwrap();
        let answer = answer["skills"].get(0).unwrap_or(&answer);
        assert_eq!(answer["status"], "NOT_ALLOWED", "{command}");
    }
    assert_eq!(project.read("skills.lock.json"), lockfile);
    assert!(project.read(SCRIPT).contains("second"));
    project.delete(&[INSTALLED]).gate("sync", 2);
    assert!(!project.path(INSTALLED).exists());

    project.skill(INSTALLED, "ours = 1");
    project.gate(&format!("accept --static --new {INSTALLED}"), 0);
}

#[test]
fn a_marketplace_or_a_spec_leads_only_to_allowed_sources() {
    let project = Project::new();
    let offer = |repository: &str| {
        let url = format!("file://{}", project.path(repository).display());
        let entry = json!({"name": "books", "source": {"source": "url", "url": url}});
        let list = json!({"name": "office", "plugins": [entry]});
        project.write("market/.claude-plugin/marketplace.json", list.to_string());
        project.skill(&format!("{repository}/skills/total"), "");
        for words in ["init -qb main", "add -A", "commit -qm change"] {
            project.git(repository, words);
        }
    };
    let add = "add ./market --plugin books --static --yes";
    offer("ours");
    project.allow_sources(&["./market"]).gate(add, 2);
    project.allow_sources(&["./market", "./ours"]).gate(add, 0);
    offer("theirs");
    assert!(project.gate("update --static", 2).stdout.contains("theirs"));
    project.allow_sources(&["./market"]).gate("sync", 2);

    let spec = format!(
        "source:\n  repo: file://{}\n  path: skills/total\n  files:\n    - path: SKILL.md\n      sha256: {}\n",
        project.path("theirs").display(),
        skillgate::model::sha256(SKILL_MD)
    );
    project.write("market/total.yaml", spec);
    assert!(!project.tries_to_fetch("market/total.yaml"));
}

#[test]
fn a_rule_that_is_unclear_is_an_error_with_its_line() {
    let project = Project::new();
    for rule in [
        "office/*",
        "",
        "https://forge*.test/a",
        "https://forge.test/a#main",
    ] {
        let said = project.allow_sources(&[rule]).gate("outdated", 1).stderr;
        assert!(said.contains("skillgate.toml:2"), "{said}");
    }
}
