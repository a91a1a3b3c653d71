//! The readers of code and manifests. The first line names the file, and the old version has half of the rest.

#![no_main]

use libfuzzer_sys::fuzz_target;
use skillgate::exercise::{commands, subject::Subject};
use skillgate::skill::Skill;
use skillgate_runner::{Node, Tree};

fuzz_target!(|input: &[u8]| {
    let Some(end) = input.iter().position(|byte| *byte == b'\n') else {
        return;
    };
    let name = skillgate::skill::resolve_link("", &String::from_utf8_lossy(&input[..end]))
        .filter(|name| !name.is_empty());
    let name = name.unwrap_or("a.sh".into());
    let skill = |content: &[u8]| {
        let files = [
            ("a.py".into(), Node::file("")),
            (name.clone(), Node::file(content.to_vec())),
        ];
        Skill::new("a", "a", Tree::from(files))
    };
    let content = &input[end + 1..];
    let (old, new) = (skill(&content[..content.len() / 2]), skill(content));
    commands::work_out(&Subject::read(Some(&old), &new));
});
