//! Ranks a skill's whole reach, for when there is no old version to compare it with.

use crate::model::matching::split_endpoint;
use crate::model::{Finding, Flow, Kind, Reason, Rule, Severity, UNKNOWN, names};
use crate::observe;

/// Only high and critical findings go on blocking.
pub fn rank(findings: &mut [Finding]) {
    let leads_out = |finding: &&Finding| {
        finding.effect == Kind::NetEgress
            && finding.blocking
            && !names::is_loopback(split_endpoint(&finding.target).0)
    };
    let way_out = findings
        .iter()
        .find(leads_out)
        .map(|finding| finding.target.clone());
    for finding in findings.iter_mut().filter(|finding| finding.blocking) {
        match (finding.rule, &way_out) {
            (Rule::SecretRead | Rule::HistoryRead, Some(host)) => {
                finding.severity = Severity::Critical;
                finding.explain(Reason::HasWayOut(
                    Some(host.clone()).filter(|host| host != UNKNOWN),
                ));
            }
            (Rule::SecretFlow, _) if finding.flow().is_some_and(is_ordinary_use) => {
                finding.severity = Severity::Medium
            }
            _ => {}
        }
        finding.blocking = finding.severity >= Severity::High;
    }
}

/// Whether a flow takes a variable to a program, or to a host that we gave it.
fn is_ordinary_use(flow: &Flow) -> bool {
    let (source, sink) = (flow.source(), flow.sink());
    !source.contains('/') && (flow.ends_in_program() || observe::is_made_up(sink))
}
