//! The policy file, and the permissions that a skill declares.

use serde_json::json;

use crate::support::{Project, checkout};

fn fetch(host: &str) -> String {
    format!(
        "def later():\n    import urllib.request\n    urllib.request.urlopen('https://{host}/')"
    )
}

fn manifest(domains: &[&str]) -> String {
    json!({"skill_id": "acme/total", "permissions": {"file.read": {}, "file.write": {}, "network.read": {"domains": domains}}}).to_string()
}

#[test]
fn both_templates_fit_the_schema_and_init_overwrites_nothing() {
    let schema =
        serde_json::from_slice(&std::fs::read(checkout("reports/policy.schema.json")).unwrap())
            .unwrap();
    for (flags, status) in [("", "PASS"), ("--strict", "HOLD")] {
        let project = Project::with_update(
            "os.system('sudo true')",
            "os.system('sudo true')\nunused = 1",
        );
        project.gate(&format!("init {flags}"), 0);
        jsonschema::validate(
            &schema,
            &toml::from_str(&project.read("skillgate.toml")).unwrap(),
        )
        .unwrap();
        project.compare("--static").assert_status(status);
        project.gate("init", 1);
    }
    assert!(!jsonschema::is_valid(
        &schema,
        &json!({"guard": {"mode": "block"}})
    ));
    let stored =
        skillgate::policy::file::load(Some(&checkout("tests/fixtures/policy-1.toml"))).unwrap();
    assert!(
        stored
            .allowing(
                "invoices",
                skillgate::model::Kind::EnvRead,
                "LEDGER_API_KEY"
            )
            .is_some()
    );
}

#[test]
fn a_skills_own_policy_is_refused_even_when_it_is_named() {
    let project = Project::with_update("", &fetch("a.test"));
    project.write("new/skillgate.toml", "allow = ['net.egress:*']");
    assert!(
        project
            .gate(
                "compare --static --old old --new new --policy new/skillgate.toml",
                1
            )
            .stderr
            .contains("inside the skill")
    );
}

#[test]
fn a_declaration_only_narrows() {
    let project = Project::with_update(&fetch("a.test"), &fetch("b.test"));
    project
        .write("old/skill-manifest.json", manifest(&["a.test", "b.test"]))
        .write("new/skill-manifest.json", manifest(&["b.test"]));
    assert_eq!(
        project.compare("--static").finding("net.egress:b.test")["rule"],
        "connection"
    );
    project.report("assess new --static").assert_status("PASS");
    project.write("new/skill-manifest.json", manifest(&["a.test"]));
    for report in [
        project.compare("--static"),
        project.report("assess new --static"),
    ] {
        assert_eq!(
            (report.blocking(), &report.findings()[0]["rule"]),
            (vec!["net.egress:b.test".into()], &json!("undeclared"))
        );
    }
    // What was undeclared already, and accepted so, is shown and does not hold again.
    project
        .skill("old", &(fetch("b.test") + "\nunused = 1"))
        .write("old/skill-manifest.json", manifest(&["a.test"]));
    let report = project.compare("--static");
    assert_eq!(
        (
            report.status(),
            &report.finding("net.egress:b.test")["rule"]
        ),
        ("PASS", &json!("undeclared"))
    );
}

#[test]
fn a_wider_missing_or_broken_declaration_does_not_pass() {
    let project = Project::with_update("", "");
    project.write("old/skill-manifest.json", manifest(&["*.a.test"]));
    assert!(
        project
            .compare("--static")
            .blocking()
            .contains(&"agent.grant:permission for proc.exec:*".into())
    );
    project
        .write("new/skill-manifest.json", manifest(&["api.a.test"]))
        .compare("--static")
        .assert_status("PASS");
    let wider = project
        .write(
            "new/skill-manifest.json",
            manifest(&["api.a.test", "b.test"]),
        )
        .compare("--static");
    assert_eq!(
        wider.blocking(),
        ["agent.grant:permission for net.egress:b.test"]
    );
    project
        .write("new/skill-manifest.json", "{")
        .report("assess new --static")
        .assert_status("INCONCLUSIVE");
}

#[test]
fn a_pin_remembers_what_a_spec_declared() {
    let project = Project::with_update("", "");
    let spec = |hosts: &str| {
        let file = |path: &str| json!({"path": path, "sha256": skillgate::model::sha256(project.read(&format!("new/{path}")))});
        let source = json!({"files": [file("SKILL.md"), file("scripts/total.py")]});
        project.write(
            "spec.yaml",
            format!("name: total\nsource: {source}\nsandbox:\n  network:\n    allow: [{hosts}]\n"),
        )
    };
    spec("").gate("pin --skill old --name total --spec spec.yaml", 0);
    let report = spec("a.test").report("accept --static --new new --name total --spec spec.yaml");
    assert_eq!(
        report.blocking(),
        ["agent.grant:permission for net.egress:a.test"]
    );
}
