//! Fetches as little of a repository as names the commit that is wanted.

use std::path::Path;

use anyhow::Result;

use super::program::{commit_of, run};
use crate::model::matching::is_within;
use crate::skill::Origin;
use crate::source::paths::below;

/// Returns the commit. It corrects `origin` if the branch's name turns out to hold a slash.
pub fn download(repository: &Path, url: &str, origin: &mut Origin) -> Result<String> {
    run(repository, &["init", "--quiet", "--bare", "--template="])?;
    let fetch = |options: &[&str], wanted: &[&str]| {
        run(
            repository,
            &[
                &[
                    "fetch",
                    "--quiet",
                    "--no-tags",
                    "--no-recurse-submodules",
                    "--no-auto-gc",
                ],
                options,
                &["--", url],
                wanted,
            ]
            .concat(),
        )
    };
    let reference = origin.reference.clone().unwrap_or_else(|| "HEAD".into());
    let Err(error) = fetch(&["--depth=1"], &[&reference]) else {
        return commit_of(repository, "FETCH_HEAD");
    };
    // A forge's URL does not say where a branch with a slash in its name ends.
    let whole = format!("{reference}/{}", origin.path.as_deref().unwrap_or_default());
    let advertised = run(repository, &["ls-remote", "--heads", "--tags", "--", url])?;
    let mut names = advertised
        .lines()
        .filter_map(|line| line.split_once("\trefs/")?.1.split_once('/'))
        .map(|(_, name)| name);
    if let Some(name) = names.find(|name| is_within(&whole, name) && name.len() > reference.len()) {
        (origin.reference, origin.path) = (
            Some(name.into()),
            below(&whole, name)
                .filter(|path| !path.is_empty())
                .map(Into::into),
        );
        return fetch(&["--depth=1"], &[name]).and_then(|_| commit_of(repository, "FETCH_HEAD"));
    }
    // Only the history can resolve a short commit id, or `main~3`.
    if !reference.contains(['~', '^']) && !reference.chars().all(|digit| digit.is_ascii_hexdigit())
    {
        return Err(error);
    }
    fetch(
        &[],
        &[
            "+HEAD:refs/heads/skillgate-head",
            "+refs/heads/*:refs/heads/*",
            "+refs/tags/*:refs/tags/*",
        ],
    )?;
    commit_of(repository, &reference.replacen("HEAD", "skillgate-head", 1))
}
