//! Works out from a tool's name and input what the call does.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;
use skillgate_catalogue::Words;
use skillgate_catalogue::tools::{Job, TOOLS, Tool};

use super::fields::first_text;
use super::{Caller, Event, Invocation};
use crate::model::text::{self, snake_case};
use crate::surface::call::Act;

/// Agents spell the same tool in different cases.
fn entries(name: &str) -> impl Iterator<Item = &'static Tool> {
    let is_named = move |tool: &&Tool| tool.names.any(|known| known.eq_ignore_ascii_case(name));
    TOOLS.known.iter().filter(is_named)
}

pub(super) fn is_known(name: &str) -> bool {
    entries(name).next().is_some()
}

fn job_of(name: &str, input: &Value) -> Option<Job> {
    let applies = |tool: &&Tool| {
        let has_key = |key: &String| input[key].is_string();
        let has_command = |command: &String| input["command"] == *command;
        tool.only_with.as_ref().is_none_or(has_key)
            && tool.only_for.as_ref().is_none_or(has_command)
    };
    entries(name).find(applies).map(|tool| tool.does)
}

fn patch_in(input: &Value) -> Option<&str> {
    first_text(input, TOOLS.patch_keys.iter()).or(input.as_str())
}

/// A text, or each text of a list.
fn texts(value: &Value) -> impl Iterator<Item = &str> {
    let values = value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice);
    values.iter().filter_map(Value::as_str)
}

fn addresses_in(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split_whitespace().filter(|word| word.contains("://"));
    words.map(|word| word.trim_matches(|sign| "\"'`<>(),.".contains(sign)))
}

fn patched_files(patch: &str) -> Vec<&str> {
    let mut files = Vec::new();
    for line in patch.lines() {
        files.extend(
            TOOLS
                .patch_heads
                .iter()
                .find_map(|head| line.trim().strip_prefix(head)),
        );
    }
    files
}

pub(super) fn without(fields: &Value, is_left_out: impl Fn(&str) -> bool) -> Value {
    let mut rest = fields.clone();
    if let Some(rest) = rest.as_object_mut() {
        rest.retain(|key, _| !is_left_out(key));
    }
    rest
}

pub(super) fn command(fields: &Value) -> Option<String> {
    let words = |list: &Vec<Value>| {
        list.iter()
            .map(Value::as_str)
            .collect::<Option<Vec<_>>>()
            .map(|words| text::command_line(&words))
    };
    first_text(fields, ["command", "cmd"])
        .map(Into::into)
        .or_else(|| words(fields["command"].as_array()?))
}

/// The values of the arguments that are named like paths, such as `scriptPath` or `source_files`.
fn named_paths(input: &Value) -> Vec<&str> {
    let names_path = |key: &str| {
        snake_case(key)
            .rsplit('_')
            .next()
            .is_some_and(|word| TOOLS.others.paths.has(word))
    };
    let values = input
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, _)| names_path(key));
    values.flat_map(|(_, value)| texts(value)).collect()
}

impl Event {
    pub(super) fn add(
        &mut self,
        act: fn(String) -> Act,
        text: Option<&str>,
        key: &str,
    ) -> Result<()> {
        self.summary = text
            .with_context(|| format!("the {} call has no `{key}`", self.tool))?
            .into();
        self.acts.push(act(self.summary.clone()));
        Ok(())
    }

    fn add_all(&mut self, act: fn(String) -> Act, subjects: &[&str]) {
        self.summary = subjects.join(" ");
        self.acts
            .extend(subjects.iter().map(|subject| act((*subject).into())));
    }

    /// The call's arguments are not those of the catalogue. Any of them may name a skill's file.
    fn add_misshapen(&mut self, act: fn(String) -> Act, input: &Value) {
        let values = input.as_object().into_iter().flat_map(|it| it.values());
        let is_there = |text: &&str| self.leads_somewhere(text, false);
        let paths: Vec<_> = values
            .chain([input])
            .flat_map(texts)
            .filter(is_there)
            .collect();
        self.add_all(act, &paths);
        self.gap = Some("the call's arguments are not known; update skillgate");
    }

