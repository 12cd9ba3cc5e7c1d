//! Keeps enough of the disk free that the daemon can always record what it does.

use std::{io, path::PathBuf};

use basemint_blobs::durable::if_exists;

use crate::{
    data_dir::{BALLAST, DataDir, free_bytes},
    fault::{Fault, Result},
};

/// The reserve binds uploads, but not other programs. If they fill the disk, deleting this file still gives
/// room to start, pin, release and collect.
const BALLAST_SIZE: u64 = 32 << 20;

pub struct Space {
    root: PathBuf,
    ballast: PathBuf,
    reserve: u64,
}

impl Space {
    pub fn new(dir: &DataDir, reserve: u64) -> Self {
        Self { root: dir.root().to_owned(), ballast: dir.join(BALLAST), reserve }
    }

    pub fn free(&self) -> io::Result<u64> {
        free_bytes(&self.root)
    }

    /// Refuses blob bytes that would eat into the reserve.
    pub fn check_room_for(&self, bytes: u64) -> Result<()> {
        let free = self.free()?;
        if free < self.reserve.saturating_add(bytes) {
            let reserve = self.reserve;
            return Err(Fault::disk_full()
                .because(format!("{free} bytes are free, {reserve} are reserved, {bytes} were needed")));
        }
        Ok(())
    }

    /// How many bytes must be freed before so many can come.
    pub fn shortage_for(&self, incoming: u64) -> u64 {
        self.reserve.saturating_add(incoming).saturating_sub(self.free().unwrap_or(u64::MAX))
    }

    /// Gives up the ballast if the disk is all but full.
    pub fn make_room(&self) -> io::Result<()> {
        if self.free()? < BALLAST_SIZE && if_exists(fs_err::remove_file(&self.ballast))?.is_some() {
            tracing::warn!("the disk is full: the ballast was deleted to make room");
        }
        Ok(())
    }

    /// Puts the ballast back, if there is room to spare.
    pub fn restock(&self) {
        if self.reserve == 0 || self.ballast.exists() || self.check_room_for(2 * BALLAST_SIZE).is_err() {
            return;
        }
        let allocate = |file: fs_err::File| {
            Ok(rustix::fs::fallocate(file.file(), rustix::fs::FallocateFlags::empty(), 0, BALLAST_SIZE)?)
        };
        if let Err(error) = fs_err::File::create(&self.ballast).and_then(allocate) {
            tracing::warn!(%error, "cannot allocate the ballast");
        }
    }
}
