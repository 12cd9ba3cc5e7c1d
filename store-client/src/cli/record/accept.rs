use crate::baseline::{Pick, References, accept_picked};
use crate::cli::Context;
use crate::cli::options::recording::{Below, Forcing};
use crate::cli::options::reporting::Reporting;
use crate::cli::options::selection::ThisMachine;
use crate::cli::sweep::Sweep;
use crate::error::{Exit, Result};
use crate::git::History;
use crate::run::{Fit, Label};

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
        let pick = Pick {
            label: self.label.as_ref(),
            is_of_failed: self.sweep.cases.wanted().failed,
            below: self.below.below,
            is_vouched_for: self.label.is_some(),
        };
        self.sweep.run(&tools, &cases, &Reporting::PLAIN, |tools, case| {
            accept_picked(tools, case, pick, &references, self.forcing.force)
        })
    }
}
