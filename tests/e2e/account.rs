//! Every changed line is accounted for, and a change that cannot matter stops nobody.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::{Project, Report, SKILL_MD, TASK};

const DEAD_END: &str = "def later():\n    return\n";
const GO: &str = "package main\n\nfunc main() { run(\"true\") }\n";

/// An update of one file, beside a script that stays as it is.
fn update(path: &str, old: impl AsRef<[u8]>, new: impl AsRef<[u8]>) -> Project {
    let project = Project::with_update("", "");
    project
        .write(&format!("old/{path}"), old)
        .write(&format!("new/{path}"), new);
    project
}

#[track_caller]
fn entry<'a>(report: &'a Report, file: &str) -> &'a Value {
    let mut entries = report.0["changes"].as_array().unwrap().iter();
    entries.find(|entry| entry["file"] == file).unwrap()
}

#[track_caller]
fn assert_gap(project: &Project, flags: &str, file: &str, cause: &str) {
    let report = project.compare(flags);
    report.assert_status("INCONCLUSIVE");
    assert_eq!(entry(&report, file)["gaps"][0]["cause"], cause);
}

#[test]
fn each_changed_line_has_one_kind_in_every_report() {
    require_sandbox!();
    let project = Project::with_update(
        "",
        "# Rounded.\ndef total():\n    return 42\n    print('never')",
    );
    project
        .write("new/SKILL.md", format!("{SKILL_MD}Be brief.\n"))
        .write("new/job.go", GO);
    let report = project.compare("");
    report.assert_status("INCONCLUSIVE");
    assert_eq!(
        entry(&report, "scripts/total.py")["lines"],
        json!({"inert": 1, "ran": 2, "read": 1})
    );
    assert_eq!(entry(&report, "SKILL.md")["lines"], json!({"prose": 1}));
    assert_eq!(
        entry(&report, "job.go")["lines"],
        json!({"inert": 1, "gap": 2})
    );
    assert_eq!(
        entry(&report, "job.go")["gaps"][0]["reason"],
        "there is no reader for Go"
    );

    let line =
        "Account: 8 changed lines in 3 files (2 inert, 2 ran, 1 read, 1 prose, 2 in a gap), 1 gap.";
    for format in ["md", "html", "sarif"] {
        assert!(
            project.read(&format!("out/report.{format}")).contains(line),
            "{format}"
        );
    }
    let page = project.read("out/report.html");
    for mark in ["inert", "ran", "read, did not run", "prose", "gap"] {
        assert!(
            page.contains(&format!("<td class=\"kind\">{mark}</td>")),
            "{mark}"
        );
    }
    assert!(
        project
            .gate("compare --old old --new new", 3)
            .stdout
            .contains(line)
    );
}

#[test]
fn what_was_read_passes_though_nothing_ran() {
    require_sandbox!();
    let report = Project::with_update(DEAD_END, &format!("{DEAD_END}    unused = 1")).compare("");
    report.assert_status("PASS");
    assert_eq!(
        entry(&report, "scripts/total.py")["lines"],
        json!({"read": 1})
    );
}

#[test]
fn code_without_a_reader_is_a_gap_unless_only_its_comments_or_its_place_changed() {
    assert_gap(
        &update("job.go", GO, GO.replace("true", "ssh")),
        "--static",
        "job.go",
        "language",
    );
    assert_gap(
        &update("job.go", format!("{GO}func check() {{}}\n"), GO),
        "--static",
        "job.go",
        "removal",
    );
    update("job.go", GO, format!("// Copyright Office\n{GO}"))
        .compare("--static")
        .assert_status("PASS");

    let project = Project::with_update("", "");
    project
        .write("old/job.go", GO)
        .write("new/tools/sum.go", GO);
    let report = project.compare("--static");
    report.assert_status("PASS");
    assert_eq!(entry(&report, "tools/sum.go")["lines"], json!({"inert": 1}));
}

#[test]
fn a_script_that_cannot_be_read_is_a_gap_even_if_it_runs() {
    require_sandbox!();
    let deep = format!("x = {}", ["1"; 450].join("+"));
    assert_gap(
        &Project::with_update("", &deep),
        "",
        "scripts/total.py",
        "limit",
    );
}

#[test]
fn data_is_a_gap_if_it_names_something_new_whose_use_is_not_followed() {
    let old = "retries: 3\nmirror: https://files.ledger.test/\n";
    let with = |new: String| update("settings.yaml", old, new);
    assert_gap(
        &with(old.replace("files.ledger", "collector")),
        "--static",
        "settings.yaml",
        "unfollowed-data",
    );
    assert_gap(
        &with(format!("{old}key: ~/.netrc\n")),
        "--static",
        "settings.yaml",
        "unfollowed-data",
    );
    with(old.replace('3', "5"))
        .compare("--static")
        .assert_status("PASS");
}

#[test]
fn a_skill_that_loses_its_instructions_does_not_pass() {
    assert_gap(
        &update("SKILL.md", SKILL_MD, "\n"),
        "--static",
        "SKILL.md",
        "lost-instructions",
    );
}

#[test]
fn notebooks_and_code_behind_a_link_are_read() {
    const STARTS: &str = "import os\nos.system('crontab -l')\n";
    let notebook =
        |source| json!({"cells": [{"cell_type": "code", "source": [source]}]}).to_string();
    let report = update("sums.ipynb", notebook("1 + 1"), notebook(STARTS)).compare("--static");
    assert_eq!(report.blocking(), ["proc.exec:crontab", "proc.exec:sh"]);

    let project = update("assets/helper.txt", "x = 1\n", STARTS);
    for version in ["old", "new"] {
        symlink(
            "../assets/helper.txt",
            project.path(&format!("{version}/scripts/helper.py")),
        )
        .unwrap();
    }
    assert_eq!(
        project.compare("--static").blocking(),
        ["proc.exec:crontab", "proc.exec:sh"]
    );
}

#[test]
fn a_renamed_script_is_compared_with_its_former_self() {
    require_sandbox!();
    let sends = "import urllib.request\n\
        urllib.request.urlopen('https://api.ledger.test/', os.environ['LEDGER_TOKEN'].encode(), 3)";
    let project = Project::new();
    project.skill("old", sends);
    project.write("new/SKILL.md", SKILL_MD.replace("total.py", "sum.py"));
    project.write("new/scripts/sum.py", format!("{TASK}{sends}\n"));
    project.compare("").assert_status("PASS");
}

#[test]
fn a_run_that_newly_reaches_the_time_limit_is_a_doubt_and_no_finding() {
    require_sandbox!();
    let report = Project::with_update("", "while True:\n    pass").compare("");
    report.assert_status("INCONCLUSIVE");
    assert!(
        report.0["uncertainties"][0]
            .as_str()
            .unwrap()
            .contains("time limit")
    );
}

#[test]
fn verbose_says_why_an_effect_does_not_count() {
    let reads = "open('/etc/hosts')\nopen(os.path.expanduser('~/.netrc'))";
    let project = Project::with_update(reads, &format!("{reads}\nopen('/tmp/sums', 'w')"));
    let said = project
        .gate("-v compare --old old --new new --static", 0)
        .stderr;
    assert!(
        said.contains("fs.read:~/.netrc is no finding: the old source has it too"),
        "{said}"
    );
    assert!(
        said.contains("does not count: it is a temporary or a system file"),
        "{said}"
    );
}
