//! Uploads that come in pieces, over any number of requests. None of it is acknowledged, so a restart drops it.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use basemint_blobs::wire::unpack;
use basemint_proto::{
    BlobInfo, Digest, ErrorCode, ProjectName, Rejection,
    frames::{Coding, Piece},
};
use parking_lot::Mutex;

use super::{Claimant, Vault};
use crate::{
    backend::{Finished, Upload},
    fault::Result,
};

/// Each holds a descriptor. One more displaces the one that has been idle for longest.
const MAX_UNFINISHED: usize = 512;

/// With the writer in it, nobody can spoil another's upload.
type Key = (ProjectName, String, Digest);
/// Shared, because a retry can arrive while the request that was cut is still being read.
type Slot = Arc<Mutex<Option<Upload>>>;

#[derive(Default)]
pub struct Unfinished(Mutex<HashMap<Key, (Instant, Slot)>>);

pub enum Reception {
    Unfinished,
    Finished(Finished),
    Rejected(Rejection),
}

fn key(claimant: &Claimant, digest: &Digest) -> Key {
    (claimant.project.clone(), claimant.who.clone(), *digest)
}

impl Unfinished {
    /// Where the next piece starts, if the upload has begun.
    pub fn offset(&self, claimant: &Claimant, digest: &Digest) -> Option<u64> {
        let slot = self.0.lock().get(&key(claimant, digest))?.1.clone();
        slot.lock().as_ref().map(Upload::size)
    }

    pub fn drop_idle(&self, longer_than: Duration) {
        let idle: Vec<_> = self.0.lock().extract_if(|_, (used, _)| used.elapsed() > longer_than).collect();
        // Deleting a large file takes time, so it happens without the lock.
        drop(idle);
    }

    fn slot(&self, key: Key) -> Slot {
        let mut slots = self.0.lock();
        let mut displaced = None;
        if slots.len() >= MAX_UNFINISHED && !slots.contains_key(&key) {
            let idlest = slots.iter().min_by_key(|(_, (used, _))| *used).map(|(key, _)| key.clone());
            displaced = idlest.and_then(|key| slots.remove(&key));
        }
        let slot = slots.remove(&key).map(|(_, slot)| slot).unwrap_or_default();
        slots.insert(key, (Instant::now(), slot.clone()));
        drop(slots);
        drop(displaced);
        slot
    }
}

impl Vault {
    pub fn receive(&self, claimant: &Claimant, piece: &Piece, payload: Vec<u8>) -> Result<Reception> {
        let bytes = match piece.coding {
            Coding::Delta(window) => {
                match self.read_window(&window)?.and_then(|base| unpack(piece, payload, &base).ok()) {
                    Some(bytes) => bytes,
                    None => return Ok(Reception::Rejected(Rejection::NoBase)),
                }
            }
            _ => unpack(piece, payload, &[])?,
        };
        if u64::from(piece.length) == piece.size {
            return self.append(&mut None, claimant, piece, &bytes);
        }
        let key = key(claimant, &piece.digest);
        let slot = self.unfinished.slot(key.clone());
        let mut upload = slot.lock();
        let reception = self.append(&mut upload, claimant, piece, &bytes);
        if upload.is_none() {
            self.unfinished.0.lock().remove(&key);
        }
        reception
    }

    /// Leaves `slot` empty if the upload has ended, well or badly. Bytes that it already has are passed over.
    fn append(
        &self,
        slot: &mut Option<Upload>,
        claimant: &Claimant,
        piece: &Piece,
        bytes: &[u8],
    ) -> Result<Reception> {
        let Some(known) = slot.as_ref().map_or(0, Upload::size).checked_sub(piece.offset) else {
            return Ok(Reception::Rejected(Rejection::Gap));
        };
        if slot.is_none() && piece.end() < piece.size {
            self.check_announced(&claimant.project, BlobInfo { digest: piece.digest, size: piece.size })?;
        }
        let mut upload = slot.take().map_or_else(|| self.begin_upload(), Ok)?;
        upload.write(bytes.get(known as usize..).unwrap_or_default())?;
        if upload.size() < piece.size {
            *slot = Some(upload);
            return Ok(Reception::Unfinished);
        }
        match upload.finish(&piece.digest) {
            Err(fault) if fault.code == ErrorCode::DigestMismatch => {
                Ok(Reception::Rejected(Rejection::Mismatch))
            }
            finished => finished.map(Reception::Finished),
        }
    }
}
