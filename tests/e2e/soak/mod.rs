//! Three daemons on one bucket, with uploads, pins, collection, kills and pauses all at once.
//!
//! A blob that a daemon acknowledged, and that its owner has not begun to give up, must be whole in the bucket
//! itself. The seed chooses each thread's steps, and `BASEMINT_SEED` repeats them. Timing decides the rest.

mod fleet;
mod owner;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::json;

use crate::support::{S3, World, on_each_s3};
use fleet::Fleet;
use owner::{Owner, Pool};

const OWNERS: usize = 4;
/// Each must have happened, or the run has shown too little.
const REQUIRED: [&str; 12] = [
    "small uploads",
    "batches",
    "resumed uploads",
    "confirmations",
    "pins",
    "releases",
    "collections",
    "deletions",
    "claims of a deleted blob",
    "kills",
    "pauses",
    "wiped disks",
];

on_each_s3!(a_few_seconds_of_trouble_lose_nothing);
fn a_few_seconds_of_trouble_lose_nothing(server: S3) {
    run(server, Duration::from_secs(7), 1);
}

on_each_s3!(
    #[ignore = "it takes five minutes"]
    soak_of_five_minutes
);
fn soak_of_five_minutes(server: S3) {
    run(server, Duration::from_secs(300), 15);
}

#[derive(Default)]
struct Progress {
    counts: Mutex<BTreeMap<&'static str, u64>>,
    is_over: AtomicBool,
}

impl Progress {
    fn add(&self, what: &'static str, count: u64) {
        *self.counts.lock().unwrap().entry(what).or_default() += count;
    }

    fn short_of(&self, least: u64) -> Vec<&str> {
        let counts = self.counts.lock().unwrap();
        Vec::from_iter(REQUIRED.into_iter().filter(|what| counts.get(what) < Some(&least)))
    }

    /// A step that fails ends every thread's work.
    fn repeat(&self, mut step: impl FnMut()) {
        struct End<'a>(&'a AtomicBool);
        impl Drop for End<'_> {
            fn drop(&mut self) {
                self.0.store(true, Relaxed);
            }
        }
        let _end = End(&self.is_over);
        while !self.is_over.load(Relaxed) {
            step();
        }
    }
}

/// On a slow machine it goes on past `length`, until all that is required has happened `least` times.
fn run(server: S3, length: Duration, least: u64) {
    let seed = std::env::var("BASEMINT_SEED").map_or(fastrand::u64(..), |seed| seed.parse().unwrap());
    eprintln!("{server:?}: BASEMINT_SEED={seed}");
    let (mut rng, progress, world) = (Rng::with_seed(seed), &Progress::default(), World::empty());
    let fleet = &Fleet::start(server.bucket(&world), world);
    let pool = &Pool::new(&mut rng);
    let mut owners =
        Vec::from_iter((0..OWNERS).map(|number| Owner::new(number, fleet, pool, progress, rng.fork())));
    let admin = &fleet.new_token("root --admin");

    scope(|scope| {
        for owner in &mut owners {
            scope.spawn(|| progress.repeat(|| owner.step()));
        }
        for mut rng in [rng.fork(), rng.fork()] {
            scope.spawn(move || progress.repeat(|| collect(fleet, admin, progress, &mut rng)));
        }
        let (mut rng, mut turn) = (rng.fork(), (0..3).cycle());
        scope.spawn(move || progress.repeat(|| fleet.disturb(turn.next().unwrap(), progress, &mut rng)));
        let start = Instant::now();
        progress.repeat(|| {
            sleep(Duration::from_millis(100));
            let is_enough = start.elapsed() > length && progress.short_of(least).is_empty();
            progress
                .is_over
                .fetch_or(is_enough || start.elapsed() > length + Duration::from_secs(120), Relaxed);
        });
    });

    // Only what the bucket has recorded protects a blob now.
    (0..3).for_each(|number| fleet.restart(number, true));
    fleet.insist(&mut rng, admin, "gc", &json!({"confirm": true, "empty_trash": true}));
    owners.iter().for_each(Owner::check_all);
    eprintln!("{server:?}: nothing lost in {:?}", progress.counts.lock().unwrap());
    assert_eq!(progress.short_of(least), [""; 0], "too few of these");
}

fn collect(fleet: &Fleet, admin: &str, progress: &Progress, rng: &mut Rng) {
    sleep(Duration::from_millis(rng.u64(..600)));
    let request = json!({"confirm": true, "empty_trash": rng.u8(..4) > 0});
    if let Some(report) = fleet.post(rng, admin, "gc", &request) {
        progress.add("collections", 1);
        progress.add("deletions", report["deleted"]["blobs"].as_u64().unwrap());
    }
}
