//! Picks the reader for code that stands inside other text.

use std::rc::Rc;

use super::collector::Collector;
use super::syntax::Parsed;
use super::{code, shell};
use crate::skill::language::Language;

pub fn read(out: &mut Collector, language: &Language, parsed: &Rc<Parsed>) {
    match language {
        Language::Shell => shell::read(out, parsed),
        _ => code::read_embedded(out, language, parsed),
    }
}
