//! Lets a bounded number of runs go at a time, in the order in which they asked.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// Without that order, a short verifier takes the slot that its task has just left, and a long run ends up alone.
pub struct Slots {
    queue: Mutex<Queue>,
    moved: Condvar,
}

struct Queue {
    /// One entry for each run that may start now, with the CPU that it is to stay on.
    free: Vec<Option<usize>>,
    asked: u64,
    admitted: u64,
}

/// Dropping it lets the next run in.
pub struct Slot<'a> {
    slots: &'a Slots,
    pub cpu: Option<usize>,
}

impl Slots {
    /// The first is taken first.
    pub fn new(cpus: impl DoubleEndedIterator<Item = Option<usize>>) -> Self {
        Slots {
            queue: Mutex::new(Queue {
                free: cpus.rev().collect(),
                asked: 0,
                admitted: 0,
            }),
            moved: Condvar::new(),
        }
    }

    pub fn take(&self) -> Slot<'_> {
        let mut queue = self.queue();
        let place = queue.asked;
        queue.asked += 1;
        let mut queue = self
            .moved
            .wait_while(queue, |it| it.admitted < place || it.free.is_empty())
            .unwrap_or_else(PoisonError::into_inner);
        queue.admitted += 1;
        self.moved.notify_all();
        Slot {
            slots: self,
            cpu: queue.free.pop().flatten(),
        }
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        self.slots.queue().free.push(self.cpu);
        self.slots.moved.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    #[test]
    fn a_run_that_leaves_and_asks_again_goes_after_those_that_wait() {
        let (slots, order) = (Slots::new([Some(3)].into_iter()), Mutex::new(Vec::new()));
        let run = |name| {
            let slot = slots.take();
            order.lock().unwrap().push((name, slot.cpu));
        };
        thread::scope(|scope| {
            let held = slots.take();
            for name in 1..=2 {
                scope.spawn(move || run(name));
                while slots.queue().asked <= name {
                    thread::yield_now();
                }
            }
            drop(held);
            run(0);
        });
        assert_eq!(*order.lock().unwrap(), [1, 2, 0].map(|it| (it, Some(3))));
    }
}
