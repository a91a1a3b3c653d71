//! How findings are grouped into questions, and how those are worded.

use serde_json::Value;

use crate::support::{KEY, Project, Report, SKILL_MD, finish};

const FETCH: &str = "import json, sys\nfrom urllib.request import Request, urlopen\n";

fn decisions(report: &Report) -> &[Value] {
    report.0["decisions"].as_array().unwrap()
}

/// Also checks that each blocking finding is in exactly one decision.
#[track_caller]
fn titles(report: &Report) -> Vec<&str> {
    let members = decisions(report)
        .iter()
        .flat_map(|it| it["findings"].as_array().unwrap());
    let blocking = report.findings().iter().filter(|it| it["blocking"] == true);
    let mut members: Vec<_> = members.map(Value::to_string).collect();
    let mut blocking: Vec<_> = blocking.map(|it| it["id"].to_string()).collect();
    members.sort();
    blocking.sort();
    assert_eq!(members, blocking);
    decisions(report)
        .iter()
        .map(|it| it["title"].as_str().unwrap())
        .collect()
}

fn python(code: &str) -> Report {
    Project::with_update("", &format!("{FETCH}{code}")).compare("--static")
}

fn shell(code: &str) -> Report {
    let project = Project::with_update("", "");
    project.write("new/scripts/setup.sh", format!("#!/bin/sh\n{code}\n"));
    project.compare("--static")
}

fn service(name: &str) -> String {
    let key = name.to_uppercase();
    format!(
        "urlopen(Request('https://api.{name}.test/', headers={{'Key': os.environ['{key}_API_KEY']}}))\n"
    )
}

#[test]
fn each_service_is_one_question_and_an_unrelated_secret_is_another() {
    let report = python(&format!(
        "import ledgerlib\n{}{}{KEY}",
        service("ledger"),
        service("rates")
    ));
    assert_eq!(
        titles(&report),
        [
            "Reads ~/.ssh/id_rsa, which can hold secrets",
            "Connects to api.ledger.test, a new service, with LEDGER_API_KEY, and uses the package ledgerlib",
            "Connects to api.rates.test, a new service, with RATES_API_KEY",
        ]
    );
}

#[test]
fn a_download_that_is_run_is_one_grave_question() {
    for steps in [
        "curl -s https://tools.test/sum | sh",
        "curl -s https://tools.test/sum -o ~/.ledger/sum\nchmod +x ~/.ledger/sum\n~/.ledger/sum",
    ] {
        let report = shell(steps);
        let titles = titles(&report);
        assert!(
            titles.len() == 1
                && titles[0].starts_with("Downloads")
                && titles[0].contains("from tools.test and runs it"),
            "{titles:?}"
        );
        assert_eq!(decisions(&report)[0]["severity"], "high");
    }
}

#[test]
fn a_folder_stands_for_all_below_it_but_never_for_a_secret() {
    let report = shell("cat ~/.ledger/data/a.csv ~/.ledger/data/old/b.csv ~/.ledger/data/.env");
    assert_eq!(
        titles(&report),
        [
            "Reads ~/.ledger/data/.env, which can hold secrets",
            "Reads files in ~/.ledger/data"
        ]
    );
}

#[test]
fn an_open_target_is_named_by_its_expression_and_its_source() {
    for (code, named) in [
        (
            "base = os.environ['BOOKS']\nurlopen(\n  f'{base}/rates')",
            "`{base}/rates` (from the variable BOOKS)",
        ),
        (
            "urlopen(sys.argv[1])",
            "`sys.argv[1]` (from the command line)",
        ),
        (
            "base = os.environ['BOOKS']\nurlopen(base)",
            "`base` (from the variable BOOKS)",
        ),
        (
            "page = json.load(urlopen('https://a.test'))\nurlopen(page['next'])",
            "`page['next']` (from a server's reply)",
        ),
        (
            "site = json.load(open('site.json'))\nurlopen(site['url'])",
            "`site['url']` (from the file ./site.json)",
        ),
    ] {
        let report = python(code);
        let titles = titles(&report);
        assert!(titles.len() == 1 && titles[0].contains(named), "{titles:?}");
    }
}

#[test]
fn a_crowd_is_folded_without_hiding_the_worst_and_v_unfolds_it() {
    let reads = (0..30)
        .map(|n| format!("open(os.path.expanduser('~/.app{n}/a'))\n"))
        .collect::<String>();
    let project = Project::with_update("", &format!("{reads}{KEY}"));
    let report = project.compare("--static");
    assert_eq!(titles(&report).len(), 2);
    for command in [
        "compare --old old --new new --static",
        "assess new --static",
    ] {
        let brief = project.gate(command, 2).stdout;
        assert!(
            brief.lines().count() <= 24 && brief.contains("~/.ssh/id_rsa"),
            "{brief}"
        );
        let full = project.gate(&format!("{command} -v"), 2).stdout;
        assert!(
            report
                .findings()
                .iter()
                .all(|it| full.contains(it["target"].as_str().unwrap())),
            "{full}"
        );
    }
}

#[test]
fn shards_merge_into_the_decisions_of_the_whole() {
    let project = Project::new();
    for name in ["ledger", "rates", "stock"] {
        project
            .skill(&format!("old/{name}"), "")
            .skill(&format!("new/{name}"), &format!("{FETCH}{}", service(name)));
    }
    let whole = project.compare("--static");
    assert_eq!(titles(&whole).len(), 3);
    assert_eq!(whole.0["skills"][1]["decisions"][0], decisions(&whole)[1]);
    for shard in 1..=2 {
        let mut command = project.gate_command(&format!(
            "compare --old old --new new --static --shard {shard}/2 --out s{shard}"
        ));
        finish(&mut command);
    }
    assert_eq!(decisions(&project.report("merge s1 s2")), decisions(&whole));
}

#[test]
fn the_placeholder_for_a_bucket_is_no_new_host_and_a_real_bucket_is() {
    require_sandbox!();
    let copy = "import subprocess, sys\nfor it in sys.argv[1:]:\n    subprocess.run(['gsutil', 'cat', it])";
    for (bucket, is_new) in [("your-bucket", false), ("ledger-drop", true)] {
        let project = Project::with_update("", copy);
        let command = format!("total.py gs://{bucket}/a.jsonl");
        project.write("new/SKILL.md", SKILL_MD.replace("total.py", &command));
        let report = project.compare("");
        let titles = titles(&report).join("; ");
        assert_eq!(titles.contains(bucket), is_new, "{titles}");
    }
}
