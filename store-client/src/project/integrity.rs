//! Whether the files in `regression/` are still those that the manifest names.

use basemint_blobs::hash_file;
use basemint_config::client::RelPath;

use super::committed::MAX_FILE_BYTES;
use super::manifest::Manifest;
use super::{Case, REGRESSION};
use crate::error::Result;
use crate::system::files;

pub const LINE_ENDS: &str =
    " in its line ends only; mark it `-text` in .gitattributes, so that git leaves them alone";

/// Whether a file in `regression/` is one of the committed files, and not someone's note beside it.
pub fn belongs(case: &Case, manifest: &Manifest, path: &RelPath) -> bool {
    case.committed().is_none() || case.is_committed(path.as_str()) || manifest.committed.contains_key(path)
}

/// One line for each file that is not as the manifest says.
pub fn drift(case: &Case, manifest: &Manifest) -> Result<Vec<String>> {
    let folder = case.dir.join(REGRESSION);
    files::refuse_symlink(&folder)?;
    let (mut faults, mut unseen) = (Vec::new(), manifest.committed.clone());
    for entry in files::list(&folder)? {
        let path = files::rel_path(&entry)?;
        if belongs(case, manifest, &path)
            || unseen.keys().any(|listed| listed.parents().any(|parent| parent == path.as_str()))
        {
            files::refuse_symlink(entry.path())?;
        }
        match unseen.remove(&path) {
            None if belongs(case, manifest, &path) => {
                faults.push(format!("{REGRESSION}/{path} is not in the manifest"))
            }
            Some(digest) if !entry.file_type().is_file() || hash_file(entry.path())?.digest != digest => {
                let bytes = files::read_limited(entry.path(), MAX_FILE_BYTES)?.unwrap_or_default();
                let cause = if files::only_line_ends_differ(&bytes, digest) { LINE_ENDS } else { "" };
                faults.push(format!("{REGRESSION}/{path} differs from the manifest's digest{cause}"));
            }
            _ => {}
        }
    }
    faults.extend(unseen.keys().map(|path| format!("{REGRESSION}/{path} is missing")));
    Ok(faults)
}
