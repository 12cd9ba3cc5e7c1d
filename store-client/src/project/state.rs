//! What has become of a case's baseline, in one word.

use super::{Case, Manifest, catalog, integrity};
use crate::error::Result;

/// An error stands for `invalid`.
pub fn state_of(case: &Case, manifest: Option<&Manifest>) -> Result<&'static str> {
    let twin = case.twin(manifest).map_err(|error| error.about(&case.id))?;
    let Some(manifest) = manifest else { return Ok(if twin.is_some() { "same_as" } else { "new" }) };
    Ok(if !integrity::drift(case, manifest)?.is_empty() {
        "edited"
    } else if case.lacks_deck() && manifest.naming.is_none() {
        "orphaned"
    } else if catalog::mismatch(manifest.catalog_hash.as_deref(), case)?.is_some() {
        "stale"
    } else if !manifest.native.is_empty() {
        "minted"
    } else if manifest.awaits_mint() {
        "proposed"
    } else {
        "committed"
    })
}
