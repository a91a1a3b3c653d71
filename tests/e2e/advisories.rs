//! `--advisories`, on reviews and on `verify`. Every record here is made up.

use serde_json::{Value, json};

use crate::registry::{serve, zip_of};
use crate::support::{INSTALLED, Project, Report};

const FLAGS: &str = "--static --advisories osv";
const GRAVE: &str = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:N/A:N";

fn record(id: &str, ecosystem: &str, name: &str, events: Value) -> Value {
    json!({
        "id": id,
        "modified": "2025-01-05T10:00:00Z",
        "severity": [{"type": "CVSS_V3", "score": GRAVE}],
        "affected": [{"package": {"ecosystem": ecosystem, "name": name}, "ranges": [{"type": "ECOSYSTEM", "events": events}]}],
    })
}

/// It affects ledgerlib from 1.2 until 1.4.
fn flaw(id: &str) -> Value {
    record(
        id,
        "PyPI",
        "ledgerlib",
        json!([{"introduced": "1.2"}, {"fixed": "1.4"}]),
    )
}

fn with(mut record: Value, key: &str, value: Value) -> Value {
    record[key] = value;
    record
}

fn bump(old: &str, new: &str, records: &[Value]) -> Project {
    let project = Project::with_update("", "");
    project.write("old/requirements.txt", format!("ledgerlib=={old}\n"));
    project.write("new/requirements.txt", format!("ledgerlib=={new}\n"));
    for (number, record) in records.iter().enumerate() {
        project.write(
            &format!("osv/{number}.json"),
            format!("\u{feff}{record:#}\r\n"),
        );
    }
    project
}

/// The versions of the package that have a finding.
fn affected(report: &Report) -> Vec<&str> {
    let advisories = report
        .findings()
        .iter()
        .filter(|it| it["effect"] == "pkg.advisory");
    let mut versions =
        Vec::from_iter(advisories.filter_map(|it| it["target"].as_str()?.split(['@', ' ']).nth(1)));
    versions.sort();
    versions
}

#[test]
fn only_an_advisory_that_comes_with_the_update_holds_it() {
    let report = bump("1.0", "1.2", &[flaw("TEST-1")]).compare(FLAGS);
    assert_eq!(report.blocking(), ["pkg.advisory:ledgerlib@1.2 TEST-1"]);
    let evidence = &report.finding("pkg.advisory:ledgerlib@1.2 TEST-1")["evidence"][0];
    assert_eq!(
        *evidence,
        json!({"file": "requirements.txt", "line": 1, "detail": "high severity; fixed in 1.4"})
    );

    let report = bump("1.2", "1.3", &[flaw("TEST-1")]).compare(FLAGS);
    report.assert_status("PASS");
    assert!(
        report.0["warnings"]
            .to_string()
            .contains("ledgerlib@1.3 TEST-1")
    );
    bump("1.2", "1.4", &[flaw("TEST-1")])
        .compare(FLAGS)
        .assert_status("PASS");

    let project = bump("1.0", "1.2", &[flaw("TEST-1")]);
    project.write(
        "skillgate.toml",
        "allow = ['pkg.advisory:ledgerlib@* TEST-1']\n",
    );
    project.compare(FLAGS).assert_status("PASS");
}

#[test]
fn ranges_follow_pep_440_and_the_order_of_their_events() {
    let events = json!([
        {"last_affected": "3.0"}, {"introduced": "1.0rc1"}, {"introduced": "2.0"}, {"fixed": "1.10"},
        {"introduced": "1!1"}, {"limit": "1!2"},
    ]);
    let project = bump(
        "0.1",
        "0.1",
        &[record("TEST-1", "PyPI", "Ledger_Lib", events)],
    );
    let inside = [
        "1!1.5",
        "1.0",
        "1.0.post1",
        "1.0c1",
        "1.10.dev1",
        "1.10a1",
        "1.9",
        "2",
        "3.0+cpu",
        "3.0.0",
    ];
    let outside = [
        "1.0.dev1",
        "1.0b2",
        "1.0rc1.dev1",
        "1.10.0",
        "1.11",
        "2.0a1",
        "3.0-1",
        "1!2",
    ];
    let lines = inside
        .iter()
        .chain(&outside)
        .map(|it| format!("ledger.lib=={it}\n"));
    project.write("new/requirements.txt", String::from_iter(lines));
    assert_eq!(affected(&project.compare(FLAGS)), inside);
}

