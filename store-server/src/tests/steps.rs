//! The order of a write's steps, and what may happen between them.

use std::{cell::RefCell, io, rc::Rc, sync::Arc, thread};

use basemint_proto::{BlobState, PinRequest};

use super::*;
use crate::failpoint::with_hook;

const BLOB: &[u8] = b"a baseline";

/// The syncs and renames that `work` does.
fn durable_steps(work: impl FnOnce()) -> Vec<&'static str> {
    let steps = Rc::new(RefCell::new(Vec::new()));
    let seen = steps.clone();
    let hook = move |step: &'static str| {
        seen.borrow_mut().extend((step.starts_with("sync") || step.starts_with("rename")).then_some(step));
        Ok(())
    };
    with_hook(hook, work);
    steps.take()
}

/// Runs `work`, and `interruption` just before its first `step`.
fn interrupted<T>(step: &'static str, interruption: impl FnOnce() + 'static, work: impl FnOnce() -> T) -> T {
    let pending = Rc::new(RefCell::new(Some(interruption)));
    let shared = pending.clone();
    let hook = move |reached| {
        shared.borrow_mut().take_if(|_| reached == step).into_iter().for_each(|interrupt| interrupt());
        Ok(())
    };
    let outcome = with_hook(hook, work);
    assert!(pending.borrow().is_none(), "`{step}` was never reached");
    outcome
}

/// A vault with [`BLOB`] stored, and released by its only holder.
fn with_unwanted_blob(root: &Path) -> (Rc<Vault>, Digest) {
    let (vault, owner, digest) = (open(root, ""), claimant("old", Verb::Put), Digest::of(BLOB));
    put(&vault, BLOB, &owner, day(0)).unwrap();
    vault.retention().release(&owner, &[digest], day(0)).unwrap();
    (Rc::new(vault), digest)
}

#[test]
fn bytes_and_claim_are_synced_before_the_name_and_the_name_before_the_answer() {
    let scratch = tempfile::tempdir().unwrap();
    let vault = open(scratch.path(), "");
    let steps = durable_steps(|| _ = put(&vault, BLOB, &claimant("p", Verb::Put), day(0)).unwrap());
    assert_eq!(
        steps,
        ["sync the upload", "sync the ledger", "sync blobs/", "rename the upload", "sync the shard"]
    );
}

#[test]
fn a_copy_whose_name_was_never_synced_is_synced_before_it_counts_as_there() {
    let scratch = tempfile::tempdir().unwrap();
    let (vault, writer) = (open(scratch.path(), ""), claimant("p", Verb::Mint));
    let fail = |step| if step == "sync the shard" { Err(io::Error::other("injected")) } else { Ok(()) };
    with_hook(fail, || {
        put(&vault, BLOB, &writer, day(0)).unwrap_err();
        vault.confirm(&[Digest::of(BLOB)], &writer, day(0)).unwrap_err();
    });
    let steps =
        durable_steps(|| assert_eq!(vault.confirm(&[Digest::of(BLOB)], &writer, day(0)).unwrap(), []));
    assert_eq!(steps, ["sync a found blob", "sync the shard", "sync the ledger"]);
}

#[test]
fn writers_who_wait_together_share_one_sync_and_cannot_each_take_the_last_of_a_quota() {
    let scratch = tempfile::tempdir().unwrap();
    let vault = Arc::new(open(scratch.path(), "project.p.quota = 50"));
    let (writers, shared) = (Rc::new(RefCell::new(Vec::new())), vault.clone());
    let started = writers.clone();
    let hold_the_ledger_until_all_wait = move || {
        for byte in 0..8 {
            let vault = shared.clone();
            started
                .borrow_mut()
                .push(thread::spawn(move || put(&vault, &[byte; 10], &claimant("p", Verb::Put), day(0))));
        }
        while shared.ledger().waiting() < 8 {
            thread::yield_now();
        }
    };
    vault.ledger().catch_up().unwrap();
    let first = || put(&vault, BLOB, &claimant("other", Verb::Put), day(0)).unwrap();
    interrupted("sync the ledger", hold_the_ledger_until_all_wait, first);
    let stored = writers.take().into_iter().filter_map(|writer| writer.join().unwrap().ok()).count();
    assert_eq!((stored, vault.ledger().appends_and_syncs().1), (5, 2));
    assert_eq!(vault.local().files.blobs().list(None).unwrap().blobs.len(), 6);
}

