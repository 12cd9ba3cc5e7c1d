use crate::baseline::{References, accept, checked_label, require_checked, unless_below, unless_frozen};
use crate::cli::Context;
use crate::cli::options::recording::{Below, Forcing};
use crate::cli::options::reporting::Reporting;
use crate::cli::options::selection::ThisMachine;
use crate::cli::sweep::Sweep;
use crate::error::{Exit, Result};
use crate::git::History;
use crate::run::{Fit, Label, LockedCase};
use crate::verdict::CaseReport;

/// Adopt a slot's results as the baseline, with no credential
#[derive(clap::Args)]
#[command(after_help = "Example:\n  basemint check coarse || basemint accept coarse")]
pub struct Args {
    #[command(flatten)]
    sweep: Sweep,
    #[command(flatten)]
    machine: ThisMachine,
    /// The slot, which is the folder output/LABEL of each case [default: latest, or with --failed the one that was checked]
    #[arg(long)]
    label: Option<Label>,
    #[command(flatten)]
    below: Below,
    #[command(flatten)]
    forcing: Forcing,
    /// The branch whose version is bumped [default: the remote's default branch, or else HEAD]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
}

impl Args {
    pub fn run(mut self, context: &Context) -> Result<Exit> {
        self.below.narrow(&mut self.sweep.cases);
        let project = context.project()?;
        let cases = self.machine.cases(&self.sweep.cases, &project, Fit::Closest)?;
        let history = History::against_nearest(&project, self.base.as_deref())?;
        let references = References::new(history.as_ref(), &project, &cases)?;
        let blobs = context.blobs(&project)?;
        let tools = context.tools(&blobs);
        self.sweep.run(&tools, &cases, &Reporting::PLAIN, |tools, case| {
            let usual = || {
                if self.sweep.cases.is_of_failed() { checked_label(case) } else { Label::own(Label::DEFAULT) }
            };
            let label = self.label.clone().unwrap_or_else(usual);
            if let Some(report) = CaseReport::unless_slot(case, &label)? {
                return Ok(report);
            }
            let held = LockedCase::open(tools, case, "accept")?;
            if let Some(limit) = self.below.below
                && let Some(report) = unless_below(&held, &label, limit)?
            {
                return Ok(report);
            }
            if self.sweep.cases.is_of_failed() && self.below.below.is_none() && self.label.is_none() {
                require_checked(&held, &label)?;
            }
            unless_frozen(&held)?.map_or_else(|| accept(&held, &label, &references, self.forcing.force), Ok)
        })
    }
}
