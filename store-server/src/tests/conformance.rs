//! One contract, and every backend held to it. Each case gets a fresh store.

use std::ops::Range;

use basemint_needs::needs;
use basemint_proto::BlobState;

use super::{
    rig::{Minio, Rig},
    *,
};
use crate::{
    backend::{Audit, Finding},
    index::BLOCK_SIZE,
};

const SMALL: &[u8] = b"a baseline";
const FOR_GOOD: GcRequest = GcRequest { confirm: true, empty_trash: true };

type Case = (&'static str, fn(&mut Rig));

macro_rules! cases {
    ($($case:ident),* $(,)?) => { &[$((stringify!($case), $case)),*] };
}

const READS: &[Case] = cases![
    what_is_stored_is_found_and_what_is_not_is_a_404,
    any_range_has_the_right_bytes,
    no_wrong_byte_is_served,
];
const WRITES: &[Case] = cases![
    a_write_is_new_once_and_then_confirmed_and_listed,
    an_upload_of_other_bytes_leaves_nothing,
    a_damaged_blob_counts_as_missing_and_an_upload_repairs_it,
    a_scrub_finds_damage,
    a_released_blob_goes_to_the_trash_and_then_for_good,
    a_claim_brings_a_blob_back_from_the_trash,
];
const REFUSALS: &[Case] = cases![writes_are_refused];

fn conform(backend: &str, fresh: impl Fn() -> Rig, groups: [&[Case]; 2]) {
    for (name, case) in groups.concat() {
        eprintln!("{backend}: {name}");
        case(&mut fresh());
    }
}

#[test]
fn a_disk_conforms() {
    conform("a disk", Rig::disk, [READS, WRITES]);
}

#[test]
fn a_mirror_conforms() {
    conform("a mirror", || Rig::disk().mirrored(), [READS, REFUSALS]);
}

#[needs("minio")]
#[test]
fn a_bucket_and_its_mirror_conform() {
    let minio = Minio::start();
    conform("a bucket", || Rig::bucket(&minio), [READS, WRITES]);
    conform("a bucket's mirror", || Rig::bucket(&minio).mirrored(), [READS, REFUSALS]);
}

/// Large enough to stream, and it ends within a block.
fn large() -> Vec<u8> {
    let mut bytes = vec![0; 20 * BLOCK_SIZE as usize + 5];
    fastrand::Rng::with_seed(1).fill(&mut bytes);
    bytes
}

fn spoilt(bytes: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    *bytes.last_mut().unwrap() ^= 1;
    bytes
}

fn write(rig: &Rig, bytes: &[u8]) -> Result<Stored> {
    put(rig.vault(), bytes, &claimant("p", Verb::Put), day(0))
}

/// Those that a writer must upload.
fn confirm(rig: &Rig, digests: &[Digest]) -> Result<Vec<Digest>> {
    rig.vault().confirm(digests, &claimant("p", Verb::Put), day(2))
}

/// What came, and how it ended.
fn read(rig: &Rig, digest: &Digest, extent: Extent, range: Range<u64>) -> (Vec<u8>, Result<(), ErrorCode>) {
    let mut bytes = Vec::new();
    let outcome = rig.vault().open_blob(digest, extent).and_then(|mut reader| {
        let end = range.end.min(reader.stamp().size);
        while let start = range.start + bytes.len() as u64
            && start < end
        {
            bytes.extend(reader.read(start..end, 3)?);
        }
        Ok(())
    });
    (bytes, outcome.map_err(|fault| fault.code))
}

fn state(rig: &Rig, digest: Digest) -> BlobState {
    rig.vault().retention().lookup(&[digest]).unwrap()[0].state
}

fn release_and_trash(rig: &Rig, digest: Digest) {
    let retention = rig.vault().retention();
    retention.release(&claimant("p", Verb::Put), &[digest], day(0)).unwrap();
    assert_eq!(retention.collect("test", CONFIRMED, day(1)).unwrap().trashed.blobs, 1);
    assert_eq!(state(rig, digest), BlobState::Trashed);
}

fn what_is_stored_is_found_and_what_is_not_is_a_404(rig: &mut Rig) {
    let (blobs, absent) = ([&b""[..], SMALL, &large()].map(<[u8]>::to_vec), Digest::of(b"absent"));
    let [empty, small, large] = blobs.each_ref().map(|bytes| rig.plant(bytes));
    let stamps = rig.vault().backend().find_all(&[large, absent, empty, small, large]).unwrap();
    let [none, few, many] = blobs.each_ref().map(|bytes| Some(bytes.len() as u64));
    assert_eq!(
        Vec::from_iter(stamps.iter().map(|stamp| Some((*stamp)?.size))),
        [many, None, none, few, many]
    );
    for bytes in blobs.iter().chain(&blobs) {
        assert!(get(rig.vault(), &Digest::of(bytes)).unwrap().as_ref() == Some(bytes));
    }
    for extent in [Extent::Whole, Extent::Part] {
        assert_eq!(read(rig, &absent, extent, 0..1).1, Err(ErrorCode::BlobNotFound));
    }
}

fn any_range_has_the_right_bytes(rig: &mut Rig) {
    let bytes = large();
    let (digest, size) = (rig.plant(&bytes), bytes.len() as u64);
    for range in
        [0..1, BLOCK_SIZE - 1..BLOCK_SIZE + 1, size - 1..size, BLOCK_SIZE..2 * BLOCK_SIZE, 7..size, 0..size]
    {
        let wanted = bytes[range.start as usize..range.end as usize].to_vec();
        assert!(read(rig, &digest, Extent::Part, range.clone()) == (wanted, Ok(())), "{range:?}");
    }
}

fn no_wrong_byte_is_served(rig: &mut Rig) {
    let large = large();
    let longer = [&large[..], b"!"].concat();
    for (right, wrong, extent) in [
        (SMALL, &spoilt(SMALL)[..], Extent::Whole),
        (&large, &spoilt(&large), Extent::Whole),
        (&large, &spoilt(&large), Extent::Part),
        (&large, &large[..large.len() - 5], Extent::Part),
        (&large, &longer, Extent::Whole),
    ] {
        let digest = rig.plant(right);
        rig.overwrite(&digest, wrong);
        let (came, outcome) = read(rig, &digest, extent, u64::from(extent == Extent::Part)..u64::MAX);
        assert!(right[usize::from(extent == Extent::Part)..].starts_with(&came) && outcome.is_err());
        // A mirror cannot tell damage from a fault on the way.
        let verdict = if rig.is_a_mirror() { ErrorCode::Unavailable } else { ErrorCode::BlobNotFound };
        assert_eq!(read(rig, &digest, extent, wrong.len() as u64 - 1..u64::MAX), (Vec::new(), Err(verdict)));
    }
}

fn a_write_is_new_once_and_then_confirmed_and_listed(rig: &mut Rig) {
    let (small, absent) = (Digest::of(SMALL), Digest::of(b"absent"));
    assert_eq!([write(rig, SMALL).unwrap(), write(rig, SMALL).unwrap()], [Stored::New, Stored::AlreadyThere]);
    rig.restart();
    assert_eq!(confirm(rig, &[small, absent]).unwrap(), [absent]);
    let listed = rig.vault().backend().list(None).unwrap().blobs;
    assert_eq!(Vec::from_iter(listed.iter().map(|blob| (blob.digest, blob.size))), [(small, 10)]);
    assert_eq!(rig.vault().backend().list(Some(&small)).unwrap().blobs, []);
}

fn an_upload_of_other_bytes_leaves_nothing(rig: &mut Rig) {
    let (vault, digest) = (rig.vault(), Digest::of(b"promised"));
    let mut upload = vault.begin_upload().unwrap();
    upload.write(b"sent").unwrap();
    let refusal = vault.commit(upload, &digest, &claimant("p", Verb::Put), day(0)).unwrap_err();
    assert_eq!(refusal.code, ErrorCode::DigestMismatch);
    assert_eq!(vault.backend().list(None).unwrap().blobs, []);
    assert!(
        walkdir::WalkDir::new(vault.staging().path()).into_iter().all(|entry| entry.unwrap().path().is_dir())
    );
}

fn a_damaged_blob_counts_as_missing_and_an_upload_repairs_it(rig: &mut Rig) {
    let digest = rig.plant(SMALL);
    rig.overwrite(&digest, &spoilt(SMALL));
    assert_eq!(confirm(rig, &[digest]).unwrap(), [digest]);
    assert_eq!(rig.vault().local().damage.marked().unwrap(), [digest]);
    assert_eq!(write(rig, SMALL).unwrap(), Stored::New);
    assert_eq!(rig.vault().local().damage.marked().unwrap(), []);
    rig.restart();
    assert_eq!(get(rig.vault(), &digest).unwrap().unwrap(), SMALL);
}

fn a_scrub_finds_damage(rig: &mut Rig) {
    #[derive(Default)]
    struct Tally {
        shards: usize,
        bytes: u64,
        damaged: Vec<Digest>,
    }
    impl Audit for Tally {
        fn is_requested(&self) -> bool {
            true
        }
        fn shard(&self) -> Option<u8> {
            self.shards.try_into().ok()
        }
        fn end_shard(&mut self) -> Result<()> {
            self.shards += 1;
            Ok(())
        }
        fn throttle(&mut self, _: u64) -> Result<()> {
            Ok(())
        }
        fn note(&mut self, digest: &Digest, finding: Finding) -> Result<()> {
            match finding {
                Finding::Read(bytes) => self.bytes += bytes,
                Finding::Damaged => self.damaged.push(*digest),
                Finding::Unreadable(fault) => return Err(fault),
            }
            Ok(())
        }
    }
    let (mut tally, _, digest) = (Tally::default(), rig.plant(b"whole"), rig.plant(SMALL));
    rig.overwrite(&digest, &spoilt(SMALL));
    rig.vault().backend().scrub(&mut tally).unwrap();
    assert_eq!((tally.bytes, tally.damaged), (15, vec![digest]));
    assert!(!rig.vault().backend().mend(&digest).unwrap());
}

fn a_released_blob_goes_to_the_trash_and_then_for_good(rig: &mut Rig) {
    let (kept, digest) = (rig.plant(b"kept"), Digest::of(SMALL));
    write(rig, SMALL).unwrap();
    release_and_trash(rig, digest);
    let report = rig.vault().retention().collect("test", FOR_GOOD, day(2)).unwrap();
    assert_eq!((report.deleted.blobs, report.held.blobs), (1, 1));
    assert_eq!([state(rig, digest), state(rig, kept)], [BlobState::Missing, BlobState::Stored]);
    assert_eq!(get(rig.vault(), &digest).unwrap(), None);
    assert_eq!(confirm(rig, &[digest, kept]).unwrap(), [digest]);
}

fn a_claim_brings_a_blob_back_from_the_trash(rig: &mut Rig) {
    let digest = rig.plant(SMALL);
    release_and_trash(rig, digest);
    assert_eq!(confirm(rig, &[digest]).unwrap(), []);
    assert_eq!(rig.vault().retention().collect("test", FOR_GOOD, day(99)).unwrap().deleted.blobs, 0);
    rig.restart();
    assert_eq!(state(rig, digest), BlobState::Stored);
    assert_eq!(get(rig.vault(), &digest).unwrap().unwrap(), SMALL);
}

fn writes_are_refused(rig: &mut Rig) {
    let digest = rig.plant(b"stored");
    assert_eq!(write(rig, SMALL).unwrap_err().code, ErrorCode::ReadOnly);
    assert_eq!(confirm(rig, &[digest]).unwrap_err().code, ErrorCode::ReadOnly);
    assert_eq!(get(rig.vault(), &Digest::of(SMALL)).unwrap(), None);
}
