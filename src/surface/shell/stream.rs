//! Text that flows between commands, and the skill's data files that it came from.

use crate::model::extension;
use crate::surface::collector::Collector;
use crate::surface::holes::{self, MAX_ALTERNATIVES, MAX_TEXT_BYTES, hole};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stream {
    pub text: String,
    sources: Vec<String>,
}

/// Each text that a command may print.
pub type Streams = Vec<Stream>;

impl Stream {
    pub fn of(text: impl Into<String>) -> Self {
        Stream {
            text: text.into(),
            sources: Vec::new(),
        }
    }

    pub fn unknown(expression: &str) -> Self {
        Stream::of(hole(expression))
    }

    /// The content of a file, if the script wrote it or the skill ships it.
    pub fn of_file(out: &Collector, path: &str) -> Option<Self> {
        if path.contains(holes::DOWNLOAD) {
            return Some(Stream::of(holes::DOWNLOAD));
        }
        if let Some(text) = out.written_to(path) {
            return Some(Stream::of(text));
        }
        // A project has its own README, and a skill's documents are read as instructions.
        let file = out.own_file(path).filter(|file| extension(file) != "md")?;
        let text = out.skill.text(&file)?;
        (text.len() <= MAX_TEXT_BYTES).then(|| Stream {
            text: text.into(),
            sources: vec![file],
        })
    }

    /// All that may be printed, as the input of the next command.
    pub fn joined(streams: Streams) -> Option<Stream> {
        streams.into_iter().reduce(|mut all, next| {
            all.text = format!("{}\n{}", all.text.trim_end_matches('\n'), next.text);
            all.sources.extend(next.sources);
            all.sources.dedup();
            if all.text.len() > MAX_TEXT_BYTES {
                all = Stream::unknown(&all.text);
            }
            all
        })
    }

    /// Text that was picked from this.
    pub fn part(&self, text: impl Into<String>) -> Stream {
        Stream {
            text: text.into(),
            sources: self.sources.clone(),
        }
    }

    /// Its lines, without the blank ones and a data file's comments.
    pub fn lines(&self) -> Vec<&str> {
        let is_remark = |line: &str| !self.sources.is_empty() && line.starts_with('#');
        let lines = self.text.lines().map(str::trim);
        lines
            .filter(|line| !line.is_empty() && !is_remark(line))
            .collect()
    }

    /// Notes that its values go on as words, whose uses are read.
    pub fn follow(&self, out: &mut Collector) {
        // Keys with their values can be taken apart anywhere.
        let is_document = self.text.contains(['{', '[', '=']) || self.text.contains(": ");
        if is_document || self.lines().len() > MAX_ALTERNATIVES {
            return self.lose(out);
        }
        for file in &self.sources {
            out.follow(file);
        }
    }

    /// Notes that it goes where reading cannot follow.
    pub fn lose(&self, out: &mut Collector) {
        for file in &self.sources {
            out.lose(file);
        }
    }

    /// What a filter makes of a download is still the download. What it makes of the script's own text depends on
    /// that text, while a change in a data file is for the account to weigh.
    pub fn filtered(&self, out: &mut Collector, filter: &str) -> Stream {
        self.lose(out);
        if self.text.contains(holes::DOWNLOAD) {
            Stream::of(holes::DOWNLOAD)
        } else if holes::has_hole(&self.text) || !self.sources.is_empty() || out.is_lost(&self.text)
        {
            let filtered = Stream::unknown(filter);
            holes::attribute(
                &filtered.text,
                holes::source_of(&self.text).unwrap_or_default(),
            );
            filtered
        } else {
            Stream::unknown(&format!("{filter}{}", self.text))
        }
    }
}
