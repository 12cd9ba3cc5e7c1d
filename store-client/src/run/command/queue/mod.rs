//! Executions that a scheduler runs. A job is the supervisor of a local command, on another machine, with a folder
//! on the shared file system in place of a pipe.

mod board;
mod fate;
mod flight;
mod job;
mod listing;
pub(super) mod node;
mod scheduler;
mod slurm;
mod ticket;
mod watch;

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

use basemint_config::client::{QueueCommands, Scheduler};

pub use fate::Fate;
pub use job::Job;
use scheduler::Queue;

use crate::error::{Error, Result};
use crate::project::Case;
use crate::system::turns::{Taken, Turns, aside};
use crate::terminal::Printer;

/// What the user, and not the project, says about queues.
#[derive(Clone, Copy)]
pub struct Queueing {
    /// In place of each case's own.
    pub scheduler: Option<Scheduler>,
    /// How many jobs may be in queues at once.
    pub most: NonZeroUsize,
    /// How late a file that one machine wrote may show on another.
    pub delay: Duration,
}

/// The queue that a case's executions go to.
pub struct Route {
    queue: Queue,
    delay: Duration,
}

impl Route {
    pub fn queue(&self) -> &impl std::fmt::Debug {
        &self.queue
    }
}

impl Queueing {
    /// For the verbs that execute nothing.
    pub const NONE: Self =
        Self { scheduler: Some(Scheduler::Local), most: NonZeroUsize::MIN, delay: Duration::ZERO };

    pub fn scheduler_of(&self, case: &Case) -> Scheduler {
        self.scheduler.unwrap_or(case.scheduler)
    }

    pub fn takes(&self, case: &Case) -> bool {
        self.scheduler_of(case) != Scheduler::Local
    }

    /// What its costs are kept under, unless it runs here. The login node says nothing of the others.
    pub fn runner_of(&self, case: &Case) -> Option<String> {
        let partition = case.resources.partition.as_ref().map(|name| format!("-{name}")).unwrap_or_default();
        match self.scheduler_of(case) {
            Scheduler::Local => None,
            Scheduler::Slurm => Some(format!("slurm{partition}")),
            Scheduler::Commands => Some(format!("queue{partition}")),
        }
    }

    /// `None` for a case that runs here.
    pub fn route(&self, case: &Case) -> Result<Option<Route>> {
        let queue = match (self.scheduler_of(case), case.suite.queue.clone()) {
            (Scheduler::Local, _) => return Ok(None),
            (Scheduler::Slurm, _) => {
                case.resources.validate_for_slurm().map(|()| Queue::Slurm).map_err(Error::new)?
            }
            (Scheduler::Commands, Some(QueueCommands { submit, cancel, list_jobs })) => {
                Queue::Commands { dir: case.project.dir.clone(), submit, cancel, list_jobs }
            }
            (Scheduler::Commands, None) => {
                return Err(Error::new("the scheduler is `commands`, and its suite has none")
                    .hint("set `submit` and `cancel`, or choose another with --scheduler"));
            }
        };
        Ok(Some(Route { queue, delay: self.delay }))
    }

    /// Waits until one more job may be in a queue.
    pub fn place(&self) -> Taken<'static> {
        static PLACES: OnceLock<Turns> = OnceLock::new();
        let places = PLACES.get_or_init(|| Turns::new(self.most.get()));
        aside(|| places.take(1))
    }
}

pub(super) fn conclude() {
    flight::jobs().conclude();
}

/// Between two looks at the file system.
fn pause_after(waited: Duration) -> Duration {
    (waited / 20).clamp(Duration::from_millis(50), Duration::from_secs(5))
}

fn warn_once(printer: &Printer, topic: &str, text: impl FnOnce() -> String) {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if SAID.lock().unwrap_or_else(PoisonError::into_inner).insert(topic.to_owned()) {
        printer.warn(&text());
    }
}
