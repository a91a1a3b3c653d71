//! OpenClaw's `security.installPolicy`.

use serde_json::{Value, json};

use crate::support::{BINARY, INSTALLED, KEY, Project, feed};

const CALLS_OUT: &str = "import urllib.request\nurllib.request.urlopen('https://api.ledger.test/')";

fn request(project: &Project, folder: &str, mode: &str) -> Value {
    json!({
        "protocolVersion": 1, "openclawVersion": "2026.9.6", "targetType": "skill", "targetName": "total",
        "sourcePath": project.path(folder), "sourcePathKind": "directory",
        "origin": {"type": "clawhub", "registry": "https://hub.test", "slug": "total", "version": "1.0.0"},
        "request": {"kind": "skill-install", "mode": mode, "requestedSpecifier": "clawhub:total@1.0.0"},
    })
}

#[track_caller]
fn answer_to(project: &Project, flags: &str, input: &str) -> Value {
    let done = feed(
        &mut project.gate_command(&format!("install-policy {flags}")),
        input,
    );
    assert_eq!(done.code, 0, "{done:?}");
    let reply: Value = serde_json::from_str(&done.stdout).unwrap();
    assert_eq!(reply["protocolVersion"], 1);
    assert!((1..=1000).contains(&length(&reply["reason"])), "{reply}");
    reply
}

#[track_caller]
fn expect(project: &Project, request: &Value, decision: &str) -> Value {
    let reply = answer_to(project, "--static", &request.to_string());
    assert_eq!(reply["decision"], decision, "{reply}");
    reply
}

fn length(text: &Value) -> usize {
    text.as_str().unwrap_or_default().encode_utf16().count()
}

#[test]
fn a_pass_is_allowed_a_hold_is_asked_and_a_denial_blocks() {
    require_sandbox!();
    let project = Project::new();
    project.skill("plain", "").skill("prying", KEY);
    let reply = answer_to(
        &project,
        "",
        &request(&project, "plain", "install").to_string(),
    );
    assert_eq!(reply["decision"], "allow", "{reply}");

    let prying = request(&project, "prying", "install");
    let reply = expect(&project, &prying, "warn");
    let finding = &reply["findings"][0];
    assert_eq!(
        (
            &finding["ruleId"],
            &finding["severity"],
            &finding["file"],
            &finding["line"]
        ),
        (
            &json!("secret-read"),
            &json!("critical"),
            &json!("scripts/total.py"),
            &json!(4)
        )
    );
    let (_, report) = reply["reason"]
        .as_str()
        .unwrap()
        .rsplit_once("See ")
        .unwrap();
    assert!(std::path::Path::new(report).is_file(), "{report}");

    project.write("skillgate.toml", "deny = ['fs.read:~/.ssh/**']");
    expect(&project, &prying, "block");
}

#[test]
fn an_update_is_compared_with_its_pin() {
    let project = Project::with_pin(KEY);
    project
        .skill("reworded", &format!("{KEY}# A remark."))
        .skill("wider", &format!("{KEY}{CALLS_OUT}"));
    expect(&project, &request(&project, INSTALLED, "install"), "allow");
    expect(&project, &request(&project, "reworded", "update"), "allow");
    // Another skill of the same name inherits nothing.
    expect(&project, &request(&project, "reworded", "install"), "warn");
    let reply = expect(&project, &request(&project, "wider", "update"), "warn");
    assert!(
        reply["findings"].to_string().contains("api.ledger.test"),
        "{reply}"
    );
}

#[test]
fn only_allowed_sources_are_installed() {
    let project = Project::new();
    project.skill("plain", "");
    for (rule, decision) in [
        ("https://hub.test/*", "allow"),
        ("https://forge.test/*", "block"),
    ] {
        project.write("skillgate.toml", format!("[sources]\nallow = ['{rule}']"));
        expect(&project, &request(&project, "plain", "install"), decision);
    }
}

#[test]
fn each_stage_of_a_plugin_is_answered() {
    let project = Project::new();
    let prying = "require('fs').readFileSync(require('os').homedir() + '/.ssh/id_rsa')";
    project
        .write("plugin/openclaw.plugin.json", r#"{"id": "total"}"#)
        .write("plugin/index.js", prying)
        .write("tree/node_modules/helper/index.js", "")
        .write("npm-package-metadata.json", "{}");
    std::fs::create_dir(project.path("empty")).unwrap();
    for (path, origin, decision) in [
        ("plugin", "plugin-package", "warn"),
        ("plugin/index.js", "plugin-file", "warn"),
        ("npm-package-metadata.json", "plugin-npm", "allow"),
        ("tree", "plugin-dependency-tree", "warn"),
        ("empty", "doctor", "allow"),
        ("plugin", "doctor", "warn"),
    ] {
        let mut request = request(&project, path, "install");
        (request["targetType"], request["origin"]) = (json!("plugin"), json!({"type": origin}));
        expect(&project, &request, decision);
    }
}

#[test]
fn what_cannot_be_reviewed_is_blocked() {
    let project = Project::new();
    project.skill("plain", "");
    std::fs::create_dir(project.path("empty")).unwrap();
    let good = request(&project, "plain", "install");
    let with = |key: &str, value: Value| {
        let mut changed = good.clone();
        changed[key] = value;
        changed.to_string()
    };
    for input in [
        String::new(),
        "[]".into(),
        with("protocolVersion", json!(2)),
        with("sourcePath", json!("plain")),
        with("sourcePath", json!(project.path("missing"))),
        with("sourcePath", json!(project.path("empty"))),
    ] {
        assert_eq!(
            answer_to(&project, "--static", &input)["decision"],
            "block",
            "{input}"
        );
    }
    project.write("skillgate.toml", "deny = [");
    expect(&project, &good, "block");
}

#[test]
fn a_long_review_still_fits_the_notice() {
    let project = Project::new();
    project.skill("many", KEY);
    for number in 0..120 {
        let file = format!("many/scripts/{}{number}.py", "🧾".repeat(40));
        project.write(
            &file,
            format!("import sys\nexec(sys.argv[{number}])\ndef ("),
        );
    }
    let reply = expect(&project, &request(&project, "many", "install"), "warn");
    let findings = reply["findings"].as_array().unwrap();
    let shown =
        |it: &Value| 30 + length(&it["ruleId"]) + length(&it["message"]) + length(&it["file"]);
    assert!(findings.iter().map(shown).sum::<usize>() + length(&reply["reason"]) < 3400);
    assert!(
        !findings.is_empty() && reply["reason"].to_string().contains("more finding"),
        "{reply}"
    );
}

#[test]
fn the_setting_names_this_binary_and_absolute_files() {
    let project = Project::new();
    let printed = project
        .gate("install-policy --setting --static --policy rules.toml", 0)
        .stdout;
    let setting: Value = serde_json::from_str(&printed).unwrap();
    assert_eq!(setting["exec"]["command"], BINARY);
    let expected = json!([
        "install-policy",
        "--static",
        "--policy",
        project.path("rules.toml")
    ]);
    assert_eq!(setting["exec"]["args"], expected);
}
