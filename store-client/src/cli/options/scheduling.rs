//! The options that say where executions run.

use std::num::NonZeroUsize;
use std::time::Duration;

use basemint_config::client::Scheduler;

use crate::run::command::queue::Queueing;

#[derive(clap::Args)]
pub struct Scheduling {
    /// Where `execute` runs: local, slurm or commands [default: each case's `scheduler`]
    #[arg(long, value_name = "NAME", env = "BASEMINT_SCHEDULER", hide_env_values = true, value_parser = scheduler)]
    scheduler: Option<Choice>,
    /// How many jobs may be in a scheduler's queue at once, up to 2000
    #[arg(long, value_name = "N", env = "BASEMINT_MAX_QUEUED", hide_env_values = true, default_value = "200",
        value_parser = clap::value_parser!(u16).range(1..=2000))]
    max_queued: u16,
    /// How late a file that one machine wrote may show on another
    #[arg(long, value_name = "TIME", env = "BASEMINT_FILE_DELAY", hide_env_values = true, default_value = "60s", value_parser = delay)]
    file_delay: Duration,
}

/// An empty variable chooses none.
#[derive(Clone, Copy)]
struct Choice(Option<Scheduler>);

fn scheduler(typed: &str) -> Result<Choice, String> {
    Some(typed.trim()).filter(|name| !name.is_empty()).map(str::parse).transpose().map(Choice)
}

fn delay(typed: &str) -> Result<Duration, &'static str> {
    let delay = typed.parse().map(Duration::from_secs).ok().or(humantime::parse_duration(typed).ok());
    delay
        .filter(|delay| (1..=3600).contains(&delay.as_secs()))
        .ok_or("it takes from 1s to 1h, as in 90s or 5m")
}

impl Scheduling {
    pub fn queueing(&self) -> Queueing {
        Queueing {
            scheduler: self.scheduler.and_then(|choice| choice.0),
            most: NonZeroUsize::new(self.max_queued.into()).unwrap_or(NonZeroUsize::MIN),
            delay: self.file_delay,
        }
    }
}