#[test]
fn ranges_follow_semver_through_a_lockfile() {
    let events = json!([{"introduced": "1.0.0-beta.2"}, {"fixed": "1.10.0"}]);
    let project = Project::with_update("", "");
    project.write(
        "osv/a.json",
        record("TEST-1", "npm", "sums", events).to_string(),
    );
    let inside = ["1.0.0", "1.0.0-beta.11", "1.0.0-rc", "1.10.0-0", "1.9.0"];
    let all = inside
        .iter()
        .chain(&["1.0.0-beta", "1.0.0-3", "1.10.0+5"])
        .enumerate();
    let entries = all.map(|(n, it)| {
        (
            format!("node_modules/p{n}/node_modules/sums"),
            json!({"version": it}),
        )
    });
    project.write(
        "new/package-lock.json",
        json!({"packages": Value::from_iter(entries)}).to_string(),
    );
    assert_eq!(affected(&project.compare(FLAGS)), inside);
}

#[test]
fn malware_and_high_ratings_hold_and_lesser_ones_are_notes() {
    let scored = |vector: &str| {
        with(
            flaw("TEST-1"),
            "severity",
            json!([{"type": "CVSS", "score": vector}]),
        )
    };
    let unrated = |id| with(flaw(id), "severity", Value::Null);
    let specific = |value| with(unrated("TEST-1"), "database_specific", value);
    for (record, severity) in [
        (
            scored("CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:H/VI:H/VA:H/SC:N/SI:N/SA:N"),
            "critical",
        ),
        (
            scored("CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:L/VI:N/VA:N/SC:N/SI:N/SA:N"),
            "info",
        ),
        (
            scored("CVSS:3.0/AV:N/AC:H/PR:N/UI:N/S:U/C:H/I:N/A:N"),
            "info",
        ),
        (scored("AV:N/AC:L/Au:N/C:P/I:P/A:P"), "high"),
        (specific(json!({"severity": "HIGH"})), "high"),
        (specific(json!({"severity": "MODERATE"})), "info"),
        (specific(json!({"cwe_ids": ["CWE-506"]})), "critical"),
        (unrated("MAL-0000-1"), "critical"),
        (unrated("TEST-1"), "info"),
    ] {
        let report = bump("1.0", "1.2", std::slice::from_ref(&record)).compare(FLAGS);
        let finding = report.finding(&format!(
            "pkg.advisory:ledgerlib@1.2 {}",
            record["id"].as_str().unwrap()
        ));
        assert_eq!(finding["severity"], severity, "{record}");
        report.assert_status(if severity == "info" { "PASS" } else { "HOLD" });
    }
}

#[test]
fn aliases_are_one_advisory_and_a_later_withdrawal_ends_one() {
    let aliased = |id, aliases| with(flaw(id), "aliases", aliases);
    let withdrawn = with(flaw("TEST-9"), "withdrawn", json!("2025-02-01T00:00:00Z"));
    let records = [
        with(
            aliased("TEST-1", json!(["CVE-0-1"])),
            "severity",
            Value::Null,
        ),
        aliased("TEST-2", json!(["CVE-0-2"])),
        aliased("TEST-3", json!(["CVE-0-1", "CVE-0-2"])),
        with(withdrawn, "modified", json!("2025-02-01T00:00:00Z")),
        flaw("TEST-9"),
    ];
    assert_eq!(
        bump("1.0", "1.2", &records).compare(FLAGS).blocking(),
        ["pkg.advisory:ledgerlib@1.2 TEST-1"]
    );
}

#[test]
fn a_package_that_floats_is_held_only_if_all_of_it_is_malware() {
    let project = Project::with_update("", "");
    project.write("new/requirements.txt", "ledgerlib>=1\nledgerlip\n");
    let everything = record(
        "MAL-0000-1",
        "PyPI",
        "ledgerlip",
        json!([{"introduced": "0"}]),
    );
    let files = [flaw("TEST-1"), everything].map(|it| {
        (
            format!("{}.json", it["id"].as_str().unwrap()),
            it.to_string(),
        )
    });
    project.write("all.zip", zip_of(&files));
    let report = project.compare("--static --advisories all.zip");
    assert_eq!(affected(&report), ["*"]);
    assert!(
        report.0["warnings"]
            .to_string()
            .contains("no exact version")
    );
}

