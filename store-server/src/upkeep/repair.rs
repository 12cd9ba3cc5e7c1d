//! Mends damaged blobs: from this machine's cache, or from a second store. What that sends is verified like any upload.

use std::time::Duration;

use anyhow::Context;
use basemint_config::server::Scrub;
use basemint_proto::Digest;

use crate::{
    data_dir::{DAMAGED, names_in},
    origin::Upstream,
    vault::Vault,
};

const PATIENCE: Duration = Duration::from_secs(60);
const RETRY_AFTER: Duration = Duration::from_secs(600);

pub struct Repairer {
    second_store: Option<Upstream>,
}

impl Repairer {
    pub fn new(scrub: &Scrub) -> anyhow::Result<Self> {
        let open = |store| Upstream::new(store, scrub.repair_token_file.as_deref(), PATIENCE);
        Ok(Self { second_store: scrub.repair_from.as_ref().map(open).transpose()? })
    }

    pub(super) fn has_a_source(&self, vault: &Vault) -> bool {
        self.second_store.is_some() || vault.shared().is_some()
    }

    pub(super) fn keep_repairing(&self, vault: &Vault) {
        while vault.index.check_open().is_ok() {
            match names_in(&vault.dir.join(DAMAGED)) {
                Ok(damaged) => damaged.iter().for_each(|digest| _ = self.repair(vault, digest)),
                Err(error) => tracing::warn!(%error, "cannot list the damaged blobs"),
            }
            vault.damage.wait(RETRY_AFTER);
        }
    }

    /// Whether the blob is whole afterwards.
    pub(super) fn repair(&self, vault: &Vault, digest: &Digest) -> bool {
        if !self.has_a_source(vault) {
            return false;
        }
        if let Ok(true) = vault.restore_from_here(digest) {
            return true;
        }
        let outcome = self.fetch(vault, digest);
        match &outcome {
            Ok(()) => tracing::info!(%digest, "repaired a blob from the second store"),
            Err(error) => tracing::warn!(%digest, error = format!("{error:#}"), "cannot repair a blob"),
        }
        outcome.is_ok()
    }

    fn fetch(&self, vault: &Vault, digest: &Digest) -> anyhow::Result<()> {
        let store = self.second_store.as_ref().context("there is no second store")?;
        let upload = store.download(vault, digest)?.context("the second store lacks it too")?;
        vault.commit_unclaimed(upload, digest)?;
        Ok(())
    }
}
