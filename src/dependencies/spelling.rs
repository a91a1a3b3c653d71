//! What may be handed to a package manager: nothing that it could take for an option, an address or a file.

use std::sync::LazyLock;

use regex::Regex;

use crate::model::dependency::Dependency;
use crate::model::inventory::{Registry, Requirement, Wanted};

const ARCHIVES: [&str; 10] = [
    ".whl", ".zip", ".tar", ".tgz", ".tbz", ".txz", ".tlz", ".gz", ".bz2", ".xz",
];

macro_rules! fits {
    ($pattern:literal, $text:expr) => {{
        static WHOLE: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(concat!("^(?:", $pattern, ")$")).ok());
        WHOLE.as_ref().is_some_and(|whole| whole.is_match($text))
    }};
}

fn is_archive(text: &str) -> bool {
    let text = text.trim().to_lowercase();
    ARCHIVES.iter().any(|end| text.ends_with(end))
}

pub fn is_name(registry: Registry, name: &str) -> bool {
    match registry {
        Registry::Pypi => fits!("[A-Za-z0-9][A-Za-z0-9._-]*", name) && !is_archive(name),
        Registry::Npm => fits!(
            "(@[A-Za-z0-9_][A-Za-z0-9._-]*/)?[A-Za-z0-9_][A-Za-z0-9._-]*",
            name
        ),
    }
}

/// A version, a range or a tag.
pub fn is_range(registry: Registry, text: &str) -> bool {
    !is_archive(text)
        && match registry {
            Registry::Pypi => fits!("[A-Za-z0-9<>=!~][A-Za-z0-9<>=!~.,*+_-]*", text),
            Registry::Npm => fits!("[A-Za-z0-9<>=~^*][A-Za-z0-9<>=~^.*+_| -]*", text),
        }
}

pub fn is_plain(requirement: &Requirement) -> bool {
    let registry = requirement.registry;
    let mut names = [&requirement.name].into_iter().chain(&requirement.alias);
    let is_marker = |it: &String| {
        fits!(r#"[A-Za-z0-9<>=!~.,*+_'"() -]*"#, it) && !it.contains(" -") && !it.starts_with('-')
    };
    let is_extras = |it: &String| fits!("[A-Za-z0-9._,-]*", &it.replace(' ', ""));
    let has_version = match &requirement.wanted {
        Wanted::Exact(text) | Wanted::Range(text) => is_range(registry, text),
        Wanted::Any => true,
        Wanted::Elsewhere(_) => false,
    };
    has_version
        && names.all(|name| is_name(registry, name))
        && requirement.marker.iter().all(is_marker)
        && requirement.extras.iter().all(is_extras)
}

pub fn is_sound(package: &Dependency) -> bool {
    let registry = package.ecosystem;
    let is_hash = |hash: &String| match registry {
        Registry::Pypi => fits!("sha256:[0-9a-f]{64}", hash),
        Registry::Npm => fits!("sha(1|256|384|512)-[A-Za-z0-9+/]{27,}=*", hash),
    };
    let mut folders = package.place().split("/node_modules/");
    is_name(registry, &package.name)
        && folders.all(|name| is_name(registry, name))
        && (package.purpose.is_empty() || is_name(Registry::Npm, &package.purpose))
        && fits!("[0-9][A-Za-z0-9.!+_-]*", &package.version)
        && !is_archive(&package.version)
        && !package.hashes.is_empty()
        && package.hashes.iter().all(is_hash)
}
