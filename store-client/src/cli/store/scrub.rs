use basemint_proto::ScrubStatus;

use super::Document;
use crate::cli::Context;
use crate::error::{Exit, Result};
use crate::store::scrub::{is_sound, scrub};
use crate::terminal::{abridged, blobs, count};

/// Rehash every stored blob, and name the damaged ones
///
/// It works on a daemon, a directory or a bucket, and exits 1 if damage remains. A daemon asks for an admin token. It
/// sets damaged blobs aside, and repairs them from its second store if it has one.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  basemint store scrub --store /backup/baselines")]
pub struct Args {
    /// Start a daemon's scrub, and do not wait for its end
    ///
    /// `store status` shows how far it is.
    #[arg(long)]
    no_wait: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let printer = &context.printer;
        let report = scrub(printer, &context.remote()?, !self.no_wait)?;
        describe(&report).iter().for_each(|line| printer.line(line));
        let sound = is_sound(&report);
        if !sound {
            printer.note("hint: the same bytes repair a blob: bring them from a backup or a cache with `basemint store copy FROM TO`");
        }
        printer.document(&Document { status: if sound { "ok" } else { "failed" }, report });
        Ok(if sound { Exit::Good } else { Exit::Failed })
    }
}

pub(super) fn describe(status: &ScrubStatus) -> Vec<String> {
    let headline = match (&status.running, &status.last) {
        (Some(pass), _) => format!(
            "a scrub has been running since {:.0}, and has checked {}",
            pass.started,
            blobs(pass.checked)
        ),
        (None, Some(pass)) => format!(
            "the scrub of {:.0} checked {}: {} damaged, {} repaired, {} unreadable, {} needed but absent",
            pass.started,
            blobs(pass.checked),
            pass.damaged,
            pass.repaired,
            pass.unreadable,
            pass.absent
        ),
        (None, None) => "no scrub has run yet".to_owned(),
    };
    let remaining = (!status.damaged.is_empty())
        .then(|| format!("{} not yet repaired:", count(status.damaged.len(), "damaged blob")));
    [headline]
        .into_iter()
        .chain(remaining)
        .chain(abridged(status.damaged.iter().map(|digest| format!("  {digest}"))))
        .collect()
}
