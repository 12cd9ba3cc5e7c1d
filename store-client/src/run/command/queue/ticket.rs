//! A job's folder, `output/.<label>.job/<nonce>/`: all that basemint and the job say to each other.
//!
//! The job and whoever withdraws it both try to create [`CLAIM`], and only one can. So a job that was withdrawn in
//! the queue never runs, and none runs twice in one slot.

use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::listing::Listing;
use crate::run::command::order::{Ending, Order};
use crate::system::files;
use crate::system::owned::Owned;

/// What the scheduler runs.
pub const SCRIPT: &str = "job.sh";
/// What the scheduler and the supervisor print.
pub const LOG: &str = "scheduler.log";
/// An [`Assignment`].
pub const ASSIGNMENT: &str = "assignment.json";
/// What a later basemint needs to pick the job up, or to cancel it.
pub const RECORD: &str = "record.json";
/// The scheduler's name for the job.
pub const ID: &str = "id";
/// A running job keeps adding to it.
pub const CLAIM: &str = "claim";
/// A [`Report`], written once none of the command's processes is left.
pub const REPORT: &str = "report.json";
/// Tells a running job to end.
pub const STOP: &str = "stop";
/// The scheduler has started the job a second time.
pub const RESTARTED: &str = "restarted";
/// The job has succeeded, and basemint has begun to take its files.
pub const COLLECTED: &str = "collected";

#[derive(Serialize, Deserialize)]
pub struct Assignment {
    pub order: Order,
    /// The slot, which comes first, and the working copy, as they are to be found.
    pub files: Listing,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub ending: Ending,
    /// As the command left them.
    pub files: Listing,
    pub took: Duration,
}

#[derive(Clone)]
pub struct Ticket(pub Owned);

impl Ticket {
    pub fn nonce(&self) -> String {
        self.0.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Opens it, since NFS may answer a mere look from its cache.
    pub fn has(&self, name: &str) -> bool {
        std::fs::File::open(self.0.join(name)).is_ok()
    }

    pub fn is_gone(&self) -> bool {
        let is_absent = |error: io::Error| {
            matches!(error.kind(), ErrorKind::NotFound | ErrorKind::StaleNetworkFileHandle)
        };
        std::fs::metadata(self.0.join(ASSIGNMENT)).is_err_and(is_absent)
    }

    /// Says whether this call made the file. The folder is never made anew.
    pub fn mark(&self, name: &str) -> io::Result<bool> {
        match fs_err::File::create_new(&*self.0.join(name)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
            made => made.map(|_| true),
        }
    }

    /// `None` until the whole of it shows.
    pub fn read<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&std::fs::read(self.0.join(name)).ok()?).ok()
    }

    pub fn write(&self, name: &str, content: &impl Serialize) -> io::Result<()> {
        let (path, bytes) = (self.0.join(name), serde_json::to_vec(content)?);
        let mut file = fs_err::File::create_new(&*path)?.into_file();
        file.write_all(&bytes)
            .and_then(|()| file.sync_all())
            .map_err(|error| files::cannot_write(&path, &error))
    }

    pub fn beat(&self) -> io::Result<()> {
        std::fs::File::options().append(true).open(self.0.join(CLAIM))?.write_all(b".")
    }

    /// `None` until the job has started.
    pub fn beats(&self) -> Option<u64> {
        Some(std::fs::File::open(self.0.join(CLAIM)).ok()?.metadata().ok()?.len())
    }

    /// By the clock that stamps files, which a compute node's own need not agree with.
    pub fn time_of(&self, name: &str) -> Option<SystemTime> {
        self.0.join(name).metadata().ok()?.modified().ok()
    }

    pub fn log(&self) -> String {
        let log = files::read_limited(&self.0.join(LOG), 1 << 20).ok().flatten();
        String::from_utf8_lossy(&log.unwrap_or_default()).into_owned()
    }

    pub fn remove(&self) -> io::Result<()> {
        self.0.remove()?;
        self.0.remove_empty_parents(self.0.ancestors().nth(2).unwrap_or(Path::new("/")));
        Ok(())
    }
}
