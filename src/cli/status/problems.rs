//! What is found wrong while the overview is gathered.

use anyhow::Result;

use crate::overview::Concern;

#[derive(Default)]
pub struct Problems(pub Vec<Concern>);

impl Problems {
    pub fn add(&mut self, text: impl Into<String>, command: Option<&str>) {
        self.0.push(Concern::new(text, command));
    }

    /// A part that cannot be read must neither hide the others nor pass for a good one.
    pub fn unless_read<T: Default>(&mut self, what: &str, part: Result<T>) -> T {
        part.unwrap_or_else(|error| {
            self.add(format!("cannot tell {what}: {error:#}"), None);
            T::default()
        })
    }
}
