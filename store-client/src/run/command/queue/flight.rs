//! This process's jobs, and what becomes of them when it ends.
//!
//! A hangup leaves all of them for the next basemint, as SIGKILL does. Any other signal cancels them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, TryLockError, Weak};
use std::time::{Duration, Instant};

use indicatif::ProgressBar;
use signal_hook::consts::SIGHUP;

use super::scheduler::Queue;
use super::ticket::{CLAIM, STOP, Ticket};
use crate::system::interrupt;
use crate::terminal::{Printer, count};

/// How long a signal waits for the id of a job that is being submitted.
const LAST_SUBMISSION: Duration = Duration::from_secs(5);

/// Held while a job is submitted, which also spares the scheduler many at once.
static SUBMITTING: Mutex<()> = Mutex::new(());
static JOBS: Mutex<Jobs> = Mutex::new(Jobs { live: BTreeMap::new(), collected: BTreeMap::new(), landed: 0 });

/// By their nonces.
pub struct Jobs {
    live: BTreeMap<String, (Ticket, Queue, Option<String>)>,
    /// Their tickets stay until the sweep is over, so that going on with it does not run them again.
    collected: BTreeMap<String, Ticket>,
    /// How many have left the queue.
    pub landed: usize,
}

pub fn jobs() -> MutexGuard<'static, Jobs> {
    JOBS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn submitting() -> MutexGuard<'static, ()> {
    SUBMITTING.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Jobs {
    pub fn add(&mut self, ticket: &Ticket, queue: &Queue, id: Option<&str>) {
        interrupt::before_dying(on_signal);
        self.live.insert(ticket.nonce(), (ticket.clone(), queue.clone(), id.map(str::to_owned)));
    }

    pub fn remove(&mut self, ticket: &Ticket) {
        self.landed += usize::from(self.live.remove(&ticket.nonce()).is_some_and(|(.., id)| id.is_some()));
    }

    pub fn keep(&mut self, ticket: &Ticket) {
        interrupt::before_dying(on_signal);
        self.collected.insert(ticket.nonce(), ticket.clone());
    }

    pub fn has_kept(&self, ticket: &Ticket) -> bool {
        self.collected.contains_key(&ticket.nonce())
    }

    pub fn any_in_queue(&self) -> bool {
        self.live.values().any(|(.., id)| id.is_some())
    }

    /// The sweep is over.
    pub fn conclude(&mut self) {
        std::mem::take(&mut self.collected).values().for_each(|ticket| drop(ticket.remove()));
    }
}

fn on_signal(signal: i32) {
    let start = Instant::now();
    let submitting = loop {
        match SUBMITTING.try_lock() {
            Err(TryLockError::WouldBlock) if start.elapsed() < LAST_SUBMISSION => {
                std::thread::sleep(Duration::from_millis(1))
            }
            held => break held,
        }
    };
    let (mut jobs, printer) = (jobs(), Printer::new(false));
    if signal != SIGHUP {
        jobs.conclude();
        cancel_all(&jobs, &printer);
    } else if !jobs.live.is_empty() {
        printer.note(&format!(
            "left {} in the queue, for the same command to pick up",
            count(jobs.live.len(), "job")
        ));
    }
    // No thread may submit another, or take a cancelled job for a failed case.
    std::mem::forget((submitting, jobs));
}

fn cancel_all(jobs: &Jobs, printer: &Printer) {
    let (mut queues, mut unstarted) = (Vec::<(&Queue, Vec<&str>)>::new(), Vec::new());
    for (ticket, queue, id) in jobs.live.values() {
        let _ = ticket.mark(STOP);
        unstarted.extend(ticket.mark(CLAIM).is_ok_and(|is_ours| is_ours).then_some(ticket));
        match queues.iter_mut().find(|(known, _)| *known == queue) {
            Some((_, ids)) => ids.extend(id.as_deref()),
            None => queues.push((queue, Vec::from_iter(id.as_deref()))),
        }
    }
    for (queue, ids) in queues.iter().filter(|(_, ids)| !ids.is_empty()) {
        match queue.cancel(ids) {
            Ok(()) => printer.note(&format!("cancelled {}", count(ids.len(), "job"))),
            Err(error) => {
                printer.error(&error.hint(format!("these jobs will end by themselves: {}", ids.join(" "))))
            }
        }
    }
    // The others stay, to tell the next run that their slots are not yet free.
    unstarted.into_iter().for_each(|ticket| drop(ticket.remove()));
}

/// Returns once more than `landed` jobs have left the queue, or all have. Each lets one waiting thread go on.
pub fn wait_for_room(landed: usize) {
    static ANSWERED: Mutex<usize> = Mutex::new(0);
    let mut answered = ANSWERED.lock().unwrap_or_else(PoisonError::into_inner);
    *answered = landed.max(*answered);
    let is_full = |jobs: &Jobs| jobs.landed <= *answered && jobs.any_in_queue();
    while is_full(&jobs()) {
        std::thread::sleep(Duration::from_millis(100));
    }
    *answered = jobs().landed.min(*answered + 1);
}

/// One line on the terminal for all jobs, for as long as any is waited for.
pub fn waiting(printer: &Printer) -> impl Drop {
    static LINE: Mutex<Weak<ProgressBar>> = Mutex::new(Weak::new());
    struct Share(Arc<ProgressBar>);
    impl Share {
        fn show(&self, jobs: usize) {
            self.0.set_message(format!("waiting for {}", count(jobs, "job")));
        }
    }
    impl Drop for Share {
        fn drop(&mut self) {
            self.show(Arc::strong_count(&self.0) - 1);
        }
    }
    let mut line = LINE.lock().unwrap_or_else(PoisonError::into_inner);
    let share = Share(line.upgrade().unwrap_or_else(|| printer.busy("").into()));
    *line = Arc::downgrade(&share.0);
    share.show(Arc::strong_count(&share.0));
    share
}
