//! Ranks a skill's whole reach, for when there is no old version to compare it with.

use crate::model::pattern::split_endpoint;
use crate::model::{Finding, Kind, Rule, Severity, names};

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
            // Sending a service its own key is how a key is used, unless the skill takes keys that are not its own.
            (Rule::SecretFlow, _) if finding.in_source => finding.severity = Severity::Medium,
            _ => {}
        }
        finding.blocking = finding.severity >= Severity::High;
    }
}
