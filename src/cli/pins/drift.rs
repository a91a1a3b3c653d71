//! Tells the user how content differs from its pin.

use anyhow::Result;
use serde_json::json;

use crate::cli::console_io::answer;
use crate::cli::exit_codes::DRIFT;
use crate::lock::drift::{Difference, differences, gitattributes_line};
use crate::lock::{self, Pin, cache};
use crate::model::text::printable;
use crate::skill::Skill;

const MAX_FILES_SHOWN: usize = 30;

/// The files that differ, and indented lines that say so.
pub fn describe_drift(pin: &Pin, skill: &Skill) -> (Vec<Difference>, String) {
    // A pin of the Node implementation lists no files, but the kept copy has them.
    let with_files = || {
        let files = lock::file_entries(&cache::load(&skill.name, &pin.sha256)?);
        Some(Pin {
            files,
            ..pin.clone()
        })
    };
    let listed = pin.files.is_empty().then(with_files).flatten();
    let differences = differences(listed.as_ref().unwrap_or(pin), skill);
    let mut text = String::new();
    for Difference { file, change } in differences.iter().take(MAX_FILES_SHOWN) {
        text += &format!("  {}: {change}\n", printable(file));
    }
    if differences.is_empty() {
        text += "  its digest differs, and the pin lists no files\n";
    } else if differences.len() > MAX_FILES_SHOWN {
        text += &format!("  and {} more\n", differences.len() - MAX_FILES_SHOWN);
    }
    if let Some(line) = gitattributes_line(pin, skill, &differences) {
        text += &format!(
            "  Only line endings differ. To keep git from converting them, put this line in .gitattributes:\n    {}\n",
            printable(&line)
        );
    }
    (differences, text)
}

/// Says that `skill` is not what is pinned, and returns the exit code for that.
pub fn refuse_drift(name: &str, pin: &Pin, skill: &Skill, json: bool) -> Result<u8> {
    let (differences, text) = describe_drift(pin, skill);
    let document = json!({
        "status": "DRIFT",
        "name": name,
        "pinned": pin.sha256,
        "sha256": skill.digest,
        "differences": differences,
    });
    answer(
        json,
        &document,
        &format!(
            "DRIFT  {} is not the pinned version of {}\n{text}",
            printable(&skill.source),
            printable(name)
        ),
    )
    .map(|()| DRIFT)
}
