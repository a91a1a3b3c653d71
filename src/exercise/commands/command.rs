//! One command to run in both versions.

use crate::exercise::TaskOrigin;
use crate::exercise::arguments::fill;
use crate::model::place;

pub struct Command {
    /// It may start with `NAME=VALUE` words.
    pub words: Vec<String>,
    pub stdin: String,
    pub origin: TaskOrigin<'static>,
    pub is_made_up: bool,
    /// The script that it starts. Empty for a hook or a load-time command.
    pub script: String,
    /// That script is declared as an MCP server.
    pub starts_server: bool,
    /// Lower ranks run first, so that every script gets its best command before any gets its second.
    pub rank: usize,
}

impl Command {
    /// `shown` may hold placeholders.
    pub fn new(script: &str, shown: &[String], origin: TaskOrigin<'static>) -> Self {
        let (words, has_placeholders) = fill(shown);
        Command {
            words,
            stdin: String::new(),
            origin,
            is_made_up: has_placeholders || matches!(origin, TaskOrigin::WorkedOut),
            script: script.into(),
            starts_server: false,
            rank: 0,
        }
    }

    /// `bun a.ts` and `node a.ts` are one command.
    pub fn past_interpreter(&self) -> &[String] {
        match &self.words[..] {
            [_, script, ..] if *script == place::join(place::SKILL, &self.script) => {
                &self.words[1..]
            }
            all => all,
        }
    }
}

pub fn asks_for_help(word: &str) -> bool {
    matches!(word, "-h" | "--help")
}

pub fn leaves_workspace(arguments: &[String]) -> bool {
    arguments.iter().any(|word| {
        word.contains('~')
            || word.contains(place::HOME)
            || word.contains("://")
            || place::is_secret(&format!("./{word}"))
    })
}
