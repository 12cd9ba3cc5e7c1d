use std::time::Duration;

use basemint_proto::{ScrubPass, ScrubStatus, Verb, routes};
use jiff::Timestamp;
use rayon::prelude::*;

use super::{Daemon, Document};
use crate::cli::Context;
use crate::cli::share::cache::tally;
use crate::error::{Error, Exit, Result};
use crate::store::{FolderKeeper, Location, Remote};
use crate::terminal::{Printer, abridged, blobs, count};

const POLL: Duration = Duration::from_millis(200);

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
        let (choice, printer) =
            (context.choose(context.project_if_any()?.as_ref(), Verb::Put)?, &context.printer);
        let remote = Remote::open(&choice)?;
        let report = match &choice.location {
            Location::Directory(_) | Location::Bucket(_) => of_plain_store(printer, &remote)?,
            Location::Http(_) => self.of_daemon(printer, &Daemon::behind(&remote)?)?,
        };
        let finished = report.last.as_ref().filter(|_| report.running.is_none());
        if let Some(failure) = finished.and_then(|pass| pass.failure.as_ref()) {
            return Err(
                Error::new(format!("the scrub stopped early: {failure}")).hint("see the daemon's log")
            );
        }
        describe(&report).iter().for_each(|line| printer.line(line));
        let sound =
            finished.is_none_or(|pass| report.damaged.is_empty() && pass.unreadable + pass.absent == 0);
        if !sound {
            printer.note("hint: the same bytes repair a blob: bring them from a backup or a cache with `basemint store copy FROM TO`");
        }
        printer.document(&Document { status: if sound { "ok" } else { "failed" }, report });
        Ok(if sound { Exit::Good } else { Exit::Failed })
    }

    fn of_daemon(&self, printer: &Printer, daemon: &Daemon) -> Result<ScrubStatus> {
        let mut status: ScrubStatus = daemon.tell(routes::SCRUB, &serde_json::json!({}))?;
        let bar = printer.bytes_bar("checking", None);
        while let Some(pass) = status.running.as_ref().filter(|_| !self.no_wait) {
            bar.set_position(pass.checked.bytes);
            std::thread::sleep(POLL);
            status = daemon.ask(routes::SCRUB)?;
        }
        Ok(status)
    }
}

/// It moves nothing. A blob that cannot be read counts as damaged.
fn of_plain_store(printer: &Printer, remote: &Remote) -> Result<ScrubStatus> {
    let (blobs, started) = (remote.list()?, Timestamp::now());
    let checked = tally(blobs.iter().copied());
    let bar = printer.bytes_bar("checking", Some(checked.bytes));
    let damaged =
        blobs.par_iter().inspect(|blob| bar.inc(blob.size)).filter(|blob| !remote.is_whole(&blob.digest));
    let damaged: Vec<_> = damaged.map(|blob| blob.digest).collect();
    let absent = remote.folder_keeper().map(FolderKeeper::held_but_absent).transpose()?.unwrap_or_default();
    abridged(absent.iter().map(|digest| format!("absent: {digest}")))
        .iter()
        .for_each(|line| printer.line(line));
    let pass = ScrubPass {
        absent: absent.len() as u64,
        started,
        finished: Some(Timestamp::now()),
        checked,
        damaged: damaged.len() as u64,
        ..ScrubPass::default()
    };
    Ok(ScrubStatus { running: None, last: Some(pass), damaged })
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
