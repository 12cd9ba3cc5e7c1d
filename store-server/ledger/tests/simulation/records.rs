//! What becomes of a bucket's records when they are damaged, lost, late or many.

use basemint_ledger::{Event, Journal, Owner, PinEvent, Record};
use basemint_proto::{ErrorCode, RepositoryId};
use bytes::Bytes;

use super::*;
use crate::bucket::{Condition, Flaw};

const FIRST_ENTRY: &str = "log/000/000/000/001";

/// Blob 0 is put by the accounts 0 and 1, and released by 1. The log has three entries.
fn with_a_shared_blob() -> Arc<World> {
    let world = Arc::new(World::new(0));
    let [keeper, other] = [0, 1].map(|number| Daemon::calm(number, &world));
    keeper.put(blob(0)).unwrap();
    other.put(blob(0)).unwrap();
    other.release(blob(0)).unwrap();
    world
}

fn set(world: &World, key: &str, bytes: impl Into<Bytes>) {
    let mut state = world.state();
    let now = state.second();
    state.records.insert(key.into(), (bytes.into(), now));
}

#[track_caller]
fn assert_refuses(daemon: &Daemon, cause: &str) {
    let fault = daemon.collect(true).unwrap_err();
    assert!(fault.code == ErrorCode::Unsafe && fault.message.contains(cause), "{fault}");
}

fn segment(number: u64, records: &[Record]) -> (String, Vec<u8>) {
    let lines: Vec<u8> = records.iter().flat_map(Record::encode).collect();
    (format!("ledger/{number:012}-{:.16}.changes", Digest::of(&lines)), lines)
}

#[test]
fn a_lost_or_damaged_entry_stops_collection_and_no_writer_until_it_is_given_up() {
    let harms: [fn(Bytes) -> Option<Bytes>; 3] =
        [|_| None, |_| Some(Bytes::new()), |whole| Some(whole.slice(1..))];
    for harm in harms {
        let world = with_a_shared_blob();
        let (whole, _) = world.state().records.remove(FIRST_ENTRY).unwrap();
        harm(whole).into_iter().for_each(|bytes| set(&world, FIRST_ENTRY, bytes));
        let daemon = Daemon::calm(0, &world);
        daemon.put(blob(0)).unwrap();
        assert_refuses(&daemon, FIRST_ENTRY);
        daemon.bucket.save_snapshot(&daemon.ledger).unwrap();
        assert!(!world.state().records.keys().any(|key| key.starts_with("snapshots/")));

        set(&world, FIRST_ENTRY, "lost\n");
        let restarted = Daemon::start(0, daemon.line.clone(), daemon.table.clone());
        assert_eq!(restarted.collect(true).unwrap().held.blobs, 1);
    }
}

#[test]
fn a_daemon_that_has_read_more_than_the_log_now_has_collects_nothing_and_leaves_no_gap() {
    let world = with_a_shared_blob();
    let daemon = Daemon::calm(2, &world);
    daemon.ledger.catch_up().unwrap();
    world.state().records.retain(|key, _| !key.starts_with("log/") || key == FIRST_ENTRY);
    assert_refuses(&daemon, "has lost entry 3");
    daemon.put(blob(1)).unwrap();
    // Neither a restart nor another daemon forgets it.
    assert_refuses(&Daemon::start(2, daemon.line.clone(), daemon.table.clone()), "log/000/000/000/002");
    assert_refuses(&Daemon::calm(3, &world), "has lost entry 3");
    set(&world, "log/000/000/000/002", "lost");
    assert_eq!(Daemon::calm(3, &world).collect(true).unwrap().held.blobs, 2);
}

#[test]
fn a_snapshot_stands_in_for_the_entries_before_it_unless_it_is_damaged() {
    for damaged in [None, Some("000001"), Some("contents.json")] {
        let world = with_a_shared_blob();
        let saver = Daemon::calm(2, &world);
        saver.bucket.save_snapshot(&saver.ledger).unwrap();
        saver.put(blob(1)).unwrap();
        let rows = saver.rows();
        match damaged {
            None => drop(world.state().records.remove(FIRST_ENTRY)),
            Some(name) => {
                let mut state = world.state();
                let mut objects = state.records.iter_mut();
                let (_, (bytes, _)) =
                    objects.find(|(key, _)| key.starts_with("snapshots/") && key.ends_with(name)).unwrap();
                bytes.truncate(bytes.len() / 2);
            }
        }
        assert!(Daemon::calm(3, &world).rows() == rows, "{damaged:?}");
    }
}

