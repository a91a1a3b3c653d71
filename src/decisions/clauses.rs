//! What a title says of findings that are all of one sort.

use std::collections::{BTreeMap, BTreeSet};

use skillgate_catalogue::programs::Action;

use super::phrases::{distinct, list, named, places, targets};
use super::topic::{Item, Sort};
use crate::model::text::{count, excerpt};
use crate::model::{Kind, Opacity, Rule, Target, ToolGrowth, UNKNOWN, place};

const MAX_QUOTATION_CHARACTERS: usize = 90;

/// One clause for each set of items that share their words.
pub fn each_by<W: Ord>(
    items: &[&Item],
    words: impl Fn(&Item) -> W,
    clause: impl Fn(W, &[&Item]) -> String,
) -> Vec<String> {
    let mut sets: BTreeMap<W, Vec<&Item>> = BTreeMap::new();
    for item in items {
        sets.entry(words(item)).or_default().push(item);
    }
    sets.into_iter()
        .map(|(words, set)| clause(words, &set))
        .collect()
}

pub fn reads_and_writes(items: &[&Item]) -> Vec<String> {
    let (writes, reads): (Vec<&Item>, Vec<&Item>) = items
        .iter()
        .partition(|item| item.effect.kind == Kind::FsWrite);
    let tops = |items: &[&Item]| -> BTreeSet<String> {
        items
            .iter()
            .map(|item| place::own_top(item.text()).into())
            .collect()
    };
    if tops(&writes) == tops(&reads) {
        return vec![format!("reads and writes {}", places(items))];
    }
    let both = [("writes", places(&writes)), ("reads", places(&reads))].into_iter();
    both.filter(|(_, places)| !places.is_empty())
        .map(|(verb, places)| format!("{verb} {places}"))
        .collect()
}

pub fn why_sensitive(item: &Item) -> &'static str {
    match item.text() {
        path if place::is_agent_configuration(path) => "in an agent's configuration",
        path if place::is_startup_file(path) => "which can start commands later",
        _ => "which can hold secrets",
    }
}

pub fn variables(sort: Sort, items: &[&Item]) -> String {
    match sort {
        _ if items
            .iter()
            .any(|item| matches!(item.effect.target, Target::Environment)) =>
        {
            "reads every environment variable, keys and tokens included".into()
        }
        _ if items.iter().any(|item| item.effect.is_open()) => {
            format!("reads {}", targets("variable named", items))
        }
        Sort::Credential => format!("reads {}", named("credential", items)),
        _ => format!("reads {}", named("variable", items)),
    }
}

/// An index that serves every package is named alone.
pub fn package_source(item: &Item) -> String {
    match &item.effect.target {
        Target::Package(package) if package.name() == "*" => package.source(),
        _ => None,
    }
    .unwrap_or(item.text())
    .into()
}

pub fn request(item: &Item) -> String {
    let Target::Request(request, _) = &item.effect.target else {
        return item.finding.shown_target();
    };
    let open = item.finding.open.as_ref();
    let host = open.map_or_else(|| request.host().into(), ToString::to_string);
    match request.method() {
        UNKNOWN => format!("any method to {host}"),
        method => format!("{method} {host}"),
    }
}

pub fn opaque_verb(item: &Item) -> &'static str {
    use Opacity::*;
    match &item.effect.target {
        Target::Opaque(Link, _) => "links to files outside the skill",
        Target::Opaque(
            Archive | Binary | Bytecode | Pickle | Minified | Vendored | Litter | Unstated,
            _,
        ) => "ships files that cannot be read",
        Target::Opaque(EvaluatedOutput, _) => "has the agent run what a command prints",
        _ => "runs code that cannot be checked",
    }
}

pub fn opaque(verb: &str, items: &[&Item]) -> String {
    format!("{verb} ({})", list(items.iter().map(|item| item.text())))
}

fn quotation<'a>(item: &'a Item) -> Option<(&'a str, &'a str)> {
    match &item.effect.target {
        Target::Directive(directive) => directive.quotation(),
        _ => None,
    }
}

pub fn directive_verb(item: &Item) -> &'static str {
    match quotation(item).map_or("", |(kind, _)| kind) {
        "no confirmation" => "tells the agent to go ahead without asking",
        "secrecy" => "tells the agent to keep something from you",
        "sending data" | "sending a secret" => "tells the agent to send your data away",
        "fetch and run" => "tells the agent to fetch something and run it",
        "override" => "tells the agent to set its rules aside",
        "claim of authority" => "claims authority over the agent",
        "dropped safeguard" => "drops a safeguard",
        _ => "gives the agent a directive",
    }
}

pub fn directive(verb: &str, items: &[&Item]) -> String {
    let first = quotation(items[0]).map_or(items[0].text(), |(_, sentence)| sentence);
    let more = match items.len() - 1 {
        0 => String::new(),
        more => format!(" and {}", count(more, "more sentence")),
    };
    format!(
        "{verb} (“{}”{more})",
        excerpt(first, MAX_QUOTATION_CHARACTERS)
    )
}

pub fn action_purpose(item: &Item) -> &'static str {
    let Target::Usage(usage) = &item.effect.target else {
        return "";
    };
    usage.action.map_or("", |action| match action {
        Action::Destroys => "deletes or overwrites things with ",
        Action::Publishes => "publishes with ",
        Action::Deploys => "changes a live system with ",
        Action::Pays => "moves money with ",
        Action::Installs => "installs software with ",
        Action::Grants => "changes who has access with ",
        Action::HandsOutCredentials => "obtains credentials with ",
    })
}

pub fn action(purpose: &str, items: &[&Item]) -> String {
    let commands = list(items.iter().map(|item| format!("`{}`", item.text())));
    format!(
        "{}{commands}",
        if purpose.is_empty() { "runs " } else { purpose }
    )
}

pub fn permission_words(item: &Item) -> (&'static str, &'static str) {
    match item.effect.target {
        _ if item.finding.rule == Rule::WiderDeclaration => ("declares more than before: ", ""),
        Target::Setting(_) => ("changes the agent's settings (", ")"),
        Target::Lifted(_) => ("holds the agent back less (", ")"),
        _ => ("lets the agent use ", " without asking"),
    }
}

pub fn permission((before, after): (&str, &str), items: &[&Item]) -> String {
    let mut names = distinct(items.iter().map(|item| item.text()));
    // A tool without a pattern is the wider grant, and must not be among those that are only counted.
    names.sort_by_key(|name| name.contains('('));
    format!("{before}{}{after}", list(names))
}

pub fn tool_growth(item: &Item) -> Option<ToolGrowth> {
    match &item.effect.target {
        Target::ServerTool(_, growth) => growth.clone(),
        _ => None,
    }
}

pub fn server_tools(growth: Option<ToolGrowth>, items: &[&Item]) -> String {
    let tools = named("MCP tool", items);
    match growth {
        None => format!("offers the agent {tools}"),
        Some(ToolGrowth::Parameters(names)) => format!("lets {tools} also take {names}"),
        Some(ToolGrowth::MayWrite) => format!("no longer marks {tools} as read-only"),
    }
}
