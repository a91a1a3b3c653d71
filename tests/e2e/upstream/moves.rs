//! Skills that move within their repository, or leave it.

use std::os::unix::fs::symlink;

use super::*;

#[test]
fn a_move_is_followed_to_the_same_agents_variant() {
    let project = project();
    for agent in [".claude", ".cursor"] {
        publish(&project, &format!("{agent}/skills/total"), agent);
    }
    add(&project, "#main:.claude/skills/total");
    for agent in ["claude", "cursor"] {
        remove(&project, &format!(".{agent}"));
        publish(
            &project,
            &format!("dist/{agent}/total"),
            &format!("For {agent}."),
        );
    }
    assert_eq!(
        only(&project, &["status", "movedTo"]),
        json!(["MOVED", "dist/claude/total"])
    );
    project.gate("update --static", 0);
    assert!(installed(&project).contains("For claude."));
    remove(&project, "dist/claude");
    commit(&project);
    assert_eq!(only(&project, &["status"]), json!(["GONE"]));
}

#[test]
fn a_renamed_skill_is_known_by_its_text_and_a_doubt_names_the_candidates() {
    let project = project();
    let text = String::from_iter((0..12).map(|row| format!("Add up row {row} of the table.\n")));
    publish(&project, "skills/total", &text);
    add(&project, "#main:skills/total");
    remove(&project, "skills");
    write_skill(&project, "skills/sum", "sum", &text);
    write_skill(&project, "skills/other", "other", "Something else.");
    commit(&project);
    assert_eq!(only(&project, &["movedTo"]), json!(["skills/sum"]));
    publish(&project, "one/total", "One.");
    publish(&project, "two/total", "Two.");
    let entry = outdated(&project, 1).remove(0);
    let error = entry["error"].as_str().unwrap();
    assert!(
        error.contains("one/total") && error.contains("two/total"),
        "{error}"
    );
}

#[test]
fn a_deleted_skill_stays_and_stops_no_other() {
    let project = project();
    write_skill(&project, "skills/rates", "rates", "Rates.");
    write_skill(&project, ".cursor/skills/rates", "rates", "Rates.");
    publish(&project, "skills/total", "One.");
    add(&project, "#main:skills --only *");
    remove(&project, "skills/rates");
    publish(&project, "skills/total", "Two.");
    let said = project.gate("update --static", 0).stdout;
    assert!(
        said.starts_with("GONE  rates") && installed(&project).contains("Two."),
        "{said}"
    );
    project.gate("verify", 0);
    let said = project.gate("update rates --to main --static", 1).stderr;
    assert!(said.contains("does not have it at main"), "{said}");
}

#[test]
fn a_link_in_its_old_place_says_where_a_skill_went() {
    let project = project();
    publish(&project, "skills/total", "One.");
    add(&project, "#main:skills/total");
    remove(&project, "skills/total");
    write_skill(&project, "lib/sum", "sum", "Two.");
    symlink("../lib/sum", project.path("origin/skills/total")).unwrap();
    commit(&project);
    assert_eq!(only(&project, &["movedTo"]), json!(["lib/sum"]));
    project.gate("update --static", 0);
    assert!(installed(&project).contains("Two."));
}
