//! Reads what other installers recorded about a skill.

use std::env;
use std::path::{Path, PathBuf};

use serde_json::Value;
use skillgate_runner::{Node, Tree};

use crate::input;
use crate::skill::header::Header;
use crate::skill::{Origin, OriginKind, Skill};

const PROJECT_RECORDS: &str = "skills-lock.json";

fn user_records() -> impl Iterator<Item = PathBuf> {
    let state = env::var_os("XDG_STATE_HOME")
        .map(|state| Path::new(&state).join("skills/.skill-lock.json"));
    let in_home = env::home_dir().map(|home| home.join(".agents/.skill-lock.json"));
    state.into_iter().chain(in_home)
}

/// What is wrong with each file of records that is there and cannot be read.
pub fn unreadable_records(project: Option<&Path>) -> Vec<anyhow::Error> {
    let in_project = project.map(|root| root.join(PROJECT_RECORDS));
    let files = in_project.into_iter().chain(user_records());
    let read = |file: &Path| input::parse_json::<Value>(file, &input::read_text(file)?);
    let present = files.filter(|file| file.exists());
    present.filter_map(|file| read(&file).err()).collect()
}

/// Where `npx skills` or `gh skill` says that it took `skill` from. Their hashes are of no use to us.
pub fn recorded_origin(skill: &Skill, project: Option<&Path>) -> Option<Origin> {
    let read = |path: PathBuf| input::read_json(&path)?["skills"].get(&skill.name).cloned();
    let git = |location: &str, reference: Option<&str>, path: Option<&str>| Origin {
        kind: OriginKind::Git,
        location: location.into(),
        reference: reference.map(|name| name.trim_start_matches("refs/heads/").into()),
        path: path.map(|path| path.trim_end_matches("SKILL.md").trim_matches('/').into()),
        commit: None,
        plugin: None,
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
        .and_then(|root| read(root.join(PROJECT_RECORDS)))
        .and_then(from_entry);
    let in_global = || user_records().filter_map(read).find_map(from_entry);
    // The user's lockfile speaks of a project's skill only if `gh skill` marked it as its own.
    in_project.or_else(|| {
        if project.is_some() {
            from_header().map(|own| in_global().unwrap_or(own))
        } else {
            in_global().or_else(from_header)
        }
    })
}

/// The files of `installed`, with the header that it had in `published` if `gh skill` has only added its marks to that.
pub fn without_marks(installed: &Skill, published: &Skill) -> Tree {
    let restored = || {
        let file = installed.main_file()?;
        let (marked, plain) = (installed.text(file)?, published.text(file)?);
        let (mut header, original) = (Header::parse(&marked), Header::parse(&plain));
        let metadata = header.fields.get_mut("metadata")?.as_object_mut()?;
        metadata.remove("github-repo")?;
        metadata.retain(|key, _| !key.starts_with("github-"));
        if metadata.is_empty() && !original.fields.contains_key("metadata") {
            header.fields.remove("metadata");
        }
        let (body, original_body) = (&marked[header.body_start..], &plain[original.body_start..]);
        // It drops the blank lines after the header as well.
        let start = plain.len() - original_body.trim_start().len();
        let text = [&plain[..start], body.trim_start()].concat();
        (header.fields == original.fields).then(|| (file.to_owned(), Node::file(text)))
    };
    let mut files = installed.files.clone();
    files.extend(restored());
    files
}
