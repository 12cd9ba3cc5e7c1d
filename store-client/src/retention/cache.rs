//! What the cache holds, and whether it is safe to prune.

use std::path::Path;
use std::time::Duration;

use basemint_blobs::BlobDir;
use basemint_proto::BlobInfo;

use super::Needs;
use super::prune::Cached;
use crate::error::{Error, Result};
use crate::project::Project;
use crate::store::Location;
use crate::system::files::{self, Partial, if_exists};
use crate::system::folders;
use crate::system::owned::Owned;

pub const DAY: Duration = Duration::from_secs(86_400);

pub fn contents(cache: &BlobDir, project: Option<&Project>) -> Result<Vec<Cached>> {
    let referenced =
        project.map(Needs::of_working_tree).transpose()?.map(|needs| needs.blobs).unwrap_or_default();
    let mut cached = Vec::new();
    for shard in 0..=u8::MAX {
        for digest in cache.shard(shard)? {
            let Some(metadata) = if_exists(fs_err::metadata(cache.path_of(&digest)))? else { continue };
            let (blob, unused_for) = (
                BlobInfo { digest, size: metadata.len() },
                metadata.modified()?.elapsed().unwrap_or_default(),
            );
            cached.push(Cached { blob, unused_for, referenced: referenced.contains_key(&digest) });
        }
    }
    Ok(cached)
}

/// A cache has a store's layout, so BASEMINT_CACHE_DIR can name the only copy.
pub fn refuse_a_store(cache: &Path, chosen: &Location) -> Result<()> {
    let Some(cache) = if_exists(fs_err::canonicalize(cache))? else { return Ok(()) };
    let is_cache = |store: &Path| std::fs::canonicalize(store).is_ok_and(|store| store == cache);
    let is_chosen = matches!(chosen, Location::Directory(store) if is_cache(store));
    if is_chosen || Location::Directory(cache.clone()).is_a_daemons() || is_cache(&folders::private_store()?)
    {
        return Err(Error::new(format!(
            "the cache {} is also a store, so pruning it could lose baselines",
            cache.display()
        ))
        .hint("point BASEMINT_CACHE_DIR at a folder of its own"));
    }
    Ok(())
}

/// What killed downloads left. A live one writes far more often than once a day.
pub fn remove_abandoned_partials(cache: &Path) -> Result<()> {
    for entry in files::list(cache)? {
        let abandoned = || {
            entry.metadata().is_ok_and(|metadata| {
                metadata.modified().is_ok_and(|time| time.elapsed().is_ok_and(|age| age > DAY))
            })
        };
        if entry.file_name().to_string_lossy().starts_with(Partial::PREFIX) && abandoned() {
            Owned::by_reserved_name(entry.into_path()).remove()?;
        }
    }
    Ok(())
}
