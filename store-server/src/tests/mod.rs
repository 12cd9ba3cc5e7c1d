//! Tests that reach between the steps of the vault's work. Those in `tests/` drive the real binary.

mod conformance;
mod model;
mod rig;
mod steps;

use std::{fs, os::unix::fs::MetadataExt, path::Path};

use basemint_blobs::Stored;
use basemint_config::server::ServerConfig;
use basemint_ledger::Door;
use basemint_proto::{Digest, ErrorCode, GcRequest, RepositoryId, Verb};
use jiff::Timestamp;

use crate::{
    backend::Extent,
    data_dir::DataDir,
    fault::Result,
    vault::{Claimant, Vault},
};

const DAY: i64 = 24 * 3600;
const CONFIRMED: GcRequest = GcRequest { confirm: true, empty_trash: false };

fn open(root: &Path, settings: &str) -> Vault {
    let config = ServerConfig::from_toml(root, &format!("limits.disk_reserve = 0\n{settings}")).unwrap();
    Vault::open(DataDir::open_or_create(root).unwrap(), config).unwrap()
}

fn day(number: i64) -> Timestamp {
    Timestamp::from_second(1_700_000_000 + number * DAY).unwrap()
}

fn claimant(account: &str, verb: Verb) -> Claimant {
    let (account, repository) = (account.parse().unwrap(), RepositoryId::unknown());
    Claimant {
        account,
        repository,
        who: "token:test".into(),
        door: Door::Http,
        verb,
        commit: None,
        run: None,
    }
}

fn put(vault: &Vault, bytes: &[u8], claimant: &Claimant, now: Timestamp) -> Result<Stored> {
    let mut upload = vault.begin_upload()?;
    upload.write(bytes)?;
    vault.commit(upload, &Digest::of(bytes), claimant, now)
}

/// `None` for a 404.
fn get(vault: &Vault, digest: &Digest) -> Result<Option<Vec<u8>>> {
    let read = vault.open_blob(digest, Extent::Whole).and_then(|mut reader| {
        let (size, mut bytes) = (reader.stamp().size, Vec::new());
        loop {
            bytes.extend(reader.read(bytes.len() as u64..size, 1)?);
            if bytes.len() as u64 == size {
                return Ok(bytes);
            }
        }
    });
    match read {
        Err(fault) if fault.code == ErrorCode::BlobNotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Flips a bit of the last byte. Bit rot leaves the mtime alone, and an editor does not.
fn flip_a_bit(path: &Path, keep_mtime: bool) {
    let (before, mut bytes) = (fs::metadata(path).unwrap(), fs::read(path).unwrap());
    *bytes.last_mut().unwrap() ^= 1;
    fs::remove_file(path).unwrap();
    fs::write(path, bytes).unwrap();
    let modified = before.modified().unwrap() + std::time::Duration::from_secs((!keep_mtime).into());
    fs::File::open(path).unwrap().set_modified(modified).unwrap();
    assert_eq!(fs::metadata(path).unwrap().mtime() == before.mtime(), keep_mtime);
}
