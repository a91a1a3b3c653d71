//! Markdown, down to the commands that are worked out from it.

#![no_main]

use libfuzzer_sys::fuzz_target;
use skillgate::exercise::{commands, subject::Subject};
use skillgate::skill::Skill;
use skillgate_runner::{Node, Tree};

fuzz_target!(|text: &str| {
    let files = [
        ("SKILL.md", text),
        ("scripts/total.py", "import sys\nprint(sys.argv[1])\n"),
    ];
    let skill = Skill::new(
        "a",
        "a",
        Tree::from(files.map(|(name, text)| (name.into(), Node::file(text.to_owned())))),
    );
    commands::work_out(&Subject::read(None, &skill));
});
