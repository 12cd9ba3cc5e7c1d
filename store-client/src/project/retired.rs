//! `basemint-retired.toml`: the cases that were ended on purpose.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::system::files::{self, shown};
use crate::system::owned::Owned;

const FILE_NAME: &str = "basemint-retired.toml";
const HEADING: &str =
    "# Written by `basemint retire`. To bring a case back, remove its table and mint it.\n\n";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Retirement {
    pub reason: String,
    pub date: String,
    /// That of its last baseline.
    pub test_case_version: Option<u64>,
}

/// By the case's id.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Retired(pub BTreeMap<String, Retirement>);

impl Retired {
    /// For the project in `dir`.
    pub fn path(dir: &Path) -> PathBuf {
        dir.join(FILE_NAME)
    }

    pub fn load(dir: &Path) -> Result<Self> {
        let path = Self::path(dir);
        let bytes = files::read_limited(&path, basemint_config::client::MAX_BYTES as u64)?;
        Self::parse(&bytes.unwrap_or_default()).map_err(|error| error.about(shown(&path)))
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        toml::from_slice(bytes)
            .map_err(|error| Error::new(error.message()).hint("mend it, or restore it from git"))
    }

    pub fn save(&self, dir: &Path) -> Result<()> {
        let tables = toml::to_string(self).map_err(|error| Error::caused_by(&error))?;
        files::refuse_symlink(&Self::path(dir))?;
        Ok(Owned::by_format(Self::path(dir)).replace(format!("{HEADING}{tables}").as_bytes())?)
    }
}
