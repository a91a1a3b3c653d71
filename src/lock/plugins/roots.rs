//! Where the agents keep their caches of plugins.

use std::env;
use std::path::{Path, PathBuf};

use skillgate_catalogue::layout::{Cache, LAYOUT};

use crate::host;

/// The folder in which this user's agent keeps its cache and its records.
pub fn root_of(cache: &Cache) -> Option<PathBuf> {
    let moved = cache.root_variable.as_ref().and_then(env::var_os);
    let moved = moved.filter(|root| !root.is_empty()).map(PathBuf::from);
    moved.or_else(|| Some(host::agent_home(&cache.home_variable, &cache.home)?.join("plugins")))
}

pub fn cache_at(folder: &Path) -> Option<&'static Cache> {
    let root = folder.parent().filter(|_| folder.ends_with("cache"))?;
    let is_there = |cache: &&Cache| {
        let is_own = |own: PathBuf| own == root || own.canonicalize().is_ok_and(|it| it == root);
        root.ends_with(Path::new(&cache.home).join("plugins")) || root_of(cache).is_some_and(is_own)
    };
    LAYOUT.plugins.caches.iter().find(is_there)
}

pub fn is_cache(folder: &Path) -> bool {
    cache_at(folder).is_some()
}

/// The cache that `path` lies in, whether or not it is still there.
pub fn holding(path: &Path) -> Option<&'static Cache> {
    path.ancestors().find_map(cache_at)
}

/// Only Claude Code loads a plugin from outside its cache.
pub fn is_claudes(cache: Option<&Cache>) -> bool {
    cache.is_none_or(|cache| cache.home == ".claude")
}
