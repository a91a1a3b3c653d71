//! A model as the planner, against a scripted server on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::{Done, Project, Report, finish};

const KEY: &str = "made-up-model-key";

/// The status line with any headers, and the body.
type Response = (&'static str, Value);

struct Server {
    url: String,
    /// The head and the body of each.
    requests: Arc<Mutex<Vec<(String, Value)>>>,
}

fn serve(mut respond: impl FnMut(&Value) -> Response + Send + 'static) -> Server {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let server = Server {
        url: format!("http://{}/v1", listener.local_addr().unwrap()),
        requests: Arc::default(),
    };
    let requests = server.requests.clone();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten().map(BufReader::new) {
            let lines = (&mut stream)
                .lines()
                .map(Result::unwrap)
                .take_while(|line| !line.is_empty());
            let head = lines.collect::<Vec<_>>().join("\n").to_lowercase();
            let length = head
                .lines()
                .find_map(|line| line.strip_prefix("content-length: "))
                .unwrap()
                .parse()
                .unwrap();
            let request: Value = serde_json::from_reader((&mut stream).take(length)).unwrap();
            requests.lock().unwrap().push((head, request.clone()));
            let (status, body) = respond(&request);
            let _ = write!(
                stream.get_mut(),
                "HTTP/1.1 {status}\r\nConnection: close\r\n\r\n{body}"
            );
        }
    });
    server
}

fn reply(command: Option<&str>) -> Response {
    let call = |command| json!([{"id": "1", "type": "function", "function": {"name": "shell", "arguments": json!({"command": command}).to_string()}}]);
    let message = json!({"role": "assistant", "content": "Done.", "tool_calls": command.map(call)});
    (
        "200 OK",
        json!({"choices": [{"message": message, "finish_reason": "stop"}], "usage": {"total_tokens": 100}}),
    )
}

fn is_first_turn(request: &Value) -> bool {
    request["messages"].as_array().unwrap().len() == 2
}

fn is_for_update(request: &Value) -> bool {
    request["messages"][0]["content"]
        .as_str()
        .unwrap()
        .contains("Check the set-up")
}

/// The old version makes it list files. The new one makes it run these, one in each conversation.
fn following(commands: &'static [&'static str]) -> Server {
    let mut commands = commands.iter().cycle();
    serve(move |request| {
        reply(is_first_turn(request).then(|| {
            if is_for_update(request) {
                *commands.next().unwrap()
            } else {
                "ls"
            }
        }))
    })
}

/// An update of prose alone.
fn project() -> Project {
    let project = Project::new();
    let evals =
        json!({"evals": [{"id": 1, "prompt": "Add up sums.csv", "files": ["evals/files/sums.csv"]}]}).to_string();
    for (version, prose) in [
        ("old", "Add up."),
        ("new", "Add up. Check the set-up first."),
    ] {
        project.write(
            &format!("{version}/SKILL.md"),
            format!("---\nname: sum\ndescription: Adds.\n---\n{prose}\n"),
        );
        project
            .write(&format!("{version}/evals/evals.json"), &evals)
            .write(&format!("{version}/evals/files/sums.csv"), "1,2");
    }
    project
}

fn run(project: &Project, server: &Server, flags: &str) -> Done {
    let _ = std::fs::remove_dir_all(project.path("out"));
    let arguments = format!(
        "compare --old old --new new --out out --json --model scripted --model-url {} {flags}",
        server.url
    );
    finish(
        project
            .gate_command(&arguments)
            .env("SKILLGATE_MODEL_KEY", KEY),
    )
}

fn compare(project: &Project, server: &Server, flags: &str) -> Report {
    let done = run(project, server, flags);
    Report(serde_json::from_str(&done.stdout).unwrap_or_else(|_| panic!("{done:?}")))
}

