use basemint_proto::Verb;

use super::mint_bundle::{FromBundle, Minting};
use crate::baseline::{Allowed, MintOptions, Origin, Pick, References, mint_picked, preflight};
use crate::cli::Context;
use crate::cli::help;
use crate::cli::options::costs::Costing;
use crate::cli::options::recording::{Below, Forcing};
use crate::cli::options::reporting::Reporting;
use crate::cli::options::selection::{Executing, ThisMachine};
use crate::cli::options::sharding::Sharding;
use crate::cli::sweep::Sweep;
use crate::error::{Error, Exit, Result};
use crate::git::History;
use crate::project::{Case, Project};
use crate::run::{Label, Tools};
use crate::shard::Task;
use crate::store::Blobs;
use crate::system::ci::Job;

/// Run the cases, and record their outputs as the baselines
///
/// It proves that it may write, executes, uploads the native files that the store lacks, and only then replaces the
/// committed files and the manifest. Commit those afterwards. A run that differs only by noise changes nothing.
///
/// With --failed it records the runs that the last check made, and refuses a slot that is stale, crashed or has been
/// run again. Only an ensemble, or a platform with no baseline of its own, is then executed.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  basemint mint --bump-version coarse\n  basemint mint --failed --below 1e-3 --bump-version"
)]
#[command(mut_arg("below", |below| below.conflicts_with_all(["from_replay", "from_dir", "from_bundle", "record_cost"])))]
#[command(mut_arg("shard", |shard| shard.conflicts_with_all(["below", "from_bundle"])))]
#[command(mut_arg("results", |results| results.conflicts_with("from_bundle")))]
pub struct Args {
    #[command(flatten)]
    sweep: Sweep,
    #[command(flatten)]
    machine: ThisMachine,
    #[command(flatten)]
    executing: Executing,
    /// Keep the run in the slot of this name [default: latest]
    ///
    /// With --from-replay the default is replay, and with --from-dir it is from-dir.
    #[arg(long)]
    label: Option<Label>,
    /// Only rerun `extract` on the stored files
    #[arg(long, group = "source")]
    from_replay: bool,
    /// Record this slot, without executing
    #[arg(long, value_name = "LABEL", group = "source", conflicts_with = "label")]
    from_slot: Option<Label>,
    /// Record this folder's files, without executing
    ///
    /// '$BASEMINT_CASE' and '$BASEMINT_CASE_DIR' are filled in. For an ensemble, give it once for each member.
    #[arg(long, value_name = "DIR", group = "source")]
    from_dir: Vec<String>,
    #[command(flatten)]
    bundle: FromBundle,
    #[command(flatten)]
    below: Below,
    /// Allow changed results, and raise their versions
    ///
    /// A case has changed if its committed files, its native files beyond tolerance, or the effect of its rules
    /// differ from the base's. Its version becomes the base's plus one, however often you repeat this.
    ///
    /// Without this option, such a change is refused with exit status 1, even on a branch that has raised the version
    /// already.
    #[arg(long)]
    bump_version: bool,
    /// Count changes and versions from this branch [default: the default branch]
    ///
    /// Changes are measured from the merge base with it. The default is the pull request's target, or else the
    /// remote's default branch, or else HEAD. Outside git, the base is the baseline on disk.
    #[arg(long, value_name = "REF", help_heading = help::RECORDING)]
    base: Option<String>,
    /// Store the new files even where equivalent ones are stored
    ///
    /// Otherwise each stored file that passes for the new one is kept. A new version keeps only those that pass the
    /// default tolerance.
    #[arg(long)]
    exact: bool,
    /// Change neither the store nor tracked files
    #[arg(long, conflicts_with = "record_cost")]
    dry_run: bool,
    #[command(flatten)]
    forcing: Forcing,
    #[command(flatten)]
    costing: Costing,
    #[command(flatten)]
    permission: Permission,
    #[command(flatten)]
    sharding: Sharding,
}

