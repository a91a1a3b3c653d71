//! Finds the plugins, pinned whole, that a call uses by a name: that of a skill, a command, an agent, a server or a
//! program in `bin`.

use std::path::PathBuf;

use serde_json::Value;
use skillgate_catalogue::layout::LAYOUT;

use super::event::Caller;
use super::{Guard, names};
use crate::input;
use crate::lock::plugins::{Installed, manifest_name};
use crate::surface::call::Transcript;

impl Guard<'_> {
    fn plugins_where(&self, is_used: impl Fn(&Installed) -> bool) -> Vec<PathBuf> {
        let is_callers = |found: &&Installed| match self.event.agent {
            Caller::Claude => found.is_claudes(),
            Caller::Codex => !found.is_claudes(),
            _ => true,
        };
        let pinned = self.pins.plugins().iter().map(|(found, _)| found);
        let used = pinned.filter(is_callers).filter(|found| is_used(found));
        used.map(|found| found.folder.clone()).collect()
    }

    /// For `PLUGIN:NAME`, whatever the name is, since a manifest can define one anywhere.
    pub(super) fn plugins_named_in(&self, name: &str) -> Vec<PathBuf> {
        let Some((space, _)) = name.split_once(':') else {
            return Vec::new();
        };
        self.plugins_where(|found| names_of(found).any(|own| own == space))
    }

    /// For a command that is called without its plugin's name.
    pub(super) fn plugins_with_command(&self, name: &str) -> Vec<PathBuf> {
        self.plugins_where(|found| names::has_command(&found.folder.join("commands"), name))
    }

    /// For a skill that Codex is given by a bare `$name`.
    pub(super) fn plugins_with_skill(&self, name: &str) -> Vec<PathBuf> {
        let skills = |found: &Installed| names::named(name, [found.folder.clone()].into_iter());
        self.plugins_where(|found| !skills(found).is_empty())
    }

    /// Claude Code calls a plugin's server `plugin:PLUGIN:SERVER`, and Codex by the server's name alone.
    pub(super) fn plugins_serving(&self, server: &str) -> Vec<PathBuf> {
        let server = as_in_tool_name(server);
        self.plugins_where(|found| match found.is_claudes() {
            true => names_of(found)
                .any(|own| server.starts_with(&as_in_tool_name(&format!("plugin:{own}:")))),
            false => servers_of(found).any(|own| as_in_tool_name(&own) == server),
        })
    }

    /// A plugin's `bin` folder is on the agent's `PATH`.
    pub(super) fn plugins_with_programs(&self, transcript: &Transcript) -> Vec<PathBuf> {
        let programs = transcript.commands.iter().filter_map(|it| it.words.first());
        let programs: Vec<_> = programs.filter(|word| !word.contains('/')).collect();
        if programs.is_empty() {
            return Vec::new();
        }
        self.plugins_where(|found| {
            let bin = found.folder.join("bin");
            bin.is_dir() && programs.iter().any(|name| bin.join(name).is_file())
        })
    }
}

/// The marketplace's name for it, and its own.
fn names_of(found: &Installed) -> impl Iterator<Item = String> {
    let own = std::iter::once_with(|| manifest_name(&found.folder)).flatten();
    [found.plugin.name.clone()].into_iter().chain(own)
}

/// Agents differ in which signs they keep.
fn as_in_tool_name(name: &str) -> String {
    name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_")
}

/// The names in the default file of servers, in the manifests, and in the files that those name.
fn servers_of(found: &Installed) -> impl Iterator<Item = String> {
    let read = |file: &str| input::read_json(&found.folder.join(file));
    let manifests = LAYOUT.plugins.manifests.iter();
    let mut tables = Vec::from_iter([".mcp.json", "mcp.json"].into_iter().filter_map(read));
    for mut manifest in manifests.filter_map(read) {
        let declared = match manifest.get_mut("mcpServers").map(Value::take) {
            Some(Value::Array(list)) => list,
            other => Vec::from_iter(other),
        };
        for servers in declared {
            tables.push(servers.as_str().and_then(read).unwrap_or(servers));
        }
    }
    tables.into_iter().flat_map(|table| {
        let servers = table.get("mcpServers").unwrap_or(&table).as_object();
        Vec::from_iter(servers.into_iter().flat_map(|it| it.keys().cloned()))
    })
}
