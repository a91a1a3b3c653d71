//! `add --agent` for a skill that is pinned already: further agents get links, and nothing needs a review.

use anyhow::Result;
use serde_json::{Value, json};

use super::destination::Destination;
use crate::lock::Pin;
use crate::model::text::printable;
use crate::skill::Origin;

/// Whether `pin` is of the skill at `origin`, in whatever version, and not of another with its name.
pub fn follows(pin: &Pin, origin: &Origin) -> bool {
    let is_same = |own: &Origin| own.location == origin.location && own.place() == origin.place();
    pin.source.as_ref().is_some_and(is_same)
}

/// Returns what was done, as text and as JSON.
pub fn link(destination: &Destination, names: &[String]) -> Result<(String, Value)> {
    let (mut text, mut entries) = (String::new(), Vec::new());
    for name in names {
        let links = destination.share(name)?;
        text += &format!(
            "\nLINKED  {} stays at its pinned version\n",
            printable(name)
        );
        for path in &links {
            text += &format!("  linked {}\n", printable(path));
        }
        entries.push(json!({"name": name, "links": links}));
    }
    Ok((text, entries.into()))
}
