use basemint_proto::GcRequest;

use super::Document;
use crate::cli::Context;
use crate::error::{Exit, Result};
use crate::retention::advice::next_steps;
use crate::store::Keeper;
use crate::terminal::{abridged, blobs, bytes};

/// List the blobs that nobody pins or claims, or collect them
///
/// Collected blobs stay in the trash for 30 days, and come back if they are read or stored. It is safe to run beside
/// a mint. A daemon asks for an admin token.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  basemint store gc              # a dry run\n  basemint store gc --confirm"
)]
pub struct Args {
    /// Move them to the trash
    #[arg(long, visible_alias = "yes")]
    confirm: bool,
    /// Only list them, which is the default
    #[arg(long, conflicts_with = "confirm")]
    dry_run: bool,
    /// Also delete the trash for good
    #[arg(long)]
    empty_trash: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (remote, printer) = (context.remote()?, &context.printer);
        let busy = printer.busy("collecting");
        let request = GcRequest { confirm: self.confirm, empty_trash: self.empty_trash };
        let keeper = Keeper::of(&remote)?;
        let report = keeper.collect(request)?;
        drop(busy);
        let (trashed, deleted) = if report.dry_run { ("would move", "delete") } else { ("moved", "deleted") };
        let listed = report.trashed_blobs.iter().map(|blob| format!("{}  {}", blob.digest, bytes(blob.size)));
        abridged(listed).iter().for_each(|line| printer.line(line));
        printer.line(&format!(
            "{trashed} {} to the trash, and {deleted} {} from it",
            blobs(report.trashed),
            blobs(report.deleted)
        ));
        printer.line(&format!(
            "kept: {} pinned or claimed, {} with no claim on record",
            blobs(report.held),
            blobs(report.never_claimed)
        ));
        // The collection is done, and advice that cannot be had must not fail it.
        next_steps(&keeper, &report).iter().flatten().for_each(|step| printer.note(step));
        if report.dry_run {
            printer.note("this was a dry run: --confirm does it");
        }
        printer.document(&Document { status: "ok", report });
        Ok(Exit::Good)
    }
}
