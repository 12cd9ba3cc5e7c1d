use serde_json::json;

use crate::cli::Context;
use crate::cli::options::scheduling::Scheduling;
use crate::cli::options::selection::{Selection, ThisMachine};
use crate::error::{Exit, Result};
use crate::run::Fit;
use crate::setup::ctest;

/// Print a CMake module that makes each case a CTest test
#[derive(clap::Args)]
#[command(after_help = "Example:\n  basemint cmake > cmake/Basemint.cmake")]
#[command(mut_arg("selectors", |cases| cases.requires("tests")))]
pub struct Args {
    /// Print the list of tests instead, as the module asks whenever ctest starts
    #[arg(long)]
    tests: bool,
    #[command(flatten)]
    cases: Selection,
    #[command(flatten)]
    machine: ThisMachine,
    #[command(flatten)]
    scheduling: Scheduling,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let script = match self.tests {
            true => ctest::tests(
                &self.machine.cases(&self.cases, &context.project()?, Fit::Closest)?,
                &self.scheduling.queueing(),
            ),
            false => ctest::MODULE.into(),
        };
        if context.printer.json {
            context.printer.document(&json!({"status": "ok", "script": script}));
        } else {
            context.printer.data(script.as_bytes());
        }
        Ok(Exit::Good)
    }
}
