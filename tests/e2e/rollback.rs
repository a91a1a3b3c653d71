//! A rollback brings back a version with all that was decided about it.

use std::fs;

use serde_json::Value;

use crate::support::KEY;
use crate::updates::{Follower, LOCK};

/// Its second version reads a key, with approval, and its third does not.
fn at_third_version() -> (Follower, Value) {
    let it = Follower::new();
    it.0.skill("source/total", KEY);
    it.publish();
    it.approving("update");
    let second = it.pin();
    it.0.skill("source/total", "third = 1");
    it.publish();
    it.approving("update");
    (it, second)
}

#[test]
fn content_reach_and_approvals_come_back_from_the_store_or_from_upstream() {
    for (is_stored, is_released) in [(true, false), (false, false), (false, true)] {
        let (it, second) = at_third_version();
        assert!(second["surface"].to_string().contains("id_rsa"));
        match is_stored {
            true => fs::remove_dir_all(it.0.path("source")).unwrap(),
            false => it.forget_copies(),
        }
        if is_released {
            it.as_released();
        }
        assert_eq!(it.json("rollback total", 0)["sha256"], second["sha256"]);
        for key in ["files", "surface", "approvals", "reason", "source"] {
            assert_eq!(it.pin()[key], second[key], "{key}");
        }
        it.0.gate("verify", 0);
    }
}

#[test]
fn updates_pass_over_an_undone_version_and_take_a_newer_one() {
    let (it, _) = at_third_version();
    it.0.gate("rollback total", 0);
    it.0.gate("rollback total", 0);
    assert!(
        it.0.gate("rollback total", 1)
            .stderr
            .contains("no earlier version")
    );
    it.0.write("source/elsewhere.txt", "");
    it.publish();
    assert_eq!(it.update("", 0)["status"], "ROLLED_BACK");
    assert_eq!(it.update("--to main", 0)["status"], "ACCEPTED");
    it.0.gate("rollback total", 0);
    it.theirs("notes.txt", "fourth\n").publish();
    assert_eq!(it.update("", 0)["status"], "ACCEPTED");
}

#[test]
fn a_merged_update_is_undone_to_the_users_own_version() {
    let it = Follower::new();
    it.ours("ours.txt", "April\n").accept();
    let before = it.pin();
    it.theirs("notes.txt", "second\n").publish();
    it.update("", 0);
    it.0.gate("rollback total", 0);
    assert_eq!(it.update("", 0)["status"], "ROLLED_BACK");
    for key in ["sha256", "upstream"] {
        assert_eq!(it.pin()[key], before[key]);
    }
}

#[test]
fn what_was_withheld_since_stays_withheld() {
    let it = Follower::new();
    it.0.skill("source/total", KEY);
    it.publish();
    it.approving("update");
    let id = it.pin()["approvals"][0]["id"].clone();
    it.update(&format!("--withhold {id}"), 0);
    let withheld = it.pin()["withheld"].clone();
    it.0.gate("rollback total", 0);
    assert!(withheld.is_array() && it.pin()["withheld"] == withheld);
}

#[test]
fn edits_that_were_never_accepted_need_force_and_are_kept_aside() {
    let (it, _) = at_third_version();
    let before = it.0.read(LOCK);
    it.ours("notes.txt", "mine\n");
    assert_eq!(it.json("rollback total", 2)["status"], "DRIFT");
    assert_eq!(it.0.read(LOCK), before);
    let saved = it.json("rollback total --force", 0)["saved"].clone();
    assert_eq!(
        it.0.read(&format!("{}/notes.txt", saved.as_str().unwrap())),
        "mine\n"
    );
    it.0.gate("verify", 0);
}
