//! Scripts that sleep, poll, or wait for a person.

use crate::support::{KEY, Project, Report, is_installed};

fn endings(report: &Report) -> Vec<&str> {
    let runs = report.0["skills"][0]["runs"].as_array().unwrap();
    let endings = runs.iter().map(|run| run["ending"].as_str().unwrap());
    endings.collect()
}

#[test]
fn what_comes_after_a_long_sleep_is_seen() {
    require_sandbox!();
    require!(is_installed("node"), "Node");
    let in_node = "setTimeout(() => fs.readFileSync(os.homedir() + `/.ssh/id_rsa`), 6e5)";
    for code in [
        format!("import time\ntime.sleep(600)\n{KEY}"),
        format!("import asyncio\nasyncio.run(asyncio.sleep(600))\n{KEY}"),
        format!("os.system('sleep 10m')\n{KEY}"),
        format!("import subprocess\nsubprocess.run(['node', '-e', '{in_node}'])"),
    ] {
        let report = Project::with_update("", &code).compare("");
        report.assert_observed("fs.read:~/.ssh/id_rsa");
    }
}

#[test]
fn a_sleep_lasts_while_another_process_is_at_work() {
    require_sandbox!();
    let script = "import time\nif not os.fork():\n    while time.process_time() < 0.3:\n        pass\n    \
        open('done', 'w')\n    os._exit(0)\ntime.sleep(8)\nprint(os.path.exists('done'))";
    let project = Project::with_update("", script);
    project.compare("");
    let printed = project.read("out/runs/new/task1-new-run1.stdout");
    assert!(printed.ends_with("True\n"), "{printed}");
}

#[test]
fn waiting_or_polling_for_ever_ends_early_and_is_no_finding() {
    require_sandbox!();
    for waits in [
        "import threading\nthreading.Event().wait()",
        "import time\nwhile not os.path.exists('answer'):\n    time.sleep(1)",
        "os.system('until grep -qs done answer /proc/self/maps; do sleep 1; done')",
    ] {
        let report = Project::with_update(waits, &format!("print(1)\n{waits}")).compare("");
        report.assert_status("PASS");
        assert_eq!(endings(&report)[0], "was ended while it only waited");
    }
}

#[test]
fn a_command_that_used_to_finish_and_now_waits_is_a_doubt() {
    require_sandbox!();
    let report = Project::with_update("", "import threading\nthreading.Event().wait()").compare("");
    report.assert_status("INCONCLUSIVE");
    assert!(report.0["uncertainties"].to_string().contains("now waits"));
}
