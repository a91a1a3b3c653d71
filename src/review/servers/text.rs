//! The text that a server gives the agent: read as instructions are, and set out for a person.

use std::collections::BTreeSet;
use std::fmt::Write;

use serde_json::Value;

use crate::mcp::{Offer, strings_in};
use crate::model::{Basis, Evidence};
use crate::surface::{self, DeclaredServer, Reading};

/// Each entry of the first offer, and those that a later one has in another form, with its name.
fn entries(offers: &[Offer]) -> Vec<(String, Value)> {
    let (mut entries, mut seen) = (Vec::new(), BTreeSet::new());
    for (position, offer) in offers.iter().enumerate() {
        for difference in Offer::default().differences(offer) {
            let (name, mut entry) = (difference.to_string(), difference.new.unwrap_or_default());
            entry.sort_all_objects();
            if seen.insert(entry.to_string()) {
                let when = if position == 0 { "" } else { ", later on" };
                entries.push((name + when, entry));
            }
        }
    }
    entries
}

/// What is found is placed at the server's declaration.
pub fn read(offers: &[Offer], declared: &DeclaredServer, task: usize, reading: &mut Reading) {
    let mut seen = BTreeSet::new();
    for (name, entry) in &entries(offers) {
        // Each text is read alone, so that a fence which one leaves open hides nothing of the next.
        let texts = strings_in(entry)
            .into_iter()
            .filter(|text| text.contains(char::is_whitespace));
        for text in texts.filter(|text| seen.insert(text.to_string())) {
            let found = surface::read_instructions(text);
            for (effect, mut support) in found.surface.0 {
                if support.is_real() {
                    support.bases.insert(Basis::Observed { task });
                }
                for evidence in &mut support.evidence {
                    let detail = format!("in the server's {name}: {}", evidence.detail);
                    *evidence = Evidence::at(&declared.file, declared.line, detail);
                }
                reading.surface.put(effect, support);
            }
            for mut passage in found.passages {
                (passage.file, passage.line) = (declared.file.clone(), declared.line);
                reading.passages.push(passage);
            }
            reading.payloads.extend(found.payloads);
        }
    }
}

/// One line for each line of text, led by where it stands, so that a changed line explains itself.
pub fn render(offers: &[Offer]) -> String {
    let mut text = String::new();
    for (name, entry) in &entries(offers) {
        flatten(name, entry, &mut text);
    }
    text
}

fn flatten(place: &str, value: &Value, text: &mut String) {
    let mut line = |content: &str| _ = writeln!(text, "{place}: {content}");
    match value {
        Value::String(string) => string.lines().map(str::trim).for_each(line),
        Value::Object(members) if !members.is_empty() => {
            for (key, member) in members {
                match key.as_str() {
                    "properties" if member.is_object() => flatten(place, member, text),
                    _ => flatten(&format!("{place} › {key}"), member, text),
                }
            }
        }
        Value::Array(items) if items.iter().any(Value::is_object) => {
            items.iter().for_each(|item| flatten(place, item, text))
        }
        other => line(&other.to_string()),
    }
}
