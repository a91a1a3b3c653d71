//! Which agents are gated in a project, and why not.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use super::obstacles::{self, Source};
use super::{Agent, handlers, opencode};
use crate::host::{self, all_on_host};
use crate::input;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AgentStatus {
    pub agent: Agent,
    pub in_use: bool,
    /// The settings that hold the hook.
    pub files: Vec<PathBuf>,
    pub tool_calls: bool,
    pub typed_skills: bool,
    pub load_time_commands: bool,
    pub caveats: Vec<String>,
}

/// One for each agent, whether it is in use or not.
pub fn gating(project: &Path) -> Vec<AgentStatus> {
    Agent::ALL.map(|agent| inspect(agent, project)).into()
}

fn inspect(agent: Agent, project: &Path) -> AgentStatus {
    let mut status = AgentStatus {
        agent,
        in_use: agent.is_in_use(Some(project)),
        files: Vec::new(),
        tool_calls: false,
        typed_skills: false,
        load_time_commands: false,
        caveats: Vec::new(),
    };
    let mut sources = Vec::new();
    let mut is_certain = true;
    for (file, is_managed) in files_of(agent, project) {
        match read(&file) {
            Ok(settings) => sources.push(Source {
                file,
                is_managed,
                settings,
            }),
            Err(error) => {
                status.caveats.push(format!("{error:#}"));
                is_certain = false;
            }
        }
    }
    match agent {
        Agent::OpenCode => status.look_for_plugin(project, &sources),
        _ => status.look_for_hooks(project, &sources),
    }
    // What could not be read may switch hooks off.
    for is_gated in [
        &mut status.tool_calls,
        &mut status.typed_skills,
        &mut status.load_time_commands,
    ] {
        *is_gated &= is_certain;
    }
    status.add_remarks(project);
    status
}

/// Those that exist and bear on hooks, the lowest precedence first, each with whether an administrator keeps it.
pub fn files_of(agent: Agent, project: &Path) -> Vec<(PathBuf, bool)> {
    let (of_user, in_project, managed): (&[&str], &[&str], &[&str]) = match agent {
        Agent::Claude => (
            &["settings.json"],
            &[".claude/settings.json", ".claude/settings.local.json"],
            &[
                "/etc/claude-code/managed-settings.json",
                "/etc/claude-code/managed-settings.d/",
            ],
        ),
        Agent::Codex => (
            &["hooks.json", "config.toml"],
            &[".codex/hooks.json", ".codex/config.toml"],
            &["/etc/codex/requirements.toml"],
        ),
        Agent::Gemini => (
            &["settings.json"],
            &[".gemini/settings.json"],
            &["/etc/gemini-cli/settings.json"],
        ),
        Agent::Copilot => (
            &["config.json", "settings.json", "hooks/"],
            &[
                ".github/hooks/",
                ".claude/settings.json",
                ".claude/settings.local.json",
                ".github/copilot/settings.json",
                ".github/copilot/settings.local.json",
            ],
            &["/etc/github-copilot/policy.d/"],
        ),
        Agent::Cursor => (
            &["hooks.json"],
            &[".cursor/hooks.json"],
            &["/etc/cursor/hooks.json"],
        ),
        Agent::OpenCode => (
            &["opencode.json", "opencode.jsonc"],
            &[
                "opencode.json",
                "opencode.jsonc",
                ".opencode/opencode.json",
                ".opencode/opencode.jsonc",
            ],
            &[],
        ),
    };
    let bases = [agent.folder(None), Some(project.into()), Some("/".into())];
    let mut files = Vec::new();
    for (base, names) in bases.into_iter().zip([of_user, in_project, managed]) {
        for (path, name) in names
            .iter()
            .filter_map(|name| Some((base.as_ref()?.join(name), name)))
        {
            let mut found: Vec<_> = host::paths_in(&path).collect();
            found.retain(|file| file.extension().is_some_and(|it| it == "json"));
            found.sort();
            found.extend(Some(path).filter(|path| path.is_file()));
            files.extend(found.into_iter().map(|file| (file, name.starts_with('/'))));
        }
    }
    files
}

