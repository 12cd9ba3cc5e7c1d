use crate::baseline::{Pick, References, accept_picked};
use crate::cli::Context;
use crate::cli::help;
use crate::cli::options::recording::{Below, Forcing};
use crate::cli::options::reporting::Reporting;
use crate::cli::options::selection::ThisMachine;
use crate::cli::sweep::Sweep;
use crate::error::{Exit, Result};
use crate::git::History;
use crate::run::{Fit, Label};

/// Propose the last run as the baseline, without a credential
///
/// It raises the version, writes the committed files, and names the native files in the manifest as proposed. Those
/// stay in your cache, and the gate fails until someone mints them. `bundle create --proposed` packs them for a
/// maintainer.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  basemint check coarse || basemint accept coarse")]
pub struct Args {
    #[command(flatten)]
    sweep: Sweep,
    #[command(flatten)]
    machine: ThisMachine,
    /// Take the run in this slot [default: latest]
    ///
    /// With --failed, the default is the slot that was checked.
    #[arg(long)]
    label: Option<Label>,
    #[command(flatten)]
    below: Below,
    #[command(flatten)]
    forcing: Forcing,
    /// Count changes and versions from this branch [default: the default branch]
    ///
    /// Changes are measured from the merge base with it. The default is the pull request's target, or else the
    /// remote's default branch, or else HEAD. Outside git, the base is the baseline on disk.
    #[arg(long, value_name = "REF", help_heading = help::RECORDING)]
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
