//! What keeps a hook that is installed from running: a setting that switches it off, or a plugin that can pre-empt it.

use std::path::{Path, PathBuf};

use serde_json::Value;
use skillgate_catalogue::layout::LAYOUT;

use super::Agent;
use super::handlers::Handler;
use crate::lock::plugins::{self, Installed};
use crate::model::text::snake_case;
use crate::{host, input};

/// A file of an agent's settings. In a list of them, the last has the highest precedence.
pub struct Source {
    pub file: PathBuf,
    pub is_managed: bool,
    pub settings: Value,
}

/// The file that has the last word on a switch, if that word is `value`.
fn setting<'a>(sources: &'a [Source], pointer: &str, value: bool) -> Option<&'a Source> {
    let said = |source: &Source| source.settings.pointer(pointer).and_then(Value::as_bool);
    sources
        .iter()
        .rfind(|it| said(it).is_some())
        .filter(|it| said(it) == Some(value))
}

/// Why `handler`, which `own` has for `event`, may not run.
pub fn to_hook(
    agent: Agent,
    project: &Path,
    sources: &[Source],
    own: &Source,
    handler: &Handler,
    event: &str,
) -> Vec<String> {
    let binds = |source: &&Source| source.is_managed || !own.is_managed;
    let keeps_to_managed = |source: &&Source| source.is_managed && !own.is_managed;
    let switches = match agent {
        Agent::Claude => vec![
            (
                "disableAllHooks",
                setting(sources, "/disableAllHooks", true).filter(binds),
            ),
            (
                "allowManagedHooksOnly",
                setting(sources, "/allowManagedHooksOnly", true).filter(keeps_to_managed),
            ),
        ],
        Agent::Codex => {
            let (group, place) = handler.position;
            let key = format!(
                "{}:{}:{group}:{place}",
                own.file.display(),
                snake_case(event)
            );
            let disables = |it: &&Source| it.settings["hooks"]["state"][&key]["enabled"] == false;
            vec![
                ("features.hooks", setting(sources, "/features/hooks", false)),
                (
                    "features.codex_hooks",
                    setting(sources, "/features/codex_hooks", false),
                ),
                (
                    "allow_managed_hooks_only",
                    setting(sources, "/allow_managed_hooks_only", true).filter(keeps_to_managed),
                ),
                ("hooks.state", sources.iter().find(disables)),
            ]
        }
        Agent::Gemini => {
            let name = handler
                .fields
                .get("name")
                .unwrap_or(&handler.fields["command"]);
            let lists = |it: &&Source| {
                it.settings["hooksConfig"]["disabled"]
                    .as_array()
                    .is_some_and(|it| it.contains(name))
            };
            vec![
                (
                    "hooksConfig.enabled",
                    setting(sources, "/hooksConfig/enabled", false),
                ),
                ("hooksConfig.disabled", sources.iter().find(lists)),
            ]
        }
        Agent::Copilot => {
            // In a file of hooks, the switch is about that file alone.
            let reaches = |it: &&Source| {
                it.file == own.file || !it.file.with_file_name("").ends_with("hooks")
            };
            let mut switched = sources.iter().filter(binds).filter(reaches);
            vec![(
                "disableAllHooks",
                switched.find(|it| it.settings["disableAllHooks"] == true),
            )]
        }
        Agent::Cursor | Agent::OpenCode => Vec::new(),
    };
    let describe = |(key, source): (&str, Option<&Source>)| {
        Some(format!(
            "{} sets {key}, so the hook does not run",
            source?.file.display()
        ))
    };
    let mut found: Vec<_> = switches.into_iter().filter_map(describe).collect();
    if agent == Agent::Claude && !own.is_managed {
        found.extend(claudes_mods(project, sources));
    }
    found
}

fn claudes_mods(project: &Path, sources: &[Source]) -> Vec<String> {
    let is_enabled = |found: &Installed| {
        let id = format!(
            "{}@{}",
            found.plugin.name,
            found.plugin.marketplace.as_deref().unwrap_or_default()
        );
        let mut states = sources
            .iter()
            .filter_map(|it| it.settings["enabledPlugins"].get(&id));
        states.next_back().is_none_or(|state| *state != false)
    };
    let loaded = plugins::loaded_in(project).into_iter();
    loaded
        .filter(|found| found.is_claudes() && is_enabled(found) && has_modules(&found.folder))
        .map(|found| {
            format!(
                "the plugin {} runs code inside the agent, which can pre-empt the hook; disable it, or move the hook to the managed settings",
                found.plugin.name
            )
        })
        .collect()
}

/// In the default file of hooks, in the manifest, or in a file that the manifest names.
fn has_modules(plugin: &Path) -> bool {
    let read = |file: &str| input::read_json(&plugin.join(file));
    let manifest = read(&LAYOUT.plugins.placed.manifest).unwrap_or_default();
    let declared = &manifest["hooks"];
    let declared = declared
        .as_array()
        .map_or(std::slice::from_ref(declared), Vec::as_slice);
    let tables = declared
        .iter()
        .map(|it| it.as_str().and_then(read).unwrap_or_else(|| it.clone()));
    let mut tables = tables.chain(read("hooks/hooks.json"));
    tables.any(|table| {
        table
            .get("modules")
            .is_some_and(|it| it.as_array().is_none_or(|it| !it.is_empty()))
    })
}

/// Why our plugin may not have the last word in OpenCode.
pub fn to_plugin(project: &Path, sources: &[Source]) -> Vec<String> {
    let homes = [None, Some(project)]
        .into_iter()
        .filter_map(|it| Agent::OpenCode.folder(it));
    let folders = homes.flat_map(|home| ["plugin", "plugins"].map(|name| home.join(name)));
    let files = folders.flat_map(host::paths_in).filter(|file| {
        file.extension().is_some_and(|it| it == "js" || it == "ts")
            && !file.ends_with("plugins/skillgate.js")
    });
    let listed = sources
        .iter()
        .filter_map(|it| it.settings["plugin"].as_array())
        .flatten();
    let others = files
        .map(|file| file.display().to_string())
        .chain(listed.map(Value::to_string));
    let mut found: Vec<_> = others
        .map(|name| {
            format!(
                "the plugin {name} runs inside the agent, and can change a call after it was judged"
            )
        })
        .collect();
    if std::env::var("OPENCODE_PURE")
        .is_ok_and(|it| matches!(it.to_lowercase().as_str(), "1" | "true"))
    {
        found.push("OPENCODE_PURE is set, so no plugin is loaded".into());
    }
    found
}
