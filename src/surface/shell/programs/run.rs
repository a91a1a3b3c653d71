//! One command line that is being read.

use skillgate_catalogue::programs::CommandLine;

use crate::surface::collector::Collector;
use crate::surface::shell::stream::{Stream, Streams};

pub struct Run<'r, 'c> {
    pub(super) out: &'r mut Collector<'c>,
    pub(super) line: &'r CommandLine<'r>,
    pub(super) input: Option<&'r Stream>,
    /// What the command that it starts prints.
    pub(super) passed_on: Option<Streams>,
}

impl<'r, 'c> Run<'r, 'c> {
    pub fn new(
        out: &'r mut Collector<'c>,
        line: &'r CommandLine<'r>,
        input: Option<&'r Stream>,
    ) -> Self {
        Run {
            out,
            line,
            input,
            passed_on: None,
        }
    }
}
