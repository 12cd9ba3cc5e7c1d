//! What every backend has on this machine.

use std::sync::Arc;

use anyhow::Context;
use basemint_blobs::durable;
use basemint_config::server::Limits;

use super::{Staging, damage::Damage, files::Files, space::Space};
use crate::{
    data_dir::{BLOBS, DAMAGED, DataDir, INDEX, PINS, QUARANTINE, STAGING, TOKENS, TRASH},
    index::Index,
};

pub struct Local {
    pub dir: DataDir,
    pub index: Arc<Index>,
    pub space: Arc<Space>,
    pub staging: Arc<Staging>,
    pub files: Files,
    pub damage: Damage,
    /// Last, so that it is released after all else is closed.
    _directory_lock: fs_err::File,
}

impl Local {
    /// Takes about the same time however much is stored: the index catches up afterwards.
    pub fn open(dir: DataDir, limits: &Limits) -> anyhow::Result<Self> {
        let directory_lock = dir.lock()?;
        // Nothing in there was acknowledged.
        durable::if_exists(fs_err::remove_dir_all(dir.join(STAGING)))?;
        let space = Arc::new(Space::new(&dir, limits.disk_reserve.as_u64()));
        space.make_room()?;
        for name in [BLOBS, STAGING, PINS, TOKENS, TRASH, QUARANTINE, DAMAGED] {
            fs_err::create_dir_all(dir.join(name))?;
        }
        if let Err(error) = durable::create_dir_all(&dir.join(BLOBS).join(basemint_blobs::DAEMONS_MARKER)) {
            tracing::warn!(%error, "blobs/ is not marked as a daemon's, so give no client another path to it");
        }
        durable::sync_path(dir.root())?;
        let index = Arc::new(Index::open(dir.join(INDEX)).context("cannot open the index")?);
        Ok(Self {
            staging: Arc::new(Staging::new(dir.join(STAGING), space.clone(), limits.max_blob_size)?),
            files: Files::new(&dir, index.clone()),
            damage: Damage::new(dir.join(DAMAGED)),
            dir,
            index,
            space,
            _directory_lock: directory_lock,
        })
    }
}
