use std::time::Duration;

use super::Document;
use crate::cli::Context;
use crate::error::{Exit, Result};
use crate::retention::Reach;
use crate::retention::pin::{Pinned, Pinning};
use crate::store::Keeper;
use crate::terminal::blobs;

/// Tell the store which blobs this repository still needs
///
/// It reads every manifest.json and basemint-inputs.toml in all working trees, refs and stashes, through their whole
/// history. The pin replaces this repository's last one. `store gc` can then collect what this repository minted
/// before the grace period and no longer names.
///
/// What other repositories minted or pinned stays, and so does what another clone has pinned and not pushed.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  basemint store pin                # all history of all refs\n  basemint store pin --since 90d"
)]
pub struct Args {
    /// Pin only tags, branch heads, and the commits of this last period, such as 90d
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    since: Option<Duration>,
    /// Go on even if git's history is incomplete
    ///
    /// Without this, it refuses a shallow clone, a project with no commit, a remote that cannot be asked or is not
    /// all fetched, an unreadable manifest, a suite in another repository, and an empty pin. From a shallow clone or
    /// with no commit, a forced pin only adds.
    #[arg(long)]
    force: bool,
    /// Only show what would change
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (project, remote, printer) = (context.project()?, context.remote()?, &context.printer);
        let keeper = Keeper::of(&remote)?;
        let reach = self.since.map_or(Reach::AllHistory, Reach::Since);
        let pinning = Pinning { printer, keeper: &keeper, force: self.force, dry_run: self.dry_run };
        let Pinned { report, needs, is_one_pin } = pinning.pin(&project, reach)?;
        let (pinned, released) = match (self.dry_run, is_one_pin) {
            (false, _) => ("pinned", "released"),
            (true, true) => ("would pin", "release"),
            // Each id's dry run takes the others to hold on.
            (true, false) => ("would pin", "release at least"),
        };
        printer.line(&format!(
            "{pinned} {} for the repository `{}` of the account `{}`, from {reach}, and {released} {}",
            blobs(report.pinned),
            report.repository,
            report.account,
            blobs(report.released)
        ));
        if report.of_unknown_origin.blobs > 0 {
            printer.note(&format!(
                "kept for mints and pins of unknown origin: {}; once each repository that may need them has pinned, \
                 `basemint store release --all --repository unknown` gives those up",
                blobs(report.of_unknown_origin)
            ));
        }
        needs.warn_of(printer, "the store", &report.missing);
        printer.document(&Document { status: "ok", report });
        Ok(Exit::Good)
    }
}
