//! The gate where reviews are signed, imported and withdrawn.

use std::fs;

use serde_json::json;

use super::team::Team;
use super::{CALLS, HOST, STARTS, has_notice, push};
use crate::support::is_installed;

#[test]
fn where_the_base_names_signers_only_their_word_counts() {
    require!(is_installed("ssh-keygen"), "ssh-keygen");
    let team = Team::with_signer("").branch();
    let both = team.0.read("team/signers") + &team.make_key("eve");
    team.answer(CALLS, "--approve", "");
    team.holds("unsigned");
    team.reset();
    team.0.write("team/signers", both);
    team.answer(CALLS, "--approve", "--sign ../eve");
    team.holds("unsigned");
    team.reset();
    team.answer(CALLS, "--approve", "--sign ../ada");
    assert_eq!(
        team.passes()["answered"][0]["signers"],
        json!(["ada@corp.test"])
    );
    // That signature is for other content.
    team.answer(&format!("{CALLS}\nlater = 1"), "--approve", "");
    team.holds("unsigned");
    team.answer(&format!("{CALLS}\nlater = 2"), "--approve", "--sign ../ada");
    team.holds("unsigned");
    team.reset();
    team.answer(CALLS, "--approve", "--sign ../ada");
    team.answer(&format!("{CALLS}\nlater = 3"), "--approve", "--sign ../ada");
    team.passes();
}

#[test]
fn a_signature_grants_no_more_than_it_says() {
    require!(is_installed("ssh-keygen"), "ssh-keygen");
    let team = Team::with_signer("").branch();
    team.answer(CALLS, "--withhold", "--sign ../ada");
    team.passes();
    team.edit_pin(|pin| {
        pin["approvals"] = pin["withheld"].take();
        pin["withheld"] = json!([]);
        push(&mut pin["surface"], HOST);
    });
    team.holds("unsigned");
    team.reset();
    team.0.git(".", "clone -q origin fork");
    team.0.skill("fork/total", "later = 1");
    team.commit("fork");
    team.run("accept --new ../fork#main:total --static --sign ../ada --reason ours");
    team.run("sync");
    team.holds("redirected");
}

#[test]
fn with_signers_a_rollback_rests_on_the_commits_of_the_base() {
    require!(is_installed("ssh-keygen"), "ssh-keygen");
    for is_committed in [true, false] {
        let team = Team::with_signer(CALLS);
        if is_committed {
            team.commit("team");
        }
        team.answer("", "--approve", "");
        let team = team.branch();
        team.run("rollback total");
        assert_eq!(team.ci("--static").0 == 0, is_committed);
    }
}

#[test]
fn revoked_content_is_held_even_if_the_change_drops_the_withdrawal() {
    require!(is_installed("ssh-keygen"), "ssh-keygen");
    let team = Team::with_signer("");
    team.run("revoke total --sign ../ada --reason leaks");
    let team = team.branch();
    team.holds("revoked");
    fs::remove_dir_all(team.0.path("team/skills.reviews")).unwrap();
    team.holds("revoked");
    team.holds("withdrawal-deleted");
}

#[test]
fn a_change_inherits_no_reach_from_a_withdrawn_version() {
    require!(is_installed("ssh-keygen"), "ssh-keygen");
    let team = Team::with_signer("");
    team.answer(CALLS, "--approve", "--sign ../ada");
    team.run("revoke total --sign ../ada --reason leaks");
    let team = team.branch();

    team.publish(&format!("{CALLS}\n# Nothing else is new."));
    fs::remove_dir_all(team.0.path("team/skills.reviews")).unwrap();
    team.run("update --static");
    team.0.git("team", "checkout -q main -- skills.reviews");
    team.commit("team");
    let (code, held) = team.call("team", "ci --static --base main", &[]);
    assert!(code == 2 && held.to_string().contains(HOST), "{held}");

    for command in ["update --static", "rollback total"] {
        team.reset();
        team.publish("mended = 1");
        team.run(command);
        team.commit("team");
        team.run("ci --static --base main");
    }
}

