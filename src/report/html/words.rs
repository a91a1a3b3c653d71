//! Finds which added lines are rewordings of which removed ones, and the words in which they differ.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::changes::hunks::{self, Hunk};

/// Among several lines, a shorter stretch that two share is taken for chance, unless it is half of the old one.
const MIN_TELLING_BYTES: usize = 8;
/// A word this short between two edits reads better as part of one edit.
const MAX_BRIDGED_BYTES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Edit {
    Kept,
    Removed,
    Added,
}

#[derive(Debug)]
pub struct Piece {
    pub edit: Edit,
    pub text: String,
}

pub type Line = Vec<Piece>;

/// Old lines and the new lines that they became. There are several where a paragraph was wrapped anew.
pub struct Rewording {
    pub before: Range<usize>,
    pub after: Range<usize>,
}

struct Word<'a> {
    line: usize,
    /// With the space that leads up to it.
    spaced: &'a str,
}

impl Word<'_> {
    fn text(&self) -> &str {
        self.spaced.trim_start()
    }
}

fn words<'a>(lines: &[&'a str]) -> Vec<Word<'a>> {
    // Chinese and Japanese put no space between words, so each of their characters counts as one.
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\s*(?:[\w--[\p{Han}\p{Hiragana}\p{Katakana}]]+|\S)").expect("it is valid")
    });
    let mut words = Vec::new();
    for (line, text) in lines.iter().enumerate() {
        words.extend(WORD.find_iter(text).map(|found| Word {
            line,
            spaced: found.as_str(),
        }));
    }
    words
}

fn size(words: &[Word]) -> usize {
    words.iter().map(|word| word.text().len()).sum()
}

fn span(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

/// The words of two texts, and where they differ.
pub struct WordDiff<'a> {
    before: Vec<Word<'a>>,
    after: Vec<Word<'a>>,
    line_counts: (usize, usize),
    edits: Vec<Hunk>,
}

impl<'a> WordDiff<'a> {
    pub fn new(old: &[&'a str], new: &[&'a str]) -> Self {
        let (before, after) = (words(old), words(new));
        let mut edits: Vec<Hunk> = Vec::new();
        for hunk in hunks::between(before.iter().map(Word::text), after.iter().map(Word::text)) {
            let is_near = |last: &&mut Hunk| {
                let between = &after[span(&(last.after.end..hunk.after.start))];
                between.len() == 1 && size(between) <= MAX_BRIDGED_BYTES
            };
            match edits.last_mut().filter(is_near) {
                Some(last) => (last.before.end, last.after.end) = (hunk.before.end, hunk.after.end),
                None => edits.push(hunk),
            }
        }
        WordDiff {
            before,
            after,
            line_counts: (old.len(), new.len()),
            edits,
        }
    }

    /// The stretches that both texts have, as each has them.
    fn shared(&self) -> Vec<(&[Word<'a>], &[Word<'a>])> {
        let (mut stretches, mut old, mut new) = (Vec::new(), 0, 0);
        for edit in &self.edits {
            let (before, after) = (span(&edit.before), span(&edit.after));
            stretches.push((
                &self.before[old..before.start],
                &self.after[new..after.start],
            ));
            (old, new) = (before.end, after.end);
        }
        stretches.push((&self.before[old..], &self.after[new..]));
        stretches
    }

    /// With less in common, the marks would be harder to read than the two texts.
    fn is_alike(&self) -> bool {
        let shared: usize = self.shared().iter().map(|(old, _)| size(old)).sum();
        2 * shared >= size(&self.before).min(size(&self.after))
    }

    /// The new lines, with what was removed standing where it stood.
    pub fn merged(&self) -> Vec<Line> {
        let mut lines = Lines::new(self.line_counts.1);
        let mut done = 0;
        for edit in &self.edits {
            let (removed, added) = (&self.before[span(&edit.before)], span(&edit.after));
            lines.add(Edit::Kept, &self.after[done..added.start]);
            let begins_line = removed.first().is_some_and(|first| {
                let previous = self.before[..edit.before.start as usize].last();
                previous.is_none_or(|previous| previous.line != first.line)
            });
            if let Some(next) = self.after.get(added.start)
                && (begins_line || !added.is_empty())
            {
                lines.current = next.line;
            }
            lines.add_removed(removed);
            lines.add(Edit::Added, &self.after[added.clone()]);
            done = added.end;
        }
        lines.add(Edit::Kept, &self.after[done..]);
        lines.lines
    }

