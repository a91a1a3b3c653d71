//! Finds the rules that can match nothing, since whoever wrote one believes that it holds.

use std::collections::BTreeSet;

use skillgate_catalogue::places::PLACES;

use super::Policy;
use super::deny::{DenyRule, beneath_home};
use crate::model::matching::{name_matches, split_endpoint};
use crate::model::{Kind, Pattern, Target, UNKNOWN, place};
use crate::skill::Skill;

const METHODS: [&str; 9] = [
    "GET", "HEAD", "OPTIONS", "POST", "PUT", "PATCH", "DELETE", "CONNECT", "TRACE",
];
const HOMES: [&str; 3] = ["/home/*", "/Users/*", "/root"];

impl Policy {
    /// One sentence for each rule that can match nothing, or not what it seems to.
    pub fn idle_rules(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        let mut warn = |list: &str, rule: &Pattern, flaw: Option<&str>| {
            let sentence = |flaw| format!("The policy's {list} rule `{rule}` {flaw}.");
            warnings.extend(flaw.map(sentence));
        };
        let tables = || self.skills.values();
        for rule in self.deny.iter().chain(tables().flat_map(|it| &it.deny)) {
            warn("deny", &rule.written, flaw_of_denial(rule));
        }
        let allowed = self.allow.iter().chain(&self.guard.allow);
        for rule in allowed.chain(tables().flat_map(|it| &it.allow)) {
            warn("allow", rule, flaw(rule).or_else(|| spelled_home(rule)));
        }
        for rule in self.guard.limits.keys() {
            warn("limits", rule, flaw(rule).or_else(|| spelled_home(rule)));
        }
        warnings
    }

    /// A warning if `allow` rules stand under a name that only the header of `skill` has.
    pub fn idle_allowances(&self, skill: &Skill) -> Option<String> {
        let header = skill.header();
        let name = header.string("name").filter(|name| *name != skill.name)?;
        (!self.skills.get(name)?.allow.is_empty()).then(|| {
            format!(
                "The policy's allow rules under [skills.{name}] do not apply, since a skill writes its own header; put them under [skills.{}].",
                skill.name
            )
        })
    }

    /// One for each table under `[skills]` whose name is not among the names of the skills at hand.
    pub fn idle_tables(&self, known: &BTreeSet<String>) -> Vec<String> {
        let idle = self.skills.keys().filter(|name| !known.contains(*name));
        idle.map(|name| {
            format!(
                "The policy's rules under [skills.{name}] apply to nothing here: no skill that is reviewed, pinned or installed has that name."
            )
        })
        .collect()
    }
}

fn flaw_of_denial(rule: &DenyRule) -> Option<&'static str> {
    let is_rooted = |it: &Pattern| it.0.text().starts_with(['~', '.']);
    match flaw(&rule.written) {
        None if !rule.written.0.kind.is_path() || rule.spellings().any(is_rooted) => None,
        None => spelled_home(&rule.written).or_else(|| unrecorded_path(&rule.written)),
        flaw => flaw,
    }
}

fn spelled_home(Pattern(effect): &Pattern) -> Option<&'static str> {
    let own = std::env::home_dir().unwrap_or_default();
    let is_in = |home: &&str| match effect.text().strip_prefix(home.trim_end_matches('*')) {
        Some(rest) => home.ends_with('*') || rest.is_empty() || rest.starts_with('/'),
        None => false,
    };
    let is_spelled =
        HOMES.iter().any(is_in) || beneath_home(effect.text(), &own.to_string_lossy()).is_some();
    (effect.kind.is_path() && is_spelled)
        .then_some("spells out a home folder, and so does not match `~`; start it with `~/`")
}

fn unrecorded_path(rule: &Pattern) -> Option<&'static str> {
    let Pattern(effect) = rule;
    let holds_secret = PLACES
        .secrets
        .places
        .any(|it| rule.includes(effect.kind, it));
    (place::is_uninteresting(effect.text(), effect.kind == Kind::FsWrite) && !holds_secret)
        .then_some(
            "can match nothing in a review, which leaves out temporary files and the system's own",
        )
}

fn flaw(Pattern(effect): &Pattern) -> Option<&'static str> {
    let text = effect.text();
    if text == UNKNOWN {
        return Some("can match nothing; only `*` matches a target that is left open");
    }
    let is_name = effect.kind.is_path()
        || matches!(
            effect.kind,
            Kind::NetEgress | Kind::NetListen | Kind::EnvRead | Kind::ProcExec
        );
    let has_class =
        effect.kind != Kind::NetEgress && effect.kind != Kind::NetListen && text.contains('[');
    if is_name && (text.contains(['$', '{', '?', '|', '\\']) || has_class) {
        return Some(
            "is taken letter for letter; `*` is the only wildcard, and no variable is expanded",
        );
    }
    match &effect.target {
        Target::Host(endpoint) => flaw_of_host(endpoint),
        Target::Request(request, _) => {
            let method = request.method().to_uppercase();
            let is_known = METHODS.iter().any(|known| name_matches(&method, known));
            match is_known {
                true => flaw_of_host(request.host()),
                false => Some("names no usual method of HTTP"),
            }
        }
        Target::Program(name) if name.contains(' ') => {
            Some("can match nothing; a program with its subcommand is a `proc.action`")
        }
        Target::Variable(name) if name.contains([' ', '=', ',']) => {
            Some("can match nothing; name one variable, with no value")
        }
        Target::Flow(flow) if flow.sink().is_empty() && !text.contains('*') => {
            Some("can match nothing; write `SOURCE -> SINK`, with `*` for any sink")
        }
        _ => None,
    }
}

fn flaw_of_host(endpoint: &str) -> Option<&'static str> {
    if endpoint.starts_with("unix:") {
        return None;
    }
    let (host, port) = split_endpoint(endpoint);
    if host.starts_with('.') || host.starts_with("**.") {
        Some("does not match every name in that domain; start it with `*.`")
    } else if host.contains([' ', ',', '@']) {
        Some("can match nothing; name one host")
    } else if port.is_some_and(|port| port != "*" && port.parse::<u16>().is_err()) {
        Some("can match nothing; a port is a number or `*`")
    } else {
        None
    }
}
