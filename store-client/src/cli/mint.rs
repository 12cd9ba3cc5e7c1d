use basemint_proto::Verb;

use super::Context;
use super::sweep::{InSlot, Reporting, Sweep};
use crate::baseline::{Label, MintOptions, Origin, References, Slots, Workshop};
use crate::ci::Job;
use crate::error::{Error, Exit, Result};
use crate::git::History;
use crate::store::{Blobs, NamedBy};

/// Record baselines: store the native files, then write the bundles and manifests
#[derive(clap::Args)]
#[command(after_help = "Example:\n  basemint mint --bump-version coarse")]
pub struct Args {
    #[command(flatten)]
    sweep: Sweep,
    #[command(flatten)]
    slot: InSlot,
    /// Extract from the stored native files, instead of executing
    #[arg(long)]
    from_replay: bool,
    /// Take the native files of this slot, instead of executing
    #[arg(long, value_name = "LABEL", conflicts_with_all = ["from_replay", "label"])]
    from_slot: Option<Label>,
    /// Raise the version of each case that has changed since the base
    #[arg(long)]
    bump_version: bool,
    /// The branch whose version is bumped [default: origin/main, or else HEAD]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Store the new files even where the stored ones are equivalent
    #[arg(long)]
    exact: bool,
    /// Write nothing to the store or to tracked files
    #[arg(long)]
    dry_run: bool,
    /// Mint even in a job for a fork's pull request
    #[arg(long)]
    allow_fork: bool,
    /// Mint even in CI on the default branch
    #[arg(long)]
    allow_default_branch: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let project = context.project()?;
        let cases = self.sweep.cases.of(&project)?;
        let job = Job::current();
        let mut choice = context.choose(Some(&project), Verb::Mint)?;
        self.permit(&job, choice.named_by)?;
        let history = History::against_nearest(&project, self.base.as_deref())?;
        let references = References::new(history.as_ref(), &project, &cases)?;
        if let (None, Some(history)) = (&job.commit, &history) {
            choice.attribution.commit = history.repo.commit("HEAD")?;
        }
        let blobs = Blobs::new(&context.printer, Ok(choice))?;
        self.preflight(context, &blobs)?;

        let (origin, label) = match self.from_slot {
            Some(label) => (Origin::Slot, label),
            None => (if self.from_replay { Origin::Replay } else { Origin::Execute }, self.slot.label),
        };
        let options = MintOptions {
            origin,
            label,
            bump_version: self.bump_version,
            dry_run: self.dry_run,
            exact: self.exact,
        };
        let tools = context.tools(&blobs);
        self.sweep.run(&tools, &cases, &Reporting::PLAIN, |case| {
            if options.origin == Origin::Slot
                && let Some(report) = Slots::unless_absent(case, &options.label)?
            {
                return Ok(report);
            }
            let workshop = Workshop::open(&tools, case, "mint")?;
            workshop.unless_frozen()?.map_or_else(|| workshop.mint(&options, &references), Ok)
        })
    }

    fn permit(&self, job: &Job, store: NamedBy) -> Result<()> {
        if job.for_fork && !self.allow_fork {
            return Err(Error::new("this job is for a fork's pull request, whose code must not run beside a credential")
                .hint("the fork can use `basemint accept`; once you have reviewed its code, mint from a branch of your own, or pass --allow-fork"));
        }
        if let Some(branch) = job.on_default_branch.as_ref().filter(|_| !self.allow_default_branch) {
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

    /// Before any slow execution.
    fn preflight(&self, context: &Context, blobs: &Blobs) -> Result<()> {
        let remote = blobs.remote()?;
        if blobs.choice()?.named_by == NamedBy::Default {
            context.printer.warn(&format!(
                "the store is {}, which nobody else can fetch from; to share baselines, set `url` under [store] in basemint.toml",
                remote.location()
            ));
        }
        match remote.preflight() {
            Err(error) if self.dry_run => {
                context.printer.warn(&format!("a real mint would stop here: {error}"))
            }
            done => done?,
        }
        Ok(())
    }
}
