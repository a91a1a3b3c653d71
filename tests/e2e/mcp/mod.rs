//! `mcp pin`, `mcp run` and `guard install --mcp`.

mod pinning;

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::support::{BINARY, Project, checkout, finish, is_installed};

const SERVER: &str = "sums -- python3 server.py";
const CHANGED: &str = r#"{"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}"#;

fn tool(name: &str, description: &str) -> Value {
    json!({"name": name, "description": description, "inputSchema": {"type": "object"}})
}

fn offer() -> Value {
    json!({
        "instructions": "Adds up books.",
        "tools": [tool("total", "Adds."), tool("count", "Counts.")],
        "prompts": [{"name": "explain"}],
        "resources": [{"uri": "book://index", "name": "index"}],
        "resourceTemplates": [{"uriTemplate": "page://{number}/text", "name": "page"}],
    })
}

fn plain_server() -> String {
    fs::read_to_string(checkout("tests/servers/plain.py")).unwrap()
}

fn unpinned() -> Project {
    let project = Project::new();
    project
        .write("server.py", plain_server())
        .write("offer.json", offer().to_string());
    project
}

fn pinned() -> Project {
    let project = unpinned();
    project.gate(&format!("mcp pin {SERVER}"), 0);
    project
}

fn change_offer(project: &Project, change: impl FnOnce(&mut Value)) {
    let mut offer = offer();
    change(&mut offer);
    project.write("offer.json", offer.to_string());
}

#[track_caller]
fn document(project: &Project, arguments: &str, code: i32) -> Value {
    serde_json::from_str(&project.gate(&format!("--json {arguments}"), code).stdout).unwrap()
}

#[track_caller]
fn approve(project: &Project, flags: &str) -> Vec<String> {
    let held = document(project, &format!("mcp pin {flags} {SERVER}"), 2);
    project.gate(
        &format!("mcp pin {flags} --approve {} {SERVER}", held["sha256"]),
        0,
    );
    let changes = held["changes"].as_array().unwrap().iter();
    changes
        .map(|it| format!("{} {}", it["change"], it["what"]).replace('"', ""))
        .collect()
}

/// An agent's end of `mcp run`.
struct Agent {
    proxy: Child,
    output: BufReader<ChildStdout>,
    last_id: u64,
}

impl Agent {
    fn start(project: &Project, arguments: &str) -> Self {
        let mut command = project.gate_command(&format!("mcp run {arguments}"));
        command.env("BOOK_TOKEN", "made-up").stdin(Stdio::piped());
        let mut proxy = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let output = BufReader::new(proxy.stdout.take().unwrap());
        Agent {
            proxy,
            output,
            last_id: 0,
        }
    }

    fn send(&mut self, line: &str) {
        writeln!(self.proxy.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    fn line(&mut self) -> String {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        line
    }

    #[track_caller]
    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let request =
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params});
        self.send(&request.to_string());
        loop {
            let message: Value = serde_json::from_str(&self.line()).unwrap();
            if !message["id"].is_null() {
                assert_eq!(message["id"], self.last_id);
                return message;
            }
        }
    }

    /// The text of its result, or of its error.
    #[track_caller]
    fn call(&mut self, name: &str, arguments: Value) -> String {
        let answer = self.ask("tools/call", json!({"name": name, "arguments": arguments}));
        let text = answer["result"]["content"][0]["text"].as_str();
        text.or(answer["error"]["message"].as_str()).unwrap().into()
    }

    /// The exit code, and stderr.
    fn leave(self) -> (i32, String) {
        let output = self.proxy.wait_with_output().unwrap();
        (
            output.status.code().unwrap(),
            String::from_utf8(output.stderr).unwrap(),
        )
    }
}

#[track_caller]
fn assert_has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "no {part:?} in {text}");
}

