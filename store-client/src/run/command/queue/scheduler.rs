//! The three things that are asked of a queue: to take a job, to list its jobs, and to cancel some.

use std::collections::HashMap;
use std::io::{ErrorKind, Read, Seek};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use basemint_config::client::{Resources, TimeLimit};
use rustix::process::{Pid, Signal, kill_process_group};
use serde::{Deserialize, Serialize};

use super::fate::State;
use super::slurm;
use super::ticket::{LOG, SCRIPT, Ticket};
use crate::error::{Error, Result};
use crate::run::command::{shell, step};
use crate::run::environment::{self, Changes};

/// For a command that lists or cancels.
const LONGEST: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Queue {
    Slurm,
    Commands { dir: PathBuf, submit: String, cancel: String, list_jobs: Option<String> },
}

pub struct Request<'a> {
    pub ticket: &'a Ticket,
    pub name: &'a str,
    pub resources: &'a Resources,
    pub tasks: u32,
    /// The project's folder.
    pub dir: &'a Path,
    /// The CI credentials that the job is to inherit.
    pub credentials: &'a Changes,
}

#[derive(Clone)]
pub struct Row {
    pub id: String,
    pub state: State,
}

impl Queue {
    pub fn is_slurm(&self) -> bool {
        *self == Self::Slurm
    }

    pub fn job_called(&self, id: &str) -> String {
        if self.is_slurm() { format!("Slurm job {id}") } else { format!("job {id}") }
    }

    /// Gives the job's id.
    pub fn submit(&self, request: &Request) -> Result<String> {
        let (name, mut command) = match self {
            Self::Slurm => ("sbatch", slurm::submit(request)),
            Self::Commands { submit, .. } => ("submit", own_submit(submit, request)?),
        };
        environment::apply(command.current_dir(request.dir).env("PWD", request.dir), &Default::default());
        environment::change(&mut command, request.credentials);
        let printed = printed_by(name, &mut command, None)?;
        let last = printed.lines().map(str::trim).rfind(|line| !line.is_empty());
        let id = if self.is_slurm() {
            slurm::id_in(&printed)
        } else {
            last.filter(|id| !id.contains(char::is_whitespace))
        };
        id.map(str::to_owned).ok_or_else(|| Error {
            details: step::last_lines(printed.as_bytes()),
            ..Error::new(format!("`{name}` printed no job's id"))
                .hint("its last line must be the id, and nothing else")
        })
    }

    /// The user's jobs, each under its [`key`](Self::key). `None` if the queue has no list.
    pub fn list(&self) -> Result<Option<HashMap<String, Row>>> {
        Ok(match self {
            Self::Slurm => Some(slurm::rows_in(&briefly("squeue", slurm::list())?)),
            Self::Commands { list_jobs: None, .. } => None,
            Self::Commands { dir, list_jobs: Some(script), .. } => {
                let printed = briefly("list_jobs", own(script, dir, &[])?)?;
                let ids = printed.lines().filter_map(|line| line.split_whitespace().next());
                Some(ids.map(|id| (id.into(), Row { id: id.into(), state: State::Live })).collect())
            }
        })
    }

    pub fn key<'a>(&self, name: &'a str, id: Option<&'a str>) -> Option<&'a str> {
        if self.is_slurm() { Some(name) } else { id }
    }

    pub fn cancel(&self, ids: &[&str]) -> Result<()> {
        let Self::Commands { dir, cancel, .. } = self else {
            return briefly("scancel", slurm::cancel(ids)).map(drop);
        };
        let cancel_one = |id: &&str| {
            let mut command = own(cancel, dir, &[])?;
            command.env("BASEMINT_JOB_ID", id);
            briefly("cancel", command).map(drop)
        };
        // One that fails must not spare the others.
        crate::system::parallel::map(4, ids, cancel_one).into_iter().collect()
    }
}

fn own(script: &str, dir: &Path, arguments: &[String]) -> Result<Command> {
    let shell = shell::arguments(script)?;
    let mut command = Command::new(&shell[0]);
    command
        .args(&shell[1..])
        .args(arguments)
        .current_dir(dir)
        .env("PWD", dir)
        .env("BASEMINT_PROJECT_DIR", dir);
    Ok(command)
}

fn own_submit(script: &str, request: &Request) -> Result<Command> {
    let Resources { time, partition, flags, .. } = request.resources;
    let mut command = own(script, request.dir, flags)?;
    command.env("BASEMINT_SCRIPT", &*request.ticket.0.join(SCRIPT));
    command.env("BASEMINT_JOB_LOG", &*request.ticket.0.join(LOG)).env("BASEMINT_JOB_NAME", request.name);
    command.env("BASEMINT_TASKS", request.tasks.to_string());
    command.env("BASEMINT_TIME", time.map(TimeLimit::as_clock).unwrap_or_default());
    command.env("BASEMINT_PARTITION", partition.as_deref().unwrap_or_default());
    Ok(command)
}

fn briefly(name: &str, mut command: Command) -> Result<String> {
    environment::apply(&mut command, &Default::default());
    printed_by(name, &mut command, Some(LONGEST))
}

/// Through files, since a job that is started in the background would hold a pipe open.
fn printed_by(name: &str, command: &mut Command, longest: Option<Duration>) -> Result<String> {
    let (printed, errors) = (tempfile::tempfile()?, tempfile::tempfile()?);
    // In a group of its own, so that Ctrl-C cannot come between a job and our knowing of it.
    command.stdin(Stdio::null()).stdout(printed.try_clone()?).stderr(errors.try_clone()?).process_group(0);
    let mut child = command.spawn().map_err(|error| match error.kind() {
        ErrorKind::NotFound => Error::new(format!("there is no `{name}` on the PATH"))
            .hint("to execute on this machine, pass `--scheduler local`, or set BASEMINT_SCHEDULER=local"),
        _ => Error::new(format!("cannot start `{name}`: {error}")),
    })?;
    let start = Instant::now();
    let status = loop {
        match child.try_wait()? {
            Some(status) => break status,
            None if longest.is_some_and(|longest| start.elapsed() > longest) => {
                let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
                child.wait()?;
                return Err(Error::new(format!("`{name}` gave no answer in {LONGEST:?}")));
            }
            None => std::thread::sleep(
                (start.elapsed() / 8).clamp(Duration::from_millis(2), Duration::from_millis(200)),
            ),
        }
    };
    let content = |mut file: std::fs::File| {
        let mut bytes = Vec::new();
        file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map(|_| bytes)
    };
    if !status.success() {
        let details = step::last_lines(&[content(printed)?, content(errors)?].concat());
        return Err(Error { details, ..Error::new(format!("`{name}` failed ({status})")) });
    }
    Ok(String::from_utf8_lossy(&content(printed)?).into_owned())
}
