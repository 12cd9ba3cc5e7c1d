use super::Context;
use super::costs::Costing;
use super::selection::{Executing, ThisMachine};
use super::sweep::{Forcing, InSlot, Reporting, Sweep};
use crate::baseline::{seed, unless_frozen};
use crate::error::{Exit, Result};
use crate::project::{Case, Project};
use crate::run::{Built, ExtractFrom, Fit, Label, LockedCase, Runs, Tools};
use crate::verdict::CaseReport;

/// Execute cases into a slot. One with no baseline gets its first
#[derive(clap::Args)]
#[command(after_help = "Example:\n  basemint run coarse --label before")]
pub struct Args {
    #[command(flatten)]
    seeding: Seeding,
    #[command(flatten)]
    executing: Executing,
    #[command(flatten)]
    costing: Costing,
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
    /// Replace the committed bundle, even where there is one
    #[arg(long)]
    force_regen: bool,
    #[command(flatten)]
    forcing: Forcing,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (project, seeding) = (context.project()?, &self.seeding);
        let blobs = context.blobs(&project)?;
        let tools = Tools { keep: self.executing.keep, ..context.tools(&blobs) };
        let cases =
            self.executing.without_slow(&seeding.sweep.cases, seeding.cases(&project)?, &context.printer)?;
        seeding.sweep(&tools, &cases, |tools, case| {
            let report = seeding.seed(tools, case, "run", |held, label| {
                held.execute_all(label, ExtractFrom::AllOutputs, Runs::Whole)
            })?;
            self.costing.record(case, report)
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
        if self.force_regen
            && let Some(report) = unless_frozen(&held)?
        {
            return Ok(report);
        }
        seed(&held, || build(&held, &self.slot.label), self.force_regen, self.forcing.force)
    }
}
