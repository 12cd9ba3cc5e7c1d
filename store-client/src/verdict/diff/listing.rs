//! The files on both sides of a `diff`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use basemint_compare::{Container, Rules, Stored, formats};
use walkdir::WalkDir;

use crate::error::{Error, Result};
use crate::run::files_of_slot;
use crate::system::files::{self, shown};

/// How far a lone file's folder is searched for those that it refers to.
const DEEPEST: usize = 12;
const MOST_FILES: usize = 2_000_000;

/// Files by the name that rules and reports use.
pub type Listing = BTreeMap<PathBuf, PathBuf>;

/// Of two files, it also gives the name that both go by. Each listing then has the files that those refer to.
pub fn listings(baseline: &Path, new: &Path) -> Result<((Listing, Listing), Option<PathBuf>)> {
    let is_dir = |path: &Path| match files::if_exists(fs_err::metadata(path))? {
        Some(metadata) => Ok(metadata.is_dir()),
        None => Err(Error::new(format!("{} does not exist", shown(path)))
            .hint("to compare two slots by their labels, add --case CASE")),
    };
    match (is_dir(baseline)?, is_dir(new)?) {
        (true, true) => match files_of_slot(baseline)?.zip(files_of_slot(new)?) {
            Some(slots) => Ok((slots, None)),
            None => Ok(((files_below(baseline)?, files_below(new)?), None)),
        },
        (false, false) => {
            // The name chooses the reader, and a blob's name has no extension.
            let named = if baseline.extension().is_some() { baseline } else { new };
            let name = PathBuf::from(named.file_name().unwrap_or_default());
            Ok(((with_references(&name, baseline), with_references(&name, new)), Some(name)))
        }
        _ => Err(Error::new(format!("of {} and {}, only one is a directory", shown(baseline), shown(new)))
            .hint("name two files, or two directories")),
    }
}

/// The file as `name`, and what it refers to in its folder and below.
fn with_references(name: &Path, file: &Path) -> Listing {
    let (mut listing, own) = (Listing::from([(name.to_owned(), file.to_owned())]), name.to_string_lossy());
    let reach = |listing: &Listing| {
        let files = listing
            .iter()
            .map(|(name, path)| (name.to_string_lossy().into_owned(), Stored::At(path.clone())));
        basemint_compare::reach(&Container::new(files.collect()), &own, &own, &Rules::default())
    };
    // Only a file that needs it is worth a walk through its folder.
    if reach(&listing).lacks_any || formats::output_name(&format!("folder/{own}")) == "folder" {
        let folder = file.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        let entries = WalkDir::new(folder).follow_links(true).max_depth(DEEPEST).into_iter().flatten();
        let beside = entries
            .filter(|entry| !entry.file_type().is_dir())
            .take(MOST_FILES)
            .map(|entry| (files::below_root(&entry), entry.into_path()));
        let all = Listing::from_iter(beside.chain(listing.clone()));
        for other in reach(&all).files {
            listing.extend(
                all.get_key_value(Path::new(&other)).map(|(name, path)| (name.clone(), path.clone())),
            );
        }
    }
    listing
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
