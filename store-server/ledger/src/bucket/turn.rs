//! Keeps a busy daemon from taking every number of the log. No safety rests on it.
//!
//! A writer that keeps losing says so in one object. Those who write without a break look there now and then, and wait.

use std::{cell::Cell, sync::Arc, time::Duration};

use bytes::Bytes;
use parking_lot::Mutex;

use super::Service;
use crate::{Log, fault::Result, log};

const KEY: &str = "turn";
const ASKS_AFTER: Duration = Duration::from_millis(150);
const ASKS_EVERY: Duration = Duration::from_secs(1);
const LOOKS_EVERY: Duration = Duration::from_millis(200);
/// With a longer break between its appends, a writer is in nobody's way.
const BREAK: Duration = Duration::from_secs(1);
/// They come to about 3 s, after which whoever asked counts as gone.
const PAUSES: u32 = 24;
const PAUSE_GROWS_BY: Duration = Duration::from_millis(10);

pub struct Turns {
    service: Arc<dyn Service>,
    name: String,
    last: Mutex<Last>,
}

#[derive(Default)]
struct Last {
    append: Option<Duration>,
    look: Duration,
    /// The request that it has waited for.
    request: Bytes,
}

impl Turns {
    pub fn new(service: Arc<dyn Service>, name: String) -> Self {
        Self { service, name, last: Mutex::default() }
    }

    pub fn append(&self, log: &Log, lines: &[u8]) -> Result<()> {
        self.give_way()?;
        let (began, asked) = (self.service.uptime(), Cell::new(None));
        let outcome = log.append_with(lines, |number, entry| {
            let is_ours = self.service.create(&log::key(number), entry)?;
            let now = self.service.uptime();
            if !is_ours && now >= asked.get().map_or(began + ASKS_AFTER, |asked| asked + ASKS_EVERY) {
                self.service.write(KEY, format!("{} {number}", self.name).into())?;
                asked.set(Some(now));
            }
            Ok(is_ours)
        });
        if asked.get().is_some() {
            // If this fails, the others wait a little longer.
            let _ = self.service.write(KEY, Bytes::new());
        }
        self.last.lock().append = Some(self.service.uptime());
        outcome
    }

    fn give_way(&self) -> Result<()> {
        let (mut last, now) = (self.last.lock(), self.service.uptime());
        if last.append.is_none_or(|append| now > append + BREAK) || now < last.look + LOOKS_EVERY {
            return Ok(());
        }
        let request =
            || self.service.read(KEY).map(|object| object.map(|object| object.bytes).unwrap_or_default());
        let mut seen = request()?;
        if seen != last.request {
            for pause in (1..=PAUSES).map(|count| PAUSE_GROWS_BY * count) {
                if seen.is_empty() {
                    break;
                }
                self.service.pause(pause);
                seen = request()?;
            }
        }
        (last.look, last.request) = (self.service.uptime(), seen);
        Ok(())
    }
}
