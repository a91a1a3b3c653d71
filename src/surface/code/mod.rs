//! Reads Python, JavaScript and PowerShell by evaluating them loosely: every branch is taken, calls into the skill's
//! own code are followed, calls into libraries are looked up in the catalogue, and what cannot be known is a hole.

mod arguments;
mod bindings;
mod callbacks;
mod calls;
mod command_line;
mod containers;
mod data;
mod environment;
mod evaluate;
mod fingerprints;
mod formats;
mod functions;
mod imports;
mod library;
mod lineage;
mod lists;
mod members;
mod memo;
mod origins;
mod powershell;
mod results;
mod runtime;
mod sinks;
mod state;
mod strings;
mod templates;
mod texts;
mod union;
mod value;
mod word_order;

use self::runtime::Runtime;
use self::state::Evaluator;
use super::collector::{Collector, Voice};
use super::syntax::Parsed;
use crate::skill::language::Language;

/// Reads the scripts at `paths`, with the modules that they import.
pub fn read_files(out: &mut Collector, paths: &[&str]) {
    for runtime in [Runtime::Python, Runtime::Node, Runtime::PowerShell] {
        let mut evaluator = Evaluator::new(out, runtime);
        let mut paths = paths.to_vec();
        paths.retain(|path| evaluator.language_of(path).is_some());
        if runtime == Runtime::PowerShell {
            powershell::in_reading_order(evaluator.out.skill, &mut paths);
        }
        for path in paths {
            if !evaluator.out.reading.sourced.contains(path) {
                evaluator.out.enter_file(path, Voice::Script);
                evaluator.own_module(path);
            }
        }
        evaluator.finish();
    }
}

pub fn read_embedded(out: &mut Collector, language: &Language, parsed: &Parsed) {
    let Some(runtime) = Runtime::of(language) else {
        return;
    };
    let mut evaluator = Evaluator::new(out, runtime);
    let scope = evaluator.new_module(evaluator.out.site.file.clone());
    evaluator.run_module(parsed, &scope);
    evaluator.finish();
}
