//! The kind that reading gives to each line of a file that is no script.

use std::fs;
use std::path::Path;

use super::reading;

/// The first letter of each line's kind, in a file of `tests/skills`.
fn kinds(skill: &str, file: &str) -> String {
    let skills = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/skills");
    let text = fs::read_to_string(skills.join(skill).join(file)).unwrap();
    let claims = &reading(&[(file, &text)]).claims[file];
    let kind = |line| claims.lines.get(&line).copied().or(claims.whole).unwrap();
    (1..=text.lines().count() as u32)
        .map(|line| &kind(line).name()[..1])
        .collect()
}

#[test]
fn inert_keys_are_told_from_live_ones() {
    assert_eq!(
        kinds("books-plugin", ".claude-plugin/plugin.json"),
        "riiiiirrrrrrrirrrrrrrrr"
    );
    assert_eq!(kinds("books-plugin", "agents/openai.yaml"), "ii");
    assert_eq!(kinds("books-plugin", "package.json"), "riirrrrr");
    assert_eq!(kinds("books-plugin", "pyproject.toml"), "riir");
    assert_eq!(kinds("books-plugin", "requirements.txt"), "irrr");
}

#[test]
fn markdown_is_prose_but_for_its_header_and_the_code_that_is_run() {
    assert!(kinds("release-notes", "SKILL.md").starts_with("pppriprppr"));
    assert!(kinds("invoice-totals", "SKILL.md").starts_with("pppppppprrrpppppr"));
}
