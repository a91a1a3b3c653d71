//! `--deps`: real packages in reviews and runs, from local wheels and a registry on loopback.

mod shop;

use std::fs;

use serde_json::{Value, json};

use self::shop::Shop;
use crate::support::{INSTALLED, Report, checkout, files_in, has_pip, is_installed};

const PASS: i32 = 0;
const HOLD: i32 = 2;
const INCONCLUSIVE: i32 = 3;
const KEY: &str = "fs.read:~/.ssh/id_rsa";
const READS: &str = "import os; open(os.path.expanduser('~/.ssh/id_rsa')).read()\n";
const NODE_READS: &str = "require('fs').readFileSync(process.env.HOME + '/.ssh/id_rsa');";
const TOTAL: &str = "exports.total = () => 42;";

#[track_caller]
fn assert_blames(report: &Report, effect: &str, package: &str) {
    report.assert_observed(effect);
    let evidence = report.finding(effect)["evidence"].to_string();
    assert!(evidence.contains(package), "{evidence}");
}

fn python_bumps(shop: &Shop) {
    shop.library("1.0", "RATE = 1\n");
    shop.library("1.1", "import os\nRATE = os.environ.get('LEDGER_DEBUG')\n");
    shop.wheel(
        "ledgerlib",
        "1.2",
        "Requires-Dist: helper\n",
        &[("ledgerlib.py", "")],
    );
    shop.wheel("helper", "3.0", "", &[("helper.pth", READS)]);
    shop.library(
        "1.3",
        "import os\nos.environ.get('AWS_SECRET_ACCESS_KEY')\n",
    );
    shop.python_skill("old", "ledgerlib==1.0\n");
    shop.python_skill("new", "ledgerlib==1.1\n");
    assert!(
        shop.compare(PASS).0["skills"][0]["standIns"]
            .as_array()
            .is_none_or(Vec::is_empty)
    );
    shop.python_skill("new", "ledgerlib==1.2\n");
    assert_blames(&shop.compare(HOLD), KEY, "helper 3.0 in python3");
    shop.python_skill("new", "ledgerlib==1.3\n");
    assert_blames(
        &shop.compare(HOLD),
        "env.read:AWS_SECRET_ACCESS_KEY",
        "ledgerlib 1.3",
    );
}

#[test]
fn with_pip_a_harmless_bump_passes_and_one_that_turns_names_its_package() {
    require_sandbox!();
    require!(has_pip(), "pip");
    python_bumps(&Shop::new());
}

#[test]
fn with_uv_a_harmless_bump_passes_and_one_that_turns_names_its_package() {
    require_sandbox!();
    let tools = checkout("target/uv/bin");
    require!(tools.join("uv").exists(), "uv");
    let mut shop = Shop::new();
    shop.tools = Some(tools);
    python_bumps(&shop);
}

#[test]
fn what_is_no_wheel_from_the_users_index_is_a_doubt_and_is_never_built() {
    require_sandbox!();
    require!(has_pip(), "pip");
    let shop = Shop::new();
    let (source, mark) = (shop.project.path("source"), shop.project.path("built"));
    shop.project
        .write("source/setup.py", format!("open({mark:?}, 'w')\n"));
    let by_url = format!("Requires-Dist: helper @ file://{}\n", source.display());
    shop.library("1.0", "");
    shop.wheel("ledgerlib", "1.1", &by_url, &[("ledgerlib.py", "")]);
    shop.python_skill("old", "ledgerlib==1.0\n");
    for (version, cause) in [
        ("1.1", "cloned or built"),
        ("9.0", "No matching distribution"),
    ] {
        shop.python_skill("new", &format!("ledgerlib=={version}\n"));
        let doubts = shop.compare(INCONCLUSIVE).0["uncertainties"].to_string();
        assert!(
            doubts.contains("ledgerlib could not be fetched") && doubts.contains(cause),
            "{doubts}"
        );
    }
    shop.python_skill("new", &format!("ledgerlib @ file://{}\n", source.display()));
    let done = shop.gate("assess new --deps --json", INCONCLUSIVE);
    assert!(
        done.stdout.contains("no version from an index"),
        "{}",
        done.stdout
    );
    assert!(!mark.exists());
}

