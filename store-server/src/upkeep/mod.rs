//! Work that no request waits for: indexing, scrubbing and repair.

mod repair;
mod scrub;

use std::{io, sync::Arc, thread};

use basemint_proto::ScrubStatus;

pub use self::repair::Repairer;
use self::scrub::Scrubber;
use crate::{fault::Result, vault::Vault};

pub struct Upkeep {
    vault: Arc<Vault>,
    scrubber: Arc<Scrubber>,
}

impl Upkeep {
    pub fn start(vault: Arc<Vault>, repairer: Repairer) -> io::Result<Self> {
        let repairer = Arc::new(repairer);
        let scrubber = Arc::new(Scrubber::new(vault.clone(), repairer.clone()));
        let scrubbing = scrubber.clone();
        spawn("ledger", &vault, keep_up)?;
        spawn("backend", &vault, |vault| vault.backend().tend())?;
        spawn("index", &vault, reconcile)?;
        spawn("scrub", &vault, move |_| scrubbing.run())?;
        spawn("repair", &vault, move |vault| repairer.keep_repairing(vault))?;
        Ok(Self { vault, scrubber })
    }

    pub fn request_scrub(&self) {
        self.scrubber.request();
    }

    pub fn scrub_status(&self) -> Result<ScrubStatus> {
        let (running, last) = self.scrubber.passes();
        Ok(ScrubStatus { running, last, damaged: self.vault.local().damage.marked()? })
    }
}

fn spawn(name: &str, vault: &Arc<Vault>, work: impl FnOnce(&Vault) + Send + 'static) -> io::Result<()> {
    let vault = vault.clone();
    thread::Builder::new().name(name.into()).spawn(move || work(&vault)).map(drop)
}

fn keep_up(vault: &Vault) {
    let mut last_complaint = None;
    while vault.check_open().is_ok() {
        let complaint = vault
            .retention()
            .keep_up()
            .err()
            .filter(|_| vault.check_open().is_ok())
            .map(|fault| fault.to_string());
        if complaint.is_some() && complaint != last_complaint {
            tracing::warn!(error = complaint, "cannot read the ledger into the index");
        }
        last_complaint = complaint;
        thread::sleep(std::time::Duration::from_secs(1));
    }
}

/// Requests do not wait for this: each settles its own digest.
fn reconcile(vault: &Vault) {
    match vault.backend().reconcile() {
        Ok(()) => tracing::info!("the index is up to date"),
        Err(error) => tracing::warn!(%error, "indexing stopped early; blobs are indexed as they are read"),
    }
}
