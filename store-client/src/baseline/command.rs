//! Runs a suite's `execute` and `extract`.

use std::io::{Read, Seek, SeekFrom};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use rustix::process::Pid;

use super::meter::{self, Usage};
use crate::error::{Error, Result};
use crate::files::{self, shown};
use crate::interrupt;
use crate::process_tree::{self, Tree};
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
    /// Its working directory.
    pub dir: &'a Path,
    pub slot: &'a Path,
    /// Where its output is appended. With none, it goes to our stderr.
    pub log: Option<&'a Path>,
    /// An unused path, for its measurements.
    pub scratch: &'a Path,
}

fn prepare(command: &mut Command, case: &Case, dir: &Path) {
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_secret)) {
        command.env_remove(name);
    }
    command
        .current_dir(dir)
        .env("PWD", dir)
        .env("BASEMINT_PROJECT_DIR", &case.project.dir)
        .stdin(Stdio::null());
}

/// What a short command of `case`'s suite prints. `name` is its setting.
pub fn ask(case: &Case, name: &str, script: &str) -> Result<String> {
    let mut command = Command::new("sh");
    prepare(command.arg("-c").arg(script).envs(&case.suite.env), case, &case.project.dir);
    let output = command.output()?;
    if !output.status.success() {
        let details =
            String::from_utf8_lossy(&output.stderr).lines().take(TAIL_LINES).map(str::to_owned).collect();
        return Err(Error { details, ..Error::new(format!("`{name}` failed ({})", output.status)) });
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

pub fn run(case: &Case, step: &Step) -> Result<Usage> {
    files::remove(step.scratch)?;
    let mut command = meter::command(step.script, step.scratch)?;
    prepare(&mut command, case, step.dir);
    command.envs(&case.env).env("BASEMINT_CASE", &case.id).process_group(0);
    command.env("BASEMINT_CASE_DIR", &case.home).env("BASEMINT_OUTPUT_DIR", step.slot);
    match step.log {
        Some(log) => {
            files::refuse_symlink(log)?;
            let log = fs_err::OpenOptions::new().create(true).append(true).open(log)?.into_file();
            command.stdout(log.try_clone()?).stderr(log)
        }
        None => command.stdout(std::io::stderr()),
    };
    let outcome = match supervise(&mut command, case.timeout) {
        Ok(Some(status)) if status.success() => return Ok(meter::read(step.scratch)?),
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
    let mark = format!("{:016x}", fastrand::u64(..));
    let (mut child, tree) = {
        // Held across the spawn, so that a signal cannot miss the new command.
        let mut trees = interrupt::running_trees();
        let child = command.env(process_tree::MARK, &mark).spawn()?;
        let tree = Tree { group: Pid::from_child(&child), mark };
        trees.push(tree.clone());
        (child, tree)
    };
    let status = wait(&mut child, &tree, timeout);
    interrupt::running_trees().retain(|running| *running != tree);
    status
}

fn wait(child: &mut Child, tree: &Tree, timeout: Option<Duration>) -> std::io::Result<Option<ExitStatus>> {
    let Some(timeout) = timeout else { return child.wait().map(Some) };
    let (finished, watch) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        let watchdog = scope.spawn(move || {
            let late = watch.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout);
            if late {
                process_tree::end(std::slice::from_ref(tree));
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
