use basemint_proto::{GcReport, GcRequest};

use super::{Document, Keeper};
use crate::cli::Context;
use crate::error::{Exit, Result};
use crate::terminal::{abridged, blobs, bytes, count};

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

/// How to free what was kept.
fn next_steps(keeper: &Keeper, report: &GcReport) -> Result<Vec<String>> {
    let (accounts, mut steps) = (keeper.accounts()?, Vec::new());
    let (unknown, known): (Vec<_>, Vec<_>) = accounts
        .iter()
        .flat_map(|account| &account.repositories)
        .partition(|held| held.repository.is_unknown());
    if report.trashed.blobs + report.deleted.blobs == 0 {
        let holding_back = known.iter().filter_map(|held| {
            let id = &held.repository;
            let Some(pin) = &held.pin else {
                return Some(format!(
                    "`{id}` has never pinned, so all its mints stay: run `basemint store pin` in its folder or a full clone"
                ));
            };
            let unnamed = held.usage.blobs.checked_sub(pin.blobs).filter(|blobs| *blobs > 0)?;
            let unnamed = count(unnamed, "blob");
            Some(format!(
                "`{id}` has minted {unnamed} beside its pin: pin again once the grace period has passed"
            ))
        });
        steps.extend(abridged(Vec::from_iter(holding_back).into_iter()));
        steps.extend((known.len() > 1).then(|| {
            "`basemint store status` lists who holds what, and `basemint store release --all --repository ID` gives \
             up an id that is no longer in use"
                .into()
        }));
    }
    let Keeper::Folder(folder) = keeper else { return Ok(steps) };
    if report.never_claimed.blobs > 0 || !unknown.is_empty() {
        steps.push(
            "blobs of unknown origin are kept, such as those that an older client or `cp` stored; once every \
             repository that uses this directory has run `basemint store pin`, `basemint store release --all \
             --repository unknown` gives up those that are older than the grace period"
                .into(),
        );
    }
    if let copies @ [_, ..] = &folder.release_copies(true)?[..] {
        steps.push(format!(
            "`store copy` stored {} that nobody pins; once every repository that uses this directory has pinned, \
             `basemint store release --copies` gives those up",
            count(copies.len(), "blob")
        ));
    }
    Ok(steps)
}
