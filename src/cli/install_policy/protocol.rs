//! OpenClaw's request to its install policy, and a reply within its limits.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::model::text::{count, excerpt, printable};
use crate::model::{self, Severity, Status};
use crate::review::Report;

const VERSION: u32 = 1;
/// These lengths are JavaScript's, in UTF-16 units.
const MAX_REASON: usize = 1000;
/// A warning whose notice is longer cannot be acknowledged.
const MAX_NOTICE: usize = 4000;
/// What OpenClaw adds to a notice, and to each finding in it.
const NOTICE_FRAME: usize = 600;
const FINDING_FRAME: usize = 40;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    pub target_name: String,
    pub source_path: PathBuf,
    #[serde(default)]
    pub origin: Origin,
    #[serde(default)]
    pub request: Action,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Origin {
    #[serde(rename = "type")]
    pub kind: Stage,
    registry: Option<String>,
    slug: Option<String>,
}

/// OpenClaw asks several times about one plugin.
#[derive(Default, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    Doctor,
    PluginNpm,
    PluginDependencyTree,
    #[default]
    #[serde(other)]
    Content,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Action {
    mode: String,
    requested_specifier: Option<String>,
}

impl Request {
    pub fn parse(input: &[u8]) -> Result<Self> {
        let document: serde_json::Value =
            serde_json::from_slice(input).context("the request on stdin is not JSON")?;
        let version = &document["protocolVersion"];
        ensure!(
            *version == VERSION,
            "the request has protocolVersion {version}, and only {VERSION} is known; update skillgate"
        );
        let request = Request::deserialize(document).context("the request is not OpenClaw's")?;
        ensure!(
            request.source_path.is_absolute(),
            "`sourcePath` is not an absolute path"
        );
        Ok(request)
    }

    pub fn is_update(&self) -> bool {
        self.request.mode == "update"
    }

    /// Where it was fetched from, as a rule under `[sources]` would name that.
    pub fn address(&self) -> Option<String> {
        if let (Some(registry), Some(slug)) = (&self.origin.registry, &self.origin.slug) {
            return Some(format!("{}/{slug}", registry.trim_end_matches('/')));
        }
        let typed = self.request.requested_specifier.as_deref()?;
        Some(
            typed
                .strip_prefix("git:")
                .filter(|rest| !rest.starts_with("//"))
                .unwrap_or(typed)
                .into(),
        )
    }
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Allow,
    /// The operator is asked.
    Warn,
    Block,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Reply {
    protocol_version: u32,
    decision: Decision,
    reason: String,
    findings: Vec<Finding>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Finding {
    rule_id: &'static str,
    message: String,
    severity: Level,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u32>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Warn,
    Critical,
}

fn length(text: &str) -> usize {
    text.encode_utf16().count()
}

fn cut(text: &str, limit: usize) -> String {
    let mut text = excerpt(text, limit);
    while length(&text) > limit {
        text.pop();
    }
    text
}

impl Finding {
    fn of_decision(report: &Report, decision: &model::Decision) -> Self {
        let worst = report.findings_of(decision).next();
        let place = worst.and_then(|it| it.evidence.iter().find(|it| it.file.is_some()));
        Finding {
            rule_id: worst.map_or("decision", |it| it.rule.id()),
            message: cut(&decision.title, 240),
            severity: if decision.severity >= Severity::High {
                Level::Critical
            } else {
                Level::Warn
            },
            file: place.and_then(|it| Some(cut(it.file.as_ref()?, 120))),
            line: place.and_then(|it| it.line),
        }
    }

    fn of_doubt(doubt: &str) -> Self {
        let message = cut(doubt, 240);
        Finding {
            rule_id: "inconclusive",
            message,
            severity: Level::Warn,
            file: None,
            line: None,
        }
    }

    fn shown_length(&self) -> usize {
        let file = self.file.as_deref().map_or(0, length);
        FINDING_FRAME + self.rule_id.len() + length(&self.message) + file
    }
}

impl Reply {
    pub fn new(decision: Decision, reason: &str) -> Self {
        Reply {
            protocol_version: VERSION,
            decision,
            reason: cut(reason, MAX_REASON),
            findings: Vec::new(),
        }
    }

    /// The worst findings that fit the notice about `name`. The reason counts the others, and says where they are.
    pub fn of_review(report: &Report, name: &str, out: &Path) -> Self {
        let denied = report.findings.iter().find(|it| it.is_denied());
        let (decision, summary) = match (denied, report.status) {
            (Some(it), _) => (
                Decision::Block,
                format!("The policy denies {}:{}.", it.effect, it.target),
            ),
            (None, Status::Pass) => (Decision::Allow, report.summary.clone()),
            (None, _) => (Decision::Warn, report.summary.clone()),
        };
        let decisions = report
            .decisions
            .iter()
            .map(|it| Finding::of_decision(report, it));
        let doubts = report.uncertainties.iter().map(|it| Finding::of_doubt(it));
        let mut room =
            (MAX_NOTICE - NOTICE_FRAME - MAX_REASON).saturating_sub(length(&printable(name)));
        let fits = |finding: &Finding| {
            room.checked_sub(finding.shown_length())
                .map(|left| room = left)
                .is_some()
        };
        let findings: Vec<_> = decisions.chain(doubts).take_while(fits).collect();
        let rest = match report.decisions.len() + report.uncertainties.len() - findings.len() {
            0 => String::new(),
            left_out => format!(" The report has {}.", count(left_out, "more finding")),
        };
        let reason = format!(
            "skillgate: {}{rest} See {}",
            cut(&summary, 400),
            out.join("report.html").display()
        );
        Reply {
            findings,
            ..Reply::new(decision, &reason)
        }
    }
}