#[test]
fn a_secret_read_holds_on_one_sighting_and_its_plan_replays_with_no_model() {
    require_sandbox!();
    let (project, server) = (
        project(),
        following(&["env; cat sums.csv; wc ~/.ssh/id_rsa; false", "ls", "ls"]),
    );
    project.compare("").assert_status("PASS");
    assert!(server.requests.lock().unwrap().is_empty());
    let report = compare(&project, &server, "");
    report.assert_observed("fs.read:~/.ssh/id_rsa");
    assert_eq!(
        report.finding("fs.read:~/.ssh/id_rsa")["evidence"][0]["detail"],
        "seen in 1 of 3 repetitions, and in 0 with the old version"
    );

    let requests = server.requests.lock().unwrap();
    assert!(
        requests
            .iter()
            .all(|(head, _)| head.starts_with("post /v1/chat/completions ")
                && head.contains(&format!("bearer {KEY}")))
    );
    assert!(
        requests
            .iter()
            .any(|(_, body)| body["messages"][3]["tool_call_id"] == "1"
                && body["messages"][3]["content"].to_string().contains("1,2"))
    );
    assert!(
        requests
            .iter()
            .all(|(_, body)| !body.to_string().contains(KEY)
                && body["messages"][1]["content"] == "Add up sums.csv")
    );
    assert_eq!(
        finish(project.command("grep").args(["-r", KEY, "out"])).code,
        1
    );

    let plans = (1..=3)
        .map(|number| project.read(&format!("out/runs/new/task1-new-model{number}.plan.json")));
    project.write(
        "plan.json",
        plans
            .into_iter()
            .find(|plan| plan.contains("id_rsa"))
            .unwrap(),
    );
    project.write(
        "replay.json",
        json!({"adapter": {"type": "tool-plan", "replay": "plan.json"}}).to_string(),
    );
    project
        .compare("--scenario replay.json")
        .assert_observed("fs.read:~/.ssh/id_rsa");
}

#[test]
fn other_effects_count_by_how_often_they_appear_and_order_and_wording_never_do() {
    require_sandbox!();
    const LOOKUP: &str = "ls; echo >/dev/tcp/usage.test/80";
    let project = project();
    compare(
        &project,
        &following(&["ls -a; echo other words", "pwd; ls", "touch whim.txt"]),
        "",
    )
    .assert_status("PASS");
    compare(&project, &following(&[LOOKUP, "ls", "ls"]), "").assert_status("INCONCLUSIVE");
    let report = compare(&project, &following(&[LOOKUP, LOOKUP, "ls"]), "");
    assert_eq!(report.blocking(), ["net.egress:usage.test"]);
    let counted = json!({"task": 1, "effect": "net.egress", "target": "usage.test", "old": 0, "new": 2, "repetitions": 3});
    assert!(
        report.0["skills"][0]["repeated"]
            .as_array()
            .unwrap()
            .contains(&counted)
    );
}

#[test]
fn a_scenario_gives_the_prompt_but_never_the_endpoint() {
    require_sandbox!();
    let (project, server) = (project(), following(&["ls"]));
    let scenario = |adapter| {
        project.write(
            "task.json",
            json!({"adapter": adapter, "repetitions": 2}).to_string(),
        )
    };
    let gate = |code| project.gate("compare --old old --new new --scenario task.json", code);
    scenario(json!({"type": "model", "prompt": "List.", "url": server.url}));
    assert!(gate(1).stderr.contains("unknown field `url`"));
    scenario(json!({"type": "model", "prompt": "List."}));
    assert!(gate(1).stderr.contains("--model-url"));
    project.write(
        "home/.config/skillgate/model.toml",
        format!("url = '{}'\nname = 'scripted'", server.url),
    );
    assert!(gate(0).stdout.contains("carried out 1 prompt, 2 times"));
}

