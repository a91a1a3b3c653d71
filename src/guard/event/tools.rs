//! Works out from a tool's name and input what the call does.

use anyhow::{Context, Result};
use serde_json::Value;
use skillgate_catalogue::Words;
use skillgate_catalogue::tools::{Job, TOOLS};

use super::{Caller, Event, Invocation, first_text};
use crate::model::file_name;
use crate::model::text::{self, snake_case};
use crate::surface::call::Act;

fn job_of(name: &str, input: &Value) -> Option<Job> {
    let tool = TOOLS.known.iter().find(|tool| tool.names.has(name))?;
    let applies = tool
        .only_with
        .as_ref()
        .is_none_or(|key| input[key].is_string());
    applies.then_some(tool.does)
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

fn command(fields: &Value) -> Option<String> {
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
    let values = values.flat_map(|(_, value)| {
        value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice)
    });
    values.filter_map(Value::as_str).collect()
}

impl Event {
    fn add(&mut self, act: fn(String) -> Act, text: Option<&str>, key: &str) -> Result<()> {
        self.summary = text
            .with_context(|| format!("the {} call has no `{key}`", self.tool))?
            .into();
        self.acts.push(act(self.summary.clone()));
        Ok(())
    }

    pub(super) fn read_tool(&mut self, tool: &str, input: &Value) -> Result<()> {
        self.tool = tool.into();
        let Some(job) = job_of(tool, input) else {
            self.guess_tool(tool, input);
            return Ok(());
        };
        let path = first_text(input, TOOLS.path_keys.iter());
        match job {
            Job::Skill => {
                let name = first_text(input, ["skill", "command"])
                    .and_then(|text| text.split_whitespace().next());
                self.summary = name
                    .context("the Skill call has no `skill`")?
                    .trim_start_matches('/')
                    .into();
                self.invocations
                    .push(Invocation::Called(self.summary.clone()));
            }
            Job::Shell => {
                self.working_folder.extend(input["workdir"].as_str());
                self.add(Act::Shell, command(input).as_deref(), "command")?;
            }
            Job::Read => self.add(Act::Read, path, "file_path")?,
            Job::Search => self.add(Act::Read, path.or(Some(".")), "path")?,
            Job::List => self.add(Act::List, path.or(Some(".")), "path")?,
            Job::Write => self.add(Act::Write, path, "file_path")?,
            Job::Patch => {
                let patch = first_text(input, ["command", "input", "patch"])
                    .or(input.as_str())
                    .context("the apply_patch call has no patch")?;
                let files = patched_files(patch);
                self.summary = files.join(" ");
                self.acts
                    .extend(files.into_iter().map(|file| Act::Write(file.into())));
            }
            Job::Fetch => {
                self.add(Act::Fetch, input["url"].as_str(), "url")?;
                self.payload = self.summary.clone();
            }
            Job::Ask => self.payload = input.to_string(),
        }
        Ok(())
    }

    fn guess_tool(&mut self, tool: &str, input: &Value) {
        let name = snake_case(tool.rsplit("__").next().unwrap_or(tool));
        let does = |verbs: &Words| name.split('_').any(|word| verbs.has(word));
        let (path, url) = (
            first_text(input, TOOLS.path_keys.iter()),
            input["url"].as_str(),
        );
        // A `folder` is as often one of a mailbox, so it counts only if it is there.
        let others = named_paths(input)
            .into_iter()
            .filter(|other| Some(*other) != path && self.working_folder.join(other).exists());
        let paths: Vec<_> = path.into_iter().chain(others).collect();
        let file_act = if does(&TOOLS.others.writes) {
            Act::Write
        } else {
            Act::Read
        };
        self.acts
            .extend(paths.iter().map(|path| file_act((*path).into())));
        self.acts.extend(url.map(|url| Act::Fetch(url.into())));
        let sends = does(&TOOLS.others.sends);
        if tool.starts_with("mcp__") && (sends || path.is_none()) {
            (self.payload, self.sends) = (input.to_string(), sends);
        }
        self.summary = paths.first().copied().or(url).unwrap_or_default().into();
    }

    pub(super) fn read_flat(&mut self, tool: &str, call: &Value) -> Result<()> {
        (self.agent, self.tool) = (Caller::Other, tool.into());
        self.skill = call["skill_id"].as_str().map(|id| file_name(id).into());
        match tool {
            "file.read" => self.add(Act::Read, call["path"].as_str(), "path")?,
            "file.write" | "file.delete" => self.add(Act::Write, call["path"].as_str(), "path")?,
            "network.request" | "browser" | "message.send" | "database" => {
                self.summary = first_text(call, ["url", "query", "sql"])
                    .unwrap_or_default()
                    .into();
                self.acts
                    .extend(call["url"].as_str().map(|url| Act::Fetch(url.into())));
                let only_asks = call["method"]
                    .as_str()
                    .is_none_or(|method| matches!(method.to_uppercase().as_str(), "GET" | "HEAD"));
                self.sends = tool == "message.send"
                    || !only_asks
                    || ["body", "data", "json"]
                        .iter()
                        .any(|key| !call[key].is_null());
                self.payload = call.to_string();
            }
            _ => self.add(Act::Shell, command(call).as_deref(), "command")?,
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn event(tool: &str, input: &Value) -> Event {
        let call = json!({"tool_name": tool, "tool_input": input});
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
