use basemint_proto::{Digest, ReleaseReport, routes};

use super::{Daemon, Document};
use crate::cli::{Context, get};
use crate::error::{Error, Exit, Result};
use crate::report::blobs;

/// Drop the project's claims on some blobs, so that `store gc` can collect them
///
/// It is the only way out for what `put` and `store copy` stored. A pin, or another project's claim, still
/// holds a blob.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  basemint store release $(cut -c1-64 results.sha256)")]
pub struct Args {
    #[arg(required = true, value_name = "DIGEST", value_parser = get::digest)]
    digests: Vec<Digest>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (remote, printer) = (context.remote()?, &context.printer);
        let reports: Vec<ReleaseReport> = Daemon::behind(&remote)?.tell_of(routes::RELEASE, &self.digests)?;
        let report = reports.into_iter().reduce(|mut all, more| {
            all.released.blobs += more.released.blobs;
            all.released.bytes += more.released.bytes;
            all.not_claimed.extend(more.not_claimed);
            all.still_pinned.extend(more.still_pinned);
            all
        });
        let report = report.ok_or_else(|| Error::new("no digest was given"))?;
        let project = &report.project;
        report
            .not_claimed
            .iter()
            .for_each(|digest| printer.warn(&format!("the project `{project}` has no claim on {digest}")));
        report
            .still_pinned
            .iter()
            .for_each(|digest| printer.warn(&format!("the project's pin still holds {digest}")));
        printer.line(&format!("released {} for the project `{project}`", blobs(report.released)));
        printer.document(&Document { status: "ok", report });
        Ok(Exit::Good)
    }
}
