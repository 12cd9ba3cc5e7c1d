//! Where token files are kept: in the data directory, or in the bucket that several daemons share.

use std::{io, path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, ensure};
use basemint_blobs::durable::{self, if_exists};

use super::TokenName;
use crate::{
    data_dir::{TOKENS, names_in},
    fault::Result,
    remote::{BlockingBucket, Waiting},
};

#[derive(Clone)]
pub enum Shelf {
    Folder(PathBuf),
    Bucket(Arc<InBucket>),
}

pub struct InBucket {
    bucket: Arc<BlockingBucket>,
    waiting: Waiting,
}

fn key(name: &TokenName) -> String {
    format!("{TOKENS}/{name}")
}

impl Shelf {
    pub fn in_bucket(bucket: Arc<BlockingBucket>) -> Self {
        Self::Bucket(Arc::new(InBucket { bucket, waiting: Waiting::default() }))
    }

    /// For the log.
    pub fn place_of(&self, name: &TokenName) -> String {
        match self {
            Self::Folder(folder) => folder.join(name.to_string()).display().to_string(),
            Self::Bucket(_) => key(name),
        }
    }

    /// A token that was read is believed for so long. Its revocation waits as long.
    pub fn believed_for(&self) -> Duration {
        match self {
            Self::Folder(_) => Duration::from_millis(100),
            Self::Bucket(_) => Duration::from_secs(1),
        }
    }

    pub fn read(&self, name: &TokenName) -> Result<Option<Vec<u8>>> {
        Ok(match self {
            Self::Folder(folder) => if_exists(fs_err::read(folder.join(name.to_string())))?,
            Self::Bucket(shelf) => {
                shelf.waiting.enter().and_then(|_turn| shelf.bucket.read(&key(name)))?.map(Vec::from)
            }
        })
    }

    /// False if the name is taken.
    pub fn create(&self, name: &TokenName, json: &[u8]) -> anyhow::Result<bool> {
        match self {
            Self::Folder(folder) => {
                durable::create_dir_all(folder)?;
                match durable::create_new(folder, &name.to_string(), json) {
                    Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
                    created => created
                        .map(|()| true)
                        .with_context(|| format!("cannot write to `{}`", folder.display())),
                }
            }
            Self::Bucket(_) if self.read(name)?.is_some() => Ok(false),
            Self::Bucket(shelf) => Ok(shelf.bucket.write(&key(name), json.to_vec()).map(|()| true)?),
        }
    }

    /// False if there is no such token.
    pub fn remove(&self, name: &TokenName) -> anyhow::Result<bool> {
        match self {
            Self::Folder(folder)
                if if_exists(fs_err::remove_file(folder.join(name.to_string())))?.is_none() =>
            {
                Ok(false)
            }
            // Or a power cut could bring it back.
            Self::Folder(folder) => Ok(durable::sync_path(folder).map(|()| true)?),
            Self::Bucket(_) if self.read(name)?.is_none() => Ok(false),
            Self::Bucket(shelf) => Ok(shelf.bucket.delete(&key(name)).map(|()| true)?),
        }
    }

    pub fn names(&self) -> anyhow::Result<Vec<TokenName>> {
        Ok(match self {
            Self::Folder(folder) => names_in(folder)?,
            Self::Bucket(shelf) => {
                shelf.bucket.list(TOKENS, "")?.iter().filter_map(|object| object.name.parse().ok()).collect()
            }
        })
    }

    pub fn move_to(&self, other: &Self) -> anyhow::Result<()> {
        for name in self.names()? {
            let Some(json) = self.read(&name)? else { continue };
            ensure!(
                other.create(&name, &json)? || other.read(&name)? == Some(json),
                "the bucket has another token named `{name}`\nhint: delete `{}`",
                self.place_of(&name)
            );
            self.remove(&name)?;
        }
        Ok(())
    }
}
