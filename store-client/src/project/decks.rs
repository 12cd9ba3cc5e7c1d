//! The files and folders that a suite's `cases` makes a case of.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::{Path, PathBuf};

use basemint_config::client::{DeckGlob, RelPath, Suite};
use walkdir::WalkDir;

use super::case::lineage;
use super::{COST, MANIFEST, OUTPUT, Project, REGRESSION, Retired, SLOTS_LOCK, StoredInputs};
use crate::error::{Error, Result};
use crate::system::files::shown;

/// A suite's globs, each with the folder that it starts at. A suite with no `cases` has none.
pub struct Decks {
    included: Vec<(PathBuf, DeckGlob)>,
    excluded: Vec<(PathBuf, DeckGlob)>,
    root: PathBuf,
    settings: [PathBuf; 3],
}

#[derive(Default)]
pub struct Listing {
    /// By the name of its case.
    pub decks: BTreeMap<RelPath, PathBuf>,
    /// The globs that match nothing.
    pub unmatched: Vec<String>,
    /// Why a match is not among `decks`.
    pub faults: Vec<Error>,
}

impl Decks {
    pub fn of(project: &Project, suite: &Suite) -> Self {
        let placed = |glob: &DeckGlob| (project.resolve(&glob.folder), glob.clone());
        Self {
            included: suite.cases.iter().flat_map(|globs| &globs.included).map(placed).collect(),
            excluded: suite.cases.iter().flat_map(|globs| &globs.excluded).map(placed).collect(),
            root: project.root_of(suite),
            settings: [project.file.clone(), Retired::path(&project.dir), StoredInputs::path(&project.dir)],
        }
    }

    /// The deck that `path` is or lies in, whether it exists or not.
    pub fn holding<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        path.ancestors().filter(|path| self.included.iter().any(|glob| self.is_match(glob, path))).last()
    }

    /// The folder that the case of `deck` is named after, if it is: `test/a` for `test/*/run.cfg`.
    pub fn folder_of<'p>(&self, deck: &'p Path) -> Option<&'p Path> {
        let (start, glob) = self.included.iter().find(|glob| self.is_match(glob, deck))?;
        deck.ancestors().nth(glob.fixed_parts()).filter(|folder| *folder != deck && folder != start)
    }

    /// Whether `path` lies in a folder where decks are looked for.
    pub fn is_near(&self, path: &Path) -> bool {
        self.included.iter().any(|(folder, _)| path.starts_with(folder))
    }

    fn is_match(&self, (folder, glob): &(PathBuf, DeckGlob), path: &Path) -> bool {
        let is_in = |folder: &Path, glob: &DeckGlob, path: &Path| {
            path.strip_prefix(folder).is_ok_and(|name| name != "" && glob.matches(&name.to_string_lossy()))
        };
        // One with no folder takes out that name anywhere.
        let excludes = |(start, glob): &(PathBuf, DeckGlob)| {
            path.ancestors().take_while(|path| path != folder).any(|path| {
                is_in(start, glob, path)
                    || glob.folder.is_empty() && is_in(path.parent().unwrap_or(path), glob, path)
            })
        };
        is_in(folder, glob, path)
            && !path.ancestors().take_while(|path| path != folder).any(|path| self.is_passed_over(path))
            && !self.excluded.iter().any(excludes)
    }

    /// Hidden files, editors' backups, and basemint's own.
    fn is_passed_over(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        let is_called = |names: &[&str]| names.iter().any(|own| own.as_bytes() == name);
        name.starts_with(b".")
            || name.ends_with(b"~")
            || path == self.root
            || self.settings.iter().any(|file| file == path)
            || is_called(&[OUTPUT]) && path.join(SLOTS_LOCK).exists()
            || is_called(&[MANIFEST, REGRESSION, COST])
                && path.starts_with(&self.root)
                && path.with_file_name(MANIFEST).exists()
    }

    /// Those on disk, and those among the files that are `gone`.
    pub fn list(&self, gone: &[PathBuf]) -> Result<Listing> {
        let mut listing = Listing::default();
        for placed @ (folder, glob) in &self.included {
            let mut found = self.on_disk(placed)?;
            let of_gone = gone.iter().filter_map(|file| Some((file, self.holding(file)?)));
            found.extend(
                of_gone
                    .filter(|(_, deck)| self.is_match(placed, deck))
                    .map(|(file, deck)| (deck.to_owned(), file != deck)),
            );
            listing.unmatched.extend(found.is_empty().then(|| glob.written.clone()));
            for (deck, is_folder) in found {
                let name = RelPath::try_from(deck.strip_prefix(folder).unwrap_or(&deck))
                    .and_then(|path| RelPath::try_from(glob.name_of(path.as_str(), is_folder)));
                let added =
                    name.map_err(Error::from).and_then(|name| self.add(&mut listing.decks, name, &deck));
                listing.faults.extend(added.err().map(|error| {
                    error.about(shown(&deck)).hint("rename it, or leave it out of `cases` with a `!` pattern")
                }));
            }
        }
        Ok(listing)
    }

    /// Each with whether it is a folder.
    fn on_disk(&self, placed @ (folder, glob): &(PathBuf, DeckGlob)) -> Result<Vec<(PathBuf, bool)>> {
        let mut found = Vec::new();
        if !folder.is_dir() {
            return Ok(found);
        }
        let mut walk =
            WalkDir::new(folder).min_depth(1).max_depth(glob.depth()).follow_links(true).into_iter();
        while let Some(entry) = walk.next() {
            let entry = match entry {
                Ok(entry) => entry,
                // A link that leads nowhere, or in a circle, matters only if it should have been a case.
                Err(error)
                    if error.path().is_some_and(|path| path.is_symlink() && !self.is_match(placed, path)) =>
                {
                    continue;
                }
                Err(error) => return Err(Error::from(error).about("`cases`")),
            };
            let (is_match, is_folder) = (self.is_match(placed, entry.path()), entry.file_type().is_dir());
            if is_folder && (is_match || self.is_passed_over(entry.path())) {
                walk.skip_current_dir();
            }
            found.extend(is_match.then(|| (entry.into_path(), is_folder)));
        }
        found.sort_by(|(one, _), (other, _)| one.as_os_str().cmp(other.as_os_str()));
        Ok(found)
    }

    fn add(&self, decks: &mut BTreeMap<RelPath, PathBuf>, name: RelPath, deck: &Path) -> Result<()> {
        if let [case, _, ..] = lineage(name.as_str())[..] {
            return Err(Error::new(format!("its `@` would make it a variant of `{case}`")));
        }
        // Where the baselines lie among the decks, a case's own folder may match too.
        let own_folder = self.root.join(&name);
        match decks.entry(name) {
            Entry::Vacant(place) => drop(place.insert(deck.to_owned())),
            Entry::Occupied(mut place) if *place.get() == own_folder => drop(place.insert(deck.to_owned())),
            Entry::Occupied(place) if place.get() == deck || deck == own_folder => {}
            Entry::Occupied(place) => {
                let (name, other) = (place.key(), shown(place.get()));
                return Err(Error::new(format!("it and {other} would both be the case `{name}`")));
            }
        }
        Ok(())
    }
}
