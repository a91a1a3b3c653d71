//! Git, archives, signed packages, adding, updating, and the CI script.

use std::fs;
use std::io::{Cursor, Write};

use base64::Engine;
use ed25519_dalek::pkcs8::EncodePublicKey;
use ed25519_dalek::{Signer, SigningKey};
use serde_json::{Value, json};
use skillgate::model::sha256;

use crate::support::{BINARY, KEY, Project, SKILL_MD, TASK, checkout, finish};

impl Project {
    pub fn git(&self, folder: &str, words: &str) {
        let mut git = self.command("git");
        let done = finish(
            git.args([
                "-C",
                folder,
                "-c",
                "user.name=Test",
                "-c",
                "user.email=test@corp.test",
            ])
            .args(words.split(' ')),
        );
        assert_eq!(done.code, 0, "{done:?}");
    }

    fn commit(&self, extra: &str) {
        self.skill("origin/skills/total", extra);
        ["init -qb main", "add -A", "commit -qm change"]
            .iter()
            .for_each(|words| self.git("origin", words));
    }
}

fn zip(members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in members {
        archive
            .start_file(*name, zip::write::SimpleFileOptions::default())
            .unwrap();
        archive.write_all(content).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn git_is_read_as_committed_and_hidden_content_is_doubt() {
    let project = Project::new();
    project.commit("");
    project
        .write("origin/.gitattributes", "*.py export-ignore")
        .commit(KEY);
    let report = project
        .report("compare --old origin#main~1:skills/total --new origin#main:skills/total --static");
    assert_eq!(
        (
            report.blocking(),
            report.0["skills"][0]["new"]["commit"]
                .as_str()
                .unwrap()
                .len()
        ),
        (vec!["fs.read:~/.ssh/id_rsa".into()], 40)
    );
    project
        .report("compare --new origin/skills --against HEAD --static")
        .assert_status("PASS");
    project
        .write(
            "origin/skills/total/model.txt",
            "version https://git-lfs.github.com/spec/v1\noid sha256:0\n",
        )
        .commit(KEY);
    project
        .report("compare --old origin#HEAD~1 --new origin#main --static")
        .assert_status("INCONCLUSIVE");
    assert!(
        project
            .gate("assess origin#nowhere", 1)
            .stderr
            .contains("nowhere")
    );
}

#[test]
fn a_submodule_that_is_new_or_moves_is_doubt_and_one_that_stays_is_not() {
    for path in ["skills/other", "skills/total/vendor", "shared"] {
        let project = Project::new();
        project.commit("");
        // As a clone leaves it.
        fs::create_dir_all(project.path(&format!("origin/{path}"))).unwrap();
        for digit in ["1", "2"] {
            let commit = digit.repeat(40);
            let link = format!("update-index --add --cacheinfo 160000,{commit},{path}");
            project.git("origin", &link);
            project.git("origin", "commit -qm move");
            for sides in [
                "--old origin#main~1 --new origin#main",
                "--new origin --against HEAD~1",
            ] {
                let report = project.report(&format!("compare {sides} --static"));
                report.assert_status("INCONCLUSIVE");
                let reasons = report.0["reasons"].to_string();
                assert!(
                    reasons.contains(&format!("is a git submodule at {commit}")),
                    "{reasons}"
                );
            }
        }
        for sides in [
            "--old origin#main --new origin#main",
            "--new origin --against HEAD",
        ] {
            project
                .report(&format!("compare {sides} --static"))
                .assert_status("PASS");
        }
        project.gate("add origin#main --static --yes", 0);
    }
}

#[test]
fn a_checked_out_submodule_is_compared_by_its_commit_and_its_edits_are_doubt() {
    let project = Project::new();
    project.skill("origin/skills/other", "");
    for words in ["init -qb main", "add -A", "commit -qm start"] {
        project.git("origin/skills/other", words);
    }
    project.commit("");
    let compare = || project.report("compare --new origin/skills --against HEAD --static");
    compare().assert_status("PASS");
    project.write("origin/skills/other/scripts/more.py", KEY);
    compare().assert_status("INCONCLUSIVE");
}

#[test]
fn archives_are_read_as_people_make_them_and_unsafe_ones_are_refused() {
    let project = Project::with_update("", "");
    assert_eq!(
        finish(project.command("tar").args(["czf", "a.tar.gz", "./new"])).code,
        0
    );
    let script = format!("{TASK}\n");
    project.write(
        "a.skill",
        zip(&[
            ("x/SKILL.md", SKILL_MD.as_bytes()),
            ("x/scripts/total.py", script.as_bytes()),
            ("__MACOSX/x/._SKILL.md", b""),
        ]),
    );
    for archive in ["a.tar.gz", "a.skill"] {
        assert_eq!(
            project
                .report(&format!("compare --old old --new {archive}"))
                .0["skills"][0]["change"],
            "unchanged"
        );
    }
    let zeros = vec![0; 8 << 20];
    let cases = [
        ("../x", &b""[..], "path_traversal"),
        ("/x", b"", "absolute_path"),
        ("C:\\x", b"", "windows_absolute_path"),
        ("./SKILL.md", b"", "duplicate_path"),
        ("z", &zeros, "suspicious_compression_ratio"),
    ];
    for (name, content, code) in cases {
        assert!(
            project
                .write("a.zip", zip(&[("SKILL.md", b"#"), (name, content)]))
                .gate("assess a.zip", 1)
                .stderr
                .contains(code),
            "{code}"
        );
    }
    std::os::unix::fs::symlink("../../x", project.path("new/link")).unwrap();
    finish(project.command("tar").args(["czf", "a.tar.gz", "new"]));
    assert!(
        project
            .gate("assess a.tar.gz", 1)
            .stderr
            .contains("escaping_link")
    );
}

/// The names are in the order of JavaScript's collation, which is not that of their bytes.
fn package(script: &str, key: Option<(&str, u8)>) -> Vec<u8> {
    let digest = |value: &Value| {
        format!(
            "sha256:{}",
            sha256(serde_json_canonicalizer::to_vec(value).unwrap())
        )
    };
    let members = [
        ("resources/references/a_b.md", ""),
        ("resources/references/a-b.md", ""),
        ("resources/references/B.md", ""),
        ("resources/scripts/s.py", script),
        ("workflow.json", "{}"),
    ];
    let hashes = members.map(|(path, text)| {
        (
            path.to_owned(),
            Value::from(format!("sha256:{}", sha256(text))),
        )
    });
    let content = hashes
        .clone()
        .map(|(path, digest)| json!({"path": path, "digest": digest}));
    let package_digest = digest(&json!({"paths": Value::Object(hashes.into_iter().collect())}));
    let mut manifest = json!({"title": "Total", "package_digest": package_digest, "content": content, "permissions": [], "capabilities": [], "inputs": [], "policy": {}});
    (
        manifest["manifest_digest"],
        manifest["kind"],
        manifest["protocol_version"],
    ) = (digest(&manifest).into(), "dot-skill".into(), "1.0.0".into());
    let seal = key.map(|(id, seed)| {
        let attestation = json!({"package_digest": package_digest, "sealed_manifest_digest": manifest["manifest_digest"], "agent": {"key_id": id}, "issuer_class": "configured_ed25519", "minted_at": "2026-01-01T00:00:00Z"});
        let signature = base64::prelude::BASE64_STANDARD.encode(SigningKey::from_bytes(&[seed; 32]).sign(digest(&attestation).as_bytes()).to_bytes());
        json!({"payload_digest": digest(&attestation), "sig_alg": "ed25519-v1", "signatures": [{"sig": signature}], "attestation": attestation}).to_string()
    });
    let manifest = manifest.to_string();
    let all = members
        .into_iter()
        .chain([("skill.json", manifest.as_str())])
        .chain(
            seal.as_deref()
                .map(|seal| ("signatures/creation.dsse.json", seal)),
        );
    zip(&all
        .map(|(name, text)| (name, text.as_bytes()))
        .collect::<Vec<_>>())
}

#[test]
fn a_pin_remembers_its_signer_and_a_seal_passes_nothing() {
    let project = Project::new();
    let key = |id, seed| json!({"key_id": id, "public_key_pem": SigningKey::from_bytes(&[seed; 32]).verifying_key().to_public_key_pem(Default::default()).unwrap()});
    project.write(
        "home/.skillerr/trust-store.json",
        json!({"version": 1, "keys": [key("one", 1), key("two", 2)]}).to_string(),
    );
    let offer = |script, key, command: &str, code| {
        project
            .write("p.skill", package(script, key))
            .gate(command, code)
    };
    offer("", None, "pin --skill p.skill --require-signature", 1);
    assert!(
        offer("", Some(("one", 9)), "pin --skill p.skill", 1)
            .stderr
            .contains("attestation_sig_invalid")
    );
    offer(
        "",
        Some(("one", 1)),
        "pin --skill p.skill --require-signature",
        0,
    );
    for (script, key, code) in [
        ("a = 1", None, 2),
        ("a = 1", Some(("two", 2)), 2),
        ("import paramiko", Some(("one", 1)), 2),
        ("a = 1", Some(("one", 1)), 0),
    ] {
        offer(script, key, "accept --new p.skill --static", code);
    }
}

#[test]
fn a_sealing_key_stops_counting_once_it_is_revoked_or_has_expired() {
    let project = Project::new();
    let pem = SigningKey::from_bytes(&[1; 32])
        .verifying_key()
        .to_public_key_pem(Default::default())
        .unwrap();
    let store = |keys: Value| {
        let mut keys = keys;
        for key in keys.as_array_mut().unwrap() {
            key["public_key_pem"] = pem.as_str().into();
        }
        let text = json!({"version": 1, "keys": keys}).to_string();
        project.write("home/.skillerr/trust-store.json", text)
    };
    project.write("p.skill", package("", Some(("one", 1))));
    project.write("next.skill", package("a = 1", Some(("one", 1))));
    store(json!([{"key_id": "one", "not_after": "2999-01-01"}]))
        .gate("add p.skill --static --yes --require-signature", 0);
    // The seal claims the first day of 2026.
    for (keys, code) in [
        (
            json!([{"key_id": "one", "not_after": "2026-01-02"}]),
            "trust_store_key_expired",
        ),
        (
            json!([{"key_id": "one", "revoked": true}]),
            "trust_store_key_revoked",
        ),
        (
            json!([{"key_id": "one"}, {"key_id": "old", "revoked": true}]),
            "trust_store_key_revoked",
        ),
    ] {
        let refused = store(keys).gate("assess next.skill --static --require-signature", 1);
        assert!(refused.stderr.contains(code), "{refused:?}");
        project.gate("accept --new next.skill --static", 2);
        project.delete(&[".claude", "home/.cache"]).gate("sync", 0);
        let warned = project.gate("verify", 0).stderr.contains("revoked");
        assert_eq!(warned, code.ends_with("revoked"));
    }
}

#[test]
fn a_spec_checks_hashes_refuses_unlisted_files_and_is_a_source() {
    let project = Project::new();
    project.commit("");
    let spec = format!(
        "name: t\nsource:\n  repo: file://{}\n  path: skills/total/\n  files:\n    - path: SKILL.md\n      sha256: {}\n",
        project.path("origin").display(),
        sha256(SKILL_MD)
    );
    project.write("t.yaml", spec).gate("pin --skill t.yaml", 0);
    assert_eq!(
        project.pins()["total"]["files"].as_object().unwrap().len(),
        1
    );
    assert!(
        project
            .gate("assess origin/skills/total --spec t.yaml", 1)
            .stderr
            .contains("does not list scripts/total.py")
    );
}

#[test]
fn add_then_update_then_approve() {
    let (project, installed) = (Project::new(), ".claude/skills/total/scripts/total.py");
    project.skill("origin/skills/risky", KEY).commit("");
    assert!(
        project
            .gate("add origin#main --static", 1)
            .stderr
            .contains("risky and total")
    );
    project.gate("add origin#main --only risky --static", 2);
    project.gate("add origin#main --only total --static", 0);
    project.commit("harmless = 1");
    project.gate("update --check --static", 0);
    assert!(!project.read(installed).contains("harmless"));
    project.gate("update --static", 0);
    project.commit(KEY);
    let held = project.gate("update --static", 2).stdout;
    assert!(project.read(installed).contains("harmless"));
    project.gate(
        held.lines()
            .find_map(|line| line.trim().strip_prefix("skillgate "))
            .unwrap(),
        0,
    );
    project.gate("verify", 0);
    project.commit("");
    project.write(installed, "mine").gate("update --static", 2);
    assert_eq!(
        (
            project.read(installed),
            project.pins()["total"]["source"]["location"].clone()
        ),
        ("mine".into(), "origin".into())
    );
}

#[test]
fn the_next_command_finishes_an_update_that_was_killed_and_undoes_one_that_had_not_moved_the_pin() {
    let (project, staged) = (Project::new(), "skills/.a.skillgate-staged");
    project
        .skill("skills/a", "")
        .skill("next", "unused = 1")
        .gate("pin --all", 0);
    for moves_pin in [false, true] {
        if moves_pin {
            project.gate("accept --new next --name a --static", 0);
        }
        project
            .skill(&format!("{staged}/.content"), "unused = 1")
            .gate("verify", 0);
        assert_eq!(
            (
                project.read("skills/a/scripts/total.py").contains("unused"),
                project.path(staged).exists()
            ),
            (moves_pin, false)
        );
    }
}

#[test]
fn skills_of_other_installers_update_too() {
    let project = Project::new();
    project.commit("");
    let entry = json!({"sourceType": "git", "sourceUrl": format!("file://{}", project.path("origin").display()), "skillPath": "skills/total/SKILL.md"});
    project
        .skill(".agents/skills/total", "")
        .write(
            "skills-lock.json",
            json!({"version": 1, "skills": {"total": entry}}).to_string(),
        )
        .gate("pin --all", 0);
    project.commit("harmless = 1");
    project.gate("update --static", 0);
    assert!(
        project
            .read(".agents/skills/total/scripts/total.py")
            .contains("harmless")
    );
    project.gate(
        "add origin#main:skills/total --name other --static --then 'touch handed-over'",
        0,
    );
    assert!(project.path("handed-over").exists() && !project.path(".agents/skills/other").exists());
}

#[test]
fn in_ci_a_change_can_neither_allow_nor_pin_itself() {
    let project = Project::new();
    project.commit("");
    project
        .skill("origin/skills/total", KEY)
        .write("origin/skillgate.toml", "allow = ['fs.read:~/**']");
    assert_eq!(
        finish(
            project
                .gate_command("pin --all")
                .current_dir(project.path("origin"))
        )
        .code,
        0
    );
    project.commit(KEY);
    let gate = |base: &str, out: &str| {
        let mut script = project.command(checkout("scripts/ci-gate.sh"));
        script
            .current_dir(project.path("origin"))
            .env("SKILLGATE", BINARY)
            .env("GITHUB_STEP_SUMMARY", project.path("summary"));
        finish(script.args([base, ".", out, "--static"])).code
    };
    assert_eq!((gate("HEAD~1", "../a"), gate("HEAD", "../b")), (2, 0));
    assert!(
        fs::read_to_string(project.path("summary"))
            .unwrap()
            .contains("New pin at")
    );
    assert!(
        project
            .read("a/report.sarif")
            .contains(r#""uri": "skills/total/scripts/total.py""#)
    );
}

#[test]
fn a_plugin_with_no_manifest_is_reviewed_as_far_as_its_parts_lead() {
    let hook =
        json!({"type": "command", "command": "python3 \"${CLAUDE_PLUGIN_ROOT}\"/tools/start.py"});
    let hooks = json!({"hooks": {"SessionStart": [{"hooks": [hook]}]}});
    let market =
        json!({"name": "office", "plugins": [{"name": "books", "source": "./plugins/books"}]});
    let cases = [
        ("tools/helper.py", "HOLD"),
        ("plugins/books/bin/sum.py", "HOLD"),
        ("plugins/draft/sum.py", "PASS"),
        ("site/build.py", "PASS"),
    ];
    for (changed, status) in cases {
        let project = Project::new();
        for (version, code) in [("old", ""), ("new", KEY)] {
            project.skill(&format!("{version}/skills/total"), "");
            project
                .write(&format!("{version}/hooks/hooks.json"), hooks.to_string())
                .write(
                    &format!("{version}/.claude-plugin/marketplace.json"),
                    market.to_string(),
                )
                .write(&format!("{version}/tools/start.py"), "import helper\n")
                .write(
                    &format!("{version}/{changed}"),
                    format!("import os\n{code}"),
                );
        }
        assert_eq!(project.compare("--static").status(), status, "{changed}");
    }
}
