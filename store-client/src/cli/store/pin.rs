use std::time::Duration;

use basemint_proto::PinRequest;

use super::{Document, Keeper, weigh};
use crate::cli::Context;
use crate::error::{Error, Exit, Result};
use crate::retention::{Needs, Reach, repository_of};
use crate::terminal::{abridged, blobs, count};

/// Tell the store every blob that this repository needs, from the manifests in git
///
/// It replaces this repository's last pin. What this repository minted before the grace period, and no longer
/// names, can then be collected by `store gc`. What other repositories minted or pinned stays.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  basemint store pin                # all history of all refs\n  basemint store pin --since 90d"
)]
pub struct Args {
    /// Keep only branch heads, tags, and the commits of this last while
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    since: Option<Duration>,
    /// Pin even from a shallow clone, with unfetched refs, past an unreadable manifest, or nothing at all
    #[arg(long)]
    force: bool,
    /// Only say what would be pinned and released
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (project, remote, printer) = (context.project()?, context.remote()?, &context.printer);
        let keeper = Keeper::of(&remote)?;
        let reach = self.since.map_or(Reach::AllHistory, Reach::Since);
        let busy = printer.busy("reading the manifests in git");
        let (mut needs, repository) = (Needs::of_repository(&project, reach)?, repository_of(&project)?);
        drop(busy);
        if repository.is_unknown() {
            let doubt =
                Error::new("the project has no first commit here, by which to tell whose pin this is");
            needs
                .doubts
                .push(doubt.hint("commit it to git, and pin from a full clone; a forced pin only adds"));
        }
        if needs.blobs.is_empty() {
            needs.doubts.push(Error::new("no manifest names a native file, so the pin would be empty"));
        }
        weigh(printer, &needs.doubts, self.force, ("pin", "pinned"))?;

        let (digests, policy) = (needs.blobs.keys().copied().collect(), Some(reach.to_string()));
        let request = PinRequest { digests, repository, policy, force: self.force, dry_run: self.dry_run };
        let report = keeper.pin(request)?;
        let (pinned, released) = if self.dry_run { ("would pin", "release") } else { ("pinned", "released") };
        printer.line(&format!(
            "{pinned} {} for the repository `{}` of the project `{}`, from {reach}, and {released} {}",
            blobs(report.pinned),
            report.repository,
            report.project,
            blobs(report.released)
        ));
        if report.of_unknown_origin.blobs > 0 {
            printer.note(&format!(
                "kept for mints and pins of unknown origin: {}; once each repository that may need them has pinned, \
                 `basemint store release --all --repository unknown` gives those up",
                blobs(report.of_unknown_origin)
            ));
        }
        let missing = needs.describe(&report.missing);
        if !missing.is_empty() {
            printer.warn(&format!("the store lacks {} that git names:", count(missing.len(), "blob")));
            abridged(missing.into_iter()).iter().for_each(|line| printer.note(&format!("  {line}")));
        }
        printer.document(&Document { status: "ok", report });
        Ok(Exit::Good)
    }
}