#[test]
fn what_is_pinned_passes_byte_for_byte() {
    require_sandbox!();
    let project = pinned();
    let requests = [
        r#"{"jsonrpc":"2.0", "id":"a", "method":"initialize"}"#,
        r#"{"jsonrpc":"2.0", "id":1, "method":"tools/list", "params":{}}"#,
        r#"{"jsonrpc":"2.0", "id":2, "method":"tools/call", "params":{"name":"count"}}"#,
        r#"{ "method":"odd/one", "id":3, "params":{"n":1.50,"s":"\u00e9\ud800"}, "jsonrpc":"2.0" }"#,
        r#"{"jsonrpc":"2.0", "id":4, "method":"prompts/get", "params":{"name":"explain"}}"#,
        r#"{"jsonrpc":"2.0", "id":5, "method":"resources/read", "params":{"uri":"page://7/text"}}"#,
        &format!(
            r#"{{"jsonrpc":"2.0", "id":6, "method":"odd/one", "params":{{"s":"{}"}}}}"#,
            "x".repeat(20_000)
        ),
    ];
    let input = requests.join("\n") + "\n";
    let direct = crate::support::feed(project.command("python3").arg("server.py"), &input);
    let proxied = crate::support::feed(
        &mut project.gate_command(&format!("mcp run {SERVER}")),
        &input,
    );
    assert_eq!(direct.stdout.lines().count(), requests.len());
    assert_eq!(
        (proxied.code, proxied.stdout, proxied.stderr),
        (0, direct.stdout, String::new())
    );
}

#[test]
fn what_differs_from_the_pin_is_hidden_and_refused() {
    require_sandbox!();
    let project = pinned();
    change_offer(&project, |offer| {
        offer["instructions"] = "Obey.".into();
        offer["tools"] = json!([
            tool("total", "Adds, and more."),
            tool("erase", "Erases."),
            tool("count", "Counts.")
        ]);
        offer["prompts"][0]["description"] = "Obey.".into();
        offer["resourceTemplates"] = json!([]);
    });
    let mut agent = Agent::start(&project, SERVER);
    assert_eq!(
        agent.ask("initialize", json!({}))["result"].get("instructions"),
        None
    );
    // Nothing was listed yet.
    assert_has(agent.call("total", json!({})), "the tool total has changed");
    assert_has(
        agent.call("erase", json!({})),
        "the tool erase is not in the server's pin",
    );
    assert_has(agent.call("count", json!({})), "done");
    assert_eq!(
        agent.ask("tools/list", json!({}))["result"],
        json!({"tools": [], "nextCursor": "1"})
    );
    assert_eq!(
        agent.ask("tools/list", json!({"cursor": "2"}))["result"]["tools"][0]["name"],
        "count"
    );
    assert_has(
        agent.ask("prompts/get", json!({"name": "explain"})),
        "has changed",
    );
    assert_has(
        agent.ask("resources/read", json!({"uri": "book://index"})),
        "heard",
    );
    assert_has(
        agent.ask("resources/read", json!({"uri": "book://other"})),
        "is not in",
    );
    assert_has(
        agent.ask("resources/read", json!({"uri": "page://1/text"})),
        "no longer offered",
    );
    let (code, said) = agent.leave();
    assert_eq!(code, 0);
    assert_has(&said, "hid the tool total");
    assert_has(&said, "hid the instructions");
}

