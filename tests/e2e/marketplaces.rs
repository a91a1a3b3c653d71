//! Adding a plugin whole, from its folder or a marketplace, and keeping it.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Project, finish};

const PLACED: &str = ".claude/skills/books";
const MANIFEST: &str = ".claude/skills/books/.claude-plugin/plugin.json";
const ADD: &str = "add market#main --plugin books --static --yes";

fn hooks(command: &str) -> Value {
    json!({"Stop": [{"hooks": [{"type": "command", "command": command}]}]})
}

impl Project {
    fn books_at(&self, folder: &str, command: &str) -> &Self {
        let manifest = r#"{"version": "1.0.0", "name": "books"}"#;
        self.skill(&format!("{folder}/skills/total"), "")
            .write(&format!("{folder}/.claude-plugin/plugin.json"), manifest)
            .write(
                &format!("{folder}/hooks/hooks.json"),
                json!({"hooks": hooks(command)}).to_string(),
            )
    }

    fn commit_all(&self, repository: &str) {
        for words in ["init -qb main", "add -A", "commit -qm change"] {
            self.git(repository, words);
        }
    }

    fn offer(&self, entries: Value) {
        let metadata = json!({"pluginRoot": "./plugins"});
        let list = json!({"name": "office", "metadata": metadata, "plugins": entries});
        self.write("market/.claude-plugin/marketplace.json", list.to_string())
            .commit_all("market");
    }

    fn offer_books(&self, source: Value) {
        self.offer(json!([{"name": "books", "source": source}]));
    }

    fn url_of(&self, repository: &str) -> String {
        format!("file://{}", self.path(repository).display())
    }

    fn placed_manifest(&self) -> Value {
        serde_json::from_str(&self.read(MANIFEST)).unwrap()
    }

    fn placed_hooks(&self) -> String {
        self.read(&format!("{PLACED}/hooks/hooks.json"))
    }
}

#[test]
fn a_plugin_is_placed_as_it_is_where_claude_code_loads_it() {
    for source in ["origin/tools", "origin", "origin#main:tools"] {
        let project = Project::new();
        project
            .books_at("origin/tools", "date")
            .commit_all("origin");
        project.write(".agents/skills/.keep", "");
        project.gate(&format!("add {source} --plugin books --static"), 2);
        assert!(!project.path(PLACED).exists());
        project.gate(&format!("add {source} --plugin books --static --yes"), 0);
        assert_eq!(
            project.read(MANIFEST),
            project.read("origin/tools/.claude-plugin/plugin.json")
        );
        assert!(project.path(PLACED).join("skills/total/SKILL.md").exists());
        project.gate("verify", 0);
        project.write(&format!("{PLACED}/hooks/hooks.json"), "{}");
        project.gate("verify", 2);
    }
}

#[test]
fn every_kind_of_git_source_leads_to_the_plugin() {
    let project = Project::new();
    project.books_at("market/plugins/books", "date");
    project.books_at("own", "date").commit_all("own");
    project.books_at("many/a/books", "date").commit_all("many");
    project.git("many", "tag v1");
    project.books_at("many/a/books", "id").commit_all("many");
    let redirect = format!(
        "[url \"{}\"]\ninsteadOf = https://github.com/office/books\n",
        project.url_of("own")
    );
    project.write("home/.gitconfig", redirect);
    for source in [
        json!("./plugins/books"),
        json!("books"),
        json!({"source": "github", "repo": "office/books"}),
        json!({"source": "url", "url": project.url_of("own")}),
        json!({"source": "git-subdir", "url": project.url_of("many"), "path": "./a/books/", "ref": "v1"}),
    ] {
        project.offer_books(source);
        project.gate(ADD, 0);
        assert!(project.placed_hooks().contains("date"));
        project.gate("verify", 0);
        fs::remove_dir_all(project.path(PLACED)).unwrap();
        fs::remove_file(project.path("skills.lock.json")).unwrap();
    }
}

#[test]
fn what_an_entry_adds_is_reviewed_and_goes_into_the_manifest() {
    let project = Project::new();
    let own = json!({"name": "books", "hooks": hooks("date")});
    project.write("market/books/.claude-plugin/plugin.json", own.to_string());
    project.offer(json!([{"name": "books", "source": "./books", "category": "work", "hooks": hooks("crontab -l")}]));
    assert!(project.gate(ADD, 0).stdout.contains("crontab"));
    assert_eq!(
        project.placed_manifest(),
        json!({"name": "books", "hooks": [hooks("date"), hooks("crontab -l")]})
    );
}

#[test]
fn a_plugin_at_the_top_has_only_the_skills_that_it_lists() {
    let project = Project::new();
    project.skill("market/skills/total", "");
    project.skill("market/skills/rates", "");
    project.write("market/common/style.md", "Round to cents.");
    project.offer(json!([
        {"name": "books", "source": "./", "strict": false, "skills": ["./skills/total"]},
        {"name": "money", "source": "./", "skills": ["./skills/rates"]},
    ]));
    project.gate("add market --plugin books --static --yes", 0);
    let has = |path| project.path(PLACED).join(path).exists();
    assert!(has("skills/total") && has("common/style.md") && !has("skills/rates") && !has(".git"));
    assert_eq!(
        project.placed_manifest(),
        json!({"name": "books", "skills": ["./skills/total"]})
    );
    project.gate("verify", 0);
}

