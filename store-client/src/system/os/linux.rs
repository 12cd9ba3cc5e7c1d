//! Linux: `/proc`, and a subreaper.

use std::io;
use std::path::PathBuf;

use super::Process;

/// Whether a process whose parent has ended becomes the child of the caller of [`adopt_orphans`].
pub const ADOPTS_ORPHANS: bool = true;
/// The bytes that one of `ru_maxrss` stands for.
pub const MAXRSS_UNIT: u64 = 1024;
/// Shows a file in the user's browser.
pub const OPENER: &str = "xdg-open";
/// The limit on open files that a login starts with.
pub const USUAL_OPEN_FILES: u64 = 1024;
pub const WANTED_OPEN_FILES: u64 = 16_384;

pub fn adopt_orphans() -> io::Result<()> {
    Ok(rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?)
}

/// The live ones, or none if they cannot be listed.
pub fn processes() -> Vec<Process> {
    let read = |entry: std::fs::DirEntry| {
        let id = entry.file_name().to_str()?.parse().ok()?;
        let stat = String::from_utf8_lossy(&std::fs::read(entry.path().join("stat")).ok()?).into_owned();
        let fields: Vec<_> = stat.rsplit_once(") ")?.1.split(' ').collect();
        let (parent, group, started) =
            (fields.get(1)?.parse().ok()?, fields.get(2)?.parse().ok()?, fields.get(19)?.parse().ok()?);
        (fields[0] != "Z").then_some(Process { id, parent, group, started })
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read).collect()
}

/// What a process started with, as `NAME=value` between zero bytes.
pub fn environment_of(id: i32) -> Option<Vec<u8>> {
    std::fs::read(format!("/proc/{id}/environ")).ok()
}

pub fn name_of(id: i32) -> Option<String> {
    Some(std::fs::read_to_string(format!("/proc/{id}/comm")).ok()?.trim_end().to_owned())
}

/// Starts this very program again, even after its file was replaced.
pub fn running_program() -> io::Result<PathBuf> {
    Some(PathBuf::from("/proc/self/exe")).filter(|own| own.exists()).map_or_else(std::env::current_exe, Ok)
}

/// Where this program is installed, for a shell or another machine to start it.
pub fn program_path() -> io::Result<PathBuf> {
    let path = std::env::current_exe()?;
    // The kernel adds this to the name of a program whose file was replaced.
    let replaced = path.to_str().and_then(|path| path.strip_suffix(" (deleted)")).map(PathBuf::from);
    Ok(replaced.unwrap_or(path))
}
