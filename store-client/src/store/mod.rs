//! Stores, the cache, and moving blobs between them.

mod batch;
mod bucket;
mod cache;
mod claims;
mod credential;
mod download;
mod folder;
mod http;
mod keeper;
mod lacking;
mod lineage;
mod location;
pub mod logins;
mod oidc;
mod personal;
mod remote;
mod retry;
pub mod scrub;
mod transfer;

use std::sync::OnceLock;

use basemint_proto::BlobInfo;

pub use batch::Base;
pub use cache::{Cache, Trust};
pub use credential::Credential;
pub use http::{Attribution, HttpStore};
pub use keeper::Keeper;
pub use lacking::Lacking;
pub use location::{Location, NamedBy, origin};
pub use remote::{Choice, Meter, Remote, Traffic};
pub use transfer::{Bases, BlobFile};

use self::lineage::Lineage;
use crate::error::{Error, Result};
use crate::project::Natives;
use crate::terminal::{Printer, count};

/// The cache, and behind it the store, which is opened only once something needs it.
pub struct Blobs<'a> {
    pub printer: &'a Printer,
    choice: Result<Choice>,
    remote: OnceLock<Result<Remote>>,
    pub cache: Cache,
    offline: bool,
}

impl<'a> Blobs<'a> {
    pub fn new(printer: &'a Printer, choice: Result<Choice>) -> Result<Self> {
        Ok(Self { printer, choice, remote: OnceLock::new(), cache: Cache::open()?, offline: false })
    }

    /// Offline, it uses the cache alone.
    #[must_use]
    pub fn offline(self, offline: bool) -> Self {
        Self { offline, ..self }
    }

    pub fn choice(&self) -> Result<&Choice> {
        self.choice.as_ref().map_err(Error::clone)
    }

    pub fn remote(&self) -> Result<&Remote> {
        self.remote.get_or_init(|| Remote::open(self.choice()?)).as_ref().map_err(Error::clone)
    }

    /// Brings `blobs` into the cache, but for those that the store lacks.
    pub fn fetch(&self, blobs: impl IntoIterator<Item = BlobInfo>, trust: Trust) -> Result<Lacking> {
        self.fetch_against(blobs, trust, &Bases::new())
    }

    /// The same for the native files of cases, given with their ids. Those that changed may come as deltas.
    pub fn fetch_natives(&self, cases: &[(&str, &Natives)], trust: Trust) -> Result<Lacking> {
        let lineages: Vec<_> =
            cases.iter().filter_map(|(case, natives)| self.lineage(case, natives)).collect();
        let mut bases = Bases::new();
        lineages.iter().for_each(|lineage| lineage.add_bases(&self.cache, &mut bases));
        let blobs = cases.iter().flat_map(|(_, natives)| natives.values().copied());
        let lacking = self.fetch_against(blobs, trust, &bases)?;
        lineages.iter().for_each(Lineage::save);
        Ok(lacking)
    }

    /// Uploads a case's `files`, as deltas against its `earlier` native files where the cache holds those.
    pub fn upload_natives(
        &self,
        case: &str,
        earlier: &Natives,
        natives: &Natives,
        files: &[BlobFile],
    ) -> Result<()> {
        let base =
            |(name, blob): (_, &BlobInfo)| Some((blob.digest, self.cache.base(&earlier.get(name)?.digest)?));
        self.remote()?.upload(self.printer, files, &natives.iter().filter_map(base).collect())?;
        if let Some(lineage) = self.lineage(case, natives) {
            files.iter().for_each(|(blob, path)| self.cache.keep_as_base(blob, path));
            lineage.save();
        }
        Ok(())
    }

    /// Only a daemon sends deltas.
    fn lineage(&self, case: &str, natives: &Natives) -> Option<Lineage> {
        let Location::Http(url) = &self.choice().ok()?.location else { return None };
        Some(Lineage::of(&self.cache, url.as_str(), case, natives))
    }

    fn fetch_against(
        &self,
        blobs: impl IntoIterator<Item = BlobInfo>,
        trust: Trust,
        bases: &Bases,
    ) -> Result<Lacking> {
        let lacking = self.cache.lacking(blobs, trust)?;
        let Some(first) = lacking.first() else { return Ok(Lacking::default()) };
        if self.offline {
            let lacked = count(lacking.len(), "blob");
            return Err(Error::new(format!(
                "the cache lacks {lacked}, or holds them damaged, such as {}",
                first.digest
            ))
            .hint("run `basemint sync --verify` where the store can be reached, or drop --offline"));
        }
        let wanted: Vec<_> =
            lacking.into_iter().map(|blob| (blob, self.cache.path_of(&blob.digest))).collect();
        self.remote()?.download(self.printer, &wanted, bases)
    }

    pub fn traffic(&self) -> Traffic {
        self.remote.get().and_then(|remote| remote.as_ref().ok()).map(Remote::traffic).unwrap_or_default()
    }
}
