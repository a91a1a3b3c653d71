//! Headed lists, and how much of them is shown.

use std::fmt::{Result, Write};

use console::style;

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Usual,
    All,
}

impl Detail {
    pub fn limit(self, usual: usize) -> usize {
        match self {
            Detail::Usual => usual,
            Detail::All => usize::MAX - 1,
        }
    }
}

pub fn section<T>(
    text: &mut String,
    title: &str,
    items: &[T],
    limit: usize,
    write: impl Fn(&mut String, &T) -> Result,
) -> Result {
    if !items.is_empty() {
        writeln!(text, "\n{}", style(title).bold())?;
    }
    items
        .iter()
        .take(limit)
        .try_for_each(|item| write(text, item))?;
    match items.len().checked_sub(limit) {
        Some(rest @ 1..) => writeln!(
            text,
            "  {}",
            style(format!("and {rest} more in the full report")).dim()
        ),
        _ => Ok(()),
    }
}
