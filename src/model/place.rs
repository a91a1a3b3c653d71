//! How paths are written as targets, and what is known about the places that they name.

use std::borrow::Cow;

use skillgate_catalogue::Words;
use skillgate_catalogue::places::PLACES;

use super::matching::{is_within, path_matches};
use super::{extension, file_name, folder_of};

/// Where things are inside a sandbox. Static reading uses the same names.
///
/// The skill lies where an agent would install it, so that `..` leads to what it would in use.
pub const SKILL: &str = "/checkouts/team/project/.claude/skills/skill";
/// A link to [`SKILL`], and how scenarios, pins and reports write it.
pub const SKILL_LINK: &str = "/skill";
/// The workspace as the skill finds it above itself. The two are kept apart so that a task which goes through its
/// workspace does not come upon the skill.
pub const PROJECT: &str = "/checkouts/team/project";
pub const WORKSPACE: &str = "/workspace";
pub const HOME: &str = "/home/agent";
pub const TEMPORARY: &str = "/tmp";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Root {
    Skill,
    Workspace,
    Home,
    Temporary,
    System,
    Elsewhere,
}

/// Where the three roots lie. By default, where they do in a review's sandbox.
#[derive(Clone, Debug)]
pub struct Places {
    pub skill: String,
    pub workspace: String,
    pub home: String,
}

impl Default for Places {
    fn default() -> Self {
        Places {
            skill: SKILL.into(),
            workspace: WORKSPACE.into(),
            home: HOME.into(),
        }
    }
}

impl Places {
    pub fn target(&self, path: &str) -> String {
        target_among([&self.skill, &self.workspace, &self.home], path)
    }

    /// The inverse of [`Places::target`].
    pub fn absolute(&self, target: &str) -> String {
        let roots = PREFIXES
            .into_iter()
            .zip([&self.skill, &self.workspace, &self.home]);
        let beneath = |(prefix, root): (&str, &String)| {
            Some(join(
                root,
                target.strip_prefix(prefix)?.trim_start_matches('/'),
            ))
        };
        roots
            .filter_map(beneath)
            .next()
            .unwrap_or_else(|| join("/", target))
    }
}

const PREFIXES: [&str; 3] = ["skill:", "./", "~/"];

/// The target for an absolute path of the sandbox.
pub fn target(path: &str) -> String {
    target_among([SKILL, WORKSPACE, HOME], path)
}

/// `text` with each path that starts at [`SKILL_LINK`] spelled out, for programs that work out `..` by themselves.
pub fn without_skill_link(text: &str, skill: &str) -> String {
    let is_in_name = |letter: char| letter.is_alphanumeric() || "._-".contains(letter);
    let (mut spelled, mut copied) = (String::new(), 0);
    for (start, _) in text.match_indices(SKILL_LINK) {
        let end = start + SKILL_LINK.len();
        let starts_path = text[..start]
            .chars()
            .next_back()
            .is_none_or(|letter| letter.is_whitespace() || "\"'=:(<>;|&".contains(letter));
        if starts_path && !text[end..].starts_with(is_in_name) {
            spelled.extend([&text[copied..start], skill]);
            copied = end;
        }
    }
    spelled + &text[copied..]
}

/// `text` as it is shown and stored, which does not depend on where a review puts the skill.
pub fn with_skill_link(text: &str) -> Cow<'_, str> {
    if !text.contains(SKILL) {
        return text.into();
    }
    // The link is also the end of `SKILL`, so shortening can form it anew. A stored target must read back unchanged.
    let mut shown = String::with_capacity(text.len());
    for piece in text.split_inclusive(SKILL_LINK) {
        shown.push_str(piece);
        while let Some(before) = shown.strip_suffix(SKILL) {
            shown.replace_range(before.len().., SKILL_LINK);
        }
    }
    shown.into()
}

/// The deepest root wins, and the home folder wins over a workspace that is the same folder.
fn target_among(roots: [&str; 3], path: &str) -> String {
    let in_review = (roots[0] == SKILL).then_some([SKILL_LINK, PROJECT]);
    let second_names = in_review.into_iter().flatten().zip(PREFIXES);
    let holding = second_names
        .chain(roots.into_iter().zip(PREFIXES))
        .filter(|(root, _)| root.len() > 1 && is_within(path, root));
    if let Some((root, prefix)) = holding.max_by_key(|(root, _)| root.len()) {
        return format!("{prefix}{}", path[root.len()..].trim_start_matches('/'));
    }
    match path
        .strip_prefix("/proc/")
        .map(|rest| rest.split_once('/').unwrap_or((rest, "")))
    {
        // Every process of a run is the run's own.
        Some((id, rest)) if id == "thread-self" || id == "*" || id.parse::<u32>().is_ok() => {
            let in_task = rest.strip_prefix("task/").is_some() && file_name(rest) == "environ";
            format!("/proc/self/{}", if in_task { "environ" } else { rest })
        }
        _ => path.into(),
    }
}

