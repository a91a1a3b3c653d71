//! What the MCP servers of both versions showed: their tools, their text, and what stayed unseen.

mod text;
mod unseen;

use std::collections::BTreeSet;

use super::diffs;
use super::outline::FileDiff;
use crate::exercise::Exercised;
use crate::exercise::servers::{Served, Side};
use crate::exercise::subject::Subject;
use crate::mcp::{Schema, is_read_only};
use crate::model::text::{count, enumerate, excerpt};
use crate::model::{Basis, Effect, Evidence, Kind, Surface, Target, ToolGrowth};

const MAX_NAME_CHARACTERS: usize = 128;

#[derive(Default)]
pub struct Servers {
    /// How tools that both versions have grew. It depends on the old version, so no pin records it.
    pub growth: Surface,
    /// What each server offers, as changed instructions.
    pub diffs: Vec<FileDiff>,
    pub doubts: Vec<String>,
    pub warnings: Vec<String>,
    pub grounds: Vec<String>,
}

/// Adds what the servers offer to the readings of `subject`.
pub fn weigh(subject: &mut Subject, tasks: &[Exercised], all: &[Served]) -> Servers {
    let mut servers = Servers::default();
    for served in all {
        let (doubts, warnings) = unseen::of(subject, &tasks[served.task], served);
        servers.doubts.extend(doubts);
        servers.warnings.extend(warnings);
        let Some(offer) = served.new.offers.first() else {
            continue;
        };
        let (old, new) = (&mut subject.old_reading, &mut subject.new_reading);
        let former = served.former.as_ref().unwrap_or(&served.declared);
        for (side, declared, reading) in [
            (&served.old, former, old),
            (&served.new, &served.declared, new),
        ] {
            text::read(&side.offers, declared, served.task, reading);
            for (name, tool) in tools(side) {
                let description = tool["description"]
                    .as_str()
                    .unwrap_or("it has no description");
                let evidence = Evidence::at(&declared.file, declared.line, description);
                let effect = Effect::new(Kind::McpTool, target(served, name));
                reading
                    .surface
                    .add(effect, Basis::Observed { task: served.task }, evidence);
            }
        }
        note_growth(served, &mut servers.growth);
        let name = &served.declared.name;
        let (before, after) = (
            text::render(&served.old.offers),
            text::render(&served.new.offers),
        );
        if before != after && subject.old.is_some() {
            servers.diffs.push(diffs::of_offer(name, &before, &after));
        }
        servers.grounds.push(format!(
            "The MCP server {name} was started and used: {}, {} and {}.",
            count(offer.tools.len(), "tool"),
            count(offer.prompts.len(), "prompt"),
            count(offer.resources.len() + offer.templates.len(), "resource")
        ));
    }
    servers
}

/// A tool comes once for each offer that has it.
fn tools(side: &Side) -> impl Iterator<Item = (&String, &serde_json::Value)> {
    side.offers.iter().flat_map(|offer| &offer.tools)
}

fn target(served: &Served, tool: &str) -> String {
    format!(
        "{}/{}",
        served.declared.name,
        excerpt(tool, MAX_NAME_CHARACTERS)
    )
}

fn note_growth(served: &Served, growth: &mut Surface) {
    for (name, tool) in tools(&served.new) {
        let earlier = served
            .old
            .offers
            .iter()
            .filter_map(|offer| offer.tools.get(name));
        let earlier: Vec<_> = earlier.collect();
        if earlier.is_empty() || earlier.contains(&tool) {
            continue;
        }
        let known: BTreeSet<_> = earlier
            .iter()
            .flat_map(|it| Schema::of(it).parameters())
            .collect();
        let gained = &Schema::of(tool).parameters() - &known;
        let mut add = |how, detail: String| {
            let grown = Target::ServerTool(target(served, name), Some(how));
            let evidence = Evidence::at(&served.declared.file, served.declared.line, detail);
            growth.add(
                Effect::with(Kind::McpTool, grown),
                Basis::Observed { task: served.task },
                evidence,
            );
        };
        if !gained.is_empty() {
            let names = enumerate(&gained, 8);
            add(
                ToolGrowth::Parameters(names.clone()),
                format!("it now also takes {names}"),
            );
        }
        if earlier.iter().all(|it| is_read_only(it)) && !is_read_only(tool) {
            add(
                ToolGrowth::MayWrite,
                "it no longer says that it only reads".into(),
            );
        }
    }
}
