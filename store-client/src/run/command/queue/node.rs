//! The supervisor that a job's script starts. It needs its ticket's folder, and no network.

use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use super::listing::Listing;
use super::ticket::{ASSIGNMENT, Assignment, CLAIM, REPORT, RESTARTED, Report, STOP, Ticket};
use crate::error::{Error, Result};
use crate::run::command::order::Ending;
use crate::run::command::supervisor;
use crate::run::output_folder::Companion;
use crate::system::interrupt;
use crate::system::os;
use crate::system::owned::{self, Owned};
use crate::system::process_tree;

/// Its first argument.
pub const FLAG: &str = "--supervise-job";
const LOOKS_EVERY: Duration = Duration::from_millis(500);

/// Holds only paths, each of them quoted. The command and its variables are data, in the ticket.
pub fn script(ticket: &Ticket, delay: Duration) -> Result<String> {
    let (program, seconds) = (os::program_path()?, delay.as_secs_f64().to_string());
    let line = shlex::try_join([&*program.to_string_lossy(), FLAG, &ticket.0.to_string_lossy(), &seconds]);
    let line = line.map_err(|error| Error::caused_by(&error))?;
    Ok(format!("#!/bin/sh\nexport {}={}\nexec {line}\n", process_tree::MARK, ticket.nonce()))
}

/// Says whether the command succeeded.
pub fn serve(folder: &Path, seconds: &str) -> io::Result<bool> {
    let delay = seconds.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let (ticket, delay) =
        (Ticket(Owned::by_reserved_name(folder.into())), delay.ok_or(io::ErrorKind::InvalidInput)?);
    let Assignment { order, files } = assignment(&ticket, delay)?;
    if !ticket.mark(CLAIM)? {
        ticket.mark(RESTARTED)?;
        return Err(io::Error::other("this job was withdrawn, or has been started before"));
    }
    let slot = Owned::by_reserved_name(files.roots.first().ok_or(io::ErrorKind::InvalidData)?.clone());
    let post = Post { ticket, slot };
    let (dying, watched) = (post.clone(), post.clone());
    interrupt::before_dying(move |signal| {
        let name = signal_hook::low_level::signal_name(signal).unwrap_or_default();
        dying.report_killed(&format!("was ended by {name}"));
    });
    supervisor::take_office()?;
    std::thread::spawn(move || watched.keep_in_touch(delay));

    let arrival = files.arrival(delay);
    let start = Instant::now();
    let ending = match arrival {
        Ok(()) => supervisor::run(&order),
        Err(lack) => Ending::NotStarted(format!("the compute node does not see its files: {lack}")),
    };
    let report = Report { took: start.elapsed(), files: Listing::of(files.roots), ending };
    let _no_other_report = interrupt::running_trees();
    post.report(&report)?;
    Ok(matches!(report.ending, Ending::Succeeded(_)))
}

fn assignment(ticket: &Ticket, delay: Duration) -> io::Result<Assignment> {
    let start = Instant::now();
    loop {
        match ticket.read(ASSIGNMENT) {
            Some(assignment) => return Ok(assignment),
            None if start.elapsed() < delay => std::thread::sleep(super::pause_after(start.elapsed())),
            None => {
                let folder = ticket.0.display();
                return Err(io::Error::other(format!(
                    "cannot read {folder}: the job was withdrawn, or this node lacks it"
                )));
            }
        }
    }
}

#[derive(Clone)]
struct Post {
    ticket: Ticket,
    slot: Owned,
}

impl Post {
    /// Shows that the job lives, several times in each `delay`, and ends it once it is withdrawn.
    fn keep_in_touch(&self, delay: Duration) {
        let (mut last_beat, mut folder) = (Instant::now(), owned::identity(&self.slot));
        while !self.ticket.has(STOP) && !self.ticket.is_gone() {
            if std::mem::replace(&mut folder, owned::identity(&self.slot)) != folder {
                self.vouch();
            }
            if last_beat.elapsed() > delay / 8 {
                last_beat = Instant::now();
                let _ = self.ticket.beat();
            }
            std::thread::sleep(LOOKS_EVERY.min(delay / 4));
        }
        let trees = interrupt::running_trees();
        process_tree::end(&trees);
        self.report_killed("was withdrawn");
        std::process::exit(1);
    }

    /// The command may make its folder anew, while no basemint is there to see that.
    fn vouch(&self) {
        if !self.ticket.is_gone() {
            let _ = Companion::Work.of(&self.slot).vouch_for(&self.slot);
        }
    }

    fn report(&self, report: &Report) -> io::Result<()> {
        self.vouch();
        self.ticket.write(REPORT, report)
    }

    fn report_killed(&self, how: &str) {
        let (ending, files) = (Ending::Killed(how.into()), Listing::of(Vec::new()));
        // It fails if there is a report already, or nobody left to read one.
        let _ = self.report(&Report { ending, files, took: Duration::ZERO });
    }
}
