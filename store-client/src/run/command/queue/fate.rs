//! What has become of a job, by what its ticket and its scheduler say.

use std::time::Duration;

use crate::run::command::order::Ending;

/// What a scheduler says of a job.
#[derive(Clone, Debug, PartialEq)]
pub enum State {
    /// With Slurm's reason.
    Waiting(String),
    /// It is listed, and not known to wait.
    Live,
    Completed,
    /// Its script did.
    Failed,
    /// How, as in "ran out of memory (OUT_OF_MEMORY)".
    Killed(String),
    /// It waits for what cannot happen.
    Stuck(String),
    Unlisted,
    /// The queue has no list.
    Unknowable,
}

#[derive(Clone, Debug)]
pub struct Sight {
    /// `None` unless the scheduler has answered since the job was seen to start or report.
    pub state: Option<State>,
    /// The scheduler knows of deaths that a job cannot report, and so has the last word.
    pub is_judged: bool,
    pub has_started: bool,
    pub was_restarted: bool,
    pub ending: Option<Ending>,
    /// Since the job was last listed as live, or wrote to its ticket.
    pub silence: Duration,
}

#[derive(Debug, PartialEq)]
pub enum Fate {
    Ended(Ending),
    /// The scheduler would run it again, among the files of its first try.
    Requeued,
}

/// For a job that has failed whatever its report says, which would only add the cause.
const BRIEFLY: Duration = Duration::from_secs(5);

impl Sight {
    /// `None` while there is more to wait for. `delay` is how late a file may show.
    pub fn fate(&self, delay: Duration) -> Option<Fate> {
        let ending = match (&self.state, &self.ending) {
            _ if self.was_restarted => return Some(Fate::Requeued),
            (Some(State::Waiting(_)), _) if self.has_started => return Some(Fate::Requeued),
            (Some(State::Killed(how)), _) => Ending::Killed(how.clone()),
            (Some(State::Stuck(reason)), _) => {
                Ending::NotStarted(format!("it would wait for ever ({reason})"))
            }
            (_, Some(ending @ Ending::TimedOut)) => ending.clone(),
            (None | Some(State::Live | State::Waiting(_)), Some(_)) if self.is_judged => return None,
            (Some(State::Failed), Some(Ending::Succeeded(_))) => Ending::Killed("failed (FAILED)".into()),
            (_, Some(ending)) => ending.clone(),
            (Some(State::Failed), None) if self.silence > delay.min(BRIEFLY) => self.without_report(),
            (Some(State::Completed | State::Unlisted), None) if self.silence > delay => self.without_report(),
            (Some(State::Unknowable), None) if self.has_started && self.silence > 2 * delay => {
                self.without_report()
            }
            (_, None) => return None,
        };
        Some(Fate::Ended(ending))
    }

    fn without_report(&self) -> Ending {
        match (self.has_started, &self.state) {
            (true, _) => Ending::Killed("was killed, or lost its node, before it could report".into()),
            (false, Some(State::Unlisted)) => Ending::Killed("left the queue before it started".into()),
            (false, _) => Ending::NotStarted(
                "the compute node lacks basemint or the project, at their paths here".into(),
            ),
        }
    }

