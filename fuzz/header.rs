//! Headers of `SKILL.md`, and the permissions that a skill declares.

#![no_main]

use libfuzzer_sys::fuzz_target;
use skillgate::skill::{Skill, declared, header::Header};
use skillgate_runner::{Node, Tree};

fuzz_target!(|text: &str| {
    let whole = format!("---\n{text}");
    assert!(whole.is_char_boundary(Header::parse(&whole).body_start));
    let files = ["spec.yaml", "skill-manifest.json", "skill.json"]
        .map(|name| (name.into(), Node::file(text.to_owned())));
    declared::read(&Skill::new("a", "a", Tree::from(files)));
});
