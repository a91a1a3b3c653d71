//! Records which lines the readers understood, and which they did not.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use super::state::Collector;
use super::voice::Voice;
use crate::model::account::{Cause, Gap, LineKind};
use crate::model::text;
use crate::surface::holes;

impl<'a> Collector<'a> {
    /// The current line is not understood. `content` tells it from other gaps of the same cause: the values involved,
    /// and not how the source spells them, so that a renamed variable makes no new gap.
    pub fn gap(&mut self, cause: Cause, content: &str) {
        if !matches!(self.site.voice, Voice::Script | Voice::Command) {
            return;
        }
        let (line, identity) = (
            self.site.line,
            holes::exact_hash(&format!("{cause}\0{}", text::squeeze(content))),
        );
        let gap = Gap {
            line,
            cause,
            identity,
        };
        let gaps = self
            .reading
            .gaps
            .entry(self.site.file.to_string())
            .or_default();
        if !gaps
            .iter()
            .rev()
            .take(64)
            .any(|known| (known.line, &known.identity) == (gap.line, &gap.identity))
        {
            gaps.push(gap);
        }
    }

    /// No line of `file` is understood.
    pub fn unreadable(&mut self, file: &str, cause: Cause) {
        self.reading.unread.entry(file.into()).or_insert(cause);
    }

    /// Each line of the current file is of this kind, unless it has a claim or a gap of its own.
    pub fn claim_file(&mut self, kind: LineKind) {
        self.reading
            .claims
            .entry(self.site.file.to_string())
            .or_default()
            .whole = Some(kind);
    }

    /// `lines` count within the current file.
    pub fn claim_lines(&mut self, lines: RangeInclusive<u32>, kind: LineKind) {
        let claims = self
            .reading
            .claims
            .entry(self.site.file.to_string())
            .or_default();
        claims.lines.extend(lines.map(|line| (line, kind)));
    }

    /// The text of one of the skill's files, for a reader that goes on to follow the values in it.
    pub fn follow(&mut self, file: &str) -> Option<Cow<'a, str>> {
        let text = self.skill.text(file)?;
        if !self.lost.contains(file) {
            self.reading.followed.insert(file.into());
        }
        Some(text)
    }

    /// Some use of the values in `file` cannot be followed, whatever becomes of the others.
    pub fn lose(&mut self, file: &str) {
        tracing::debug!(
            "{}: its values go where they cannot be followed",
            text::printable(file)
        );
        self.reading.followed.remove(file);
        self.lost.insert(file.into());
    }

    /// Whether `text` is all of such a file.
    pub fn is_lost(&self, text: &str) -> bool {
        let mut texts = self.lost.iter().filter_map(|file| self.skill.text(file));
        texts.any(|whole| whole.trim() == text.trim())
    }
}
