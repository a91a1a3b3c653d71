//! Who speaks in the text being read, and how much weight that gives to an effect.

use crate::model::{Basis, Effect, Rule};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Voice {
    /// The skill's code, or a command that the agent starts by itself.
    #[default]
    Script,
    /// A call that an agent is about to make on the real machine.
    Agent,
    /// A fence that the agent is told to run.
    Command,
    /// A command within a sentence that says to run it.
    Suggestion,
    /// A command within a sentence that only speaks of it.
    Aside,
    /// Sample code in instructions.
    Sample,
    /// A warning, or a document that nothing points to.
    Mention,
}

impl Voice {
    pub fn is_documentation(self) -> bool {
        !matches!(self, Voice::Script | Voice::Agent)
    }

    /// Whether the agent is led to run it.
    pub fn instructs(self) -> bool {
        matches!(self, Voice::Command | Voice::Suggestion | Voice::Aside)
    }

    /// The error says why the effect is no more than a mention.
    pub fn basis(self, effect: &Effect) -> Result<Basis, &'static str> {
        let told = match self {
            Voice::Suggestion | Voice::Aside => Basis::Suggested,
            _ => Basis::Instructed,
        };
        match (self, Rule::of(effect)) {
            (Voice::Script | Voice::Agent, _) => Ok(Basis::Source),
            (Voice::Mention, _) => {
                Err("it stands in a warning, or in a document that nothing points to")
            }
            (_, Rule::SecretRead) => Ok(told),
            (Voice::Sample, _) => Err("it is sample code"),
            (_, Rule::Variable | Rule::WorkspaceWrite) => {
                Err("in a command, that is for the agent to fill in")
            }
            (Voice::Aside, Rule::Program | Rule::RiskyProgram | Rule::Action) => {
                Err("the sentence does not say to run it")
            }
            _ if effect.is_open() => Err("its target is a placeholder"),
            _ => Ok(told),
        }
    }
}
