//! A queue's list of jobs, asked for once for all who wait, and the more rarely the longer they have.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::fate::State;
use super::scheduler::{Queue, Row};
use crate::error::Error;

pub struct Board {
    queue: Queue,
    opened: Instant,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    /// When the last try ended.
    tried: Option<Instant>,
    /// The last answer, and when it was asked for.
    rows: Option<(Instant, Option<HashMap<String, Row>>)>,
    /// The last refusal, and since when there have been only such.
    fault: Option<(Instant, Error)>,
}

/// The least time between two questions. `is_urgent` is for a job that has reported, or is being withdrawn.
fn gap(open_for: Duration, is_urgent: bool) -> Duration {
    match is_urgent {
        true => (open_for / 20).clamp(Duration::from_millis(500), Duration::from_secs(10)),
        false => (open_for / 4).clamp(Duration::from_secs(1), Duration::from_secs(60)),
    }
}

impl Board {
    pub fn of(queue: &Queue) -> Arc<Self> {
        static ALL: Mutex<Vec<Arc<Board>>> = Mutex::new(Vec::new());
        let mut all = ALL.lock().unwrap_or_else(PoisonError::into_inner);
        all.iter().find(|board| board.queue == *queue).cloned().unwrap_or_else(|| {
            all.push(Arc::new(Self {
                queue: queue.clone(),
                opened: Instant::now(),
                known: Mutex::default(),
            }));
            all[all.len() - 1].clone()
        })
    }

    /// `None` until there is an answer that is newer than `since`. A row that is not listed has no id.
    pub fn row(&self, key: Option<&str>, since: Instant, is_urgent: bool) -> Option<Row> {
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let gap = gap(self.opened.elapsed(), is_urgent && known.fault.is_none());
        if known.tried.is_none_or(|tried| tried.elapsed() > gap) {
            let asked = Instant::now();
            match self.queue.list() {
                Ok(rows) => (known.rows, known.fault) = (Some((asked, rows)), None),
                Err(error) => {
                    known.fault = Some((known.fault.take().map_or(asked, |(first, _)| first), error))
                }
            }
            known.tried = Some(Instant::now());
        }
        let unlisted = |state| Row { id: String::new(), state };
        match known.rows.as_ref().filter(|_| known.fault.is_none())? {
            (asked, Some(rows)) if let Some(key) = key => {
                (*asked >= since).then(|| rows.get(key).cloned().unwrap_or(unlisted(State::Unlisted)))
            }
            _ => Some(unlisted(State::Unknowable)),
        }
    }

    /// Why the queue does not answer, and for how long it has not.
    pub fn fault(&self) -> Option<(Duration, Error)> {
        let known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        known.fault.as_ref().map(|(first, error)| (first.elapsed(), error.clone()))
    }
}
