//! A pin's list of blobs: `pins/<project>/<sha256 of the file>`.

use std::{
    io,
    path::{Path, PathBuf},
};

use basemint_blobs::durable::{self, if_exists};
use basemint_proto::{BlobInfo, Digest, ProjectName};

use super::pin_list;
use crate::{data_dir::names_in, failpoint::failpoint};

pub struct PinFiles(PathBuf);

impl PinFiles {
    pub fn of(pins: &Path, project: &ProjectName) -> Self {
        Self(pins.join(project.as_str()))
    }

    /// `blobs` must be ascending. The file takes effect when the ledger names it.
    pub fn write(&self, blobs: &[BlobInfo]) -> io::Result<Digest> {
        let text = pin_list::encode(blobs);
        let list = Digest::of(text.as_bytes());
        failpoint("write the pin")?;
        fs_err::create_dir_all(&self.0)?;
        self.0.parent().into_iter().try_for_each(durable::sync_path)?;
        durable::replace(&self.0, &list.to_string(), text.as_bytes())?;
        Ok(list)
    }

    /// `None` if the file is gone or damaged.
    pub fn read(&self, list: &Digest) -> io::Result<Option<Vec<BlobInfo>>> {
        failpoint("read the pin")?;
        let bytes = if_exists(fs_err::read(self.0.join(list.to_string())))?;
        Ok(bytes.filter(|bytes| Digest::of(bytes) == *list).and_then(|bytes| pin_list::decode(&bytes)))
    }

    pub fn names(&self) -> io::Result<Vec<Digest>> {
        names_in(&self.0)
    }

    pub fn remove_all_but(&self, current: &Digest) -> io::Result<()> {
        let mut superseded = self.names()?.into_iter().filter(|list| list != current);
        superseded.try_for_each(|list| fs_err::remove_file(self.0.join(list.to_string())))
    }
}
