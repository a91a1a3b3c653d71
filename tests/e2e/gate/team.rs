//! A project under the gate, and the repository that it takes its skill from.

use serde_json::Value;

use crate::support::{Project, finish};

pub const LOCK: &str = "team/skills.lock.json";
const SIGNED: &str = "[review]\nsigners = 'signers'\n";

/// An upstream repository `origin`, and a repository `team` that installs from it.
pub struct Team(pub Project);

impl Team {
    pub fn without_skills() -> Self {
        let team = Team(Project::new());
        team.0.git(".", "init -qb main origin");
        team.0.git(".", "init -qb main team");
        team
    }

    pub fn with(code: &str) -> Self {
        let team = Team::without_skills();
        team.publish(code);
        team.run("add ../origin#main:total --static --yes");
        team
    }

    /// Makes all so far the base, and starts a change.
    pub fn branch(self) -> Self {
        self.commit("team");
        self.0.git("team", "checkout -qb change");
        self
    }

    pub fn commit(&self, repository: &str) {
        self.0.git(repository, "add -A");
        self.0.git(repository, "commit -qm Change --allow-empty");
    }

    pub fn reset(&self) {
        self.0.git("team", "reset -q --hard main");
    }

    pub fn publish(&self, code: &str) {
        self.0.skill("origin/total", code);
        self.commit("origin");
    }

    #[track_caller]
    pub fn call(&self, folder: &str, arguments: &str, variables: &[(&str, &str)]) -> (i32, Value) {
        let mut command = self.0.gate_command(&format!("{arguments} --json"));
        command
            .current_dir(self.0.path(folder))
            .envs(variables.iter().copied());
        let done = finish(&mut command);
        let document = serde_json::from_str(&done.stdout);
        (done.code, document.unwrap_or(done.stderr.into()))
    }

    #[track_caller]
    pub fn run(&self, arguments: &str) {
        let (code, document) = self.call("team", arguments, &[]);
        assert_eq!(code, 0, "{arguments}: {document}");
    }

    /// Takes `code` from upstream, with `flag` for each decision.
    #[track_caller]
    pub fn answer(&self, code: &str, flag: &str, more: &str) {
        self.publish(code);
        let (_, held) = self.call("team", "update --static --check", &[]);
        let decisions = held["skills"][0]["decisions"].as_array().unwrap().iter();
        let flags: String = decisions
            .map(|it| format!(" {flag} {}", it["id"]))
            .collect();
        self.run(&format!(
            "update total --static --reason rates {flags} {more}"
        ));
    }

    pub fn pin(&self) -> Value {
        serde_json::from_str::<Value>(&self.0.read(LOCK)).unwrap()["skills"]["total"].take()
    }

    pub fn edit_pin(&self, edit: impl FnOnce(&mut Value)) {
        let mut lock: Value = serde_json::from_str(&self.0.read(LOCK)).unwrap();
        edit(&mut lock["skills"]["total"]);
        self.0.write(LOCK, lock.to_string());
    }

    /// Commits, and runs the gate as a machine does that has kept no copies.
    pub fn ci(&self, flags: &str) -> (i32, Value) {
        self.commit("team");
        let cache = tempfile::tempdir().unwrap();
        let variables = [("XDG_CACHE_HOME", cache.path().to_str().unwrap())];
        self.call("team", &format!("ci --base main {flags}"), &variables)
    }

    #[track_caller]
    pub fn passes(&self) -> Value {
        let (code, document) = self.ci("--static");
        assert_eq!(
            code, 0,
            "{} {} {document:.300}",
            document["gate"], document["reasons"]
        );
        document["gate"].clone()
    }

    /// `objection` is a kind, or the key of the pin that is disputed.
    #[track_caller]
    pub fn holds(&self, objection: &str) {
        let (code, document) = self.ci("--static");
        let all = &document["gate"]["objections"];
        let is_it = |it: &Value| it["kind"] == objection || it["key"] == objection;
        let is_made = all.as_array().is_some_and(|all| all.iter().any(is_it));
        assert!(
            code == 2 && is_made,
            "{objection}: {code} {all} {:?}",
            document.as_str()
        );
    }

    /// Returns its line for the signers.
    pub fn make_key(&self, name: &str) -> String {
        let mut keygen = self.0.command("ssh-keygen");
        finish(keygen.args(["-q", "-t", "ed25519", "-N", "", "-f", name]));
        format!("{name}@corp.test {}", self.0.read(&format!("{name}.pub")))
    }

    pub fn with_signer(code: &str) -> Self {
        let team = Team::with(code);
        let signers = team.make_key("ada");
        team.0
            .write("team/signers", signers)
            .write("team/skillgate.toml", SIGNED);
        team
    }
}
