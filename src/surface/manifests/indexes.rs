//! A lockfile pins what the manifest declares, so only a download from elsewhere is news.

use skillgate_catalogue::manifests::MANIFESTS;

use crate::model::Ecosystem;
use crate::model::names::is_url;
use crate::surface::collector::Collector;
use crate::surface::packages::{from_source, is_default_index};

pub fn read(out: &mut Collector, ecosystem: Ecosystem, text: &str) {
    for (number, line) in (1..).zip(text.lines()) {
        if !MANIFESTS.indexes.marks.any(|mark| line.contains(mark)) {
            continue;
        }
        out.site.line = number;
        for word in line.split(['"', '\'', ' ', '=']) {
            if is_url(word) && !is_default_index(word) {
                let origin: Vec<_> = word.split('/').take(3).collect();
                from_source(out, ecosystem, "*", &origin.join("/"));
            }
        }
    }
}
