//! What reading finds in each folder of `tests/skills`, held to the snapshot beside it.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use crate::model::{Basis, Evidence, Rule};
use crate::parallel;
use crate::skill::folder;
use crate::surface::{Cache, Reading, read};

fn describe(reading: &Reading) -> String {
    let mut text = String::new();
    for (effect, support) in reading.surface.iter() {
        let weight = match support.bases.last() {
            _ if Rule::of(effect) == Rule::ReadingRequest => continue,
            Some(Basis::Mentioned) => "mention",
            Some(Basis::Implied) => continue,
            _ if Rule::of(effect).blocks() => "blocks",
            _ => "note",
        };
        let places: Vec<_> = support
            .evidence
            .iter()
            .filter_map(Evidence::location)
            .collect();
        writeln!(text, "{weight:7} {effect}  [{}]", places.join(" ")).unwrap();
    }
    for file in &reading.followed {
        writeln!(text, "follows {file}").unwrap();
    }
    for (file, cause) in &reading.unread {
        writeln!(text, "unread  {file}: {cause}").unwrap();
    }
    for (file, gaps) in &reading.gaps {
        for gap in gaps {
            writeln!(text, "gap     {file}:{}: {}", gap.line, gap.cause).unwrap();
        }
    }
    text
}

#[test]
fn each_skill_reads_as_its_snapshot_says() {
    let skills = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/skills");
    let mut settings = insta::Settings::new();
    settings.set_snapshot_path(&skills);
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    for path in fs::read_dir(&skills)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_dir())
    {
        let skill = folder::freeze(&path).unwrap();
        let found = parallel::on_large_stack(|| describe(&read(&skill, &Cache::default())));
        settings.bind(|| insta::assert_snapshot!(folder::name_of(&path), found));
    }
}
