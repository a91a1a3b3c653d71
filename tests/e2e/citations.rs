//! Every file, test and heading that the manual cites exists.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::Regex;

use crate::support::{checkout, files_in};

/// A path in backticks that starts with one of these is ours. Any other is a user's or a skill's.
const OWN_FOLDERS: [&str; 12] = [
    ".ci",
    "catalogue",
    "docs",
    "examples",
    "fuzz",
    "packaging",
    "reports",
    "runner",
    "scenarios",
    "scripts",
    "src",
    "tests",
];

#[derive(Default)]
struct Page {
    anchors: Vec<String>,
    links: Vec<String>,
    code: Vec<String>,
}

/// As GitHub makes it.
fn anchor(heading: &str) -> String {
    let is_kept = |letter: &char| letter.is_alphanumeric() || "-_".contains(*letter);
    heading
        .to_lowercase()
        .replace(' ', "-")
        .chars()
        .filter(is_kept)
        .collect()
}

fn read(file: &Path) -> Page {
    let (mut page, mut heading) = (Page::default(), String::new());
    for event in Parser::new_ext(&fs::read_to_string(file).unwrap(), Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::End(TagEnd::Heading(_)) => page.anchors.push(anchor(&heading)),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                page.links.push(dest_url.into_string())
            }
            Event::Text(text) => heading += &text,
            Event::Code(text) => {
                heading += &text;
                page.code.push(text.into_string());
            }
            _ => {}
        }
    }
    page
}

fn link_holds(from: &Path, link: &str) -> bool {
    if link.contains("://") {
        return true;
    }
    let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
    let file = match path {
        "" => from.into(),
        _ => from.with_file_name(path),
    };
    file.exists() && (anchor.is_empty() || read(&file).anchors.iter().any(|known| known == anchor))
}

fn has_function(file: &Path, name: &str) -> bool {
    fs::read_to_string(file).is_ok_and(|source| source.contains(&format!("fn {name}(")))
}

struct Repository {
    rust_files: Vec<PathBuf>,
    /// A sentence in snake case, after its module if it is one of `tests/e2e`.
    test_name: Regex,
}

impl Repository {
    fn new() -> Self {
        let mut rust_files = Vec::new();
        for folder in ["catalogue", "runner", "src", "tests"] {
            rust_files.extend(files_in(&checkout(folder)));
        }
        rust_files.retain(|file| file.extension().is_some_and(|ending| ending == "rs"));
        let test_name = Regex::new(r"^(?:(\w+)::)?([a-z0-9]+(?:_[a-z0-9]+){4,})$").unwrap();
        Repository {
            rust_files,
            test_name,
        }
    }

    /// `next` is the code that follows, since a unit test is cited as "`name` in `file`".
    fn code_holds(&self, code: &str, next: &str) -> bool {
        let first_word = code.split(' ').next().unwrap_or_default();
        if let Some(found) = self.test_name.captures(code) {
            let file = match found.get(1) {
                Some(module) => format!("tests/e2e/{}.rs", module.as_str()),
                None => next.into(),
            };
            return has_function(&checkout(&file), &found[2]);
        }
        match first_word.split_once('/') {
            Some((top, rest)) if OWN_FOLDERS.contains(&top) => {
                // `NAME` and `*` stand for any name, so only the folders before them can be checked.
                let is_fixed = |part: &&str| !part.contains('*') && !part.contains("NAME");
                let fixed: PathBuf = rest.split('/').take_while(is_fixed).collect();
                checkout(top).join(fixed).exists()
            }
            _ if first_word.ends_with(".rs") && !first_word.starts_with(['.', '*']) => self
                .rust_files
                .iter()
                .any(|file| file.ends_with(first_word)),
            _ => true,
        }
    }
}

#[test]
fn all_that_the_manual_cites_exists() {
    let repository = Repository::new();
    let mut files = files_in(&checkout("docs"));
    files.retain(|file| file.extension().is_some_and(|ending| ending == "md"));
    files.extend(["README.md", "CONTRIBUTING.md", "SECURITY.md"].map(checkout));
    let mut missing = Vec::new();
    for file in files {
        let page = read(&file);
        for link in page.links.iter().filter(|link| !link_holds(&file, link)) {
            missing.push(format!("{}: {link}", file.display()));
        }
        for (index, code) in page.code.iter().enumerate() {
            let next = page.code.get(index + 1).map_or("", String::as_str);
            if !repository.code_holds(code, next) {
                missing.push(format!("{}: {code}", file.display()));
            }
        }
    }
    assert!(
        missing.is_empty(),
        "these do not exist:\n{}",
        missing.join("\n")
    );
}

#[test]
fn a_wrong_citation_is_noticed() {
    let (repository, readme) = (Repository::new(), checkout("README.md"));
    for code in [
        "src/gone.rs",
        "gone.rs",
        "scripts/gone.sh ARGUMENT",
        "hook::no_test_has_this_name",
        "a_wrong_citation_is_noticed",
    ] {
        assert!(!repository.code_holds(code, "src/lib.rs"), "{code}");
    }
    for link in ["docs/gone.md", "docs/hook.md#gone", "#gone"] {
        assert!(!link_holds(&readme, link), "{link}");
    }
}
