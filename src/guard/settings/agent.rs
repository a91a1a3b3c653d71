//! The agents that can be gated: where each keeps its hooks, and for which events.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use skillgate_catalogue::layout::LAYOUT;

use crate::host::{self, agent_home, claude_home, codex_home, find_on_host};

/// An older Claude Code warns at every start if its settings name the event for load-time commands.
const FIRST_WITH_LOAD_TIME_EVENT: [u64; 3] = [2, 1, 332];
const VERSION_DEADLINE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[value(rename_all = "lower")]
pub enum Agent {
    Claude,
    Codex,
    Gemini,
    Copilot,
    Cursor,
    OpenCode,
}

/// What an agent calls the events that we gate.
#[derive(Clone, Copy)]
pub struct Events {
    pub tool: &'static str,
    /// It comes before a skill that the user types. It is the event for tools where such a skill becomes a call.
    pub typed: Option<&'static str>,
    /// It comes before each command that a skill runs as it loads.
    pub load_time: Option<&'static str>,
}

impl Events {
    pub fn all(self) -> impl Iterator<Item = &'static str> {
        [Some(self.tool), self.typed, self.load_time]
            .into_iter()
            .flatten()
    }

    /// Those that the installed release knows.
    pub fn installable(self) -> Vec<&'static str> {
        let is_known =
            |_: &&str| claude_version().is_some_and(|it| it[..] >= FIRST_WITH_LOAD_TIME_EVENT[..]);
        let load_time = self.load_time.filter(is_known);
        Events { load_time, ..self }.all().collect()
    }
}

fn claude_version() -> Option<Vec<u64>> {
    let mut claude = host::command(find_on_host("claude")?);
    claude
        .arg("--version")
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let (mut running, started) = (claude.spawn().ok()?, Instant::now());
    while matches!(running.try_wait(), Ok(None)) && started.elapsed() < VERSION_DEADLINE {
        std::thread::sleep(Duration::from_millis(10));
    }
    running.kill().ok()?;
    running.wait().ok().filter(|ending| ending.success())?;
    let said = std::io::read_to_string(running.stdout?).ok()?;
    let version = said.split([' ', '-', '\n']).next()?;
    version.split('.').map(|part| part.parse().ok()).collect()
}

impl Agent {
    pub const ALL: [Agent; 6] = [
        Agent::Claude,
        Agent::Codex,
        Agent::Gemini,
        Agent::Copilot,
        Agent::Cursor,
        Agent::OpenCode,
    ];

    pub fn name(self) -> &'static str {
        [
            "Claude Code",
            "Codex",
            "Gemini CLI",
            "Copilot CLI",
            "Cursor",
            "OpenCode",
        ][self as usize]
    }

    /// As `--agent` takes it. Its program has the same name.
    pub fn id(self) -> &'static str {
        ["claude", "codex", "gemini", "copilot", "cursor", "opencode"][self as usize]
    }

    pub(super) fn events(self) -> Events {
        let (tool, typed, load_time) = match self {
            Agent::Claude => (
                "PreToolUse",
                Some("UserPromptExpansion"),
                Some("PreSkillShellCommand"),
            ),
            Agent::Codex => ("PreToolUse", Some("UserPromptSubmit"), None),
            Agent::Gemini => ("BeforeTool", Some("BeforeTool"), None),
            Agent::Copilot => ("preToolUse", None, None),
            Agent::Cursor => ("preToolUse", Some("beforeSubmitPrompt"), None),
            Agent::OpenCode => ("tool.execute.before", Some("command.execute.before"), None),
        };
        Events {
            tool,
            typed,
            load_time,
        }
    }

    /// Its folder in the project, or else the user's.
    pub(super) fn folder(self, project: Option<&Path>) -> Option<PathBuf> {
        match (self, project) {
            (Agent::Copilot, Some(project)) => Some(project.join(".github")),
            (_, Some(project)) => Some(project.join(format!(".{}", self.id()))),
            (Agent::Claude, _) => claude_home(),
            (Agent::Codex, _) => codex_home(),
            (Agent::Gemini, _) => Some(agent_home("GEMINI_CLI_HOME", "")?.join(".gemini")),
            (Agent::Copilot, _) => agent_home("COPILOT_HOME", ".copilot"),
            (Agent::Cursor, _) => Some(std::env::home_dir()?.join(".cursor")),
            (Agent::OpenCode, _) => {
                Some(agent_home("XDG_CONFIG_HOME", ".config")?.join("opencode"))
            }
        }
    }

    /// The project's file, or else the user's.
    pub fn settings_file(self, project: Option<&Path>) -> Result<PathBuf> {
        let file = match self {
            Agent::Claude | Agent::Gemini => "settings.json",
            Agent::Codex | Agent::Cursor => "hooks.json",
            Agent::Copilot => "hooks/skillgate.json",
            Agent::OpenCode => "plugins/skillgate.js",
        };
        let folder = self.folder(project);
        Ok(folder
            .context("HOME is not set; set it, or use --project")?
            .join(file))
    }

    /// By its program, by the user's folder for it, or by its files in `project`.
    pub fn is_in_use(self, project: Option<&Path>) -> bool {
        let known = LAYOUT.agents.iter().filter(|it| it.names.has(self.id()));
        let signs = known.flat_map(|it| it.signs.iter());
        // Other agents read these too.
        let mut own =
            signs.filter(|sign| *sign != "AGENTS.md" && !LAYOUT.skills.shared_folders.has(sign));
        find_on_host(self.id()).is_some()
            || self.folder(None).is_some_and(|folder| folder.is_dir())
            || self.settings_file(project).is_ok_and(|file| file.exists())
            || project.is_some_and(|project| own.any(|sign| project.join(sign).exists()))
    }

    /// What has to happen before it runs a hook that has been installed.
    pub fn awaits(self, is_in_project: bool) -> Option<&'static str> {
        match self {
            Agent::Codex => Some("Codex skips the hook until you trust it under /hooks"),
            Agent::Gemini | Agent::Copilot | Agent::Cursor if is_in_project => {
                Some("A project's hook runs only once you have trusted the folder")
            }
            _ => None,
        }
    }
}
