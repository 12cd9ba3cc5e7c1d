//! Work that no request waits for: indexing, scrubbing, repair, and dropping abandoned uploads.

mod repair;
mod scrub;

use std::{collections::BTreeSet, io, sync::Arc, thread, time::Duration};

use basemint_proto::ScrubStatus;
use parking_lot::{Condvar, Mutex};

pub use self::repair::Repairer;
use self::scrub::Scrubber;
use crate::{
    data_dir::{DAMAGED, names_in},
    fault::Result,
    origin::Origin,
    vault::{Vault, Verification},
};

/// Wakes a waiting thread. If none is waiting, the next wait ends at once.
#[derive(Default)]
pub struct Signal {
    raised: Mutex<bool>,
    changed: Condvar,
}

impl Signal {
    pub fn raise(&self) {
        *self.raised.lock() = true;
        self.changed.notify_all();
    }

    fn wait(&self, at_most: Duration) {
        let mut raised = self.raised.lock();
        self.changed.wait_while_for(&mut raised, |raised| !*raised, at_most);
        *raised = false;
    }
}

pub struct Upkeep {
    vault: Arc<Vault>,
    scrubber: Arc<Scrubber>,
}

impl Upkeep {
    pub fn start(vault: Arc<Vault>, repairer: Repairer) -> io::Result<Self> {
        Origin::start_upkeep(&vault)?;
        let repairer = Arc::new(repairer);
        let scrubber = Arc::new(Scrubber::new(vault.clone(), repairer.clone()));
        let (indexed, scrubbing) = (vault.clone(), scrubber.clone());
        thread::Builder::new().name("index".into()).spawn(move || match reconcile(&indexed) {
            Ok(()) => tracing::info!("the index is up to date"),
            Err(error) => {
                tracing::warn!(%error, "indexing stopped early; blobs are indexed as they are read")
            }
        })?;
        thread::Builder::new().name("scrub".into()).spawn(move || scrubbing.run())?;
        let swept = vault.clone();
        thread::Builder::new().name("uploads".into()).spawn(move || {
            let patience = swept.config.limits.upload_expiry.0;
            loop {
                thread::sleep(patience / 4);
                swept.unfinished.drop_idle(patience);
            }
        })?;
        if repairer.has_a_source(&vault) {
            let vault = vault.clone();
            thread::Builder::new().name("repair".into()).spawn(move || repairer.keep_repairing(&vault))?;
        }
        Ok(Self { vault, scrubber })
    }

    pub fn request_scrub(&self) {
        self.scrubber.request();
    }

    pub fn scrub_status(&self) -> Result<ScrubStatus> {
        let (running, last) = self.scrubber.passes();
        Ok(ScrubStatus { running, last, damaged: names_in(&self.vault.dir.join(DAMAGED))? })
    }
}

/// Indexes the files that have no entry, and notices entries that have no file. Requests do not wait for
/// this: each settles its own digest.
fn reconcile(vault: &Vault) -> Result<()> {
    if let Err(error) = vault.view(|_| Ok(())) {
        tracing::warn!(%error, "cannot read the ledger into the index");
    }
    for shard in 0..=u8::MAX {
        let files = BTreeSet::from_iter(vault.blobs.shard(shard)?);
        let entries = BTreeSet::from_iter(vault.index.shard(shard)?);
        for digest in files.symmetric_difference(&entries) {
            if let Err(error) = vault.settle(digest, Verification::Stamp) {
                vault.index.check_open()?;
                tracing::warn!(%digest, %error, "cannot index a blob");
            }
        }
    }
    Ok(())
}
