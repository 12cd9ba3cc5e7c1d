use basemint_proto::GcRequest;

use super::{Document, Keeper};
use crate::cli::Context;
use crate::error::{Exit, Result};
use crate::terminal::{abridged, blobs, bytes};

/// Move the blobs that no project pins or claims to the trash. A daemon takes an admin token
///
/// Blobs stay in the trash for 30 days, and come back when they are read or stored. It is safe beside a mint.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  basemint store gc              # a dry run\n  basemint store gc --confirm"
)]
pub struct Args {
    /// Do it. Without this, it only says what it would do
    #[arg(long, visible_alias = "yes")]
    confirm: bool,
    /// Say what it would do, which is the default
    #[arg(long, conflicts_with = "confirm")]
    dry_run: bool,
    /// Also delete all that is in the trash, for good, as on a full disk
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
        if let Keeper::Folder(folder) = keeper
            && (report.never_claimed.blobs > 0 || folder.holds_for_the_unknown())
        {
            printer.note(
                "blobs of unknown origin are kept, such as those that an older client or `cp` stored; once every \
                 repository that uses this directory has run `basemint store pin`, `basemint store release --all \
                 --repository unknown` gives up those that are older than the grace period",
            );
        }
        if report.dry_run {
            printer.note("this was a dry run: --confirm does it");
        }
        printer.document(&Document { status: "ok", report });
        Ok(Exit::Good)
    }
}
