use std::time::Duration;

use basemint_proto::{AccountName, Digest, PinReport, PinRequest, RetireRequest};

use super::{Document, Keeper, weigh};
use crate::cli::Context;
use crate::error::{Error, Exit, Result};
use crate::retention::{Needs, Owner, Reach};
use crate::terminal::{Printer, abridged, blobs, count};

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
        let busy = printer.busy("reading the manifests in git");
        let (mut needs, owner) = (Needs::of_repository(&project, reach)?, Owner::of(&project)?);
        drop(busy);
        if needs.blobs.is_empty() {
            needs.doubts.push(Error::new("no manifest names a native file, so the pin would be empty"));
        }
        weigh(printer, &needs.doubts, self.force, ("pin", "pinned"))?;

        let (digests, policy) = (needs.blobs.keys().copied().collect(), Some(reach.to_string()));
        let repository = owner.pins_as.clone();
        let request = PinRequest { digests, repository, policy, force: self.force, dry_run: self.dry_run };
        // All of it first, so that nothing is unheld between two pins.
        let mut report = keeper.pin(request)?;
        let mut further = Vec::from_iter(self.pin_unshared(printer, &keeper, &owner, needs.unshared())?);
        further.extend(self.retire_own(printer, &keeper, owner, &needs, &report.account)?);
        for PinReport { released, .. } in &further {
            report.released.blobs += released.blobs;
            report.released.bytes += released.bytes;
        }
        let (pinned, released) = match (self.dry_run, further.is_empty()) {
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
        let missing = needs.describe(&report.missing);
        if !missing.is_empty() {
            printer.warn(&format!("the store lacks {} that git names:", count(missing.len(), "blob")));
            abridged(missing.into_iter()).iter().for_each(|line| printer.note(&format!("  {line}")));
        }
        printer.document(&Document { status: "ok", report });
        Ok(Exit::Good)
    }

    /// The next pin of another clone replaces the repository's, and cannot know of these.
    fn pin_unshared(
        &self,
        printer: &Printer,
        keeper: &Keeper,
        owner: &Owner,
        digests: Vec<Digest>,
    ) -> Result<Option<PinReport>> {
        let Some(repository) = owner.clone.clone().filter(|_| !digests.is_empty()) else { return Ok(None) };
        let policy = Some("what only this clone names".into());
        let own =
            keeper.pin(PinRequest { digests, repository, policy, force: true, dry_run: self.dry_run })?;
        printer.note(&format!(
            "only this clone names {}, which `{}` pins too",
            blobs(own.pinned),
            own.repository
        ));
        Ok(Some(own))
    }

    /// Gives up the other ids that this pin speaks for, and that still hold something.
    fn retire_own(
        &self,
        printer: &Printer,
        keeper: &Keeper,
        owner: Owner,
        needs: &Needs,
        account: &AccountName,
    ) -> Result<Vec<PinReport>> {
        let mut spent = if needs.doubts.is_empty() { owner.takes_over } else { Vec::new() };
        spent.extend(owner.clone.filter(|_| needs.unshared().is_empty()));
        let account = keeper.accounts()?.into_iter().find(|listed| listed.account == *account);
        let holders =
            account.into_iter().flat_map(|account| account.repositories).map(|held| held.repository);
        let retire = |repository| {
            printer.note(&format!("this pin also speaks for `{repository}`"));
            keeper.retire(RetireRequest { repository, dry_run: self.dry_run })
        };
        holders.filter(|holder| spent.contains(holder)).map(retire).collect()
    }
}
