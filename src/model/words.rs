//! Lists of words that are too short or too local for the catalogue.

/// Whether `word` is one of the space-separated words of `table`.
pub fn listed(table: &str, word: &str) -> bool {
    table.split_ascii_whitespace().any(|entry| entry == word)
}
