//! The calls that led to the code being read. A callback that is read later goes on from the calls that made it.

use std::rc::Rc;

use crate::surface::syntax::ir::Function;

/// A longer way round is not taken for a loop, so that asking stays cheap.
const MAX_CALLS_SEARCHED: usize = 64;

#[derive(Clone, Default)]
pub struct Lineage(Option<Rc<(Rc<Function>, Lineage)>>);

impl Lineage {
    pub fn into_call_of(self, function: &Rc<Function>) -> Self {
        Lineage(Some(Rc::new((function.clone(), self))))
    }

    /// Whether it has come round to `function` again, and met no function on the way that it had not met before.
    pub fn circles_back_to(&self, function: &Rc<Function>) -> bool {
        let calls = std::iter::successors(self.0.as_deref(), |(_, earlier)| earlier.0.as_deref());
        let called = calls.take(MAX_CALLS_SEARCHED).map(|(it, _)| Rc::as_ptr(it));
        let Some(last) = called.clone().position(|it| it == Rc::as_ptr(function)) else {
            return false;
        };
        let mut lap = called.clone().take(last + 1);
        lap.all(|it| called.clone().skip(last + 1).any(|before| before == it))
    }
}
