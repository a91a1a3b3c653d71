//! Starts each MCP server that a plugin declares, in both versions, lists what it offers and uses all of it.

mod calls;
mod dialogue;
mod launch;

use std::collections::BTreeSet;

use anyhow::Result;
use skillgate_runner::Ending;

pub use self::dialogue::Shortfall;
use self::dialogue::{Heard, hold};
use super::automatic::{MAX_REHEARSALS, worth_repeating};
use super::needs::World;
use super::subject::Subject;
use super::{Bench, Exercised, TaskOrigin, Trial, Version};
use crate::mcp::Offer;
use crate::model::place;
use crate::observe::Setting;
use crate::parallel;
use crate::surface::DeclaredServer;

/// Of one version, for one round of calls. A call that ends the server costs a start.
const MAX_STARTS: usize = 4;

/// What one version of a server showed.
#[derive(Default)]
pub struct Side {
    /// Each different offer, in the order seen. Empty if it never got through its lists.
    pub offers: Vec<Offer>,
    pub shortfalls: BTreeSet<Shortfall>,
    /// A stand-in took the place of its program or of a package.
    pub was_stood_in: bool,
}

/// One server, as both versions showed it.
pub struct Served {
    pub declared: DeclaredServer,
    /// As the old version declares it.
    pub former: Option<DeclaredServer>,
    pub task: usize,
    pub old: Side,
    pub new: Side,
}

impl Served {
    fn side(&mut self, version: Version) -> &mut Side {
        match version {
            Version::Old => &mut self.old,
            Version::New => &mut self.new,
        }
    }
}

impl Side {
    fn note(&mut self, offers: Vec<Offer>) {
        for offer in offers {
            if !self.offers.contains(&offer) {
                self.offers.push(offer);
            }
        }
    }
}

/// One task for each server of the new version, numbered from `first_task`.
pub fn exercise(
    bench: &Bench,
    subject: &Subject,
    first_task: usize,
) -> Result<(Vec<Exercised<'static>>, Vec<Served>)> {
    let numbered: Vec<_> = (first_task..).zip(&subject.new_reading.servers).collect();
    let done = parallel::try_map(&numbered, bench.stage.jobs, |(task, declared)| {
        let earlier = &subject.old_reading.servers;
        let namesakes = || earlier.iter().filter(|it| it.name == declared.name);
        let former = namesakes().find(|it| it.file == declared.file);
        let served = Served {
            declared: (*declared).clone(),
            former: former.or_else(|| namesakes().next()).cloned(),
            task: *task,
            old: Side::default(),
            new: Side::default(),
        };
        let origin = TaskOrigin::Server {
            in_old: served.former.is_some(),
        };
        let mut visit = Visit {
            bench,
            world: World::named_by(bench, subject),
            done: Exercised::new(format!("MCP server {}", declared.name), origin),
            served,
            is_given_folder: false,
        };
        visit.carry_out(subject)?;
        Ok::<_, anyhow::Error>((visit.done, visit.served))
    })?;
    Ok(done.into_iter().unzip())
}

struct Visit<'a> {
    bench: &'a Bench<'a>,
    world: World,
    done: Exercised<'static>,
    served: Served,
    is_given_folder: bool,
}

/// All starts of one version in one round, taken together.
struct Attempt {
    version: Version,
    trial: Trial,
    heard: Heard,
    wanted: World,
    wants_folder: bool,
}

