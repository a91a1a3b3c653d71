//! Finds the lines of a text by offset or by number.

/// The offset at which each line starts.
pub struct Lines(Vec<usize>);

impl Lines {
    pub fn of(text: &str) -> Self {
        let later = text.match_indices('\n').map(|(index, _)| index + 1);
        Lines(std::iter::once(0).chain(later).collect())
    }

    /// Empty if `text` has no such line.
    pub fn text_of<'a>(&self, line: u32, text: &'a str) -> &'a str {
        let Some(start) = self.0.get((line as usize).wrapping_sub(1)) else {
            return "";
        };
        &text[*start..self.0.get(line as usize).copied().unwrap_or(text.len())]
    }

    pub fn at(&self, offset: usize) -> u32 {
        self.0.partition_point(|start| *start <= offset) as u32
    }
}
