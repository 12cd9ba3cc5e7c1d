//! Blocking calls to what lies behind the daemon, and the bound on how many threads may wait for it.

mod bucket;

use std::{
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    thread,
    time::Duration,
};

use basemint_config::server::Limits;

pub use self::bucket::{BlockingBucket, variable};
use crate::fault::{Fault, Result};

/// Less than a client's, which then hears a 503 and not silence.
pub const PATIENCE: Duration = Duration::from_secs(20);
/// How many requests one call has in flight.
pub const PARALLEL: usize = 16;
/// Each occupies a thread. Without a bound, an origin that hangs would stop cached reads too.
const MAX_WAITING: usize = 160;

pub fn patience(limits: &Limits) -> Duration {
    PATIENCE.min(limits.progress_timeout.0)
}

/// Counts the threads that wait for the origin on behalf of strangers.
#[derive(Default)]
pub struct Waiting(AtomicUsize);

pub struct Turn<'a>(&'a Waiting);

impl Waiting {
    pub fn enter(&self) -> Result<Turn<'_>> {
        let (before, turn) = (self.0.fetch_add(1, Relaxed), Turn(self));
        if before < MAX_WAITING {
            Ok(turn)
        } else {
            Err(Fault::unavailable("too many requests wait for the store behind the daemon"))
        }
    }

    pub fn is_quiet(&self) -> bool {
        self.0.load(Relaxed) < MAX_WAITING / 2
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.0.fetch_sub(1, Relaxed);
    }
}

/// The answers keep the order of `items`.
pub fn in_parallel<I: Sync, T: Send>(items: &[I], work: impl Fn(&I) -> Result<T> + Sync) -> Result<Vec<T>> {
    let work_on = |share: &[I]| share.iter().map(&work).collect::<Result<Vec<_>>>();
    if items.len() <= 1 {
        return work_on(items);
    }
    thread::scope(|scope| {
        let shares = items.chunks(items.len().div_ceil(PARALLEL));
        let threads: Vec<_> =
            shares.map(|share| thread::Builder::new().spawn_scoped(scope, || work_on(share))).collect();
        let mut answers = Vec::new();
        for thread in threads {
            answers.extend(thread?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok(answers)
    })
}
