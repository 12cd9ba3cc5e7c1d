//! Seeded histories of writes, reads, pins, collections, damage, restarts and failing I/O calls, held against
//! a plain map that shares no code with the vault.

use std::{
    cell::Cell,
    collections::{BTreeMap, BTreeSet},
    io,
    rc::Rc,
};

use basemint_proto::{BlobState, PinRequest, RetireRequest};

use super::*;
use crate::failpoint::with_hook;

/// An account, and a repository of it.
type Owner = (&'static str, &'static str);

const UNKNOWN: &str = "unknown";
const OWNERS: [Owner; 4] = [("heat", "a"), ("heat", "b"), ("heat", UNKNOWN), ("ocean", "a")];
const BLOBS: usize = 6;
const GRACE_DAYS: i64 = 30;
const TRASH_DAYS: i64 = 30;

#[derive(Clone, Debug)]
enum Step {
    Put(usize, Owner, Verb),
    Confirm(usize, Owner, Verb),
    Get(usize),
    Pin(BTreeSet<usize>, Owner),
    Retire(Owner),
    Release(usize, Owner),
    Collect { empty_trash: bool },
    Damage { blob: usize, delete: bool },
    Restart { lose_index: bool },
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Place {
    #[default]
    Nowhere,
    Stored,
    Damaged,
    TrashedOn(i64),
}

#[derive(Clone, Debug, Default)]
struct Expected {
    place: Place,
    pinned: BTreeSet<Owner>,
    put: BTreeSet<Owner>,
    minted_on: BTreeMap<Owner, i64>,
    ever_claimed: bool,
}

impl Expected {
    fn look_for(&mut self) -> bool {
        let whole = matches!(self.place, Place::Stored | Place::TrashedOn(_));
        self.place = if whole { Place::Stored } else { Place::Nowhere };
        whole
    }

    fn claim(&mut self, owner: Owner, verb: Verb, today: i64) {
        self.ever_claimed = true;
        match verb {
            Verb::Mint => drop(self.minted_on.insert(owner, today)),
            Verb::Put => drop(self.put.insert(owner)),
            Verb::Copy => drop(self.put.insert((owner.0, UNKNOWN))),
        }
    }

    fn give_up(&mut self, owner: Owner, today: i64) {
        self.minted_on.retain(|minter, day| *minter != owner || today - *day < GRACE_DAYS);
        self.pinned.remove(&owner);
    }

    fn pinned_by(&self) -> BTreeSet<&'static str> {
        self.pinned.iter().map(|(account, _)| *account).collect()
    }

    fn claimed_by(&self) -> BTreeSet<&'static str> {
        self.put.iter().chain(self.minted_on.keys()).map(|(account, _)| *account).collect()
    }

    fn is_unwanted(&self) -> bool {
        self.ever_claimed && self.pinned.is_empty() && self.claimed_by().is_empty()
    }
}

fn bytes_of(blob: usize) -> Vec<u8> {
    vec![blob as u8; 1 + blob * 30_000]
}

fn writer((account, repository): Owner, verb: Verb) -> Claimant {
    Claimant { repository: repository.parse().unwrap(), ..claimant(account, verb) }
}

fn random_step(random: &mut fastrand::Rng) -> Step {
    let (blob, owner) = (random.usize(..BLOBS), OWNERS[random.usize(..OWNERS.len())]);
    let verb = if random.u8(..4) == 0 { Verb::Put } else { Verb::Mint };
    match random.u8(..24) {
        0..3 => Step::Put(blob, owner, verb),
        3..5 => Step::Confirm(blob, owner, verb),
        5..8 => Step::Get(blob),
        8..11 => Step::Pin((0..BLOBS).filter(|_| random.u8(..5) == 0).collect(), owner),
        11..14 => Step::Release(blob, owner),
        14..18 => Step::Collect { empty_trash: random.u8(..4) == 0 },
        18 => Step::Damage { blob, delete: random.bool() },
        19..21 => Step::Retire(owner),
        21..23 => Step::Release(blob, owner),
        _ => Step::Restart { lose_index: random.bool() },
    }
}

