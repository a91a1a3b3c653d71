//! The upstream commits between two versions, and the links to their forge.

use serde_json::Value;

use crate::browser::Browser;
use crate::support::{Project, Report, is_installed};

const ADDRESS: &str = "https://me:s3cret@forge.test/team/skills.git";
const HOSTILE: &str = "<img/src=x>\u{202E}";

/// Its repository `origin` also answers at [`ADDRESS`], and has the tag `v1`.
fn project() -> Project {
    let project = Project::new();
    let origin = project.path("origin");
    let settings = format!(
        "[url \"file://{}\"]\ninsteadOf = {ADDRESS}\n",
        origin.display()
    );
    project.write("home/.gitconfig", settings);
    project.git(".", "init -qb main origin");
    project.git("origin", "config uploadpack.allowFilter true");
    change(&project, "total", "Start");
    project.git("origin", "tag v1");
    project
}

fn change(project: &Project, skill: &str, subject: &str) {
    project.skill(
        &format!("origin/skills/{skill}"),
        &format!("# {}", subject.escape_default()),
    );
    project.git("origin", "add -A");
    project.git(
        "origin",
        &format!("commit -qm {subject} --date 2026-03-04T05:06:07+02:00"),
    );
}

fn compare(project: &Project, source: &str) -> Report {
    project.report(&format!(
        "compare --old {source}#v1:skills/total --new {source}#main:skills/total --static"
    ))
}

fn upstream(report: &Report) -> &Value {
    &report.0["skills"][0]["upstream"]
}

fn subjects(report: &Report) -> Vec<&str> {
    let commits = upstream(report)["commits"].as_array().unwrap();
    commits
        .iter()
        .map(|it| it["subject"].as_str().unwrap())
        .collect()
}

#[test]
fn the_commits_of_the_skills_folder_are_listed_from_any_git_source() {
    let project = project();
    project.gate("add origin#main:skills/total --static", 0);
    for (skill, subject) in [
        ("total", "First"),
        ("other", "Elsewhere"),
        ("total", "Second"),
    ] {
        change(&project, skill, subject);
    }
    let against = project.report("compare --new origin/skills/total --against v1 --static");
    let update = project.report("update --check --static");
    let update = Report(update.0["skills"][0].clone());
    for report in [
        &compare(&project, "origin"),
        &against,
        &update,
        &compare(&project, ADDRESS),
    ] {
        assert_eq!(subjects(report), ["Second", "First"]);
        assert_eq!(upstream(report)["extent"], "whole");
        let newest = &upstream(report)["commits"][0];
        assert_eq!(
            [&newest["author"], &newest["date"]],
            ["Test", "2026-03-04T05:06:07+02:00"]
        );
    }
    assert!(upstream(&against)["url"].is_null());
}

#[test]
fn the_page_lists_commits_as_text_and_links_to_the_forge_without_credentials() {
    require!(is_installed("chromium"), "Chromium");
    let project = project();
    change(&project, "total", HOSTILE);
    let report = compare(&project, ADDRESS);
    let [old, new] =
        ["old", "new"].map(|side| report.0["skills"][0][side]["commit"].as_str().unwrap());
    let mut browser = Browser::showing_report(&project);
    assert!(browser.visible(".commit")[0].starts_with("<img/src=x><U+202E>\nTest · 2026-03-04"));
    assert_eq!(
        browser.evaluate("[...document.querySelectorAll('a[href^=http]')].join(' ')"),
        format!(
            "https://forge.test/team/skills/compare/{old}...{new} https://forge.test/team/skills/commit/{new}"
        )
    );
    browser.assert_quiet();
    for format in ["html", "json"] {
        assert!(
            !project
                .read(&format!("out/report.{format}"))
                .contains("s3cret")
        );
    }
    let first = project.report(&format!("assess {ADDRESS}#main:skills/total --static"));
    assert_eq!(
        upstream(&first)["url"],
        format!("https://forge.test/team/skills/tree/{new}/skills/total")
    );
}

#[test]
fn a_long_history_is_cut_and_a_rewritten_one_is_named() {
    let project = project();
    for number in 1..=70 {
        change(&project, "total", &format!("Step{number}"));
    }
    let report = compare(&project, ADDRESS);
    assert_eq!(
        (subjects(&report).len(), subjects(&report)[0]),
        (50, "Step70")
    );
    assert_eq!(upstream(&report)["extent"], "newest");

    project.git("origin", "checkout -q --orphan anew");
    change(&project, "total", "Anew");
    project.git("origin", "branch -M main");
    for source in ["origin", ADDRESS] {
        let report = compare(&project, source);
        report.assert_status("PASS");
        assert_eq!(upstream(&report)["extent"], "disconnected");
    }
}

#[test]
fn a_history_that_cannot_be_fetched_leaves_the_verdict_alone() {
    let project = project();
    change(&project, "total", "Lost");
    let lost = project.read("origin/.git/refs/heads/main");
    change(&project, "total", "Between");
    change(&project, "total", "Last");
    let object = format!("origin/.git/objects/{}/{}", &lost[..2], lost[2..].trim());
    std::fs::remove_file(project.path(&object)).unwrap();
    let report = compare(&project, ADDRESS);
    report.assert_status("PASS");
    assert_eq!(upstream(&report)["extent"], "unavailable");
}
