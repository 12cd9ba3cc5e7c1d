use serde_json::json;

use crate::baseline::sync;
use crate::cli::Context;
use crate::cli::options::selection::Selection;
use crate::error::{Exit, Result};
use crate::store::{Traffic, Trust};
use crate::terminal::{bytes, count};

/// Fetch the native files and stored inputs, for working offline
#[derive(clap::Args)]
#[command(after_help = "Example:\n  basemint sync --verify")]
pub struct Args {
    #[command(flatten)]
    cases: Selection,
    /// Also check the files that the cache already holds
    #[arg(long)]
    verify: bool,
    /// Taken as the other verbs take it. Transfers always run in parallel
    #[arg(short, long, value_name = "N", hide = true)]
    jobs: Option<usize>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (project, printer) = (context.project()?, &context.printer);
        let (cases, blobs) = (self.cases.of(&project)?, context.blobs(&project)?);
        let (wanted, errors) = sync(&cases, &blobs, if self.verify { Trust::Hash } else { Trust::Size });
        errors.iter().for_each(|error| printer.error(error));

        let Traffic { blobs_transferred, wire_bytes } = blobs.traffic();
        let size = wanted.iter().map(|blob| blob.size).fold(0, u64::saturating_add);
        let fetched = format!("fetched {} ({})", count(blobs_transferred, "blob"), bytes(wire_bytes));
        let held = format!("; the cache holds all {} ({})", wanted.len(), bytes(size));
        printer.line(&if errors.is_empty() { fetched + &held } else { fetched });
        printer.document(&json!({
            "status": if errors.is_empty() { "ok" } else { "error" },
            "blobs": wanted.len(),
            "bytes": size,
            "blobs_transferred": blobs_transferred,
            "wire_bytes": wire_bytes,
            "errors": Vec::from_iter(errors.iter().map(|error| &error.message)),
        }));
        Ok(if errors.is_empty() { Exit::Good } else { Exit::Unable })
    }
}
