//! Runs a suite's `execute` and `extract`, here or as a job, and words how they ended.

use std::collections::HashSet;
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use serde::Serialize;

use super::order::{Ending, Order, Usage};
use super::queue::{Fate, Job, Route};
use super::supervisor::{self, PATIENCE};
use super::{local, shell};
use crate::error::{Error, Result};
use crate::project::Case;
use crate::run::environment::{self, Changes};
use crate::run::secrets::Secrets;
use crate::system::ci;
use crate::system::files::{self, shown};
use crate::system::owned::Owned;
use crate::system::process_tree::{self, Tree};
use crate::system::turns::aside;
use crate::terminal::Printer;

const OUTPUT_DIR: &str = "BASEMINT_OUTPUT_DIR";
/// In a slot's work folder: the file that a command's processes hold a lock on.
const LOCK: &str = "command";
/// The status of a step whose reader has gone.
const BROKEN_PIPE: i32 = 141;
const TAIL_LINES: usize = 20;
const TAIL_BYTES: u64 = 8192;

pub struct Step<'a> {
    pub case: &'a Case<'a>,
    /// `execute` or `extract`.
    pub name: &'a str,
    pub script: &'a str,
    /// Its working directory.
    pub dir: &'a Path,
    pub slot: &'a Path,
    /// The slot's work folder.
    pub work: &'a Owned,
    /// Where its output is appended.
    pub log: &'a Path,
    /// Its output goes to our stderr, as it comes.
    pub is_shown: bool,
    /// A file that gets its standard output, in place of the log.
    pub stdout: Option<&'a Path>,
    /// Its number in an ensemble.
    pub member: Option<u64>,
}

