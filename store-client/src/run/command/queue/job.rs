//! One execution in a queue: submitting it, finding it again, waiting for it, and withdrawing it.

use std::io::Write;
use std::ops::Range;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::fate::{Fate, State};
use super::listing::Listing;
use super::scheduler::{Queue, Request};
use super::ticket::{
    ASSIGNMENT, Assignment, CLAIM, COLLECTED, ID, RECORD, REPORT, Report, SCRIPT, STOP, Ticket,
};
use super::watch::Watch;
use super::{Route, flight, node, slurm};
use crate::error::{Error, Result};
use crate::project::Case;
use crate::run::command::order::{Ending, Order, Usage};
use crate::run::environment::Changes;
use crate::run::output_folder::Companion;
use crate::system::files::{self, shown};
use crate::system::owned;
use crate::system::turns::aside;
use crate::terminal::Printer;

/// For how many times the file delay a scheduler may give no answer.
const OUTAGE: u32 = 10;
/// How long a cancelled job may take to end, beyond the time that its files take to show.
const TO_STOP: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
struct Record {
    queue: Queue,
    name: String,
    /// Of the ticket's folder. A copy of the project, or a checkout, has no say over the job.
    identity: Option<String>,
    delay: Duration,
    /// What its run needs to go on.
    run: serde_json::Value,
}

pub struct Job {
    pub(super) ticket: Ticket,
    pub(super) queue: Queue,
    pub(super) name: String,
    pub(super) id: Option<String>,
    delay: Duration,
    run: serde_json::Value,
}

impl Job {
    /// The one that an earlier run of `slot` has left.
    pub fn of(slot: &Path) -> Result<Option<Self>> {
        let folder = Companion::Job.of(slot);
        if folder.symlink_metadata().is_err() {
            return Ok(None);
        }
        files::refuse_symlink(&folder)?;
        for entry in fs_err::read_dir(&*folder)? {
            let ticket = Ticket(folder.join(entry?.file_name()));
            let record =
                ticket.read::<Record>(RECORD).filter(|record| record.identity == owned::identity(&ticket.0));
            match record {
                Some(Record { queue, name, delay, run, .. }) => {
                    return Ok(Some(Self { id: ticket.read(ID), ticket, queue, name, delay, run }));
                }
                None => ticket.remove()?,
            }
        }
        Ok(None)
    }

    /// Frees `slot` of any job.
    pub fn withdraw_from(slot: &Path) -> Result<()> {
        while let Some(mut job) = Self::of(slot)? {
            aside(|| job.withdraw(drop))?;
        }
        Ok(())
    }

