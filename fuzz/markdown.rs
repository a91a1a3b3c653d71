//! A whole static review of changed instructions. The old version has the first half of the text.

#![no_main]

use libfuzzer_sys::fuzz_target;
use skillgate::exercise::{commands, subject::Subject};
use skillgate::review::{Options, Reviewer};
use skillgate::skill::Skill;
use skillgate_runner::{Node, Tree};

fn skill(text: &str) -> Skill {
    let files = [
        ("SKILL.md", text),
        ("scripts/total.py", "import sys\nprint(sys.argv[1])\n"),
    ];
    let files = files.map(|(name, text)| (name.into(), Node::file(text.to_owned())));
    Skill::new("a", "a", Tree::from(files))
}

fuzz_target!(|text: &str| {
    let half = text.floor_char_boundary(text.len() / 2);
    let (old, new) = (skill(&text[..half]), skill(text));
    let options = Options {
        static_only: true,
        ..Options::default()
    };
    let reviewer = Reviewer::new(options, Default::default(), &|_| {});
    commands::work_out(&Subject::read(None, &new));
    reviewer.compare(&old, &new).unwrap();
});