/// What a short command of `case`'s suite prints. `name` is its setting.
pub fn ask(case: &Case, name: &str, script: &str) -> Result<String> {
    let shell = shell::arguments(script)?;
    let mut command = Command::new(&shell[0]);
    let env = case.suite.env.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
    environment::apply(command.args(&shell[1..]).stdin(Stdio::null()), &env);
    let dir = &case.project.dir;
    command.current_dir(dir).env("PWD", dir).env("BASEMINT_PROJECT_DIR", dir);
    let output = command.output()?;
    // `cc --version | head -1` has its answer, however the first step fares afterwards.
    let was_cut_short = output.status.code() == Some(BROKEN_PIPE) && !output.stdout.is_empty();
    if !output.status.success() && !was_cut_short {
        let details = last_lines(&output.stderr);
        return Err(Error { details, ..Error::new(format!("`{name}` failed ({})", output.status)) });
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

impl Step<'_> {
    /// On this machine.
    pub fn run(&self) -> Result<Usage> {
        let (mut order, credentials) = self.order((!self.is_shown).then_some(self.log))?;
        // A pipe keeps nothing.
        order.env.extend(credentials);
        let ending = echoing(self.stdout.filter(|_| self.is_shown), || local::run(&order));
        self.judge(ending.unwrap_or_else(|error| Ending::NotStarted(error.to_string())), None)
    }

    /// `run` is kept for whoever picks the job up.
    pub fn submit(&self, route: &Route, run: &impl Serialize) -> Result<Job> {
        let (mut order, credentials) = self.order(Some(self.log))?;
        order.credentials.extend(credentials.keys().cloned());
        fs_err::File::options().create(true).append(true).open(self.log)?;
        let working_copy = Some(self.dir).filter(|dir| *dir != self.case.project.dir);
        let roots = [self.slot].into_iter().chain(working_copy).chain(self.stdout).map(Path::to_owned);
        aside(|| Job::submit(self.case, route, (order, &credentials), roots.collect(), run))
    }

    /// `None` if the scheduler wanted to run it again, which takes an empty slot.
    pub fn wait(&self, job: &mut Job, printer: &Printer) -> Result<Option<Usage>> {
        let shown = [self.log].into_iter().chain(self.stdout).filter(|_| self.is_shown);
        match aside(|| echoing(shown, || job.wait(printer, self.log)))? {
            Fate::Requeued => Ok(None),
            Fate::Ended(ending) => self.judge(ending, Some(&job.title())).map(Some),
        }
    }

    /// Makes the files that the order names. With it come the CI credentials that `env` asks for.
    fn order(&self, log: Option<&Path>) -> Result<(Order, Changes)> {
        let (case, lock) = (self.case, self.work.join(LOCK));
        fs_err::File::create_new(&*lock)
            .or_else(|_| lock.remove().and_then(|()| fs_err::File::create_new(&*lock)))?;
        log.map(files::refuse_symlink).transpose()?;
        self.stdout.map(files::create_new).transpose()?;
        let (mut env, credentials) = environment::split(&case.env);
        let text = |path: &Path| Some(path.to_string_lossy().into_owned());
        let own = [
            ("PWD", text(self.dir)),
            ("BASEMINT_PROJECT_DIR", text(&case.project.dir)),
            ("BASEMINT_CASE", Some(case.id.clone())),
            ("BASEMINT_CASE_DIR", text(&case.home)),
            ("BASEMINT_INPUT", case.deck_in(self.dir).as_deref().and_then(text)),
            ("BASEMINT_TASKS", Some(case.tasks()?.to_string())),
            (OUTPUT_DIR, text(self.slot)),
        ];
        let member = self.member.map(|number| ("BASEMINT_MEMBER", Some(number.to_string())));
        env.extend(own.into_iter().chain(member).map(|(name, value)| (name.to_owned(), value)));
        let order = Order {
            shell: shell::arguments(self.script)?,
            dir: self.dir.to_owned(),
            env,
            credentials: Default::default(),
            log: log.map(Path::to_owned),
            stdout: self.stdout.map(Path::to_owned),
            lock: lock.to_path_buf(),
            timeout: case.timeout,
        };
        Ok((order, credentials))
    }

    fn judge(&self, ending: Ending, job: Option<&str>) -> Result<Usage> {
        let subject = format!("`{}`{}", self.name, job.map(|job| format!(", as {job},")).unwrap_or_default());
        let (outcome, remedy) = match ending {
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
            Ending::Orphaned => (
                "left processes running, and this system does not tell whether they succeed".into(),
                "end the command with `wait`, and start any server before basemint; ",
            ),
            Ending::TimedOut => (format!("timed out after {:?}", self.case.timeout.unwrap_or_default()), ""),
            Ending::Killed(how) => (how, ""),
            Ending::NotStarted(cause) => {
                let error = Error::new(format!("cannot start {}: {cause}", subject.trim_end_matches(',')));
                return Err(Error {
                    details: job.map(|_| tail(self.log)).transpose()?.unwrap_or_default(),
                    ..error
                });
            }
        };
        let files = self.stdout.into_iter().chain([self.log]).filter(|_| !self.is_shown);
        let details = files.map(tail).collect::<std::io::Result<Vec<_>>>()?.concat();
        let place = match self.stdout.and(self.case.suite.stdout.as_ref()) {
            _ if self.is_shown => "above".into(),
            _ if ci::Job::current().in_ci => format!("printed by {}", self.case.command("run -v")),
            Some(name) => format!("in {} and {}", shown(self.log), shown(&self.slot.join(name))),
            None => format!("in {}", shown(self.log)),
        };
        let error = Error::failed(format!("{subject} {outcome}"));
        Err(Error { details, ..error }.hint(format!("{remedy}its whole output is {place}")))
    }
}

/// Shows what is added to `files` for as long as `work` goes on. A pipe could be held open by a stray process.
fn echoing<'a, T, E: From<std::io::Error>>(
    files: impl IntoIterator<Item = &'a Path>,
    work: impl FnOnce() -> Result<T, E>,
) -> Result<T, E> {
    let mut files = files.into_iter().map(fs_err::File::open).collect::<Result<Vec<_>, _>>()?;
    if files.is_empty() {
        return work();
    }
    let (finished, watch) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let mut goes_on = true;
            while goes_on {
                goes_on = watch.recv_timeout(Duration::from_millis(50)) == Err(RecvTimeoutError::Timeout);
                files.iter_mut().for_each(|file| drop(std::io::copy(file, &mut std::io::stderr())));
            }
        });
        let result = work();
        drop(finished);
        result
    })
}

/// Whether a command was running for `slot` when this process first asked. Looking takes as long as a small case.
pub fn was_in_use(slot: &Path) -> bool {
    static SLOTS: LazyLock<HashSet<Vec<u8>>> = LazyLock::new(|| process_tree::values_of(OUTPUT_DIR));
    SLOTS.contains(slot.as_os_str().as_bytes())
}

/// Ends what a killed basemint and its killed supervisor left running in a slot. It takes the case's lock.
pub fn end_survivors(slot: &Path, work: &Path) -> Result<()> {
    process_tree::end(&Tree::started_with(OUTPUT_DIR, slot.as_os_str().as_bytes()));
    let lock = work.join(LOCK);
    if supervisor::is_held(&lock) {
        return Err(Error::new(format!("a process of an earlier run may still write into {}", shown(slot)))
            .hint(format!("end it, or choose another --label; `fuser {}` names it", shown(&lock))));
    }
    Ok(())
}

fn tail(log: &Path) -> std::io::Result<Vec<String>> {
    let Some(mut file) = files::if_exists(fs_err::File::open(log))? else { return Ok(Vec::new()) };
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
