use crate::cli::Context;
use crate::cli::help;
use crate::cli::options::reporting::Reporting;
use crate::cli::options::sharding::Sharding;
use crate::cli::sweep::Sweep;
use crate::error::{Exit, Result};
use crate::run::Label;
use crate::shard::Task;
use crate::verdict::Checker;

/// Rerun `extract` on the stored files, and compare what it writes
///
/// This tests a change to your analysis without running the simulation. A `same_as` case has no stored files, and is
/// skipped.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  basemint sync && basemint replay --offline")]
pub struct Args {
    #[command(flatten)]
    sweep: Sweep,
    /// Keep the run in the slot of this name
    #[arg(long, default_value = Label::REPLAY)]
    label: Label,
    /// Use only the cache, and never the store
    #[arg(long, help_heading = help::COMPARISON)]
    offline: bool,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    sharding: Sharding,
}

impl Args {
    pub fn run(mut self, context: &Context) -> Result<Exit> {
        self.sharding.begin()?;
        let project = context.project()?;
        let blobs = context.blobs(&project)?.offline(self.offline);
        let tools = context.tools(&blobs);
        let mut cases = self.sweep.cases.of(&project)?;
        self.reporting.part =
            self.sharding
                .take(&context.printer, &project, Task::new("replay", &[]), &mut cases, |case| case)?;
        self.sweep.run(&tools, &cases, &self.reporting, |tools, case| {
            Checker::new(tools, case, &self.label).replay()
        })
    }
}
