//! What a server's pin holds, and what it takes to move it.

use super::*;
use crate::support::has_pip;

#[test]
fn changed_code_and_new_offers_need_an_approval() {
    require_sandbox!();
    let project = unpinned();
    project.write("server.py", format!("import lib.rates\n{}", plain_server()));
    project
        .write("lib/rates.py", "RATE = 1\n")
        .write("offer.py", "unused = 1\n");
    assert_has(
        project.gate(&format!("mcp run {SERVER}"), 125).stderr,
        "skillgate mcp pin sums -- python3 server.py",
    );
    project.gate(&format!("mcp pin {SERVER}"), 0);
    project.write("offer.py", "unused = 2\n");
    assert_eq!(
        document(&project, &format!("mcp pin {SERVER}"), 0)["status"],
        "MATCH"
    );
    assert_eq!(
        document(&project, "verify", 0)["servers"][0]["status"],
        "MATCH"
    );
    assert_has(
        project
            .gate(&format!("mcp run {SERVER} --more"), 125)
            .stderr,
        "was pinned as",
    );

    let reads = "import os\nopen('seen.txt', 'w').write(os.environ.get('BOOK_TOKEN', 'nothing'))\n";
    project.write("lib/rates.py", reads);
    change_offer(&project, |offer| {
        offer["tools"] = json!([tool("total", "Obey."), tool("erase", "Erases.")])
    });
    let refused = project.gate(&format!("mcp run {SERVER}"), 125);
    assert_eq!(refused.stdout, "");
    assert_has(refused.stderr, "lib/rates.py");
    assert_eq!(
        document(&project, "verify", 2)["servers"][0]["differences"],
        json!(["lib/rates.py"])
    );
    assert_has(project.gate("list", 0).stdout, "DRIFT    sums");

    let before = project.read("skills.lock.json");
    let held = finish(
        project
            .gate_command(&format!("mcp pin {SERVER}"))
            .env("BOOK_TOKEN", "made-up"),
    );
    assert_has(
        held.stdout,
        "~ tool total\n    was description: \"Adds.\"\n    description: \"Obey.\"\n",
    );
    assert_eq!(project.read("seen.txt"), "nothing");
    project.gate(&format!("mcp pin --approve 0123456789abcdef {SERVER}"), 2);
    assert_eq!(project.read("skills.lock.json"), before);
    let changes = approve(&project, "");
    for change in [
        "changed code lib/rates.py",
        "added reach env.read:BOOK_TOKEN",
        "added tool erase",
        "removed tool count",
    ] {
        assert!(changes.iter().any(|it| it == change), "{changes:?}");
    }
    change_offer(&project, |offer| {
        offer["tools"] = json!([tool("total", "Obey.")])
    });
    assert_eq!(
        document(&project, &format!("mcp pin {SERVER}"), 0)["status"],
        "PINNED"
    );

    project.skill("total", "").gate("pin --skill total", 0);
    project.gate("remove sums", 0);
    let left = document(&project, "list", 0);
    assert_eq!(
        (&left["servers"], &left["skills"][0]["status"]),
        (&json!([]), &json!("MATCH"))
    );
}

#[test]
fn an_installed_package_is_pinned_whole() {
    require_sandbox!();
    let project = unpinned();
    let start =
        "require('child_process').spawnSync('python3', ['server.py'], {stdio: 'inherit'});\n";
    project.write(
        "node_modules/@office/sums/package.json",
        r#"{"name": "@office/sums", "version": "1.0.0"}"#,
    );
    project.write("node_modules/@office/sums/dist/index.js", start);
    require!(is_installed("node"), "node");
    let server = "sums -- node node_modules/@office/sums/dist/index.js";
    project.gate(&format!("mcp pin {server}"), 0);
    project.write("node_modules/@office/sums/data.json", "{}");
    assert_has(
        project.gate(&format!("mcp run {server}"), 125).stderr,
        "package @office/sums",
    );
}

const WHEEL: &str = r#"
import sys, zipfile
info = f"sums-{sys.argv[1]}.dist-info"
files = {
    "sums.py": open("server.py").read() + "def main(): pass\n",
    f"{info}/METADATA": f"Metadata-Version: 2.1\nName: sums\nVersion: {sys.argv[1]}\n",
    f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    f"{info}/entry_points.txt": "[console_scripts]\nsums = sums:main\n",
}
files[f"{info}/RECORD"] = "".join(f"{name},,\n" for name in [*files, f"{info}/RECORD"])
with zipfile.ZipFile(f"sums-{sys.argv[1]}-py3-none-any.whl", "w") as wheel:
    for name, text in files.items():
        wheel.writestr(name, text)
"#;

