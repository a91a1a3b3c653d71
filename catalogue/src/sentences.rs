//! `sentences.toml`: the words and shapes from which the sentence model's features are made.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::{Page, Words};

pub static SENTENCES: Page<Sentences> = page!("sentences");
/// Written by `scripts/sentence_model/train.py`.
pub const WEIGHTS: &[u8; 786_438] = include_bytes!("../sentences.bin");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sentences {
    /// Each name with its pattern.
    pub shapes: Vec<(String, String)>,
    pub endings: Words,
    pub openers: Words,
    pub subjects: Subjects,
    pub concepts: BTreeMap<String, Words>,
}

/// What tells whether two sentences are about the same thing.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Subjects {
    pub acts: Words,
    pub things: Words,
    pub checks: Words,
    pub fillers: Words,
}
