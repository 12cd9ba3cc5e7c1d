use serde_json::json;

use crate::baseline::retire;
use crate::cli::Context;
use crate::cli::help;
use crate::cli::options::selection::Narrowing;
use crate::error::{Exit, Result};
use crate::project::Retired;
use crate::system::files::shown;
use crate::terminal::count;

/// Remove a case's baseline, so that the gate lets it go
///
/// The reason is recorded in basemint-retired.toml, and the case's other files stay. A case whose folder has already
/// gone is found on the base branch. To bring a case back, remove its table from that file and mint it.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  basemint retire coarse --reason 'the fine grid covers it'")]
pub struct Args {
    /// Case ids or globs
    #[arg(value_name = "CASE", required = true)]
    selectors: Vec<String>,
    #[command(flatten)]
    narrowing: Narrowing,
    /// Tell the reviewer why
    #[arg(long, value_name = "TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    reason: String,
    /// Compare with this branch [default: the pull request's target]
    ///
    /// Outside a pull request on GitHub or GitLab, the default is the remote's default branch.
    #[arg(long, value_name = "REF", help_heading = help::COMPARISON)]
    base: Option<String>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (project, printer) = (context.project()?, &context.printer);
        let wanted = self.narrowing.of(&self.selectors);
        let ids = retire(&project, wanted, self.base.as_deref(), &self.reason, printer)?;
        let record = shown(&Retired::path(&project.dir));
        printer.line(&format!(
            "retired {}; commit {record} with the removed baselines",
            count(ids.len(), "case")
        ));
        printer.document(&json!({"status": "ok", "cases": ids}));
        Ok(Exit::Good)
    }
}