/// Takes the step in the map. Returns the answer that the vault must give, for steps that have one.
fn predict(map: &mut [Expected], step: &Step, today: i64) -> Option<bool> {
    match *step {
        Step::Put(blob, owner, verb) => {
            map[blob].place = Place::Stored;
            map[blob].claim(owner, verb, today);
        }
        Step::Confirm(blob, owner, verb) => {
            let there = map[blob].look_for();
            there.then(|| map[blob].claim(owner, verb, today));
            return Some(there);
        }
        Step::Get(blob) => return Some(map[blob].look_for()),
        Step::Pin(ref blobs, owner) => {
            for (blob, expected) in map.iter_mut().enumerate() {
                if owner.1 != UNKNOWN {
                    expected.give_up(owner, today);
                }
                if blobs.contains(&blob) {
                    expected.pinned.insert(owner);
                    expected.look_for();
                }
            }
        }
        Step::Retire(owner) => map.iter_mut().for_each(|expected| expected.give_up(owner, today)),
        Step::Release(blob, owner) => {
            let stays = |claimant: &Owner| ![owner, (owner.0, UNKNOWN)].contains(claimant);
            map[blob].put.retain(stays);
            map[blob].minted_on.retain(|minter, _| stays(minter));
        }
        Step::Collect { empty_trash } => {
            for expected in map.iter_mut().filter(|expected| expected.is_unwanted()) {
                expected.place = match expected.place {
                    _ if empty_trash => Place::Nowhere,
                    Place::TrashedOn(day) if today - day >= TRASH_DAYS => Place::Nowhere,
                    Place::Stored => Place::TrashedOn(today),
                    other => other,
                };
            }
        }
        Step::Damage { blob, delete } => {
            map[blob].place = if delete { Place::Nowhere } else { Place::Damaged }
        }
        Step::Restart { .. } => {}
    }
    None
}

struct World {
    scratch: tempfile::TempDir,
    vault: Option<Vault>,
    digests: Vec<Digest>,
}

impl World {
    fn vault(&self) -> &Vault {
        self.vault.as_ref().unwrap()
    }

    fn perform(&mut self, step: &Step, today: i64) -> Result<Option<bool>> {
        let (vault, digests, now) = (self.vault(), &self.digests, day(today));
        match *step {
            Step::Put(blob, owner, verb) => _ = put(vault, &bytes_of(blob), &writer(owner, verb), now)?,
            Step::Confirm(blob, owner, verb) => {
                return Ok(Some(vault.confirm(&[digests[blob]], &writer(owner, verb), now)?.is_empty()));
            }
            Step::Get(blob) => {
                let bytes = get(vault, &digests[blob])?;
                assert!(bytes.as_ref().is_none_or(|bytes| *bytes == bytes_of(blob)), "wrong bytes");
                return Ok(Some(bytes.is_some()));
            }
            Step::Pin(ref blobs, owner) => {
                let digests = blobs.iter().map(|blob| digests[*blob]).collect();
                let by = writer(owner, Verb::Put);
                let request = PinRequest {
                    digests,
                    repository: by.repository.clone(),
                    force: true,
                    ..PinRequest::default()
                };
                vault.retention().pin(&by, request, now)?;
            }
            Step::Retire(owner) => {
                let by = writer(owner, Verb::Put);
                let request = RetireRequest { repository: by.repository.clone(), dry_run: false };
                match vault.retention().retire(&by, request, now) {
                    // It has never held anything.
                    Err(fault) if fault.code == ErrorCode::BadRequest => {}
                    outcome => _ = outcome?,
                }
            }
            Step::Release(blob, owner) => {
                vault.retention().release(&writer(owner, Verb::Put), &[digests[blob]], now)?;
            }
            Step::Collect { empty_trash } => {
                _ = vault.retention().collect("test", GcRequest { confirm: true, empty_trash }, now)?
            }
            Step::Damage { blob, delete: true } => {
                fs::remove_file(vault.local().files.blobs().path_of(&digests[blob])).unwrap()
            }
            Step::Damage { blob, delete: false } => {
                flip_a_bit(&vault.local().files.blobs().path_of(&digests[blob]), false)
            }
            Step::Restart { lose_index } => self.restart(lose_index),
        }
        Ok(None)
    }

