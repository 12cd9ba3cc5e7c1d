//! A bound on the work that a file's own numbers can demand.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::error::ReadError;
use crate::limits::{MIB, metadata_bytes};

/// About what one decoded name or value takes in memory.
pub const VALUE_BYTES: u64 = 32;

pub struct Budget {
    subject: &'static str,
    pub limit: u64,
    spent: AtomicU64,
}

impl Budget {
    pub fn new(subject: &'static str, limit: u64) -> Self {
        Self { subject, limit, spent: AtomicU64::new(0) }
    }

    pub fn for_metadata(file_bytes: u64) -> Self {
        Self::new("the names, links and attributes", metadata_bytes(file_bytes))
    }

    /// Once this has failed, it always fails.
    pub fn spend(&self, bytes: u64) -> Result<(), ReadError> {
        let before = self.spent.update(Relaxed, Relaxed, |spent| spent.saturating_add(bytes));
        if before.saturating_add(bytes) <= self.limit {
            return Ok(());
        }
        Err(ReadError::new(format!(
            "{} take more than the limit of {} MiB; check that the file is not damaged",
            self.subject,
            self.limit / MIB
        )))
    }
}
