//! A store that keeps claims and pins: a daemon, or a directory.

use basemint_proto::{
    AccountStatus, BlobInfo, BlobRecord, Digest, DigestList, GcReport, GcRequest, Lookup,
    MAX_DIGESTS_PER_REQUEST, PinReport, PinRequest, ReleaseReport, RetireRequest, Status, routes,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::folder::Keeper as FolderKeeper;
use super::{HttpStore, Remote};
use crate::error::{Error, Result};

pub enum Keeper<'a> {
    Daemon(Daemon<'a>),
    Folder(FolderKeeper<'a>),
}

impl<'a> Keeper<'a> {
    pub fn of(remote: &'a Remote) -> Result<Self> {
        if let Some(folder) = remote.folder_keeper() {
            return Ok(Self::Folder(folder));
        }
        let http = remote.daemon()?.ok_or_else(|| {
            Error::new(format!("nothing is pinned or collected in {}, which keeps no claims of its own", remote.location()))
                .hint("for a daemon's blobs or its bucket, name the daemon with --store; for a cache, use `basemint cache prune`; \
                       a copy of a daemon's blobs becomes a store of its own once you remove its `.basemintd`")
        })?;
        Ok(Self::Daemon(Daemon { remote, http }))
    }

    pub fn pin(&self, request: PinRequest) -> Result<PinReport> {
        match self {
            Self::Daemon(daemon) => daemon.tell(routes::PIN, &request),
            Self::Folder(folder) => folder.pin(request),
        }
    }

    pub fn retire(&self, request: RetireRequest) -> Result<PinReport> {
        match self {
            Self::Daemon(daemon) => daemon.tell(routes::RETIRE, &request),
            Self::Folder(folder) => folder.retire(request),
        }
    }

    pub fn release(&self, digests: &[Digest]) -> Result<ReleaseReport> {
        let reports: Vec<ReleaseReport> = match self {
            Self::Daemon(daemon) => daemon.tell_of(routes::RELEASE, digests)?,
            Self::Folder(folder) => vec![folder.release(digests)?],
        };
        let joined = reports.into_iter().reduce(|mut all, more| {
            all.released += more.released;
            all.not_claimed.extend(more.not_claimed);
            all.still_pinned.extend(more.still_pinned);
            all.still_claimed.extend(more.still_claimed);
            all
        });
        joined.ok_or_else(|| Error::new("no digest was given"))
    }

    pub fn release_copies(&self, dry_run: bool) -> Result<Vec<BlobInfo>> {
        match self {
            Self::Daemon(_) => {
                Err(Error::new("--copies takes a directory").hint("on a daemon, name the digests"))
            }
            Self::Folder(folder) => folder.release_copies(dry_run),
        }
    }

    pub fn collect(&self, request: GcRequest) -> Result<GcReport> {
        match self {
            Self::Daemon(daemon) => daemon.tell(routes::GC, &request),
            Self::Folder(folder) => folder.collect(request),
        }
    }

    pub fn accounts(&self) -> Result<Vec<AccountStatus>> {
        match self {
            Self::Daemon(daemon) => Ok(daemon.ask::<Status>(routes::STATUS)?.accounts),
            Self::Folder(folder) => Ok(folder.usage().0.accounts),
        }
    }

    pub fn look_up(&self, digests: &[Digest]) -> Result<Vec<BlobRecord>> {
        match self {
            Self::Daemon(daemon) => {
                let answers: Vec<Lookup> = daemon.tell_of(routes::LOOKUP, digests)?;
                Ok(answers.into_iter().flat_map(|answer| answer.blobs).collect())
            }
            Self::Folder(folder) => folder.look_up(digests),
        }
    }
}

pub struct Daemon<'a> {
    remote: &'a Remote,
    http: &'a HttpStore,
}

impl<'a> Daemon<'a> {
    pub fn behind(remote: &'a Remote) -> Result<Self> {
        let http = remote.daemon()?.ok_or_else(|| {
            Error::new(format!("{} is not a basemintd", remote.location()))
                .hint("name a daemon, a directory or a bucket with --store")
        })?;
        Ok(Self { remote, http })
    }

    pub fn ask<T: DeserializeOwned>(&self, route: &str) -> Result<T> {
        Ok(self.remote.call(async || self.http.ask(route).await)?)
    }

    pub fn tell<T: DeserializeOwned>(&self, route: &str, message: &impl Serialize) -> Result<T> {
        self.remote.call(async || self.http.tell(route, message).await).map_err(|error| {
            let error = Error::from(error);
            // A daemon refuses what it does not understand.
            let is_older = ["unknown field", "nor a route"].iter().any(|words| error.message.contains(words));
            if is_older { error.hint("the daemon is older than this client: upgrade it") } else { error }
        })
    }

    /// An answer for each batch of `digests`.
    fn tell_of<T: DeserializeOwned>(&self, route: &str, digests: &[Digest]) -> Result<Vec<T>> {
        digests
            .chunks(MAX_DIGESTS_PER_REQUEST)
            .map(|batch| self.tell(route, &DigestList { digests: batch.to_vec() }))
            .collect()
    }
}
