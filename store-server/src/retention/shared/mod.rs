//! Retention for daemons that share a bucket. The bucket has the ledger and the pins, and each daemon a copy.
//!
//! All it asks of the bucket is that a listing shows every write that was acknowledged.

mod collect;
mod presence;
mod replica;
mod segment;

use std::{sync::Arc, thread};

use anyhow::bail;
use basemint_proto::{BlobInfo, Digest, ProjectName, RepositoryId};

use self::presence::{COLLECTING, RENEW_EVERY, WRITING};
pub(super) use self::{replica::Replica, segment::Segment};
use super::{pin_file::folder_of, pin_list};
use crate::{fault::Result, remote::BlockingBucket, retention::Retention};

const LEDGER_FOLDER: &str = "ledger";
const PIN_FOLDER: &str = "pins";
/// Once in so many looks for news, the whole ledger is listed, for segments that landed very late.
const LOOKS_PER_FULL_LISTING: usize = 120;

pub struct Shared {
    pub bucket: Arc<BlockingBucket>,
    name: String,
    read_only: bool,
}

fn pin_key(project: &ProjectName, repository: &RepositoryId, list: &Digest) -> String {
    format!("{PIN_FOLDER}/{}/{list}", folder_of(project, repository))
}

impl Shared {
    /// A bucket that refuses us is a mistake in the settings. One that is down is not, and the cache can serve.
    pub fn join(bucket: Arc<BlockingBucket>, name: &str, read_only: bool) -> anyhow::Result<Self> {
        let shared = Self { bucket, name: name.into(), read_only };
        match shared.bucket.try_list(presence::FOLDER, "") {
            Err(error) if error.is_transient() => tracing::warn!(%error, "starting without the bucket"),
            Err(error) => bail!(
                "{error}\nhint: the bucket must exist, and the key must list, read, write and delete in it"
            ),
            Ok(listed) => {
                // What an earlier run on this directory left, if it was killed.
                for doing in [COLLECTING, WRITING] {
                    if listed.iter().any(|object| object.name == format!("{name}{doing}")) {
                        shared.withdraw(doing)?;
                    }
                }
                if !read_only {
                    shared.announce(WRITING)?;
                }
            }
        }
        Ok(shared)
    }

    pub fn leave(&self) {
        if let Some(Err(error)) = (!self.read_only).then(|| self.withdraw(WRITING)) {
            tracing::warn!(%error, "cannot tell the bucket that this daemon has stopped");
        }
    }

    /// `blobs` must be ascending. The list takes effect when the ledger names it.
    pub(super) fn write_pin(
        &self,
        project: &ProjectName,
        repository: &RepositoryId,
        blobs: &[BlobInfo],
    ) -> Result<Digest> {
        let text = pin_list::encode(blobs);
        let list = Digest::of(text.as_bytes());
        self.bucket.write(&pin_key(project, repository, &list), text).map(|()| list)
    }

    /// Ascending.
    fn segments_from(&self, number: u64) -> Result<Vec<Segment>> {
        let listed = self.bucket.list(LEDGER_FOLDER, &Segment::start_of(number))?;
        let mut segments: Vec<Segment> =
            listed.iter().filter_map(|object| object.name.parse().ok()).collect();
        segments.sort_unstable();
        Ok(segments)
    }
}

impl Retention {
    /// Afterwards the view has what other daemons had acknowledged.
    pub fn catch_up(&self) -> Result<()> {
        self.shared.as_ref().map_or(Ok(()), |shared| self.catch_up_from(shared, self.ledger.horizon()))
    }

    fn catch_up_from(&self, shared: &Shared, number: u64) -> Result<()> {
        self.ledger.copy_segments(&self.local.index, &shared.segments_from(number)?)
    }

    pub fn keep_up(&self) {
        let Some(shared) = self.shared.as_ref() else { return };
        for look in (0..).take_while(|_| self.local.index.check_open().is_ok()) {
            let from = if look % LOOKS_PER_FULL_LISTING == 0 { 0 } else { self.ledger.horizon() };
            if let Err(error) = self.catch_up_from(shared, from) {
                tracing::warn!(%error, "cannot read the ledger in the bucket");
            }
            thread::sleep(RENEW_EVERY);
        }
    }

    pub fn keep_present(&self) {
        let Some(shared) = self.shared.as_ref().filter(|shared| !shared.read_only) else { return };
        loop {
            thread::sleep(RENEW_EVERY);
            if self.local.index.check_open().is_err() {
                return;
            }
            if let Err(error) = shared.announce(WRITING) {
                tracing::warn!(%error, "cannot tell the bucket that this daemon takes writes");
            }
        }
    }
}
