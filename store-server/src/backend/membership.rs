//! When a daemon joins the ledger of its bucket, and how often it looks at what the others did.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{anyhow, bail};
use basemint_config::server::ServerConfig;
use basemint_ledger::{Ledger, bucket::SharedBucket};
use parking_lot::Mutex;

use crate::{
    fault::{Fault, Result},
    random,
    remote::BlockingBucket,
};

const LOOK_EVERY: Duration = Duration::from_secs(10);
const NEEDS: &str = "the bucket must exist, and the key must list, read, write and delete in it";

pub struct Membership {
    shared: Arc<SharedBucket>,
    may_write: bool,
    /// When it last looked, and how many appends of its own it had made by its last look at the log.
    last_look: Mutex<(Option<Instant>, u64)>,
}

impl Membership {
    /// A bucket that refuses us is a mistake in the settings. One that is down is not, and the cache can serve.
    pub fn join(remote: &BlockingBucket, name: &str, config: &ServerConfig) -> anyhow::Result<Self> {
        // A copy of the data directory has the same name.
        let name = format!("{name}-{:.8}", random()?);
        let shared = Arc::new(SharedBucket::new(Arc::new(remote.service()), name, config.retention.lease.0));
        let membership = Self { shared, may_write: !config.read_only, last_look: Mutex::default() };
        match remote.try_list("probes", "") {
            Err(error) if error.is_transient() => tracing::warn!(%error, "starting without the bucket"),
            Err(error) if error.to_string().contains("invalid peer certificate") => {
                bail!("{error}\nhint: name a private certificate, or its authority's, in BASEMINT_CA_FILE")
            }
            Err(error) => bail!("{error}\nhint: {NEEDS}"),
            Ok(_) => membership.probe().map_err(|fault| {
                anyhow!("{fault}\nhint: {}", fault.hint.filter(|_| fault.cause.is_none()).unwrap_or(NEEDS))
            })?,
        }
        Ok(membership)
    }

    fn probe(&self) -> Result<(), Fault> {
        if !self.may_write {
            return self.shared.is_joined().map(drop);
        }
        self.shared.prepare()?;
        match self.warning() {
            Some(warning) => tracing::warn!("{warning}"),
            None => tracing::info!(
                "the bucket honours conditional writes and expiring requests, so it can be collected"
            ),
        }
        Ok(())
    }

    pub fn shared(&self) -> &Arc<SharedBucket> {
        &self.shared
    }

    pub fn warning(&self) -> Option<String> {
        Some(format!("the bucket cannot be collected, since it does not {}", self.shared.support()?.lack?))
    }

    pub fn keep_up(&self, ledger: &Ledger) -> Result<()> {
        let (now, (appends, _)) = (Instant::now(), ledger.appends_and_syncs());
        let (looked, seen) = *self.last_look.lock();
        let is_due = looked.is_none_or(|looked| now - looked >= LOOK_EVERY);
        *self.last_look.lock() = (if is_due { Some(now) } else { looked }, appends);
        match is_due {
            true => self.shared.keep_up(ledger, self.may_write),
            false if appends > seen => ledger.catch_up(),
            false => Ok(()),
        }
    }
}
