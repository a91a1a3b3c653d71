//! Loads a data file when it is first asked for, so that the hook pays only for what it uses.

use std::ops::Deref;
use std::sync::OnceLock;

use serde::de::DeserializeOwned;

/// One data file.
pub struct Page<T> {
    path: &'static str,
    json: &'static str,
    /// Boxed, since each start of the program copies every memory page that holds a `Page`, to fill in its pointers.
    loaded: OnceLock<Box<T>>,
}

impl<T> Page<T> {
    pub const fn new(path: &'static str, json: &'static str) -> Self {
        Page {
            path,
            json,
            loaded: OnceLock::new(),
        }
    }
}

impl<T: DeserializeOwned> Deref for Page<T> {
    type Target = T;

    /// The data is part of the binary, and the tests load every page.
    fn deref(&self) -> &T {
        self.loaded.get_or_init(|| {
            serde_json::from_str(self.json)
                .unwrap_or_else(|error| panic!("the catalogue's {}: {error}", self.path))
        })
    }
}

/// A folder with one data file for each library, program or format.
pub struct Shelf<T: 'static> {
    /// Sorted by name.
    index: &'static [(&'static str, usize)],
    pages: &'static [Page<T>],
}

impl<T: DeserializeOwned> Shelf<T> {
    pub const fn new(index: &'static [(&'static str, usize)], pages: &'static [Page<T>]) -> Self {
        Shelf { index, pages }
    }

    pub fn get(&self, name: &str) -> Option<&'static T> {
        let position = self
            .index
            .binary_search_by_key(&name, |(known, _)| known)
            .ok()?;
        Some(&self.pages[self.index[position].1])
    }

    /// This loads every file, which is too slow for the hook.
    pub fn all(&self) -> impl Iterator<Item = &'static T> + use<T> {
        self.pages.iter().map(Deref::deref)
    }
}

/// The file `NAME.toml`.
macro_rules! page {
    ($name:literal) => {{
        use $crate::shelf::Page;
        include!(concat!(env!("OUT_DIR"), "/", $name, ".rs"))
    }};
}

/// The folder `NAME`, whose files each hold an `$entry`.
macro_rules! shelf {
    ($name:literal, $entry:ty) => {{
        use $crate::shelf::{Page, Shelf};
        type Entry = $entry;
        include!(concat!(env!("OUT_DIR"), "/", $name, ".rs"))
    }};
}
