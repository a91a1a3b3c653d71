//! Goes through one run, and says who did what.

use nix::errno::Errno;
use skillgate_runner::{Access, Action, Event, Outcome};

use crate::model::matching::is_within;
use crate::model::{Basis, Effect, Evidence, Surface, file_name, place, text};
use crate::observe::packages;
use crate::observe::setting::Setting;
use crate::observe::stage::Stage;

pub struct Reader<'a> {
    pub outcome: &'a Outcome,
    pub stage: &'a Stage,
    pub setting: &'a Setting,
    pub task: usize,
    /// The absolute paths that the command line names.
    pub named: Vec<String>,
    pub surface: Surface,
}

pub fn effects(outcome: &Outcome, stage: &Stage, setting: &Setting, task: usize) -> Surface {
    let values = setting.command.iter().skip(1).map(|word| {
        word.split_once('=')
            .map_or(word.as_str(), |(_, value)| value)
    });
    let named = values
        .filter(|word| !word.starts_with('-') && !setting.is_skills_choice)
        .map(|word| place::join(place::WORKSPACE, word));
    let named = named
        .chain(setting.given_paths.iter().cloned())
        .filter(|path| is_within(path, place::WORKSPACE) && path != place::WORKSPACE)
        .collect();
    let mut reader = Reader {
        outcome,
        stage,
        setting,
        task,
        named,
        surface: Surface::default(),
    };
    reader.files();
    reader.programs();
    reader.network();
    reader.messages();
    reader.variables();
    reader.refusals();
    reader.surface
}

impl Reader<'_> {
    pub fn add(&mut self, effect: Effect, evidence: Evidence) {
        let basis = Basis::Observed { task: self.task };
        self.surface.add(effect, basis, evidence);
    }

    /// For what the command line asked for, which is no doing of the skill's.
    pub fn add_requested(&mut self, effect: Effect, evidence: Evidence, why: &str) {
        self.excuse(&effect.to_string(), why);
        let basis = Basis::Requested { task: self.task };
        self.surface.add(effect, basis, evidence);
    }

    /// Says, under `-v`, why `what` does not count.
    pub fn excuse(&self, what: &str, why: &str) {
        tracing::debug!(
            "task {}: {} does not count: {why}",
            self.task + 1,
            text::printable(what)
        );
    }

    /// Says who did it, from the command down, and where in the skill if a hook told.
    pub fn evidence(&self, event: &Event, verb: &str) -> Evidence {
        let lineage =
            std::iter::successors(Some(&self.outcome.processes[event.process]), |process| {
                Some(&self.outcome.processes[process.parent?])
            });
        let mut names: Vec<_> = lineage
            .take(6)
            .map(|process| file_name(&process.path))
            .filter(|name| !name.is_empty())
            .collect();
        names.reverse();
        let failure = event.errno.map_or(String::new(), |errno| {
            format!(" ({})", Errno::from_raw(errno).desc().to_lowercase())
        });
        let actor = if names.is_empty() {
            "the command".into()
        } else {
            names.join(" › ")
        };
        // Interpreters announce no lookups, so a label on one may be from an earlier line.
        let label = event.label.as_ref().filter(|_| {
            !matches!(
                event.action,
                Action::File {
                    access: Access::Lookup,
                    ..
                }
            )
        });
        let installed = &self.setting.packages;
        let (packages, label) = label.map(|it| packages::split_label(installed, it)).unzip();
        let packages = Vec::from_iter(packages.into_iter().flatten().map(|it| it.label()));
        let detail = match packages.is_empty() {
            true => format!("{actor} {verb}{failure}"),
            false => format!("{} in {actor} {verb}{failure}", packages.join(" › ")),
        };
        match label
            .and_then(|label| label.rsplit_once(':'))
            .and_then(|(file, line)| Some((file, line.parse().ok()?)))
        {
            Some((file, line)) => Evidence::at(file, line, detail),
            None => Evidence::new(detail),
        }
    }
}