/// Where a mint may run.
#[derive(clap::Args)]
pub struct Permission {
    /// Mint even for a fork's pull request
    #[arg(long, help_heading = help::RECORDING)]
    allow_fork: bool,
    /// Mint even in CI on the default branch
    #[arg(long, help_heading = help::RECORDING)]
    allow_default_branch: bool,
}

impl Args {
    pub fn run(mut self, context: &Context) -> Result<Exit> {
        self.sharding.begin()?;
        self.below.narrow(&mut self.sweep.cases);
        let mut project = context.project()?;
        project.converter.take_if(|_| self.bundle.from_bundle.is_some());
        let origin = match (&self.from_dir[..], &self.from_slot) {
            ([_, ..], _) => Origin::Folders(self.from_dir.clone()),
            (_, Some(_)) => Origin::Slot,
            _ if self.from_replay => Origin::Replay,
            _ if self.sweep.cases.wanted().failed && !self.costing.record_cost => Origin::Slot,
            _ => Origin::Execute,
        };
        if self.costing.record_cost && (origin != Origin::Execute || self.bundle.from_bundle.is_some()) {
            return Err(Error::new("--record-cost takes an execution to measure")
                .hint("use `basemint check --record-cost`"));
        }
        let (selection, printer) = (&self.sweep.cases, &context.printer);
        // For a bundle, asking which variant runs here would be running a command.
        let mut cases = match origin.fit().filter(|_| self.bundle.from_bundle.is_none()) {
            Some(fit) => self.machine.cases(selection, &project, fit)?,
            None => selection.of(&project)?,
        };
        if origin == Origin::Execute && self.bundle.from_bundle.is_none() {
            cases = self.executing.without_slow(selection, cases, printer)?;
        }
        let task = Task { records: true, ..Task::new("mint", &[("--dry-run", self.dry_run)]) };
        let reporting =
            Reporting::of_part(self.sharding.take(printer, &project, task, &mut cases, |case| case)?);
        let pick = Pick {
            label: self.from_slot.as_ref().or(self.label.as_ref()),
            is_of_failed: selection.wanted().failed,
            below: self.below.below,
            is_vouched_for: self.from_slot.is_some(),
        };
        let label = pick.label.cloned().unwrap_or_else(|| origin.label());
        let options = MintOptions {
            origin,
            label,
            bump_version: self.bump_version,
            dry_run: self.dry_run,
            exact: self.exact,
            force: self.forcing.force,
            naming: None,
        };
        self.permission.minting(
            context,
            &project,
            &cases,
            self.base.as_deref(),
            self.dry_run,
            |tools, references| {
                if let Some(path) = &self.bundle.from_bundle {
                    let minting = Minting { sweep: &self.sweep, tools, options: &options, references };
                    return self.bundle.mint(path, &cases, &minting);
                }
                let tools = self.executing.tools(tools);
                self.sweep.run(&tools, &cases, &reporting, |tools, case| {
                    self.costing.record(tools, case, mint_picked(tools, case, &options, references, pick)?)
                })
            },
        )
    }
}

impl Permission {
    /// Runs `work` once this job may mint, and the store will take its writes.
    pub fn minting(
        &self,
        context: &Context,
        project: &Project,
        cases: &[Case],
        base: Option<&str>,
        dry_run: bool,
        work: impl FnOnce(&Tools, &References) -> Result<Exit>,
    ) -> Result<Exit> {
        let allowed = Allowed { fork: self.allow_fork, default_branch: self.allow_default_branch };
        let mut choice = context.choose(Some(project), Verb::Mint)?;
        allowed.permit(&Job::current(), choice.named_by)?;
        let history = History::against_nearest(project, base)?;
        let references = References::new(history.as_ref(), project, cases)?;
        if let (None, Some(history)) = (&choice.attribution.commit, &history) {
            choice.attribution.commit = history.repo.commit("HEAD")?;
        }
        let blobs = Blobs::new(&context.printer, Ok(choice))?;
        preflight(&context.printer, &blobs, dry_run)?;
        work(&context.tools(&blobs), &references)
    }
}
