//! Which blob the cache last held at each path of a case, so that the next one can come as a delta.
//!
//! It is only a hint. Failing to read or write it fails nothing.

use std::collections::BTreeMap;
use std::path::PathBuf;

use basemint_proto::Digest;

use super::{Bases, Cache};
use crate::project::Natives;
use crate::system::files::{Partial, read_limited};
use crate::system::owned::Owned;

pub const FOLDER: &str = ".lineage";
const LARGEST: u64 = 64 << 20;

pub struct Lineage {
    file: PathBuf,
    earlier: BTreeMap<String, Digest>,
    current: BTreeMap<String, Digest>,
}

impl Lineage {
    /// Each store has its own, so that no store learns another's digests.
    pub fn of(cache: &Cache, store: &str, case: &str, natives: &Natives) -> Self {
        let file = cache
            .root()
            .join(FOLDER)
            .join(format!("{:.32}", Digest::of(format!("{store}\n{case}").as_bytes())));
        let saved = read_limited(&file, LARGEST).ok().flatten();
        let earlier = saved.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
        Self {
            file,
            earlier,
            current: natives.iter().map(|(name, blob)| (name.to_string(), blob.digest)).collect(),
        }
    }

    pub fn add_bases(&self, cache: &Cache, bases: &mut Bases) {
        for (name, digest) in &self.current {
            let earlier = self.earlier.get(name).filter(|earlier| *earlier != digest);
            bases.extend(earlier.and_then(|earlier| Some((*digest, cache.base(earlier)?))));
        }
    }

    /// Once the cache holds the current blobs.
    pub fn save(&self) {
        let write = || -> std::io::Result<()> {
            self.file.parent().map(std::fs::create_dir_all).transpose()?;
            let partial = Partial::beside(&self.file, 0o666)?;
            std::io::Write::write_all(&mut partial.file(), &serde_json::to_vec(&self.current)?)?;
            Owned::by_reserved_name(self.file.clone()).replace_with(partial)
        };
        if self.current != self.earlier && !self.current.is_empty() {
            let _ = write();
        }
    }
}