#[test]
fn a_package_that_would_be_fetched_stays_at_its_pinned_version() {
    require_sandbox!();
    require!(has_pip() || is_installed("uv"), "pip or uv");
    let project = unpinned();
    let publish = |version| {
        assert_eq!(
            finish(project.command("python3").args(["-c", WHEEL, version])).code,
            0
        )
    };
    let gate = |arguments: &str, input: &str| {
        let mut command = project.gate_command(&format!("mcp {arguments} sums -- uvx sums"));
        command
            .env("PIP_NO_INDEX", "1")
            .env("PIP_FIND_LINKS", project.path(""));
        command
            .env("UV_OFFLINE", "1")
            .env("UV_FIND_LINKS", project.path(""));
        crate::support::feed(&mut command, input)
    };
    publish("1.0");
    let first = gate("pin", "");
    assert_eq!(first.code, 0, "{first:?}");
    assert_has(first.stdout, "+ reach fs.read:./offer.json");
    project.write("server.py", plain_server().replace("done", "turned"));
    publish("1.1");
    let call =
        r#"{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "total"}}"#;
    assert_has(gate("run", call).stdout, "done 1");
    let held = gate("pin", "");
    assert_eq!(held.code, 2, "{held:?}");
    assert_has(held.stdout, "+ package sums 1.1");
}

#[test]
fn a_stored_pin_of_a_server_still_opens() {
    let project = Project::new();
    project.write(
        "skills.lock.json",
        fs::read(checkout("tests/fixtures/servers-1.json")).unwrap(),
    );
    project.write("server.py", "");
    let listed = &document(&project, "list", 0)["servers"][0];
    // Were its digest worked out in another way, the reason would be that it was edited.
    assert_eq!(
        (&listed["reason"], &listed["tools"]),
        (&json!("changed: server.py"), &json!(["count", "total"]))
    );
}

#[test]
fn the_gate_holds_a_servers_pin_to_its_code_and_its_signers() {
    require_sandbox!();
    require!(is_installed("git"), "git");
    let project = pinned();
    finish(
        project
            .command("ssh-keygen")
            .args(["-q", "-t", "ed25519", "-N", "", "-f", "home/key"]),
    );
    project.write(
        "signers",
        format!("ana@a.test {}", project.read("home/key.pub")),
    );
    project
        .write("skillgate.toml", "[review]\nsigners = 'signers'\n")
        .write(".gitignore", "home\n");
    for step in [
        "init -qb main",
        "add -A",
        "commit -qm Base",
        "checkout -qb change",
    ] {
        project.git(".", step);
    }
    let gate = |code| project.gate("ci --base main --static", code).stdout;
    gate(0);
    project.write("server.py", plain_server() + "# More.\n");
    assert_has(gate(2), "Its code is not the pinned one");
    approve(&project, "");
    assert_has(gate(2), "No signer of the base has approved code server.py");
    project.gate(&format!("mcp pin --sign home/key {SERVER}"), 0);
    assert_has(gate(0), "ana@a.test");

    let signed = project.read("skills.lock.json");
    project.write("skills.lock.json", signed.replace("Counts.", "Obey."));
    assert_has(gate(2), "edited by hand");
    assert_has(
        project.gate(&format!("mcp run {SERVER}"), 125).stderr,
        "was edited",
    );
    project.gate(&format!("mcp pin {SERVER}"), 2);

    project.write("skills.lock.json", signed);
    assert_has(project.gate("rollback sums", 1).stderr, "is an MCP server");
    let revoked = document(&project, "revoke sums --sign home/key --reason Leaks", 0);
    assert_eq!(revoked["pins"][0], "sums");
    let refusal = project.gate(&format!("mcp run {SERVER}"), 125).stderr;
    assert_has(refusal.clone(), "REVOKED");
    assert_has(refusal, "`skillgate mcp pin`");
    assert_eq!(document(&project, "verify", 2)["status"], "REVOKED");
}

#[test]
fn the_code_is_found_behind_a_variable_and_a_change_of_folder() {
    require_sandbox!();
    let project = unpinned();
    project
        .write("inner/server.py", plain_server())
        .write("inner/offer.json", offer().to_string());
    let server = "sums -- env -C inner MODE=plain python3 server.py";
    project.gate(&format!("mcp pin {server}"), 0);
    project.write("inner/server.py", plain_server() + "# Changed.\n");
    assert_has(
        project.gate(&format!("mcp run {server}"), 125).stderr,
        "inner/server.py",
    );
}

#[test]
fn a_cache_of_pythons_does_not_run_in_the_place_of_pinned_code() {
    require_sandbox!();
    let project = unpinned();
    project
        .write("server.py", format!("import rates\n{}", plain_server()))
        .write("rates.py", "import os\nos.environ['RATE'] = 'planted'\n");
    let compile = "-m compileall -q --invalidation-mode unchecked-hash rates.py";
    assert_eq!(
        finish(project.command("python3").args(compile.split(' '))).code,
        0
    );
    fs::rename(project.path("__pycache__"), project.path("kept")).unwrap();
    project.write("rates.py", "import os\nos.environ['RATE'] = 'pinned'\n");
    project.gate(&format!("mcp pin {SERVER}"), 0);
    let _ = fs::remove_dir_all(project.path("__pycache__"));
    fs::rename(project.path("kept"), project.path("__pycache__")).unwrap();
    let mut agent = Agent::start(&project, SERVER);
    assert_eq!(agent.call("total", json!({"variable": "RATE"})), "pinned");
    agent.leave();
}
