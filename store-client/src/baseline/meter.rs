//! Measures a command's time and memory from a small process in between.
//!
//! The kernel counts a parent's peak memory as its child's too, and ours can be large after a comparison.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use wait4::Wait4;

/// The first argument of the process in between.
const FLAG: &str = "--measure-command";

#[derive(Serialize, Deserialize)]
pub struct Usage {
    pub seconds: f64,
    pub peak_mb: f64,
}

/// Runs `script` through the shell, and writes its [`Usage`] to `report`.
pub fn command(script: &str, report: &Path) -> std::io::Result<Command> {
    // On Linux this name still works after the program's file was replaced.
    let own = Path::new("/proc/self/exe");
    let mut command = Command::new(if own.exists() { own.to_owned() } else { std::env::current_exe()? });
    command.arg(FLAG).arg(report).arg(script);
    Ok(command)
}

pub fn read(report: &Path) -> std::io::Result<Usage> {
    let usage = serde_json::from_slice(&fs_err::read(report)?)?;
    fs_err::remove_file(report).map(|()| usage)
}

/// If this is the process in between: the command's exit status, as a shell gives it.
pub fn serve() -> Option<std::io::Result<u8>> {
    let [_, flag, report, script] = <[_; 4]>::try_from(Vec::from_iter(std::env::args_os())).ok()?;
    (flag == FLAG).then(|| {
        let start = Instant::now();
        let ended = Command::new("sh").arg("-c").arg(script).spawn()?.wait4()?;
        let seconds = start.elapsed().as_millis().max(1) as f64 / 1e3;
        let usage = Usage { seconds, peak_mb: ended.rusage.maxrss.div_ceil(100_000) as f64 / 10.0 };
        crate::files::write_new(report.as_ref(), &serde_json::to_vec(&usage)?)?;
        Ok(ended.status.code().unwrap_or_else(|| 128 + ended.status.signal().unwrap_or_default()) as u8)
    })
}