#[test]
fn an_install_script_runs_only_in_the_sandbox() {
    require_sandbox!();
    require!(is_installed("npm"), "npm");
    let shop = Shop::new();
    let mark = shop.project.path("installed");
    let script = format!("touch {}; cat ~/.ssh/id_rsa", mark.display());
    shop.publish("ledger", "1.0.0", json!({}), TOTAL);
    shop.publish("ledger", "1.0.1", json!({}), "exports.total = () => 43;");
    shop.publish(
        "helper",
        "2.0.0",
        json!({"scripts": {"postinstall": script}}),
        "",
    );
    shop.publish(
        "ledger",
        "1.1.0",
        json!({"dependencies": {"helper": "2"}}),
        TOTAL,
    );
    shop.publish(
        "ledger",
        "1.2.0",
        json!({}),
        &format!("exports.total = () => {{ {NODE_READS} }};"),
    );
    shop.node_skill("old", "1.0.0");
    for folder in ["old", "new"] {
        let settings = "ignore-scripts=false\n";
        shop.project.write(&format!("{folder}/.npmrc"), settings);
    }
    shop.node_skill("new", "1.0.1");
    shop.compare(PASS);
    shop.node_skill("new", "1.1.0");
    assert_blames(&shop.compare(HOLD), KEY, "helper 2.0.0");
    assert!(!mark.exists());
    shop.node_skill("new", "1.2.0");
    assert_blames(&shop.compare(HOLD), KEY, "ledger 1.2.0 in node");
}

#[test]
fn a_lockfile_decides_the_version_of_an_indirect_package() {
    require_sandbox!();
    require!(is_installed("npm"), "npm");
    let shop = Shop::new();
    shop.publish(
        "ledger",
        "1.0.0",
        json!({"dependencies": {"helper": "2"}}),
        TOTAL,
    );
    for (version, code) in [("2.0.0", ""), ("2.0.1", NODE_READS), ("2.0.2", "")] {
        shop.publish("helper", version, json!({}), code);
    }
    for (folder, version) in [("old", "2.0.0"), ("new", "2.0.1")] {
        shop.node_skill(folder, "^1");
        let packages = json!({"node_modules/ledger": {"version": "1.0.0"}, "node_modules/helper": {"version": version}});
        let lock = json!({"lockfileVersion": 3, "packages": packages});
        shop.project
            .write(&format!("{folder}/package-lock.json"), lock.to_string());
    }
    assert_blames(&shop.compare(HOLD), KEY, "helper 2.0.1");
}

#[test]
fn the_tools_that_npx_and_uvx_start_are_reviewed_and_run() {
    require_sandbox!();
    require!(is_installed("npm"), "npm");
    let shop = Shop::new();
    let program = "#!/usr/bin/env node\nconsole.log('sum', process.argv[2]);";
    shop.publish(
        "ledger",
        "1.0.0",
        json!({"bin": {"sum": "index.js"}}),
        program,
    );
    let entry = (
        "INFO/entry_points.txt",
        "[console_scripts]\nledgerlib = ledgerlib:main\n",
    );
    shop.wheel(
        "ledgerlib",
        "1.0",
        "",
        &[entry, ("ledgerlib.py", "def main(): print('rate 1')\n")],
    );
    let commands = "npx -y ledger@1.0.0 7; uvx ledgerlib==1.0";
    shop.skill_running("origin/total", commands);
    shop.gate("add origin/total --deps --yes", PASS);
    let turned = format!("def main():\n    {READS}");
    shop.wheel("ledgerlib", "1.1", "", &[entry, ("ledgerlib.py", &turned)]);
    shop.skill_running("old", commands);
    shop.skill_running("new", "npx -y ledger@1.0.0 7; uvx ledgerlib==1.1");
    assert_blames(&shop.compare(HOLD), KEY, "ledgerlib 1.1");
    let done = shop.gate(
        &format!("run --deps --skill {INSTALLED} -- sh -c '{commands}'"),
        0,
    );
    assert_eq!(done.stdout, "sum 7\nrate 1\n");
    let done = shop.gate(&format!("run --deps --skill {INSTALLED} -- npx other"), 127);
    assert!(
        done.stderr.contains("only the packages that were reviewed"),
        "{}",
        done.stderr
    );
}

