//! A small ext4 file system of the test's own, which can fill up or lose power.

use std::{fs, path::PathBuf, process::Command};

use tempfile::TempDir;

use super::{Daemon, succeed};

pub struct Disk {
    scratch: TempDir,
    pub root: PathBuf,
}

impl Disk {
    /// Each test that needs one has a counterpart that does not.
    pub fn new(megabytes: u64) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let disk = Self { root: scratch.path().join("mount"), scratch };
        fs::create_dir(&disk.root).unwrap();
        fs::File::create(disk.image()).unwrap().set_len(megabytes << 20).unwrap();
        // Nothing is left for the kernel to initialise, and root gets no blocks that others lack.
        let options = ["-q", "-b", "4096", "-m", "0", "-E", "lazy_itable_init=0,lazy_journal_init=0"];
        succeed(Command::new("mkfs.ext4").args(options).arg(disk.image()));
        succeed(&mut disk.mount());
        disk
    }

    /// Afterwards the disk holds only what had reached it. Whatever was in the page cache is gone.
    pub fn cut_power(&self, daemon: Daemon) {
        let survivor = self.scratch.path().join("survivor");
        daemon.freeze();
        succeed(Command::new("cp").arg("--sparse=always").arg(self.image()).arg(&survivor));
        drop(daemon);
        // A process that another test is just starting may hold one of our descriptors for a moment.
        super::eventually("the disk was unmounted", || {
            Command::new("umount").arg(&self.root).output().unwrap().status.success()
        });
        fs::rename(survivor, self.image()).unwrap();
        succeed(&mut self.mount());
    }

    fn image(&self) -> PathBuf {
        self.scratch.path().join("image")
    }

    fn mount(&self) -> Command {
        let mut command = Command::new("mount");
        // With so long an interval, the journal is committed only when a program asks.
        command.args(["-o", "loop,commit=300"]).arg(self.image()).arg(&self.root);
        command
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("--lazy").arg(&self.root).output();
    }
}
