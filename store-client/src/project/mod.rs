//! A `basemint.toml`, the cases that it describes, and what git holds of their baselines.

mod case;
pub mod catalog;
mod committed;
mod deck_names;
mod decks;
mod discover;
mod editing;
pub mod integrity;
mod likely_decks;
mod links;
mod loosening;
mod manifest;
mod mentions;
pub mod promotion;
mod reserved;
mod retired;
mod select;
mod state;
mod stored;
mod tags;
mod ties;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use basemint_compare::Converter;
use basemint_config::client::{FILE_NAME, MAX_BYTES, ProjectConfig, Suite, normalise};

pub use case::{CATALOG, COST, Case, MANIFEST, NO_DECK, OUTPUT, REGRESSION, words_of};
pub use committed::{CommittedFile, CommittedFiles, MAX_FILE_BYTES, OVERVIEW, SUMMARY};
pub use decks::Decks;
pub use discover::{SLOTS_LOCK, in_the_past};
pub use likely_decks::likely_decks;
pub use links::link_targets;
pub use loosening::{Loosenings, is_tightened, loosenings};
pub use manifest::{Manifest, Naming, Natives, natives, natives_value};
pub use mentions::Mentions;
pub use promotion::PROMOTING;
pub use reserved::{
    CAPTURED, EXTRACTED, HIDDEN_REGRESSION, MEMBERS, extracted, is_extracted, is_reserved, output_name,
};
pub use retired::{Retired, Retirement};
pub use select::{select, select_one};
pub use state::state_of;
pub use stored::{StoredInput, StoredInputs, stored_inputs_of};
pub use tags::TagExpression;
pub use ties::{TWO_REFERENCES, cycle, tie};

use crate::error::{Error, Result};
use crate::system::files::{self, shown};

pub struct Project {
    /// Absolute, with no link in it, so that it is the path that commands write into their outputs.
    pub dir: PathBuf,
    pub file: PathBuf,
    pub config: ProjectConfig,
    pub retired: Retired,
    pub stored: StoredInputs,
    /// Of the base's project: the files that have changed since, from `dir`.
    pub changed_since: Vec<String>,
    /// What runs a rule's `convert`. A verb that runs none of the project's code has none.
    pub converter: Option<Arc<dyn Converter>>,
    /// Filled when a case first asks which stored inputs it reads.
    pub mentions: OnceLock<Mentions>,
    /// Filled by [`Self::ids`].
    pub ids: OnceLock<BTreeSet<String>>,
}

/// A file of settings beside `basemint.toml`.
pub fn read_settings(path: &Path) -> Result<Option<Vec<u8>>, String> {
    files::read_limited(path, MAX_BYTES as u64).map_err(|error| error.message)
}

impl Project {
    /// The project in `file`, or else the nearest one at or above the working directory.
    pub fn find(file: Option<&Path>) -> Result<Option<Self>> {
        let here = std::env::current_dir()?;
        let file = match file {
            Some(folder) if folder.is_dir() => Some(here.join(folder).join(FILE_NAME)),
            Some(file) => Some(here.join(file)),
            None => here.ancestors().map(|folder| folder.join(FILE_NAME)).find(|file| file.exists()),
        };
        file.map(|file| Self::load(&file)).transpose()
    }

    fn load(file: &Path) -> Result<Self> {
        let bytes = files::read_limited(file, MAX_BYTES as u64)?;
        let (Some(bytes), Some(folder), Some(name)) = (bytes, file.parent(), file.file_name()) else {
            return Err(
                Error::new(format!("{} does not exist", shown(file))).hint("check the path after --config")
            );
        };
        let dir = fs_err::canonicalize(folder)?;
        let config = ProjectConfig::parse(&shown(file), &bytes, &|name| read_settings(&dir.join(name)))?;
        // Not in `parse`, since the gate must read a base that has the fault which its branch mends.
        basemint_compare::require_reachable(&config.tables)
            .map_err(|error| Error::caused_by(&error).about(shown(file)))?;
        Ok(Self {
            config,
            retired: Retired::load(&dir)?,
            stored: StoredInputs::load(&dir)?,
            file: dir.join(name),
            dir,
            changed_since: Vec::new(),
            converter: None,
            mentions: OnceLock::new(),
            ids: OnceLock::new(),
        })
    }

    /// The cases on disk and the declared ones, sorted by id, but for the retired.
    pub fn cases(&self) -> Result<Vec<Case<'_>>> {
        let mut cases = self.cases_from(|suite| discover::on_disk(self, suite))?;
        cases.retain(|case| !self.retired.0.contains_key(&case.id) || case.dir.join(MANIFEST).exists());
        tie(&mut cases, true)?;
        Ok(cases)
    }

    /// Those of its cases, as they were when this was first asked.
    pub fn ids(&self) -> &BTreeSet<String> {
        self.ids.get_or_init(|| self.cases().into_iter().flatten().map(|case| case.id).collect())
    }

    /// The cases that `find` gives for each suite.
    pub fn cases_from<'a>(
        &'a self,
        find: impl Fn(&'a Suite) -> Result<Vec<Case<'a>>>,
    ) -> Result<Vec<Case<'a>>> {
        let mut cases = Vec::new();
        for suite in &self.config.suites {
            cases.extend(find(suite)?);
        }
        cases.sort_by(|one, other| one.dir.cmp(&other.dir));
        if let Some([case, _]) = cases.array_windows().find(|[one, other]| one.dir == other.dir) {
            return Err(Error::new(format!(
                "{}: two suites hold the case in {}",
                shown(&self.file),
                shown(&case.dir)
            ))
            .hint("give the suites roots that do not overlap"));
        }
        cases.sort_by(|one, other| one.id.cmp(&other.id));
        if let Some([case, _]) = cases.array_windows().find(|[one, other]| one.id == other.id) {
            return Err(Error::new(format!("{}: two suites have a case `{}`", shown(&self.file), case.id))
                .hint("give each suite a `name`, which becomes the prefix of its case ids"));
        }
        self.stored.hand_out(&self.dir, &mut cases);
        Ok(cases)
    }

    pub fn root_of(&self, suite: &Suite) -> PathBuf {
        self.resolve(&suite.root)
    }

    /// The absolute form of a path that `basemint.toml` names.
    pub fn resolve(&self, path: &str) -> PathBuf {
        resolve(&self.dir, path)
    }
}

fn resolve(folder: &Path, path: &str) -> PathBuf {
    Path::new("/").join(normalise(&folder.join(path).to_string_lossy()))
}
