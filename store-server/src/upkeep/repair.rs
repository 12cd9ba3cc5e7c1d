//! Mends damaged blobs: from this machine's cache, or from a second store. What that sends is verified like any upload.

use std::time::Duration;

use anyhow::Context;
use basemint_config::server::Scrub;
use basemint_proto::Digest;

use crate::{backend::Upstream, vault::Vault};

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

    pub(super) fn keep_repairing(&self, vault: &Vault) {
        while vault.check_open().is_ok() {
            match vault.local().damage.marked() {
                Ok(damaged) => damaged.iter().for_each(|digest| _ = self.repair(vault, digest)),
                Err(error) => tracing::warn!(%error, "cannot list the damaged blobs"),
            }
            vault.local().damage.wait_for_more(RETRY_AFTER);
        }
    }

    /// Whether the blob is whole afterwards.
    pub(super) fn repair(&self, vault: &Vault, digest: &Digest) -> bool {
        if let Ok(true) = vault.backend().mend(digest) {
            return true;
        }
        let Some(store) = &self.second_store else { return false };
        let outcome = fetch(store, vault, digest);
        match &outcome {
            Ok(()) => tracing::info!(%digest, "repaired a blob from the second store"),
            Err(error) => tracing::warn!(%digest, error = format!("{error:#}"), "cannot repair a blob"),
        }
        outcome.is_ok()
    }
}

fn fetch(store: &Upstream, vault: &Vault, digest: &Digest) -> anyhow::Result<()> {
    let download = store.download(digest)?.context("the second store lacks it too")?;
    let upload = download.stage(vault.local(), |size| vault.backend().make_room(size))?;
    vault.commit_unclaimed(upload, digest)?;
    Ok(())
}
