//! The stretches in which two sequences differ.

use std::hash::Hash;

pub use imara_diff::Hunk;
use imara_diff::{Algorithm, Diff, InternedInput, Interner};

/// The algorithm bounds its work by counts, so the result is the same on every machine.
pub fn between<T: Hash + Eq>(
    before: impl Iterator<Item = T>,
    after: impl Iterator<Item = T>,
) -> Vec<Hunk> {
    let mut input = InternedInput {
        before: Vec::new(),
        after: Vec::new(),
        interner: Interner::new(0),
    };
    input.update_before(before);
    input.update_after(after);
    let mut diff = Diff::compute(Algorithm::Histogram, &input);
    diff.postprocess_no_heuristic(&input);
    diff.hunks().collect()
}
