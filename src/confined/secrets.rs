//! Tells the files that a confined run must not see from those that are only named like them.

use std::cell::OnceCell;
use std::fs;
use std::path::PathBuf;

use aho_corasick::AhoCorasick;

use crate::model::{file_name, place};
use skillgate_catalogue::places::PLACES;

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

/// Whether a name is that of source code or an asset, and of no secret or setting. Most of a project is such files.
pub fn is_plain_source(name: &str) -> bool {
    let Some((stem, extension)) = name.rsplit_once('.').filter(|_| !name.starts_with('.')) else {
        return false;
    };
    match extension {
        "c" | "h" | "cc" | "cpp" | "hpp" | "o" | "rs" | "go" | "java" | "class" | "kt"
        | "scala" | "swift" | "cs" | "rb" | "php" | "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx"
        | "vue" | "map" | "css" | "scss" | "html" | "svg" | "png" | "jpg" | "gif" | "webp"
        | "woff2" => true,
        "py" => !stem.ends_with("customize"),
        _ => false,
    }
}

/// Whether a name alone shows that a file needs no cover. Markdown can be an agent's instructions, if it is `writable`.
pub fn is_never_marked(name: &str, writable: bool) -> bool {
    is_plain_source(name)
        || match name.rsplit_once('.').filter(|_| !name.starts_with('.')) {
            Some((
                _,
                "txt" | "rst" | "csv" | "xml" | "xsd" | "sh" | "sql" | "pdf" | "ttf" | "log",
            )) => true,
            Some((_, "md")) => !writable,
            _ => false,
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
        let others = [
            ".env.js",
            "sitecustomize.py",
            "usercustomize.py",
            "config.fish",
            "secrets.yml",
            "a.pem",
        ];
        assert!(
            !place::agent_names()
                .chain(others)
                .any(|name| is_never_marked(name, true))
        );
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
