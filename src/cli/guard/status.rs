//! `skillgate guard status`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use super::project::project;
use crate::cli::console_io::answer;
use crate::cli::policy_warnings;
use crate::guard::settings::{self, Agent};
use crate::guard::{self, records};
use crate::host::find_on_host;
use crate::lock::installed;
use crate::model::text::{count, printable};
use crate::policy::{self, Mode, Policy};

const MANAGED_SETTINGS: &str = "/etc/claude-code/managed-settings.json";
const NOT_GATED: [&str; 7] = [
    "what a command does once it runs, and paths that it works out itself; only `skillgate run` confines that",
    "skills' descriptions, @file mentions and skills preloaded into a subagent, for which no hook is called",
    "the hooks and servers that a plugin starts by itself, the commands and tools of one that is not pinned whole, and command files",
    "a search of the whole project, or git, showing a drifted skill's text or a denied file",
    "a pinned skill's load-time commands, and what Codex types into a program that is running",
    "a drifted skill's text that Claude Code still holds, for some seconds after the files are restored",
    "agents other than Claude Code and Codex, unless they send flat calls",
];

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct AgentStatus {
    agent: Agent,
    /// The settings that hold the hook.
    files: Vec<PathBuf>,
    tool_calls: bool,
    typed_skills: bool,
    caveats: Vec<String>,
}

fn inspect(agent: Agent, project: &Path) -> AgentStatus {
    let mut files: Vec<_> = [None, Some(project)]
        .into_iter()
        .filter_map(|scope| agent.settings_file(scope).ok())
        .collect();
    files.dedup();
    if agent == Agent::Claude {
        files.extend([
            project.join(".claude/settings.local.json"),
            MANAGED_SETTINGS.into(),
        ]);
    }
    let mut status = AgentStatus {
        agent,
        files: Vec::new(),
        tool_calls: false,
        typed_skills: false,
        caveats: Vec::new(),
    };
    let mut unreadable = |error: anyhow::Error| status.caveats.push(format!("{error:#}"));
    let loaded: Vec<(PathBuf, Value)> = files
        .into_iter()
        .filter_map(|file| {
            settings::read(&file)
                .map_err(&mut unreadable)
                .ok()
                .map(|read| (file, read))
        })
        .collect();
    // The last file that says anything has the highest precedence.
    let switched_off = loaded
        .iter()
        .rfind(|(_, read)| read["disableAllHooks"].is_boolean())
        .filter(|(_, read)| read["disableAllHooks"] == true);
    status.caveats.extend(switched_off.map(|(file, _)| {
        format!(
            "{} sets disableAllHooks, so hooks do not run",
            file.display()
        )
    }));
    for (file, read) in &loaded {
        let runs =
            switched_off.is_none_or(|(off, _)| file == Path::new(MANAGED_SETTINGS) && off != file);
        for (event, is_gated) in agent
            .events()
            .into_iter()
            .zip([&mut status.tool_calls, &mut status.typed_skills])
        {
            for (handler, sees_all) in settings::handlers(read, event) {
                let missing =
                    settings::our_binary(handler).filter(|binary| find_on_host(binary).is_none());
                *is_gated |= runs && sees_all && missing.is_none();
                status.caveats.extend(missing.map(|binary| {
                    format!("the hook runs {binary}, which is missing; install it again")
                }));
                status.caveats.extend((!sees_all).then(|| {
                    format!(
                        "the hook in {} sees only some {event} events",
                        file.display()
                    )
                }));
                status.files.push(file.clone());
            }
        }
    }
    if agent == Agent::Codex && !status.files.is_empty() {
        status.caveats.push(
            "Codex runs a hook only once you have trusted it under /hooks, which cannot be seen from here".into(),
        );
    }
    status.files.dedup();
    status.caveats.dedup();
    status
}

fn detail(line: &str) -> String {
    format!("  {}\n", printable(line))
}

fn describe_agent(status: &AgentStatus) -> String {
    let state = match (status.tool_calls, status.typed_skills) {
        (true, true) => "gated: tool calls and typed skills",
        (true, false) => "tool calls are gated; typed skills are NOT",
        (false, true) => "typed skills are gated; tool calls are NOT",
        (false, false) if status.files.is_empty() => {
            "NOT gated; the hook is not installed (`skillgate guard install`)"
        }
        (false, false) => "NOT gated",
    };
    let mut text = format!("{}: {state}\n", status.agent.name());
    for file in &status.files {
        text += &detail(&format!("in {}", file.display()));
    }
    for caveat in &status.caveats {
        text += &detail(caveat);
    }
    text
}

fn describe_mode(policy: &Policy, file: Option<&Path>, is_in_use: bool) -> String {
    let effect = match policy.guard.mode {
        _ if !is_in_use => {
            "skills with no pin are blocked; no other rule is checked or logged until `skillgate init` or a pin"
        }
        Mode::Observe => "only pins block; other rules are logged",
        Mode::Prompt => "pins block; other rules ask in Claude Code, and block elsewhere",
        Mode::Enforce => "pins and rules block",
    };
    let mut text = format!("Mode: {} ({effect})\n", policy.guard.mode);
    if let Some(file) = file {
        text += &detail(&format!("in {}", file.display()));
    }
    for rule in &policy.guard.disable {
        text += &detail(&format!("the rule {} is off", rule.id()));
    }
    for name in &policy.guard.exempt {
        text += &detail(&format!("{name} needs no pin"));
    }
    text
}

pub fn show(json: bool) -> Result<u8> {
    let project = project()?;
    let agents = Agent::ALL.map(|agent| inspect(agent, &project));
    let policy_file = policy::file::locate(None);
    let policy = policy::file::load(policy_file.as_deref())?;
    let is_loaded = |folder: &PathBuf| folder.ancestors().any(installed::is_load_folder);
    let mut skills: Vec<_> = installed::in_project(&project)
        .into_iter()
        .filter(is_loaded)
        .chain(installed::of_user())
        .collect();
    skills.sort();
    skills.dedup();
    let blocked = guard::blocked_skills(&project, &skills)?;

    let is_in_use = guard::is_in_use(&project);
    let mut text: String = agents.iter().map(describe_agent).collect();
    text += &describe_mode(&policy, policy_file.as_deref(), is_in_use);
    text += &format!(
        "{} found, {} blocked\n",
        count(skills.len(), "skill"),
        blocked.len()
    );
    for reason in &blocked {
        text += &detail(reason);
    }
    let warnings = policy_warnings::of(&policy, Default::default());
    for warning in &warnings {
        text += &format!("Warning: {}\n", crate::model::text::printable(warning));
    }
    text += "Never gated:\n";
    text.extend(NOT_GATED.map(detail));
    let document = serde_json::json!({
        "installed": agents.iter().any(|status| status.tool_calls),
        "agents": agents,
        "mode": policy.guard.mode,
        "policy": policy_file,
        "rulesChecked": is_in_use,
        "skills": skills.len(),
        "blocked": blocked,
        "warnings": warnings,
        "notGated": NOT_GATED,
        "records": records::folder(),
    });
    answer(json, &document, &text).map(|()| 0)
}