#[test]
fn snapshots_are_saved_as_the_log_grows_and_two_are_kept() {
    let world = Arc::new(World::new(0));
    let daemon = Daemon::calm(0, &world);
    let saved =
        || Vec::from_iter(world.state().records.keys().filter(|key| key.ends_with("contents.json")).cloned());
    let mut seen = Vec::new();
    for _ in 0..7 {
        (0..400).for_each(|_| daemon.claim(blob(0)).unwrap());
        daemon.bucket.keep_up(&daemon.ledger, true).unwrap();
        seen.push(saved().pop());
    }
    seen.dedup();
    assert_eq!((seen.len(), &seen[0], saved().len()), (4, &None, 2));
}

#[test]
fn a_new_daemon_takes_a_write_without_the_view_unless_its_quota_is_in_doubt() {
    let world = with_a_shared_blob();
    let earlier = Daemon::calm(0, &world);
    earlier.bucket.keep_up(&earlier.ledger, true).unwrap();
    earlier.put(blob(1)).unwrap();

    let daemon = Daemon::calm(0, &world);
    let claim = |number| {
        daemon.ledger.claim(&daemon.client, &[blob(number)], Some(bytesize::ByteSize(3)), daemon.now())
    };
    claim(2).unwrap();
    assert!(daemon.ledger.recent_view(|_| Ok(())).is_err());
    claim(1).unwrap();
    assert_eq!(claim(3).unwrap_err().code, ErrorCode::QuotaExceeded);
}

#[test]
fn pins_that_only_add_both_stand_when_they_are_made_at_the_same_moment() {
    let world = Arc::new(World::new(0));
    let daemon = Daemon::calm(0, &world);
    let (account, repository) = (daemon.client.account.clone(), RepositoryId::unknown());
    for number in 0..2 {
        daemon.put(blob(number)).and_then(|_| daemon.release(blob(number))).unwrap();
        let owner = Owner { account: account.clone(), repository: repository.clone() };
        let list = daemon.bucket.write_list(&owner, &[blob(number)]).unwrap();
        let pin = PinEvent::new(owner.account, owner.repository, list, 1);
        let event = Event::Pin(PinEvent { extends: Some(Digest::of(b"")), ..pin });
        daemon.ledger.append([Record { at: daemon.now(), who: "w".into(), event }]).unwrap();
    }
    // A list that nothing names any more goes after a day, and these two do not.
    daemon.pin(vec![blob(2).digest]).and_then(|_| daemon.pin(Vec::new())).unwrap();
    world.state().now += 2 * 24 * 3600 * 1000;
    for _ in 0..2 {
        assert_eq!(Daemon::calm(1, &world).collect(true).unwrap().held.blobs, 2);
    }
    assert_eq!(world.state().records.keys().filter(|key| key.starts_with("pins/")).count(), 3);
}

#[test]
fn a_claim_that_a_daemon_of_the_first_release_makes_after_the_migration_is_kept() {
    let world = with_a_shared_blob();
    let daemon = Daemon::calm(0, &world);
    daemon.release(blob(0)).unwrap();
    let (key, lines) = segment(1, &[daemon.client.record(blob(0), daemon.now())]);
    set(&world, &key, lines);
    set(&world, "daemons/old.writing", "");
    assert_refuses(&daemon, "`old`, a daemon of the first release");
    world.state().now += 301_000;
    for collector in [daemon, Daemon::calm(1, &world)] {
        assert_eq!(collector.collect(true).unwrap().held.blobs, 1);
    }
}

#[test]
fn a_segment_that_the_first_release_lost_stops_collection() {
    let world = Arc::new(World::new(0));
    let daemon = Daemon::calm(0, &world);
    let (key, lines) = segment(2, &[daemon.client.record(blob(0), daemon.now())]);
    set(&world, &key, lines);
    assert_refuses(&daemon, "ledger/000000000001-");

    set(&world, "ledger/000000000001-e3b0c44298fc1c14.claims", "");
    world.state().records.remove("format-1-ledger");
    Daemon::start(0, daemon.line.clone(), daemon.table.clone()).collect(true).unwrap();
}

#[test]
fn a_bucket_of_a_later_format_is_neither_written_nor_collected() {
    let world = with_a_shared_blob();
    set(&world, "format", "basemintd 3\n");
    let daemon = Daemon::calm(0, &world);
    assert_eq!(daemon.put(blob(1)).unwrap_err().code, ErrorCode::Unsafe);
    assert_refuses(&daemon, "basemintd 3");
}