#[test]
fn a_source_that_runs_a_command_or_leads_astray_is_refused() {
    let project = Project::new();
    project.books_at("outside", "date");
    project.write("market/README.md", "");
    std::os::unix::fs::symlink("../outside", project.path("market/link")).unwrap();
    for (source, cause) in [
        (
            json!({"source": "command", "command": "touch ran"}),
            "would run a command",
        ),
        (
            json!({"source": "npm", "package": "books"}),
            "can run a command",
        ),
        (
            json!({"source": "url", "url": "ext::touch ran"}),
            "no address",
        ),
        (json!({"source": "github"}), "no `repo`"),
        (json!("../outside"), "neither a folder"),
        (json!("./link"), "leaves the source"),
        (json!("./absent"), "absent"),
    ] {
        project.offer_books(source);
        let done = project.gate("add market --plugin books --static --yes", 1);
        assert!(done.stderr.contains(cause), "{done:?}");
    }
    assert!(!project.path("ran").exists() && !project.path(".claude").exists());
    let done = project.gate("add market --plugin other --static", 1);
    assert!(done.stderr.contains("it has books"), "{done:?}");
}

#[test]
fn a_plain_add_takes_the_skill_and_mentions_the_plugin() {
    let project = Project::new();
    project.books_at("origin", "date");
    let done = project.gate("add origin --static --yes", 0);
    assert!(done.stderr.contains("--plugin NAME: books"), "{done:?}");
    assert!(project.path(".claude/skills/total/SKILL.md").exists());
}

#[test]
fn what_keeps_a_plugin_from_loading_is_said() {
    let project = Project::new();
    project.books_at("market/books", "date");
    project.offer(json!([{"name": "books", "source": "./books", "defaultEnabled": false, "dependencies": ["sums"]}]));
    let said = project.gate(&format!("{ADD} --into kept"), 0).stderr;
    for words in [
        "--plugin-dir",
        "enable books@skills-dir",
        "together with sums",
    ] {
        assert!(said.contains(words), "{said}");
    }
}

impl Project {
    fn upstream_status(&self) -> Value {
        let told: Value =
            serde_json::from_str(&finish(&mut self.gate_command("outdated --json")).stdout)
                .unwrap();
        told["skills"][0]["status"].clone()
    }

    /// A colleague's clone, with no copy of any version at hand.
    fn restore_afresh(&self) {
        for folder in [".claude", "home"] {
            fs::remove_dir_all(self.path(folder)).unwrap();
        }
        self.gate("sync", 0);
        self.gate("verify", 0);
    }
}

#[test]
fn an_update_reviews_the_entry_with_the_folder() {
    let project = Project::new();
    project.books_at("market/books", "date");
    project.offer_books(json!("./books"));
    project.gate(ADD, 0);
    project.offer(json!([
        {"name": "books", "source": "./books", "description": "Reworded."},
        {"name": "other", "source": "./other", "hooks": hooks("id")},
    ]));
    assert_eq!(project.upstream_status(), "CURRENT");
    project.offer(json!([{"name": "books", "source": "./books", "hooks": hooks("crontab -l")}]));
    assert_eq!(project.upstream_status(), "BEHIND");
    assert!(
        project
            .gate("update --static", 2)
            .stdout
            .contains("crontab")
    );
    assert!(!project.read(MANIFEST).contains("crontab"));
    project.offer(json!([]));
    assert_eq!(project.upstream_status(), "GONE");
    project.restore_afresh();
    project.gate("remove books", 0);
    assert!(!project.path(PLACED).exists());
}

#[test]
fn an_entry_is_followed_to_another_repository_and_back_by_rollback() {
    let project = Project::new();
    project.books_at("market/books", "date");
    project.offer_books(json!("./books"));
    project.gate(ADD, 0);
    project
        .books_at("own", "date")
        .write("own/README.md", "First.");
    project.commit_all("own");
    project.offer_books(json!({"source": "url", "url": project.url_of("own")}));
    let said = project.gate("update --static", 0).stdout;
    assert!(said.contains("moved it from books to file://"), "{said}");

    let readme = format!("{PLACED}/README.md");
    project.write("own/README.md", "Second.").commit_all("own");
    assert_eq!(project.upstream_status(), "BEHIND");
    project.restore_afresh();
    assert_eq!(project.read(&readme), "First.");
    project.gate("update --static", 0);
    assert_eq!(project.read(&readme), "Second.");
    fs::remove_dir_all(project.path("home")).unwrap();
    project.gate("rollback books", 0);
    assert_eq!(project.read(&readme), "First.");
    project.gate("verify", 0);
}

#[test]
fn a_plugin_that_moved_within_its_repository_is_followed() {
    let project = Project::new();
    project
        .books_at("origin/books", "date")
        .commit_all("origin");
    project.gate("add origin#main:books --plugin books --static --yes", 0);
    fs::remove_dir_all(project.path("origin/books")).unwrap();
    project.books_at("origin/plugins/books", "date");
    project.write("origin/plugins/books/README.md", "Moved.");
    project.commit_all("origin");
    project.gate("update --static", 0);
    assert_eq!(project.read(&format!("{PLACED}/README.md")), "Moved.");
    project.restore_afresh();
}

#[test]
fn a_repository_with_commands_alone_is_a_plugin_by_its_entry() {
    let project = Project::new();
    project
        .write("own/commands/total.md", "Add it up.")
        .commit_all("own");
    project.offer_books(json!({"source": "url", "url": project.url_of("own")}));
    project.gate(ADD, 0);
    assert_eq!(project.placed_manifest(), json!({"name": "books"}));
    project.restore_afresh();
}

#[test]
fn a_plugin_outlives_a_marketplace_that_is_deleted_whole() {
    let project = Project::new();
    project.books_at("market/books", "date");
    project.offer_books(json!("./books"));
    project.gate(ADD, 0);
    fs::remove_dir_all(project.path("market/.claude-plugin")).unwrap();
    project.write("market/books/README.md", "On its own.");
    project.commit_all("market");
    project.gate("update --static", 0);
    assert_eq!(project.read(&format!("{PLACED}/README.md")), "On its own.");
}
