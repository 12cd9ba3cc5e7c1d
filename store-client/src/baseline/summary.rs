//! The bundle of a suite that names no `committed` files.

use super::Bundle;
use super::slot::Slot;
use crate::error::{Error, Result};
use crate::project::Case;

pub fn derive(_: &Case, _: &Slot) -> Result<Bundle> {
    Err(Error::new("its suite names no `committed` outputs")
        .hint("name them in basemint.toml: committed = [\"metrics.json\"]"))
}
