//! A bounded set of what a run was refused, which the runner's threads add to.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

const MAX_NOTED: usize = 1000;

pub struct Noted<T>(Mutex<BTreeSet<T>>);

impl<T: Ord + Clone> Noted<T> {
    pub fn new() -> Self {
        Noted(Mutex::default())
    }

    pub fn add(&self, item: T) {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if all.len() < MAX_NOTED {
            all.insert(item);
        }
    }

    pub fn all(&self) -> BTreeSet<T> {
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }
}
