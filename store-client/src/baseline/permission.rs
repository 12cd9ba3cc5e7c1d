//! Where a mint may run.

use crate::error::{Error, Result};
use crate::store::{Blobs, NamedBy};
use crate::system::ci::Job;
use crate::terminal::Printer;

/// The jobs that the user has let mint all the same.
pub struct Allowed {
    pub fork: bool,
    pub default_branch: bool,
}

impl Allowed {
    pub fn permit(&self, job: &Job, store: NamedBy) -> Result<()> {
        if job.for_fork && !self.fork {
            return Err(Error::new("this job is for a fork's pull request, whose code must not run beside a credential")
                .hint("the fork can use `basemint accept`; once you have reviewed its code, mint from a branch of your own, or pass --allow-fork"));
        }
        if let Some(branch) = job.on_default_branch.as_ref().filter(|_| !self.default_branch) {
            return Err(Error::new(format!(
                "this job runs on the default branch `{branch}`, where a new baseline gets no review"
            ))
            .hint("mint on the pull request's branch, or pass --allow-default-branch"));
        }
        if job.in_ci && store == NamedBy::Default {
            return Err(Error::new(
                "no store is named, and in CI the one in the data folder would vanish with the job",
            )
            .hint("set BASEMINT_STORE, or `url` under [store] in basemint.toml"));
        }
        Ok(())
    }
}

/// Proves that the store will take writes, before any slow execution.
pub fn preflight(printer: &Printer, blobs: &Blobs, dry_run: bool) -> Result<()> {
    let remote = blobs.remote()?;
    if blobs.choice()?.named_by == NamedBy::Default {
        printer.warn(&format!(
            "the store is {}, which nobody else can fetch from; to share baselines, set `url` under [store] in basemint.toml",
            remote.location()
        ));
    }
    match remote.preflight() {
        Err(error) if dry_run => printer.warn(&format!("a real mint would stop here: {error}")),
        done => done?,
    }
    Ok(())
}
