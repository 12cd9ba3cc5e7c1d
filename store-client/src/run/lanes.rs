//! How many cases of a sweep, or members of an ensemble, are worked on at once.

use std::num::NonZeroUsize;
use std::sync::{Mutex, OnceLock};

use super::locked_case::Tools;

use super::command::queue::Queueing;
use crate::project::Case;
use crate::system::parallel;
use crate::system::turns::{Turns, aside};

/// A case that a scheduler runs takes a turn only to be readied, and then to be compared.
pub struct Lanes {
    queueing: Queueing,
    pub threads: usize,
    here: Turns,
    queued: Turns,
}

impl Lanes {
    pub fn of<'c, 'a: 'c>(
        queueing: Queueing,
        jobs: Option<NonZeroUsize>,
        cases: impl Iterator<Item = &'c Case<'a>>,
    ) -> Self {
        let here = jobs.map_or(1, NonZeroUsize::get);
        let queued = cases.filter(|case| queueing.takes(case)).count();
        Self {
            queueing,
            threads: here + queued.min(queueing.most.get()),
            here: Turns::new(here),
            queued: Turns::new(or_cores(jobs)),
        }
    }

    pub fn during<T>(&self, case: &Case, work: impl FnOnce() -> T) -> T {
        if self.queueing.takes(case) { &self.queued } else { &self.here }.during(work)
    }
}

fn or_cores(jobs: Option<NonZeroUsize>) -> usize {
    jobs.map_or_else(parallel::cores, NonZeroUsize::get)
}

/// `work` of each of an ensemble's members, by its place.
pub fn each_member<R: Send + Sync>(
    tools: &Tools,
    case: &Case,
    members: usize,
    work: impl Fn(usize) -> R + Sync,
) -> Vec<R> {
    let (places, most) = (Vec::from_iter(0..members), tools.queueing.most.get());
    if !tools.queueing.takes(case) {
        // Or else each case of a sweep would take all the cores.
        static ALL_CORES: Mutex<()> = Mutex::new(());
        let _held = aside(|| ALL_CORES.lock());
        return parallel::map(or_cores(tools.jobs), &places, |nth| work(*nth));
    }
    // Each member's job has a thread to wait for it, and all ensembles share those.
    static THREADS: OnceLock<Turns> = OnceLock::new();
    let turns = Turns::current().unwrap_or_else(|| Turns::new(or_cores(tools.jobs)));
    aside(|| {
        let _held = THREADS.get_or_init(|| Turns::new(most)).take(members.min(most));
        parallel::map(most, &places, |nth| turns.during(|| work(*nth)))
    })
}
