//! Joins a backend to the ledger, through blocking calls. Every front door reads and writes through it.

mod write;

use std::sync::Arc;

use anyhow::Context;
use basemint_config::server::ServerConfig;
pub use basemint_ledger::Claimant;
use basemint_ledger::Ledger;
use basemint_proto::{Digest, ErrorCode, frames::Window};
use bytes::Bytes;

use crate::{
    backend::{self, Backend, BlobReader, Extent, Hot, Local, Role, Staging},
    data_dir::DataDir,
    fault::Result,
    index::BLOCK_SIZE,
    retention::Retention,
};

pub struct Vault {
    config: Arc<ServerConfig>,
    backend: Arc<dyn Backend>,
    retention: Retention,
    local: Arc<Local>,
}

impl Vault {
    pub fn open(dir: DataDir, config: ServerConfig) -> anyhow::Result<Self> {
        let (local, config) = (Arc::new(Local::open(dir, &config.limits)?), Arc::new(config));
        let role = Role::wanted(&local.dir, &config)?;
        let backend = backend::open(local.clone(), role.as_ref(), &config)?;
        let retention = Retention::new(local.clone(), backend.clone(), config.clone());
        // Only now, so that a mistake in the settings does not make a cache of the directory.
        if let Some(role) = &role {
            role.record(&local.dir).context("cannot mark the data directory as a cache")?;
        }
        local.space.restock();
        Ok(Self { config, backend, retention, local })
    }

    /// Ends the work in the background.
    pub fn close(&self) {
        self.local.index.close();
    }

    /// Long work calls this now and then, so that it cannot hold up a shutdown.
    pub fn check_open(&self) -> Result<()> {
        self.local.index.check_open()
    }

    pub fn config(&self) -> &ServerConfig {
        &self.config
    }

    pub fn backend(&self) -> &dyn Backend {
        &*self.backend
    }

    pub fn retention(&self) -> &Retention {
        &self.retention
    }

    pub fn ledger(&self) -> &Ledger {
        self.retention.ledger()
    }

    pub fn local(&self) -> &Local {
        &self.local
    }

    pub fn dir(&self) -> &DataDir {
        &self.local.dir
    }

    pub fn staging(&self) -> &Staging {
        &self.local.staging
    }

    pub fn hot(&self) -> &Hot {
        self.local.files.hot()
    }

    pub fn open_blob(&self, digest: &Digest, extent: Extent) -> Result<BlobReader> {
        self.backend.clone().open(digest, extent)
    }

    /// `None` if the store lacks the base, or it ends before the window does.
    pub fn read_window(&self, window: &Window) -> Result<Option<Bytes>> {
        // The next windows will follow.
        let read = self.open_blob(&window.base, Extent::Whole).and_then(|mut base| {
            let blocks = u64::from(window.length) / BLOCK_SIZE + 2;
            let fits = window.end() <= base.stamp().size;
            fits.then(|| base.read(window.offset..window.end(), blocks)).transpose()
        });
        match read {
            Err(fault) if fault.code == ErrorCode::BlobNotFound => Ok(None),
            other => other,
        }
    }
}
