//! Runs a suite's `execute` and `extract`.

use std::io::{Read, Seek, SeekFrom};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use rustix::process::Pid;

use crate::error::{Error, Result};
use crate::files::{self, shown};
use crate::interrupt;
use crate::project::Case;

const TAIL_LINES: usize = 20;
const TAIL_BYTES: u64 = 8192;

/// Whether an environment variable holds a credential, which commands and outputs must never see.
pub fn is_secret(name: &str) -> bool {
    const NAMES: [&str; 5] = [
        "BASEMINT_TOKEN",
        "BASEMINT_OIDC_TOKEN",
        "AWS_ACCESS_KEY_ID",
        "AWS_SECRET_ACCESS_KEY",
        "AWS_SESSION_TOKEN",
    ];
    NAMES.contains(&name) || name.starts_with("ACTIONS_ID_TOKEN_")
}

pub struct Step<'a> {
    /// `execute` or `extract`.
    pub name: &'a str,
    pub script: &'a str,
    pub slot: &'a Path,
    /// Where its output is appended. With none, it goes to our stderr.
    pub log: Option<&'a Path>,
}

pub fn run(case: &Case, step: &Step) -> Result<()> {
    let mut command = Command::new("sh");
    command.arg("-c").arg(step.script).current_dir(&case.project.dir).process_group(0).stdin(Stdio::null());
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_secret)) {
        command.env_remove(name);
    }
    command.envs(&case.env).env("PWD", &case.project.dir).env("BASEMINT_CASE", &case.id);
    command.env("BASEMINT_CASE_DIR", &case.dir).env("BASEMINT_OUTPUT_DIR", step.slot);
    match step.log {
        Some(log) => {
            files::refuse_symlink(log)?;
            let log = fs_err::OpenOptions::new().create(true).append(true).open(log)?.into_file();
            command.stdout(log.try_clone()?).stderr(log)
        }
        None => command.stdout(std::io::stderr()),
    };
    let outcome = match supervise(&mut command, case.timeout) {
        Ok(Some(status)) if status.success() => return Ok(()),
        Ok(Some(status)) => format!("failed ({status})"),
        Ok(None) => format!("timed out after {:?}", case.timeout.unwrap_or_default()),
        Err(error) => return Err(Error::new(format!("cannot start `{}`: {error}", step.name))),
    };
    let error = Error::failed(format!("`{}` {outcome}", step.name));
    Err(match step.log {
        Some(log) => {
            Error { details: tail(log)?, ..error }.hint(format!("its whole output is in {}", shown(log)))
        }
        None => error,
    })
}

/// The command's status, or `None` if it ran out of time.
fn supervise(command: &mut Command, timeout: Option<Duration>) -> std::io::Result<Option<ExitStatus>> {
    let mut child = {
        // Held across the spawn, so that a signal cannot miss the new group.
        let mut groups = interrupt::running_groups();
        let child = command.spawn()?;
        groups.push(Pid::from_child(&child));
        child
    };
    let group = Pid::from_child(&child);
    let status = wait(&mut child, group, timeout);
    interrupt::running_groups().retain(|running| *running != group);
    status
}

fn wait(child: &mut Child, group: Pid, timeout: Option<Duration>) -> std::io::Result<Option<ExitStatus>> {
    let Some(timeout) = timeout else { return child.wait().map(Some) };
    let (finished, watch) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        let watchdog = scope.spawn(move || {
            let late = watch.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout);
            if late {
                interrupt::end_groups(&[group]);
            }
            late
        });
        let status = child.wait()?;
        drop(finished);
        Ok(matches!(watchdog.join(), Ok(false)).then_some(status))
    })
}

fn tail(log: &Path) -> std::io::Result<Vec<String>> {
    let mut file = fs_err::File::open(log)?;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
    let mut bytes = Vec::new();
    file.take(TAIL_BYTES).read_to_end(&mut bytes)?;
    let lines: Vec<_> = String::from_utf8_lossy(&bytes).lines().map(str::to_owned).collect();
    Ok(lines[lines.len().saturating_sub(TAIL_LINES)..].to_vec())
}
