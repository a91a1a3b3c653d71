//! Finds a line for a value whose parser does not give one.

use crate::surface::collector::Collector;

/// Points the evidence at the first line that holds the start of `value`.
pub fn locate(out: &mut Collector, text: &str, value: &str) {
    let start = value.split(['\n', '"']).next().unwrap_or_default();
    let before = text.find(start).map_or("", |offset| &text[..offset]);
    out.site.line = before.matches('\n').count() as u32 + 1;
}
