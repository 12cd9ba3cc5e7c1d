//! The options that record and check what a run costs.

use crate::baseline::record_cost;
use crate::cli::help;
use crate::error::Result;
use crate::project::Case;
use crate::run::{Tools, runner_of};
use crate::verdict::CaseReport;

#[derive(clap::Args)]
pub struct Runner {
    /// Name this kind of machine, since costs are kept for each kind
    ///
    /// The default is the system, processor and cores, as in linux-x86_64-4cpu. With a scheduler it is `slurm` or
    /// `queue` and any partition, as in slurm-short.
    #[arg(long, value_name = "LABEL", env = "BASEMINT_RUNNER", hide_env_values = true)]
    #[arg(help_heading = help::COST)]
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
    /// Record each passing case's time and memory
    ///
    /// They go into the case's cost.json, which nothing else rewrites. It holds the wall time of `execute` and of
    /// `extract`, and the peak memory of their largest process. The suite's `cost` limits and --shard read it.
    #[arg(long, help_heading = help::COST)]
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
