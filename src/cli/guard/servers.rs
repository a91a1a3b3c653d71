//! Wraps and restores the project's MCP servers, for `guard install --mcp` and `guard uninstall`.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;
use skillgate_catalogue::layout::LAYOUT;

use super::project::project;
use crate::cli::mcp::status::pin_command;
use crate::lock::file::LockPath;
use crate::model::text::{printable, printable_path};
use crate::served::configuration::{self, Server};
use crate::{lock, served};

#[derive(Default)]
pub struct Rewritten {
    pub entries: Vec<Entry>,
    pub text: String,
    /// One file that cannot be read does not keep the others from being done.
    pub errors: Vec<anyhow::Error>,
}

#[derive(Serialize)]
pub struct Entry {
    file: PathBuf,
    #[serde(flatten)]
    server: Server,
    pinned: bool,
}

/// With no `binary`, it restores them.
pub fn rewrite(binary: Option<&str>) -> Result<Rewritten> {
    let (project, mut done) = (project()?, Rewritten::default());
    let lock = LockPath::locate(Some(&project.join(lock::FILE_NAME)))?;
    let pins = match binary {
        Some(_) => lock.read()?.servers,
        None => lock.read().unwrap_or_default().servers,
    };
    for place in &LAYOUT.servers {
        let file = project.join(&place.file);
        let is_ours = || std::fs::read_to_string(&file).map_or(true, |it| it.contains("skillgate"));
        if !file.is_file() || binary.is_none() && !is_ours() {
            continue;
        }
        let servers = configuration::rewrite(&file, &place.key, binary);
        for server in servers
            .map_err(|error| done.errors.push(error))
            .unwrap_or_default()
        {
            let verb = match (binary, server.changed) {
                (Some(_), true) => "wrapped",
                (Some(_), false) => "had already wrapped",
                (None, true) => "restored",
                (None, false) => continue,
            };
            done.text += &format!(
                "{verb} {} in {}\n",
                printable(&server.name),
                printable_path(&file)
            );
            let pinned = pins.contains_key(&server.pin);
            if binary.is_some() && !pinned {
                let grants = server
                    .variables
                    .iter()
                    .flat_map(|it| ["--allow".into(), format!("env.read:{it}")]);
                let next = pin_command(
                    &lock,
                    &server.pin,
                    &Vec::from_iter(grants),
                    &served::spelled(&lock, &server.command),
                );
                done.text += &format!(
                    "  It will not start until it is pinned: {}\n",
                    printable(&next)
                );
            }
            let file = file.clone();
            done.entries.push(Entry {
                file,
                server,
                pinned,
            });
        }
    }
    if binary.is_some() && done.entries.is_empty() && done.errors.is_empty() {
        done.text = format!(
            "No agent's configuration in {} starts a server.\n",
            printable_path(&project)
        );
    }
    Ok(done)
}