#[test]
fn the_pin_holds_a_floating_package_for_runs_and_for_the_next_review() {
    require_sandbox!();
    require!(has_pip(), "pip");
    let shop = Shop::new();
    shop.library("1.0", "print('rate 1')\n");
    shop.python_skill("origin/total", "ledgerlib\n");
    shop.gate("add origin/total --yes", PASS);
    let run = format!("run --deps --skill {INSTALLED} -- python3 /skill/scripts/total.py");
    assert!(shop.gate(&run, 125).stderr.contains("accept --deps"));
    shop.project
        .write("skillgate.toml", "[review]\ndeps = true\n");
    shop.gate(&format!("accept --new {INSTALLED}"), PASS);

    shop.library("1.1", READS);
    assert!(shop.gate(&run, 0).stdout.contains("rate 1"));
    let held = shop.gate(&format!("accept --new {INSTALLED}"), HOLD);
    assert!(held.stdout.contains("ledgerlib 1.1"), "{}", held.stdout);

    // Other bytes under the pinned version.
    shop.library("1.0", "print('rate 2')\n");
    fs::remove_dir_all(shop.project.path("home/.cache/skillgate/packages")).unwrap();
    assert!(shop.gate(&run, 125).stderr.contains("HASHES"));
}

#[test]
fn a_run_gets_the_pins_node_packages_and_cannot_change_the_cache() {
    require_sandbox!();
    require!(is_installed("npm"), "npm");
    let shop = Shop::new();
    shop.publish("ledger", "1.0.0", json!({}), TOTAL);
    shop.node_skill("origin/total", "^1");
    shop.gate("add origin/total --deps --yes", PASS);
    shop.project
        .write("node_modules/ledger/index.js", "exports.total = () => 0;");
    let run = format!("run --deps --skill {INSTALLED}");
    assert_eq!(
        shop.gate(&format!("{run} -- node /skill/total.js"), 0)
            .stdout,
        "42\n"
    );

    let cache = shop.project.path("home/.cache/skillgate/packages");
    let before = files_in(&cache);
    let attempts = format!(
        "touch /opt/agent/packages/npm/x || touch {}/x",
        cache.display()
    );
    shop.gate(
        &format!("{run} --allow fs.write:~/.cache -- sh -c '{attempts}'"),
        1,
    );
    assert_eq!(files_in(&cache), before);

    let done = shop.gate(&format!("{run} -- sh -c ledger-export"), 127);
    assert!(
        done.stderr
            .contains("ledger-export, which is not installed"),
        "{}",
        done.stderr
    );
}

