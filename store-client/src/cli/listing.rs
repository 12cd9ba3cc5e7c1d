//! The files on both sides of a `diff`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::error::{Error, Result};
use crate::files::{self, shown};
use crate::run::files_of_slot;

/// Files by the name that rules and reports use.
pub type Listing = BTreeMap<PathBuf, PathBuf>;

pub fn listings(baseline: &Path, new: &Path) -> Result<(Listing, Listing)> {
    let is_dir = |path: &Path| match files::if_exists(fs_err::metadata(path))? {
        Some(metadata) => Ok(metadata.is_dir()),
        None => Err(Error::new(format!("{} does not exist", shown(path)))
            .hint("to compare two slots by their labels, add --case CASE")),
    };
    match (is_dir(baseline)?, is_dir(new)?) {
        (true, true) => match files_of_slot(baseline)?.zip(files_of_slot(new)?) {
            Some(slots) => Ok(slots),
            None => Ok((files_below(baseline)?, files_below(new)?)),
        },
        (false, false) => {
            // The name chooses the reader, and a blob's name has no extension.
            let named = if baseline.extension().is_some() { baseline } else { new };
            let name = PathBuf::from(named.file_name().unwrap_or_default());
            Ok(([(name.clone(), baseline.to_owned())].into(), [(name, new.to_owned())].into()))
        }
        _ => Err(Error::new(format!("of {} and {}, only one is a directory", shown(baseline), shown(new)))
            .hint("name two files, or two directories")),
    }
}

fn files_below(root: &Path) -> Result<Listing> {
    let mut listing = Listing::new();
    for entry in WalkDir::new(root).follow_links(true) {
        let entry = entry?;
        if !entry.file_type().is_dir() {
            listing.insert(files::below_root(&entry), entry.into_path());
        }
    }
    Ok(listing)
}

/// `model/scenario`, for a folder of that name or a file in it.
pub fn last_two_folders(path: &Path) -> Result<String> {
    let path = fs_err::canonicalize(path)?;
    let mut names = path.iter().rev().skip(usize::from(!path.is_dir())).map(|name| name.display());
    Ok(names.next().zip(names.next()).map(|(inner, outer)| format!("{outer}/{inner}")).unwrap_or_default())
}
