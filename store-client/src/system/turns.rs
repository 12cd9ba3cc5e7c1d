//! Bounds how many threads work at once, while any number more only wait for a job.

use std::cell::RefCell;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

thread_local!(static HELD: RefCell<Option<Turns>> = const { RefCell::new(None) });

#[derive(Clone)]
pub struct Turns(Arc<(Mutex<usize>, Condvar)>);

/// Gives its turns back when it is dropped.
pub struct Taken<'a>(&'a Turns, usize);

impl Drop for Taken<'_> {
    fn drop(&mut self) {
        self.0.give(self.1);
    }
}

impl Turns {
    pub fn new(count: usize) -> Self {
        Self(Arc::new((Mutex::new(count), Condvar::new())))
    }

    /// Those of which this thread has one.
    pub fn current() -> Option<Self> {
        HELD.with_borrow(Clone::clone)
    }

    /// `count` must be no more than there are in all.
    pub fn take(&self, count: usize) -> Taken<'_> {
        let (free, changed) = &*self.0;
        let free = free.lock().unwrap_or_else(PoisonError::into_inner);
        *changed.wait_while(free, |free| *free < count).unwrap_or_else(PoisonError::into_inner) -= count;
        Taken(self, count)
    }

    fn give(&self, count: usize) {
        *self.0.0.lock().unwrap_or_else(PoisonError::into_inner) += count;
        self.0.1.notify_all();
    }

    /// Does `work` in a turn, which it may give up for a while with [`aside`].
    pub fn during<T>(&self, work: impl FnOnce() -> T) -> T {
        let (_turn, outer) = (self.take(1), HELD.replace(Some(self.clone())));
        let result = work();
        HELD.set(outer);
        result
    }
}

/// Lets another thread have this one's turn for as long as `wait` takes.
pub fn aside<T>(wait: impl FnOnce() -> T) -> T {
    let Some(turns) = HELD.take() else { return wait() };
    turns.give(1);
    let result = wait();
    std::mem::forget(turns.take(1));
    HELD.set(Some(turns));
    result
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;

    #[test]
    fn all_wait_at_once_and_few_work() {
        let (turns, all, working) = (Turns::new(2), Barrier::new(12), AtomicUsize::new(0));
        let work = || {
            let at_once = working.fetch_add(1, SeqCst) + 1;
            std::thread::sleep(std::time::Duration::from_millis(2));
            working.fetch_sub(1, SeqCst);
            at_once
        };
        let seen = crate::system::parallel::map(12, &[(); 12], |()| {
            turns.during(|| [work(), aside(|| all.wait().is_leader().into()), work()])
        });
        assert!(seen.iter().flatten().all(|at_once| *at_once <= 2), "{seen:?}");
    }
}
