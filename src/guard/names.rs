//! Finds the folder that an agent would load for a skill's name.

use std::path::{Path, PathBuf};

use skillgate_catalogue::layout::LAYOUT;

use super::event::Caller;
use crate::host::{self, claude_home, codex_home};
use crate::input;
use crate::lock::installed;
use crate::lock::plugins::{self, Installed, manifest_name};
use crate::skill::folder::{holds_skill, name_of};
use crate::skill::header::Header;

const MANAGED: &str = "/etc/claude-code/.claude";
const MAX_NESTED_SEARCH: usize = 5_000;

pub enum Found {
    /// More than one where it cannot be told which the agent would take.
    Skills(Vec<PathBuf>),
    /// A command file, or a part of the agent itself.
    NoSkill,
    Nothing,
}

/// The folders from `start` up to the root of its repository.
fn upward(start: &Path) -> impl Iterator<Item = &Path> {
    std::iter::successors(Some(start), |folder| {
        folder.parent().filter(|_| !host::is_checkout(folder))
    })
}

fn is_plain(name: &str) -> bool {
    name.split(['/', ':'])
        .all(|part| !matches!(part, "" | "." | ".."))
}

fn for_claude(name: &str, starts: &[&Path]) -> Found {
    if !is_plain(name) {
        return Found::Nothing;
    }
    let project = || starts.iter().flat_map(|start| upward(start));
    let homes = || {
        [Some(MANAGED.into()), claude_home()]
            .into_iter()
            .flatten()
            .chain(project().map(|folder| folder.join(".claude")))
    };
    let (space, bare) = name.rsplit_once(':').unwrap_or(("", name));
    let in_folder = match space {
        "" => homes()
            .map(|home| home.join("skills").join(name))
            .find(|folder| holds_skill(folder)),
        _ => project()
            .map(|folder| folder.join(space).join(".claude/skills").join(bare))
            .find(|folder| holds_skill(folder)),
    };
    if let (Some(folder), "") = (&in_folder, space) {
        return Found::Skills(vec![folder.clone()]);
    }
    // A skill's folder that holds a manifest is loaded as a plugin of its name.
    let as_plugin = homes()
        .map(|home| home.join("skills").join(space))
        .filter(|folder| !space.is_empty() && folder.join(".claude-plugin").is_dir());
    let mut plugins = starts
        .last()
        .map_or_else(Vec::new, |it| plugins::loaded_in(it));
    plugins.retain(Installed::is_claudes);
    plugins.retain(|plugin| {
        space.is_empty()
            || plugin.plugin.name == space
            || manifest_name(&plugin.folder).as_deref() == Some(space)
    });
    let plugins: Vec<_> = plugins
        .into_iter()
        .map(|it| it.folder)
        .chain(as_plugin)
        .collect();
    let mut found: Vec<_> = in_folder
        .into_iter()
        .chain(named(bare, plugins.iter().cloned()))
        .collect();
    if found.is_empty() && space.is_empty() {
        found = named(name, homes().map(|home| home.join("skills")));
    }
    if found.is_empty() && space.is_empty() {
        found = starts
            .first()
            .map(|start| nested(start, name))
            .unwrap_or_default();
    }
    let mut command_files = homes()
        .map(|home| (home, name))
        .chain(plugins.into_iter().map(|plugin| (plugin, bare)));
    match found.is_empty() {
        false => Found::Skills(found),
        true if LAYOUT.skills.bundled.has(name)
            || command_files.any(|(home, name)| has_command(&home.join("commands"), name)) =>
        {
            Found::NoSkill
        }
        true => Found::Nothing,
    }
}

/// `starts` are the folders from which the agent looks upward, the project last.
pub fn called(agent: Caller, name: &str, starts: &[&Path]) -> Found {
    let is_bundled = match agent {
        Caller::Claude | Caller::Codex | Caller::Other => return for_claude(name, starts),
        Caller::Gemini => LAYOUT.skills.bundled_with_gemini.has(name),
        Caller::Copilot => LAYOUT.skills.bundled_with_copilot.has(name),
        Caller::OpenCode => LAYOUT.skills.bundled_with_opencode.has(name),
        Caller::Cursor => false,
    };
    // A plugin's skill may be called with the plugin's name before it.
    let bare = name.rsplit(':').next().unwrap_or(name);
    match in_any_folder(&[name, bare], starts) {
        found if !found.is_empty() => Found::Skills(found),
        _ if is_bundled => Found::NoSkill,
        _ => Found::Nothing,
    }
}

