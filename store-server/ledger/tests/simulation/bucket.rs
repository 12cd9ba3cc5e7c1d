//! One process's line to the simulated bucket. Requests are late, time out and land afterwards, or end in a crash.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use basemint_ledger::{
    Listed, Object, Objects,
    bucket::{Service, Target, Window},
    fault::{Fault, Result},
};
use basemint_proto::{BlobInfo, BlobPage, Digest, ErrorCode};
use bytes::Bytes;
use parking_lot::Mutex;

use crate::{
    Step,
    world::{State, World},
};

/// In seconds.
pub const TERM: u64 = 2;
const LEASE: &str = "lease.json";

/// What some real buckets do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flaw {
    RefusesConditions,
    Ignores(Condition),
    IgnoresExpiry,
    RefusesPresigned,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Condition {
    None,
    IfNoneMatch,
    IfMatch,
}

pub struct Line {
    pub world: Arc<World>,
    pub left_out: Option<Step>,
    /// How many seconds this process's clock is ahead.
    pub skew: i64,
    pub is_calm: bool,
    pub flaw: Option<Flaw>,
    /// Milliseconds that each request of a calm line takes.
    pub distance: u64,
    pub is_collecting: AtomicBool,
    pub has_crashed: AtomicBool,
    /// For a collector that does not read the claims anew: the entry beyond which it sees nothing while it has the
    /// lease, and the last entry that it has listed.
    blinkers: Mutex<(Option<String>, String)>,
}

fn version(bytes: &Bytes) -> String {
    let mut hasher = DefaultHasher::new();
    bytes.hash(&mut hasher);
    hasher.finish().to_string()
}

impl Line {
    pub fn new(world: &Arc<World>, left_out: Option<Step>, skew: i64, is_calm: bool) -> Self {
        let (is_collecting, has_crashed, blinkers) = Default::default();
        Self {
            flaw: None,
            distance: 0,
            world: world.clone(),
            left_out,
            skew,
            is_calm,
            is_collecting,
            has_crashed,
            blinkers,
        }
    }

    pub fn omits(&self, step: Step) -> bool {
        self.left_out == Some(step)
    }

    /// `trouble` is the chance in 100 of a delay that can outlast a lease, and half that of a timeout.
    fn request<T>(&self, trouble: u8, effect: impl FnOnce(&mut State) -> T + Send + 'static) -> Result<T> {
        if self.has_crashed.load(Relaxed) {
            return Err(Fault::stopping());
        }
        if self.distance > 0 {
            self.world.sleep(self.distance);
        }
        let mut state = self.world.state();
        if trouble == 0 || self.is_calm {
            return Ok(effect(&mut state));
        }
        let limit = if state.random.u8(..100) < trouble { 4000 * TERM } else { 60 };
        let delay = state.random.u64(..limit);
        if state.random.u8(..200) < trouble {
            let crashes = state.random.bool();
            state.count(if crashes { "crashes" } else { "timeouts" });
            self.has_crashed.store(crashes, Relaxed);
            let delay = state.random.u64(..4000 * TERM);
            state.later(delay, |state| drop(effect(state)));
            return Err(Fault::unavailable("no answer"));
        }
        drop(state);
        self.world.sleep(delay);
        Ok(effect(&mut self.world.state()))
    }

    /// Only the log and the lease are worth the time of a delay.
    fn on_record<T>(
        &self,
        key: &str,
        effect: impl FnOnce(&mut State, String) -> T + Send + 'static,
    ) -> Result<T> {
        let (trouble, key) = (
            if key == LEASE { 6 } else { 2 * u8::from(key.starts_with("log") || key.starts_with("inbox")) },
            key.to_owned(),
        );
        self.request(trouble, |state| effect(state, key))
    }

    fn write_if(
        &self,
        key: &str,
        bytes: Bytes,
        condition: Condition,
        holds: impl FnOnce(Option<&Bytes>) -> bool + Send + 'static,
    ) -> Result<bool> {
        if self.flaw == Some(Flaw::RefusesConditions) && condition != Condition::None {
            return Err(Fault::new(ErrorCode::Unsafe, "not implemented"));
        }
        let unconditional = self.flaw == Some(Flaw::Ignores(condition))
            || (key == LEASE && self.omits(Step::TakeTheLeaseOnlyIfUnchanged))
            || (key.starts_with("log/") && self.omits(Step::CreateEachEntryOnce));
        if key == LEASE && self.is_collecting.load(Relaxed) && self.omits(Step::ReadTheClaimsAfterTheLease) {
            let mut last = self.blinkers.lock();
            last.0 = last.0.is_none().then(|| last.1.clone());
        }
        self.on_record(key, move |state, key| {
            let writes = unconditional || holds(state.records.get(&key).map(|(bytes, _)| bytes));
            if writes {
                state.records.insert(key, (bytes, state.second()));
            }
            writes
        })
    }

    pub fn upload(&self, digest: Digest) -> Result<()> {
        self.request(2, move |state| _ = state.blobs.insert(digest))
    }
}

