//! Rehashes every blob of a store: a daemon does so itself, and a directory or a bucket is read from here.

use std::time::Duration;

use basemint_proto::{ScrubPass, ScrubStatus, Tally, routes};
use jiff::Timestamp;
use rayon::prelude::*;

use super::Remote;
use super::folder::Keeper;
use super::keeper::Daemon;
use crate::error::{Error, Result};
use crate::terminal::{Printer, abridged};

const POLL: Duration = Duration::from_millis(200);

/// Unless it `waits`, a daemon's pass is only started.
pub fn scrub(printer: &Printer, remote: &Remote, waits: bool) -> Result<ScrubStatus> {
    let status = match remote.http {
        Some(_) => of_daemon(printer, &Daemon::behind(remote)?, waits)?,
        None => of_plain_store(printer, remote)?,
    };
    if let Some(failure) = finished(&status).and_then(|pass| pass.failure.as_ref()) {
        return Err(Error::new(format!("the scrub stopped early: {failure}")).hint("see the daemon's log"));
    }
    Ok(status)
}

/// A pass that is still running has found no fault yet.
pub fn is_sound(status: &ScrubStatus) -> bool {
    finished(status).is_none_or(|pass| status.damaged.is_empty() && pass.unreadable + pass.absent == 0)
}

fn finished(status: &ScrubStatus) -> Option<&ScrubPass> {
    status.last.as_ref().filter(|_| status.running.is_none())
}

fn of_daemon(printer: &Printer, daemon: &Daemon, waits: bool) -> Result<ScrubStatus> {
    let mut status: ScrubStatus = daemon.tell(routes::SCRUB, &serde_json::json!({}))?;
    let bar = printer.bytes_bar("checking", None);
    while let Some(pass) = status.running.as_ref().filter(|_| waits) {
        bar.set_position(pass.checked.bytes);
        std::thread::sleep(POLL);
        status = daemon.ask(routes::SCRUB)?;
    }
    Ok(status)
}

/// It moves nothing. A blob that cannot be read counts as damaged.
fn of_plain_store(printer: &Printer, remote: &Remote) -> Result<ScrubStatus> {
    let (blobs, started) = (remote.list()?, Timestamp::now());
    let checked = Tally::from_iter(blobs.iter().copied());
    let bar = printer.bytes_bar("checking", Some(checked.bytes));
    let damaged =
        blobs.par_iter().inspect(|blob| bar.inc(blob.size)).filter(|blob| !remote.is_whole(&blob.digest));
    let damaged: Vec<_> = damaged.map(|blob| blob.digest).collect();
    let absent = remote.folder_keeper().map(Keeper::held_but_absent).transpose()?.unwrap_or_default();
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
