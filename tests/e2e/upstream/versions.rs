//! Which version is offered: tags, named versions and `min_age_days`.

use super::*;

#[test]
fn tags_are_ordered_as_versions_within_their_family() {
    let project = project();
    let tags = "v1.9.0 v1.10.0-rc.2 v1.10.0-rc.10 v1.10.0 v1.9.5 v2.0.0-beta s3-v1.0 s3-v1.1 v3.0.0-cursor v20260101";
    for tag in tags.split(' ') {
        publish(&project, "skills/total", tag);
        project.git("origin", &format!("tag -am Release {tag}"));
    }
    add(&project, "#v1.9.0:skills/total");
    assert_eq!(
        only(&project, &["status", "current", "latest"]),
        json!(["BEHIND", "v1.9.0", "v1.10.0"])
    );
    for (pinned, latest) in [
        ("v1.10.0-rc.2", "v2.0.0-beta"),
        ("refs/tags/s3-v1.0", "s3-v1.1"),
        ("v1.10.0", "v1.10.0"),
    ] {
        project.gate(&format!("update total --to {pinned} --static"), 0);
        assert_eq!(only(&project, &["latest"]), json!([latest]));
    }
    // The commit is old enough, and its tag is not.
    write_skill(&project, "skills/total", "total", "Later.");
    commit_aged(&project, 30);
    project.git("origin", "tag -am Release v1.11.0");
    project.write("skillgate.toml", "[update]\nmin_age_days = 7\n");
    assert_eq!(
        only(&project, &["status", "tooYoung"]),
        json!(["CURRENT", "v1.11.0"])
    );
}

#[test]
fn the_newest_version_that_is_old_enough_is_taken() {
    let project = project();
    publish(&project, "skills/total", "First.");
    add(&project, "#main:skills/total");
    for (text, days) in [
        ("Old.", 30),
        ("Enough.", 8),
        ("Young.", 2),
        ("Backdated.", 90),
    ] {
        write_skill(&project, "skills/total", "total", text);
        commit_aged(&project, days);
    }
    project.write("skillgate.toml", "[update]\nmin_age_days = 7\n");
    project.gate("update --static", 0);
    assert!(installed(&project).contains("Enough."));
    let entry = outdated(&project, 0).remove(0);
    assert!(entry["status"] == "CURRENT" && entry["tooYoung"].is_string());
    project.write("skillgate.toml", "[update]\nmin_age_days = 60\n");
    project.gate("update --static", 0);
    assert!(installed(&project).contains("Enough."));
}

fn publish_aged(project: &Project, text: &str, days: i64) {
    write_skill(project, "skills/total", "total", text);
    commit_aged(project, days);
}

#[test]
fn a_tag_that_moves_is_waited_for_and_nothing_unreleased_is_taken() {
    let project = project();
    publish_aged(&project, "Released.", 40);
    project.git("origin", "tag v1");
    add(&project, "#v1:skills/total");
    publish_aged(&project, "Unreleased.", 30);
    publish_aged(&project, "Next.", 3);
    project.git("origin", "tag -f v1");
    project.git("origin", "tag v1.1.0");
    project.write("skillgate.toml", "[update]\nmin_age_days = 7\n");
    project.gate("update --static", 0);
    assert!(installed(&project).contains("Released."));
    project.write("skillgate.toml", "[update]\nmin_age_days = 2\n");
    project.gate("update --static", 0);
    assert!(installed(&project).contains("Next."));
    assert_eq!(
        only(&project, &["status", "latest"]),
        json!(["CURRENT", "v1"])
    );
}

#[test]
fn waiting_takes_no_pin_without_a_commit_back_and_calls_no_new_skill_gone() {
    for old_folder in ["skills/total", "skills/other"] {
        let project = project();
        write_skill(&project, old_folder, "other", "Old.");
        commit_aged(&project, 30);
        publish_aged(&project, "Young.", 2);
        add(&project, "#main:skills/total");
        let forget_commit =
            |pin: &mut Value| drop(pin["source"].as_object_mut().unwrap().remove("commit"));
        edit_pin(&project, forget_commit);
        publish_aged(&project, "Younger.", 1);
        project.write("skillgate.toml", "[update]\nmin_age_days = 7\n");
        assert!(
            project
                .gate("update --static", 0)
                .stdout
                .starts_with("MATCH")
        );
        assert!(installed(&project).contains("Young."));
    }
}

#[test]
fn a_skill_that_is_back_only_lately_is_too_young_and_not_gone() {
    let project = project();
    write_skill(&project, "skills/other", "other", "Other.");
    publish_aged(&project, "One.", 40);
    add(&project, "#main:skills/total");
    remove(&project, "skills/total");
    commit_aged(&project, 30);
    publish_aged(&project, "Two.", 1);
    project.write("skillgate.toml", "[update]\nmin_age_days = 7\n");
    assert!(
        project
            .gate("update --static", 0)
            .stdout
            .starts_with("TOO YOUNG")
    );
    assert_eq!(
        only(&project, &["status", "tooYoung"]),
        json!(["CURRENT", "main"])
    );
}

#[test]
fn the_command_that_is_suggested_takes_the_newer_tag() {
    for flag in ["--user", "--lock other.json"] {
        for asker in ["outdated", "update --static"] {
            let project = project();
            for tag in ["v1", "v2"] {
                publish(&project, "skills/total", tag);
                project.git("origin", &format!("tag {tag}"));
            }
            add(&project, &format!("#v1:skills/total {flag}"));
            let said = project.gate(&format!("{asker} {flag}"), 0).stdout;
            let (_, command) = said.trim_end().rsplit_once("skillgate ").unwrap();
            project.gate(&format!("{command} --static"), 0);
            let said = project.gate(&format!("outdated {flag}"), 0).stdout;
            assert_eq!(said, "CURRENT  total  v2\n");
        }
    }
}

#[test]
fn a_named_commit_is_kept_to_and_an_unknown_version_changes_nothing() {
    let project = project();
    publish(&project, "skills/total", "One.");
    let first = finish(
        project
            .command("git")
            .args(["-C", "origin", "rev-parse", "HEAD"]),
    )
    .stdout;
    publish(&project, "skills/total", "Two.");
    add(&project, "#main:skills/total");
    let before = project.read(LOCK);
    for unknown in ["v9", "abcdef12", &"1".repeat(40)] {
        let said = project
            .gate(&format!("update --to {unknown} --static"), 1)
            .stderr;
        assert!(said.contains(unknown), "{said}");
        assert_eq!(project.read(LOCK), before);
    }
    project.gate(&format!("update --to {first:.10} --static"), 0);
    project.gate("update --static", 0);
    assert!(installed(&project).contains("One."));
    assert_eq!(only(&project, &["status"]), json!(["CURRENT"]));
}
