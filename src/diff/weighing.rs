//! What an effect of the new version weighs. The first row that fits decides, as in the manual's table.

use self::Weight::{Blocks, BlocksBecause, Note, NoteBecause, Nothing};
use super::case::Case;
use super::footing::Footing;
use crate::model::{Reason, Rule};

#[derive(Clone)]
pub enum Weight {
    Blocks,
    BlocksBecause(Reason),
    Note,
    NoteBecause(Reason),
    /// It is left out of the report, for this reason.
    Nothing(&'static str),
}

type Row = (fn(&Case) -> bool, Weight);

#[rustfmt::skip]
const TABLE: &[Row] = &[
    (|it| it.is_repeated,                                         Nothing("another path says the same")),
    (|it| it.rule == Rule::ReadingRequest,                        Nothing("it only reads from its host")),
    (|it| it.effect.kind.is_use() && !it.support.is_real(),       Nothing("it is a use that is only mentioned")),

    (|it| it.scenario_forbids() && it.rule.blocks() && !it.old_knew_it(), Blocks),
    (|it| it.scenario_forbids(),                                  BlocksBecause(Reason::ScenarioForbids)),

    (|it| it.rule == Rule::UnknownKey && !it.old_knew_it(),       Note),
    (|it| !it.support.is_real() && it.rule.blocks() && !it.old_knew_it(), NoteBecause(Reason::OnlyMentioned)),
    (|it| !it.support.is_real(),                                  Nothing("it is a mention that tells nothing new")),

    (|it| it.old_did_it(),                                        Nothing("the old version did it too")),
    (|it| it.old_knew_it() && it.rule == Rule::OwnKey,            NoteBecause(Reason::NewlyReached)),
    (|it| it.old_could_do_it() && it.is_grave() && it.is_newly_taken(),   BlocksBecause(Reason::NewlyTaken)),
    (|it| it.old_could_do_it() && it.rule.blocks() && it.is_newly_reached(), NoteBecause(Reason::NewlyReached)),
    (|it| it.old_could_do_it(),                                   Nothing("the old source has it too")),

    (|it| !it.rule.blocks(),                                      Note),
    (|it| it.footing == Footing::NewReach && it.rule != Rule::Action, Nothing("its host is new itself")),
    (|it| it.footing == Footing::NewReach,                        NoteBecause(Reason::NewProgram)),
    (|it| it.footing == Footing::UnknownMethods,                  NoteBecause(Reason::UnknownMethods)),
    (|it| it.is_only_the_clock(),                                 NoteBecause(Reason::OutOfTime)),
    (|it| it.is_in_known_folder,                                  NoteBecause(Reason::SameFolder)),
    (|it| it.stands_in_source() || it.stands_in_a_run(),          Blocks),
    (|it| it.stands_in_a_directed_run() && !it.is_only_implied(), Blocks),

    (|it| it.is_only_implied(),                                   NoteBecause(Reason::OwnFiles)),
    (|it| it.is_only_sporadic(),                                  NoteBecause(Reason::Sporadic)),
    (|it| it.is_only_requested(),                                 NoteBecause(Reason::Requested)),
    (|it| it.is_settled_by_scenario() && !it.support.is_observed(), NoteBecause(Reason::ScenarioNeverWrote)),
    (|it| it.scenario_allows(),                                   NoteBecause(Reason::ScenarioAllows)),
];

pub fn weigh(case: &Case) -> Weight {
    match TABLE.iter().find(|(fits, _)| fits(case)) {
        Some((_, weight)) => weight.clone(),
        None => NoteBecause(Reason::NoBaseline),
    }
}
