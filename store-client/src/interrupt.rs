//! What happens on Ctrl-C and SIGTERM: commands end, partial files go, and no baseline is left half replaced.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// How long a command has to end by itself, so that a launcher such as mpirun can stop its ranks.
const GRACE: Duration = Duration::from_secs(2);

static GROUPS: Mutex<Vec<Pid>> = Mutex::new(Vec::new());
static PARTIAL_FILES: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
static UNINTERRUPTED: RwLock<()> = RwLock::new(());

pub fn install() -> std::io::Result<()> {
    // A shell or nohup that started us with a signal ignored wants it to stay so.
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&signal| !ignored(signal)))?;
    std::thread::spawn(move || {
        if let Some(signal) = signals.forever().next() {
            let _no_new_steps = UNINTERRUPTED.write();
            let groups = running_groups();
            end_groups(&groups);
            partial_files().iter().for_each(|path| drop(std::fs::remove_file(path)));
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    });
    Ok(())
}

#[allow(unsafe_code)]
fn ignored(signal: i32) -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0 && current.sa_sigaction == libc::SIG_IGN
    }
}

/// Runs `step` to its end even if a signal arrives meanwhile.
pub fn uninterrupted<T>(step: impl FnOnce() -> T) -> T {
    thread_local!(static HELD: Cell<bool> = const { Cell::new(false) });
    // Taking the lock again would wait for a signal's handler, which waits for us.
    let outermost = (!HELD.replace(true)).then(|| UNINTERRUPTED.read());
    let result = step();
    HELD.set(outermost.is_none());
    result
}

/// The process groups that a signal ends. Commands have their own, which the terminal does not reach.
pub fn running_groups() -> MutexGuard<'static, Vec<Pid>> {
    GROUPS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn end_groups(groups: &[Pid]) {
    // Signalling fails only for a group that is already gone.
    let signal_all = |signal| groups.iter().for_each(|&group| _ = kill_process_group(group, signal));
    signal_all(Signal::TERM);
    let start = Instant::now();
    while start.elapsed() < GRACE && groups.iter().any(|&group| test_kill_process_group(group).is_ok()) {
        std::thread::sleep(Duration::from_millis(20));
    }
    signal_all(Signal::KILL);
}

fn partial_files() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    PARTIAL_FILES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// While this lives, a signal removes the file.
pub struct Cleanup(PathBuf);

impl Cleanup {
    pub fn of(path: &Path) -> Self {
        partial_files().insert(path.to_owned());
        Self(path.to_owned())
    }
}

impl Drop for Cleanup {
    fn drop(&mut self) {
        partial_files().remove(&self.0);
    }
}