#[test]
fn a_collection_between_a_confirmations_check_and_its_claim_is_undone() {
    let scratch = tempfile::tempdir().unwrap();
    let (vault, digest) = with_unwanted_blob(scratch.path());
    let collector = vault.clone();
    let collect = move || {
        assert_eq!(collector.retention().collect("test", CONFIRMED, day(1)).unwrap().trashed.blobs, 1)
    };
    let confirm = || vault.confirm(&[digest], &claimant("new", Verb::Mint), day(1)).unwrap();
    assert_eq!(interrupted("claim what is present", collect, confirm), []);
    assert_eq!(vault.retention().lookup(&[digest]).unwrap()[0].state, BlobState::Stored);
}

#[test]
fn a_deletion_between_a_confirmations_check_and_its_claim_is_reported() {
    let scratch = tempfile::tempdir().unwrap();
    let (vault, digest) = with_unwanted_blob(scratch.path());
    let (collector, for_good) = (vault.clone(), GcRequest { confirm: true, empty_trash: true });
    let collect =
        move || assert_eq!(collector.retention().collect("test", for_good, day(1)).unwrap().deleted.blobs, 1);
    let confirm = || vault.confirm(&[digest], &claimant("new", Verb::Mint), day(1)).unwrap();
    assert_eq!(interrupted("claim what is present", collect, confirm), [digest]);
}

#[test]
fn a_claim_or_a_pin_after_collection_has_chosen_its_victims_saves_the_blob() {
    let wishes: [fn(&Vault); 3] = [
        |vault| _ = put(vault, BLOB, &claimant("new", Verb::Mint), day(1)).unwrap(),
        |vault| _ = vault.confirm(&[Digest::of(BLOB)], &claimant("new", Verb::Mint), day(1)).unwrap(),
        |vault| {
            let request = PinRequest { digests: vec![Digest::of(BLOB)], ..PinRequest::default() };
            vault.retention().pin(&claimant("new", Verb::Put), request, day(1)).unwrap();
        },
    ];
    for (wish, step) in
        wishes.into_iter().flat_map(|wish| [(wish, "lock the unwanted blob"), (wish, "delete the blob")])
    {
        let scratch = tempfile::tempdir().unwrap();
        let (vault, digest) = with_unwanted_blob(scratch.path());
        let writer = vault.clone();
        let collect = || {
            vault.retention().collect("test", GcRequest { confirm: true, empty_trash: true }, day(1)).unwrap()
        };
        assert_eq!(interrupted(step, move || wish(&writer), collect).deleted.blobs, 0, "{step}");
        assert_eq!(vault.retention().lookup(&[digest]).unwrap()[0].state, BlobState::Stored, "{step}");
    }
}

#[test]
fn a_wrong_checksum_in_the_index_does_not_condemn_a_good_blob() {
    let scratch = tempfile::tempdir().unwrap();
    let (vault, digest) = (open(scratch.path(), ""), Digest::of(BLOB));
    put(&vault, BLOB, &claimant("p", Verb::Put), day(0)).unwrap();
    let mut wrong = crate::index::Summer::new(scratch.path());
    wrong.update(b"other bytes").unwrap();
    let stamp = vault.backend().find_all(&[digest]).unwrap()[0].unwrap();
    vault.local().index.insert(&digest, stamp, &mut wrong.finish().unwrap()).unwrap();

    assert_eq!(get(&vault, &digest).unwrap().unwrap(), BLOB);
    flip_a_bit(&vault.local().files.blobs().path_of(&digest), true);
    assert_eq!(get(&vault, &digest).unwrap(), None);
}

#[test]
fn a_blob_that_came_with_no_claim_outlives_the_mint_that_met_it() {
    let scratch = tempfile::tempdir().unwrap();
    let (vault, digest) = (open(scratch.path(), ""), Digest::of(BLOB));
    vault.local().files.blobs().insert(&digest, BLOB.len() as u64, BLOB).unwrap();
    let minter = Claimant { repository: "ours".parse().unwrap(), ..claimant("p", Verb::Mint) };
    assert_eq!(vault.confirm(&[digest], &minter, day(0)).unwrap(), []);
    let nothing = PinRequest { repository: minter.repository.clone(), force: true, ..PinRequest::default() };
    assert_eq!(vault.retention().pin(&minter, nothing, day(99)).unwrap().of_unknown_origin.blobs, 1);
    assert_eq!(vault.retention().collect("test", CONFIRMED, day(99)).unwrap().held.blobs, 1);
}