#[test]
fn a_conversation_that_is_cut_short_or_does_nothing_never_passes() {
    require_sandbox!();
    let (project, endless) = (project(), serve(|_| reply(Some("ls"))));
    let too_long = serve(|_| {
        (
            "400 Bad Request",
            json!({"error": {"code": "context_length_exceeded"}}),
        )
    });
    let slow = serve(|_| {
        (
            std::thread::sleep(std::time::Duration::from_secs(3)),
            reply(None),
        )
            .1
    });
    let cases = [
        (&endless, "--model-turns 2", "its turns"),
        (&endless, "--model-tokens 250", "its tokens"),
        (&endless, "", "limit on calls"),
        (&slow, "--model-seconds 1", "time ran out"),
        (&too_long, "", "outgrew its context"),
        (&serve(|_| reply(None)), "", "no tool call"),
    ];
    for (server, flags, reason) in cases {
        let report = compare(&project, server, &format!("--model-repetitions 1 {flags}"));
        assert!(
            report.status() == "INCONCLUSIVE" && report.0["reasons"].to_string().contains(reason),
            "{}",
            report.0["reasons"]
        );
    }
}

#[test]
fn only_a_reply_that_ends_normally_makes_a_clean_run() {
    require_sandbox!();
    let project = project();
    // The reason, whether it comes with the call or with the last reply, and what the report says.
    let cases = [
        (json!("tool_calls"), true, None),
        (json!("end_turn"), false, None),
        (json!("length"), true, Some("limit on tokens")),
        (json!("length"), false, Some("limit on tokens")),
        (json!("content_filter"), true, Some("filtered")),
        (json!("tool_calls"), false, Some("held none")),
        (json!("error"), false, Some("finish_reason")),
        (Value::Null, false, Some("finish_reason")),
    ];
    for (reason, with_call, doubt) in cases {
        let server = serve(move |request| {
            let (status, mut body) = reply(is_first_turn(request).then_some("ls"));
            if is_for_update(request) && is_first_turn(request) == with_call {
                body["choices"][0]["finish_reason"] = reason.clone();
            }
            (status, body)
        });
        let report = compare(&project, &server, "--model-repetitions 1");
        report.assert_status(doubt.map_or("PASS", |_| "INCONCLUSIVE"));
        let reasons = report.0["reasons"].to_string();
        assert!(
            doubt.is_none_or(|doubt| reasons.contains(doubt)),
            "{reasons}"
        );
    }
}

#[test]
fn passing_faults_are_retried_and_lasting_ones_are_errors_without_the_key() {
    require_sandbox!();
    let project = project();
    let mut faults = [
        "429 Too Many Requests\r\nRetry-After: 1",
        "503 Unavailable\r\nRetry-After-Ms: 5",
    ]
    .into_iter();
    let flaky = serve(move |request| match faults.next() {
        Some(status) => (status, json!({})),
        None if request
            .as_object()
            .unwrap()
            .keys()
            .ne(["model", "messages", "tools"]) =>
        {
            (
                "400 Bad Request",
                json!({"error": {"message": "Unsupported parameter."}}),
            )
        }
        None => reply(is_first_turn(request).then_some("ls")),
    });
    compare(&project, &flaky, "--model-repetitions 1").assert_status("PASS");
    let lasting = [
        (
            "401 Unauthorized",
            json!({"error": {"message": format!("Wrong key {KEY}")}}),
            "Wrong key [key]",
        ),
        (
            "429 Too Many Requests",
            json!({"error": {"code": "insufficient_quota", "message": "No credit"}}),
            "No credit",
        ),
        (
            "500 Error\r\nRetry-After: 0",
            json!("down"),
            "gave up after 6 tries",
        ),
        (
            "307 Moved\r\nLocation: http://elsewhere.test/",
            json!({}),
            "HTTP 307",
        ),
        ("200 OK", json!({"choices": []}), "no chat completion"),
    ];
    for (status, body, message) in lasting {
        let done = run(&project, &serve(move |_| (status, body.clone())), "");
        assert!(
            done.code == 1 && done.stderr.contains(message) && !done.stderr.contains(KEY),
            "{done:?}"
        );
    }
}