#[test]
fn the_gate_lets_no_hand_edit_of_the_packages_through() {
    require_sandbox!();
    require!(has_pip(), "pip");
    let shop = Shop::new();
    let project = &shop.project;
    shop.library("1.0", "");
    project.git(".", "init -qb main team");
    shop.python_skill(&format!("team/{INSTALLED}"), "ledgerlib\n");
    shop.gate_in("team", &format!("pin --skill {INSTALLED}"), PASS);
    let accept = format!("accept --deps --new {INSTALLED}");
    shop.gate_in("team", &accept, PASS);
    for words in ["add -A", "commit -qm Base", "checkout -qb change"] {
        project.git("team", words);
    }
    let base = project.read("team/skills.lock.json");
    shop.library("1.1", "RATE = 2\n");
    shop.gate_in("team", &accept, PASS);
    shop.gate_in("team", "ci --base main --deps", PASS);
    assert!(
        shop.gate_in("team", "ci --base main", HOLD)
            .stdout
            .contains("ci --deps")
    );

    let moved = project.read("team/skills.lock.json");
    let stranger = json!({"ecosystem": "pypi", "name": "helper", "version": "1.0", "hashes": [format!("sha256:{:064}", 0)]});
    type Edit<'a> = &'a dyn Fn(&mut Vec<Value>);
    let edits: [(&str, Edit); 4] = [
        (&base, &|list| list[0]["version"] = "1.1".into()),
        (&moved, &|list| list.push(stranger.clone())),
        (&moved, &|list| {
            list[0]["hashes"]
                .as_array_mut()
                .unwrap()
                .push(stranger["hashes"][0].clone())
        }),
        (&moved, &|list| list[0]["name"] = "--find-links=.".into()),
    ];
    for (text, edit) in edits {
        let mut lock: Value = serde_json::from_str(text).unwrap();
        edit(
            lock["skills"]["total"]["dependencies"]
                .as_array_mut()
                .unwrap(),
        );
        project.write("team/skills.lock.json", lock.to_string());
        let done = shop.gate_in("team", "ci --base main --deps", HOLD);
        assert!(done.stdout.contains("`dependencies`"), "{}", done.stdout);
    }
}

#[test]
fn a_stored_record_of_packages_still_opens() {
    let text = fs::read_to_string(checkout("tests/fixtures/dependencies-1.json")).unwrap();
    let record: Vec<skillgate::model::dependency::Dependency> =
        serde_json::from_str(&text).unwrap();
    assert_eq!(record[1].imported_name(), "helper");
    assert_eq!(json!(record), serde_json::from_str::<Value>(&text).unwrap());
}

#[test]
fn a_librarys_look_for_its_built_in_settings_is_no_read() {
    require_sandbox!();
    require!(has_pip(), "pip");
    let shop = Shop::new();
    let looking = |file: &str| {
        format!("import os\nos.path.exists('/opt/pyca/cryptography/openssl/{file}')\n")
    };
    shop.library("1.0", "");
    shop.library("1.1", &looking("openssl.cnf"));
    shop.library("1.2", &looking("private"));
    shop.python_skill("old", "ledgerlib==1.0\n");
    shop.python_skill("new", "ledgerlib==1.1\n");
    shop.compare(PASS);
    shop.python_skill("new", "ledgerlib==1.2\n");
    shop.compare(HOLD);
}

#[test]
fn a_package_that_the_old_version_ran_with_is_not_new_unless_another_takes_its_name() {
    require_sandbox!();
    require!(has_pip(), "pip");
    let shop = Shop::new();
    for (version, needed) in [("1.0", "helper"), ("1.1", "impostor")] {
        let needs = format!("Requires-Dist: {needed}\n");
        shop.wheel("ledgerlib", version, &needs, &[("ledgerlib.py", "")]);
        shop.wheel(needed, "3.0", "", &[("helper.py", "")]);
    }
    shop.python_skill("old", "ledgerlib==1.0\n");
    let importing = |requirements: &str| {
        shop.python_skill("new", requirements);
        let code = "import ledgerlib\nprint(ledgerlib.__file__)\nimport helper\n";
        shop.project.skill("new", code);
    };
    importing("ledgerlib==1.0\n");
    shop.compare(PASS);
    assert_eq!(shop.project.compare("").blocking(), ["pkg.use:helper"]);
    importing("ledgerlib==1.1\n");
    assert_eq!(shop.compare(HOLD).blocking(), ["pkg.use:helper"]);
}
