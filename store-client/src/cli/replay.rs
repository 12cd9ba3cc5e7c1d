use super::Context;
use super::sweep::{Reporting, Sweep};
use crate::error::{Exit, Result};
use crate::run::Label;
use crate::verdict::Checker;

/// Extract from the stored native files, and compare with the committed bundles
#[derive(clap::Args)]
#[command(after_help = "Example:\n  basemint sync && basemint replay --offline")]
pub struct Args {
    #[command(flatten)]
    sweep: Sweep,
    /// The slot, which is the folder output/LABEL of each case
    #[arg(long, default_value = Label::REPLAY)]
    label: Label,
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
        self.sweep.run(&tools, &self.sweep.cases.of(&project)?, &self.reporting, |tools, case| {
            Checker::new(tools, case, &self.label).replay()
        })
    }
}
