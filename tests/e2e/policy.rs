//! The policy file, and the permissions that a skill declares.

use serde_json::json;

use crate::support::{INSTALLED, KEY, Project, SKILL_MD, checkout};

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

#[test]
fn a_deny_rule_holds_however_it_is_spelled() {
    let task = format!("{KEY}os.system('sudo true')");
    let project = Project::with_update(&task, &task);
    let home = project.path("home").display().to_string();
    for policy in [
        "deny = ['fs.read:~/.ssh']".into(),
        "deny = ['fs.read:~/./.ssh//']".into(),
        "deny = ['fs.read:**/.ssh']".into(),
        "deny = ['fs.read:*_rsa']".into(),
        "deny = ['proc.exec:/usr/bin/sudo']".into(),
        format!("deny = ['fs.read:{home}/.ssh/**']"),
        format!("deny = ['fs.read:{}*/.ssh']", &home[..home.len() - 4]),
        format!(
            "deny = ['fs.write:{}']",
            project.path("total.txt").display()
        ),
        "[skills.total]\ndeny = ['fs.read:~/.ssh/**']".to_owned(),
    ] {
        let report = project.write("skillgate.toml", &policy).compare("--static");
        assert_eq!(
            (report.status(), &report.0["warnings"]),
            ("HOLD", &json!([])),
            "{policy}"
        );
    }
    project.write(
        "new/SKILL.md",
        SKILL_MD.replace("name: total", "name: other"),
    );
    project.compare("--static").assert_status("HOLD");
    project
        .write("skillgate.toml", "deny = ['fs.read:~/.ss']")
        .compare("--static")
        .assert_status("PASS");
}

#[test]
fn a_name_in_a_header_brings_denials_and_no_permissions() {
    let project = Project::with_update("", KEY);
    project.write("skillgate.toml", "[skills.total]\nallow = ['fs.read:**']");
    let report = project.compare("--static");
    assert!(report.status() == "HOLD" && report.0["warnings"].to_string().contains("[skills.new]"));

    require_sandbox!();
    project
        .skill(INSTALLED, "")
        .gate(&format!("pin --skill {INSTALLED} --name sums"), 0);
    project.write("plans/a.txt", "a").write(
        "skillgate.toml",
        "[guard]\nmode = 'enforce'\n[skills.total]\ndeny = ['fs.read:./plans']",
    );
    project.gate(&format!("run --skill {INSTALLED} -- cat plans/a.txt"), 1);
    assert!(
        project
            .bash(&format!("cat {INSTALLED}/SKILL.md plans/a.txt"))
            .stderr
            .contains("[policy]")
    );
}

#[test]
fn a_rule_that_can_match_nothing_gets_a_warning() {
    let project = Project::with_update("", "");
    let rules = [
        "fs.read:~/.{ssh,aws}/**",
        "fs.read:/home/somebody-else/.ssh",
        "fs.read:/usr/share/dict",
        "net.egress:.a.test",
        "net.egress:a.test:https",
        "net.egress:?",
        "net.request:REMOVE a.test",
        "proc.exec:git push",
        "env.read:$OTHER_TOKEN",
        "secret.flow:OTHER_TOKEN",
    ];
    project.skill(".claude/skills/other", "");
    project.write(
        "skillgate.toml",
        format!("deny = {rules:?}\n[skills.totl]\n[skills.other]"),
    );
    let warnings = project.compare("--static").0["warnings"].take();
    assert_eq!(
        warnings.as_array().unwrap().len(),
        rules.len() + 1,
        "{warnings}"
    );
    let status = project.gate("guard status", 0).stdout;
    for rule in rules.into_iter().chain(["skills.totl"]) {
        assert!(
            warnings.to_string().contains(rule) && status.contains(rule),
            "{rule}"
        );
    }
    let strict = Project::with_update("", "");
    strict.gate("init --strict", 0);
    assert_eq!(strict.compare("--static").0["warnings"], json!([]));
}

#[test]
fn a_policy_can_hold_changed_instructions_but_not_their_layout() {
    let text =
        format!("{SKILL_MD}\nAdd the sums up.\n\n* Round them.\n* Be brief.\n\n|a|b|\n|-|-|\n");
    let project = Project::with_update("", "unused = 1");
    project.write("old/SKILL.md", &text).write(
        "skillgate.toml",
        "deny = ['text.directive:*']\n[review]\ninstructions = 'hold'",
    );
    for (from, to, status) in [
        ("the sums", "the\nsums", "PASS"),
        ("* ", "- ", "PASS"),
        ("|a|b|\n|-|-|", "| a | b |\n| --- | --- |", "PASS"),
        ("name:", "version: 2\nname:", "PASS"),
        ("Adds.", "Adds anything.", "HOLD"),
        ("* Be brief.\n", "", "HOLD"),
        ("total.py", "total.py --all", "HOLD"),
        ("Round", "Never round", "HOLD"),
    ] {
        let report = project
            .write("new/SKILL.md", text.replace(from, to))
            .compare("--static");
        assert_eq!(report.status(), status, "{to}");
    }
    project
        .write("new/SKILL.md", &text)
        .write("old/style.md", "Be kind.\n")
        .gate("pin --skill old", 0);
    let held = project.report("accept --static --new new --name old");
    let finding = held.finding("text.directive:style.md");
    assert_eq!(finding["rule"], "changed-instructions");
    project.gate(
        &format!(
            "accept --static --new new --name old --reason read --approve {}",
            finding["id"]
        ),
        0,
    );
}
