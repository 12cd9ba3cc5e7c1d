//! A project that claims, pins and gives up blobs, and knows which it was promised.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::sleep;
use std::time::Duration;

use basemint_proto::frames::{Frame, Piece};
use basemint_proto::{Digest, headers};
use fastrand::Rng;
use serde_json::{Value, json};

use super::{Fleet, Progress};

/// Few, so that owners and collectors meet.
const SIZES: [usize; 12] = [2, 9, 40, 100, 700, 3000, 4096, 9000, 20_000, 65_537, 150_000, 600_000];
/// With more, hardly a blob would be without an owner.
const MOST_HELD: usize = 3;

struct Blob {
    digest: Digest,
    bytes: Vec<u8>,
    was_stored: AtomicBool,
}

pub struct Pool([Blob; SIZES.len()]);

impl Pool {
    pub fn new(rng: &mut Rng) -> Self {
        Self(SIZES.map(|size| {
            let bytes = Vec::from_iter((0..size).map(|_| rng.u8(..)));
            Blob { digest: Digest::of(&bytes), bytes, was_stored: false.into() }
        }))
    }

    fn digests(&self, blobs: &[usize]) -> Vec<Digest> {
        Vec::from_iter(blobs.iter().map(|blob| self.0[*blob].digest))
    }

    /// Those of `blobs` that a list of digests names.
    fn named(&self, blobs: &[usize], list: &Value) -> Vec<usize> {
        let is_named = |blob: &usize| list.as_array().unwrap().contains(&json!(self.0[*blob].digest));
        Vec::from_iter(blobs.iter().copied().filter(is_named))
    }

    fn frame(&self, blob: usize, range: Range<usize>) -> Vec<u8> {
        let Blob { digest, bytes, .. } = &self.0[blob];
        let piece = Piece::raw(*digest, bytes.len() as u64, range.start as u64, range.len() as u32);
        [&Frame::Piece(piece).encode(), &bytes[range]].concat()
    }
}

pub struct Owner<'a> {
    fleet: &'a Fleet,
    pool: &'a Pool,
    progress: &'a Progress,
    rng: Rng,
    token: String,
    /// Acknowledged, and not being given up.
    puts: BTreeSet<usize>,
    mints: BTreeSet<usize>,
    pinned: BTreeSet<usize>,
    /// Claimed with no answer, which may hold a blob all the same.
    unanswered: BTreeSet<usize>,
    /// For a failure's message.
    story: Vec<String>,
}

impl<'a> Owner<'a> {
    pub fn new(number: usize, fleet: &'a Fleet, pool: &'a Pool, progress: &'a Progress, rng: Rng) -> Self {
        let token = fleet.new_token(&format!("owner-{number} --project project-{number}"));
        let [puts, mints, pinned, unanswered] = Default::default();
        Self { fleet, pool, progress, rng, token, puts, mints, pinned, unanswered, story: Vec::new() }
    }

    pub fn step(&mut self) {
        let [one, other] = self.rng.choose_multiple(0..SIZES.len(), 2).try_into().unwrap();
        match self.rng.u8(..7) {
            _ if self.puts.len() + self.mints.len() + self.unanswered.len() >= MOST_HELD => self.release(),
            0 => self.claim("small uploads", &[one], Self::put),
            1 => self.claim("batches", &[one, other], Self::batch),
            2 => self.claim("resumed uploads", &[one], Self::resume),
            3 => self.claim("confirmations", &[one, other], Self::confirm),
            4 => self.pin(one),
            5 => self.release(),
            _ => sleep(Duration::from_millis(self.rng.u64(..200))),
        }
        self.check_all();
    }

    pub fn check_all(&self) {
        for blob in &(&self.puts | &self.mints) | &self.pinned {
            let Blob { digest, bytes, .. } = &self.pool.0[blob];
            let found = self.fleet.object(*digest);
            let story = &self.story[self.story.len().saturating_sub(12)..];
            assert!(found.as_ref() == Some(bytes), "blob {blob}, {digest}, is lost after {story:#?}");
            self.progress.add("checks", 1);
        }
    }

    /// `way` gives those of `blobs` that were acknowledged.
    fn claim(
        &mut self,
        what: &'static str,
        blobs: &[usize],
        way: fn(&mut Self, &str, &[usize]) -> Option<Vec<usize>>,
    ) {
        let first = &self.pool.0[blobs[0]];
        let was_deleted = first.was_stored.load(Relaxed) && self.fleet.object(first.digest).is_none();
        let is_mint = self.rng.bool();
        let verb = if is_mint { "mint" } else { "put" };
        let answer = way(self, verb, blobs);
        self.story.push(format!("{what} of {blobs:?} by {verb}: {answer:?}"));
        let Some(acknowledged) = answer else { return self.unanswered.extend(blobs) };
        self.progress.add(what, acknowledged.len().min(1) as u64);
        self.progress
            .add("claims of a deleted blob", (was_deleted && acknowledged.contains(&blobs[0])).into());
        acknowledged.iter().for_each(|blob| self.pool.0[*blob].was_stored.store(true, Relaxed));
        // A confirmation may have claimed a blob that it then found missing.
        self.unanswered.extend(blobs.iter().filter(|blob| !acknowledged.contains(blob)));
        if is_mint { &mut self.mints } else { &mut self.puts }.extend(acknowledged);
    }

