//! A directory of blobs at `ab/<sha256>`, through blocking calls.
//!
//! Processes share one without locks: a name only ever appears by renaming a complete, hashed file.

use std::{
    io::{self, BufReader, Read},
    path::{Path, PathBuf},
    sync::{Arc, Once},
    time::Duration,
};

use basemint_proto::{BlobInfo, BlobPage, Digest, Hasher, MAX_DIGESTS_PER_REQUEST};

use crate::{
    Hashed, Staged, StoreError, Stored,
    durable::{self, if_exists},
    store::CHUNK_SIZE,
};

pub const STAGING: &str = ".staging";
/// An empty folder that says that the claims on these blobs are in a daemon's ledger, wherever they are mounted.
pub const DAEMONS_MARKER: &str = ".basemintd";
/// A live writer touches its file far more often than this.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Durability {
    /// A finished write survives a power cut.
    Synced,
    /// For a cache, which is verified on use.
    Unsynced,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Whole { size: u64 },
    Absent,
    Damaged,
}

#[derive(Clone, Debug)]
pub struct BlobDir {
    root: PathBuf,
    durability: Durability,
    swept: Arc<Once>,
}

pub fn hash_file(path: &Path) -> io::Result<BlobInfo> {
    let mut hasher = Hasher::new();
    io::copy(&mut BufReader::with_capacity(CHUNK_SIZE, fs_err::File::open(path)?), &mut hasher)?;
    Ok(BlobInfo { size: hasher.size(), digest: hasher.finish() })
}

impl BlobDir {
    /// Touches nothing: the first write creates the directory.
    pub fn new(root: impl Into<PathBuf>, durability: Durability) -> Self {
        Self { root: root.into(), durability, swept: Arc::new(Once::new()) }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn path_of(&self, digest: &Digest) -> PathBuf {
        self.root.join(digest.relative_path())
    }

    /// The folder of all digests that start with this byte.
    pub fn shard_path(&self, shard: u8) -> PathBuf {
        self.root.join(format!("{shard:02x}"))
    }

    /// The size of the file under that name, unverified.
    pub fn size_of(&self, digest: &Digest) -> io::Result<Option<u64>> {
        Ok(if_exists(fs_err::metadata(self.path_of(digest)))?.map(|metadata| metadata.len()))
    }

    /// Reads and hashes the whole file.
    pub fn verify(&self, digest: &Digest) -> io::Result<Condition> {
        Ok(match if_exists(hash_file(&self.path_of(digest)))? {
            None => Condition::Absent,
            Some(found) if found.digest == *digest => Condition::Whole { size: found.size },
            Some(_) => Condition::Damaged,
        })
    }

    /// Whether a writer may rely on the copy that is here.
    pub fn confirm(&self, digest: &Digest) -> io::Result<bool> {
        let whole = matches!(self.verify(digest)?, Condition::Whole { .. });
        if whole && self.durability == Durability::Synced {
            // Whoever put it here may have died before syncing, or may have been `cp`.
            durable::sync_path(&self.path_of(digest))?;
            self.sync_name(digest)?;
        }
        Ok(whole)
    }

    pub fn stage(&self) -> io::Result<Staged> {
        let staging = self.root.join(STAGING);
        self.create_dir(&staging)?;
        self.swept.call_once(|| sweep(&staging));
        Staged::create_in(&staging)
    }

    /// Names a staged file by its own digest, replacing any copy, damaged or not.
    pub fn publish(&self, hashed: Hashed) -> io::Result<()> {
        let digest = hashed.digest();
        fs_err::create_dir_all(self.shard_path(digest.as_bytes()[0]))?;
        if self.durability == Durability::Unsynced {
            return hashed.rename_to(&self.path_of(&digest)).map(drop);
        }
        // Bytes before name, or a crash could leave a trusted name on a short file.
        hashed.sync()?;
        hashed.rename_to(&self.path_of(&digest))?;
        self.sync_name(&digest)
    }

    /// Stages, verifies and publishes. Wrong bytes are refused even if the blob is already here.
    pub fn insert(&self, digest: &Digest, size: u64, bytes: impl Read) -> Result<Stored, StoreError> {
        let mut staged = self.stage()?;
        // One byte more than promised is enough to tell that the source has grown.
        io::copy(&mut BufReader::with_capacity(CHUNK_SIZE, bytes.take(size.saturating_add(1))), &mut staged)?;
        let hashed = staged.finish();
        if (hashed.digest(), hashed.size()) != (*digest, size) {
            return Err(StoreError::Mismatch(*digest));
        }
        // A copy that cannot be read is replaced, like a damaged one.
        if self.confirm(digest).unwrap_or(false) {
            return Ok(Stored::AlreadyThere);
        }
        self.publish(hashed)?;
        Ok(Stored::New)
    }

    pub fn remove(&self, digest: &Digest) -> io::Result<()> {
        if_exists(fs_err::remove_file(self.path_of(digest))).map(drop)
    }

    /// The digests in one shard, ascending. Other files are passed over.
    pub fn shard(&self, shard: u8) -> io::Result<Vec<Digest>> {
        let mut digests = Vec::new();
        for entry in if_exists(fs_err::read_dir(self.shard_path(shard)))?.into_iter().flatten() {
            let named = entry?.file_name().to_str().and_then(|name| name.parse::<Digest>().ok());
            digests.extend(named.filter(|digest| digest.as_bytes()[0] == shard));
        }
        digests.sort_unstable();
        Ok(digests)
    }

    /// Fails if the directory does not exist, so that a mistyped path cannot pass for an empty store.
    pub fn list(&self, after: Option<&Digest>) -> io::Result<BlobPage> {
        fs_err::read_dir(&self.root)?;
        let mut blobs: Vec<BlobInfo> = Vec::new();
        for shard in after.map_or(0, |digest| digest.as_bytes()[0])..=u8::MAX {
            for digest in self.shard(shard)?.into_iter().filter(|digest| Some(digest) > after) {
                if blobs.len() == MAX_DIGESTS_PER_REQUEST {
                    return Ok(BlobPage { next: blobs.last().map(|last| last.digest), blobs });
                }
                blobs.extend(self.size_of(&digest)?.map(|size| BlobInfo { digest, size }));
            }
        }
        Ok(BlobPage { blobs, next: None })
    }

    /// Proves that a write would be allowed, and leaves nothing behind, not even the directory.
    pub fn preflight(&self) -> io::Result<()> {
        let staging = std::path::absolute(self.root.join(STAGING))?;
        let nearest = staging.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(&staging);
        Staged::create_in(nearest).map(drop)
    }

    fn create_dir(&self, dir: &Path) -> io::Result<()> {
        match self.durability {
            Durability::Synced => durable::create_dir_all(dir),
            Durability::Unsynced => fs_err::create_dir_all(dir),
        }
    }

    /// The blob's name lives in the shard, and the shard's in the root, which another process may have
    /// changed without syncing yet.
    fn sync_name(&self, digest: &Digest) -> io::Result<()> {
        durable::sync_path(&self.shard_path(digest.as_bytes()[0]))?;
        durable::sync_path(&self.root)
    }
}

/// Removes what killed writers left. A failure only postpones that, so it fails no write.
fn sweep(staging: &Path) {
    for entry in std::fs::read_dir(staging).into_iter().flatten().flatten() {
        let modified = entry.metadata().and_then(|metadata| metadata.modified());
        if modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > ABANDONED_AFTER)) {
            let _ = std::fs::remove_file(entry.path());
        }
    }
}
