//! Small named objects that several processes share, in a bucket or a folder.

use std::time::Duration;

use bytes::Bytes;

use crate::fault::Result;

/// Keys are relative, with `/` between their parts. A read or a listing shows every write that was acknowledged
/// before it began, and never a part of one.
pub trait Objects: Send + Sync {
    fn read(&self, key: &str) -> Result<Option<Object>>;

    /// In the order of `keys`.
    fn read_all(&self, keys: &[String]) -> Result<Vec<Option<Object>>> {
        keys.iter().map(|key| self.read(key)).collect()
    }

    /// Durably, in place of any other.
    fn write(&self, key: &str, bytes: Bytes) -> Result<()>;

    /// Durably. False if the key is taken: of those who try at once, one at most succeeds.
    fn create(&self, key: &str, bytes: Bytes) -> Result<bool>;

    fn delete(&self, key: &str) -> Result<()>;

    /// Those below `folder`, at any depth, whose names come after `after`. Ascending.
    fn list(&self, folder: &str, after: &str) -> Result<Vec<Listed>>;

    /// The same where the names are numbers in a row. It may leave out any but the last.
    fn list_numbered(&self, folder: &str, after: &str) -> Result<Vec<Listed>> {
        self.list(folder, after)
    }

    /// This process's steady clock, from any start. No safety rests on it.
    fn uptime(&self) -> Duration;
}

pub struct Object {
    pub bytes: Bytes,
    /// It differs whenever the bytes do.
    pub version: String,
}

#[derive(Clone)]
pub struct Listed {
    /// Below the folder that was listed.
    pub name: String,
    pub size: u64,
    pub version: String,
    /// In Unix seconds, by the clock of whatever keeps the objects.
    pub modified: i64,
}
