//! Tells the files that a confined run must not see from those that are only named like them.

use std::cell::OnceCell;
use std::fs;
use std::path::PathBuf;

use aho_corasick::AhoCorasick;
use skillgate_catalogue::layout::LAYOUT;
use skillgate_catalogue::places::PLACES;

use crate::model::{file_name, place};

const MAX_EXAMINED_BYTES: u64 = 1 << 20;

/// Whether its own name, or the place where it lies, marks it.
pub fn looks_private(target: &str) -> bool {
    place::is_secret(target) || place::is_chat_history(target)
}

/// Also if a folder above it is marked.
pub fn is_private(target: &str) -> bool {
    looks_private(target)
        || target
            .match_indices('/')
            .any(|(at, _)| looks_private(&target[..at]))
}

/// Whether a name is a secret's even among the files of a package.
pub fn is_secret_anywhere(name: &str) -> bool {
    let secrets = &PLACES.secrets;
    (secrets.names.has(name) || name.starts_with(".env.") && place::is_secret(name))
        && !secrets.often_committed.has(name)
}

/// Empty for a hidden file, which is never taken for an ordinary one.
fn plain_extension(name: &str) -> &str {
    match name.rsplit_once('.') {
        Some((_, extension)) if !name.starts_with('.') => extension,
        _ => "",
    }
}

/// Whether a name is that of source code or an asset, and of no secret or setting. Most of a project is such files.
pub fn is_plain_source(name: &str) -> bool {
    LAYOUT.ordinary.source.has(plain_extension(name)) && !PLACES.startup.names.has(name)
}

/// Whether a name alone shows that a file needs no cover. Markdown can be an agent's instructions, if it is `writable`.
pub fn is_never_marked(name: &str, writable: bool) -> bool {
    match plain_extension(name) {
        "md" => !writable,
        extension => is_plain_source(name) || LAYOUT.ordinary.documents.has(extension),
    }
}

pub struct Examiner {
    index_file: Option<PathBuf>,
    index: OnceCell<Vec<u8>>,
}

impl Examiner {
    /// `index_file` is git's, if the run can read the repository.
    pub fn new(index_file: Option<PathBuf>) -> Self {
        Examiner {
            index_file,
            index: OnceCell::new(),
        }
    }

    /// Whether hiding this regular file would keep nothing from the run.
    pub fn is_open_anyway(&self, path: &str, target: &str) -> bool {
        // A key or a `.env` that was committed by mistake is a secret still.
        let is_shared =
            !place::is_secret(target) || PLACES.secrets.often_committed.has(file_name(target));
        let is_small = fs::metadata(path).is_ok_and(|data| data.len() <= MAX_EXAMINED_BYTES);
        is_small
            && fs::read(path).is_ok_and(|content| {
                is_only_certificates(&content) || is_shared && self.is_in_git(&content)
            })
    }

    /// Git hands out what it tracks, and fails if the file is hidden. One with local changes stays hidden.
    fn is_in_git(&self, content: &[u8]) -> bool {
        let Some(file) = self.index_file.as_ref().filter(|file| file.is_file()) else {
            return false;
        };
        let mut id = sha1_smol::Sha1::from(format!("blob {}\0", content.len()));
        id.update(content);
        let index = self
            .index
            .get_or_init(|| fs::read(file).unwrap_or_default());
        AhoCorasick::new([id.digest().bytes()]).is_ok_and(|id| id.is_match(index))
    }
}

fn is_only_certificates(content: &[u8]) -> bool {
    let text = String::from_utf8_lossy(content);
    let mut is_inside = false;
    let is_public = |line: &str| {
        let was_inside = is_inside;
        is_inside =
            line == "-----BEGIN CERTIFICATE-----" || is_inside && !line.starts_with("-----");
        is_inside
            || line.is_empty()
            || line.starts_with('#')
            || was_inside && line == "-----END CERTIFICATE-----"
    };
    text.contains("-----END CERTIFICATE-----") && text.lines().map(str::trim).all(is_public)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shortcut_passes_over_no_secret_or_setting() {
        let secrets = &PLACES.secrets;
        let mut names = vec![".env.js".to_owned()];
        names.extend(place::agent_names().map(String::from));
        names.extend(
            secrets
                .extensions
                .iter()
                .map(|ending| format!("a.{ending}")),
        );
        for paths in [
            &secrets.names,
            &secrets.places,
            &PLACES.agents.history,
            &PLACES.startup.names,
            &PLACES.startup.places,
        ] {
            names.extend(paths.iter().map(|path| file_name(path).to_owned()));
        }
        for name in names {
            assert!(!is_never_marked(&name, true), "{name}");
        }
        assert!(
            ["credentials.py", "secrets.ts"]
                .iter()
                .all(|name| is_plain_source(name) && !looks_private(name))
        );
    }

    #[test]
    fn a_certificate_is_public_unless_something_else_comes_with_it() {
        let certificate =
            "# Issuer\n-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
        assert!(is_only_certificates(certificate.repeat(2).as_bytes()));
        for more in [
            "-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n",
            "TOKEN=made-up\n",
        ] {
            assert!(!is_only_certificates(
                format!("{certificate}{more}").as_bytes()
            ));
        }
    }
}
