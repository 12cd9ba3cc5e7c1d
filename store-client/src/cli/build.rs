use super::Context;
use super::run::Seeding;
use crate::baseline::Slots;
use crate::error::{Exit, Result};

/// Extract again from a slot's native files, without executing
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
        seeding.sweep(&tools, &seeding.cases(&project)?, |case| {
            match Slots::unless_absent(case, &seeding.slot.label)? {
                Some(report) => Ok(report),
                None => seeding.seed(&tools, case, "build", |workshop, label| workshop.rebuild(label)),
            }
        })
    }
}
