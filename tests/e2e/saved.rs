//! A file as people really save it gives the same result as the clean one, or a message that names the cause.

use serde_json::json;

use crate::support::{INSTALLED, Project, Report};

const MANIFEST: &str = "p/.claude-plugin/plugin.json";
const FETCH: &str = "import urllib.request\nurllib.request.urlopen('https://api.ledger.test/')";

fn adding(file: &str, text: &str) -> Report {
    let project = Project::with_update(FETCH, FETCH);
    project.write(&format!("new/{file}"), text);
    project.compare("--static")
}

#[test]
fn a_carriage_return_ends_a_line_where_the_files_own_reader_says_so() {
    for end in ["\r", "\x0c"] {
        let report = adding("requirements.txt", &format!("# Ours{end}ledgerlib==1.0\n"));
        assert_eq!(report.blocking(), ["pkg.use:ledgerlib"], "{end:?}");
    }
    let report = adding(
        "pnpm-lock.yaml",
        "packages:\r  zod@3.22.0:\r    dev: false\r",
    );
    assert_eq!(
        report.0["skills"][0]["packages"][0]["new"],
        json!(["3.22.0"])
    );
    let report = adding("total.yaml", "name: total\rsandbox:\r  network: none\r");
    assert_eq!(
        report.finding("net.egress:api.ledger.test")["rule"],
        "undeclared"
    );
}

#[test]
fn a_broken_file_of_a_skill_is_named() {
    let notebook = json!({"cells": [{"cell_type": "Code", "source": "print(1)"}], "metadata": {}});
    for (file, text, list, words) in [
        (
            "package-lock.json",
            "{\"packages\": {},}",
            "warnings",
            "trailing comma",
        ),
        (
            "skill.json",
            "{\"kind\": \"dot-skill\",}",
            "uncertainties",
            "trailing comma",
        ),
        (
            "a.ipynb",
            &notebook.to_string(),
            "uncertainties",
            "no type of cell",
        ),
    ] {
        let said = adding(file, text).0[list].to_string();
        assert!(
            said.contains(file) && said.contains(words),
            "{file}: {said}"
        );
    }
}

#[test]
fn a_plugin_keeps_its_name_behind_a_byte_order_mark_and_a_broken_manifest_is_named() {
    let project = Project::new();
    let add = "add p --plugin sums --static --yes";
    project
        .skill("p/skills/total", "")
        .write(MANIFEST, "{\"name\": \"sums\",}");
    for (command, code) in [(add, 1), ("pin --skill p --lock other.json", 0)] {
        let said = project.gate(command, code).stderr;
        assert!(said.contains("plugin.json of p is not JSON"), "{said}");
    }
    project.write(
        MANIFEST,
        "\u{feff}{\"name\": \"sums\", \"version\": \"1.2.0\"}\r\n",
    );
    project.gate(add, 0);
    assert!(project.gate("list", 0).stdout.contains("1.2.0"));
}

#[test]
fn an_installers_broken_records_are_warned_of() {
    let project = Project::new();
    project
        .skill(INSTALLED, "")
        .write("skills-lock.json", "{\"skills\": {},}");
    let said = project.gate("pin --all", 0).stderr;
    assert!(said.contains("skills-lock.json:1:"), "{said}");
}