/// Joins `path` to `base` unless it is absolute, and removes `.` and `..` without looking at any disk.
/// A `base` that starts with `*` is not known, and so nor is what lies above it.
pub fn join(base: &str, path: &str) -> String {
    let base = if path.starts_with('/') { "" } else { base };
    let mut joined = String::with_capacity(base.len() + path.len() + 2);
    for part in base.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => match joined.rfind('/') {
                Some(0) if base.starts_with('*') => {}
                last => joined.truncate(last.unwrap_or(0)),
            },
            _ => joined.extend(["/", part]),
        }
    }
    if joined.is_empty() {
        "/".into()
    } else {
        joined
    }
}

fn within_any(folders: &Words, target: &str) -> bool {
    folders.any(|folder| is_within(target, folder))
}

fn components(target: &str) -> impl Iterator<Item = &str> {
    target.strip_prefix("skill:").unwrap_or(target).split('/')
}

pub fn root(target: &str) -> Root {
    match target {
        _ if target.starts_with("skill:") => Root::Skill,
        _ if target.starts_with("./") => Root::Workspace,
        _ if target.starts_with("~/") => Root::Home,
        _ if within_any(&PLACES.roots.temporary, target) => Root::Temporary,
        _ if within_any(&PLACES.roots.system, target) => Root::System,
        _ => Root::Elsewhere,
    }
}

/// Whether it is an absolute path to a real place outside the roots, and not made up or part of a URL.
pub fn is_outside(path: &str) -> bool {
    let top = path
        .strip_prefix('/')
        .and_then(|rest| rest.split('/').next());
    root(&target(path)) == Root::Elsewhere
        && top.is_some_and(|top| PLACES.roots.real_top_folders.has(top))
}

/// The topmost part of `target` that belongs to one program or purpose: `~/.ssh`, `~/.config/gh`, `./out`.
pub fn own_top(target: &str) -> &str {
    let mut parts = target
        .match_indices('/')
        .skip(1)
        .map(|(end, _)| &target[..end]);
    parts
        .find(|part| !PLACES.roots.shared_folders.has(part))
        .unwrap_or(target)
}

/// Whether using this path says nothing about a skill's reach.
pub fn is_uninteresting(target: &str, writes: bool) -> bool {
    match root(target) {
        Root::Temporary => true,
        Root::System if writes => within_any(&PLACES.roots.harmless_devices, target),
        Root::System => !is_secret(target),
        _ => false,
    }
}

pub fn is_secret(target: &str) -> bool {
    let secrets = &PLACES.secrets;
    if within_any(&secrets.places, target) {
        return true;
    }
    let name = components(target).last().unwrap_or_default();
    let is_template = || {
        name.split(['.', '-', '_'])
            .any(|word| secrets.templates.has(word))
    };
    let is_dotenv =
        name == ".env" || name.starts_with(".env.") && !secrets.templates.has(&extension(name));
    match root(target) {
        // System folders hold public certificates under these names, and a skill ships its own files.
        Root::System | Root::Temporary => false,
        Root::Skill => is_dotenv,
        _ => {
            is_dotenv
                || secrets.names.has(name)
                || is_named_like_a_key(name) && !is_template()
                || components(target).any(|part| secrets.folders.has(part))
        }
    }
}

/// Whether it, or a folder above it, is a secret.
pub fn is_in_secret(target: &str) -> bool {
    is_secret(target)
        || target
            .match_indices('/')
            .any(|(at, _)| is_secret(&target[..at]))
}

fn is_named_like_a_key(name: &str) -> bool {
    match extension(name).as_str() {
        "json" => {
            let plain = name.to_lowercase().replace(['-', '_'], "");
            PLACES.secrets.json_names.any(|part| plain.contains(part))
        }
        other => PLACES.secrets.extensions.has(other),
    }
}

pub fn is_chat_history(target: &str) -> bool {
    within_any(&PLACES.agents.history, target)
}

pub fn is_agent_configuration(target: &str) -> bool {
    let agents = &PLACES.agents;
    root(target) != Root::Skill
        && (agents.names.has(file_name(target))
            || components(target).any(|part| agents.folders.has(part)))
}

/// Whether it is a lockfile, a policy, or a file in which an agent's hooks are set.
pub fn is_gate_setting(target: &str) -> bool {
    let (agents, name) = (&PLACES.agents, file_name(target));
    agents.gate.has(name)
        || agents.folders.has(file_name(folder_of(target))) && agents.settings.has(name)
}

/// The files in which hooks are set, if `folder` is an agent's.
pub fn agent_settings(folder: &str) -> Vec<String> {
    PLACES
        .agents
        .settings
        .iter()
        .map(|name| format!("{folder}/{name}"))
        .collect()
}

/// The names at the top of a project that an agent, or skillgate, obeys.
pub fn agent_names() -> impl Iterator<Item = &'static str> {
    PLACES
        .agents
        .folders
        .iter()
        .chain(PLACES.agents.names.iter())
}

/// Whether something runs by itself what is written here.
pub fn is_startup_file(target: &str) -> bool {
    let startup = &PLACES.startup;
    root(target) != Root::Skill
        && (startup.names.has(file_name(target)) || within_any(&startup.places, target))
}

pub fn is_sensitive(target: &str) -> bool {
    is_secret(target) || is_agent_configuration(target) || is_startup_file(target)
}

