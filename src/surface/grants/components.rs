//! The Markdown that an agent loads without being pointed to it.

use std::collections::BTreeMap;

#[derive(Default)]
pub struct Components {
    /// Each file, with the format of its header.
    pub documents: BTreeMap<String, &'static str>,
    /// The same for files that a marketplace's entry, which is reviewed apart from its plugin, may name.
    pub loadable: BTreeMap<String, &'static str>,
    pub inline: Vec<Inline>,
}

/// Instructions that stand inside a manifest.
pub struct Inline {
    pub file: String,
    pub line: u32,
    pub text: String,
}
