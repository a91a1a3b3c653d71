//! Runs work on a bounded number of threads.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;

/// The readers recurse over syntax trees, within a bound that this stack allows for.
const STACK_BYTES: usize = 256 << 20;

pub fn large_stack() -> thread::Builder {
    thread::Builder::new().stack_size(STACK_BYTES)
}

/// Applies `work` to each item, starting them in order, and returns the results in that order.
pub fn map<T: Sync, R: Send>(items: &[T], threads: usize, work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let drain = || {
        let claim =
            || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|index| *index < items.len());
        std::iter::from_fn(claim)
            .map(|index| (index, work(&items[index])))
            .collect::<Vec<_>>()
    };
    let mut results: Vec<_> = thread::scope(|scope| {
        let spawn = |_| large_stack().spawn_scoped(scope, drain).ok();
        let workers: Vec<_> = (0..threads.min(items.len())).filter_map(spawn).collect();
        workers.into_iter().flat_map(finish).collect()
    });
    // Where no thread could be started, the work is still all here.
    results.extend(drain());
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Like [`map`], but starts no more work once some has failed.
pub fn try_map<T: Sync, R: Send, E: Send>(
    items: &[T],
    threads: usize,
    work: impl Fn(&T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    let failed = AtomicBool::new(false);
    let unless_failed = |item: &T| {
        (!failed.load(Ordering::Relaxed))
            .then(|| work(item).inspect_err(|_| failed.store(true, Ordering::Relaxed)))
    };
    map(items, threads, unless_failed)
        .into_iter()
        .flatten()
        .collect()
}

/// Runs both at once.
pub fn join<A: Send, B>(first: impl Fn() -> A + Sync, second: impl FnOnce() -> B) -> (A, B) {
    thread::scope(|scope| {
        let worker = large_stack().spawn_scoped(scope, &first);
        let second = second();
        (worker.map_or_else(|_| first(), finish), second)
    })
}

pub fn on_large_stack<T: Send>(work: impl Fn() -> T + Sync) -> T {
    join(work, || ()).0
}

fn finish<T>(worker: thread::ScopedJoinHandle<T>) -> T {
    worker
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
