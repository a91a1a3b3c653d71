//! Skills that are kept in a project: the project that these tests start from.

mod adding;
mod bounds;
mod listing;
mod restoring;
mod swaps;

use std::fs;

use serde_json::Value;

use crate::support::{Project, finish};

const LOCK: &str = "skills.lock.json";
pub const SCRIPT: &str = ".claude/skills/total/scripts/total.py";
const LINK: &str = ".agents/skills/total";
pub const ADD: &str = "add ./source#main:total --static --yes";

impl Project {
    pub fn release(&self, extra: &str) -> &Self {
        self.skill("source/total", extra);
        let script = "cd source && git init -q -b main && git add . && git -c user.name=a -c user.email=a@a.test commit -qm a";
        assert_eq!(finish(self.command("sh").args(["-c", script])).code, 0);
        self
    }

    /// With the skill added for Claude Code and Codex.
    pub fn keeping() -> Self {
        let project = Project::new();
        project
            .release("first = 1")
            .gate(&format!("{ADD} --agent claude,codex"), 0);
        project
    }

    pub fn delete(&self, folders: &[&str]) -> &Self {
        for folder in folders {
            fs::remove_dir_all(self.path(folder)).unwrap();
        }
        self
    }

    fn answer(&self, arguments: &str, code: i32) -> Value {
        serde_json::from_str(&self.gate(&format!("{arguments} --json"), code).stdout).unwrap()
    }

    fn set_in_pin(&self, key: &str, value: Value) -> &Self {
        let mut lockfile: Value = serde_json::from_str(&self.read(LOCK)).unwrap();
        lockfile["skills"]["total"][key] = value;
        self.write(LOCK, lockfile.to_string())
    }

    fn saved(&self, answer: &Value, file: &str) -> String {
        let copy = answer["skills"][0]["saved"].as_str().unwrap();
        self.read(&format!("{copy}/{file}"))
    }

    fn names_in(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).into_iter().flatten();
        entries
            .map(|it| it.unwrap().file_name().into_string().unwrap())
            .collect()
    }
}
