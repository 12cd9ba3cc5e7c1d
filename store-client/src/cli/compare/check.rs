use crate::cli::Context;
use crate::cli::help;
use crate::cli::options::costs::Costing;
use crate::cli::options::reporting::Reporting;
use crate::cli::options::selection::{Executing, ThisMachine, variant_name};
use crate::cli::options::sharding::Sharding;
use crate::cli::sweep::Sweep;
use crate::error::{Exit, Result};
use crate::run::{Fit, Label, Tools};
use crate::shard::Task;
use crate::verdict::{Check, Checker, Outputs};

/// Run the cases, and compare their outputs with the baselines
///
/// It goes on past a failed case, and fetches only the stored files that differ from the new ones. Each run stays in
/// its case's folder output/latest, and what it printed in output/.latest.log.
///
/// A run of all cases ends by naming each [[compare]] rule and `native` pattern that matched nothing.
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
    /// Keep the run in the slot of this name [default: latest]
    ///
    /// A slot is the folder output/LABEL of each case. With --from-dir the default is from-dir.
    #[arg(long)]
    label: Option<Label>,
    /// Compare only the files in git, which needs no store
    #[arg(long, help_heading = help::COMPARISON)]
    committed_only: bool,
    /// Check only the rules' `min`, `max` and `finite`, which needs no baseline
    #[arg(long, conflicts_with_all = ["committed_only", "compare_to", "baseline"])]
    bounds_only: bool,
    /// Compare the last run again, without executing
    ///
    /// A slot that a replay filled is refused, since it holds the baseline itself.
    #[arg(long, conflicts_with_all = ["from_dir", "record_cost"])]
    compare_only: bool,
    /// Compare this folder's files, without executing
    ///
    /// '$BASEMINT_CASE' and '$BASEMINT_CASE_DIR' are filled in. For an ensemble, give it once for each run. Copies of
    /// the case's inputs in the folder are passed over. If they show that the job ran on other inputs, the exit
    /// status is 2.
    #[arg(long, value_name = "DIR", conflicts_with = "record_cost")]
    from_dir: Vec<String>,
    /// Also compare with the outputs of this command, such as another build
    ///
    /// Both run on the same inputs, so this needs no baseline. The command runs in place of `execute`, which it finds
    /// in $BASEMINT_EXECUTE. If it crashes, the exit status is 2.
    #[arg(long, value_name = "COMMAND")]
    compare_to: Option<String>,
    /// Compare with this named baseline
    #[arg(long, value_name = "NAME", value_parser = variant_name, conflicts_with = "variant")]
    baseline: Option<String>,
    /// Reuse the last run of each case that `needs` or `same_as` names
    ///
    /// If its slot is stale, edited or unfinished, the case is executed after all.
    #[arg(long, conflicts_with_all = ["compare_only", "from_dir"])]
    reuse_needed: bool,
    /// Use only the cache, and never the store
    #[arg(long, help_heading = help::COMPARISON)]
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
