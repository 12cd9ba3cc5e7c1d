//! macOS and other Unix systems. They do not tell how an orphan ends, so the supervisor fails a command that leaves one.

pub use std::env::{current_exe as program_path, current_exe as running_program};
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStringExt;

use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::Process;

const IS_MACOS: bool = cfg!(target_os = "macos");

pub const ADOPTS_ORPHANS: bool = false;
pub const MAXRSS_UNIT: u64 = if IS_MACOS { 1 } else { 1024 };
pub const OPENER: &str = if IS_MACOS { "open" } else { "xdg-open" };
pub const USUAL_OPEN_FILES: u64 = if IS_MACOS { 256 } else { 1024 };
/// macOS may refuse more than its `OPEN_MAX`.
pub const WANTED_OPEN_FILES: u64 = 10_240;

pub fn adopt_orphans() -> io::Result<()> {
    Ok(())
}

pub fn processes() -> Vec<Process> {
    let describe = |process: &sysinfo::Process| {
        let id = process.pid().as_u32().cast_signed();
        let group = group_of(id)?;
        let parent = process.parent()?.as_u32().cast_signed();
        let is_alive = process.status() != ProcessStatus::Zombie;
        is_alive.then_some(Process { id, parent, group, started: process.start_time() })
    };
    let system = look_at(ProcessesToUpdate::All, UpdateKind::Never);
    system.iter().flat_map(|system| system.processes().values()).filter_map(describe).collect()
}

pub fn environment_of(id: i32) -> Option<Vec<u8>> {
    read(id, UpdateKind::Always, |process| process.environ().join(OsStr::new("\0")).into_vec())
}

pub fn name_of(id: i32) -> Option<String> {
    read(id, UpdateKind::Never, |process| process.name().to_string_lossy().into_owned())
}

/// rustix's own takes for granted that the group is not 0, which that of a kernel's thread is.
#[allow(unsafe_code)]
fn group_of(id: i32) -> Option<i32> {
    // SAFETY: the call takes a number, and touches no memory. To it, 0 means the caller.
    (id > 0).then(|| unsafe { libc::getpgid(id) }).filter(|&group| group >= 0)
}

fn read<T>(id: i32, environment: UpdateKind, part: impl FnOnce(&sysinfo::Process) -> T) -> Option<T> {
    let id = Pid::from_u32(id.cast_unsigned());
    look_at(ProcessesToUpdate::Some(&[id]), environment)?.process(id).map(part)
}

fn look_at(which: ProcessesToUpdate, environment: UpdateKind) -> Option<System> {
    let (mut system, parts) = (System::new().ok()?, ProcessRefreshKind::nothing().without_tasks());
    system.refresh_processes_specifics(which, true, parts.with_environ(environment));
    Some(system)
}
