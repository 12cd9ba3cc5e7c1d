use std::path::Path;
use std::time::Duration;

use basemint_blobs::{BlobDir, Durability};
use basemint_proto::{BlobInfo, Tally, Verb};
use bytesize::ByteSize;
use serde_json::json;

use crate::cli::Context;
use crate::error::{Error, Exit, Result};
use crate::project::Project;
use crate::retention::Needs;
use crate::retention::prune::{Cached, Limits, evicted};
use crate::store::Location;
use crate::system::files::{self, Partial, if_exists};
use crate::system::folders;
use crate::system::owned::Owned;
use crate::terminal::blobs;

const DAY: Duration = Duration::from_secs(86_400);

/// Show the local cache of blobs, or prune it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  basemint cache\n  basemint cache prune --max-size 20GB")]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show where the cache is and what it holds (the default)
    #[command(after_help = "Example:\n  basemint cache show --json")]
    Show,
    Prune(Prune),
}

/// Remove blobs from the cache. With no limit given, those unused for 30 days
#[derive(clap::Args)]
#[command(after_help = "Example:\n  basemint cache prune --older-than 7d")]
struct Prune {
    /// Remove what has not been used for this long, unless this project's manifests name it
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    older_than: Option<Duration>,
    /// Remove the longest unused until no more than this is left
    #[arg(long, value_name = "SIZE")]
    max_size: Option<ByteSize>,
    /// Remove everything
    #[arg(long, conflicts_with_all = ["older_than", "max_size"])]
    all: bool,
    /// Only say what would be removed
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (project, printer) = (context.project_if_any()?, &context.printer);
        let cache = BlobDir::new(folders::cache()?, Durability::Unsynced);
        let cached = contents(&cache, project.as_ref())?;
        let (held, path) = (tally(cached.iter().map(|entry| entry.blob)), cache.root().to_string_lossy());
        let Some(Action::Prune(prune)) = self.action else {
            let referenced = tally(cached.iter().filter(|entry| entry.referenced).map(|entry| entry.blob));
            let of_project =
                project.map_or(String::new(), |_| format!("; this project names {}", blobs(referenced)));
            printer.line(&format!("{path} holds {}{of_project}", blobs(held)));
            printer.document(&json!({"status": "ok", "path": path, "blobs": held.blobs, "bytes": held.bytes, "referenced": referenced}));
            return Ok(Exit::Good);
        };
        refuse_a_store(context, project.as_ref(), cache.root())?;
        let gone = evicted(cached, prune.limits());
        if !prune.dry_run {
            gone.iter().try_for_each(|blob| cache.remove(&blob.digest))?;
            remove_abandoned_partials(cache.root())?;
        }
        let removed = tally(gone);
        let left = Tally { blobs: held.blobs - removed.blobs, bytes: held.bytes - removed.bytes };
        let did = if prune.dry_run { "would remove" } else { "removed" };
        printer.line(&format!("{did} {}, leaving {} in {path}", blobs(removed), blobs(left)));
        printer.document(&json!({"status": "ok", "path": path, "dry_run": prune.dry_run, "removed": removed, "blobs": left.blobs, "bytes": left.bytes}));
        Ok(Exit::Good)
    }
}

impl Prune {
    fn limits(&self) -> Limits {
        let total_bytes = if self.all { Some(0) } else { self.max_size.map(|size| size.as_u64()) };
        Limits { unused_for: self.older_than.or(total_bytes.is_none().then_some(30 * DAY)), total_bytes }
    }
}

pub fn tally(blobs: impl IntoIterator<Item = BlobInfo>) -> Tally {
    let mut tally = Tally::default();
    blobs.into_iter().for_each(|blob| tally.add(blob.size));
    tally
}

fn contents(cache: &BlobDir, project: Option<&Project>) -> Result<Vec<Cached>> {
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
fn refuse_a_store(context: &Context, project: Option<&Project>, cache: &Path) -> Result<()> {
    let Some(cache) = if_exists(fs_err::canonicalize(cache))? else { return Ok(()) };
    let is_cache = |store: &Path| std::fs::canonicalize(store).is_ok_and(|store| store == cache);
    let is_chosen = matches!(context.choose(project, Verb::Put)?.location, Location::Directory(store) if is_cache(&store));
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
fn remove_abandoned_partials(cache: &Path) -> Result<()> {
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
