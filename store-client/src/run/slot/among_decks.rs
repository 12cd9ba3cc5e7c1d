//! The `inputs` of a case that has a deck: all in that folder but the other cases' decks.
//!
//! What the cases share is listed once, or else each of them would go through all the decks.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use walkdir::DirEntry;

use crate::error::{Error, Result};
use crate::project::{Case, Decks, OUTPUT};
use crate::run::inputs::{chosen_below, files_below};

/// By the folder, and the root of the suite.
#[derive(Default)]
pub struct SharedInputs(Mutex<HashMap<[PathBuf; 2], Arc<Listing>>>);

struct Listing {
    paths: Vec<PathBuf>,
    /// When each folder last gained or lost an entry, since a command may add a file for later cases.
    folders: Vec<(PathBuf, Option<SystemTime>)>,
}

impl SharedInputs {
    /// The files and folders below `source` that `case` gets. It `reads` some paths in decks.
    pub fn of(
        &self,
        case: &Case,
        source: &Path,
        reads: &BTreeSet<PathBuf>,
        is_a_case: impl Fn(&Path) -> bool,
    ) -> Result<Vec<PathBuf>> {
        let whole = |folder| {
            Ok::<_, Error>(files_below(folder)?.into_iter().map(DirEntry::into_path).collect::<Vec<_>>())
        };
        let decks = case.deck.as_ref().map(|_| Decks::of(case.project, case.suite));
        // A folder that is named as `inputs` is taken whole, even if it is another case's deck.
        let Some(decks) = decks.filter(|decks| decks.holding(source).is_none()) else { return whole(source) };
        let mut paths = self.listing(case, source, &decks, is_a_case)?.paths.clone();
        let read = BTreeSet::from_iter(reads.iter().filter_map(|path| decks.holding(path)));
        for deck in read.into_iter().filter(|deck| deck.starts_with(source) && deck.exists()) {
            paths.push(deck.to_owned());
            paths.extend(deck.is_dir().then(|| whole(deck)).transpose()?.into_iter().flatten());
        }
        Ok(paths)
    }

    fn listing(
        &self,
        case: &Case,
        source: &Path,
        decks: &Decks,
        is_a_case: impl Fn(&Path) -> bool,
    ) -> Result<Arc<Listing>> {
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (key, time) =
            ([source.to_owned(), case.root.clone()], |folder: &Path| folder.metadata().ok()?.modified().ok());
        let earlier = known().get(&key).cloned();
        if let Some(listing) =
            earlier.filter(|listing| listing.folders.iter().all(|(folder, then)| time(folder) == *then))
        {
            return Ok(listing);
        }
        let mut folders = vec![(source.to_owned(), time(source))];
        let mut entries = chosen_below(source, |path| decks.holding(path).is_none())?;
        // Where the baselines lie among the inputs, their folders hold nothing for a run, and change with each.
        let is_basemints =
            |path: &Path| is_a_case(path) || path.ends_with(OUTPUT) && path.parent().is_some_and(&is_a_case);
        entries.retain(|entry| !entry.file_type().is_dir() || !is_basemints(entry.path()));
        let below = entries.iter().filter(|entry| entry.file_type().is_dir() && entry.path() != case.root);
        folders.extend(below.map(|entry| (entry.path().to_owned(), time(entry.path()))));
        let listing =
            Arc::new(Listing { paths: entries.into_iter().map(DirEntry::into_path).collect(), folders });
        known().insert(key, listing.clone());
        Ok(listing)
    }
}
