//! The readers of code and manifests. The first line names the file.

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
    let files = [
        ("a.py".into(), Node::file("")),
        (
            name.unwrap_or("a.sh".into()),
            Node::file(input[end + 1..].to_vec()),
        ),
    ];
    commands::work_out(&Subject::read(
        None,
        &Skill::new("a", "a", Tree::from(files)),
    ));
});