    /// Whether nothing of a job that had started, and was then told to stop, can still write.
    pub fn is_over(&self, delay: Duration) -> bool {
        match &self.state {
            // A node that is cut off from its scheduler may run on.
            Some(State::Killed(_)) if self.ending.is_none() => self.silence > delay.min(BRIEFLY),
            Some(
                State::Waiting(_) | State::Stuck(_) | State::Completed | State::Failed | State::Killed(_),
            ) => true,
            // Its tasks on other nodes end only with the job.
            Some(State::Live) if self.is_judged => false,
            None if self.is_judged => self.ending.is_some() && self.silence > BRIEFLY,
            _ if self.ending.is_some() => true,
            Some(State::Unlisted) => self.is_judged || self.silence > delay,
            Some(State::Unknowable) => self.silence > 2 * delay,
            Some(State::Live) | None => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::State::*;
    use super::*;
    use crate::run::command::order::Usage;

    const DELAY: Duration = Duration::from_secs(60);
    const GOOD: Option<Ending> = Some(Ending::Succeeded(Usage { seconds: 1.0, peak_mb: 1.0 }));

    fn sight(
        is_judged: bool,
        state: Option<State>,
        has_started: bool,
        ending: Option<Ending>,
        silence: u64,
    ) -> Sight {
        Sight {
            state,
            is_judged,
            has_started,
            was_restarted: false,
            ending,
            silence: Duration::from_secs(silence),
        }
    }

    #[test]
    fn fates() {
        let (waiting, killed) =
            (|| Some(Waiting("Priority".into())), || Some(Killed("ran out of memory".into())));
        for (case, sight, fate) in [
            ("days in the queue", sight(true, waiting(), false, None, 0), "None"),
            ("days in a queue with no list", sight(false, Some(Unknowable), false, None, 999_999), "None"),
            ("done, and Slurm has not said so", sight(true, Some(Live), true, GOOD, 0), "None"),
            ("done, and Slurm does not answer", sight(true, None, true, GOOD, 999), "None"),
            ("done", sight(true, Some(Completed), true, GOOD, 0), "Succeeded"),
            (
                "done so long ago that Slurm forgot it",
                sight(true, Some(Unlisted), true, GOOD, 0),
                "Succeeded",
            ),
            ("done, by its own word", sight(false, Some(Live), true, GOOD, 0), "Succeeded"),
            ("it exits 0, and a rank was killed", sight(true, killed(), true, GOOD, 0), "out of memory"),
            ("it exits 0, and Slurm differs", sight(true, Some(Failed), true, GOOD, 0), "FAILED"),
            ("its report is late", sight(true, Some(Completed), true, None, 59), "None"),
            (
                "its report never comes",
                sight(true, Some(Completed), true, None, 61),
                "before it could report",
            ),
            ("its script could not start", sight(true, Some(Failed), false, None, 6), "lacks basemint"),
            ("removed from the queue", sight(false, Some(Unlisted), false, None, 61), "left the queue"),
            ("not listed, and alive", sight(false, Some(Unlisted), true, None, 9), "None"),
            ("silent", sight(false, Some(Unknowable), true, None, 121), "before it could report"),
            ("back in the queue", sight(true, waiting(), true, Some(Ending::Failed(143)), 0), "Requeued"),
            (
                "its timeout, and it lingers",
                sight(true, Some(Live), true, Some(Ending::TimedOut), 0),
                "TimedOut",
            ),
            (
                "started again",
                Sight { was_restarted: true, ..sight(true, Some(Failed), true, GOOD, 0) },
                "Requeued",
            ),
        ] {
            let found = format!("{:?}", sight.fate(DELAY));
            assert!(found.contains(fate), "{case}: {found}");
        }
    }

    #[test]
    fn a_slot_is_free_only_once_its_job_cannot_write() {
        for (case, sight, is_over) in [
            ("its tasks may live", sight(true, Some(Live), true, GOOD, 0), false),
            ("nobody answers", sight(true, None, true, None, 999), false),
            (
                "its node is cut off, and still writes",
                sight(true, Some(Killed(String::new())), true, None, 1),
                false,
            ),
            ("cancelled", sight(true, Some(Killed(String::new())), true, GOOD, 0), true),
            ("suspended", sight(false, Some(Live), true, None, 0), false),
            ("it has reported", sight(false, Some(Live), true, GOOD, 0), true),
            ("briefly silent", sight(false, Some(Unknowable), true, None, 100), false),
            ("long silent", sight(false, Some(Unknowable), true, None, 121), true),
        ] {
            assert_eq!(sight.is_over(DELAY), is_over, "{case}");
        }
    }
}
