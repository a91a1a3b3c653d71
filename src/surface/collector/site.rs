//! Where in a skill the readers are.

use std::rc::Rc;

use super::voice::Voice;

#[derive(Clone, Default)]
pub struct Site {
    pub file: Rc<str>,
    pub line: u32,
    pub voice: Voice,
    /// The folder that relative paths start from, if not the workspace.
    pub folder: Option<String>,
    /// The program that the packages being read are fetched to start.
    pub tool: Option<String>,
    /// How many languages deep the text lies in its file.
    pub(super) nesting: u32,
    pub(super) lines: LineMap,
}

/// How the lines of the text being read lie in its file.
#[derive(Clone, Default)]
pub enum LineMap {
    #[default]
    Own,
    /// Its first line is this one.
    From(u32),
    /// All of it stands at the current line.
    Here,
    /// The file's line for each of its own.
    Table(Rc<[u32]>),
}

impl Site {
    pub fn start_of(file: &str, voice: Voice) -> Self {
        Site {
            file: file.into(),
            voice,
            ..Site::default()
        }
    }

    /// The line of the file for a line of the text being read.
    pub(super) fn line_in_file(&self, line: u32) -> u32 {
        match &self.lines {
            LineMap::Own => line,
            LineMap::From(first) => first.saturating_sub(1) + line,
            LineMap::Here => self.line,
            LineMap::Table(lines) => *lines
                .get(line.saturating_sub(1) as usize)
                .unwrap_or(&self.line),
        }
    }
}
