use crate::cli::Context;
use crate::cli::options::costs::Costing;
use crate::cli::options::reporting::Reporting;
use crate::cli::options::selection::{Executing, ThisMachine, variant_name};
use crate::cli::options::sharding::Sharding;
use crate::cli::sweep::Sweep;
use crate::error::{Exit, Result};
use crate::run::{Fit, Label, Tools};
use crate::shard::Task;
use crate::verdict::{Check, Checker, Outputs};

/// Execute cases, and compare their outputs with the baselines
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  basemint check 'ocean/*' -j 4 --junit report.xml
  basemint check --compare-to 'SOLVER=/opt/old/solver; eval \"$BASEMINT_EXECUTE\"'")]
pub struct Args {
    #[command(flatten)]
    sweep: Sweep,
    #[command(flatten)]
    machine: ThisMachine,
    #[command(flatten)]
    executing: Executing,
    /// The slot, which is the folder output/LABEL of each case [default: latest, or with --from-dir from-dir]
    #[arg(long)]
    label: Option<Label>,
    /// Compare the committed files alone, which needs no store
    #[arg(long)]
    committed_only: bool,
    /// Hold the outputs to `min`, `max` and `finite` alone, which needs no baseline
    #[arg(long, conflicts_with_all = ["committed_only", "compare_to", "baseline"])]
    bounds_only: bool,
    /// Compare what the slot already holds, without executing
    #[arg(long, conflicts_with_all = ["from_dir", "record_cost"])]
    compare_only: bool,
    /// Compare the files of this folder, without executing; for an ensemble, once for each run
    #[arg(long, value_name = "DIR", conflicts_with = "record_cost")]
    from_dir: Vec<String>,
    /// Also run this in place of `execute`, and compare with its outputs
    #[arg(long, value_name = "COMMAND")]
    compare_to: Option<String>,
    /// Compare with each case's baseline of this name
    #[arg(long, value_name = "NAME", value_parser = variant_name, conflicts_with = "variant")]
    baseline: Option<String>,
    /// Take the run of a case that `needs` or `same_as` names from its slot, if that is not stale, without executing it
    #[arg(long, conflicts_with_all = ["compare_only", "from_dir"])]
    reuse_needed: bool,
    /// Use the cache alone
    #[arg(long)]
    offline: bool,
    #[command(flatten)]
    costing: Costing,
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
        let tools = Tools { reuse_needed: self.reuse_needed, ..self.executing.tools(&context.tools(&blobs)) };
        let mut cases = match &self.baseline {
            Some(name) => self.sweep.cases.wanted().baselines(&project, name)?,
            None => self.machine.cases(&self.sweep.cases, &project, Fit::Closest)?,
        };
        if !self.compare_only && self.from_dir.is_empty() {
            cases = self.executing.without_slow(&self.sweep.cases, cases, &context.printer)?;
        }
        let flags = [
            ("--committed-only", self.committed_only),
            ("--bounds-only", self.bounds_only),
            ("--compare-only", self.compare_only),
            ("--from-dir", !self.from_dir.is_empty()),
            ("--compare-to", self.compare_to.is_some()),
            ("--record-cost", self.costing.record_cost),
        ];
        self.reporting.part = self.sharding.take(
            &context.printer,
            &project,
            Task::new("check", &flags),
            &mut cases,
            |case| case,
        )?;
        let usual = if self.from_dir.is_empty() { Label::DEFAULT } else { Label::FROM_DIR };
        let label = self.label.clone().unwrap_or_else(|| Label::own(usual));
        self.sweep.run(&tools, &cases, &self.reporting, |tools, case| {
            let outputs = match &self.from_dir[..] {
                [] if self.compare_only => Outputs::Slot,
                [] => Outputs::Execute,
                folders => Outputs::Folders(folders),
            };
            // A run that records its cost is not held to the old one.
            let runner = (!self.costing.record_cost).then(|| self.costing.runner.label_for(tools, case));
            let check = Check {
                outputs,
                committed_only: self.committed_only,
                bounds_only: self.bounds_only,
                rival: self.compare_to.as_deref(),
                runner: runner.as_deref(),
            };
            let report = Checker::new(tools, case, &label).check(&check)?;
            self.costing.record(tools, case, report)
        })
    }
}
