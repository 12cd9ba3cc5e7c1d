//! Blobs on their way in. Nothing here is acknowledged, and a restart drops it all.

use std::{
    io::Write,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use basemint_blobs::{Hashed, Staged};
use basemint_proto::{BlobInfo, Digest, ErrorCode};
use bytesize::ByteSize;

use super::space::Space;
use crate::{
    failpoint::failpoint,
    fault::{Fault, Result},
    index::{Summer, Sums},
};

/// The disk starts on an upload after this many bytes, so that the last sync has little left to wait for.
const FLUSH_EVERY: u64 = 8 << 20;

/// Uploads are spread over so many folders. In one, they would queue for its lock, and on some file systems for its
/// block too, which is written with each new file.
const LANES: usize = 32;

/// Each thread keeps to one lane, so that the files of a batch still share that block.
fn lane() -> usize {
    static THREADS: AtomicUsize = AtomicUsize::new(0);
    thread_local!(static LANE: usize = THREADS.fetch_add(1, Relaxed) % LANES);
    LANE.with(|lane| *lane)
}

pub struct Staging {
    folder: PathBuf,
    lanes: Vec<PathBuf>,
    space: Arc<Space>,
    max_blob_size: ByteSize,
}

/// Dropping it leaves nothing, and touches no other upload of the same blob.
pub struct Upload {
    staging: Arc<Staging>,
    staged: Staged,
    summer: Summer,
    /// Up to where the kernel has been told to start writing.
    flushing: u64,
}

/// An upload whose bytes are all there, and right. They are not durable yet.
pub struct Finished {
    pub(super) hashed: Hashed,
    pub(super) sums: Sums,
}

impl Staging {
    pub(super) fn new(folder: PathBuf, space: Arc<Space>, max_blob_size: ByteSize) -> std::io::Result<Self> {
        let folder = std::path::absolute(folder)?;
        let lanes = Vec::from_iter((0..LANES).map(|lane| folder.join(lane.to_string())));
        lanes.iter().try_for_each(fs_err::create_dir)?;
        Ok(Self { folder, lanes, space, max_blob_size })
    }

    pub fn path(&self) -> &Path {
        &self.folder
    }

    pub fn check_size(&self, size: u64) -> Result<()> {
        let limit = self.max_blob_size;
        if ByteSize(size) > limit {
            return Err(Fault::new(ErrorCode::TooLarge, format!("this store takes blobs of up to {limit}"))
                .with_hint("the operator can raise `limits.max_blob_size`"));
        }
        Ok(())
    }

    pub fn check_room_for(&self, bytes: u64) -> Result<()> {
        self.space.check_room_for(bytes)
    }

    pub fn begin(self: &Arc<Self>) -> Result<Upload> {
        failpoint("create the upload")?;
        let (staged, summer) = (Staged::create_in(&self.lanes[lane()])?, Summer::new(&self.folder));
        Ok(Upload { staging: self.clone(), staged, summer, flushing: 0 })
    }
}

impl Upload {
    pub fn size(&self) -> u64 {
        self.staged.size()
    }

    /// Where the bytes so far can be read, until this is finished or dropped.
    pub fn path(&self) -> &Path {
        self.staged.path()
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.staging.check_size(self.staged.size() + bytes.len() as u64)?;
        self.staging.check_room_for(bytes.len() as u64)?;
        failpoint("write the upload")?;
        self.staged.write_all(bytes)?;
        if self.size() - self.flushing >= FLUSH_EVERY {
            self.start_flushing();
        }
        Ok(self.summer.update(bytes)?)
    }

    /// For reading what has been written so far.
    pub(super) fn share_file(&self) -> std::io::Result<std::fs::File> {
        self.staged.file().try_clone()
    }

    /// Only a hint: on dirty pages, this advice starts their writing and waits for nothing.
    fn start_flushing(&mut self) {
        let _ = rustix::fs::fadvise(self.staged.file(), self.flushing, None, rustix::fs::Advice::DontNeed);
        self.flushing = self.size();
    }

    pub fn finish(mut self, digest: &Digest) -> Result<Finished> {
        // With its writing under way, one commit of the journal serves a whole group of files.
        self.start_flushing();
        let hashed = self.staged.finish();
        if hashed.digest() != *digest {
            let message =
                format!("the {} bytes sent have sha256 {}, not {digest}", hashed.size(), hashed.digest());
            return Err(Fault::new(ErrorCode::DigestMismatch, message)
                .with_hint("name a blob by what `sha256sum` prints for it"));
        }
        Ok(Finished { hashed, sums: self.summer.finish()? })
    }
}

impl Finished {
    pub fn blob(&self) -> BlobInfo {
        BlobInfo { digest: self.hashed.digest(), size: self.hashed.size() }
    }

    /// Bytes before name, or a crash could leave a trusted name on a short file.
    pub(super) fn sync(&self) -> Result<()> {
        failpoint("sync the upload")?;
        Ok(self.hashed.sync()?)
    }
}
