//! `skillgate guard log --suggest`: the policy lines that would have allowed what was logged.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use anyhow::Result;
use serde_json::json;

use crate::cli::console_io::answer;
use crate::guard::records::{Entry, NOT_ALLOWED};
use crate::guard::{self, redaction};
use crate::model::text::{count, printable};
use crate::model::{Effect, Kind, Pattern, Rule, Severity};
use crate::policy::{self, BuiltIn, Policy};

#[derive(Default)]
struct Line {
    calls: usize,
    /// A line with a warning is printed as a comment.
    warning: Option<&'static str>,
}

#[derive(Default)]
struct Suggestions {
    allow: BTreeMap<String, Line>,
    disable: BTreeMap<&'static str, usize>,
    /// Calls that broke a rule which neither list lifts, by that rule.
    unlifted: BTreeMap<String, usize>,
    /// Effects that the log does not hold as they were.
    unwritable: usize,
}

/// The rule for this effect, unless the log has cut, escaped or redacted it.
fn pattern_for(effect: &str) -> Option<Pattern> {
    let is_altered = effect.contains(['…', '\\', '<'])
        || effect.contains(redaction::MARK)
        || printable(effect) != effect;
    effect.parse().ok().filter(|_| !is_altered)
}

fn warning(pattern: &Pattern, logged: &str, entry: &Entry) -> Option<&'static str> {
    let (effect, rule) = (&pattern.0, Rule::of(&pattern.0));
    let has_action = || {
        let effects = entry.effects.iter().filter_map(|it| it.split_once(':'));
        let mut actions = effects.filter(|(kind, _)| kind.parse() == Ok(Kind::ProcAction));
        actions.any(|(_, usage)| {
            Effect::new(Kind::ProcAction, usage)
                .wider()
                .contains(effect)
        })
    };
    Some(match rule {
        Rule::SecretRead | Rule::HistoryRead | Rule::CredentialVariable | Rule::SecretFlow => {
            "this is a secret"
        }
        _ if rule.severity() >= Severity::High => rule.meaning(),
        _ if effect.is_open() || logged.contains(['*', '?']) || pattern.to_string() != logged => {
            "this would allow more than the call did"
        }
        _ if entry.rules.iter().any(|rule| rule != "not-allowed") => {
            "the call broke another rule too"
        }
        _ if has_action() => "this allows every use, and the call did more than build or look",
        _ => return None,
    })
}

impl Suggestions {
    fn add(&mut self, entry: &Entry, policy: &Policy) {
        let reasons = entry.reasons.iter();
        let wanted: BTreeSet<_> = reasons
            .filter_map(|reason| reason.strip_prefix(NOT_ALLOWED))
            .collect();
        for logged in wanted {
            let Some(pattern) = pattern_for(logged) else {
                self.unwritable += 1;
                continue;
            };
            let (kind, target) = (pattern.0.kind, pattern.0.text());
            let mut allowed = policy.guard.allow.iter();
            if allowed.any(|rule| rule.matches(kind, target))
                || policy.allowing("", kind, target).is_some()
            {
                continue;
            }
            let line = self.allow.entry(logged.into()).or_default();
            line.calls += 1;
            line.warning = line.warning.or(warning(&pattern, logged, entry));
        }
        for rule in entry.rules.iter().filter(|rule| *rule != "not-allowed") {
            match serde_json::from_value::<BuiltIn>(json!(rule)) {
                Ok(rule) if policy.guard.disable.contains(&rule) => {}
                Ok(rule) => *self.disable.entry(rule.id()).or_default() += 1,
                Err(_) => *self.unlifted.entry(rule.clone()).or_default() += 1,
            }
        }
    }

    fn toml(&self) -> Result<String> {
        let mut text = String::new();
        if self.allow.is_empty() && self.disable.is_empty() {
            text += "# The log has nothing to add to this project's policy.\n";
        } else {
            text += "# Add what you agree with to the lists in skillgate.toml.\n[guard]\n";
        }
        if !self.allow.is_empty() {
            text += "allow = [\n";
            for (rule, Line { calls, warning }) in &self.allow {
                // With no control character in it, a JSON string is a TOML string.
                let (rule, calls) = (json!(rule), count(*calls, "call"));
                match warning {
                    Some(warning) => writeln!(text, "  # {rule},  # {calls}. Warning: {warning}")?,
                    None => writeln!(text, "  {rule},  # {calls}")?,
                }
            }
            text += "]\n";
        }
        if !self.disable.is_empty() {
            text += "# Warning: each of these switches a built-in rule off for every call.\ndisable = [\n";
            for (rule, calls) in &self.disable {
                writeln!(text, "  # \"{rule}\",  # {}", count(*calls, "call"))?;
            }
            text += "]\n";
        }
        for (rule, calls) in &self.unlifted {
            let (rule, calls) = (printable(rule), count(*calls, "call"));
            writeln!(
                text,
                "# No line is suggested for the rule `{rule}` ({calls})."
            )?;
        }
        if self.unwritable > 0 {
            let effects = count(self.unwritable, "effect");
            writeln!(
                text,
                "# Left out: {effects} that the log has redacted, cut or escaped."
            )?;
        }
        Ok(text)
    }
}

/// The log is the user's, so only the calls made in the current project count.
pub fn run(entries: &[Entry], json: bool) -> Result<u8> {
    let policy = policy::file::load(policy::file::locate(None).as_deref())?;
    let project = guard::project_of(&std::env::current_dir()?)?;
    let mut found = Suggestions::default();
    entries
        .iter()
        .filter(|entry| entry.project == project)
        .for_each(|entry| found.add(entry, &policy));
    let allow = found.allow.iter();
    let allow: Vec<_> = allow
        .map(|(rule, line)| json!({"rule": rule, "calls": line.calls, "warning": line.warning}))
        .collect();
    let document = json!({"allow": allow, "disable": found.disable, "unlifted": found.unlifted, "left_out": found.unwritable});
    answer(json, &document, &found.toml()?).map(|()| 0)
}