#[test]
fn a_new_skill_gets_no_reach_that_its_signer_withheld() {
    require!(is_installed("ssh-keygen"), "ssh-keygen");
    let team = Team::with_signer("");
    team.run("remove total");
    let team = team.branch();
    team.publish(&format!("{CALLS}\n{STARTS}"));
    let (_, report) = team.call(".", "assess origin/total --static", &[]);
    let mut findings = report["findings"].as_array().unwrap().iter();
    let host = findings.find(|it| it["effect"] == "net.egress").unwrap();
    team.run(&format!(
        "add ../origin#main:total --static --yes --withhold {} --sign ../ada",
        host["id"]
    ));
    team.passes();
    team.edit_pin(|pin| {
        pin["withheld"] = json!([]);
        push(&mut pin["surface"], HOST);
    });
    team.holds("unsigned");
}

#[test]
fn a_review_of_an_update_does_not_vouch_for_a_new_skill() {
    require!(is_installed("ssh-keygen"), "ssh-keygen");
    let team = Team::with_signer("");
    team.run("remove total");
    let team = team.branch();
    team.publish(CALLS);
    team.run("add ../origin#main:total --static --yes");
    team.publish(&format!("{CALLS}\nlater = 1"));
    team.run("update total --static --sign ../ada");
    team.holds("unsigned");
    team.run("remove total");
    team.run("add ../origin#main:total --static --yes --sign ../ada");
    team.passes();
}

#[test]
fn a_pin_keeps_no_surface_of_a_withdrawn_version() {
    require!(is_installed("ssh-keygen"), "ssh-keygen");
    let team = Team::with_signer("");
    team.answer(CALLS, "--approve", "--sign ../ada");
    team.run("revoke total --sign ../ada --reason leaks");
    let team = team.branch();
    team.publish("mended = 1");
    for command in ["update --static", "rollback total"] {
        team.reset();
        team.run(command);
        team.passes();
        team.edit_pin(|pin| push(&mut pin["surface"], HOST));
        team.holds("surface");
    }
}

#[test]
fn an_import_answers_and_withdraws_and_one_out_of_reach_approves_nothing() {
    require!(is_installed("ssh-keygen"), "ssh-keygen");
    let team = Team::with_signer("");
    let address = format!("file://{}#main", team.0.path("security").display());
    let policy = team.0.read("team/skillgate.toml") + &format!("import = ['{address}']\n");
    team.0.write("team/skillgate.toml", policy);
    team.0.git(".", "init -qb main security");
    let team = team.branch();
    let rename = |from, to| fs::rename(team.0.path(from), team.0.path(to)).unwrap();
    team.answer(CALLS, "--approve", "--sign ../ada");
    rename("team/skills.reviews", "security/skills.reviews");
    team.commit("security");
    assert_eq!(
        team.passes()["answered"][0]["signers"],
        json!(["ada@corp.test"])
    );

    rename("security", "away");
    team.holds("unsigned");
    assert!(has_notice(&team.ci("--static").1["gate"], "review-ignored"));
    rename("away", "security");

    team.run(&format!(
        "revoke {} --sign ../ada --reason leaks --lock ../security/skills.lock.json",
        team.pin()["sha256"]
    ));
    team.commit("security");
    team.holds("revoked");

    // Pruning takes the kept reviews of another project's import, and never its withdrawals.
    assert_eq!(team.call("team", "sync", &[]).0, 2);
    for (folder, files) in [("team", 0), (".", 2)] {
        let (_, pruned) = team.call(folder, "prune --days 0", &[]);
        assert_eq!(
            pruned["reviews"].as_array().unwrap().len(),
            files,
            "{pruned}"
        );
    }
    assert_eq!(team.call("team", "verify", &[]).0, 2);
}

#[test]
fn no_signer_approves_what_another_has_withheld() {
    require!(is_installed("ssh-keygen"), "ssh-keygen");
    for is_merged in [false, true] {
        let team = Team::with_signer("");
        let both = team.0.read("team/signers") + &team.make_key("ben");
        team.0.write("team/signers", both);
        let team = team.branch();
        team.answer(CALLS, "--withhold", "--sign ../ada");
        team.passes();
        if is_merged {
            team.0.git("team", "branch -f main");
        }
        let id = team.pin()["withheld"][0]["id"].clone();
        let approve = format!("update total --static --approve {id} --reason needed --sign");
        team.run(&format!("{approve} ../ben"));
        assert!(team.pin()["surface"].to_string().contains(HOST));
        team.holds("contested");
        if is_merged {
            team.0.git("team", "checkout -q main -- skills.lock.json");
            fs::remove_dir_all(team.0.path("team/skills.reviews")).unwrap();
            team.run(&format!("{approve} ../ben"));
            team.holds("contested");
        }
        team.run("update total --static --sign ../ada");
        team.passes();
    }
}
