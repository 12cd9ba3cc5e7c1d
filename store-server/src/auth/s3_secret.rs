//! The one secret from which those of all S3 keys are derived.
//!
//! Checking a signature takes the key's secret itself, so a hash would not do. A key's own file holds only a
//! salt, and can be kept wherever the other tokens are.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use basemint_blobs::durable;
use basemint_proto::Digest;
use ring::hmac;

use crate::random;

/// In a key's id, before its name.
pub const KEY_PREFIX: &str = "bms_";

#[derive(Clone)]
pub enum S3Secret {
    File(PathBuf),
    /// Made from the keys to a bucket, so that its daemons agree and a wiped disk loses nothing.
    Shared(String),
}

impl S3Secret {
    pub fn create_if_absent(&self) -> io::Result<()> {
        let path = match self {
            Self::File(path) if !path.try_exists()? => std::path::absolute(path)?,
            _ => return Ok(()),
        };
        let folder = path.parent().unwrap_or(Path::new("/"));
        // Mode 0600 from birth.
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        writeln!(file, "{}", random()?)?;
        file.as_file().sync_all()?;
        match file.persist_noclobber(&path) {
            Err(failure) if failure.error.kind() != io::ErrorKind::AlreadyExists => Err(failure.error),
            _ => durable::sync_path(folder),
        }
    }

    pub fn derive(&self, salt: &Digest) -> io::Result<String> {
        let secret = match self {
            Self::Shared(secret) => secret.clone(),
            Self::File(path) => Some(fs_err::read_to_string(path)?)
                .filter(|text| text.trim().len() >= 32)
                .ok_or_else(|| {
                    io::Error::other(format!("`{}` must hold at least 32 random characters", path.display()))
                })?,
        };
        let tag = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.trim().as_bytes()), salt.as_bytes());
        Ok(tag.as_ref().iter().map(|byte| format!("{byte:02x}")).collect())
    }
}