#[test]
fn a_feed_that_cannot_be_read_is_never_taken_as_clean() {
    let project = bump("1.0", "1.1", &[flaw("TEST-1")]);
    project
        .write("empty/README", "")
        .write("cut.zip", "PK")
        .write("mixed/a.json", "{\"id\": ");
    project.write("mixed/b.json", flaw("TEST-1").to_string());
    project.write(
        "other/a.json",
        record("TEST-1", "npm", "sums", json!([])).to_string(),
    );
    let failing = serve(|_, _, _| (503, Vec::new()));
    let short = serve(|_, _, _| (200, br#"{"results": []}"#.into()));
    let endless = serve(|_, _, _| {
        (
            200,
            br#"{"results": [{"next_page_token": "a"}, {"next_page_token": "a"}]}"#.into(),
        )
    });
    for (feed, cause) in [
        ("missing", "No such file"),
        ("empty", "holds no record"),
        ("cut.zip", "no whole zip"),
        ("mixed", "a.json"),
        ("other", "no record for PyPI"),
        (&failing, "503"),
        (&short, "did not answer every query"),
        (&endless, "100 pages"),
    ] {
        let report = project.compare(&format!("--static --advisories {feed}"));
        report.assert_status("INCONCLUSIVE");
        assert!(
            report.0["reasons"].to_string().contains(cause),
            "{}",
            report.0["reasons"]
        );
    }
}

#[test]
fn the_api_is_followed_through_every_page() {
    let address = serve(|_, path, body| {
        let page = |query: &Value| match (query["version"].as_str(), query["page_token"].as_str()) {
            _ if query["package"] != json!({"ecosystem": "PyPI", "name": "ledgerlib"}) => {
                Value::Null
            }
            (Some("1.2"), None) => {
                json!({"vulns": [{"id": "TEST-1"}], "next_page_token": "second"})
            }
            (Some("1.2"), Some("second")) => json!({"next_page_token": "third"}),
            (Some("1.2"), Some("third")) => json!({"vulns": [{"id": "TEST-2"}]}),
            _ => json!({}),
        };
        let answer = match path {
            "/v1/vulns/TEST-1" => with(flaw("TEST-1"), "withdrawn", json!("2025-02-01T00:00:00Z")),
            "/v1/vulns/TEST-2" => flaw("TEST-2"),
            "/v1/querybatch" => {
                let asked: Value = serde_json::from_slice(body).unwrap();
                json!({"results": Value::from_iter(asked["queries"].as_array().unwrap().iter().map(page))})
            }
            _ => return (404, Vec::new()),
        };
        (200, answer.to_string().into())
    });
    let report = bump("1.0", "1.2", &[]).compare(&format!("--static --advisories {address}"));
    assert_eq!(report.blocking(), ["pkg.advisory:ledgerlib@1.2 TEST-2"]);
}

#[test]
fn verify_looks_up_what_is_pinned() {
    let project = Project::new();
    project
        .skill(INSTALLED, "")
        .write(&format!("{INSTALLED}/requirements.txt"), "ledgerlib==1.2\n");
    project.gate("pin --all", 0);
    project.gate("verify", 0);
    assert!(
        project
            .gate("verify --advisories osv", 3)
            .stdout
            .contains("could not be read")
    );
    project.write("osv/a.json", flaw("TEST-1").to_string());
    assert!(
        project
            .gate("verify --advisories osv", 2)
            .stdout
            .contains("ledgerlib@1.2 TEST-1")
    );
    let answer: Value =
        serde_json::from_str(&project.gate("verify --advisories osv --json", 2).stdout).unwrap();
    assert_eq!(answer["status"], "ADVISORY");
    assert_eq!(answer["skills"][0]["advisories"][0]["severity"], "high");

    project
        .skill("new", "")
        .write("new/requirements.txt", "ledgerlib==1.4\n");
    project.gate("accept --new new --name total --static --advisories osv", 0);
    project.gate("sync", 0);
    project.gate("verify --advisories osv", 0);

    project.write("new/requirements.txt", "ledgerlib==1.3\n");
    let held = project.report(&format!("compare --old {INSTALLED} --new new {FLAGS}"));
    let id = held.finding("pkg.advisory:ledgerlib@1.3 TEST-1")["id"]
        .as_str()
        .unwrap();
    project.gate(&format!("accept --new new --name total {FLAGS}"), 2);
    project.gate(
        &format!("accept --new new --name total {FLAGS} --approve {id} --reason unreachable"),
        0,
    );
    project.gate("sync", 0);
    assert!(
        project
            .gate("verify --advisories osv", 0)
            .stdout
            .contains("a note")
    );
}
