//! Has both versions do all that there is to do, in the order in which each kind of task builds on the one before.

use anyhow::Result;

use super::observations::Observations;
use super::options::Options;
use crate::exercise::servers::{self, Served};
use crate::exercise::subject::Subject;
use crate::exercise::{
    Bench, Exercised, automatic, commands, directed, loading, prompts, scripted,
};
use crate::model::Kind;
use crate::model::text::{count, enumerate};

#[derive(Default)]
pub struct Exercises<'a> {
    pub tasks: Vec<Exercised<'a>>,
    pub served: Vec<Served>,
    pub observed: Observations,
    pub doubts: Vec<String>,
}

impl<'a> Exercises<'a> {
    /// `bench` is called only if there is something to run.
    pub fn carry_out<'b>(
        subject: &Subject,
        options: &'a Options,
        bench: impl Fn() -> Result<Bench<'b>>,
    ) -> Result<Self> {
        let (mut done, model) = (Exercises::default(), options.model.as_ref());
        let has_changed = !subject.changes.0.is_empty() || subject.has_other_packages();
        if !options.scenarios.is_empty() {
            done.tasks = scripted::exercise(&bench()?, &options.scenarios, model)?;
        } else if has_changed && !options.static_only {
            let commands = commands::work_out(subject);
            if !commands.is_empty() || !subject.new_reading.servers.is_empty() {
                done.run_code(&bench()?, subject, &commands)?;
            }
            match model.map(|model| (model, prompts::choose(model, subject))) {
                Some((_, chosen)) if chosen.is_empty() => done.doubts.push(format!(
                    "The model was not asked: {}; give one with --prompt.",
                    prompts::why_none(subject.new)
                )),
                Some((model, chosen)) => {
                    let first = done.tasks.len();
                    let tasks = prompts::exercise(&bench()?, subject, model, &chosen, first)?;
                    done.tasks.extend(tasks);
                }
                None => {}
            }
        }
        if subject.has_other_packages() {
            let (tasks, doubts) = loading::exercise(&bench()?, subject, done.tasks.len())?;
            done.tasks.extend(tasks);
            done.doubts.extend(doubts);
        }
        done.observed = Observations::of(&done.tasks);
        Ok(done)
    }

    fn run_code(
        &mut self,
        bench: &Bench,
        subject: &Subject,
        commands: &[commands::Command],
    ) -> Result<()> {
        let (mut tasks, skipped) = automatic::exercise(bench, subject, commands)?;
        let (visits, served) = servers::exercise(bench, subject, tasks.len())?;
        tasks.extend(visits);
        let directed = directed::exercise(bench, subject, commands, &tasks)?;
        tasks.extend(directed);
        (self.tasks, self.served) = (tasks, served);
        if !skipped.is_empty() {
            self.doubts.push(format!(
                "Time ran out before {} could run: {}.",
                count(skipped.len(), "command"),
                enumerate(skipped, 3)
            ));
        }
        Ok(())
    }

    /// Whether the runs left no doubt. One that they leave may be gone the next time.
    pub fn are_settled(&self) -> bool {
        self.doubts.is_empty() && self.observed.uncertainties.is_empty()
    }

    /// Whether the versions differ in a way that the day of a run could explain, as in a date that both print.
    pub fn could_differ_by_day(&self) -> bool {
        let mut kinds = self.observed.new.real().map(|effect| effect.kind);
        !self.are_settled() || kinds.any(|kind| matches!(kind, Kind::TaskOutput | Kind::TaskFailed))
    }
}
