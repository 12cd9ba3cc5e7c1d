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
        self.seeding.run(context, "build", Slots::unless_absent, |workshop, label| workshop.rebuild(label))
    }
}
