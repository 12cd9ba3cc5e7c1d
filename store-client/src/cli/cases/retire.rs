use serde_json::json;

use crate::baseline::retire;
use crate::cli::Context;
use crate::cli::options::selection::Narrowing;
use crate::error::{Exit, Result};
use crate::project::Retired;
use crate::system::files::shown;
use crate::terminal::count;

/// End a case: remove its baseline, and record why, so that the gate lets it go
#[derive(clap::Args)]
#[command(after_help = "Example:\n  basemint retire coarse --reason 'the fine grid covers it'")]
pub struct Args {
    /// Case ids or globs. One whose folder has gone is found on the base branch
    #[arg(value_name = "CASE", required = true)]
    selectors: Vec<String>,
    #[command(flatten)]
    narrowing: Narrowing,
    /// Why, for the reviewer
    #[arg(long, value_name = "TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    reason: String,
    /// The branch to be merged into [default: the pull request's target, or the remote's default branch]
    #[arg(long, value_name = "REF")]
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
