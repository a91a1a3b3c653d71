//! Decides which effects of a directed run are the skill's own, and not of our making.

use crate::model::matching::split_endpoint;
use crate::model::place::{self, Root};
use crate::model::text::printable;
use crate::model::{Basis, Effect, Evidence, Kind, Rule, Support, Surface, Target};
use crate::observe::is_made_up;

/// What stand-in values, and values that a forced branch left unset, turn into as text.
const TRACES: [&str; 5] = ["sample", "none", "undefined", "null", "{}"];

/// `how` says how a line was reached.
pub fn own_effects(seen: Surface, task: usize, how: impl Fn(&Evidence) -> String) -> Surface {
    let mut own = Surface::default();
    for (
        effect,
        Support {
            bases,
            mut evidence,
        },
    ) in seen.0
    {
        let doubt = match bases.contains(&Basis::Observed { task }) {
            true => why_not(&effect),
            false => Some("the command asked for it"),
        };
        if let Some(why) = doubt {
            tracing::debug!(
                "{} in a directed run does not count: {why}",
                printable(&effect.to_string())
            );
            continue;
        }
        for evidence in &mut evidence {
            evidence.detail = format!("{}; reached {}", evidence.detail, how(evidence));
        }
        own.put(
            effect,
            Support {
                bases: [Basis::Directed].into(),
                evidence,
            },
        );
    }
    own
}

fn why_not(effect: &Effect) -> Option<&'static str> {
    const MADE_UP: &str = "its target may be made up";
    let rule = Rule::of(effect);
    match &effect.target {
        _ if !effect.kind.is_reach() => Some("a crash or a limit under force says nothing"),
        // One that only reads still tells which methods a version uses.
        Target::Request(request, _) if !is_host(request.host()) || has_trace(request.text()) => {
            Some(MADE_UP)
        }
        Target::Request(..) => None,
        _ if !rule.blocks() || rule == Rule::WorkspaceWrite => {
            Some("it is too slight to tell from our own doing")
        }
        Target::Flow(flow) if is_made_up(flow.sink()) || has_trace(flow.sink()) => Some(MADE_UP),
        Target::Flow(flow) if !is_host(flow.sink()) => {
            Some("under force, a secret counts only if it is sent")
        }
        // An empty variable before a slash makes any path absolute.
        Target::Path(path)
            if place::root(path) == Root::Elsewhere && !place::is_sensitive(path) =>
        {
            Some(MADE_UP)
        }
        Target::Host(host) if effect.kind == Kind::NetListen || !is_host(host) => Some(MADE_UP),
        Target::ByChance(_) => Some(MADE_UP),
        _ if has_trace(effect.text()) => Some(MADE_UP),
        _ => None,
    }
}

fn has_trace(target: &str) -> bool {
    let target = target.to_lowercase();
    TRACES.iter().any(|trace| target.contains(trace))
}

/// A port of this machine is mostly one that an argument or chance picked.
fn is_host(target: &str) -> bool {
    let host = split_endpoint(target).0;
    host.contains('.')
        && !host.contains([' ', '/'])
        && !host.starts_with("127.")
        && !host.starts_with("0.")
}
