//! `skillgate guard status`.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::project::project;
use crate::cli::console_io::answer;
use crate::cli::policy_warnings;
use crate::guard::settings::{self, Agent, AgentStatus};
use crate::guard::{self, records};
use crate::lock::installed;
use crate::model::text::{count, printable};
use crate::policy::{self, Mode, Policy};

const NOT_GATED: [&str; 7] = [
    "what a command does once it runs, and paths that it works out itself; only `skillgate run` confines that",
    "skills' descriptions, @file mentions and skills preloaded into a subagent, for which no hook is called",
    "the hooks and servers that a plugin starts by itself, the commands and tools of one that is not pinned whole, and command files",
    "a search of the whole project, or git, showing a drifted skill's text or a denied file",
    "what an agent types into a program that is running",
    "a drifted skill's text that Claude Code still holds, for some seconds after the files are restored",
    "an agent that is started with its hooks or plugins off, and one that `guard install` does not know, unless it sends flat calls",
];

fn detail(line: &str) -> String {
    format!("  {}\n", printable(line))
}

fn describe_agent(status: &AgentStatus) -> String {
    let mut text = format!("{}: {}\n", status.agent.name(), status.summary());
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
        Mode::Prompt => {
            "pins block; other rules ask in Claude Code and Copilot CLI, and block elsewhere"
        }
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
    let agents = settings::gating(&project);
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
    let is_shown =
        |it: &&AgentStatus| it.agent == Agent::Claude || it.in_use || !it.files.is_empty();
    let mut text: String = agents.iter().filter(is_shown).map(describe_agent).collect();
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
        text += &format!("Warning: {}\n", printable(warning));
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
