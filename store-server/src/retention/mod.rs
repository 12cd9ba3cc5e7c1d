//! Who holds which blob, and the collection of what nobody holds.
//!
//! The ledger is the truth. The view is its summary in the index, and is fed from the file alone.

mod collect;
mod ledger;
mod pin;
mod pin_file;
mod pin_list;
mod quota;
mod record;
mod release;
mod replay;
mod rules;
mod shared;
mod status;
mod view;

use std::sync::Arc;

use basemint_config::server::ServerConfig;
use basemint_proto::{BlobState, Digest};
use parking_lot::Mutex;

pub use ledger::Ledger;
pub use quota::{Charge, check_quota};
pub use record::{Door, Event, Record};
use shared::Shared;
pub use view::View;

use crate::{
    backend::{Backend, Local},
    fault::Result,
};

pub struct Retention {
    config: Arc<ServerConfig>,
    backend: Arc<dyn Backend>,
    pub ledger: Ledger,
    shared: Option<Arc<Shared>>,
    /// One pin or release at a time, since each reports on the state that it changes.
    pinning: Mutex<()>,
    collecting: Mutex<()>,
    local: Arc<Local>,
}

impl Retention {
    /// `name` is this daemon's among those of a bucket.
    pub fn open(
        local: Arc<Local>,
        backend: Arc<dyn Backend>,
        config: Arc<ServerConfig>,
        name: &str,
    ) -> anyhow::Result<Self> {
        let join = |bucket: &Arc<_>| Shared::join(Arc::clone(bucket), name, config.read_only).map(Arc::new);
        let shared = backend.bucket().map(join).transpose()?;
        let ledger = Ledger::open(&local.dir, shared.clone())?;
        Ok(Self {
            config,
            backend,
            ledger,
            shared,
            pinning: Mutex::default(),
            collecting: Mutex::default(),
            local,
        })
    }

    pub fn leave(&self) {
        self.shared.iter().for_each(|shared| shared.leave());
    }

    /// Runs `query` on a view that has every acknowledged record. It may run twice.
    pub fn view<T>(&self, query: impl FnMut(&View) -> Result<T>) -> Result<T> {
        self.ledger.view(&self.local.index, query)
    }

    pub fn append(&self, records: impl IntoIterator<Item = Record>, charge: Option<Charge>) -> Result<()> {
        self.ledger.append(&self.local.index, records, charge)
    }

    /// In a bucket, only the ledger knows what is in the trash.
    fn peek_all(&self, digests: &[Digest]) -> Result<Vec<(BlobState, Option<u64>)>> {
        let mut found = self.backend.peek_all(digests)?;
        if self.shared.is_some() {
            self.view(|view| {
                for (digest, (state, size)) in digests.iter().zip(&mut found) {
                    if size.is_some() && view.trashed_at(digest)?.is_some() {
                        *state = BlobState::Trashed;
                    }
                }
                Ok(())
            })?;
        }
        Ok(found)
    }
}