    pub(in crate::guard) fn read_tool(&mut self, tool: &str, input: &Value) -> Result<()> {
        self.tool = tool.into();
        self.arguments = input.clone();
        let Some(job) = job_of(tool, input) else {
            self.guess_tool(tool, input, false);
            return Ok(());
        };
        let path = first_text(input, TOOLS.path_keys.iter());
        // Claude Code's arguments are known for certain. Another agent's may differ by model and by release.
        let is_misshapen = path.is_none() && self.agent != Caller::Claude;
        let patched = patch_in(input).map(patched_files).unwrap_or_default();
        let listed: Vec<_> = TOOLS
            .list_keys
            .iter()
            .flat_map(|key| texts(&input[key]))
            .collect();
        let folders: Vec<_> = texts(&input["paths"]).collect();
        match job {
            Job::Skill => {
                let name = first_text(input, ["skill", "command", "name"])
                    .and_then(|text| text.split_whitespace().next());
                self.summary = name
                    .context("the Skill call has no `skill`")?
                    .trim_start_matches('/')
                    .into();
                self.invocations
                    .push(Invocation::Called(self.summary.clone()));
            }
            Job::Shell => {
                // A model words these anew when it repeats a call.
                self.arguments = without(input, |key| TOOLS.remarks.has(key));
                self.working_folder
                    .extend(first_text(input, TOOLS.folder_keys.iter()));
                self.add(Act::Shell, command(input).as_deref(), "command")?;
            }
            Job::Search | Job::List if path.is_none() && !folders.is_empty() => {
                let act = if matches!(job, Job::List) {
                    Act::List
                } else {
                    Act::Read
                };
                self.add_all(act, &folders);
            }
            Job::Read if path.is_none() && !listed.is_empty() => self.add_all(Act::Read, &listed),
            Job::Read if is_misshapen => self.add_misshapen(Act::Read, input),
            // Copilot calls its patches `Edit` too.
            Job::Write if path.is_none() && !patched.is_empty() => {
                self.add_all(Act::Write, &patched)
            }
            Job::Write if is_misshapen => self.add_misshapen(Act::Write, input),
            Job::Read => self.add(Act::Read, path, "file_path")?,
            Job::Search => self.add(Act::Read, path.or(Some(".")), "path")?,
            Job::List => self.add(Act::List, path.or(Some(".")), "path")?,
            Job::Write => self.add(Act::Write, path, "file_path")?,
            Job::Patch => {
                patch_in(input).context("the apply_patch call has no patch")?;
                self.add_all(Act::Write, &patched);
            }
            Job::Fetch if input["url"].is_null() && self.agent != Caller::Claude => {
                self.payload = input["prompt"]
                    .as_str()
                    .map_or_else(|| input.to_string(), Into::into);
                let request = self.payload.clone();
                self.add_all(Act::Fetch, &Vec::from_iter(addresses_in(&request)));
            }
            Job::Fetch => {
                self.add(Act::Fetch, input["url"].as_str(), "url")?;
                self.payload = self.summary.clone();
            }
            Job::Ask => self.payload = input.to_string(),
        }
        Ok(())
    }

    /// Whether `text` leads to something on this machine, or to a folder in which a tool that `writes` could make it.
    fn leads_somewhere(&self, text: &str, writes: bool) -> bool {
        let in_home = text.strip_prefix("~/").zip(std::env::home_dir());
        let path = in_home.map_or_else(
            || self.working_folder.join(text),
            |(rest, home)| home.join(rest),
        );
        let is_in_folder = || {
            path.parent()
                .is_some_and(|it| it != Path::new("/") && it.is_dir())
        };
        !text.is_empty() && (path.exists() || writes && text.contains('/') && is_in_folder())
    }

    /// Returns whether its name says that it sends. With `takes_shell`, a `command` is a shell's whatever its name says.
    pub(super) fn guess_tool(&mut self, tool: &str, input: &Value, takes_shell: bool) -> bool {
        let name = snake_case(tool.rsplit("__").next().unwrap_or(tool));
        let does = |verbs: &Words| name.split('_').any(|word| verbs.has(word));
        let (path, url) = (
            first_text(input, TOOLS.path_keys.iter()),
            input["url"].as_str(),
        );
        let writes = does(&TOOLS.others.writes);
        let listed = texts(&input["commands"]).map(String::from);
        let mut commands = Vec::from_iter(command(input).into_iter().chain(listed));
        commands.retain(|_| takes_shell || does(&TOOLS.others.runs));
        if !commands.is_empty() {
            self.working_folder
                .extend(first_text(input, TOOLS.folder_keys.iter()));
        }
        // A `folder` is as often one of a mailbox, so it counts only if it is there.
        let others = named_paths(input)
            .into_iter()
            .filter(|other| Some(*other) != path && self.leads_somewhere(other, writes));
        let paths: Vec<_> = path.into_iter().chain(others).collect();
        let file_act = if writes { Act::Write } else { Act::Read };
        self.acts
            .extend(paths.iter().map(|path| file_act((*path).into())));
        self.acts.extend(url.map(|url| Act::Fetch(url.into())));
        let sends = does(&TOOLS.others.sends);
        if tool.starts_with("mcp__") && (sends || path.is_none()) {
            (self.payload, self.sends) = (input.to_string(), sends);
        }
        self.summary = paths.first().copied().or(url).unwrap_or_default().into();
        if !commands.is_empty() {
            self.summary = commands.join("\n");
            self.acts.push(Act::Shell(self.summary.clone()));
        }
        sends
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn event(tool: &str, input: &Value) -> Event {
        let call = json!({"hook_event_name": "BeforeTool", "tool_name": tool, "tool_input": input});
        Event::parse(call.to_string().as_bytes()).unwrap()
    }

    #[test]
    fn the_catalogues_examples_hold() {
        for tool in &TOOLS.known {
            for name in tool.names.iter() {
                let event = event(name, &tool.example.input);
                assert_eq!(event.summary, tool.example.subject, "{name}");
                let found = event.acts.len() + event.invocations.len() + event.payload.len();
                assert_ne!(found, 0, "{name}");
            }
        }
    }

    #[test]
    fn another_tool_is_judged_by_its_name() {
        let input = json!({"path": "a"});
        assert_eq!(
            event("mcp__disk__editFile", &input).acts,
            [Act::Write("a".into())]
        );
        assert_eq!(event("Monitor", &input).acts, [Act::Read("a".into())]);
        assert!(event("mcp__chat__upload_file", &input).sends);
    }
}
