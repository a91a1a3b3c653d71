//! A rollback brings back a version with all that was decided about it, and no kill tears a pin from its files.

use std::fs;
use std::process::Stdio;
use std::time::Instant;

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

/// The pin without the time of its review, and the files that tell the versions apart.
fn state(it: &Follower) -> Value {
    let pin = it.pin();
    let files = ["notes.txt", "ours.txt"].map(|file| it.installed(file));
    serde_json::json!([
        pin["sha256"],
        pin["paused"],
        pin["rolledBack"],
        pin["upstream"],
        files
    ])
}

/// Kills `command` at moments that a fixed seed spreads over its run. `KILLS` sets how often.
fn kill_at_random(it: &Follower, command: &str, edit: Option<&str>) {
    let rounds = std::env::var("KILLS").map_or(8, |count| count.parse().unwrap());
    let (lockfile, notes) = (it.0.read(LOCK), it.installed("notes.txt").unwrap());
    let reset = || {
        it.0.write(LOCK, &lockfile);
        it.ours("notes.txt", edit.unwrap_or(&notes));
        state(it)
    };
    let (old, started) = (reset(), Instant::now());
    it.0.gate(command, 0);
    let (duration, new) = (started.elapsed(), state(it));
    assert_ne!(old, new);
    let (mut seed, mut finished) = (0x2545_f491_u32, 0);
    for _ in 0..rounds {
        reset();
        seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        let mut gate = it.0.gate_command(command);
        gate.env("TMPDIR", it.0.path("home"));
        let mut child = gate
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(duration.mul_f64(1.2 * f64::from(seed) / f64::from(u32::MAX)));
        child.kill().unwrap();
        child.wait().unwrap();
        // The next command finishes what was left.
        it.0.gate("prune --dry-run", 0);
        let now = state(it);
        assert!(now == old || now == new, "{command}: {now}");
        assert_eq!(
            fs::read_dir(it.0.path(".claude/skills")).unwrap().count(),
            1
        );
        finished += usize::from(now == new);
    }
    println!("{command}: {finished} of {rounds} kills left the new state");
    reset();
    it.0.gate(command, 0);
}

#[test]
fn a_killed_command_leaves_the_old_state_or_the_new_one() {
    let it = Follower::new();
    it.ours("ours.txt", "April\n").accept();
    it.theirs("notes.txt", "second\n").publish();
    for command in [
        "pause total",
        "resume total",
        "update --static",
        "rollback total",
        "update --static --to main",
    ] {
        kill_at_random(&it, command, None);
    }
    kill_at_random(&it, "rollback total --force", Some("mine\n"));
}