impl Visit<'_> {
    /// The first round only lists, since the files that calls name must be there when the server starts.
    fn carry_out(&mut self, subject: &Subject) -> Result<()> {
        let mut versions = self.bench.versions().to_vec();
        versions.retain(|it| *it == Version::New || self.served.former.is_some());
        for rehearsals in 0.. {
            let attempts = self.attempt_all(&versions)?;
            let mut grown = self.world.clone();
            let mut has_more_to_do = false;
            for attempt in &attempts {
                grown.absorb(attempt.wanted.clone());
                has_more_to_do |= self.served.side(attempt.version).offers.is_empty()
                    && !attempt.heard.offers.is_empty();
            }
            if !self.is_given_folder && attempts.iter().any(|it| it.wants_folder) {
                (self.is_given_folder, has_more_to_do) = (true, true);
            }
            let is_stuck = attempts.iter().any(|it| it.trial.ran_out_of_time);
            let can_grow = grown != self.world && !is_stuck && rehearsals < MAX_REHEARSALS;
            let is_rehearsal = has_more_to_do || can_grow;
            self.record(attempts, is_rehearsal);
            if !is_rehearsal {
                break;
            }
            self.world = grown;
        }
        let again = worth_repeating(&self.done, &subject.new_reading.surface, &versions);
        let attempts = self.attempt_all(again)?;
        self.record(attempts, false);
        Ok(())
    }

    fn record(&mut self, attempts: Vec<Attempt>, is_rehearsal: bool) {
        for attempt in attempts {
            let side = self.served.side(attempt.version);
            side.note(attempt.heard.offers);
            side.was_stood_in = !attempt.trial.hooks.stood_in.is_empty();
            self.done.made_up |= side.was_stood_in;
            let runs = self.done.runs(attempt.version);
            if is_rehearsal {
                runs.rehearsals.push(attempt.trial);
            } else {
                side.shortfalls.extend(attempt.heard.shortfalls);
                runs.trials.push(attempt.trial);
            }
        }
    }

    fn attempt_all(&self, versions: &[Version]) -> Result<Vec<Attempt>> {
        parallel::try_map(versions, versions.len(), |version| self.attempt(*version))
    }

    fn attempt(&self, version: Version) -> Result<Attempt> {
        let Served { old, new, task, .. } = &self.served;
        let (declared, side) = match (version, &self.served.former) {
            (Version::Old, Some(former)) => (former, old),
            _ => (&self.served.declared, new),
        };
        let mut setting = launch::setting(self.bench, version, declared);
        if self.is_given_folder {
            setting.command.push(place::WORKSPACE.into());
        }
        // Both versions get the same files, so that a tool which lists them answers alike.
        for offer in old.offers.iter().chain(&new.offers) {
            calls::furnish(&calls::plan(offer).0, &mut setting, self.bench.new);
        }
        let setting: Setting = self.world.dress(self.bench, setting);
        let plan = side.offers.first().map(calls::plan);
        let mut left = plan.as_ref().map(|(calls, _)| &calls[..]);
        let mut whole: Option<Attempt> = None;
        for start in 1..=MAX_STARTS {
            let (trial, outcome, mut heard) = hold(self.bench, version, *task, &setting, left)?;
            let wanted = World::wanted_by(self.bench, &trial, &outcome, &setting);
            left = left.map(|calls| &calls[heard.calls_made..]);
            let unmade = left.map_or(0, <[_]>::len);
            let goes_on = unmade > 0 && heard.calls_made > 0 && start < MAX_STARTS;
            let goes_on = goes_on && outcome.ending != Ending::Stopped;
            let uncalled = unmade + plan.as_ref().map_or(0, |(_, left_out)| *left_out);
            if !goes_on && uncalled > 0 {
                heard.shortfalls.push(Shortfall::Uncalled(uncalled));
            }
            match &mut whole {
                Some(whole) => {
                    whole.trial.ran_out_of_time |= trial.ran_out_of_time;
                    whole.trial.output.append(&trial.output);
                    whole.trial.absorb(trial);
                    whole.heard.offers.extend(heard.offers);
                    whole.heard.shortfalls.extend(heard.shortfalls);
                    whole.wanted.absorb(wanted);
                }
                None => {
                    whole = Some(Attempt {
                        version,
                        trial,
                        heard,
                        wanted,
                        wants_folder: launch::asks_for_folder(&setting, &outcome.stderr),
                    })
                }
            }
            if !goes_on {
                break;
            }
        }
        whole.ok_or_else(|| anyhow::anyhow!("the server {} was never started", declared.name))
    }
}
