//! Plain threads, for work that mostly waits on commands.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// `work` of each item, in their order, on up to `jobs` at once.
pub fn map<T: Sync, R: Send + Sync>(jobs: usize, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let (next, results) = (AtomicUsize::new(0), Vec::from_iter(items.iter().map(|_| OnceLock::new())));
    let worker = || {
        for index in
            std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&index| index < items.len())
        {
            results[index].get_or_init(|| work(&items[index]));
        }
    };
    std::thread::scope(|scope| {
        (1..jobs.min(items.len())).for_each(|_| drop(scope.spawn(worker)));
        worker();
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}
