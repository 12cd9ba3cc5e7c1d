use crate::baseline::seed;
use crate::cli::Context;
use crate::cli::options::costs::Costing;
use crate::cli::options::recording::{Forcing, InSlot};
use crate::cli::options::reporting::Reporting;
use crate::cli::options::selection::{Executing, ThisMachine};
use crate::cli::options::sharding::Sharding;
use crate::cli::sweep::Sweep;
use crate::error::{Exit, Result};
use crate::project::{Case, Project};
use crate::run::{Built, ExtractFrom, Fit, Label, LockedCase, Runs, Tools};
use crate::shard::Task;
use crate::verdict::CaseReport;

/// Run the cases without comparing, and keep the outputs in a slot
///
/// A slot is the folder output/LABEL of each case. A case with no baseline gets its first committed files from this
/// run. Nothing is stored, so it needs no credential.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  basemint run coarse --label before")]
pub struct Args {
    #[command(flatten)]
    seeding: Seeding,
    #[command(flatten)]
    executing: Executing,
    #[command(flatten)]
    costing: Costing,
    #[command(flatten)]
    sharding: Sharding,
}

/// What `run` and `build` share.
#[derive(clap::Args)]
pub struct Seeding {
    #[command(flatten)]
    sweep: Sweep,
    #[command(flatten)]
    machine: ThisMachine,
    #[command(flatten)]
    pub slot: InSlot,
    /// Replace the committed files, even if the case has some already
    #[arg(long)]
    force_regen: bool,
    #[command(flatten)]
    forcing: Forcing,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        self.sharding.begin()?;
        let (project, seeding) = (context.project()?, &self.seeding);
        let blobs = context.blobs(&project)?;
        let tools = self.executing.tools(&context.tools(&blobs));
        let mut cases =
            self.executing.without_slow(&seeding.sweep.cases, seeding.cases(&project)?, &context.printer)?;
        let task = Task { records: true, ..Task::new("run", &[]) };
        let part = self.sharding.take(&context.printer, &project, task, &mut cases, |case| case)?;
        seeding.sweep.run(&tools, &cases, &Reporting::of_part(part), |tools, case| {
            let report = seeding.seed(tools, case, "run", |held, label| {
                held.execute_all(label, ExtractFrom::AllOutputs, Runs::Whole)
            })?;
            self.costing.record(tools, case, report)
        })
    }
}

impl Seeding {
    pub fn cases<'a>(&self, project: &'a Project) -> Result<Vec<Case<'a>>> {
        self.machine.cases(&self.sweep.cases, project, Fit::Closest)
    }

    pub fn sweep(
        &self,
        tools: &Tools,
        cases: &[Case],
        work: impl Fn(&Tools, &Case) -> Result<CaseReport> + Sync,
    ) -> Result<Exit> {
        self.sweep.run(tools, cases, &Reporting::PLAIN, work)
    }

    pub fn seed(
        &self,
        tools: &Tools,
        case: &Case,
        verb: &'static str,
        build: fn(&LockedCase, &Label) -> Result<Built>,
    ) -> Result<CaseReport> {
        let held = LockedCase::open(tools, case, verb)?;
        seed(&held, || build(&held, &self.slot.label), self.force_regen, self.forcing.force)
    }
}
