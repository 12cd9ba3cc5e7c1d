use super::Context;
use super::sweep::{InSlot, Reporting, Sweep};
use crate::baseline::{Built, Label, Sight, Workshop};
use crate::error::{Exit, Result};
use crate::project::Case;
use crate::report::CaseReport;

/// Execute cases into a slot. One with no baseline gets its first
#[derive(clap::Args)]
#[command(after_help = "Example:\n  basemint run coarse --label before")]
pub struct Args {
    #[command(flatten)]
    seeding: Seeding,
}

/// What `run` and `build` share.
#[derive(clap::Args)]
pub struct Seeding {
    #[command(flatten)]
    sweep: Sweep,
    #[command(flatten)]
    slot: InSlot,
    /// Replace the committed bundle, even where there is one
    #[arg(long)]
    force_regen: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        self.seeding.run(
            context,
            "run",
            |_, _| Ok(None),
            |workshop, label| workshop.execute(label, Sight::AllOutputs),
        )
    }
}

impl Seeding {
    /// `unready` gives what to report for a case that cannot be built.
    pub fn run(
        self,
        context: &Context,
        verb: &'static str,
        unready: fn(&Case, &Label) -> Result<Option<CaseReport>>,
        build: fn(&Workshop, &Label) -> Result<Built>,
    ) -> Result<Exit> {
        let project = context.project()?;
        let blobs = context.blobs(&project)?;
        let tools = context.tools(&blobs);
        self.sweep.run(&tools, &self.sweep.cases.of(&project)?, &Reporting::PLAIN, |case| {
            if let Some(report) = unready(case, &self.slot.label)? {
                return Ok(report);
            }
            let workshop = Workshop::open(&tools, case, verb)?;
            if self.force_regen
                && let Some(report) = workshop.unless_frozen()?
            {
                return Ok(report);
            }
            workshop.seed(&build(&workshop, &self.slot.label)?, self.force_regen)
        })
    }
}
