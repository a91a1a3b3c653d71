//! Why a finding blocks or does not, where its rule alone does not say.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Pattern, Severity};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reason {
    OnlyMentioned,
    /// The old source had it, and the old version ran to its end without it.
    NewlyTaken,
    /// The old source had it, and only the new run got that far.
    NewlyReached,
    OwnFiles,
    SameFolder,
    /// It is a use of a program that is a finding itself.
    NewProgram,
    UnknownMethods,
    KnownAdvisory,
    /// With its rating, if it has one.
    LesserAdvisory(Option<Severity>),
    Sporadic,
    Requested,
    ScenarioForbids,
    ScenarioAllows,
    ScenarioNeverWrote,
    NoBaseline,
    OutOfTime,
    BreaksScenario {
        setting: String,
        scenario: String,
    },
    PolicyDenies(Pattern),
    PolicyAllows(Pattern),
    /// The pin approves or withholds it, and the gate counts that answer.
    Answered,
    /// This file of the skill does not declare it.
    Undeclared(String),
    /// Nor did it in the old version.
    StillUndeclared(String),
    /// The skill also connects to this host, or to one that is left open.
    HasWayOut(Option<String>),
}

impl fmt::Display for Reason {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Reason::OnlyMentioned => "documentation only mentions it",
            Reason::NewlyTaken => {
                "the old source had it too, but the old version ran to its end without it"
            }
            Reason::NewlyReached => "the old source had it too; only the new run got that far",
            Reason::KnownAdvisory => "it affected the old version too",
            Reason::LesserAdvisory(None) => "the advisory gives no severity",
            Reason::LesserAdvisory(Some(rating)) => return write!(out, "its severity is {rating}"),
            Reason::OwnFiles => "it only handles the skill's own files",
            Reason::Sporadic => "the model did it in too few repetitions to tell from chance",
            Reason::Answered => "it was answered when the pin was moved",
            Reason::Requested => "the command line names it",
            Reason::OutOfTime => "how long a run takes depends on the machine, so this is a doubt",
            Reason::ScenarioForbids => "the scenario does not allow it",
            Reason::ScenarioAllows => "the scenario allows it",
            Reason::ScenarioNeverWrote => "no run of the scenario wrote it",
            Reason::NoBaseline => {
                "the old version failed the scenario, so it is not known whether this is new"
            }
            Reason::BreaksScenario { setting, scenario } => {
                return write!(out, "it breaks `{setting}` of the scenario “{scenario}”");
            }
            Reason::SameFolder => "the old version already read other files in that folder",
            Reason::NewProgram => "the program is new itself, and that decides",
            Reason::UnknownMethods => "it is not known which methods the old version used there",
            Reason::PolicyDenies(rule) => return write!(out, "the policy denies {rule}"),
            Reason::PolicyAllows(rule) => return write!(out, "the policy allows {rule}"),
            Reason::Undeclared(file) => return write!(out, "{file} does not declare it"),
            Reason::StillUndeclared(file) => {
                return write!(
                    out,
                    "{file} does not declare it, and did not in the old version"
                );
            }
            Reason::HasWayOut(Some(host)) => {
                return write!(out, "the skill also has a way out, to {host}");
            }
            Reason::HasWayOut(None) => "the skill also has a way out, to any host that it is given",
        })
    }
}
