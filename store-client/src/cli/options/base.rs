//! Digests as users type them, and `--base`, which `put` and `get` share.

use std::path::{Path, PathBuf};

use basemint_blobs::hash_file;
use basemint_proto::{BadDigest, BlobInfo, Digest};

use crate::cli::Context;
use crate::error::{Error, Result};
use crate::store::{Base, Cache, Remote};
use crate::system::files::shown;

#[derive(clap::Args)]
pub struct Earlier {
    /// Transfer only the difference from this earlier version of the file
    ///
    /// Give its sha256, or a copy of it. The store must be a daemon that holds that version.
    #[arg(long, value_name = "DIGEST|FILE")]
    base: Option<PathBuf>,
}

impl Earlier {
    /// A digest is looked for in the cache, and then in the file that is about to be `replaced`.
    pub fn find(&self, context: &Context, replaced: Option<&Path>) -> Result<Option<Base>> {
        let Some(named) = &self.base else { return Ok(None) };
        let of_file =
            |path: &Path| hash_file(path).map(|blob| Base { digest: blob.digest, path: path.into() });
        let Some(digest) = named.to_str().and_then(|text| digest(text).ok()) else {
            if !named.is_file() {
                return Err(Error::new(format!("--base {} is neither a sha256 nor a file", shown(named))));
            }
            return Ok(Some(of_file(named)?));
        };
        let in_place =
            || of_file(replaced.filter(|path| path.is_file())?).ok().filter(|base| base.digest == digest);
        let base = Cache::open()?.base(&digest).or_else(in_place);
        if base.is_none() {
            context.printer.warn(&format!(
                "the cache lacks the base {digest:.12}, so no delta is used; give --base a copy of it"
            ));
        }
        Ok(base)
    }
}

/// So that a later `--base` finds it.
pub fn keep(remote: &Remote, blob: &BlobInfo, file: &Path) {
    if let (true, Ok(cache)) = (remote.takes_deltas(), Cache::open()) {
        cache.keep_as_base(blob, file);
    }
}

/// As other tools print it, too.
pub fn digest(typed: &str) -> Result<Digest, BadDigest> {
    typed.trim().to_lowercase().trim_start_matches("sha256:").parse()
}
