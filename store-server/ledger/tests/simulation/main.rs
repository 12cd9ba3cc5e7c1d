//! Several daemons write, pin and collect on one simulated bucket, through the real ledger, lease and collector.
//!
//! No blob may be deleted between the answer that it is safe and the request that gives it up. To show that this
//! check can fail, each step of the protocol is left out in turn, and some seed must then lose a blob.

#![expect(clippy::unwrap_used, reason = "these are tests")]

mod bucket;
mod records;
mod world;

use std::{
    collections::BTreeMap,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use basemint_ledger::{
    Claimant, Door, KEYS, Keeping, Ledger, MemoryTable, Rows,
    bucket::{Service, SharedBucket},
    collect,
    fault::Result,
    pin, release,
};
use basemint_proto::{BlobInfo, Digest, GcReport, GcRequest, PinRequest, Verb};
use jiff::Timestamp;

use crate::{
    bucket::{Line, TERM},
    world::World,
};

const DAEMONS: usize = 4;
const BLOBS: u8 = 3;
const ROUNDS: usize = 12;

/// Declares the steps and their list at once, so that none can be added and never left out.
macro_rules! steps {
    ($($step:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        enum Step { $($step),* }
        const STEPS: &[Step] = &[$(Step::$step),*];
    };
}

steps! {
    ClaimBeforeUploading,
    CreateEachEntryOnce,
    ReadTheLeaseAfterClaiming,
    LookAgainAfterClaiming,
    TakeTheLeaseOnlyIfUnchanged,
    ReadTheInboxAfterTheLease,
    ReadTheClaimsAfterTheLease,
    LetDeletionsExpire,
    LeaveTheBucketTimeToFinish,
    KeepTheLeaseWhileInDoubt,
    UseTheBucketsClock,
}

fn blob(number: u8) -> BlobInfo {
    BlobInfo { digest: Digest::from_bytes([number; 32]), size: 1 }
}

/// One run of a daemon, with one client, who has an account of its own.
struct Daemon {
    line: Arc<Line>,
    bucket: Arc<SharedBucket>,
    ledger: Ledger,
    table: Arc<MemoryTable>,
    client: Claimant,
}

impl Daemon {
    fn start(number: usize, line: Arc<Line>, table: Arc<MemoryTable>) -> Self {
        let name = format!("{number}-{}", line.world.state().random.u64(..));
        let bucket = Arc::new(SharedBucket::new(line.clone(), name, Duration::from_secs(TERM)));
        let (account, repository) = (format!("p{number}").parse().unwrap(), "r".parse().unwrap());
        let client = Claimant {
            account,
            repository,
            who: "w".into(),
            door: Door::Http,
            verb: Verb::Put,
            commit: None,
            run: None,
        };
        Self { ledger: Ledger::new(bucket.clone(), table.clone()), line, bucket, table, client }
    }

    /// With an empty disk, and a line on which nothing goes wrong.
    fn calm(number: usize, world: &Arc<World>) -> Self {
        let daemon = Self::start(number, Line::new(world, None, 0, true).into(), Arc::default());
        // One that cannot, says why at its first write.
        let _ = daemon.bucket.prepare();
        daemon
    }

    fn now(&self) -> Timestamp {
        Timestamp::from_second(self.line.world.state().second() + self.line.skew).unwrap()
    }

    fn keeping(&self) -> Keeping<'_> {
        Keeping { ledger: &self.ledger, shelf: &*self.bucket, grace: Duration::ZERO, trash: Duration::ZERO }
    }

    fn claim(&self, blob: BlobInfo) -> Result<()> {
        self.ledger.claim(&self.client, &[blob], None, self.now())
    }

    fn put(&self, blob: BlobInfo) -> Result<bool> {
        match self.line.omits(Step::ClaimBeforeUploading) {
            false => self.claim(blob).and_then(|()| self.line.upload(blob.digest)),
            true => self.line.upload(blob.digest).and_then(|()| self.claim(blob)),
        }
        .map(|()| true)
    }

    /// As a client does that writes straight to the bucket.
    fn put_as_a_guest(&self, blob: BlobInfo) -> Result<bool> {
        let ledger =
            Ledger::new(Arc::new(SharedBucket::guest(self.line.clone())), Arc::new(MemoryTable::default()));
        ledger.claim(&self.client, &[blob], None, self.now())?;
        self.line.upload(blob.digest).map(|()| true)
    }

    fn confirm(&self, blob: BlobInfo) -> Result<bool> {
        let is_there = || self.line.sizes(&[blob.digest]).map(|sizes| sizes[0].is_some());
        if !is_there()? {
            return Ok(false);
        }
        self.claim(blob)?;
        Ok(self.line.omits(Step::LookAgainAfterClaiming) || is_there()?)
    }

    fn pin(&self, digests: Vec<Digest>) -> Result<bool> {
        let request = PinRequest {
            digests,
            repository: self.client.repository.clone(),
            force: true,
            ..PinRequest::default()
        };
        Ok(pin(self.keeping(), &self.client, request, self.now())?.missing.is_empty())
    }

    fn release(&self, blob: BlobInfo) -> Result<()> {
        self.bucket.prepare()?;
        release(&self.ledger, &self.client, &[blob.digest], self.now()).map(drop)
    }

    fn collect(&self, empty_trash: bool) -> Result<GcReport> {
        self.line.is_collecting.store(true, Relaxed);
        let report = collect(self.keeping(), "admin", GcRequest { confirm: true, empty_trash }, self.now());
        self.line.is_collecting.store(false, Relaxed);
        report
    }

    fn rows(&self) -> Vec<(Vec<u8>, Vec<u8>)> {
        self.ledger.catch_up().unwrap();
        let mut rows = Vec::new();
        self.table
            .visit(KEYS.start, &mut |key, value| {
                rows.push((key.to_vec(), value.to_vec()));
                Ok(true)
            })
            .unwrap();
        rows
    }
}

fn live(world: &Arc<World>, number: usize, left_out: Option<Step>) {
    let mut random = world.state().random.fork();
    // S3 refuses whoever is more than 15 minutes out.
    let skew = random.i64(-900..=900);
    let start = |table| Daemon::start(number, Line::new(world, left_out, skew, false).into(), table);
    let mut daemon = start(Arc::default());
    let restart_if_crashed = |daemon: &mut Daemon| {
        if daemon.line.has_crashed.load(Relaxed) {
            let keeps_its_disk = world.state().random.u8(..4) > 0;
            *daemon = start(if keeps_its_disk { daemon.table.clone() } else { Arc::default() });
        }
    };
    for _ in 0..ROUNDS {
        let (wanted, way) = (blob(random.u8(..BLOBS)), random.u8(..5));
        let is_safe = match way {
            0 => daemon.pin(vec![wanted.digest]),
            1 => daemon.confirm(wanted),
            2 => daemon.put_as_a_guest(wanted),
            _ => daemon.put(wanted),
        };
        if is_safe.unwrap_or(false) {
            let mut state = world.state();
            state.count("promises");
            state.promised.insert(number, wanted.digest);
            if !state.blobs.contains(&wanted.digest) {
                state.losses.push(format!("daemon {number} promised what is not there"));
            }
            drop(state);
            world.sleep(random.u64(..2000 * TERM));
            world.state().promised.remove(&number);
        }
        restart_if_crashed(&mut daemon);
        while if way == 0 { daemon.pin(Vec::new()).is_err() } else { daemon.release(wanted).is_err() } {
            restart_if_crashed(&mut daemon);
        }
        // Their failures are those of the line, and the next round tries again.
        match random.u8(..10) {
            0 => drop(daemon.bucket.save_snapshot(&daemon.ledger)),
            1..8 => drop(daemon.collect(random.u8(..4) > 0)),
            _ => world.sleep(random.u64(..1000 * TERM)),
        }
        restart_if_crashed(&mut daemon);
    }
}

fn history(seed: u64, left_out: Option<Step>) -> Arc<World> {
    let world = Arc::new(World::new(seed));
    world.run(DAEMONS, |number| live(&world, number, left_out));
    world
}

/// Returns how often each thing happened.
fn check_histories(seeds: u64) -> BTreeMap<&'static str, u64> {
    let mut counts = BTreeMap::new();
    for seed in 0..seeds {
        let world = history(seed, None);
        assert_eq!(world.state().losses, [""; 0], "seed {seed}");
        world.run(1, |_| {
            let from_a_snapshot = Daemon::calm(0, &world);
            let rows = from_a_snapshot.rows();
            world.state().records.retain(|key, _| !key.starts_with("snapshots/"));
            assert!(rows == Daemon::calm(0, &world).rows(), "seed {seed}: a snapshot differs from the log");
            // Whatever was left half done, nothing stays in doubt or leased.
            let GcReport { held, never_claimed, .. } = from_a_snapshot.collect(true).unwrap();
            assert_eq!(world.state().blobs.len() as u64, held.blobs + never_claimed.blobs, "seed {seed}");
        });
        world.state().counts.iter().for_each(|(what, count)| *counts.entry(*what).or_default() += count);
    }
    for what in ["promises", "deletions", "expired deletions", "waits for a lease", "crashes", "timeouts"] {
        assert!(counts[what] >= seeds, "too few {what}: {counts:?}");
    }
    counts
}

#[test]
fn no_promised_blob_is_deleted() {
    check_histories(30);
}

#[test]
#[ignore = "part of the soak"]
fn soak() {
    eprintln!("2,000 simulated histories lost nothing: {:?}", check_histories(2000));
}

#[test]
fn a_seed_decides_the_whole_history() {
    let [first, second] = [7, 7].map(|seed| history(seed, None));
    assert!(first.state().records == second.state().records);
}

#[test]
fn with_any_step_left_out_a_blob_is_lost() {
    for &step in STEPS {
        let loses = |seed| !history(seed, Some(step)).state().losses.is_empty();
        assert!((0..1000).any(loses), "nothing is lost without {step:?}");
    }
}