/// Some agents take lines of comment in their JSON.
fn read(file: &Path) -> Result<Value> {
    let text = input::read_text(file)?;
    if file.extension().is_some_and(|it| it == "toml") {
        return input::parse_toml(file, &text);
    }
    let code = |line| {
        Some(line)
            .filter(|it: &&str| !it.trim_start().starts_with("//"))
            .unwrap_or_default()
    };
    super::parse(
        file,
        Some(&Vec::from_iter(text.lines().map(code)).join("\n")),
    )
}

impl AgentStatus {
    /// The state in a few words.
    pub fn summary(&self) -> &'static str {
        match (self.tool_calls, self.typed_skills) {
            (true, true) if self.load_time_commands => {
                "gated: tool calls, typed skills and load-time commands"
            }
            (true, true) => "gated: tool calls and typed skills",
            (true, false) => "tool calls are gated; typed skills are NOT",
            (false, true) => "typed skills are gated; tool calls are NOT",
            (false, false) if self.files.is_empty() => {
                "NOT gated; the hook is not installed (`skillgate guard install`)"
            }
            (false, false) => "NOT gated",
        }
    }

    fn remark(&mut self, caveat: String) {
        if !self.caveats.contains(&caveat) {
            self.caveats.push(caveat);
        }
    }

    /// Notes a hook of ours, and returns whether it works.
    fn found(&mut self, file: &Path, program: &str, mut obstacles: Vec<String>) -> bool {
        if !self.files.iter().any(|known| known == file) {
            self.files.push(file.into());
        }
        if all_on_host(program).next().is_none() {
            obstacles.push(format!(
                "the hook runs {program}, which is missing; install it again"
            ));
        }
        let works = obstacles.is_empty();
        obstacles.into_iter().for_each(|it| self.remark(it));
        works
    }

    fn look_for_hooks(&mut self, project: &Path, sources: &[Source]) {
        let events = self.agent.events();
        // Copilot also takes Claude Code's name for the event.
        let borrowed = (self.agent == Agent::Copilot).then_some("PreToolUse");
        for source in sources {
            let file = &source.file;
            for event in events.all().chain(borrowed) {
                for handler in handlers::find(&source.settings, event) {
                    let mut against =
                        obstacles::to_hook(self.agent, project, sources, source, &handler, event);
                    if !handler.sees_all {
                        against.push(format!(
                            "the hook in {} sees only some {event} events",
                            file.display()
                        ));
                    }
                    let works = self.found(file, &handler.program, against);
                    self.tool_calls |= works && (event == events.tool || Some(event) == borrowed);
                    self.typed_skills |= works && Some(event) == events.typed;
                    self.load_time_commands |= works && Some(event) == events.load_time;
                }
            }
        }
    }

    fn look_for_plugin(&mut self, project: &Path, sources: &[Source]) {
        for file in [None, Some(project)]
            .into_iter()
            .flat_map(|it| Agent::OpenCode.settings_file(it))
        {
            let text = input::read_text(&file)
                .unwrap_or_default()
                .replace("\r\n", "\n");
            let Some(program) = opencode::program_in(&text) else {
                continue;
            };
            let mut against = obstacles::to_plugin(project, sources);
            if text != opencode::plugin(&program) {
                against.push(format!(
                    "{} was changed, or is of another release; install it again",
                    file.display()
                ));
            }
            self.tool_calls |= self.found(&file, &program, against);
        }
        self.typed_skills = self.tool_calls;
    }

    fn add_remarks(&mut self, project: &Path) {
        if !self.tool_calls {
            return;
        }
        let own = self.agent.settings_file(None).ok();
        let is_in_project = self
            .files
            .iter()
            .all(|it| it.starts_with(project) && Some(it) != own.as_ref());
        if let Some(awaited) = self.agent.awaits(is_in_project) {
            self.remark(format!("{awaited}, which cannot be seen from here"));
        }
        let remark = match self.agent {
            Agent::Claude if !self.load_time_commands => {
                "load-time commands are not gated; `skillgate guard install` adds that from Claude Code 2.1.332"
            }
            Agent::Copilot if self.files.len() > 1 => {
                "each call is judged once for each of these files"
            }
            Agent::Cursor => {
                "never tried in the real Cursor; if it also loads Claude Code's hooks, each call is judged twice"
            }
            _ => return,
        };
        self.remark(remark.into());
    }
}
