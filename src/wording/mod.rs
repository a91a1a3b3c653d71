//! Judges the sentences that changed by their meaning, with a small model that is part of the binary.

mod classifier;
mod features;
mod judgement;
mod sentence;
mod subject;
mod terms;
#[cfg(test)]
mod tests;

pub use self::judgement::{Judgement, judge};
