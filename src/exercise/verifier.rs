//! Has a scenario's verifier judge the workspaces that the task leaves.

use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use skillgate_runner::{Ending, Tree, Writable};

use super::trial::{complaint, describe_ending};
use super::{Bench, Trial, Version};
use crate::observe::Setting;

/// For one task of one version. Repetitions mostly leave the same files, and those are judged once.
#[derive(Default)]
pub struct Verifier {
    /// Each workspace, with why it was rejected.
    judged: Mutex<Vec<(Tree, Option<String>)>>,
}

impl Verifier {
    /// `setting` has the verifier's command and the workspace that `trial` left.
    pub fn judge(
        &self,
        bench: &Bench,
        (version, task): (Version, usize),
        mut setting: Setting,
        trial: &mut Trial,
    ) -> Result<()> {
        let mut judged = self.judged.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, rejection)) = judged.iter().find(|(it, _)| *it == setting.workspace) {
            trial.rejection.clone_from(rejection);
            return Ok(());
        }
        setting.writable = Writable::Only(Vec::new());
        let (verdict, record) = bench.run("verifier", version, task, &setting, None)?;
        trial.records.push(record);
        trial.rejection = (verdict.ending != Ending::Exited(0)).then(|| {
            let ending = describe_ending(verdict.ending);
            format!("the verifier {ending}: {}", complaint(&verdict))
        });
        judged.push((setting.workspace, trial.rejection.clone()));
        Ok(())
    }
}