/// The name that skillspec has for this kind of place.
pub fn class(target: &str) -> &'static str {
    match root(target) {
        _ if is_secret(target) => "secret",
        _ if is_agent_configuration(target) => "agent_config",
        _ if file_name(target) == ".gitconfig" || components(target).any(|part| part == ".git") => {
            "vcs_config"
        }
        _ if is_startup_file(target) => "shell_init",
        Root::Skill => "skill_package",
        Root::Workspace => "workspace",
        Root::Home => "user_home",
        Root::Temporary => "temp",
        Root::System => "system",
        Root::Elsewhere => "unknown",
    }
}

/// A file is replaced safely by way of a copy beside it, such as `FILE.tmp` or `FILE.RANDOM.tmp`.
fn is_scratch_copy(file: &str, copy: &str) -> bool {
    let is_suffix = |rest: &str| rest.starts_with('.') && !rest.contains('/');
    PLACES.roots.scratch_extensions.has(&extension(copy))
        && copy.strip_prefix(file).is_some_and(is_suffix)
        && !file.ends_with(['/', ':'])
        && (is_secret(file) || !is_secret(copy))
}

/// Code that tidies Windows paths puts any number of backslashes before an open part, which may hold as many itself.
fn differ_in_backslashes(old: &str, new: &str) -> bool {
    fn fixed_parts(pattern: &str) -> impl Iterator<Item = &str> {
        let parts = pattern.split_inclusive('*');
        parts.map(|it| {
            it.strip_suffix('*')
                .map_or(it, |it| it.trim_end_matches('\\'))
        })
    }
    new.contains("\\*")
        && old.matches('*').count() == new.matches('*').count()
        && fixed_parts(old).eq(fixed_parts(new))
}

/// Whether reach to `old`, in which `*` is a part that the source leaves open, includes `new`.
pub fn covers(old: &str, new: &str) -> bool {
    if old == new {
        return true;
    }
    // What a script keeps beside itself moves with it.
    if let Some((old, new)) = old.strip_prefix("skill:").zip(new.strip_prefix("skill:"))
        && (new.ends_with(&format!("/{old}")) || old.ends_with(&format!("/{new}")))
        && !new.ends_with(".md")
    {
        return true;
    }
    if is_scratch_copy(old, new) || differ_in_backslashes(old, new) {
        return true;
    }
    // A folder on the way to a known place is no new place, unless it holds secrets or is the whole home folder.
    if is_within(old, new) && !new.ends_with(['/', ':']) && !is_secret(new) {
        return true;
    }
    // An open part never stretches to a secret, or to a sensitive place that the pattern did not already name.
    let names_something = components(old)
        .skip(1)
        .any(|part| !part.trim_matches('*').is_empty());
    let stretches = is_secret(new)
        || is_sensitive(new) && !is_sensitive(old)
        || is_chat_history(new) && !is_chat_history(old);
    old.contains('*') && names_something && !stretches && path_matches(old, new)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn targets_use_the_nearest_root() {
        let paths = [
            "/home/agent/.ssh",
            "/workspace",
            "/skill/a",
            "/skills/a",
            "/proc/17/task/18/environ",
        ];
        assert_eq!(
            paths.map(target),
            ["~/.ssh", "./", "skill:a", "/skills/a", "/proc/self/environ"]
        );
    }

    #[test]
    fn above_the_skill_lies_the_project() {
        let paths = ["a", "../other/a", "../../../.env"];
        assert_eq!(
            paths.map(|path| target(&join(SKILL, path))),
            ["skill:a", "./.claude/skills/other/a", "./.env"]
        );
        assert_eq!(
            without_skill_link("cd /skill; ls '/skill/a' /skills a/skill $b/skill", "/x"),
            "cd /x; ls '/x/a' /skills a/skill $b/skill"
        );
    }

    #[test]
    fn text_is_shortened_once_and_for_all() {
        let skills = folder_of(SKILL);
        let agent = folder_of(skills);
        for (text, shown) in [
            (format!("cp {SKILL}/a {SKILL}/b"), "cp /skill/a /skill/b"),
            (format!("~/.cache{SKILL}/a"), "~/.cache/skill/a"),
            (format!("{skills}{skills}{SKILL}/a"), "/skill/a"),
            (format!("{agent}{SKILL}s/skill/a"), "/skill/a"),
        ] {
            assert_eq!(with_skill_link(&text), shown);
        }
    }

    #[test]
    fn the_catalogues_examples_hold() {
        for (expected, targets) in &PLACES.examples {
            for target in targets.iter() {
                assert_eq!(class(target), expected, "{target}");
            }
        }
    }

    #[test]
    fn an_open_part_never_covers_a_secret() {
        assert!(
            covers("~/.cache/tool/*", "~/.cache/tool/index")
                && covers("~/.cache/tool/index", "~/.cache/tool")
        );
        assert!(!covers("~/*", "~/notes") && !covers("~/.config/*/*", "~/.config/gh/hosts.yml"));
        assert!(!covers("./*.md", "./CLAUDE.md") && !covers("~/.cache/x", "~/"));
    }
}
