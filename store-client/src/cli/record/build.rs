use super::run::Seeding;
use crate::cli::Context;
use crate::error::{Exit, Result};
use crate::run::{ExtractFrom, Runs};
use crate::verdict::CaseReport;

/// Rerun `extract` on the files in a slot, and otherwise do as `run` does
#[derive(clap::Args)]
#[command(after_help = "Example:\n  basemint build coarse    # after a change to the extractor")]
pub struct Args {
    #[command(flatten)]
    seeding: Seeding,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (project, seeding) = (context.project()?, &self.seeding);
        let blobs = context.blobs(&project)?;
        let tools = context.tools(&blobs);
        seeding.sweep(&tools, &seeding.cases(&project)?, |tools, case| {
            match CaseReport::unless_slot(case, &seeding.slot.label)? {
                Some(report) => Ok(report),
                None => seeding.seed(tools, case, "build", |held, label| {
                    held.with_others(label, Runs::Whole, |label| {
                        held.rebuild(label, ExtractFrom::NativesAlone)
                    })
                }),
            }
        })
    }
}
