use std::time::Duration;

use basemint_proto::{PinReport, PinRequest, routes};

use super::{Daemon, Document};
use crate::cli::Context;
use crate::error::{Error, Exit, Result};
use crate::git::Repo;
use crate::report::{abridged, blobs, count};
use crate::retention::{Needs, Reach};

/// Tell the daemon every blob that the project needs, from the manifests in git
///
/// It replaces the project's last pin. What is not in it, and was minted before the grace period, can then
/// be collected by `store gc`.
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
        let daemon = Daemon::behind(&remote)?;
        let reach = self.since.map_or(Reach::AllHistory, Reach::Since);
        let busy = printer.busy("reading the manifests in git");
        let mut needs = Needs::of_working_tree(&project)?;
        match Repo::around(&project.dir)? {
            Some(repo) => {
                let remote_tips = needs.remote_tips(&repo)?;
                needs.add_history(&repo, reach, &remote_tips)?;
            }
            None => needs
                .doubts
                .push(Error::new("the project is not in a git repository").hint("pin from a full clone")),
        }
        drop(busy);
        if needs.blobs.is_empty() {
            needs.doubts.push(Error::new("no manifest names a native file, so the pin would be empty"));
        }
        self.weigh(context, &needs.doubts)?;

        let (digests, policy) = (needs.blobs.keys().copied().collect(), Some(reach.to_string()));
        let report: PinReport = daemon
            .tell(routes::PIN, &PinRequest { digests, policy, force: self.force, dry_run: self.dry_run })?;
        let (pinned, released) = if self.dry_run { ("would pin", "release") } else { ("pinned", "released") };
        printer.line(&format!(
            "{pinned} {} for the project `{}`, from {reach}, and {released} {}",
            blobs(report.pinned),
            report.project,
            blobs(report.released)
        ));
        let missing = needs.describe(&report.missing);
        if !missing.is_empty() {
            printer.warn(&format!("the store lacks {} that git names:", count(missing.len(), "blob")));
            abridged(missing.into_iter()).iter().for_each(|line| printer.note(&format!("  {line}")));
        }
        printer.document(&Document { status: "ok", report });
        Ok(Exit::Good)
    }

    fn weigh(&self, context: &Context, doubts: &[Error]) -> Result<()> {
        if self.force || doubts.is_empty() {
            doubts.iter().for_each(|doubt| context.printer.warn(&format!("forced, although {doubt}")));
            return Ok(());
        }
        let lines = |doubt: &Error| {
            let below = doubt.details.iter().chain(&doubt.hint).map(|line| format!("  {line}"));
            Vec::from_iter([doubt.message.clone()].into_iter().chain(below))
        };
        let refusal = Error::new("nothing was pinned, since blobs that the project needs could be left out");
        Err(Error { details: doubts.iter().flat_map(lines).collect(), ..refusal }
            .hint("mend that, or pass --force to pin what was found"))
    }
}
