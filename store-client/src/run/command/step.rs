//! Runs a suite's `execute` and `extract`.

use std::io::{Read, Seek, SeekFrom};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use rustix::process::Pid;

use super::shell;
use super::supervisor::{self, Ending, PATIENCE, Usage};
use crate::ci::Job;
use crate::error::{Error, Result};
use crate::files::{self, shown};
use crate::interrupt;
use crate::owned::Owned;
use crate::process_tree::{self, Tree};
use crate::project::Case;
use crate::run::environment;
use crate::run::secrets::Secrets;

const OUTPUT_DIR: &str = "BASEMINT_OUTPUT_DIR";
/// In a slot's work folder: the supervisor's report.
const REPORT: &str = "command";
/// The status of a step whose reader has gone.
const BROKEN_PIPE: i32 = 141;
const TAIL_LINES: usize = 20;
const TAIL_BYTES: u64 = 8192;

pub struct Step<'a> {
    /// `execute` or `extract`.
    pub name: &'a str,
    pub script: &'a str,
    /// Its working directory.
    pub dir: &'a Path,
    pub slot: &'a Path,
    /// The slot's work folder.
    pub work: &'a Owned,
    /// Where its output is appended. With none, it goes to our stderr.
    pub log: Option<&'a Path>,
    /// A file that gets its standard output, in place of the log.
    pub stdout: Option<&'a Path>,
    /// Its number in an ensemble.
    pub member: Option<u64>,
}

fn place(command: &mut Command, case: &Case, dir: &Path) {
    command.current_dir(dir).env("PWD", dir).env("BASEMINT_PROJECT_DIR", &case.project.dir);
}

/// What a short command of `case`'s suite prints. `name` is its setting.
pub fn ask(case: &Case, name: &str, script: &str) -> Result<String> {
    let shell = shell::arguments(script)?;
    let mut command = Command::new(&shell[0]);
    let env = case.suite.env.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
    environment::apply(command.args(&shell[1..]).stdin(Stdio::null()), &env);
    place(&mut command, case, &case.project.dir);
    let output = command.output()?;
    // `cc --version | head -1` has its answer, however the first step fares afterwards.
    let was_cut_short = output.status.code() == Some(BROKEN_PIPE) && !output.stdout.is_empty();
    if !output.status.success() && !was_cut_short {
        let details = last_lines(&output.stderr);
        return Err(Error { details, ..Error::new(format!("`{name}` failed ({})", output.status)) });
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

pub fn run(case: &Case, step: &Step) -> Result<Usage> {
    let report = step.work.join(REPORT);
    report.remove()?;
    let mut command = supervisor::command(&shell::arguments(step.script)?, &report)?;
    environment::apply(&mut command, &case.env);
    place(&mut command, case, step.dir);
    command.env("BASEMINT_CASE", &case.id).env("BASEMINT_CASE_DIR", &case.home).env(OUTPUT_DIR, step.slot);
    command.env_remove("BASEMINT_INPUT").envs(case.deck_in(step.dir).map(|deck| ("BASEMINT_INPUT", deck)));
    command.envs(step.member.map(|number| ("BASEMINT_MEMBER", number.to_string())));
    match step.log {
        Some(log) => {
            files::refuse_symlink(log)?;
            let log = fs_err::OpenOptions::new().create(true).append(true).open(log)?.into_file();
            command.stdout(log.try_clone()?).stderr(log)
        }
        None => command.stdout(std::io::stderr()),
    };
    if let Some(path) = step.stdout {
        command.stdout(files::create_new(path)?.into_file());
    }
    let ending =
        echoing(step.stdout.filter(|_| step.log.is_none()), || start_and_wait(&mut command, case.timeout));
    let (outcome, remedy) = match ending {
        Ok(Some(status)) if status.success() => match supervisor::read(&report)? {
            Ending::Succeeded(usage) => return Ok(usage),
            Ending::Failed(BROKEN_PIPE) => (
                format!("failed (exit status: {BROKEN_PIPE}), as a step wrote to a pipe that nothing read"),
                "if that is intended, write the step as `{ STEP || true; }`; ",
            ),
            Ending::Failed(status) => (format!("failed (exit status: {status})"), ""),
            Ending::FailedInBackground(status) => {
                (format!("failed in the background (exit status: {status})"), "")
            }
            Ending::LeftRunning(names) => (
                format!(
                    "left processes running for over {PATIENCE:?}, which were ended: {}",
                    names.join(", ")
                ),
                "end the command with `wait`, and start any server before basemint; ",
            ),
        },
        Ok(Some(status)) => (format!("failed ({status})"), ""),
        Ok(None) => (format!("timed out after {:?}", case.timeout.unwrap_or_default()), ""),
        Err(error) => return Err(Error::new(format!("cannot start `{}`: {error}", step.name))),
    };
    let (details, place) = match step.log {
        Some(log) if Job::current().in_ci => (tail(log)?, format!("printed by {}", case.command("run -v"))),
        Some(log) => (tail(log)?, format!("in {}", shown(log))),
        None => (Vec::new(), "above".into()),
    };
    let printed = step.stdout.filter(|_| step.log.is_some()).map(tail).transpose()?.unwrap_or_default();
    let details = [printed, details].concat();
    let place = match step
        .stdout
        .and(case.suite.stdout.as_ref())
        .filter(|_| step.log.is_some() && !Job::current().in_ci)
    {
        Some(name) => format!("{place} and {}", shown(&step.slot.join(name))),
        None => place,
    };
    let error = Error::failed(format!("`{}` {outcome}", step.name));
    Err(Error { details, ..error }.hint(format!("{remedy}its whole output is {place}")))
}

/// Shows what is added to `file` for as long as `work` goes on. A pipe could be held open by a stray process.
fn echoing<T>(file: Option<&Path>, work: impl FnOnce() -> std::io::Result<T>) -> std::io::Result<T> {
    let Some(mut file) = file.map(fs_err::File::open).transpose()? else { return work() };
    let (finished, watch) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let mut goes_on = true;
            while goes_on {
                goes_on = watch.recv_timeout(Duration::from_millis(50)) == Err(RecvTimeoutError::Timeout);
                let _ = std::io::copy(&mut file, &mut std::io::stderr());
            }
        });
        let result = work();
        drop(finished);
        result
    })
}

