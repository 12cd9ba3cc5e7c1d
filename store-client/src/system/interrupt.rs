//! What happens on Ctrl-C and the other signals that end a program: commands end, partial files go, and no baseline is left half replaced.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError, RwLock};
use std::time::Duration;

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::system::process_tree::{self, Tree};

static TREES: Mutex<Vec<Tree>> = Mutex::new(Vec::new());
static PARTIAL_FILES: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
static UNINTERRUPTED: RwLock<()> = RwLock::new(());
thread_local!(static HELD: Cell<bool> = const { Cell::new(false) });
static LAST_STEP: OnceLock<Box<dyn Fn(i32) + Send + Sync>> = OnceLock::new();

/// `discard` removes a partial file.
pub fn install(discard: fn(&Path)) -> std::io::Result<()> {
    // A shell or nohup that started us with a signal ignored wants it to stay so.
    let mut signals =
        Signals::new([SIGINT, SIGTERM, SIGHUP, SIGQUIT].into_iter().filter(|&signal| !ignored(signal)))?;
    std::thread::spawn(move || {
        if let Some(signal) = signals.forever().next() {
            let _no_new_steps = UNINTERRUPTED.write();
            HELD.set(true);
            let trees = running_trees();
            process_tree::end(&trees);
            partial_files().iter().for_each(|path| discard(path));
            if let Some(step) = LAST_STEP.get() {
                // systemd ends a login with SIGTERM, and SIGHUP right behind it.
                std::thread::sleep(Duration::from_millis(50));
                step(if signals.pending().any(|next| next == SIGHUP) { SIGHUP } else { signal });
            }
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    });
    Ok(())
}

/// `step` gets the signal once the commands have ended. The first call counts.
pub fn before_dying(step: impl Fn(i32) + Send + Sync + 'static) {
    LAST_STEP.get_or_init(|| Box::new(step));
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
    // Taking the lock again would wait for a signal's handler, which waits for us.
    let outermost = (!HELD.replace(true)).then(|| UNINTERRUPTED.read());
    let result = step();
    HELD.set(outermost.is_none());
    result
}

/// The commands that a signal ends. They have their own process groups, which the terminal does not reach.
pub fn running_trees() -> MutexGuard<'static, Vec<Tree>> {
    TREES.lock().unwrap_or_else(PoisonError::into_inner)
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
