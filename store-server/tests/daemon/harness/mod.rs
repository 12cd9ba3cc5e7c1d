//! What the tests share.

mod calls;
mod disk;
mod framing;
mod process;
mod raw;

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Output},
    time::{Duration, Instant},
};

pub use basemint_proto::*;
pub use serde_json::json;

pub use self::{
    calls::{Answer, Caller, http_client},
    disk::Disk,
    framing::upload_body,
    process::{BINARY, Daemon, Site},
    raw::Raw,
};

/// Generous, since it only bounds a test that is already failing.
pub const PATIENCE: Duration = Duration::from_secs(60);
pub const KIB: usize = 1024;
pub const MIB: usize = 1024 * KIB;

#[derive(Clone)]
pub struct Blob {
    pub digest: Digest,
    pub bytes: Vec<u8>,
}

impl Blob {
    pub fn of(bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = bytes.into();
        Self { digest: Digest::of(&bytes), bytes }
    }

    pub fn random(seed: u64, size: usize) -> Self {
        let mut bytes = vec![0; size];
        blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof().fill(&mut bytes);
        Self::of(bytes)
    }

    pub fn path(&self) -> String {
        routes::blob(&self.digest)
    }
}

/// A new store with a daemon, and an admin of the account `default`.
pub fn serving(settings: &str) -> (Site, Daemon, Caller) {
    let site = Site::new();
    let daemon = site.serve(settings);
    let admin = daemon.bearing(&site.token("root --admin"));
    (site, daemon, admin)
}

pub fn digests(blobs: &[&Blob]) -> Vec<Digest> {
    blobs.iter().map(|blob| blob.digest).collect()
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "it never happened that {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Every file below `dir`, ascending.
pub fn files_in(dir: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(dir).sort_by_file_name().into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect()
}

/// Changes a stored file in place, and keeps its mtime, as a failing disk would.
pub fn rot(path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let (modified, mut bytes) = (fs::metadata(path).unwrap().modified().unwrap(), fs::read(path).unwrap());
    change(&mut bytes);
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o644)).unwrap();
    fs::write(path, bytes).unwrap();
    fs::File::open(path).unwrap().set_modified(modified).unwrap();
}

#[track_caller]
pub fn succeed(command: &mut Command) -> Output {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    output
}

pub fn curl() -> Command {
    let mut command = Command::new("curl");
    command.args(["--disable", "--silent", "--show-error", "--fail", "--noproxy", "*", "--max-time", "60"]);
    command
}