/// Ends what a killed basemint and its killed supervisor left running in a slot. It takes the case's lock.
pub fn end_survivors(slot: &Path, work: &Path) -> Result<()> {
    process_tree::end(&Tree::started_with(OUTPUT_DIR, slot.as_os_str().as_bytes()));
    let report = work.join(REPORT);
    if supervisor::is_held(&report) {
        return Err(Error::new(format!("a process of an earlier run may still write into {}", shown(slot)))
            .hint(format!("end it, or choose another --label; `fuser {}` names it", shown(&report))));
    }
    Ok(())
}

/// The supervisor's status, or `None` if it ran out of time.
fn start_and_wait(command: &mut Command, timeout: Option<Duration>) -> std::io::Result<Option<ExitStatus>> {
    let mark = format!("{:016x}", fastrand::u64(..));
    // However this process dies, the pipe closes, which tells the supervisor.
    let (stdin, _lifeline) = std::io::pipe()?;
    let (mut child, tree) = {
        // Held across the spawn, so that a signal cannot miss the new command.
        let mut trees = interrupt::running_trees();
        let child = command.env(process_tree::MARK, &mark).stdin(stdin).spawn()?;
        let tree = Tree { group: Some(Pid::from_child(&child)), mark };
        trees.push(tree.clone());
        (child, tree)
    };
    let status = wait(&mut child, &tree, timeout);
    if matches!(status, Ok(Some(status)) if !status.success()) {
        process_tree::end(std::slice::from_ref(&tree));
    }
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
    Ok(last_lines(&bytes))
}

/// They reach CI logs and reports, so no secret stays in them.
pub(super) fn last_lines(printed: &[u8]) -> Vec<String> {
    let text = Secrets::of_environment([]).masked(&String::from_utf8_lossy(printed));
    let lines: Vec<_> = text.lines().map(str::to_owned).collect();
    lines[lines.len().saturating_sub(TAIL_LINES)..].to_vec()
}
