//! The small process between basemint and a command. It answers for all that the command starts.
//!
//! It outlives a killed basemint, to end the command. It also measures it: the kernel counts a parent's peak
//! memory as its child's too, and basemint's can be large after a comparison.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use rustix::io::{Errno, FdFlags};
use rustix::process::Pid;

use super::order::{Ending, Order, Usage};
use crate::run::environment;
use crate::system::interrupt;
use crate::system::os;
use crate::system::owned;
use crate::system::process_tree::{self, Tree};

/// How long a command's processes may go on once its last step has ended.
pub const PATIENCE: Duration = Duration::from_secs(5);
/// The statuses of a process that was asked to stop: SIGHUP, SIGINT, SIGPIPE and SIGTERM.
const DISMISSED: [i32; 4] = [129, 130, 141, 143];

/// Whether a process of the command that has this lock still lives, on any machine.
pub fn is_held(lock: &Path) -> bool {
    let is_locked = |file: std::fs::File| matches!(file.try_lock(), Err(std::fs::TryLockError::WouldBlock));
    std::fs::File::options().write(true).open(lock).is_ok_and(is_locked)
}

/// Makes this process a supervisor, which runs one command at a time.
pub fn take_office() -> io::Result<()> {
    os::adopt_orphans()?;
    interrupt::install(owned::discard_partial)
}

/// Returns once none of the command's processes is left.
pub fn run(order: &Order) -> Ending {
    supervise(order).unwrap_or_else(|error| Ending::NotStarted(error.to_string()))
}

fn supervise(order: &Order) -> io::Result<Ending> {
    let (mut command, lock) = (command_of(order)?, inherited_lock(&order.lock)?);
    let start = Instant::now();
    let (shell, tree) = {
        // Held across the spawn, so that a signal cannot miss the new command.
        let mut trees = interrupt::running_trees();
        let shell = Pid::from_child(&command.spawn()?);
        let tree = Tree { group: Some(shell), mark: std::env::var(process_tree::MARK).unwrap_or_default() };
        trees.push(tree.clone());
        (shell, tree)
    };
    drop((command, lock));
    let ending = within(order.timeout, &tree, || follow(shell, &tree, &order.lock, start));
    // Waits for an ending that a signal has begun, and keeps one from beginning.
    let mut trees = interrupt::running_trees();
    if !matches!(ending, Ok(Ending::Succeeded(_))) {
        process_tree::end(&trees);
    }
    trees.clear();
    ending
}

fn command_of(order: &Order) -> io::Result<Command> {
    let (program, arguments) = order.shell.split_first().ok_or(io::ErrorKind::InvalidInput)?;
    let mut command = Command::new(program);
    command.args(arguments).current_dir(&order.dir).stdin(Stdio::null()).process_group(0);
    // A queue may start its jobs through the user's profile, which may export a credential.
    for name in environment::withheld().filter(|name| !order.credentials.contains(*name)) {
        command.env_remove(name);
    }
    environment::change(&mut command, &order.env);
    let append = |path: &Path| fs_err::File::options().create(true).append(true).open(path);
    let log: OwnedFd = match &order.log {
        Some(log) => append(log)?.into_file().into(),
        None => io::stderr().as_fd().try_clone_to_owned()?,
    };
    match &order.stdout {
        Some(path) => command.stdout(append(path)?.into_file()),
        None => command.stdout(log.try_clone()?),
    };
    command.stderr(log);
    Ok(command)
}

/// The command inherits it through a descriptor that cannot write, and that is above those which a script uses.
fn inherited_lock(path: &Path) -> io::Result<OwnedFd> {
    let lock = fs_err::File::open(path)?.into_file();
    // Some cluster file systems have no locks.
    let _ = lock.try_lock_shared();
    let inherited = rustix::io::fcntl_dupfd_cloexec(&lock, 100)?;
    rustix::io::fcntl_setfd(&inherited, FdFlags::empty())?;
    Ok(inherited)
}

fn within(
    timeout: Option<Duration>,
    tree: &Tree,
    wait: impl FnOnce() -> io::Result<Ending>,
) -> io::Result<Ending> {
    let Some(timeout) = timeout else { return wait() };
    let (finished, watch) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        let watchdog = scope.spawn(move || {
            let late = watch.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout);
            if late {
                process_tree::end(std::slice::from_ref(tree));
            }
            late
        });
        let ending = wait();
        drop(finished);
        if matches!(watchdog.join(), Ok(false)) { ending } else { Ok(Ending::TimedOut) }
    })
}

/// Waits for the shell, and then for the orphans, which become this process's children.
fn follow(shell: Pid, tree: &Tree, lock: &Path, start: Instant) -> io::Result<Ending> {
    let (mut deadline, mut failure, mut peak_bytes) = (None::<Instant>, None, 0);
    // A process can shed its group, the lock or its mark, but hardly all three.
    let has_orphans = || tree.group_lives() || is_held(lock) || !tree.names().is_empty();
    loop {
        match reap(deadline.is_none(), &mut peak_bytes) {
            Ok(Some((id, 0))) if id == shell && !os::ADOPTS_ORPHANS && has_orphans() => {
                return Ok(Ending::Orphaned);
            }
            Ok(Some((id, 0))) if id == shell => deadline = Some(Instant::now() + PATIENCE),
            Ok(Some((id, status))) if id == shell => return Ok(Ending::Failed(status)),
            Ok(Some((_, status))) if status == 0 || DISMISSED.contains(&status) => {}
            Ok(Some((_, status))) => failure = Some(status),
            Ok(None) | Err(Errno::CHILD) if let Some(status) = failure => {
                return Ok(Ending::FailedInBackground(status));
            }
            Err(Errno::CHILD) if !tree.group_lives() => {
                let seconds = start.elapsed().as_millis().max(1) as f64 / 1e3;
                let peak_mb = peak_bytes.div_ceil(100_000) as f64 / 10.0;
                return Ok(Ending::Succeeded(Usage { seconds, peak_mb }));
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

/// A child that has ended, with its status as a shell gives it. Raises `peak_bytes` to that of the largest among
/// the child and those that it waited for.
#[allow(unsafe_code)]
fn reap(blocks: bool, peak_bytes: &mut u64) -> Result<Option<(Pid, i32)>, Errno> {
    let mut status = 0;
    // SAFETY: all zeroes is a valid `rusage`, and the call only fills in that and `status`.
    let (id, usage) = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (libc::wait4(-1, &mut status, if blocks { 0 } else { libc::WNOHANG }, &mut usage), usage)
    };
    if id < 0 {
        return Err(Errno::from_io_error(&io::Error::last_os_error()).unwrap_or(Errno::IO));
    }
    *peak_bytes = (usage.ru_maxrss as u64 * os::MAXRSS_UNIT).max(*peak_bytes);
    let status = ExitStatus::from_raw(status);
    Ok(Pid::from_raw(id).map(|id| (id, status.code().unwrap_or(128 + status.signal().unwrap_or_default()))))
}
