//! Lists the commands, each with its line in `--help`, and starts the one that was chosen.

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use super::{
    accept, add, assess, ci, claude_hook, compare, doctor, emit, guard, hook, init, install,
    install_policy, list, manual, mcp, merge, outdated, pause, pin, prune, remove, revoke,
    rollback, run, scenario, status, sync, update, verify,
};

/// Finds out what an update of an agent's skill does that the old version did not.
#[derive(Parser)]
#[command(
    name = "skillgate",
    version,
    after_help = "\
Example:
  skillgate compare --old invoices-v1 --new invoices-v2

A pin records the version of a skill that you accepted, in skills.lock.json.
`skillgate help COMMAND` explains a command and its flags.
Exit codes: 0 PASS, 1 error, 2 HOLD or DRIFT, 3 INCONCLUSIVE"
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Print one JSON document instead of text
    #[arg(long, global = true)]
    pub json: bool,
    /// Show every finding, and why an effect was dropped or excused
    #[arg(short, long, global = true)]
    pub verbose: bool,
}

// In the order of `--help`, where `help::GROUPS` gives each paragraph its heading. Only the chosen command's flags are
// built, so its line stands here and not on its type.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Report what a skill's new version does that the old did not
    Compare(compare::Compare),
    /// Review a new skill, pin it, and install it for your agent
    Add(add::Add),
    /// Fetch and review newer versions, and install those that pass
    Update(update::Update),
    /// Show on one screen what needs your attention
    Status(status::Status),
    /// Install exactly what the lockfile pins, as after a clone
    Sync(sync::Sync),
    /// Delete a skill, the links to it and its pin
    Remove(remove::Remove),

    /// Trust skills and plugins as they are now
    Pin(pin::PinCommand),
    /// Check that skills are still what was pinned
    Verify(verify::Verify),
    /// Review a changed skill, and move its pin to it
    Accept(accept::Accept),

    /// Show each pin's status, version, source and reach
    List(list::List),
    /// Say which pins have a newer version, and change nothing
    Outdated(outdated::Outdated),
    /// Go back to a skill's previous version
    Rollback(rollback::Rollback),
    /// Have `update` leave skills where they are
    Pause(pause::Pause),
    /// Have `update` move paused skills again
    Resume(pause::Resume),

    /// Show all that a skill can reach, without installing it
    Assess(assess::Assess),
    /// Print a least-privilege policy or a bill of materials
    Emit(emit::Emit),
    /// Write the tasks that a review runs as files to edit
    Scenario(scenario::Scenario),

    /// Set up and inspect the hook that gates an agent's tool calls
    Guard(guard::Guard),
    /// Run a pinned skill's command, confined to what was accepted
    Run(run::Run),
    /// Pin an MCP server, and stand between it and the agent
    Mcp(mcp::Mcp),
    /// Judge one tool call; agents call this
    Hook(hook::Hook),
    /// Judge one installation; OpenClaw calls this
    InstallPolicy(install_policy::InstallPolicy),

    /// Gate a pull request: its skills, pins and approvals
    Ci(ci::Ci),
    /// Join the reports of a review that was split with --shard
    Merge(merge::Merge),
    /// Sign a withdrawal of a version, so that nobody uses it
    Revoke(revoke::Revoke),

    /// Write a policy, skillgate.toml, to edit
    Init(init::Init),
    /// Check that the sandbox works here, and name the fix if not
    Doctor(doctor::Doctor),
    /// Delete old reports and unused copies
    Prune(prune::Prune),
    /// Print completions for a shell
    Completions(manual::Completions),
    /// Write a man page for each command
    Man(manual::Man),

    /// Copy a pinned skill to a folder that is named by its digest
    Install(install::Install),
    /// Gate Claude Code's Skill tool alone; prefer `guard install`
    ClaudeHook(claude_hook::ClaudeHook),
    /// Write Claude Code settings that run `claude-hook`
    ClaudeSettings(claude_hook::ClaudeSettings),
}

impl Command {
    /// Returns the exit code.
    pub fn run(self, json: bool) -> Result<u8> {
        match self {
            Command::Compare(command) => command.run(json),
            Command::Add(command) => command.run(json),
            Command::Update(command) => command.run(json),
            Command::Status(command) => command.run(json),
            Command::Sync(command) => command.run(json),
            Command::Remove(command) => command.run(json),
            Command::Pin(command) => command.run(json),
            Command::Verify(command) => command.run(json),
            Command::Accept(command) => command.run(json),
            Command::List(command) => command.run(json),
            Command::Outdated(command) => command.run(json),
            Command::Rollback(command) => command.run(json),
            Command::Pause(command) => command.run(json),
            Command::Resume(command) => command.run(json),
            Command::Assess(command) => command.run(json),
            Command::Emit(command) => command.run(json),
            Command::Scenario(command) => command.run(json),
            Command::Guard(command) => command.run(json),
            Command::Run(command) => command.run(json),
            Command::Mcp(command) => command.run(json),
            Command::Hook(command) => command.run(json),
            Command::InstallPolicy(command) => command.run(),
            Command::Ci(command) => command.run(json),
            Command::Merge(command) => command.run(json),
            Command::Revoke(command) => command.run(json),
            Command::Init(command) => command.run(json),
            Command::Doctor(command) => command.run(json),
            Command::Prune(command) => command.run(json),
            Command::Completions(command) => command.run(Cli::command()),
            Command::Man(command) => command.run(Cli::command()),
            Command::Install(command) => command.run(json),
            Command::ClaudeHook(command) => command.run(),
            Command::ClaudeSettings(command) => command.run(json),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_help_explains_each_flag_and_has_an_example_that_parses() {
        let mut parser = Cli::command().disable_help_subcommand(true);
        parser.build();
        let mut pending = vec![&parser];
        while let Some(command) = pending.pop() {
            let (name, help) = (command.get_name(), command.get_after_help());
            let help = help.map(ToString::to_string).unwrap_or_default();
            let examples: Vec<_> = help
                .lines()
                .filter(|line| line.starts_with("  "))
                .filter_map(|line| line.find("skillgate ").map(|at| &line[at..]))
                .collect();
            assert!(!examples.is_empty(), "{name} has no example");
            for argument in command.get_arguments() {
                assert!(
                    argument.get_help().is_some(),
                    "{name} {argument} has no help"
                );
            }
            for example in examples {
                let words = shlex::split(example)
                    .unwrap()
                    .into_iter()
                    .take_while(|word| word != ">" && word != "<");
                assert!(Cli::try_parse_from(words).is_ok(), "{example}");
            }
            pending.extend(command.get_subcommands());
        }
    }
}
