//! Writes a skill's reach as the least-privilege policy of skillgate or of a neighbouring tool, or as a bill.

pub mod bill;

use std::collections::BTreeSet;

use clap::ValueEnum;
use serde::Serialize;
use skillgate_catalogue::formats::FORMATS;

use crate::model::matching::split_endpoint;
use crate::model::place::{self, Root};
use crate::model::text::printable;
use crate::model::{Ecosystem, Effect, Kind, Package, Rule, Severity, Surface, Target};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    /// skillgate.toml
    Policy,
    /// skillspec's tool_boundary
    ToolBoundary,
    /// One host a line
    EgressAllowlist,
    /// The sandbox block of a clictl spec
    Clictl,
    /// A bill of materials
    Cyclonedx,
}

#[derive(Serialize)]
pub struct Emitted {
    pub format: Format,
    pub document: String,
    /// Sensitive or open-ended reach, which the document does not allow.
    pub review: Vec<String>,
}

/// Reach that nobody should allow without looking: high severity, a credential, or a target that is left open.
fn needs_review(effect: &Effect) -> bool {
    let rule = Rule::of(effect);
    let is_everything = effect.kind.is_path()
        && place::root(effect.text()) != Root::Workspace
        && effect
            .text()
            .split('/')
            .nth(1)
            .is_some_and(|top| top.contains('*') || top.is_empty());
    rule.severity() >= Severity::High
        || rule == Rule::CredentialVariable
        || effect.is_open()
        || is_everything
        || effect.kind == Kind::CodeOpaque
}

fn targets(effects: &[&Effect], kind: Kind) -> impl Iterator<Item = String> {
    let of_kind = effects.iter().filter(move |effect| effect.kind == kind);
    of_kind.map(|effect| effect.text().to_owned())
}

fn hosts(effects: &[&Effect]) -> impl Iterator<Item = String> {
    targets(effects, Kind::NetEgress)
        .filter(|endpoint| !endpoint.starts_with("unix:"))
        .map(|endpoint| split_endpoint(&endpoint).0.to_owned())
}

fn tool_boundary(allowed: &[&Effect], review: &[&Effect]) -> String {
    let grants = |effects: &[&Effect]| -> BTreeSet<_> {
        effects.iter().copied().filter_map(boundary_grant).collect()
    };
    let gated = grants(review);
    // A grant names a whole class of paths, so one sensitive member gates the class.
    let allow = &grants(allowed) - &gated;
    let mut text = "tool_boundary:\n  default: deny\n".to_owned();
    for (key, grants) in [("allow", allow), ("permission_required_for", gated)] {
        if !grants.is_empty() {
            text += &yaml_list(key, 1, grants.into_iter());
        }
    }
    text
}

fn clictl_sandbox(allowed: &[&Effect]) -> String {
    let paths = |kind| targets(allowed, kind).map(|path| path.trim_start_matches("./").to_owned());
    let commands =
        targets(allowed, Kind::ProcExec).flat_map(|program| [format!("{program} *"), program]);
    let mut text = "sandbox:\n".to_owned();
    text += "  # clictl's guide reads bash_allow and its code reads commands.\n";
    text += &yaml_list("bash_allow", 1, targets(allowed, Kind::ProcExec));
    text += &yaml_list("commands", 1, commands);
    text += "  filesystem:\n";
    text += &yaml_list("read", 2, paths(Kind::FsRead));
    text += &yaml_list("write", 2, paths(Kind::FsWrite));
    text += "  network:\n";
    text += &yaml_list("allow", 2, hosts(allowed));
    text += "  env:\n";
    text + &yaml_list("allow", 2, targets(allowed, Kind::EnvRead))
}

pub fn emit(name: &str, surface: &Surface, format: Format) -> Emitted {
    let is_grantable = |effect: &&Effect| match effect.kind {
        Kind::FsRead => !effect.text().starts_with("skill:") || place::is_secret(effect.text()),
        Kind::McpTool => false,
        // Allowing a host or a program allows its uses.
        kind => kind.is_reach() && effect.wider().is_empty(),
    };
    let (review, allowed): (Vec<_>, Vec<_>) = surface
        .real()
        .filter(is_grantable)
        .partition(|effect| needs_review(effect));
    let body = match format {
        Format::Policy => format!(
            "allow = [\n{}]\n",
            lines(allowed.iter().map(ToString::to_string), "  ", ",")
        ),
        Format::EgressAllowlist => {
            let hosts: BTreeSet<_> = hosts(&allowed).collect();
            hosts.iter().map(|host| printable(host) + "\n").collect()
        }
        Format::ToolBoundary => tool_boundary(&allowed, &review),
        Format::Clictl => clictl_sandbox(&allowed),
        // A bill lists packages, and no reach.
        Format::Cyclonedx => String::new(),
    };
    let is_relevant = |effect: &&&Effect| {
        !matches!(format, Format::EgressAllowlist) || effect.kind == Kind::NetEgress
    };
    let review: BTreeSet<_> = review
        .iter()
        .filter(is_relevant)
        .map(|effect| printable(&effect.to_string()))
        .collect();
    let mut document = format!(
        "# The reach of {}, as skillgate found it.\n{body}",
        printable(name)
    );
    if !review.is_empty() {
        document += "\n# Set apart for review, and not allowed above. `?` is a target that the source leaves open.\n";
        document.extend(review.iter().map(|effect| format!("#   {effect}\n")));
    }
    Emitted {
        format,
        document,
        review: review.into_iter().collect(),
    }
}

/// Sorted and quoted. A JSON string is also a TOML and a YAML string.
fn lines(items: impl Iterator<Item = String>, before: &str, after: &str) -> String {
    items
        .collect::<BTreeSet<_>>()
        .iter()
        .map(|item| {
            format!(
                "{before}{}{after}\n",
                serde_json::Value::from(printable(item))
            )
        })
        .collect()
}

fn yaml_list(key: &str, depth: usize, items: impl Iterator<Item = String>) -> String {
    let indent = "  ".repeat(depth);
    match lines(items, &format!("{indent}  - "), "") {
        items if items.is_empty() => format!("{indent}{key}: []\n"),
        items => format!("{indent}{key}:\n{items}"),
    }
}

fn boundary_grant(effect: &Effect) -> Option<String> {
    let target = effect.text();
    Some(match effect.kind {
        Kind::FsWrite if FORMATS.skillspec.agent_config.has(place::class(target)) => {
            format!("agent.config:{}", place::class(target))
        }
        Kind::FsRead | Kind::FsWrite => format!("{}:{}", effect.kind, place::class(target)),
        _ if effect.is_open() => return None,
        Kind::NetEgress => format!("net.egress:{}", split_endpoint(target).0),
        Kind::ProcExec | Kind::EnvRead => effect.to_string(),
        Kind::PkgUse => {
            let Target::Package(Package {
                ecosystem: Some(Ecosystem(own)),
                ..
            }) = effect.target
            else {
                return None;
            };
            let ecosystem = FORMATS.skillspec.ecosystems.get(own)?;
            format!(
                "pkg.install:{ecosystem}/{}",
                if ecosystem == "pypi" {
                    effect.canonical().text().to_owned()
                } else {
                    target.into()
                }
            )
        }
        _ => return None,
    })
}
