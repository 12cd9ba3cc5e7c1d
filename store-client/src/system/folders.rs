//! The user's own folders.

use std::path::PathBuf;

use etcetera::BaseStrategy;

use super::ci::variable;
use crate::error::{Error, Result};

fn home() -> Result<impl BaseStrategy> {
    etcetera::choose_base_strategy().map_err(|error| Error::caused_by(&error).hint("set HOME"))
}

pub fn cache() -> Result<PathBuf> {
    match variable("BASEMINT_CACHE_DIR") {
        Some(folder) => Ok(std::path::absolute(folder)?),
        None => Ok(home()?.cache_dir().join("basemint")),
    }
}

/// The store of a project that names none.
pub fn private_store() -> Result<PathBuf> {
    Ok(home()?.data_dir().join("basemint/store"))
}

pub fn logins() -> Result<PathBuf> {
    Ok(home()?.config_dir().join("basemint/credentials.toml"))
}
