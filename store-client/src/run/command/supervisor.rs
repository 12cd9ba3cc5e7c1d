//! The small process between basemint and a command. It answers for all that the command starts.
//!
//! It outlives a killed basemint, to end the command. It also measures it: the kernel counts a parent's peak
//! memory as its child's too, and basemint's can be large after a comparison.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::io::{Errno, FdFlags};
use rustix::process::{Pid, WaitOptions, WaitStatus};
use serde::{Deserialize, Serialize};

use crate::interrupt;
use crate::owned;
use crate::process_tree::{self, Tree};

/// The first argument of the supervisor.
const FLAG: &str = "--supervise-command";
/// How long a command's processes may go on once its last step has ended.
pub const PATIENCE: Duration = Duration::from_secs(5);
/// The statuses of a process that was asked to stop: SIGHUP, SIGINT, SIGPIPE and SIGTERM.
const DISMISSED: [i32; 4] = [129, 130, 141, 143];

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Usage {
    pub seconds: f64,
    pub peak_mb: f64,
}

/// Statuses are as a shell gives them.
#[derive(Serialize, Deserialize)]
pub enum Ending {
    Succeeded(Usage),
    Failed(i32),
    FailedInBackground(i32),
    /// The names of the processes that had to be ended.
    LeftRunning(Vec<String>),
}

/// Runs `shell`, and writes its [`Ending`] to `report`, which stays locked while any of its processes lives.
/// The command ends when this process's stdin does.
pub fn command(shell: &[String], report: &Path) -> io::Result<Command> {
    // On Linux this name still works after the program's file was replaced.
    let own = Path::new("/proc/self/exe");
    let mut command = Command::new(if own.exists() { own.to_owned() } else { std::env::current_exe()? });
    command.arg(FLAG).arg(report).args(shell).process_group(0);
    Ok(command)
}

pub fn read(report: &Path) -> io::Result<Ending> {
    Ok(serde_json::from_slice(&fs_err::read(report)?)?)
}

/// Whether a process of the command that has this report still lives, on any machine.
pub fn is_held(report: &Path) -> bool {
    let is_locked = |file: std::fs::File| matches!(file.try_lock(), Err(std::fs::TryLockError::WouldBlock));
    std::fs::File::options().write(true).open(report).is_ok_and(is_locked)
}

/// Does the supervisor's job, if this process is one.
pub fn serve() -> Option<io::Result<()>> {
    match &Vec::from_iter(std::env::args_os())[..] {
        [_, flag, report, shell, args @ ..] if flag == FLAG => Some(supervise(report.as_ref(), shell, args)),
        _ => None,
    }
}

fn supervise(path: &Path, shell: &OsString, args: &[OsString]) -> io::Result<()> {
    let report = fs_err::File::create_new(path)?.into_file();
    // Some cluster file systems have no locks. The command inherits this one, through a descriptor that
    // cannot write, and that is above those which a script uses.
    let lock = std::fs::File::open(path)?;
    let _ = lock.try_lock_shared();
    let inherited = rustix::io::fcntl_dupfd_cloexec(&lock, 100)?;
    rustix::io::fcntl_setfd(&inherited, FdFlags::empty())?;
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    interrupt::install(owned::discard_partial)?;

    let start = Instant::now();
    let (shell, tree) = {
        let mut trees = interrupt::running_trees();
        let child = Command::new(shell).args(args).stdin(Stdio::null()).process_group(0).spawn()?;
        let (id, mark) = (Pid::from_child(&child), std::env::var(process_tree::MARK).unwrap_or_default());
        trees.push(Tree { group: Some(id), mark });
        (id, trees[0].clone())
    };
    std::thread::spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        process_tree::end(&interrupt::running_trees());
        std::process::exit(1);
    });
    let ending = follow(shell, &tree, start)?;
    // Waits for an ending that a signal has begun, and keeps one from beginning.
    let trees = interrupt::running_trees();
    if !matches!(ending, Ending::Succeeded(_)) {
        process_tree::end(&trees);
    }
    Ok(serde_json::to_writer(report, &ending)?)
}

/// Waits for the shell, and then for the orphans, which become this process's children.
fn follow(shell: Pid, tree: &Tree, start: Instant) -> io::Result<Ending> {
    let (mut deadline, mut failure) = (None::<Instant>, None);
    loop {
        let options = if deadline.is_some() { WaitOptions::NOHANG } else { WaitOptions::empty() };
        match rustix::process::wait(options).map(|ended| ended.map(|(id, status)| (id, as_in_shell(status))))
        {
            Ok(Some((id, 0))) if id == shell => deadline = Some(Instant::now() + PATIENCE),
            Ok(Some((id, status))) if id == shell => return Ok(Ending::Failed(status)),
            Ok(Some((_, status))) if status == 0 || DISMISSED.contains(&status) => {}
            Ok(Some((_, status))) => failure = Some(status),
            Ok(None) | Err(Errno::CHILD) if let Some(status) = failure => {
                return Ok(Ending::FailedInBackground(status));
            }
            Err(Errno::CHILD) if !tree.group_lives() => {
                let seconds = start.elapsed().as_millis().max(1) as f64 / 1e3;
                return Ok(Ending::Succeeded(Usage {
                    seconds,
                    peak_mb: peak_bytes().div_ceil(100_000) as f64 / 10.0,
                }));
            }
            Ok(None) | Err(Errno::CHILD) if deadline.is_some_and(|deadline| Instant::now() > deadline) => {
                return Ok(Ending::LeftRunning(Vec::from_iter(tree.names())));
            }
            Ok(None) | Err(Errno::CHILD) => {
                deadline.get_or_insert(Instant::now() + PATIENCE);
                std::thread::sleep(Duration::from_millis(5));
            }
            Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
    }
}

fn as_in_shell(status: WaitStatus) -> i32 {
    status.exit_status().unwrap_or_else(|| 128 + status.terminating_signal().unwrap_or_default())
}

/// Of the largest process that has ended.
#[allow(unsafe_code)]
fn peak_bytes() -> u64 {
    // SAFETY: all zeroes is a valid `rusage`, which the call only fills in.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    usage.ru_maxrss as u64 * if cfg!(target_os = "macos") { 1 } else { 1024 }
}