    fn put(&mut self, verb: &str, blobs: &[usize]) -> Option<Vec<usize>> {
        let Blob { digest, bytes, .. } = &self.pool.0[blobs[0]];
        self.fleet.call(&mut self.rng, &self.token, |client, url| {
            client.put(format!("{url}/{digest}")).header(headers::VERB, verb).body(bytes.clone())
        })?;
        Some(blobs.into())
    }

    fn upload(&mut self, verb: &str, pieces: &[(usize, Range<usize>)]) -> Option<Vec<usize>> {
        let frames = pieces.iter().map(|(blob, range)| self.pool.frame(*blob, range.clone()));
        let body = Vec::from_iter(frames.chain([Frame::End.encode()])).concat();
        let answer = self.fleet.call(&mut self.rng, &self.token, |client, url| {
            client.post(format!("{url}/v1/upload")).header(headers::VERB, verb).body(body)
        })?;
        Some(self.pool.named(&Vec::from_iter(pieces.iter().map(|piece| piece.0)), &answer["stored"]))
    }

    fn batch(&mut self, verb: &str, blobs: &[usize]) -> Option<Vec<usize>> {
        self.upload(verb, &Vec::from_iter(blobs.iter().map(|blob| (*blob, 0..SIZES[*blob]))))
    }

    /// Each of its three requests goes to any daemon.
    fn resume(&mut self, verb: &str, blobs: &[usize]) -> Option<Vec<usize>> {
        let (blob, list) = (blobs[0], json!({"digests": self.pool.digests(blobs)}));
        self.upload(verb, &[(blob, 0..SIZES[blob] / 2)])?;
        let answer = self.fleet.post(&mut self.rng, &self.token, "unfinished", &list)?;
        let offset = answer["uploads"][0]["offset"].as_u64().filter(|offset| *offset > 0)?;
        self.upload(verb, &[(blob, offset as usize..SIZES[blob])])
    }

    fn confirm(&mut self, verb: &str, blobs: &[usize]) -> Option<Vec<usize>> {
        let list = json!({"digests": self.pool.digests(blobs)});
        let answer = self.fleet.call(&mut self.rng, &self.token, |client, url| {
            client.post(format!("{url}/v1/confirm")).header(headers::VERB, verb).json(&list)
        })?;
        Some(self.found(blobs, &answer))
    }

    fn found(&self, blobs: &[usize], answer: &Value) -> Vec<usize> {
        let missing = self.pool.named(blobs, &answer["missing"]);
        Vec::from_iter(blobs.iter().copied().filter(|blob| !missing.contains(blob)))
    }

    /// Of one of its mints, and of a blob that may be on its way out. With no grace, that gives up the other mints.
    fn pin(&mut self, any: usize) {
        let blobs =
            Vec::from_iter(self.mints.first().copied().into_iter().chain(self.rng.bool().then_some(any)));
        let request = json!({"digests": self.pool.digests(&blobs), "repository": "ours", "force": true});
        let answer = self.fleet.insist(&mut self.rng, &self.token, "pin", &request);
        let found = self.found(&blobs, &answer);
        self.story.push(format!("pin of {blobs:?}: {found:?}"));
        let held = &(&self.puts | &self.mints) | &self.pinned;
        self.pinned = blobs.into_iter().filter(|blob| held.contains(blob) || found.contains(blob)).collect();
        self.unanswered.append(&mut self.mints);
        self.progress.add("pins", 1);
    }

    /// It waits for an answer, so that a late release cannot drop the next claim.
    fn release(&mut self) {
        let blobs = Vec::from_iter(&(&self.puts | &self.mints) | &self.unanswered);
        [self.puts, self.mints, self.unanswered] = Default::default();
        let Some(again) = self.rng.choice(blobs.clone()) else { return };
        self.fleet.insist(
            &mut self.rng,
            &self.token,
            "release",
            &json!({"digests": self.pool.digests(&blobs)}),
        );
        self.story.push(format!("release of {blobs:?}"));
        self.progress.add("releases", 1);
        if self.rng.bool() {
            // By then a collector may have chosen it.
            sleep(Duration::from_millis(self.rng.u64(..150)));
            self.claim("confirmations", &[again], Self::confirm);
        }
    }
}
