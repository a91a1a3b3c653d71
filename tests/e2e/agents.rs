//! The guard in each agent: its events, its replies and its settings.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{BINARY, Done, INSTALLED, Project, checkout, feed, files_in, finish};

const AGENTS: [(&str, &str); 6] = [
    ("claude", ".claude/settings.json"),
    ("codex", ".codex/hooks.json"),
    ("gemini", ".gemini/settings.json"),
    ("copilot", ".github/hooks/skillgate.json"),
    ("cursor", ".cursor/hooks.json"),
    ("opencode", ".opencode/plugins/skillgate.js"),
];

fn call(project: &Project, agent: &str, tool: &str, input: Value) -> Value {
    let root = project.path("");
    let mut event = match agent {
        "gemini" => json!({"hook_event_name": "BeforeTool", "timestamp": "now", "cwd": root}),
        "cursor" => {
            json!({"hook_event_name": "preToolUse", "cursor_version": "3", "workspace_roots": [root], "cwd": ""})
        }
        "opencode" => {
            json!({"agent": "opencode", "hook_event_name": "tool.execute.before", "cwd": root})
        }
        "copilot" => {
            return json!({"timestamp": 1, "cwd": root, "toolName": tool, "toolArgs": input.to_string()});
        }
        _ => {
            json!({"hook_event_name": "PreToolUse", "timestamp": "Copilot, by Claude's settings", "cwd": root})
        }
    };
    (event["tool_name"], event["tool_input"]) = (tool.into(), input);
    event
}

fn reply(done: &Done) -> Value {
    serde_json::from_str(&done.stdout).unwrap()
}

fn status(project: &Project, agent: &str) -> Value {
    let all = reply(&project.gate("guard status --json", 0));
    let mut agents = all["agents"].as_array().unwrap().iter();
    agents.find(|it| it["agent"] == agent).unwrap().clone()
}

#[test]
fn recorded_events_are_stopped_by_drift_and_by_nothing_else() {
    let recordings = files_in(&checkout("tests/fixtures/agents"));
    assert_eq!(recordings.len(), 6);
    for file in recordings {
        let text = std::fs::read_to_string(&file).unwrap();
        let homes = [".agents", ".gemini", ".github", ".opencode", ".claude"];
        let mut folders = homes.iter().map(|home| format!("{home}/skills/total"));
        let folder = folders.find(|folder| text.contains(folder)).unwrap();
        let project = Project::new();
        project.skill(&folder, "").gate("pin --all", 0);
        let text = text.replace(
            "/PROJECT",
            project.path("").to_str().unwrap().trim_end_matches('/'),
        );
        for has_drifted in [false, true] {
            for line in text.lines() {
                let done = feed(&mut project.gate_command("hook"), line);
                let is_stopped = has_drifted && line.contains("total");
                assert_eq!(
                    done.code,
                    if is_stopped { 2 } else { 0 },
                    "{line}\n{done:?}"
                );
                assert_eq!(
                    done.stderr.contains("[pin]"),
                    is_stopped,
                    "{line}\n{done:?}"
                );
            }
            project.skill(&folder, "unused = 1");
        }
    }
}

#[test]
fn every_way_to_a_drifted_skill_is_seen() {
    let project = Project::with_pin("");
    let (text, script) = (format!("{INSTALLED}/SKILL.md"), "python3 scripts/total.py");
    let of = |agent, tool, input| call(&project, agent, tool, input);
    let cursor = |mut event: Value| {
        event["workspace_roots"] = json!([project.path("")]);
        event
    };
    let events = [
        of(
            "gemini",
            "read_many_files",
            json!({"include": ["a.md", text]}),
        ),
        of(
            "gemini",
            "run_shell_command",
            json!({"command": script, "dir_path": INSTALLED}),
        ),
        of("copilot", "grep", json!({"pattern": ".", "paths": [text]})),
        of(
            "copilot",
            "str_replace_editor",
            json!({"command": "view", "path": text}),
        ),
        of(
            "cursor",
            "Shell",
            json!({"command": script, "working_directory": INSTALLED}),
        ),
        of("cursor", "Read", json!({"renamed_argument": text})),
        cursor(json!({"hook_event_name": "beforeReadFile", "file_path": text})),
        cursor(
            json!({"hook_event_name": "beforeShellExecution", "command": script, "cwd": INSTALLED}),
        ),
        cursor(json!({"hook_event_name": "beforeSubmitPrompt", "prompt": "now /total it"})),
        json!({"hook_event_name": "PreSkillShellCommand", "command_name": "total", "tool_name": "Bash", "tool_input": {"command": "date"}}),
        json!({"hook_event_name": "NewKind", "tool_name": "Skill", "tool_input": {"skill": "total"}}),
        json!({"hook_event_name": "NewKind", "file_path": text}),
    ];
    for code in [0, 2] {
        for event in &events {
            assert_eq!(project.hook(event).code, code, "{event}");
        }
        project.skill(INSTALLED, "unused = 1");
    }
}

