//! Something that needs a person.

use schemars::JsonSchema;
use serde::Serialize;

#[derive(Clone, Serialize, JsonSchema)]
pub struct Concern {
    pub text: String,
    /// What mends it, or says more.
    pub command: Option<String>,
}

impl Concern {
    pub fn new(text: impl Into<String>, command: Option<&str>) -> Self {
        Concern {
            text: text.into(),
            command: command.map(Into::into),
        }
    }
}