impl Objects for Line {
    fn read(&self, key: &str) -> Result<Option<Object>> {
        let find = |state: &mut State, key: String| state.records.get(&key).map(|(bytes, _)| bytes.clone());
        if key.starts_with("log/") && self.blinkers.lock().0.as_ref().is_some_and(|seen| key > seen.as_str())
        {
            return Ok(None);
        }
        // An entry never changes, so when it is read does not matter.
        let mut bytes = if key == LEASE || self.distance > 0 {
            self.on_record(key, find)?
        } else {
            find(&mut self.world.state(), key.into())
        };
        if key == LEASE && !self.is_collecting.load(Relaxed) {
            bytes.take_if(|_| self.omits(Step::ReadTheLeaseAfterClaiming));
            if let Some(bytes) = bytes.as_mut().filter(|_| self.omits(Step::LeaveTheBucketTimeToFinish)) {
                let mut lease: serde_json::Value = serde_json::from_slice(bytes).unwrap();
                lease["ends"] = (lease["ends"].as_i64().unwrap() - TERM as i64).into();
                *bytes = lease.to_string().into();
            }
        }
        Ok(bytes.map(|bytes| Object { version: version(&bytes), bytes }))
    }

    fn write(&self, key: &str, bytes: Bytes) -> Result<()> {
        self.write_if(key, bytes, Condition::None, |_| true).map(drop)
    }

    fn create(&self, key: &str, bytes: Bytes) -> Result<bool> {
        self.write_if(key, bytes, Condition::IfNoneMatch, |found| found.is_none())
    }

    fn delete(&self, key: &str) -> Result<()> {
        self.on_record(key, |state, key| drop(state.records.remove(&key)))
    }

    fn list(&self, folder: &str, after: &str) -> Result<Vec<Listed>> {
        let (prefix, start) = (format!("{folder}/"), format!("{folder}/{after}\0"));
        let mut listed = self.on_record(folder, move |state, _| {
            Vec::from_iter(state.records.range(start..).map_while(|(key, (bytes, modified))| {
                let (name, size) = (key.strip_prefix(&prefix)?.into(), bytes.len() as u64);
                Some(Listed { name, size, version: version(bytes), modified: *modified })
            }))
        })?;
        if folder == "inbox"
            && self.is_collecting.load(Relaxed)
            && self.omits(Step::ReadTheInboxAfterTheLease)
        {
            listed.clear();
        }
        let mut last = self.blinkers.lock();
        match &last.0 {
            Some(seen) if folder == "log" => listed.retain(|entry| format!("log/{}", entry.name) <= *seen),
            None if folder == "log" => {
                last.1 = listed.last().map(|entry| format!("log/{}", entry.name)).unwrap_or_default()
            }
            _ => {}
        }
        // A listing may lag.
        let lag = if folder == "log" && !self.is_calm {
            self.world.state().random.usize(..12).saturating_sub(9)
        } else {
            0
        };
        listed.truncate(listed.len().saturating_sub(lag));
        Ok(listed)
    }

    fn uptime(&self) -> Duration {
        // It runs fast, slow, or not at all.
        Duration::from_millis(self.world.state().now * (self.skew.unsigned_abs() % 4) / 2)
    }
}

impl Service for Line {
    fn replace(&self, key: &str, expected: &str, bytes: Bytes) -> Result<bool> {
        let expected = expected.to_owned();
        self.write_if(key, bytes, Condition::IfMatch, move |found| found.map(version) == Some(expected))
    }

    fn now(&self) -> Result<i64> {
        let is_own = self.omits(Step::UseTheBucketsClock) && !self.is_collecting.load(Relaxed);
        Ok(self.request(0, |state| state.second())? + if is_own { self.skew } else { 0 })
    }

    fn pause(&self, time: Duration) {
        self.world.state().count("waits for a lease");
        self.world.sleep(time.as_millis() as u64);
    }

    fn blobs_after(&self, _: Option<&Digest>) -> Result<BlobPage> {
        self.request(2, |state| BlobPage {
            blobs: state.blobs.iter().map(|digest| BlobInfo { digest: *digest, size: 1 }).collect(),
            next: None,
        })
    }

    fn sizes(&self, digests: &[Digest]) -> Result<Vec<Option<u64>>> {
        let digests = digests.to_vec();
        self.request(2, move |state| {
            digests.iter().map(|digest| state.blobs.contains(digest).then_some(1)).collect()
        })
    }

    fn delete_within(&self, targets: &[Target], window: Window) -> Result<()> {
        let has_expired = move |state: &State| state.second() > window.opens + window.lasts as i64;
        let refusal = || Fault::new(ErrorCode::Unsafe, "the request has expired");
        for target in targets {
            let digest = match *target {
                Target::Record(_) if self.flaw == Some(Flaw::RefusesPresigned) => return Err(refusal()),
                Target::Record(_)
                    if self.flaw != Some(Flaw::IgnoresExpiry) && has_expired(&self.world.state()) =>
                {
                    return Err(refusal());
                }
                Target::Record(key) => return self.delete(key),
                Target::Blob(digest) => digest,
            };
            let longest = if self.is_calm { 10 } else { 1000 * TERM };
            let expires = !self.omits(Step::LetDeletionsExpire);
            let answer = self.request(35, move |state| {
                if expires && has_expired(state) {
                    state.count("expired deletions");
                    return None;
                }
                // The bucket takes its time over a request that it has accepted.
                let work = state.random.u64(..longest);
                state.later(work, move |state| {
                    state.count("deletions");
                    state.blobs.remove(&digest);
                    let holder = state.promised.iter().find(|(_, promised)| **promised == digest);
                    state.losses.extend(
                        holder.map(|(holder, _)| format!("deleted what daemon {holder} had promised")),
                    );
                });
                Some(work)
            });
            match answer {
                Err(_) if self.omits(Step::KeepTheLeaseWhileInDoubt) => {}
                answer => self.world.sleep(answer?.ok_or_else(refusal)?),
            }
        }
        Ok(())
    }
}