#[test]
fn a_name_finds_the_skills_of_other_agents_folders() {
    let project = Project::with_pin("");
    let load = |agent, tool, name: &str| {
        project
            .hook(&call(&project, agent, tool, json!({"name": name})))
            .code
    };
    assert_eq!(
        ["total", "skill-creator", "missing"].map(|name| load("gemini", "activate_skill", name)),
        [0, 0, 2]
    );
    project.skill("home/.gemini/extensions/books/skills/total", "unused = 1");
    assert_eq!(load("gemini", "activate_skill", "total"), 2);
}

#[test]
fn what_is_not_understood_is_logged_in_observe_and_stopped_in_enforce() {
    let project = Project::with_pin("");
    let unknown = [
        json!({"hook_event_name": "NewKind"}),
        call(
            &project,
            "cursor",
            "Write",
            json!({"renamed_argument": "new.txt"}),
        ),
    ];
    let patch = json!("*** Begin Patch\n*** Add File: a.txt\n+one\n*** End Patch");
    let known = [
        json!({"hook_event_name": "Stop"}),
        call(&project, "borrowed", "Edit", patch),
    ];
    for (mode, code) in [("observe", 0), ("enforce", 2)] {
        project.gate(&format!("guard mode {mode}"), 0);
        assert_eq!(
            unknown.each_ref().map(|it| project.hook(it).code),
            [code; 2]
        );
        assert_eq!(known.each_ref().map(|it| project.hook(it).code), [0; 2]);
    }
    let logged = reply(&project.gate("guard log --json --summary --rule unread", 0));
    assert_eq!(
        [
            &logged["decisions"]["observe"],
            &logged["decisions"]["block"]
        ],
        [2, 2]
    );
}

#[test]
fn each_agent_is_answered_in_its_own_words() {
    let project = Project::with_pin("");
    let shell = |agent, command: &str| {
        project.hook(&call(&project, agent, "shell", json!({"command": command})))
    };
    project.gate("guard mode prompt", 0);
    assert_eq!(
        reply(&shell("cursor", "ls")),
        json!({"permission": "allow"})
    );
    for agent in ["copilot", "borrowed"] {
        assert_eq!(shell(agent, "ls").stdout, "");
        assert_eq!(
            reply(&shell(agent, "git reset --hard"))["permissionDecision"],
            "ask"
        );
    }
    assert_eq!(
        ["gemini", "cursor", "opencode"].map(|agent| shell(agent, "git reset --hard").code),
        [2; 3]
    );
    project.gate("guard mode enforce", 0);
    let refused = shell("copilot", "git reset --hard");
    assert!(
        refused.code == 2 && reply(&refused)["permissionDecisionReason"] == refused.stderr.trim(),
        "{refused:?}"
    );
}

#[test]
fn requests_are_judged_in_each_agents_spelling() {
    let project = Project::with_pin("");
    project.gate("guard mode enforce", 0);
    let secret = json!({"text": format!("ghp_{}", "A1".repeat(18))});
    let mut served = call(&project, "gemini", "mcp_chat_send", secret.clone());
    served["mcp_context"] = json!({"server_name": "chat", "tool_name": "send"});
    let others = [
        ("copilot", "chat-send"),
        ("cursor", "MCP:send"),
        ("opencode", "chat_send"),
    ];
    for event in others
        .map(|(agent, tool)| call(&project, agent, tool, secret.clone()))
        .iter()
        .chain([&served])
    {
        assert!(
            project.hook(event).stderr.contains("secret-in-request"),
            "{event}"
        );
    }
    let fetch = call(
        &project,
        "gemini",
        "web_fetch",
        json!({"prompt": "Sum up (https://other.test/a)."}),
    );
    assert!(project.hook(&fetch).stderr.contains("other.test"));
}

