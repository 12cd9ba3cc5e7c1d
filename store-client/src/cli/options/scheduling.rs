//! The options that say where executions run.

use std::num::NonZeroUsize;
use std::time::Duration;

use basemint_config::client::Scheduler;

use crate::cli::help;
use crate::run::command::queue::Queueing;

#[derive(clap::Args)]
pub struct Scheduling {
    /// Override `scheduler` with local, slurm or commands
    #[arg(long, value_name = "NAME", env = "BASEMINT_SCHEDULER", hide_env_values = true, value_parser = scheduler)]
    #[arg(help_heading = help::QUEUE)]
    scheduler: Option<Choice>,
    /// Queue at most N jobs at once
    ///
    /// Jobs that wait and jobs that run both count, and N may be up to 2000. At the site's own limit on submissions,
    /// basemint waits for a job to end.
    #[arg(long, value_name = "N", env = "BASEMINT_MAX_QUEUED", hide_env_values = true, default_value = "200",
        value_parser = clap::value_parser!(u16).range(1..=2000))]
    #[arg(help_heading = help::QUEUE)]
    max_queued: u16,
    /// Wait this long for a job's files to show on a shared file system
    #[arg(long, value_name = "TIME", env = "BASEMINT_FILE_DELAY", hide_env_values = true, default_value = "60s", value_parser = delay)]
    #[arg(help_heading = help::QUEUE)]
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
