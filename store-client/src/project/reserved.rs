//! The names that a slot keeps for itself, and that no output may therefore have.

use std::path::Path;

use super::REGRESSION;
use crate::owned::SLOT_MARKER;

/// Native files by digest, where the file in the slot has other bytes than those that were captured.
pub const CAPTURED: &str = ".captured";

/// Whether a path in a slot is basemint's own, and so no output.
pub fn is_reserved(path: &Path) -> bool {
    [REGRESSION, SLOT_MARKER, CAPTURED].iter().any(|reserved| path.starts_with(reserved))
}