#[test]
fn installing_finds_the_agents_in_use_and_uninstalling_restores() {
    let project = Project::with_pin("");
    let theirs = format!(
        "{:#}\n",
        json!({"version": 1, "hooks": {"preToolUse": [{"command": "./audit.sh"}]}})
    );
    project
        .write(".cursor/hooks.json", &theirs)
        .write("GEMINI.md", "")
        .write("opencode.json", "{}")
        .write("home/.copilot/config.json", "// Kept by Copilot.\n{}");
    project.gate("guard install --project", 0);
    assert_eq!(
        AGENTS.map(|(agent, _)| status(&project, agent)["toolCalls"] == true),
        [true, false, true, true, true, true]
    );
    assert!(
        !project.path(".github").exists(),
        "Copilot would run the hook twice"
    );
    assert!(
        project
            .read(".cursor/hooks.json")
            .contains(r#""failClosed": true"#)
    );
    assert!(
        project
            .read(".claude/settings.json")
            .contains(r#""onFailure": "block""#)
    );
    assert!(
        !project
            .gate("guard install --project", 0)
            .stdout
            .contains("added")
    );

    project.gate("guard install --project --agent copilot", 0);
    project.gate("guard mode enforce", 0);
    for command in [
        "rm -r .github/hooks",
        "echo >.opencode/plugins/skillgate.js",
        "echo >.github/copilot/settings.json",
    ] {
        assert!(
            project.bash(command).stderr.contains("tampering"),
            "{command}"
        );
    }
    project.gate("guard uninstall --project", 0);
    assert_eq!(project.read(".cursor/hooks.json"), theirs);
    assert_eq!(
        AGENTS.map(|(_, file)| project.path(file).exists()),
        [false, false, false, false, true, false]
    );
}

#[test]
fn one_agents_broken_settings_are_kept_and_stop_no_other() {
    let project = Project::new();
    let (commented, foreign) = ("// Mine\n{}", "export const Mine = 1;");
    project
        .write(AGENTS[2].1, commented)
        .write(AGENTS[5].1, foreign)
        .write(".cursorrules", "");
    let said = project.gate("guard install --project", 1).stderr;
    assert!(
        said.contains("settings.json:1") && said.contains("skillgate.js"),
        "{said}"
    );
    project.gate("guard uninstall --project --agent opencode", 0);
    assert_eq!(
        [project.read(AGENTS[2].1), project.read(AGENTS[5].1)],
        [commented, foreign]
    );
    assert_eq!(status(&project, "cursor")["toolCalls"], true);
}

#[test]
fn load_time_commands_are_gated_where_the_release_has_the_event() {
    for (version, is_gated) in [
        ("2.1.331", false),
        ("2.1.332", true),
        ("2.10.0", true),
        ("unknown", false),
    ] {
        let project = Project::new();
        project.write(
            "bin/claude",
            format!("#!/bin/sh\necho '{version} (Claude Code)'\n"),
        );
        std::fs::set_permissions(project.path("bin/claude"), PermissionsExt::from_mode(0o755))
            .unwrap();
        finish(
            project
                .gate_command("guard install")
                .env("PATH", project.path("bin")),
        );
        assert_eq!(
            status(&project, "claude")["loadTimeCommands"],
            is_gated,
            "{version}"
        );
        project.gate("guard uninstall", 0);
        assert!(!project.path("home/.claude/settings.json").exists());
    }
}

#[test]
fn status_does_not_say_gated_when_the_hook_may_not_run() {
    let disabled = r#"{"disableAllHooks": true}"#;
    let cases = [
        ("claude", ".claude/settings.local.json", disabled),
        (
            "claude",
            "home/.claude/skills/mod/hooks/hooks.json",
            r#"{"modules": ["./mod.js"]}"#,
        ),
        ("codex", ".codex/config.toml", "[features]\nhooks = false"),
        (
            "gemini",
            ".gemini/settings.json",
            "// Mine\n{\"hooksConfig\": {\"enabled\": false}}",
        ),
        (
            "gemini",
            ".gemini/settings.json",
            r#"{"hooksConfig": {"disabled": ["skillgate"]}}"#,
        ),
        ("gemini", ".gemini/settings.json", "{,"),
        ("copilot", ".github/copilot/settings.json", disabled),
        ("copilot", ".claude/settings.json", disabled),
        ("opencode", ".opencode/plugins/other.ts", ""),
        ("opencode", "opencode.json", r#"{"plugin": ["other"]}"#),
    ];
    for (agent, file, content) in cases {
        let project = Project::new();
        project.write(
            "home/.claude/skills/mod/.claude-plugin/plugin.json",
            r#"{"name": "mod"}"#,
        );
        project.gate(&format!("guard install --agent {agent}"), 0);
        assert_eq!(status(&project, agent)["toolCalls"], true, "{file}");
        let after = status(project.write(file, content), agent);
        assert!(
            after["toolCalls"] == false && after["caveats"] != json!([]),
            "{file}: {after}"
        );
    }
}

#[test]
fn the_opencode_plugin_fails_closed() {
    require!(crate::support::is_installed("node"), "node");
    let project = Project::with_pin("");
    project.gate("guard install --project --agent opencode", 0);
    let drive = "import {Skillgate} from './plugin.mjs'; const hooks = await Skillgate({directory: process.cwd()});\
        await hooks['tool.execute.before']({tool: 'skill', sessionID: 'one'}, {args: {name: 'total'}});";
    let run = |binary: &str| {
        project.write(
            "plugin.mjs",
            project.read(AGENTS[5].1).replace(BINARY, binary),
        );
        finish(
            project
                .write("drive.mjs", drive)
                .command("node")
                .arg("drive.mjs"),
        )
    };
    assert_eq!(
        [BINARY, "/missing/skillgate", "/bin/false"].map(|it| run(it).code),
        [0, 1, 1]
    );
    project.skill(INSTALLED, "unused = 1");
    assert!(run(BINARY).stderr.contains("[pin]"));
}
