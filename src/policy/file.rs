//! Finds, reads and edits `skillgate.toml`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Mode, Policy, deny};
use crate::{input, lookup};

pub const FILE_NAME: &str = "skillgate.toml";
pub const DEFAULT_TEMPLATE: &str = include_str!("../../scenarios/policies/default.toml");
pub const STRICT_TEMPLATE: &str = include_str!("../../scenarios/policies/strict.toml");

/// `chosen`, or else the nearest policy file.
pub fn locate(chosen: Option<&Path>) -> Option<PathBuf> {
    chosen
        .map(Into::into)
        .or_else(|| lookup::find_setting(FILE_NAME))
}

/// With no file there are no rules.
pub fn load(path: Option<&Path>) -> Result<Policy> {
    path.map_or_else(
        || Ok(Policy::default()),
        |path| parse(path, &input::read_text(path)?),
    )
}

/// `text` is what the file at `path` holds, or held.
pub fn parse(path: &Path, text: &str) -> Result<Policy> {
    let mut policy: Policy = input::parse_toml(path, text)?;
    policy.review.folder = std::path::absolute(path)?.with_file_name("");
    policy.sources.folder = policy.review.folder.clone();
    let machine = deny::machine_of(path);
    let of_skills = policy.skills.values_mut().flat_map(|rules| &mut rules.deny);
    for rule in policy.deny.iter_mut().chain(of_skills) {
        rule.spell_for(&machine);
    }
    Ok(policy)
}

/// The text of the file at `path` with another mode, and its comments and layout as they were.
pub fn with_mode(path: &Path, text: &str, mode: Mode) -> Result<String> {
    parse(path, text)?;
    let mut document: toml_edit::DocumentMut =
        text.parse().with_context(|| path.display().to_string())?;
    let slot = &mut document.entry("guard").or_insert(toml_edit::table())["mode"];
    let mut value = toml_edit::Value::from(mode.to_string());
    *value.decor_mut() = slot
        .as_value()
        .map(|old| old.decor().clone())
        .unwrap_or_default();
    *slot = value.into();
    Ok(document.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_names_its_line() {
        let cases = [
            (
                "allow = [\n  \"proc.exec:git\",\n  \"net.egres:a.test\",\n]",
                "p:3: `net.egres` is no effect",
            ),
            (
                "\n[guard]\nmode = \"block\"",
                "p:3: unknown variant `block`",
            ),
            ("\nalow = []", "p:2: unknown field `alow`"),
            (
                "deny = [\"net.egress:https://a.test/\"]",
                "p:1: `net.egress:https://a.test/` must name a host",
            ),
        ];
        for (text, expected) in cases {
            let error = parse(Path::new("p"), text).unwrap_err().to_string();
            assert!(error.starts_with(expected), "{error}");
        }
    }

    #[test]
    fn changing_the_mode_changes_nothing_else() {
        for (template, mode) in [(DEFAULT_TEMPLATE, "observe"), (STRICT_TEMPLATE, "enforce")] {
            let expected = template.replace(&format!("mode = \"{mode}\""), "mode = \"prompt\"");
            assert_eq!(
                with_mode(Path::new("p"), template, Mode::Prompt).unwrap(),
                expected
            );
        }
        let added = with_mode(Path::new("p"), "deny = [] # none\n", Mode::Enforce).unwrap();
        assert_eq!(added, "deny = [] # none\n\n[guard]\nmode = \"enforce\"\n");
    }
}
