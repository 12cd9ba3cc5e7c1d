//! The options that record and check what a run costs.

use crate::error::Result;
use crate::project::Case;
use crate::run::{Costs, Reading, Tools};
use crate::verdict::{CaseReport, Outcome};

#[derive(clap::Args)]
pub struct Runner {
    /// The kind of machine, which costs are kept for [default: its system, processor and cores, or the scheduler]
    #[arg(long, value_name = "LABEL", env = "BASEMINT_RUNNER")]
    runner: Option<String>,
}

impl Runner {
    fn given(&self) -> Option<String> {
        self.runner.clone().filter(|label| !label.trim().is_empty())
    }

    /// Of the machine that executes `case`.
    pub fn label_for(&self, tools: &Tools, case: &Case) -> String {
        self.given().or_else(|| tools.queueing.runner_of(case)).unwrap_or_else(|| self.label())
    }

    /// Of this one.
    pub fn label(&self) -> String {
        self.given().unwrap_or_else(|| {
            format!(
                "{}-{}-{}cpu",
                std::env::consts::OS,
                std::env::consts::ARCH,
                crate::system::parallel::cores()
            )
        })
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
    pub fn record(&self, tools: &Tools, case: &Case, mut report: CaseReport) -> Result<CaseReport> {
        if let Some(cost) = report.cost.filter(|_| self.record_cost && report.status < Outcome::Failed) {
            let runner = self.runner.label_for(tools, case);
            Costs::record(case, &runner, cost)?;
            report.message += &format!("; recorded its cost for {runner}");
            report.changed = true;
        }
        Ok(report)
    }
}

/// The reading that came nearest to its limit or went furthest past it.
pub fn worst<'a>(reports: impl IntoIterator<Item = &'a CaseReport>) -> Option<String> {
    let readings = reports
        .into_iter()
        .flat_map(|report| report.cost_readings.iter().map(move |reading| (report, reading)));
    let rank = |reading: &Reading| (reading.fails(), !reading.below_floor);
    let (report, reading) = readings.max_by(|(_, one), (_, other)| {
        rank(one).cmp(&rank(other)).then(one.ratio().total_cmp(&other.ratio()))
    })?;
    Some(format!("worst cost: {}: {reading}", report.case))
}