/// The skills among the words that a prompt marks.
pub fn mentioned(agent: Caller, names: &[&str], starts: &[&Path]) -> Vec<PathBuf> {
    match agent {
        Caller::Cursor => in_any_folder(names, starts),
        _ => for_codex(names, starts),
    }
}

/// The other agents read each other's folders, in orders that change by release, so every skill of a name counts.
fn in_any_folder(names: &[&str], starts: &[&Path]) -> Vec<PathBuf> {
    let hidden = || {
        LAYOUT
            .skills
            .project
            .iter()
            .filter(|it| it.starts_with('.'))
    };
    let folders = starts.iter().flat_map(|start| upward(start));
    let mut roots: Vec<_> = folders
        .flat_map(|it| hidden().map(|name| it.join(name)))
        .collect();
    roots.extend(installed::user_folders());
    if let Some(home) = std::env::home_dir() {
        roots.extend(LAYOUT.skills.in_plugins.iter().map(|it| home.join(it)));
    }
    let moved = [
        ("COPILOT_HOME", ""),
        ("GEMINI_CLI_HOME", ".gemini"),
        ("XDG_CONFIG_HOME", "opencode"),
        ("OPENCODE_CONFIG_DIR", ""),
    ];
    for (variable, folder) in moved {
        let home = std::env::var_os(variable).map(|it| Path::new(&it).join(folder));
        roots.extend(home.map(|home| home.join("skills")));
    }
    let names: Vec<_> = names.iter().copied().filter(|it| is_plain(it)).collect();
    all_named(&names, &roots)
}

/// Codex offers every skill of a name, so all of them count.
fn for_codex(names: &[&str], starts: &[&Path]) -> Vec<PathBuf> {
    let project = starts
        .iter()
        .flat_map(|start| upward(start))
        .flat_map(|folder| [".agents/skills", ".codex/skills"].map(|name| folder.join(name)));
    let others = [
        std::env::home_dir().map(|home| home.join(".agents/skills")),
        codex_home().map(|home| home.join("skills")),
        Some("/etc/codex/skills".into()),
    ];
    let roots: Vec<_> = project.chain(others.into_iter().flatten()).collect();
    all_named(names, &roots)
}

fn all_named(names: &[&str], roots: &[PathBuf]) -> Vec<PathBuf> {
    if names.is_empty() {
        return Vec::new();
    }
    // A link may give a skill a name that its real folder lacks.
    let linked = roots
        .iter()
        .flat_map(|root| names.iter().map(|name| root.join(name)))
        .filter(|folder| holds_skill(folder));
    linked
        .chain(
            installed::find(roots.iter().cloned())
                .into_iter()
                .filter(|folder| names.iter().any(|name| answers_to(folder, name))),
        )
        .collect()
}

pub fn named(name: &str, roots: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    installed::find(roots)
        .into_iter()
        .filter(|folder| answers_to(folder, name))
        .collect()
}

/// By its folder or by its header, since agents differ on which wins.
fn answers_to(folder: &Path, name: &str) -> bool {
    let is_in_header =
        |text: String| text.contains(name) && Header::parse(&text).string("name") == Some(name);
    name_of(folder) == name || input::read_text(&folder.join("SKILL.md")).is_ok_and(is_in_header)
}

pub fn has_command(commands: &Path, name: &str) -> bool {
    let file = format!("{}.md", name.replace(':', "/"));
    commands.join(&file).is_file()
        || host::entries(commands).any(|group| group.path().join(&file).is_file())
}

/// The agent loads the skills of a subfolder once it has worked there.
fn nested(project: &Path, name: &str) -> Vec<PathBuf> {
    let (mut folders, mut next) = (vec![project.to_path_buf()], 0);
    while next < folders.len() && folders.len() < MAX_NESTED_SEARCH {
        folders.extend(host::visible_folders(
            &folders[next],
            &LAYOUT.skipped.for_called_skill,
        ));
        next += 1;
    }
    folders
        .iter()
        .map(|folder| folder.join(".claude/skills").join(name))
        .filter(|folder| holds_skill(folder))
        .collect()
}
