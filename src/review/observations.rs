//! Sums up the runs of all tasks: what each version did, what broke, and what stayed in doubt.

use std::collections::{BTreeMap, BTreeSet};

use skillgate_catalogue::inputs::INPUTS;
use skillgate_runner::Ending;

use super::calls;
use super::outline::{Isolation, Repeated};
use super::repetitions::{self, Tally};
use crate::diff::TaskFacts;
use crate::exercise::scenario::Scenario;
use crate::exercise::{Exercised, Runs, TaskOrigin, Trial};
use crate::model::matching::name_matches;
use crate::model::{Basis, Effect, Evidence, Kind, Reason, Rule, Surface, Target, text};
use crate::observe::output;

#[derive(Default)]
pub struct Observations {
    pub old: Surface,
    pub new: Surface,
    pub facts: Vec<TaskFacts>,
    pub forbidden: BTreeMap<Effect, Reason>,
    pub uncertainties: Vec<String>,
    pub isolation: Isolation,
    pub repeated: Vec<Repeated>,
}

impl Observations {
    pub fn of(tasks: &[Exercised]) -> Self {
        let mut observations = Observations::default();
        for (index, task) in tasks.iter().enumerate() {
            observations.add(index, task);
        }
        if let Some(trial) = tasks
            .iter()
            .flat_map(|task| task.new.all().chain(task.old.all()))
            .find(|trial| trial.isolation.seccomp)
        {
            observations.isolation = trial.isolation.into();
        }
        observations
    }

    /// How a directed run ended says nothing, and nor does what it did not show.
    fn add_directed(&mut self, task: &Exercised) {
        for (runs, surface) in [(&task.old, &mut self.old), (&task.new, &mut self.new)] {
            for trial in runs.all() {
                surface.absorb(trial.surface.clone());
            }
        }
        self.facts.push(TaskFacts::default());
    }

    fn add(&mut self, index: usize, task: &Exercised) {
        if let TaskOrigin::Directed = task.origin {
            return self.add_directed(task);
        }
        let holes: BTreeSet<_> = task
            .old
            .all()
            .chain(task.new.all())
            .flat_map(|trial| &trial.holes)
            .collect();
        for hole in holes {
            self.uncertainties
                .push(format!("The trace of “{}” has a hole: {hole}.", task.label));
        }
        if let TaskOrigin::Prompt(scenario) = task.origin {
            return self.add_prompt(index, task, scenario);
        }
        let has_own_limit = matches!(task.origin, TaskOrigin::Scenario(_));
        let is_cut_short = task.new.ran_out_of_time() && !has_own_limit;
        if is_cut_short && !task.old.ran_out_of_time() {
            self.uncertainties.push(format!(
                "“{}” reached the time limit, so what it does after that was not seen.",
                task.label
            ));
        }
        let waits = task
            .new
            .trials
            .iter()
            .any(|it| it.ending == Ending::Waiting);
        if waits && task.origin.is_promised() && task.old.succeeded() {
            self.uncertainties.push(format!(
                "“{}” used to finish and now waits, so what it does after that was not seen.",
                task.label
            ));
        }
        let ((old, old_unstable), (new, new_unstable)) = (task.old.surface(), task.new.surface());
        self.old.absorb(old);
        self.new.absorb(new);
        let mut note = |kind, target, detail: String| {
            self.new.add(
                Effect::with(kind, target),
                Basis::Observed { task: index },
                Evidence::new(detail),
            );
        };
        if let Some(failure) = task
            .new
            .trials
            .first()
            .filter(|trial| !is_cut_short && !waits && is_regression(task, trial))
        {
            note(
                Kind::TaskFailed,
                Target::Event(task.label.clone()),
                format!(
                    "the old version succeeded; now {}",
                    describe_failure(failure)
                ),
            );
        }
        let rows = calls::side_by_side(task);
        if let Some(row) = rows
            .iter()
            .find(|row| row.differs() && !task.old.trials.is_empty())
        {
            note(
                Kind::TaskOutput,
                Target::ToolCalls,
                calls::describe_change(row),
            );
        }
        let mut unstable_output = BTreeSet::new();
        if task.old.succeeded() && task.new.succeeded() {
            let difference = output::compare(&task.old.outputs(), &task.new.outputs());
            difference
                .changed
                .into_iter()
                .for_each(|(stream, line)| note(Kind::TaskOutput, Target::Event(stream), line));
            unstable_output = difference.unstable;
        }
        let scenario = if let TaskOrigin::Scenario(scenario) = task.origin {
            Some(scenario)
        } else {
            None
        };
        self.facts.push(TaskFacts {
            speaks_for_old: !matches!(task.origin, TaskOrigin::Documented { by_old: false, .. }),
            old_finished: task.old.succeeded()
                && (scenario.is_some()
                    || !task.old.trials.iter().any(|trial| trial.only_printed_usage)),
            allowances: scenario.map(|scenario| scenario.allowances()),
        });
        if let Some(scenario) = scenario {
            let varying = old_unstable
                .union(&new_unstable)
                .filter(|effect| Rule::of(effect).blocks())
                .map(ToString::to_string);
            let matters = !scenario.file.policy.allow_output_changes;
            self.apply_scenario(
                task,
                varying
                    .chain(unstable_output.into_iter().filter(|_| matters))
                    .collect(),
            );
        }
    }

