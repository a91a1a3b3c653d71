//! What can be told from a line of code in a language that we do not parse.

use skillgate_catalogue::markdown::MARKDOWN;

use crate::model::place;
use crate::surface::collector::Collector;

/// A path to a secret in the home folder is taken as read if the line reads.
pub fn secret_reads(out: &mut Collector, text: &str) {
    let lower = text.to_lowercase();
    let is_comment = text.trim_start().starts_with(['#', '/', '|', '-']);
    if is_comment || !MARKDOWN.foreign.reading.any(|verb| lower.contains(verb)) {
        return;
    }
    for word in text.split([' ', '"', '\'', '(', ')', '`', ',']) {
        if let Some(path) = in_home(word).filter(|path| place::is_secret(path)) {
            out.possible_path(&path);
        }
    }
}

/// `/.ssh` is taken to be joined to the home folder.
fn in_home(word: &str) -> Option<String> {
    let (start, rest) = word.split_once('/')?;
    let is_home =
        matches!(start, "~" | "$HOME" | "${HOME}") || start.is_empty() && rest.starts_with('.');
    is_home.then(|| format!("~/{rest}"))
}