#[test]
fn a_bucket_that_lacks_a_guard_takes_writes_and_is_collected_only_once_it_has_them_all() {
    for (flaw, lack) in [
        (Flaw::RefusesConditions, "If-None-Match"),
        (Flaw::Ignores(Condition::IfNoneMatch), "If-None-Match"),
        (Flaw::Ignores(Condition::IfMatch), "If-Match"),
        (Flaw::IgnoresExpiry, "once it has expired"),
        (Flaw::RefusesPresigned, "take a presigned"),
    ] {
        let world = Arc::new(World::new(0));
        let [keeper, other] = [0, 1].map(|number| {
            let mut line = Line::new(&world, None, 0, true);
            line.flaw = Some(flaw);
            Daemon::start(number, line.into(), Arc::default())
        });
        keeper.put(blob(0)).unwrap();
        if lack == "If-None-Match" {
            // As if the other had taken its number at the same moment.
            world.state().records.remove(FIRST_ENTRY).unwrap();
        }
        other.put(blob(0)).and_then(|_| other.release(blob(0))).unwrap();
        assert_refuses(&other, lack);
        if lack == "If-None-Match" {
            assert_refuses(&Daemon::calm(2, &world), "without conditions");
            world.state().records.remove("unguarded").unwrap();
        }
        assert_eq!(Daemon::calm(2, &world).collect(true).unwrap().held.blobs, 1, "{flaw:?}");
        let claimed_by =
            &basemint_ledger::report::lookup(other.keeping(), &[blob(0).digest]).unwrap()[0].claimed_by;
        assert!(claimed_by.contains(&keeper.client.account), "{flaw:?}");
    }
}

#[test]
fn a_distant_writer_gets_its_turn_beside_two_that_never_pause() {
    let world = Arc::new(World::new(0));
    let start = world.state().now;
    world.run(3, |number| {
        let mut line = Line::new(&world, None, 0, true);
        // With that skew, its steady clock runs true.
        (line.distance, line.skew) = ([120, 7, 11][number], 2);
        let (daemon, mut slowest) = (Daemon::start(number, line.into(), Arc::default()), 0);
        daemon.bucket.prepare().unwrap();
        let now = || world.state().now;
        while let began = now()
            && began < start + 30_000
        {
            daemon.claim(blob(0)).unwrap();
            slowest = slowest.max(now() - began);
        }
        assert!((1..4000).contains(&slowest), "writer {number} waited {slowest} ms");
    });
}

#[test]
fn a_pin_that_a_daemon_of_the_first_release_makes_after_the_migration_stands_beside_later_ones() {
    let world = Arc::new(World::new(0));
    let daemon = Daemon::calm(0, &world);
    (0..2).for_each(|number| daemon.put(blob(number)).and_then(|_| daemon.release(blob(number))).unwrap());
    let (account, at) = (daemon.client.account.clone(), daemon.now());
    world.state().now += 5000;
    let request = PinRequest { digests: vec![blob(1).digest], ..PinRequest::default() };
    pin(daemon.keeping(), &daemon.client, request, daemon.now()).unwrap();

    let owner = Owner { account, repository: RepositoryId::unknown() };
    let list = daemon.bucket.write_list(&owner, &[blob(0)]).unwrap();
    let pin = PinEvent::new(owner.account, owner.repository, list, 1);
    let event = Event::Pin(PinEvent { releases_mints_until: Some(at), ..pin });
    let (key, lines) = segment(1, &[Record { at, who: "w".into(), event }]);
    set(&world, &key, lines);
    assert_eq!(daemon.collect(true).unwrap().held.blobs, 2);
}

#[test]
fn a_daemon_that_only_reads_follows_the_first_releases_ledger_and_writes_nothing() {
    let world = Arc::new(World::new(0));
    let reader = Daemon::start(0, Line::new(&world, None, 0, true).into(), Arc::default());
    for number in 1..=2 {
        let (key, lines) = segment(number.into(), &[reader.client.record(blob(number), reader.now())]);
        set(&world, &key, lines);
        reader.bucket.keep_up(&reader.ledger, false).unwrap();
        assert_eq!(
            basemint_ledger::report::usage(&reader.ledger, |_| None).accounts[0].usage.blobs,
            u64::from(number)
        );
        assert_eq!(world.state().records.len(), usize::from(number));
    }
    Daemon::calm(0, &world).put(blob(3)).unwrap();
    Daemon::calm(1, &world).ledger.catch_up().unwrap();
    assert_eq!(reader.ledger.view(|view| view.account(&reader.client.account)).unwrap().usage.blobs, 3);
}
