//! A daemon whose disk is a bounded cache: of a bucket that it shares with others, or of a store that it mirrors.

mod bucket;
mod cache;
mod read;
mod residents;
mod role;
mod upstream;
mod write;

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, anyhow, bail};
use basemint_config::{
    is_confidential,
    server::{SecondStore, ServerConfig},
};
use basemint_proto::Digest;
use parking_lot::Mutex;

use self::residents::Residents;
pub use self::{bucket::BlockingBucket, cache::Lease, role::Role, upstream::Upstream};
use crate::{
    data_dir::DataDir,
    fault::{Fault, Result},
    retention::Shared,
    vault::Vault,
};

/// Less than a client's, which then hears a 503 and not silence.
pub const PATIENCE: Duration = Duration::from_secs(20);
/// Each occupies a thread. Without a bound, an origin that hangs would stop cached reads too.
const MAX_WAITING: usize = 160;
pub const PARALLEL: usize = 16;

pub struct Origin {
    /// `None` for a mirror.
    pub shared: Option<Arc<Shared>>,
    pub fetches: AtomicU64,
    upstream: Upstream,
    waiting: Waiting,
    failures: Mutex<HashMap<Digest, (Instant, Fault)>>,
    residents: Arc<Mutex<Residents>>,
    trimming: Mutex<()>,
}

impl Origin {
    /// `None` if the directory is the store itself.
    pub fn open(dir: &DataDir, config: &ServerConfig) -> anyhow::Result<Option<Self>> {
        let Some(role) = Role::wanted(dir, config)? else { return Ok(None) };
        let (settings, patience) = (&role.origin, PATIENCE.min(config.limits.progress_timeout.0));
        let upstream = if settings.is_bucket() || role.shared {
            Upstream::Bucket(Arc::new(BlockingBucket::new(settings, patience)?))
        } else {
            let store = SecondStore::try_from(settings.url.clone())
                .map_err(|why| anyhow!("the mirrored store: {why}"))?;
            match &store {
                SecondStore::Directory(path)
                    if fs_err::canonicalize(path)?.starts_with(fs_err::canonicalize(dir.root())?) =>
                {
                    bail!("the mirrored store lies within the data directory\nhint: give --data-dir another")
                }
                SecondStore::Http(url)
                    if settings.credentials_file.is_some()
                        && !is_confidential(url)
                        && !settings.allow_http =>
                {
                    bail!(
                        "no token is sent over plain HTTP to {url}\nhint: use https://, or set `allow_http` on a network that you trust"
                    )
                }
                _ => Upstream::new(&store, settings.credentials_file.as_deref(), patience)?,
            }
        };
        let shared = match &upstream {
            Upstream::Bucket(bucket) if role.shared => {
                Some(Shared::join(bucket.clone(), &role.name, config.read_only)?)
            }
            _ => None,
        };
        role.record(dir).context("cannot mark the data directory as a cache")?;
        Ok(Some(Self {
            shared: shared.map(Arc::new),
            fetches: AtomicU64::new(0),
            upstream,
            waiting: Waiting::default(),
            failures: Mutex::default(),
            residents: Arc::new(Mutex::new(Residents::new(config.cache_size.as_u64()))),
            trimming: Mutex::default(),
        }))
    }

    pub fn start_upkeep(vault: &Arc<Vault>) -> std::io::Result<()> {
        let spawn = |name: &str, work: fn(&Vault)| {
            let vault = vault.clone();
            thread::Builder::new().name(name.into()).spawn(move || work(&vault)).map(drop)
        };
        if vault.shared().is_some() {
            spawn("presence", Vault::keep_present)?;
            spawn("ledger", Vault::keep_up)?;
        }
        if vault.origin.is_some() { spawn("cache", keep_trimming) } else { Ok(()) }
    }
}

/// For the blobs that had readers when the cache was last trimmed.
fn keep_trimming(vault: &Vault) {
    if let Some(Err(error)) = vault.origin.as_ref().map(|origin| vault.count_cached(origin)) {
        tracing::warn!(%error, "cannot count the cache, so it may outgrow `cache_size`");
    }
    while vault.index.check_open().is_ok() {
        vault.trim_cache(0);
        thread::sleep(Duration::from_secs(1));
    }
}

impl Vault {
    pub fn shared(&self) -> Option<&Arc<Shared>> {
        self.origin.as_ref()?.shared.as_ref()
    }
}

/// Counts the threads that wait for the origin on behalf of strangers.
#[derive(Default)]
pub struct Waiting(AtomicUsize);

pub struct Turn<'a>(&'a Waiting);

impl Waiting {
    pub fn enter(&self) -> Result<Turn<'_>> {
        let (before, turn) = (self.0.fetch_add(1, Relaxed), Turn(self));
        if before < MAX_WAITING {
            Ok(turn)
        } else {
            Err(Fault::unavailable("too many requests wait for the store behind the daemon"))
        }
    }

    fn is_quiet(&self) -> bool {
        self.0.load(Relaxed) < MAX_WAITING / 2
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.0.fetch_sub(1, Relaxed);
    }
}

/// The answers keep the order of `items`.
fn in_parallel<I: Sync, T: Send>(items: &[I], work: impl Fn(&I) -> Result<T> + Sync) -> Result<Vec<T>> {
    let work_on = |share: &[I]| share.iter().map(&work).collect::<Result<Vec<_>>>();
    if items.len() <= 1 {
        return work_on(items);
    }
    thread::scope(|scope| {
        let shares = items.chunks(items.len().div_ceil(PARALLEL));
        let threads: Vec<_> =
            shares.map(|share| thread::Builder::new().spawn_scoped(scope, || work_on(share))).collect();
        let mut answers = Vec::new();
        for thread in threads {
            answers.extend(thread?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok(answers)
    })
}