    /// `roots` hold the files that the command finds and leaves. `run` is kept for whoever picks the job up.
    pub fn submit(
        case: &Case,
        route: &Route,
        (order, credentials): (Order, &Changes),
        roots: Vec<PathBuf>,
        run: &impl Serialize,
    ) -> Result<Self> {
        let ticket = Ticket(Companion::Job.of(&roots[0]).join(format!("{:016x}", fastrand::u64(..))));
        std::fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&ticket.0)
            .map_err(|error| files::cannot_write(&ticket.0, &error))?;
        let plain =
            case.id.chars().map(|c| if c.is_ascii_alphanumeric() || "-_.".contains(c) { c } else { '_' });
        let name = format!("basemint.{}.{}", String::from_iter(plain.take(60)), ticket.nonce());
        let run = serde_json::to_value(run).map_err(|error| Error::caused_by(&error))?;
        let mut job = Self { ticket, queue: route.queue.clone(), name, id: None, delay: route.delay, run };
        let submitted = job
            .write_ticket(&Assignment { order, files: Listing::of(roots) })
            .and_then(|()| job.enter(case, credentials));
        match submitted {
            Ok(()) => Ok(job),
            // The scheduler may have taken it for all that.
            Err(error) => job.withdraw(drop).and(Err(error)),
        }
    }

    fn write_ticket(&self, assignment: &Assignment) -> Result<()> {
        let Self { ticket, queue, name, delay, run, .. } = self;
        let identity = owned::identity(&ticket.0);
        ticket.write(
            RECORD,
            &Record { queue: queue.clone(), name: name.clone(), identity, delay: *delay, run: run.clone() },
        )?;
        ticket.write(ASSIGNMENT, assignment)?;
        Ok(ticket.0.join(SCRIPT).replace_with_mode(node::script(ticket, *delay)?.as_bytes(), 0o700)?)
    }

    fn enter(&mut self, case: &Case, credentials: &Changes) -> Result<()> {
        let request = Request {
            ticket: &self.ticket,
            name: &self.name,
            resources: &case.resources,
            tasks: case.tasks()?,
            dir: &case.project.dir,
            credentials,
        };
        loop {
            let (turn, landed) = (flight::submitting(), flight::jobs().landed);
            flight::jobs().add(&self.ticket, &self.queue, None);
            let refusal = match self.queue.submit(&request) {
                Ok(id) => {
                    flight::jobs().add(&self.ticket, &self.queue, Some(&id));
                    return Ok(self.ticket.write(ID, self.id.insert(id))?);
                }
                Err(refusal) => refusal,
            };
            drop(turn);
            let may_free_up = |jobs: &flight::Jobs| jobs.any_in_queue() || jobs.landed > landed;
            if !slurm::is_full(&refusal.details.concat()) || !may_free_up(&flight::jobs()) {
                return Err(refusal);
            }
            flight::wait_for_room(landed);
        }
    }

    pub fn title(&self) -> String {
        self.queue.job_called(self.id.as_deref().unwrap_or(&self.name))
    }

    /// What [`submit`](Self::submit) was given, unless the job was withdrawn, or this very process has taken its files.
    pub fn run<T: DeserializeOwned>(&self) -> Option<T> {
        let stands = !self.ticket.has(STOP) && !flight::jobs().has_kept(&self.ticket);
        let can_be_followed = self.queue.is_slurm() || self.id.is_some();
        T::deserialize(&self.run).ok().filter(|_| stands && can_be_followed)
    }

    /// For one that is picked up. It goes on showing that it lives as rarely as it was told to.
    pub fn take_over(&mut self, route: &Route) {
        self.delay = self.delay.max(route.delay);
    }

    /// Whether its slot is no longer the job's to write in.
    pub fn is_collected(&self) -> bool {
        self.ticket.has(COLLECTED)
    }

    /// Whether it was neither seen to end, nor withdrawn for sure.
    pub fn is_at_large(&self) -> bool {
        !self.is_collected() && !self.ticket.is_gone()
    }

    pub fn is_awaited(&self) -> bool {
        !self.is_collected() && !self.ticket.has(STOP)
    }

    /// For one that is collected, and that this sweep takes as its own.
    pub fn usage(&self) -> Option<Usage> {
        let Ending::Succeeded(usage) = self.ticket.read::<Report>(REPORT)?.ending else { return None };
        flight::jobs().keep(&self.ticket);
        Some(usage)
    }

    pub fn submitted_at(&self) -> SystemTime {
        self.ticket.time_of(RECORD).unwrap_or(SystemTime::UNIX_EPOCH)
    }

    /// When the command ran.
    pub fn span(&self) -> Option<Range<SystemTime>> {
        let (end, report) = (self.ticket.time_of(REPORT)?, self.ticket.read::<Report>(REPORT)?);
        Some(end.checked_sub(report.took)?..end)
    }

    /// Returns once the job can no longer write, and if it has succeeded, all its files show here. What the
    /// scheduler had to say is then in `log`.
    pub fn wait(&mut self, printer: &Printer, log: &Path) -> Result<Fate> {
        let _busy = flight::waiting(printer);
        let outcome = self.follow(printer);
        flight::jobs().remove(&self.ticket);
        let fate = outcome?;
        let arrival = match (&fate, self.ticket.read::<Report>(REPORT)) {
            (Fate::Ended(Ending::Succeeded(_)), Some(report)) => Some(report.files.arrival(self.delay)),
            _ => None,
        };
        let say = |said: String| {
            drop(
                fs_err::File::options()
                    .append(true)
                    .open(log)
                    .and_then(|mut log| log.write_all(said.as_bytes())),
            )
        };
        if arrival == Some(Ok(())) {
            say(self.ticket.log());
            self.ticket.mark(COLLECTED)?;
            flight::jobs().keep(&self.ticket);
            return Ok(fate);
        }
        self.withdraw(say)?;
        match (arrival, fate) {
            (Some(Err(lack)), _) => Err(Error::new(format!(
                "the files of {} do not show here as it left them: {lack}",
                self.title()
            ))
            .hint("run it again; if the shared file system is that slow, raise --file-delay")),
            (_, Fate::Ended(Ending::Succeeded(_))) => {
                Err(Error::new(format!("the report of {} has gone", self.title())))
            }
            (_, fate) => Ok(fate),
        }
    }

    fn follow(&mut self, printer: &Printer) -> Result<Fate> {
        let mut watch = Watch::of(self);
        loop {
            let sight = watch.look(self, false);
            if let Some(fate) = sight.fate(self.delay) {
                return Ok(fate);
            }
            if self.ticket.is_gone() {
                return Ok(Fate::Ended(Ending::Killed(format!(
                    "lost its folder, {}",
                    shown(&self.ticket.0)
                ))));
            }
            if let Some(State::Waiting(reason)) = &sight.state
                && !slurm::is_usual(reason)
            {
                super::warn_once(printer, reason, || {
                    format!("{} waits, for this reason: {reason}", self.title())
                });
            }
            match watch.board.fault() {
                Some((since, fault)) if since > OUTAGE * self.delay => {
                    return Err(fault.hint(format!("the same command picks {} up again", self.title())));
                }
                Some((_, Error { message, details, .. })) => super::warn_once(printer, &message, || {
                    format!("{}; trying on", [vec![message.clone()], details].concat().join(": "))
                }),
                None => {}
            }
            watch.pause();
        }
    }

    /// Makes sure that it writes no more, and removes its ticket, whose log goes to `last_words` first.
    fn withdraw(&mut self, last_words: impl FnOnce(String)) -> Result<()> {
        if !self.is_collected() {
            let stopped = self.stop();
            flight::jobs().remove(&self.ticket);
            stopped?;
        }
        last_words(self.ticket.log());
        Ok(self.ticket.remove()?)
    }

    fn stop(&mut self) -> Result<()> {
        files::if_exists(self.ticket.mark(STOP))?;
        let never_starts = files::if_exists(self.ticket.mark(CLAIM))? == Some(true);
        if never_starts && self.id.is_none() {
            return Ok(());
        }
        let (mut watch, start, mut cancelled) = (Watch::of(self), Instant::now(), None);
        loop {
            let sight = watch.look(self, true);
            let is_ours = match &sight.state {
                Some(State::Waiting(_) | State::Stuck(_)) => true,
                // One that has ended by itself leaves its id free for another.
                Some(State::Live | State::Unknowable) => {
                    sight.is_judged
                        || matches!(sight.ending, None | Some(Ending::Killed(_) | Ending::TimedOut))
                }
                _ => false,
            };
            if let Some(id) = self.id.as_deref().filter(|_| is_ours && cancelled.is_none()) {
                cancelled = Some(self.queue.cancel(&[id]));
            }
            let was_asked = sight.state.is_some() || watch.board.fault().is_some();
            if was_asked && (never_starts || sight.is_over(self.delay)) {
                return Ok(());
            }
            if start.elapsed() > 3 * self.delay + TO_STOP {
                let fault = cancelled.and_then(Result::err).or(watch.board.fault().map(|(_, fault)| fault));
                let details =
                    fault.map(|fault| [vec![fault.message], fault.details].concat()).unwrap_or_default();
                return Err(Error {
                    details,
                    ..Error::new(format!("{} has not ended, and may still write into its slot", self.title()))
                }
                .hint(format!(
                    "try again once it has, or choose another --label; if it is gone for sure, remove {}",
                    shown(&self.ticket.0)
                )));
            }
            watch.pause();
        }
    }
}
