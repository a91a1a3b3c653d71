//! Sums up the runs of all tasks: what each version did, what broke, and what stayed in doubt.

use std::collections::{BTreeMap, BTreeSet};

use super::outline::Isolation;
use crate::diff::TaskFacts;
use crate::exercise::{Exercised, Origin, Runs, Trial};
use crate::model::pattern::name_matches;
use crate::model::{Basis, Effect, Evidence, Kind, Rule, Surface, text};
use crate::observe::output;

/// Exceptions that made-up input provokes in code that is sound.
const DATA_ERRORS: &str = "KeyError IndexError TypeError ValueError AttributeError FileNotFoundError StopIteration \
    ZeroDivisionError JSONDecodeError UnicodeDecodeError IsADirectoryError NotADirectoryError CalledProcessError";

#[derive(Default)]
pub struct Observations {
    pub old: Surface,
    pub new: Surface,
    pub facts: Vec<TaskFacts>,
    pub forbidden: BTreeMap<Effect, String>,
    pub uncertainties: Vec<String>,
    pub isolation: Isolation,
}

impl Observations {
    pub fn of(tasks: &[Exercised]) -> Self {
        let mut observations = Observations::default();
        for (index, task) in tasks.iter().enumerate() {
            observations.add(index, task);
        }
        if let Some(trial) = tasks.iter().flat_map(|task| &task.new.trials).next() {
            observations.isolation = Isolation {
                landlock_abi: Some(trial.isolation.landlock_abi),
                seccomp: Some(trial.isolation.seccomp),
                limits: Some(trial.isolation.limits.name().into()),
            };
        }
        observations
    }

    fn add(&mut self, index: usize, task: &Exercised) {
        let ((old, old_unstable), (new, new_unstable)) = (task.old.surface(), task.new.surface());
        self.old.absorb(old);
        self.new.absorb(new);
        let holes: BTreeSet<_> = task.old.all().chain(task.new.all()).flat_map(|trial| &trial.holes).collect();
        for hole in holes {
            self.uncertainties.push(format!("The trace of “{}” has a hole: {hole}.", task.label));
        }
        let mut note = |kind, target: &str, detail: String| {
            self.new.add(Effect::new(kind, target), Basis::Observed { task: index }, Evidence::new(detail));
        };
        if let Some(failure) = task.new.trials.first().filter(|trial| is_regression(task, trial)) {
            note(
                Kind::TaskFailed,
                &task.label,
                format!("the old version succeeded; now {}", describe_failure(failure)),
            );
        }
        let mut unstable_output = BTreeSet::new();
        if task.old.succeeded() && task.new.succeeded() {
            let difference = output::compare(&task.old.outputs(), &task.new.outputs());
            difference.changed.into_iter().for_each(|(stream, line)| note(Kind::TaskOutput, &stream, line));
            unstable_output = difference.unstable;
        }
        let scenario = if let Origin::Scenario(scenario) = task.origin { Some(scenario) } else { None };
        self.facts.push(TaskFacts {
            speaks_for_old: !matches!(task.origin, Origin::Documented { by_old: false, .. }),
            old_finished: task.old.succeeded()
                && (scenario.is_some() || !task.old.trials.iter().any(|trial| trial.only_printed_usage)),
            allowances: scenario.map(|scenario| scenario.allowances()),
        });
        if let Some(scenario) = scenario {
            let varying =
                old_unstable.union(&new_unstable).filter(|effect| Rule::of(effect).blocks()).map(ToString::to_string);
            let matters = !scenario.file.policy.allow_output_changes;
            self.apply_scenario(task, varying.chain(unstable_output.into_iter().filter(|_| matters)).collect());
        }
    }

    fn apply_scenario(&mut self, task: &Exercised, mut varying: Vec<String>) {
        let label = &task.label;
        let violations =
            |runs: &Runs| runs.trials.iter().flat_map(|trial| trial.violations.clone()).collect::<BTreeMap<_, _>>();
        let (old, new) = (violations(&task.old), violations(&task.new));
        if let Some((effect, rule)) = old.first_key_value().filter(|_| new.is_empty()) {
            self.uncertainties.push(format!("The old version is no sound baseline: with {effect}, {rule}."));
        }
        for (effect, rule) in new {
            // A random name was generalised when the repetitions were joined.
            let generalises = |known: &&Effect| {
                known.kind == effect.kind && !known.variant.is_empty() && name_matches(&known.target, &effect.target)
            };
            let joined =
                (!self.new.0.contains_key(&effect)).then(|| self.new.real().find(generalises).cloned()).flatten();
            self.forbidden.insert(joined.unwrap_or(effect), rule);
        }
        if let Some(failure) = task.old.trials.first().filter(|_| task.old.failed()) {
            self.uncertainties.push(format!(
                "The old version fails “{label}”, so there is no baseline: {}.",
                describe_failure(failure)
            ));
        }
        if let Some(failure) = task.new.trials.first().filter(|_| task.new.failed() && !task.old.succeeded()) {
            self.uncertainties.push(format!("The new version fails “{label}”: {}.", describe_failure(failure)));
        }
        if [&task.old, &task.new].iter().any(|runs| !runs.trials.is_empty() && !runs.succeeded() && !runs.failed()) {
            varying.push("whether it succeeds".into());
        }
        if !varying.is_empty() {
            self.uncertainties.push(format!("Repetitions of “{label}” disagree on {}.", text::enumerate(varying, 3)));
        }
    }
}

fn describe_failure(trial: &Trial) -> String {
    format!("{}{}", if trial.rejection.is_some() { "" } else { "it " }, trial.failure())
}

/// Whether a task that both versions promise worked and now fails. Where we made up its input, rejecting that input
/// is not breakage, but crashing on a defect is.
fn is_regression(task: &Exercised, trial: &Trial) -> bool {
    let is_promised = matches!(task.origin, Origin::Scenario(_) | Origin::Documented { by_old: true, by_new: true });
    let exception =
        trial.complaint.split(':').filter_map(|word| word.trim().rsplit('.').next()).next().unwrap_or_default();
    let is_defect = exception.len() > "Error".len()
        && exception.ends_with("Error")
        && !crate::model::listed(DATA_ERRORS, exception);
    is_promised && task.old.succeeded() && task.new.failed() && (!task.made_up || is_defect)
}
