//! The report as SARIF 2.1.0, within the rules of GitHub's code scanning: one run, and a location for every result.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_sarif::sarif::{
    self, ArtifactLocation, Invocation, Location, Notification, PhysicalLocation, PropertyBag,
    Region, ReportingDescriptor, ResultLevel, Run, Sarif, ToolComponent,
};

use super::lines::describe_account;
use crate::model::text::{excerpt, printable};
use crate::model::{Finding, Rule, Severity, short_hash};
use crate::review::Report;

/// GitHub keeps this many.
const MAX_RESULTS: usize = 5_000;
const UNSAFE_IN_URI: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

pub fn render(report: &Report) -> Sarif {
    let findings: Vec<_> = report
        .findings
        .iter()
        .filter(|finding| finding.severity > Severity::Info)
        .take(MAX_RESULTS)
        .collect();
    let mut severities = BTreeMap::new();
    for finding in &findings {
        let worst = severities.entry(finding.rule).or_insert(finding.severity);
        *worst = finding.severity.max(*worst);
    }
    let driver = ToolComponent::builder()
        .name("skillgate")
        .semantic_version(report.version.clone())
        .rules(severities.into_iter().map(descriptor).collect::<Vec<_>>())
        .build();
    let notice = |sentence: &str, level: &str| {
        Notification::builder()
            .message(&plain(sentence))
            .level(level)
            .build()
    };
    let mut notices: Vec<_> = report
        .uncertainties
        .iter()
        .map(|doubt| notice(doubt, "warning"))
        .collect();
    notices.extend(describe_account(&report.changes).map(|account| notice(&account, "note")));
    let invocation = Invocation::builder()
        .execution_successful(true)
        .tool_execution_notifications(notices)
        .build();
    let mut repeats = BTreeMap::new();
    let results: Vec<_> = findings
        .iter()
        .map(|finding| result(report, finding, &mut repeats))
        .collect();
    let run = Run::builder()
        .tool(driver)
        .invocations(vec![invocation])
        .results(results)
        .build();
    Sarif::builder()
        .schema(sarif::SCHEMA_URL)
        .version(sarif::Version::V2_1_0.to_string())
        .runs(vec![run])
        .build()
}

fn descriptor((rule, severity): (Rule, Severity)) -> ReportingDescriptor {
    let score = ["0.1", "3.0", "5.5", "8.0", "9.5"][severity as usize];
    let properties = PropertyBag::builder()
        .tags(vec!["security".to_owned()])
        .additional_properties(BTreeMap::from([(
            "security-severity".to_owned(),
            score.into(),
        )]))
        .build();
    let help = format!(
        "{} Read the evidence, then approve the finding or reject this version of the skill.",
        rule.meaning()
    );
    ReportingDescriptor::builder()
        .id(rule.id())
        .name(rule.id())
        .short_description(&rule.meaning().to_owned())
        .full_description(&rule.meaning().to_owned())
        .help(&help)
        .properties(properties)
        .build()
}

fn result(
    report: &Report,
    finding: &Finding,
    repeats: &mut BTreeMap<String, u32>,
) -> sarif::Result {
    let skill = report
        .skills
        .iter()
        .find(|skill| skill.name == finding.skill);
    let place = finding
        .evidence
        .iter()
        .find_map(|evidence| Some((evidence.file.as_deref()?, evidence.line.unwrap_or(1))));
    let (file, line) = place.unwrap_or((skill.map_or("SKILL.md", |skill| &skill.main_file), 1));
    let path = format!("{}/{file}", skill.map_or("", |skill| &skill.path));
    let uri = utf8_percent_encode(path.trim_start_matches('/'), UNSAFE_IN_URI).to_string();
    let region = Region::builder()
        .start_line(line)
        .end_line(line)
        .start_column(1)
        .build();
    let physical = PhysicalLocation::builder()
        .artifact_location(ArtifactLocation::builder().uri(uri).build())
        .region(region)
        .build();
    // Not the finding's id, which changes with every edit of the skill: an alert should keep its history.
    let identity = short_hash(format!(
        "{}\0{}\0{}",
        finding.skill, finding.effect, finding.target
    ));
    let repeat = repeats
        .entry(identity.clone())
        .and_modify(|count| *count += 1)
        .or_insert(1);
    let level = match (finding.blocking, finding.severity) {
        (true, _) => ResultLevel::Error,
        (false, Severity::Medium) => ResultLevel::Warning,
        (false, _) => ResultLevel::Note,
    };
    let (target, provenance) = (excerpt(&finding.shown_target(), 300), finding.provenance());
    let message = format!(
        "{} {} {target} ({provenance}; finding {}).",
        finding.skill,
        finding.verb(),
        finding.id
    );
    sarif::Result::builder()
        .rule_id(finding.rule.id())
        .level(level)
        .message(&plain(&message))
        .locations(vec![
            Location::builder().physical_location(physical).build(),
        ])
        .partial_fingerprints(BTreeMap::from([(
            "primaryLocationLineHash".to_owned(),
            format!("{identity}:{repeat}"),
        )]))
        .build()
}

/// In a SARIF message, square brackets make a link and braces a placeholder.
fn plain(text: &str) -> String {
    printable(text)
        .replace('\\', "\\\\")
        .replace('[', "\\[")
        .replace(']', "\\]")
        .replace('{', "{{")
        .replace('}', "}}")
}
