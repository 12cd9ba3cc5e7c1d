use std::time::Duration;

use basemint_blobs::{BlobDir, Durability};
use basemint_proto::{Tally, Verb};
use bytesize::ByteSize;
use serde_json::json;

use crate::cli::Context;
use crate::error::{Exit, Result};
use crate::retention::cache::{DAY, contents, refuse_a_store, remove_abandoned_partials};
use crate::retention::prune::{Limits, evicted};
use crate::system::folders;
use crate::terminal::blobs;

/// Show or prune your local copies of stored files
#[derive(clap::Args)]
#[command(after_help = "Example:\n  basemint cache\n  basemint cache prune --max-size 20GB")]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show where the cache is and what it holds, which is the default
    #[command(after_help = "Example:\n  basemint cache show --json")]
    Show,
    Prune(Prune),
}

/// Remove blobs from the cache, by default those unused for 30 days
#[derive(clap::Args)]
#[command(after_help = "Example:\n  basemint cache prune --older-than 7d")]
struct Prune {
    /// Remove the blobs that have not been used for this long
    ///
    /// Blobs that this project's manifests name are spared.
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    older_than: Option<Duration>,
    /// Shrink the cache to this size
    ///
    /// The blobs that have been unused longest go first.
    #[arg(long, value_name = "SIZE")]
    max_size: Option<ByteSize>,
    /// Remove everything
    #[arg(long, conflicts_with_all = ["older_than", "max_size"])]
    all: bool,
    /// Only show what would go
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (project, printer) = (context.project_if_any()?, &context.printer);
        let cache = BlobDir::new(folders::cache()?, Durability::Unsynced);
        let cached = contents(&cache, project.as_ref())?;
        let (held, path) =
            (Tally::from_iter(cached.iter().map(|entry| entry.blob)), cache.root().to_string_lossy());
        let Some(Action::Prune(prune)) = self.action else {
            let referenced =
                Tally::from_iter(cached.iter().filter(|entry| entry.referenced).map(|entry| entry.blob));
            let of_project =
                project.map_or(String::new(), |_| format!("; this project names {}", blobs(referenced)));
            printer.line(&format!("{path} holds {}{of_project}", blobs(held)));
            printer.document(&json!({"status": "ok", "path": path, "blobs": held.blobs, "bytes": held.bytes, "referenced": referenced}));
            return Ok(Exit::Good);
        };
        refuse_a_store(cache.root(), &context.choose(project.as_ref(), Verb::Put)?.location)?;
        let gone = evicted(cached, prune.limits());
        if !prune.dry_run {
            gone.iter().try_for_each(|blob| cache.remove(&blob.digest))?;
            remove_abandoned_partials(cache.root())?;
        }
        let removed = Tally::from_iter(gone);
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
