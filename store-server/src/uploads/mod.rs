//! Uploads that take several requests, each of which may reach another daemon.
//!
//! What a request brings is put in a stash, in slices whose names say where they belong. The last request joins
//! them, once, and takes the whole through the vault's write path. Until then nothing is promised: a slice that
//! is lost is sent again, and one that is wrong fails the sha256. `pieces` is the native door's way to use this,
//! and `multipart` the S3 door's. All calls block.

mod expiry;
mod memo;
mod multipart;
mod names;
mod pieces;
mod run;
mod stash;

use std::{
    io::{self, Read},
    sync::Arc,
    thread,
};

use basemint_blobs::bucket::Listed;
use basemint_proto::{AccountName, BlobInfo, Digest, ErrorCode};

pub use self::multipart::{Completion, IncomingPart, Multipart};
use self::{
    memo::Memos,
    names::{MARKS, Slice, UploadId},
    stash::Stash,
};
use crate::{
    backend::Upload,
    fault::Result,
    now,
    vault::{Claimant, Vault},
};

pub struct Uploads {
    vault: Arc<Vault>,
    stash: Box<dyn Stash>,
    memos: Memos,
}

impl Uploads {
    /// With a thread that expires them.
    pub fn start(vault: Arc<Vault>) -> io::Result<Arc<Self>> {
        let uploads = Arc::new(Self { stash: stash::of(&vault), vault, memos: Memos::default() });
        if !uploads.vault.config().read_only {
            let swept = uploads.clone();
            thread::Builder::new().name("uploads".into()).spawn(move || swept.keep_sweeping())?;
        }
        Ok(uploads)
    }

    fn list(&self, folder: &str, after: &str) -> Result<Vec<Listed>> {
        let mut all = Vec::new();
        self.stash.list(folder, after, &mut |listed| all.push(listed))?;
        Ok(all)
    }

    /// Of the uploads whose ids start with the folder `within`.
    fn marks(&self, within: &str) -> Result<Vec<Listed>> {
        self.list(&format!("{MARKS}/{within}"), "")
    }

    fn slices(&self, folder: &str, after: &str) -> Result<Vec<Slice>> {
        Ok(self.list(folder, after)?.iter().filter_map(|listed| Slice::parse(folder, listed)).collect())
    }

    /// Stages the start of `blob`, or all of it. `None` if a slice has gone since it was listed.
    fn join(&self, account: &AccountName, blob: BlobInfo, links: &[(String, u64)]) -> Result<Option<Upload>> {
        self.vault.check_announced(account, blob)?;
        let mut upload = self.vault.begin_upload()?;
        let whole = self.stash.read(links, &mut |bytes| {
            self.vault.check_open()?;
            upload.write(bytes)
        })?;
        Ok(whole.then_some(upload))
    }

    fn discard(&self, id: &UploadId) -> Result<()> {
        self.memos.forget(id);
        // The mark first, so that nobody is told to go on with half of it.
        self.stash.delete(&[id.mark()])?;
        let folder = id.folder();
        let names = self.list(&folder, "")?.into_iter().map(|listed| format!("{folder}/{}", listed.name));
        self.stash.delete(&Vec::from_iter(names))
    }

    /// Takes a joined upload through the write path. After a fault, the same slices may yet succeed.
    fn store(&self, id: &UploadId, upload: Upload, digest: &Digest, claimant: &Claimant) -> Result<()> {
        let outcome = self.vault.commit(upload, digest, claimant, now());
        if outcome.as_ref().err().is_none_or(|fault| fault.code == ErrorCode::DigestMismatch)
            && let Err(error) = self.discard(id)
        {
            tracing::warn!(upload = id.0, %error, "cannot delete the slices of an upload, which will expire");
        }
        outcome.map(drop)
    }
}

fn pour(mut source: impl Read, write: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let mut chunk = vec![0; 512 * 1024];
    while let length @ 1.. = source.read(&mut chunk)? {
        write(&chunk[..length])?;
    }
    Ok(())
}
