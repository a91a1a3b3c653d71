//! Adds to each finding what the reading knows about the places where it was seen.

use crate::model::text::excerpt;
use crate::model::{Finding, OpenTarget, Rule, ValueSource};
use crate::surface::Reading;

const MAX_EXPRESSION_CHARACTERS: usize = 60;

pub fn describe(findings: &mut [Finding], old: &Reading, new: &Reading) {
    for finding in findings {
        let reading = if finding.rule == Rule::Dropped {
            old
        } else {
            new
        };
        finding.open = open_target(finding, reading);
        for evidence in &mut finding.evidence {
            let outline = evidence
                .file
                .as_ref()
                .and_then(|file| reading.outlines.get(file));
            evidence.function = outline
                .zip(evidence.line)
                .and_then(|(outline, line)| outline.definition_at(line));
        }
    }
}

fn open_target(finding: &Finding, reading: &Reading) -> Option<OpenTarget> {
    let effect = finding.to_effect();
    let source = match effect.target.open()?.source.clone() {
        // To the reader, a placeholder in the instructions is an argument.
        ValueSource::CommandLine if finding.evidence.first()?.is_in_document() => {
            ValueSource::Agent
        }
        source => source,
    };
    let expression = match &source {
        ValueSource::Settings(usage) => usage,
        _ => {
            let line = finding.evidence.first().map(|evidence| &evidence.detail);
            reading.expressions.get(&effect).or(line)?
        }
    };
    Some(OpenTarget {
        expression: excerpt(expression, MAX_EXPRESSION_CHARACTERS),
        source,
    })
}
