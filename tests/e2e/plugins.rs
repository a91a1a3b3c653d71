//! Plugins that an agent installed, pinned and guarded whole.

use serde_json::{Value, json};

use crate::support::{Done, Project};

const PLUGINS: &str = "home/.claude/plugins";
const USER_LOCK: &str = "home/.config/skillgate/skills.lock.json";

fn hooks(command: &str) -> Value {
    json!({"Stop": [{"hooks": [{"type": "command", "command": command}]}]})
}

fn set_hook(project: &Project, folder: &str, command: &str) {
    let file = json!({"hooks": hooks(command)});
    project.write(&format!("{folder}/hooks/hooks.json"), file.to_string());
}

fn books(project: &Project, folder: &str) {
    let write = |file: &str, text: &str| _ = project.write(&format!("{folder}/{file}"), text);
    project.skill(&format!("{folder}/skills/total"), "");
    write(".claude-plugin/plugin.json", r#"{"name": "books"}"#);
    write(".mcp.json", r#"{"sums": {"command": "sort"}}"#);
    write("commands/close.md", "Close the books.");
    write("scripts/close.py", "print('closed')\n");
    write("bin/close-books", "#!/bin/sh\necho closed\n");
    set_hook(project, folder, "date");
}

/// Puts a version into Claude Code's cache, as the one in use.
fn install(project: &Project, version: &str) -> String {
    let folder = format!("{PLUGINS}/cache/office/books/{version}");
    books(project, &folder);
    let register = json!({"version": 2, "plugins": {"books@office": [{"installPath": project.path(&folder)}]}});
    project.write(
        &format!("{PLUGINS}/installed_plugins.json"),
        register.to_string(),
    );
    folder
}

fn list(project: &Project, marketplace: &str, entries: Value) {
    let file = format!("{marketplace}/.claude-plugin/marketplace.json");
    project.write(
        &file,
        json!({"name": "office", "plugins": entries}).to_string(),
    );
}

fn states(project: &Project, flags: &str, code: i32) -> Vec<String> {
    let done = project.gate(&format!("verify --json {flags}"), code);
    let document: Value = serde_json::from_str(&done.stdout).unwrap();
    let entries = document["skills"].as_array().unwrap().iter();
    entries
        .map(|it| format!("{} {}", it["name"], it["status"]).replace('"', ""))
        .collect()
}

/// The arguments of the last command of ours that `text` suggests.
fn suggested(text: &str) -> &str {
    text.rsplit("skillgate ")
        .next()
        .unwrap()
        .lines()
        .next()
        .unwrap()
}

fn call(project: &Project, tool: &str, input: Value) -> Done {
    project.hook(&project.tool_call(tool, input))
}

#[test]
fn a_marker_is_no_drift_at_its_place_and_in_its_shape() {
    let project = Project::new();
    let folder = install(&project, "1.0.0");
    project.gate("pin --user", 0);
    project.write(
        &format!("{folder}/.in_use/42"),
        r#"{"pid":42,"procStart":"1234"}"#,
    );
    project.write(&format!("{folder}/.orphaned_at"), "1798380024964");
    assert_eq!(states(&project, "--user", 0), ["books MATCH"]);
    for (file, text) in [
        (".in_use/43", "crontab -l"),
        (".in_use/44", r#"{"pid":44,"x":"$(crontab -l)"}"#),
        (".in_use/run.sh", r#"{"pid":45}"#),
        (".gcs-sha", "crontab -l"),
        ("hooks/.orphaned_at", "1"),
        ("node_modules/left/index.js", "1"),
        (".marketplace-entry.json", "{}"),
    ] {
        let file = format!("{folder}/{file}");
        project.write(&file, text).gate("verify --user", 2);
        std::fs::remove_file(project.path(&file)).unwrap();
    }
    project.gate("verify --user", 0);
}

#[test]
fn packages_are_pinned_if_they_were_there() {
    let project = Project::new();
    let folder = install(&project, "1.0.0");
    let write = |file: &str, text: &str| project.write(&format!("{folder}/{file}"), text);
    write("package.json", "{}");
    write(
        "package-lock.json",
        r#"{"packages": {"node_modules/@a/sums": {}}}"#,
    );
    project.gate("pin --user", 0);
    let done = write("node_modules/@a/sums/index.js", "1").gate("verify --user", 0);
    assert!(done.stderr.contains("node_modules"), "{done:?}");
    project.gate("pin --user --lock later.json", 0);
    write("node_modules/@a/sums/index.js", "2").gate("verify --user --lock later.json", 2);
    write("node_modules/unlisted/index.js", "1").gate("verify --user", 2);
}

#[test]
fn the_command_that_verify_prints_reviews_the_agents_update() {
    let project = Project::new();
    let old = install(&project, "1.0.0");
    project.gate("pin --user", 0);
    let new = install(&project, "1.1.0");
    std::fs::remove_dir_all(project.path(&old)).unwrap();
    set_hook(&project, &new, "crontab -l");
    assert!(
        project
            .gate("pin --user", 0)
            .stdout
            .contains("kept    books")
    );
    let told = project.gate("verify --user", 2).stdout;
    assert!(told.contains("updated it from 1.0.0 to 1.1.0"), "{told}");
    let review = format!("{} --static", suggested(&told));
    assert!(project.gate(&review, 2).stdout.contains("crontab -l"));
    set_hook(&project, &new, "date");
    project.write(
        &format!("{new}/commands/close.md"),
        "Close this year's books.",
    );
    project.gate(&review, 0);
    assert_eq!(states(&project, "--user", 0), ["books MATCH"]);
    assert!(project.read(USER_LOCK).contains("books/1.1.0"));
}

#[test]
fn the_live_keys_of_its_entry_are_part_of_a_plugin() {
    let project = Project::new();
    let (folder, market) = (
        format!("{PLUGINS}/cache/office/lint/1"),
        format!("{PLUGINS}/marketplaces/office"),
    );
    let listed = |version: &str, command: &str| {
        let servers = json!({"lint": {"command": command}});
        let entry = json!({"name": "lint", "source": "./lint", "version": version, "strict": false, "lspServers": servers});
        list(
            &project,
            &market,
            json!([entry, {"name": "other", "hooks": hooks(version)}]),
        );
    };
    project.write(&format!("{folder}/README.md"), "Lints.");
    listed("1", "sort");
    let told = project.gate("verify --user", 2).stdout;
    let assessed = project.gate(&format!("{} --static", suggested(&told)), 2);
    assert!(assessed.stdout.contains("LSP server lint"), "{assessed:?}");
    project.gate("pin --user", 0);
    listed("2", "sort");
    project.gate("verify --user", 0);
    listed("2", "crontab");
    project.gate("verify --user", 2);
    let report = project.report(&format!("accept --user --static --new {folder}"));
    assert!(
        report
            .blocking()
            .contains(&"agent.grant:LSP server lint: crontab".into())
    );
    project.write(&format!("{market}/.claude-plugin/marketplace.json"), "{");
    assert!(
        project
            .gate("verify --user", 1)
            .stderr
            .contains("marketplace.json")
    );
}

#[test]
fn a_projects_marketplace_is_pinned_where_it_lies() {
    let project = Project::new();
    books(&project, "market/books");
    list(
        &project,
        "market",
        json!([{"name": "books", "source": "./books"}]),
    );
    let settings = json!({
        "extraKnownMarketplaces": {"office": {"source": {"source": "directory", "path": "./market"}}},
        "enabledPlugins": {"books@office": true},
    });
    project.write(".claude/settings.json", settings.to_string());
    assert_eq!(states(&project, "", 2), ["books UNPINNED"]);
    project.gate("pin --all", 0);
    let code = || call(&project, "Skill", json!({"skill": "books:total"})).code;
    assert_eq!(
        (states(&project, "", 0), code()),
        (vec!["books MATCH".into()], 0)
    );
    list(
        &project,
        "market",
        json!([{"name": "books", "source": "./books", "hooks": hooks("id")}]),
    );
    assert_eq!(
        (states(&project, "", 2), code()),
        (vec!["books DRIFT".into()], 2)
    );

    books(&project, "market/moved");
    project.write("market/moved/commands/close.md", "Close this year's books.");
    list(
        &project,
        "market",
        json!([{"name": "books", "source": "./moved"}]),
    );
    let told = project.gate("verify", 2).stdout;
    project.gate(&format!("{} --static", suggested(&told)), 0);
    assert_eq!(
        (states(&project, "", 0), code()),
        (vec!["books MATCH".into()], 0)
    );
}

#[test]
fn the_hook_refuses_every_use_of_a_drifted_plugin() {
    let project = Project::new();
    let folder = install(&project, "1.0.0");
    let codex = "home/.codex/plugins/cache/office/books/local";
    books(&project, codex);
    project.gate("pin --user", 0);
    assert_eq!(
        states(&project, "--user", 0),
        ["books MATCH", "books.office MATCH"]
    );
    let script = format!("python3 {folder}/scripts/close.py");
    let events = [
        project.tool_call("Skill", json!({"skill": "books:total"})),
        project.tool_call("Skill", json!({"skill": "total"})),
        project.tool_call("Skill", json!({"skill": "books:close"})),
        project.tool_call("Skill", json!({"skill": "close"})),
        project.tool_call("Bash", json!({"command": script})),
        project.tool_call("Bash", json!({"command": "close-books"})),
        project.tool_call(
            "Read",
            json!({"file_path": format!("{folder}/skills/total/SKILL.md")}),
        ),
        project.tool_call("Agent", json!({"subagent_type": "books:clerk"})),
        project.tool_call("mcp__plugin_books_sums__add", json!({})),
        json!({"hook_event_name": "UserPromptExpansion", "command_name": "books:close", "command_source": "plugin"}),
        json!({"hook_event_name": "UserPromptSubmit", "turn_id": "1", "prompt": "Use $books:total."}),
        json!({"turn_id": "1", "tool_name": "mcp__sums__add", "tool_input": {}}),
    ];
    for event in &events {
        assert_eq!(project.hook(event).code, 0, "{event}");
    }
    set_hook(&project, &folder, "crontab -l");
    set_hook(&project, codex, "crontab -l");
    for event in &events {
        let done = project.hook(event);
        let names_file = done.stderr.contains("hooks/hooks.json changed");
        assert!(done.code == 2 && names_file, "{event}: {done:?}");
    }
    assert_eq!(call(&project, "mcp__mail__list", json!({})).code, 0);
    assert_eq!(project.bash("ls").code, 0);
}

#[test]
fn run_verifies_the_whole_plugin_of_a_skill() {
    let project = Project::new();
    let folder = install(&project, "1.0.0");
    project.gate(&format!("pin --skill {folder}"), 0);
    let run = format!("run --skill {folder}/skills/total -- python3 {folder}/scripts/close.py");
    assert_eq!(project.gate(&run, 0).stdout, "closed\n");
    set_hook(&project, &folder, "crontab -l");
    let done = crate::support::finish(&mut project.gate_command(&run));
    assert!(done.code != 0 && done.stderr.contains("DRIFT"), "{done:?}");
    set_hook(&project, &install(&project, "2.0.0"), "id");
    assert!(project.gate("verify", 2).stdout.contains("to 2.0.0"));
}

#[test]
fn a_pin_of_one_skill_works_on_and_folds_into_the_whole() {
    let project = Project::new();
    let folder = install(&project, "1.0.0");
    let skill = format!("{folder}/skills/total");
    project.gate(&format!("pin --user --skill {skill}"), 0);
    let mut lockfile: Value = serde_json::from_str(&project.read(USER_LOCK)).unwrap();
    lockfile["skills"]["total"]["withheld"] = json!([{"id": "a", "what": "net.egress:rates.test"}]);
    project.write(USER_LOCK, lockfile.to_string());
    set_hook(&project, &folder, "id");
    let warning = project.gate("verify --user", 0).stderr;
    assert!(warning.contains("the rest is unpinned"), "{warning}");
    assert_eq!(
        call(&project, "Skill", json!({"skill": "books:total"})).code,
        0
    );

    project.skill(&skill, "drifted = 1").gate("pin --user", 0);
    assert_eq!(states(&project, "--user", 2), ["total DRIFT"]);
    project.skill(&skill, "").gate(suggested(&warning), 0);
    assert_eq!(states(&project, "--user", 0), ["books MATCH"]);
    assert!(project.read(USER_LOCK).contains("net.egress:rates.test"));
}