    fn restart(&mut self, lose_index: bool) {
        self.vault = None;
        if lose_index {
            fs::remove_dir_all(self.scratch.path().join("index")).unwrap();
        }
        self.vault = Some(open(self.scratch.path(), ""));
    }

    fn assert_agrees_with(&self, map: &[Expected], context: &str) {
        for (record, expected) in self.vault().retention().lookup(&self.digests).unwrap().iter().zip(map) {
            let state = match expected.place {
                Place::Nowhere => BlobState::Missing,
                Place::Stored | Place::Damaged => BlobState::Stored,
                Place::TrashedOn(_) => BlobState::Trashed,
            };
            assert_eq!(record.state, state, "{context}: {expected:?}");
            for (found, wanted) in
                [(&record.pinned_by, &expected.pinned_by()), (&record.claimed_by, &expected.claimed_by())]
            {
                assert!(
                    found.iter().map(|name| name.as_str()).eq(wanted.iter().copied()),
                    "{context}: {record:?}"
                );
            }
        }
    }
}

/// Returns how many I/O calls were made to fail.
fn run(seed: u64, steps: usize) -> u32 {
    let (mut random, scratch) = (fastrand::Rng::with_seed(seed), tempfile::tempdir().unwrap());
    let digests = (0..BLOBS).map(|blob| Digest::of(&bytes_of(blob))).collect();
    let mut world = World { vault: Some(open(scratch.path(), "")), scratch, digests };
    let (mut map, mut today, failures) = (vec![Expected::default(); BLOBS], 0, Rc::new(Cell::new(0)));
    for number in 0..steps {
        let step = random_step(&mut random);
        let context = format!("seed {seed}, step {number}, {step:?}");
        today += random.i64(0..8);
        if matches!(step, Step::Damage { blob, .. } if map[blob].place != Place::Stored) {
            continue;
        }
        for (expected, digest) in map.iter_mut().zip(&world.digests) {
            // Damage is met before a collection, so that the map need not know of damaged files in the trash.
            if matches!(step, Step::Collect { .. }) && expected.place == Place::Damaged {
                assert_eq!(get(world.vault(), digest).unwrap().is_some(), expected.look_for(), "{context}");
            }
        }

        let (mut calls_left, counted) = (random.i32(0..30), failures.clone());
        let kind = [io::ErrorKind::StorageFull, io::ErrorKind::Other][random.usize(..2)];
        let fail_one_call = move |_| {
            calls_left -= 1;
            counted.set(counted.get() + u32::from(calls_left == 0));
            if calls_left == 0 { Err(kind.into()) } else { Ok(()) }
        };
        let answer = with_hook(fail_one_call, || world.perform(&step, today)).unwrap_or_else(|fault| {
            assert!(fault.code.http_status() >= 500, "{context}: {fault}");
            // A step that failed may be half done, even across a crash. Its retry must finish it.
            if random.u8(..4) == 0 {
                world.restart(random.bool());
            }
            world.perform(&step, today).unwrap_or_else(|fault| panic!("{context}: {fault}"))
        });
        assert_eq!(answer, predict(&mut map, &step, today), "{context}");
        if random.bool() {
            world.assert_agrees_with(&map, &context);
        }
    }
    world.assert_agrees_with(&map, &format!("seed {seed}, at the end"));
    failures.get()
}

#[test]
fn the_vault_agrees_with_a_plain_map() {
    assert!((0..3).map(|seed| run(seed, 200)).sum::<u32>() > 50);
}

#[test]
#[ignore = "part of the soak"]
fn soak() {
    let failures: u32 = (0..40).map(|seed| run(seed, 500)).sum();
    eprintln!("40 histories of 500 steps, with {failures} failed I/O calls, agree with the map");
}
