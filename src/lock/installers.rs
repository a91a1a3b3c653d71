//! Reads what other installers recorded about a skill.

use std::env;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::input;
use crate::skill::{Origin, OriginKind, Skill};

/// Where `npx skills` or `gh skill` says that it took `skill` from. Their hashes are of no use to us.
pub fn recorded_origin(skill: &Skill, project: Option<&Path>) -> Option<Origin> {
    let state = env::var_os("XDG_STATE_HOME")
        .map(|state| Path::new(&state).join("skills/.skill-lock.json"));
    let global = state
        .into_iter()
        .chain(env::home_dir().map(|home| home.join(".agents/.skill-lock.json")));
    let read = |path: PathBuf| input::read_json(&path)?["skills"].get(&skill.name).cloned();
    let git = |location: &str, reference: Option<&str>, path: Option<&str>| Origin {
        kind: OriginKind::Git,
        location: location.into(),
        reference: reference.map(|name| name.trim_start_matches("refs/heads/").into()),
        path: path.map(|path| path.trim_end_matches("SKILL.md").trim_matches('/').into()),
        commit: None,
    };
    let from_entry = |entry: Value| {
        let text = |key: &str| entry[key].as_str().filter(|text| !text.is_empty());
        let on_github = text("source")
            .filter(|_| text("sourceType") == Some("github"))
            .map(|name| format!("https://github.com/{name}"));
        let location = text("sourceUrl")
            .map(Into::into)
            .or(on_github)
            .or(text("source")
                .filter(|source| source.contains(':'))
                .map(Into::into))?;
        matches!(text("sourceType"), Some("github" | "gitlab" | "git")).then(|| {
            git(
                &location,
                text("pinnedRef").or(text("ref")),
                text("skillPath"),
            )
        })
    };
    let from_header = || {
        let metadata = skill.header().fields.get("metadata")?.clone();
        let text = |key: &str| metadata[key].as_str();
        Some(git(
            text("github-repo")?,
            text("github-pinned").or(text("github-ref")),
            text("github-path"),
        ))
    };
    let in_project = project
        .and_then(|root| read(root.join("skills-lock.json")))
        .and_then(from_entry);
    let in_global = || global.filter_map(read).find_map(from_entry);
    // The user's lockfile speaks of a project's skill only if `gh skill` marked it as its own.
    in_project.or_else(|| {
        if project.is_some() {
            from_header().map(|own| in_global().unwrap_or(own))
        } else {
            in_global().or_else(from_header)
        }
    })
}
