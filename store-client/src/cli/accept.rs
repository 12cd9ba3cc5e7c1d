use super::Context;
use super::selection::ThisMachine;
use super::sweep::{Forcing, InSlot, Reporting, Sweep};
use crate::baseline::{References, accept, unless_frozen};
use crate::error::{Exit, Result};
use crate::git::History;
use crate::run::{Fit, LockedCase};
use crate::verdict::CaseReport;

/// Adopt a slot's results as the baseline, with no credential
#[derive(clap::Args)]
#[command(after_help = "Example:\n  basemint check coarse || basemint accept coarse")]
pub struct Args {
    #[command(flatten)]
    sweep: Sweep,
    #[command(flatten)]
    machine: ThisMachine,
    #[command(flatten)]
    slot: InSlot,
    #[command(flatten)]
    forcing: Forcing,
    /// The branch whose version is bumped [default: the remote's default branch, or else HEAD]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let project = context.project()?;
        let cases = self.machine.cases(&self.sweep.cases, &project, Fit::Closest)?;
        let history = History::against_nearest(&project, self.base.as_deref())?;
        let references = References::new(history.as_ref(), &project, &cases)?;
        let blobs = context.blobs(&project)?;
        let tools = context.tools(&blobs);
        self.sweep.run(&tools, &cases, &Reporting::PLAIN, |tools, case| {
            if let Some(report) = CaseReport::unless_slot(case, &self.slot.label)? {
                return Ok(report);
            }
            let held = LockedCase::open(tools, case, "accept")?;
            unless_frozen(&held)?
                .map_or_else(|| accept(&held, &self.slot.label, &references, self.forcing.force), Ok)
        })
    }
}
