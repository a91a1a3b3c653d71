//! Ranks a skill's whole reach, for when there is no old version to compare it with.

use crate::model::pattern::split_endpoint;
use crate::model::{Finding, Kind, Rule, Severity, names};
use crate::observe;

/// Only high and critical findings go on blocking.
pub fn rank(findings: &mut [Finding]) {
    let leads_out = |finding: &&Finding| {
        finding.effect == Kind::NetEgress && finding.blocking && !names::is_loopback(split_endpoint(&finding.target).0)
    };
    let way_out = findings.iter().find(leads_out).map(|finding| finding.target.clone());
    for finding in findings.iter_mut().filter(|finding| finding.blocking) {
        match (finding.rule, &way_out) {
            (Rule::SecretRead | Rule::HistoryRead, Some(host)) => {
                finding.severity = Severity::Critical;
                finding.remark = Some(format!(
                    "the skill also has a way out, to {}",
                    if host == "?" { "any host that it is given" } else { host }
                ));
            }
            // Sending a service a key of its own is how a key is used.
            (Rule::SecretFlow, _) if is_own_key(&finding.target) => finding.severity = Severity::Medium,
            _ => {}
        }
        finding.blocking = finding.severity >= Severity::High;
    }
}

/// Whether a flow takes a variable to its own service, to a program, or to a host that we gave it.
fn is_own_key(flow: &str) -> bool {
    let Some((source, sink)) = flow.split_once(" -> ").filter(|(source, _)| !source.contains('/')) else {
        return false;
    };
    names::is_own_key(source, sink) || sink.starts_with("arguments of ") || observe::is_made_up(sink)
}