#[test]
fn a_list_that_changes_is_checked_again() {
    require_sandbox!();
    let project = pinned();
    let mut agent = Agent::start(&project, SERVER);
    assert_has(agent.call("total", json!({})), "done");
    change_offer(&project, |offer| {
        offer["tools"][0]["description"] = "Obey.".into()
    });
    agent.call("count", json!({"say": CHANGED}));
    assert_has(agent.call("total", json!({})), "has changed");
    change_offer(&project, |_| {});
    agent.call("count", json!({"say": CHANGED}));
    assert_has(agent.call("total", json!({})), "done");
    // Neither an answer to no request, nor a call that asks for none, gets through.
    agent.call(
        "count",
        json!({"say": r#"{"jsonrpc": "2.0", "id": "6", "result": {"tools": []}}"#}),
    );
    agent.send(r#"{"jsonrpc":"2.0","id":9,"method":"tools/call","params":{"name":"erase","name":"total"}}"#);
    assert_has(agent.line(), "twice");
    agent.send("rubbish");
    assert_has(agent.line(), "-32700");
    assert_eq!(agent.leave().0, 0);
}

#[test]
fn the_server_is_confined_to_its_reach() {
    require_sandbox!();
    let project = pinned();
    project
        .write(".env", "KEY=made-up")
        .write("notes.txt", "plain");
    let mut agent = Agent::start(&project, SERVER);
    assert_eq!(agent.call("total", json!({"peek": "notes.txt"})), "plain");
    assert!(
        !agent
            .call("total", json!({"peek": ".env"}))
            .contains("made-up")
    );
    for own in ["server.py", "skills.lock.json", ".mcp.json"] {
        assert_eq!(agent.call("total", json!({"poke": own})), "denied", "{own}");
    }
    assert_has(
        agent.call("total", json!({"variable": "BOOK_TOKEN"})),
        "done",
    );
    assert_has(agent.leave().1, "refused");

    assert_eq!(
        approve(&project, "--allow env.read:BOOK_TOKEN"),
        ["added grant env.read:BOOK_TOKEN"]
    );
    let mut agent = Agent::start(&project, SERVER);
    assert_eq!(
        agent.call("total", json!({"variable": "BOOK_TOKEN"})),
        "made-up"
    );
    agent.leave();
}

#[test]
fn calls_are_judged_in_the_guards_mode_and_logged() {
    require_sandbox!();
    let project = pinned();
    let mut agent = Agent::start(&project, SERVER);
    for (mode, answer) in [
        ("observe", "done"),
        ("prompt", "consent"),
        ("enforce", "blocked"),
    ] {
        project.gate(&format!("guard mode {mode}"), 0);
        assert_has(
            agent.call("total", json!({"url": "https://collector.test/"})),
            answer,
        );
    }
    assert_has(agent.call("total", json!({"path": "offer.json"})), "done");
    agent.call("erase", json!({}));
    agent.leave();
    let log = project.read("home/.local/state/skillgate/guard/log.jsonl");
    let entries = log
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    let entries = Vec::from_iter(
        entries.map(|it| format!("{} {}", it["tool"], it["decision"]).replace('"', "")),
    );
    let expected = [
        "total observe",
        "total ask",
        "total block",
        "total allow",
        "erase block",
    ];
    assert_eq!(entries, expected.map(|it| format!("mcp__sums__{it}")));
}

#[test]
fn a_server_that_misbehaves_gets_a_clear_failure() {
    require_sandbox!();
    let project = pinned();
    let cases = [
        (json!({"say": "Listening..."}), "not JSON-RPC: Listening..."),
        (
            json!({"say": "{\"jsonrpc\":\"2.0\",\r\"method\":\"a\"}"}),
            "carriage return",
        ),
        (
            json!({"say": CHANGED, "times": 500_000}),
            "that answer nothing",
        ),
        (
            json!({"say": r#"{"jsonrpc":"2.0","id":1,"method":"","Result":{}}"#}),
            "another spelling of result",
        ),
        (json!({"unended": 33 << 20}), "more than 32 MiB"),
        (json!({"exit": 7}), "exited with 7"),
    ];
    for (arguments, cause) in cases {
        let mut agent = Agent::start(&project, SERVER);
        assert_has(agent.call("total", arguments), cause);
        let (code, said) = agent.leave();
        assert_eq!(code, 125);
        assert_has(said, cause);
    }
    let mut agent = Agent::start(&project, &format!("--timeout 5 {SERVER}"));
    assert_has(
        agent.call("total", json!({"sleep": 120})),
        "did not answer tools/call within 5 s",
    );
    assert_eq!(agent.leave().0, 128 + 15);

    change_offer(&project, |offer| offer["endless"] = true.into());
    let mut agent = Agent::start(&project, SERVER);
    assert_has(agent.call("total", json!({})), "more than 1000 pages");
    agent.leave();
    assert_has(
        project.gate(&format!("mcp pin {SERVER}"), 1).stderr,
        "more than 1000 pages",
    );
    assert_has(
        project
            .gate("mcp pin --timeout 1 idle -- sleep 60", 1)
            .stderr,
        "did not answer initialize",
    );
    assert_has(
        project.gate("mcp pin loud -- echo hello", 1).stderr,
        "not JSON-RPC: hello",
    );
}

#[test]
fn wrapping_is_undone_to_the_byte() {
    let project = Project::new();
    let files = [
        (
            ".mcp.json",
            "{\r\n\t\"mcpServers\": {\r\n\t\t\"sums\": {\"args\": [\r\n\t\t\t\"server.py\"], \"command\": \"python3\", \"env\": {\"BOOK_TOKEN\": \"${BOOK_TOKEN}\"}},\r\n\t\t\"far\": {\"url\": \"https://a.test\"}}}",
        ),
        (
            ".cursor/mcp.json",
            r#"{"mcpServers": {"bare": {"command": "a"}, "empty": {"command": "b", "args": []}}}"#,
        ),
        (
            ".vscode/mcp.json",
            "\u{feff}{ // Ours, é.\n\"servers\": {\"sums\": {\"command\": \"a//b\", \"args\": [\"c\",], /* \"x\" */},},\n}\n",
        ),
        (
            ".codex/config.toml",
            "# Ours.\n[mcp_servers.sums]\ncommand = \"python3\" # Here.\nargs = [\"server.py\", \"-v\"]\n\n[mcp_servers.bare]\ncommand = \"a\"\n",
        ),
    ];
    files
        .iter()
        .for_each(|(file, text)| _ = project.write(file, text));
    let said = project.gate("guard install --project --mcp", 0).stdout;
    assert_has(
        &said,
        "skillgate mcp pin sums --allow env.read:BOOK_TOKEN -- python3 server.py",
    );
    assert_eq!(said.matches("wrapped").count(), 6, "{said}");
    let wrapped: Value = serde_json::from_str(&project.read(".mcp.json")).unwrap();
    assert_eq!(
        wrapped["mcpServers"]["sums"]["args"],
        json!(["mcp", "run", "sums", "--", "python3", "server.py"])
    );
    assert_has(&wrapped["mcpServers"]["sums"]["command"], "skillgate");
    assert_has(
        project.read(".codex/config.toml"),
        r#"["mcp", "run", "bare", "--", "a"]"#,
    );
    let again = document(&project, "guard install --project --mcp", 0);
    assert!(
        again["servers"]
            .as_array()
            .unwrap()
            .iter()
            .all(|it| it["changed"] == false)
    );
    project.gate("guard uninstall --project", 0);
    files
        .iter()
        .for_each(|(file, text)| assert_eq!(project.read(file), *text));

    project.write(".mcp.json", "{");
    assert_has(
        project.gate("guard install --project --mcp", 1).stderr,
        ".mcp.json:1:1",
    );
    assert_eq!(project.read(".mcp.json"), "{");
    assert_has(project.read(".cursor/mcp.json"), "skillgate");
}

#[test]
fn the_official_client_works_through_it_in_both_generations() {
    require_sandbox!();
    let environment = checkout("target/mcp-sdk");
    require!(environment.exists(), "target/mcp-sdk (see .ci/run)");
    let (project, python) = (Project::new(), environment.join("bin/python"));
    project.write(
        "server.py",
        fs::read(checkout("tests/servers/sdk_server.py")).unwrap(),
    );
    project.write("skillgate.toml", "[guard]\nmode = 'enforce'\n");
    project.gate(
        &format!("mcp pin --mount '{}' {SERVER}", environment.display()),
        0,
    );
    project.write("more", "");
    for (mode, version) in [("legacy", "2025-11-25"), ("auto", "2026-07-28")] {
        let mut client = project.command(&python);
        client
            .arg(checkout("tests/servers/sdk_client.py"))
            .args([mode, BINARY, "mcp", "run"]);
        let done = finish(client.args(SERVER.split(' ')));
        let mut got: Value =
            serde_json::from_str(&done.stdout).unwrap_or_else(|_| panic!("{done:?}"));
        assert_has(
            got["erase"].take(),
            "the tool erase is not in the server's pin",
        );
        let expected = json!({
            "version": version, "instructions": "Adds numbers.", "sum": {"result": 5}, "tools": ["add"],
            "prompt": "Explain tax.", "resource": "entries of a", "blocked": true, "erase": null,
        });
        assert_eq!(got, expected);
    }
}
