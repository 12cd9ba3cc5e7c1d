//! Simulated time. Each daemon has a thread, and one runs at a time, so a seed decides all that happens.

use std::{
    collections::{BTreeMap, BTreeSet},
    thread::{self, Thread},
};

use basemint_proto::Digest;
use bytes::Bytes;
use parking_lot::{Mutex, MutexGuard};

pub struct State {
    /// Milliseconds since 1970, by the bucket's clock.
    pub now: u64,
    pub random: fastrand::Rng,
    /// With when each was written, in seconds.
    pub records: BTreeMap<String, (Bytes, i64)>,
    pub blobs: BTreeSet<Digest>,
    /// The blob that each daemon has told its client is safe.
    pub promised: BTreeMap<usize, Digest>,
    pub losses: Vec<String>,
    pub counts: BTreeMap<&'static str, u64>,
    /// By time, and then by the order in which they were made.
    agenda: BTreeMap<(u64, u64), Entry>,
    entries: u64,
    running: Option<thread::ThreadId>,
}

enum Entry {
    Wake(Thread),
    Effect(Box<dyn FnOnce(&mut State) + Send>),
}

impl State {
    pub fn second(&self) -> i64 {
        (self.now / 1000) as i64
    }

    pub fn count(&mut self, what: &'static str) {
        *self.counts.entry(what).or_default() += 1;
    }

    pub fn later(&mut self, delay: u64, effect: impl FnOnce(&mut State) + Send + 'static) {
        self.plan(delay, Entry::Effect(Box::new(effect)));
    }

    fn plan(&mut self, delay: u64, entry: Entry) {
        self.entries += 1;
        self.agenda.insert((self.now + delay, self.entries), entry);
    }

    /// Lets time pass until a thread's turn.
    fn hand_on(&mut self) {
        while let Some(((time, _), entry)) = self.agenda.pop_first() {
            self.now = time;
            match entry {
                Entry::Effect(effect) => effect(self),
                Entry::Wake(thread) => {
                    self.running = Some(thread.id());
                    return thread.unpark();
                }
            }
        }
    }
}

pub struct World(Mutex<State>);

impl World {
    pub fn new(seed: u64) -> Self {
        let (records, blobs, promised, losses, counts, agenda) = Default::default();
        let (now, random) = (1_700_000_000_000, fastrand::Rng::with_seed(seed));
        Self(Mutex::new(State {
            now,
            random,
            records,
            blobs,
            promised,
            losses,
            counts,
            agenda,
            entries: 0,
            running: None,
        }))
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock()
    }

    pub fn sleep(&self, milliseconds: u64) {
        let mut state = self.state();
        state.plan(milliseconds, Entry::Wake(thread::current()));
        state.hand_on();
        drop(state);
        self.await_turn();
    }

    fn await_turn(&self) {
        while self.state().running != Some(thread::current().id()) {
            thread::park();
        }
    }

    /// Until all have ended, and every request on its way has landed.
    pub fn run(&self, daemons: usize, live: impl Fn(usize) + Sync) {
        /// Even a thread that panics lets the others go on.
        struct Turn<'a>(&'a World);
        impl Drop for Turn<'_> {
            fn drop(&mut self) {
                self.0.state().hand_on();
            }
        }
        thread::scope(|scope| {
            for number in 0..daemons {
                let live = &live;
                let daemon = scope.spawn(move || {
                    self.await_turn();
                    let _turn = Turn(self);
                    live(number);
                });
                self.state().plan(0, Entry::Wake(daemon.thread().clone()));
            }
            self.state().hand_on();
        });
    }
}