    /// The old lines and the new ones, each with its own edits.
    pub fn apart(&self) -> [Vec<Line>; 2] {
        let (mut old, mut new) = (
            Lines::new(self.line_counts.0),
            Lines::new(self.line_counts.1),
        );
        let mut edits = self.edits.iter();
        for (before, after) in self.shared() {
            old.add(Edit::Kept, before);
            new.add(Edit::Kept, after);
            if let Some(edit) = edits.next() {
                old.add(Edit::Removed, &self.before[span(&edit.before)]);
                new.add(Edit::Added, &self.after[span(&edit.after)]);
            }
        }
        [old.lines, new.lines]
    }
}

/// Lines that are being put together from words.
struct Lines {
    lines: Vec<Line>,
    current: usize,
}

impl Lines {
    fn new(count: usize) -> Self {
        Lines {
            lines: std::iter::repeat_with(Line::new).take(count).collect(),
            current: 0,
        }
    }

    fn add(&mut self, edit: Edit, words: &[Word]) {
        for word in words {
            self.current = word.line;
            self.write(edit, word.spaced);
        }
    }

    /// They all go on the current line, whichever lines they were on.
    fn add_removed(&mut self, words: &[Word]) {
        for (index, line) in words.chunk_by(|a, b| a.line == b.line).enumerate() {
            if index > 0 {
                self.write(Edit::Removed, " ");
            }
            for word in line {
                self.write(Edit::Removed, word.spaced);
            }
        }
    }

    /// The space before an edit is left unmarked.
    fn write(&mut self, edit: Edit, text: &str) {
        let line = &mut self.lines[self.current];
        let word = text.trim_start();
        match line.last_mut() {
            Some(last) if last.edit == edit => last.text.push_str(text),
            Some(last) if last.edit == Edit::Removed && edit == Edit::Added => {
                line.push(Piece::new(edit, word));
            }
            _ if edit != Edit::Kept && word.len() < text.len() => {
                self.write(Edit::Kept, &text[..text.len() - word.len()]);
                self.write(edit, word);
            }
            _ => line.push(Piece::new(edit, text)),
        }
    }
}

impl Piece {
    pub fn new(edit: Edit, text: &str) -> Self {
        Piece {
            edit,
            text: text.into(),
        }
    }
}

/// In order, and without overlap.
pub fn rewordings(old: &[&str], new: &[&str]) -> Vec<Rewording> {
    let mut found: Vec<Rewording> = Vec::new();
    if old.is_empty() || new.is_empty() {
        return found;
    }
    let is_one_line = old.len() == 1 && new.len() == 1;
    for (before, after) in WordDiff::new(old, new).shared() {
        let shared = size(before);
        for (before, after) in before.iter().zip(after) {
            let is_slight =
                shared < MIN_TELLING_BYTES && 2 * shared < old[before.line].trim().len();
            if is_slight && !is_one_line {
                continue;
            }
            let ends = (before.line + 1, after.line + 1);
            match found.last_mut() {
                Some(last) if last.before.end == ends.0 || last.after.end == ends.1 => {
                    (last.before.end, last.after.end) = ends;
                }
                _ => found.push(Rewording {
                    before: before.line..ends.0,
                    after: after.line..ends.1,
                }),
            }
        }
    }
    found.retain(|it| WordDiff::new(&old[it.before.clone()], &new[it.after.clone()]).is_alike());
    found
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn letters(lines: &[Line], without: Edit) -> String {
        let pieces = lines.iter().flatten().filter(|it| it.edit != without);
        pieces.flat_map(|it| it.text.split_whitespace()).collect()
    }

    proptest! {
        #[test]
        fn both_texts_can_be_read_back_from_the_marks(old in "[ab字. \n]{1,60}", new in "[ab字. \n]{1,60}") {
            let diff = WordDiff::new(&Vec::from_iter(old.lines()), &Vec::from_iter(new.lines()));
            let (merged, [before, after]) = (diff.merged(), diff.apart());
            let [old, new] = [&old, &new].map(|text| String::from_iter(text.split_whitespace()));
            prop_assert_eq!([letters(&merged, Edit::Added), letters(&before, Edit::Added)], [old.clone(), old]);
            prop_assert_eq!([letters(&merged, Edit::Removed), letters(&after, Edit::Removed)], [new.clone(), new]);
        }
    }
}
