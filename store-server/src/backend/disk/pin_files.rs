//! A pin's list of blobs: `pins/<account>/<repository>/<sha256 of the file>`.

use std::{
    io,
    path::{Path, PathBuf},
};

use basemint_blobs::durable::{self, if_exists};
use basemint_ledger::{Owner, pin_list};
use basemint_proto::{AccountName, BlobInfo, Digest, RepositoryId};

use crate::{data_dir::names_in, failpoint::failpoint};

/// Everyone who has a list below `pins`.
pub fn owners(pins: &Path) -> io::Result<Vec<Owner>> {
    let mut owners = Vec::new();
    for account in names_in::<AccountName>(pins)? {
        for repository in names_in(&pins.join(account.as_str()))?.into_iter().chain([RepositoryId::unknown()])
        {
            let owner = Owner { account: account.clone(), repository };
            if !PinFiles::of(pins, &owner).names()?.is_empty() {
                owners.push(owner);
            }
        }
    }
    Ok(owners)
}

pub struct PinFiles(PathBuf);

impl PinFiles {
    pub fn of(pins: &Path, owner: &Owner) -> Self {
        Self(pins.join(owner.folder()))
    }

    /// `blobs` must be ascending. The file takes effect when the ledger names it.
    pub fn write(&self, blobs: &[BlobInfo]) -> io::Result<Digest> {
        let text = pin_list::encode(blobs);
        let list = Digest::of(text.as_bytes());
        failpoint("write the pin")?;
        fs_err::create_dir_all(&self.0)?;
        // A folder's name lives in its parent, and up to two may be new.
        self.0.ancestors().skip(1).take(2).try_for_each(durable::sync_path)?;
        durable::replace(&self.0, &list.to_string(), text.as_bytes())?;
        Ok(list)
    }

    /// `None` if the file is gone or damaged.
    pub fn read(&self, list: &Digest) -> io::Result<Option<Vec<BlobInfo>>> {
        failpoint("read the pin")?;
        let bytes = if_exists(fs_err::read(self.0.join(list.to_string())))?;
        Ok(bytes.and_then(|bytes| pin_list::decode(&bytes, list)))
    }

    fn names(&self) -> io::Result<Vec<Digest>> {
        names_in(&self.0)
    }

    pub fn remove_all_but(&self, current: &Digest) -> io::Result<()> {
        let mut superseded = self.names()?.into_iter().filter(|list| list != current);
        superseded.try_for_each(|list| fs_err::remove_file(self.0.join(list.to_string())))
    }
}
