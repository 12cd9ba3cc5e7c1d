//! Plain threads, for work that mostly waits on commands.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, OnceLock, PoisonError};

pub fn cores() -> usize {
    static CORES: OnceLock<usize> = OnceLock::new();
    *CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from))
}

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

/// As [`map`], but an item starts only once those at the places that `waits` gives for it are done.
pub fn map_after<T: Sync, R: Send + Sync>(
    jobs: usize,
    items: &[T],
    waits: &[Vec<usize>],
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let board = Board::of(waits);
    // A worker takes whichever item is ready, and not the one whose turn it is.
    let mut results = map(jobs, items, |_| {
        let task = board.take();
        (task.place, work(&items[task.place]))
    });
    results.sort_by_key(|(place, _)| *place);
    results.into_iter().map(|(_, result)| result).collect()
}

struct Board {
    /// For each item, those that wait for it.
    followers: Vec<Vec<usize>>,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    ready: BTreeSet<usize>,
    /// With how many it still waits for.
    blocked: BTreeMap<usize, usize>,
    running: usize,
}

/// Done when it is dropped, so that a panic leaves nobody waiting.
struct Task<'a> {
    board: &'a Board,
    place: usize,
}

impl Board {
    fn of(waits: &[Vec<usize>]) -> Self {
        let (mut followers, mut state) = (vec![Vec::new(); waits.len()], State::default());
        for (place, earlier) in waits.iter().enumerate() {
            earlier.iter().for_each(|earlier| followers[*earlier].push(place));
            state.ready.extend(earlier.is_empty().then_some(place));
            state.blocked.extend((!earlier.is_empty()).then_some((place, earlier.len())));
        }
        Self { followers, state: state.into(), changed: Condvar::new() }
    }

    /// The first that is ready. Items that wait for each other are taken as they come.
    fn take(&self) -> Task<'_> {
        let state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = self.changed.wait_while(state, |state| state.ready.is_empty() && state.running > 0);
        let mut state = waited.unwrap_or_else(PoisonError::into_inner);
        let place = state.ready.pop_first().or_else(|| Some(state.blocked.pop_first()?.0));
        state.running += 1;
        Task { board: self, place: place.expect("it is asked once for each item") }
    }
}

impl Drop for Task<'_> {
    fn drop(&mut self) {
        let mut state = self.board.state.lock().unwrap_or_else(PoisonError::into_inner);
        state.running -= 1;
        for follower in &self.board.followers[self.place] {
            match state.blocked.remove(follower) {
                Some(1) => drop(state.ready.insert(*follower)),
                Some(left) => drop(state.blocked.insert(*follower, left - 1)),
                None => {}
            }
        }
        self.board.changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_starts_before_what_it_waits_for_is_done() {
        let items = Vec::from_iter(0..300_usize);
        let waits =
            Vec::from_iter(items.iter().map(|item| {
                Vec::from_iter([item * 2 + 1, item + 7].into_iter().filter(|other| *other < 300))
            }));
        for jobs in [1, 8] {
            let done = Mutex::new(BTreeSet::new());
            let results = map_after(jobs, &items, &waits, |item| {
                assert!(waits[*item].iter().all(|earlier| done.lock().unwrap().contains(earlier)));
                std::thread::yield_now();
                assert!(done.lock().unwrap().insert(*item));
                *item
            });
            assert_eq!(results, items);
        }
        assert_eq!(map_after(2, &[0, 1], &[vec![1], vec![0]], |item| *item), [0, 1]);
    }
}
