//! Looks at a job's ticket and at its queue, again and again.

use std::sync::Arc;
use std::time::Instant;

use super::board::Board;
use super::fate::{Sight, State};
use super::job::Job;
use super::ticket::{REPORT, RESTARTED, Report};
use super::{flight, slurm};

pub struct Watch {
    pub board: Arc<Board>,
    /// When the job was last seen to take a step. What the scheduler said before that is outdated.
    stepped: Instant,
    /// When it last gave a sign of life.
    heard: Instant,
    beats: Option<u64>,
    report: Option<Report>,
    /// The scheduler has named it as ours, so a signal may cancel it by its id.
    is_listed: bool,
}

impl Watch {
    pub fn of(job: &Job) -> Self {
        let now = Instant::now();
        Self {
            board: Board::of(&job.queue),
            stepped: now,
            heard: now,
            beats: None,
            report: None,
            is_listed: false,
        }
    }

    pub fn look(&mut self, job: &mut Job, is_urgent: bool) -> Sight {
        let before = (self.beats, self.report.is_some());
        self.report = self.report.take().or_else(|| job.ticket.read(REPORT));
        self.beats = job.ticket.beats().or(self.beats);
        if (self.beats.is_some(), self.report.is_some()) != (before.0.is_some(), before.1) {
            self.stepped = Instant::now();
        }
        let key = job.queue.key(&job.name, job.id.as_deref());
        let row = self.board.row(key, self.stepped, is_urgent || self.report.is_some());
        let (id, state) = row.map(|row| (row.id, row.state)).unzip();
        let is_live = matches!(state, Some(State::Waiting(_) | State::Live));
        if is_live || self.beats != before.0 {
            self.heard = Instant::now();
        }
        job.id = id.filter(|id| !id.is_empty()).or(job.id.take());
        if !self.is_listed && (is_live || state == Some(State::Unknowable)) {
            self.is_listed = true;
            flight::jobs().add(&job.ticket, &job.queue, job.id.as_deref());
        }
        // The log knows of a job that Slurm has forgotten, and of memory where Slurm just says "cancelled".
        let death = match state {
            _ if !job.queue.is_slurm() => None,
            Some(State::Unlisted | State::Failed) => slurm::death_in(&job.ticket.log()),
            Some(State::Killed(_) | State::Completed) => {
                slurm::death_in(&job.ticket.log()).filter(slurm::is_of_memory)
            }
            _ => None,
        };
        Sight {
            state: death.or(state),
            is_judged: job.queue.is_slurm(),
            has_started: self.beats.is_some() || self.report.is_some(),
            was_restarted: job.ticket.has(RESTARTED),
            ending: self.report.as_ref().map(|report| report.ending.clone()),
            silence: self.heard.elapsed(),
        }
    }

    pub fn pause(&self) {
        std::thread::sleep(super::pause_after(self.stepped.elapsed()));
    }
}
