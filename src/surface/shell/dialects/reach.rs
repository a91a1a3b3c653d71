//! What a program in a small language can reach.

/// A text has holes where the program computes a part of it.
#[derive(Debug, PartialEq)]
pub enum Reach {
    /// Text for a shell.
    Runs(String),
    Reads(String),
    Writes(String),
    Connects(String),
    Variable(String),
    Environment,
}
