//! The names that a slot keeps for itself, and that no output may therefore have.

use std::path::Path;

use basemint_config::client::{BadPath, RelPath};

use crate::system::owned::SLOT_MARKER;

/// Native files by digest, where the file in the slot has other bytes than those that were captured.
pub const CAPTURED: &str = ".captured";
/// A slot's committed files, where the run has a `regression/` of its own.
pub const HIDDEN_REGRESSION: &str = ".regression";
/// Among the native files, those that `extract` wrote are listed below this, since a replay must write them anew.
pub const EXTRACTED: &str = ".extracted";
/// The native file that holds the figures of all an ensemble's runs. The others are those of its first.
pub const MEMBERS: &str = ".members.jsonl";

pub fn is_reserved(path: &Path) -> bool {
    [SLOT_MARKER, CAPTURED, HIDDEN_REGRESSION, EXTRACTED, MEMBERS]
        .iter()
        .any(|reserved| path.starts_with(reserved))
}

/// The name among the native files of what `extract` wrote as `output`.
pub fn extracted(output: &RelPath) -> Result<RelPath, BadPath> {
    format!("{EXTRACTED}/{output}").try_into()
}

pub fn is_extracted(native: impl AsRef<Path>) -> bool {
    native.as_ref().starts_with(EXTRACTED)
}

/// The name by which commands and rules know a native file.
pub fn output_name(native: &str) -> &str {
    native.strip_prefix(EXTRACTED).and_then(|rest| rest.strip_prefix('/')).unwrap_or(native)
}
