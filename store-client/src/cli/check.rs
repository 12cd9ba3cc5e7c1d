use super::Context;
use super::sweep::{InSlot, Reporting, Sweep};
use crate::baseline::judge::Standard;
use crate::baseline::verify::Trial;
use crate::error::{Exit, Result};

/// Execute cases, and compare their outputs with the baselines
#[derive(clap::Args)]
#[command(after_help = "Example:\n  basemint check 'ocean/*' -j 4 --junit report.xml")]
pub struct Args {
    #[command(flatten)]
    sweep: Sweep,
    #[command(flatten)]
    slot: InSlot,
    /// Compare the committed bundle alone, which needs no store
    #[arg(long)]
    committed_only: bool,
    /// Use the cache alone
    #[arg(long)]
    offline: bool,
    #[command(flatten)]
    reporting: Reporting,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let project = context.project()?;
        let blobs = context.blobs(&project)?.offline(self.offline);
        let tools = context.tools(&blobs);
        self.sweep.run(&tools, &self.sweep.cases.of(&project)?, &self.reporting, |case| {
            Trial { tools: &tools, case, standard: &Standard::of(case)?, label: &self.slot.label }
                .check(self.committed_only)
        })
    }
}
