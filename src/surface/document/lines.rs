//! Turns offsets into line numbers.

/// The offset at which each line starts.
pub struct Lines(Vec<usize>);

impl Lines {
    pub fn of(text: &str) -> Self {
        let later = text.match_indices('\n').map(|(index, _)| index + 1);
        Lines(std::iter::once(0).chain(later).collect())
    }

    pub fn at(&self, offset: usize) -> u32 {
        self.0.partition_point(|start| *start <= offset) as u32
    }
}
