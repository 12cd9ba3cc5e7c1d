//! The options that record and check what a run costs.

use crate::baseline::record_cost;
use crate::error::Result;
use crate::project::Case;
use crate::run::{Tools, runner_of};
use crate::verdict::CaseReport;

#[derive(clap::Args)]
pub struct Runner {
    /// The kind of machine, which costs are kept for [default: its system, processor and cores, or the scheduler]
    #[arg(long, value_name = "LABEL", env = "BASEMINT_RUNNER")]
    runner: Option<String>,
}

impl Runner {
    /// Of the machine that executes `case`.
    pub fn label_for(&self, tools: &Tools, case: &Case) -> String {
        let given = self.runner.clone().filter(|label| !label.trim().is_empty());
        given.unwrap_or_else(|| runner_of(case, &tools.queueing))
    }
}

#[derive(clap::Args)]
pub struct Costing {
    /// Write the time and memory of each case that passes into its cost.json
    #[arg(long)]
    pub record_cost: bool,
    #[command(flatten)]
    pub runner: Runner,
}

impl Costing {
    pub fn record(&self, tools: &Tools, case: &Case, report: CaseReport) -> Result<CaseReport> {
        if self.record_cost {
            record_cost(case, &self.runner.label_for(tools, case), report)
        } else {
            Ok(report)
        }
    }
}
