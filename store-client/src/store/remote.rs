//! An open store of any kind, with retries, behind blocking calls.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use basemint_blobs::bucket::Bucket;
use basemint_blobs::{DirStore, Durability, Store, StoreError, blocking};
use basemint_config::client::StoreSettings;
use basemint_ledger::fault;
use basemint_proto::{BlobInfo, Digest};
use futures_util::TryStreamExt;
use tokio::runtime::Runtime;

use super::bucket::{self, Variables};
use super::claims::{Claims, refusal};
use super::folder::{Folder, Keeper};
use super::http::{Attribution, Connection, HttpStore};
use super::retry::Retries;
use super::{Credential, Location, NamedBy};
use crate::error::{Error, Result};
use crate::system::ci;

/// A count that several tasks add to.
#[derive(Clone, Default)]
pub struct Meter(Arc<AtomicU64>);

impl Meter {
    pub fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Relaxed);
    }

    pub fn total(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

#[derive(Default, serde::Serialize)]
pub struct Traffic {
    pub blobs_transferred: u64,
    pub wire_bytes: u64,
}

/// A store as the user or the project chose it.
#[derive(Clone)]
pub struct Choice {
    pub location: Location,
    pub named_by: NamedBy,
    pub allow_http: bool,
    pub attribution: Attribution,
    /// The project's `[store]`.
    pub settings: StoreSettings,
}

impl Choice {
    /// What `--store` takes to name it. None for an address that the project named, which the flag would vouch for.
    pub fn as_flag(&self) -> Option<String> {
        match &self.location {
            Location::Directory(folder) => Some(std::path::absolute(folder).ok()?.display().to_string()),
            _ if self.named_by != NamedBy::User => None,
            Location::Http(url) => Some(url.to_string()),
            Location::Bucket(url) => Some(url.to_string()),
        }
    }
}

pub struct Remote {
    pub store: Arc<dyn Store>,
    /// The same store, where it is reached over HTTP.
    pub(super) http: Option<Arc<HttpStore>>,
    direct: Direct,
    pub(super) retries: Retries,
    pub(super) runtime: Runtime,
    pub blobs_transferred: Meter,
    /// Body bytes, sent and received.
    pub wire_bytes: Meter,
}

/// A store that this process reaches with no daemon between, and so claims in by itself.
enum Direct {
    No,
    Folder(Folder),
    /// It has a ledger only if daemons keep it, which the first write finds out.
    Bucket(Arc<Bucket>, Box<Attribution>, OnceLock<Option<Arc<Claims>>>),
}

impl Remote {
    pub fn open(choice: &Choice) -> Result<Self> {
        Self::open_with(choice, &ci::variable, |url| {
            Credential::for_store(url, choice.named_by, choice.allow_http)
        })
    }

    pub fn open_with(
        choice: &Choice,
        variable: Variables,
        credential: impl FnOnce(&url::Url) -> Result<Credential>,
    ) -> Result<Self> {
        let wire_bytes = Meter::default();
        let (store, http, direct): (Arc<dyn Store>, _, _) = match &choice.location {
            Location::Directory(root) if choice.location.is_a_daemons() => {
                (Arc::new(DirStore::new(root, Durability::Synced)), None, Direct::No)
            }
            Location::Directory(root) if choice.location.is_a_data_directory() => {
                return Err(Error::new(format!("{} is a daemon's data directory", root.display()))
                    .hint("name the daemon's address with --store; or, to read its blobs, the `blobs` folder in there"));
            }
            Location::Directory(root) => {
                let folder = Folder::new(root, &choice.attribution);
                (Arc::new(folder.clone()), None, Direct::Folder(folder))
            }
            Location::Bucket(url) => {
                let (store, keyed) = bucket::open(url, choice, variable)?;
                let direct =
                    |bucket| Direct::Bucket(bucket, choice.attribution.clone().into(), OnceLock::new());
                (store, None, keyed.map_or(Direct::No, direct))
            }
            Location::Http(url) => {
                let connection =
                    Connection::new(url, credential(url)?, choice.attribution.clone(), wire_bytes.clone())?;
                let http = Arc::new(HttpStore::new(connection));
                (http.clone(), Some(http), Direct::No)
            }
        };
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        Ok(Self {
            store,
            http,
            direct,
            retries: Retries::default(),
            runtime,
            blobs_transferred: Meter::default(),
            wire_bytes,
        })
    }

    pub fn location(&self) -> String {
        self.store.location()
    }

    /// Makes a call, and makes it again while it fails in passing.
    pub fn call<T>(&self, call: impl AsyncFn() -> Result<T, StoreError>) -> Result<T, StoreError> {
        self.runtime.block_on(self.retries.run(call))
    }

    /// The daemon behind this store, or `None` for a directory or a static host.
    pub fn daemon(&self) -> Result<Option<&HttpStore>> {
        let Some(http) = self.http.as_deref() else { return Ok(None) };
        Ok(self.call(async || http.daemon().await.map(|info| info.map(|_| http)))?)
    }

    pub fn folder_keeper(&self) -> Option<Keeper<'_>> {
        if let Direct::Folder(folder) = &self.direct { folder.keeper() } else { None }
    }

    /// Runs `work` where this process must record its own claims. Elsewhere the answer is the default.
    pub(super) fn claiming<T: Default + Send + 'static>(
        &self,
        work: impl Fn(&Claims) -> fault::Result<T> + Send + Sync + 'static,
    ) -> Result<T> {
        let (claims, may_pass) = match &self.direct {
            Direct::No => (None, false),
            Direct::Folder(folder) => (Some(folder.claims.clone()), false),
            Direct::Bucket(bucket, attribution, known) => match known.get() {
                Some(claims) => (claims.clone(), true),
                None => {
                    let claims = bucket::claims(self, bucket, attribution)?;
                    (known.get_or_init(|| claims).clone(), true)
                }
            },
        };
        let (Some(claims), location) = (claims, self.location()) else { return Ok(T::default()) };
        let work = Arc::new(move || work(&claims).map_err(|fault| refusal(&location, &fault, may_pass)));
        Ok(self.call(async || {
            let work = work.clone();
            blocking(move || work()).await
        })?)
    }

    pub fn preflight(&self) -> Result<()> {
        Ok(self.call(async || self.store.preflight().await)?)
    }

    /// Why it takes no write from here, if it is in order otherwise.
    pub fn why_read_only(&self) -> Result<Option<String>> {
        match self.call(async || self.store.preflight().await) {
            Err(StoreError::Denied(cause) | StoreError::ReadOnly(cause)) => Ok(Some(cause)),
            result => Ok(result.map(|()| None)?),
        }
    }

    pub fn missing(&self, digests: &[Digest]) -> Result<Vec<Digest>> {
        Ok(self.call(async || self.store.missing(digests).await)?)
    }

    /// Reads the whole blob to find out.
    pub fn is_whole(&self, digest: &Digest) -> bool {
        self.call(async || self.store.get(digest).await?.bytes.try_for_each(async |_| Ok(())).await).is_ok()
    }

    pub fn list(&self) -> Result<Vec<BlobInfo>, StoreError> {
        let (mut blobs, mut after) = (Vec::new(), None);
        loop {
            let page = self.call(async || self.store.list(after.as_ref()).await)?;
            blobs.extend(page.blobs);
            if page.next <= after {
                return Ok(blobs);
            }
            after = page.next;
        }
    }

    pub fn traffic(&self) -> Traffic {
        Traffic { blobs_transferred: self.blobs_transferred.total(), wire_bytes: self.wire_bytes.total() }
    }

    /// Counts bytes that moved to or from a directory or a bucket. A connection counts its own.
    pub(super) fn count_local(&self, bytes: u64) {
        if self.http.is_none() {
            self.wire_bytes.add(bytes);
        }
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        Self::new(error.to_string())
    }
}
