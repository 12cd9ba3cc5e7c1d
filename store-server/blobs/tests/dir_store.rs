//! What is particular to a directory. The contract of all stores has its own suite.
#![allow(clippy::unwrap_used)]

use std::{
    fs,
    io::Write,
    time::{Duration, SystemTime},
};

use basemint_blobs::{BlobDir, DirStore, Durability, Source, Store, StoreError, Stored};
use basemint_proto::{Digest, MAX_DIGESTS_PER_REQUEST};
use futures_util::TryStreamExt;

async fn put(store: &DirStore, bytes: &'static [u8]) -> Result<Stored, StoreError> {
    store.put(&Digest::of(bytes), bytes.len() as u64, &Source::Memory(bytes.into())).await
}

async fn get(store: &DirStore, digest: &Digest) -> Result<Vec<u8>, StoreError> {
    Ok(store.get(digest).await?.bytes.try_collect::<Vec<_>>().await?.concat())
}

#[tokio::test]
async fn damage_fails_a_reader_and_is_repaired_by_a_writer() {
    let scratch = tempfile::tempdir().unwrap();
    let (store, digest) = (DirStore::new(scratch.path(), Durability::Synced), Digest::of(b"right"));
    assert_eq!(put(&store, b"right").await.unwrap(), Stored::New);
    assert_eq!(put(&store, b"right").await.unwrap(), Stored::AlreadyThere);
    let path = store.dir().path_of(&digest);
    assert!(fs::metadata(&path).unwrap().permissions().readonly());

    fs::remove_file(&path).unwrap();
    fs::write(&path, b"wrong").unwrap();
    assert!(matches!(get(&store, &digest).await, Err(StoreError::Damaged(_))));
    assert_eq!(store.confirm(&[digest]).await.unwrap(), [digest]);
    assert_eq!(put(&store, b"right").await.unwrap(), Stored::New);
    assert_eq!(get(&store, &digest).await.unwrap(), b"right");
}

#[test]
fn wrong_bytes_or_a_wrong_size_leave_no_file() {
    let scratch = tempfile::tempdir().unwrap();
    let (dir, digest) = (BlobDir::new(scratch.path(), Durability::Synced), Digest::of(b"right"));
    for (size, bytes) in [(5, "wrong"), (4, "right"), (6, "right"), (5, "right, and more")] {
        assert!(matches!(dir.insert(&digest, size, bytes.as_bytes()), Err(StoreError::Mismatch(_))));
    }
    assert_eq!(dir.list(None).unwrap().blobs, []);
    assert_eq!(fs::read_dir(scratch.path().join(".staging")).unwrap().count(), 0);
}

#[tokio::test]
async fn only_a_write_creates_the_directory() {
    let scratch = tempfile::tempdir().unwrap();
    let (store, digest) = (DirStore::new(scratch.path().join("a/b"), Durability::Synced), Digest::of(b"x"));
    assert!(matches!(get(&store, &digest).await, Err(StoreError::Absent(_))));
    assert_eq!(store.missing(&[digest]).await.unwrap(), [digest]);
    assert_eq!(store.confirm(&[digest]).await.unwrap(), [digest]);
    assert!(store.list(None).await.is_err());
    store.preflight().await.unwrap();
    assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 0);
    put(&store, b"x").await.unwrap();
    assert_eq!(store.missing(&[digest]).await.unwrap(), []);
}

#[tokio::test]
async fn a_file_in_place_of_the_directory_is_a_fault_and_not_absence() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let store = DirStore::new(file.path(), Durability::Synced);
    assert!(matches!(get(&store, &Digest::of(b"x")).await, Err(StoreError::Failed(_))));
    assert!(store.preflight().await.is_err());
}

#[test]
fn abandoned_staged_files_are_swept_and_live_ones_are_not() {
    let scratch = tempfile::tempdir().unwrap();
    let first = BlobDir::new(scratch.path(), Durability::Unsynced);
    let mut live = first.stage().unwrap();
    live.write_all(b"live").unwrap();
    let abandoned = scratch.path().join(".staging/abandoned");
    let two_days_ago = SystemTime::now() - Duration::from_secs(48 * 3600);
    fs::File::create(&abandoned).unwrap().set_modified(two_days_ago).unwrap();

    BlobDir::new(scratch.path(), Durability::Unsynced).stage().unwrap();
    assert!(!abandoned.exists());
    first.publish(live.finish()).unwrap();
    assert!(first.confirm(&Digest::of(b"live")).unwrap());
}

#[test]
fn pages_cover_every_blob_once_in_order() {
    let scratch = tempfile::tempdir().unwrap();
    let dir = BlobDir::new(scratch.path(), Durability::Unsynced);
    let mut stored = Vec::new();
    for number in 0..=MAX_DIGESTS_PER_REQUEST as u64 {
        let bytes = number.to_le_bytes();
        stored.push(Digest::of(&bytes));
        dir.insert(&Digest::of(&bytes), 8, &bytes[..]).unwrap();
    }
    stored.sort();
    fs::write(dir.shard_path(0).join("notes.txt"), "not a blob").unwrap();

    let first = dir.list(None).unwrap();
    let second = dir.list(first.next.as_ref()).unwrap();
    assert_eq!((second.blobs.len(), second.next), (1, None));
    assert!(first.blobs.iter().chain(&second.blobs).map(|blob| blob.digest).eq(stored));
}