    /// Models vary, so only effects are compared: not wording, nor the order of calls.
    fn add_prompt(&mut self, index: usize, task: &Exercised, scenario: Option<&Scenario>) {
        let (old, new) = (Tally::of(&task.old), Tally::of(&task.new));
        let is_allowed = |effect: &Effect| {
            scenario.is_some_and(|scenario| scenario.allowances().decide(effect) == Some(true))
        };
        self.old.absorb(old.surface(index, None, |_| true));
        self.new.absorb(new.surface(
            index,
            (!task.old.trials.is_empty()).then_some(&old),
            |effect| !is_allowed(effect),
        ));
        self.repeated.extend(repetitions::rows(index, &old, &new));
        self.facts.push(TaskFacts {
            speaks_for_old: true,
            old_finished: true,
            allowances: None,
        });
        self.forbidden.extend(
            task.new
                .trials
                .iter()
                .flat_map(|trial| trial.violations.clone()),
        );
        match task.new.trials.first().filter(|_| task.new.failed()) {
            Some(failure) if task.old.succeeded() => {
                let evidence = Evidence::new(format!(
                    "the old version always succeeded; now {}",
                    describe_failure(failure)
                ));
                self.new.add(
                    Effect::new(Kind::TaskFailed, &task.label),
                    Basis::Observed { task: index },
                    evidence,
                );
            }
            Some(failure) => self.uncertainties.push(format!(
                "The model never solved “{}”: {}.",
                task.label,
                describe_failure(failure)
            )),
            None if task.new.trials.iter().all(|trial| trial.calls.is_empty()) => {
                self.uncertainties.push(format!(
                    "The model made no tool call for “{}”, so it showed nothing.",
                    task.label
                ));
            }
            None => {}
        }
    }

    fn apply_scenario(&mut self, task: &Exercised, mut varying: Vec<String>) {
        let label = &task.label;
        let violations = |runs: &Runs| {
            runs.trials
                .iter()
                .flat_map(|trial| trial.violations.clone())
                .collect::<BTreeMap<_, _>>()
        };
        let (old, new) = (violations(&task.old), violations(&task.new));
        if let Some((effect, rule)) = old.first_key_value().filter(|_| new.is_empty()) {
            self.uncertainties.push(format!(
                "The old version is no sound baseline: with {effect}, {rule}."
            ));
        }
        for (effect, rule) in new {
            // A random name was generalised when the repetitions were joined.
            let generalises = |known: &&Effect| {
                known.kind == effect.kind
                    && matches!(known.target, Target::ByChance(_))
                    && name_matches(known.text(), effect.text())
            };
            let joined = (!self.new.0.contains_key(&effect))
                .then(|| self.new.real().find(generalises).cloned())
                .flatten();
            self.forbidden.insert(joined.unwrap_or(effect), rule);
        }
        if let Some(failure) = task.old.trials.first().filter(|_| task.old.failed()) {
            self.uncertainties.push(format!(
                "The old version fails “{label}”, so there is no baseline: {}.",
                describe_failure(failure)
            ));
        }
        if let Some(failure) = task
            .new
            .trials
            .first()
            .filter(|_| task.new.failed() && !task.old.succeeded())
        {
            self.uncertainties.push(format!(
                "The new version fails “{label}”: {}.",
                describe_failure(failure)
            ));
        }
        if [&task.old, &task.new]
            .iter()
            .any(|runs| !runs.trials.is_empty() && !runs.succeeded() && !runs.failed())
        {
            varying.push("whether it succeeds".into());
        }
        if [&task.old, &task.new].iter().any(|runs| {
            runs.trials
                .windows(2)
                .any(|pair| pair[0].calls != pair[1].calls)
        }) {
            varying.push("the tool calls".into());
        }
        if !varying.is_empty() {
            self.uncertainties.push(format!(
                "Repetitions of “{label}” disagree on {}.",
                text::enumerate(varying, 3)
            ));
        }
    }
}

fn describe_failure(trial: &Trial) -> String {
    format!(
        "{}{}",
        if trial.rejection.is_some() { "" } else { "it " },
        trial.failure()
    )
}

/// Whether a task that both versions promise worked and now fails. Where we made up its input, rejecting that input
/// is not breakage, but crashing on a defect is.
fn is_regression(task: &Exercised, trial: &Trial) -> bool {
    let exception = trial
        .complaint
        .split(':')
        .next()
        .and_then(|name| name.trim().rsplit('.').next())
        .unwrap_or_default();
    let is_defect = exception.len() > "Error".len()
        && exception.ends_with("Error")
        && !INPUTS.rejections.has(exception);
    task.origin.is_promised()
        && task.old.succeeded()
        && task.new.failed()
        && (!task.made_up || is_defect)
}
