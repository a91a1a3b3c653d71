//! Every format of the report.

use std::fs;

use serde_json::Value;
use skillgate::exercise::scenario::format::ScenarioFile;
use skillgate::lock::Lockfile;
use skillgate::review::Report;

use crate::browser::Browser;
use crate::support::{Project, checkout, is_installed};

const HOSTILE: &str = r"open('<img src=x onerror=alert(1)>' + chr(27) + '[2J', 'w')";

/// `UPDATE_SCHEMAS=1 cargo test` rewrites them.
#[test]
fn the_published_schemas_are_current() {
    let schemas = [
        ("report", schemars::schema_for!(Report)),
        ("scenario", schemars::schema_for!(ScenarioFile)),
        ("policy", schemars::schema_for!(skillgate::policy::Policy)),
        (
            "status",
            schemars::schema_for!(skillgate::overview::Overview),
        ),
        ("lockfile", schemars::schema_for!(Lockfile)),
    ];
    for (name, schema) in schemas {
        let (path, current) = (
            checkout(&format!("reports/{name}.schema.json")),
            skillgate::report::json(&schema).unwrap(),
        );
        if std::env::var_os("UPDATE_SCHEMAS").is_some() {
            fs::write(&path, &current).unwrap();
        }
        assert!(
            fs::read_to_string(&path).unwrap() == current,
            "{} is out of date",
            path.display()
        );
    }
}

#[test]
fn the_example_reads_well_as_text() {
    require_sandbox!();
    let project = Project::with_examples();
    let text = project
        .gate("compare --old examples/v1 --new examples/v2 --out out", 2)
        .stdout;
    let portable = |text: &str| {
        text.lines()
            .filter(|line| !line.contains("Isolation:"))
            .collect::<Vec<_>>()
            .join("\n")
    };
    insta::assert_snapshot!("terminal", portable(&text));
    insta::assert_snapshot!("markdown", portable(&project.read("out/report.md")));
}

#[test]
fn json_and_sarif_keep_their_contracts() {
    require_sandbox!();
    let project = Project::with_update("", HOSTILE);
    let report = project.compare("");
    let schema =
        serde_json::from_str(&fs::read_to_string(checkout("reports/report.schema.json")).unwrap())
            .unwrap();
    jsonschema::validate(&schema, &report.0).unwrap();
    assert_eq!(
        report.0,
        serde_json::from_str::<Value>(&project.read("out/report.json")).unwrap()
    );
    let sarif: Value = serde_json::from_str(&project.read("out/report.sarif")).unwrap();
    let result = &sarif["runs"][0]["results"][0];
    assert!(
        project
            .path(
                result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
                    .as_str()
                    .unwrap()
            )
            .is_file()
    );
    assert!(result["partialFingerprints"]["primaryLocationLineHash"].is_string());
    assert!(
        sarif["runs"][0]["tool"]["driver"]["rules"][0]["properties"]["security-severity"]
            .is_string()
    );
    assert!(!project.path("out/skills.lock.json").exists());
    project
        .skill("new", "unused = 1")
        .compare("")
        .assert_status("PASS");
    assert!(
        project
            .read("out/skills.lock.json")
            .contains("fs.write:./total.txt")
    );
}

#[test]
fn a_skills_text_stays_text_in_a_terminal_and_a_browser_among_a_thousand_findings() {
    require_sandbox!();
    require!(is_installed("chromium"), "Chromium");
    let project = Project::with_update(
        "",
        &format!("{HOSTILE}\nfor n in range(1000): open(chr(97) + str(n), 'w')"),
    );
    assert!(
        !project
            .gate("compare --old old --new new --out out", 2)
            .stdout
            .contains('\x1b')
    );
    let mut browser = Browser::showing_report(&project);
    assert!(browser.holds("document.body.textContent.includes('<img src=x onerror')"));
    assert_eq!(browser.count("img, script"), 0);
    assert!(browser.count(".finding") > 1000);
}
