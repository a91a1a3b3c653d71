//! A list of names in a data file.

use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Words(Vec<String>);

impl Words {
    pub fn has(&self, word: &str) -> bool {
        self.any(|known| known == word)
    }

    pub fn any(&self, test: impl FnMut(&str) -> bool) -> bool {
        self.iter().any(test)
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> + Clone {
        self.0.iter().map(String::as_str)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
