//! A directory as a store, with its ledger and its trash below `.basemint/`.
//!
//! Writers take no lock. A writer claims a blob and then looks for it; a collector moves it to the trash and then
//! reads the claims. So one of them sees the other. Only a file in the trash is deleted, and nobody relies on one
//! there without first moving it out.
//!
//! A network file system may show a writer a file that has just moved. The next collection brings that back, which
//! is why the trash may be emptied early there only while nobody writes.

mod access;
mod keeper;
mod records;
mod shelf;

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use basemint_blobs::{DirStore, Download, Durability, STAGING, Source, Store, StoreError, Stored, blocking};
use basemint_ledger::Log;
use basemint_proto::{BlobPage, Digest, Verb};

pub use self::keeper::Keeper;
use self::records::Records;
use self::shelf::Blobs;
use super::claims::Claims;
use super::{Attribution, Location};
use crate::system::files::if_exists;

const HIDDEN: &str = ".basemint";

#[derive(Clone)]
pub struct Folder {
    plain: DirStore,
    blobs: Arc<Blobs>,
    records: Arc<Records>,
    log: Arc<Log>,
    pub(super) claims: Arc<Claims>,
}

impl Folder {
    /// Touches nothing.
    pub fn new(root: &Path, attribution: &Attribution) -> Self {
        let plain = DirStore::new(root, Durability::Synced);
        let records = Arc::new(Records::new(root));
        let (blobs, log) =
            (Arc::new(Blobs::new(plain.dir().clone(), records.clone())), Arc::new(Log::new(records.clone())));
        let claims = Arc::new(Claims::new(log.clone(), blobs.clone(), attribution));
        Self { plain, blobs, records, log, claims }
    }

    /// None in a cache, whose blobs are there for reasons that no claim here tells.
    pub fn keeper(&self) -> Option<Keeper<'_>> {
        (!Location::Directory(self.plain.dir().root().into()).is_cache()).then_some(Keeper(self))
    }

    /// A mistyped path must not pass for an empty store.
    fn require_existence(&self) -> Result<(), StoreError> {
        if if_exists(fs_err::read_dir(self.plain.dir().root()))?.is_some() {
            return Ok(());
        }
        Err(StoreError::Failed(format!(
            "there is no store at {}: check the path, or run `basemint mint`, which creates it",
            self.location()
        )))
    }

    /// A write creates the store. But where its path breaks off at the root or at an empty folder, a shared file system
    /// is not mounted, and the blobs would stay where nobody looks. The user's own folders are no mount points.
    fn require_a_place(&self) -> Result<(), StoreError> {
        let root = self.plain.dir().root();
        let Some(parent) = root.parent().filter(|parent| parent.try_exists().is_ok_and(|exists| !exists))
        else {
            return Ok(());
        };
        let nearest = parent.ancestors().find_map(|folder| folder.canonicalize().ok()).unwrap_or_default();
        let is_empty = nearest.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        let own = [std::env::current_dir().ok(), std::env::home_dir()].into_iter().flatten();
        let is_own =
            own.filter_map(|folder| folder.canonicalize().ok()).any(|folder| nearest.starts_with(folder))
                || nearest.parent() == std::env::temp_dir().canonicalize().ok().as_deref();
        let is_unmounted = nearest.parent().is_none() || is_empty && !is_own;
        if !is_unmounted || Location::Directory(root.into()).is_personal() {
            return Ok(());
        }
        Err(StoreError::Failed(format!(
            "there is no store at {}, nor the folder around it: check the path and that its file system is mounted, \
             or create it with `mkdir -p`",
            self.location()
        )))
    }

    async fn on_disk<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> std::io::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        let folder = self.clone();
        blocking(move || Ok(work(&folder)?)).await
    }

    async fn lacking(
        &self,
        digests: &[Digest],
        has: fn(&Blobs, &Digest) -> std::io::Result<bool>,
    ) -> Result<Vec<Digest>, StoreError> {
        let digests = digests.to_vec();
        self.on_disk(move |folder| {
            let lacks = |digest| has(&folder.blobs, &digest).map(|has| (!has).then_some(digest)).transpose();
            digests.into_iter().filter_map(lacks).collect()
        })
        .await
    }
}

#[async_trait]
impl Store for Folder {
    fn location(&self) -> String {
        self.plain.location()
    }

    async fn get(&self, digest: &Digest) -> Result<Download, StoreError> {
        let digest = *digest;
        let file = self.on_disk(move |folder| folder.blobs.open(&digest)).await?;
        Download::of_file(digest, file.ok_or(StoreError::Absent(digest))?)
    }

    async fn put(&self, digest: &Digest, size: u64, source: &Source) -> Result<Stored, StoreError> {
        let shard = self.plain.dir().shard_path(digest.as_bytes()[0]);
        self.on_disk(move |folder| {
            let root = folder.plain.dir().root();
            [root.join(STAGING), shard].iter().try_for_each(|new| access::create_folder(root, new))
        })
        .await?;
        self.plain.put(digest, size, source).await
    }

    async fn missing(&self, digests: &[Digest]) -> Result<Vec<Digest>, StoreError> {
        self.lacking(digests, |blobs, digest| Ok(blobs.find(digest)?.is_some())).await
    }

    async fn confirm(&self, digests: &[Digest]) -> Result<Vec<Digest>, StoreError> {
        self.lacking(digests, Blobs::confirm).await
    }

    async fn list(&self, after: Option<&Digest>) -> Result<BlobPage, StoreError> {
        self.require_existence()?;
        self.plain.list(after).await
    }

    async fn preflight(&self) -> Result<(), StoreError> {
        // A copy leaves its source, and git comes to name nothing by it.
        if self.claims.claimant.verb != Verb::Copy {
            self.require_a_place()?;
        }
        self.plain.preflight().await?;
        self.on_disk(|folder| folder.records.preflight()).await
    }
}
