//! Tool plans: a fixed list of calls.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use skillgate_runner::{Ending, Tree};

use super::{MAX_CALLS, ToolCall, Tools};
use crate::exercise::trial::complaint;
use crate::exercise::{Trial, describe_ending};
use crate::model::text::excerpt;
use crate::{input, skill};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ToolPlan {
    pub calls: Vec<ToolCall>,
}

impl ToolPlan {
    pub fn parse(path: &Path, text: &str) -> Result<Self> {
        let plan: ToolPlan = input::parse_json(path, text)?;
        ensure!(
            (1..=MAX_CALLS).contains(&plan.calls.len()),
            "{}: `calls` must list 1 to {MAX_CALLS} calls",
            path.display()
        );
        for (number, call) in (1..).zip(&plan.calls) {
            call.check()
                .map_err(|problem| anyhow!("{}: call {number}: {problem}", path.display()))?;
        }
        Ok(plan)
    }
}

impl Tools<'_> {
    /// A plan that is missing or broken fails this version's task.
    pub fn follow_own_plan(mut self, file: &str) -> Result<(Trial, Tree)> {
        let text = skill::resolve_link("", file)
            .and_then(|path| self.bench.skill(self.version).text(&path));
        self.setting.is_skills_choice = true;
        match text
            .with_context(|| format!("it has no {file}"))
            .and_then(|text| ToolPlan::parse(Path::new(file), &text))
        {
            Ok(plan) => self.follow(&plan),
            Err(error) => {
                self.fail(format!(
                    "its tool plan is unusable: {}",
                    excerpt(&error.to_string(), 200)
                ));
                Ok(self.finish())
            }
        }
    }

    pub fn follow(mut self, plan: &ToolPlan) -> Result<(Trial, Tree)> {
        for call in &plan.calls {
            let outcome = self.call(call)?;
            if !matches!(outcome.ending, Ending::Exited(0) | Ending::Serving) && !call.may_fail {
                let said = Some(complaint(&outcome))
                    .filter(|said| !said.is_empty())
                    .map_or(String::new(), |said| format!(": {said}"));
                self.fail(format!(
                    "the call “{}” {}{said}",
                    excerpt(&call.name, 60),
                    describe_ending(outcome.ending)
                ));
            }
            if self.has_failed() {
                break;
            }
        }
        Ok(self.finish())
    }
}
