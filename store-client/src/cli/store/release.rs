use basemint_proto::{AccountName, Digest, RepositoryId, RetireRequest, Tally};

use super::Document;
use crate::cli::Context;
use crate::cli::options::base;
use crate::error::{Exit, Result};
use crate::store::{Keeper, Remote};
use crate::terminal::{Printer, blobs};

/// Give up your account's claims, so that blobs can be collected
///
/// This is the only way to free what `put` and `store copy` stored, and mints of unknown origin. A blob still stays
/// while a pin, another repository's mint or `put`, or another account's claim holds it.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  basemint store release $(cut -c1-64 results.sha256)
  basemint store release --all --repository unknown --dry-run")]
pub struct Args {
    /// The sha256 of each blob
    #[arg(required_unless_present = "many", value_name = "DIGEST", value_parser = base::digest)]
    digests: Vec<Digest>,
    /// Act for another repository
    ///
    /// Name it as `store status` does. The default is the one that you are in.
    #[arg(long, value_name = "ID")]
    repository: Option<RepositoryId>,
    /// Release that repository's pin, and its mints from before the grace period
    #[arg(long, group = "many", requires = "repository", conflicts_with = "digests")]
    all: bool,
    /// Release what `store copy` put in a directory store
    ///
    /// What a repository pins stays.
    #[arg(long, group = "many", conflicts_with_all = ["digests", "repository"])]
    copies: bool,
    /// Act for this account
    ///
    /// The default is the `project` of basemint.toml.
    #[arg(long = "project", value_name = "ACCOUNT")]
    account: Option<AccountName>,
    /// Only show what would go
    ///
    /// It needs --all or --copies.
    #[arg(long, requires = "many", conflicts_with = "digests")]
    dry_run: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let mut choice = context.choose_as_owner(context.project_if_any()?.as_ref())?;
        let repository = self.repository.unwrap_or(choice.attribution.repository);
        choice.attribution.repository = repository.clone();
        choice.attribution.account = self.account.or(choice.attribution.account);
        let remote = Remote::open(&choice)?;
        let keeper = Keeper::of(&remote)?;
        if self.all {
            retire(&context.printer, &keeper, RetireRequest { repository, dry_run: self.dry_run })?;
        } else if self.copies {
            release_copies(&context.printer, &keeper, self.dry_run)?;
        } else {
            release(&context.printer, &keeper, &self.digests)?;
        }
        Ok(Exit::Good)
    }
}

fn release(printer: &Printer, keeper: &Keeper, digests: &[Digest]) -> Result<()> {
    let report = keeper.release(digests)?;
    let account = &report.account;
    for digest in &report.not_claimed {
        printer.warn(&format!("the account `{account}` has no claim on {digest}"));
    }
    for digest in &report.still_pinned {
        printer.warn(&format!("a pin still holds {digest}"));
    }
    for claim in &report.still_claimed {
        let (digest, other) = (claim.digest, &claim.repository);
        printer.warn(&format!(
            "another repository's claim still holds {digest}; `--repository {other}` acts for it"
        ));
    }
    printer.line(&format!("released {} for the account `{account}`", blobs(report.released)));
    printer.document(&Document { status: "ok", report });
    Ok(())
}

fn release_copies(printer: &Printer, keeper: &Keeper, dry_run: bool) -> Result<()> {
    let copies = keeper.release_copies(dry_run)?;
    copies.iter().filter(|_| dry_run).for_each(|blob| printer.line(&blob.digest.to_string()));
    let released = Tally::from_iter(copies.iter().copied());
    let done = if dry_run { "would release" } else { "released" };
    printer.line(&format!("{done} {} that `store copy` stored, and that nobody pins", blobs(released)));
    printer.document(
        &serde_json::json!({"status": "ok", "dry_run": dry_run, "released": released, "blobs": copies}),
    );
    Ok(())
}

fn retire(printer: &Printer, keeper: &Keeper, request: RetireRequest) -> Result<()> {
    let report = keeper.retire(request)?;
    printer.line(&format!(
        "{} {} for the repository `{}` of the account `{}`",
        if report.dry_run { "would release" } else { "released" },
        blobs(report.released),
        report.repository,
        report.account
    ));
    if report.repository.is_unknown() && report.of_unknown_origin.blobs > 0 {
        printer.note(&format!("kept until the grace period has passed: {}", blobs(report.of_unknown_origin)));
    }
    printer.document(&Document { status: "ok", report });
    Ok(())
}
