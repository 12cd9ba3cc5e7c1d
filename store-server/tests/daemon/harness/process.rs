//! A data directory, and daemons that serve it.

use std::{
    fs,
    io::{BufRead, BufReader},
    ops::Deref,
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use super::{Blob, Caller, eventually, files_in, succeed};

pub const BINARY: &str = env!("CARGO_BIN_EXE_basemintd");

pub struct Site {
    pub scratch: TempDir,
    pub data: PathBuf,
}

impl Site {
    pub fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        Self { data: scratch.path().join("data"), scratch }
    }

    pub fn with_data_in(dir: &Path) -> Self {
        Self { data: dir.join("data"), ..Self::new() }
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    pub fn stored(&self, blob: &Blob) -> PathBuf {
        self.data.join("blobs").join(blob.digest.relative_path())
    }

    pub fn count(&self, folder: &str) -> usize {
        files_in(&self.data.join(folder)).len()
    }

    pub fn ledger(&self) -> String {
        fs::read_to_string(self.data.join("claims.jsonl")).unwrap()
    }

    pub fn command(&self, words: &str) -> Command {
        let mut command = Command::new(BINARY);
        command.env_clear().args(words.split(' ')).arg("--data-dir").arg(&self.data);
        command
    }

    /// `words` are the name and the flags of `token create`.
    pub fn token(&self, words: &str) -> String {
        let output = succeed(&mut self.command(&format!("token create {words}")));
        String::from_utf8(output.stdout).unwrap().trim_end().into()
    }

    /// Without a reserve unless `settings` name one, which spares each test the ballast.
    pub fn serve_command(&self, settings: &str) -> Command {
        let reserve = if settings.contains("disk_reserve") { "" } else { "limits.disk_reserve = 0\n" };
        fs::write(self.file("basemintd.toml"), format!("{reserve}{settings}")).unwrap();
        let mut command = self.command("serve --listen 127.0.0.1:0");
        command.arg("--config").arg(self.file("basemintd.toml"));
        command
    }

    pub fn serve(&self, settings: &str) -> Daemon {
        self.spawn(self.serve_command(settings))
    }

    /// Through a program such as `prlimit`, which runs the rest of its arguments.
    pub fn serve_under(&self, wrapper: &[&str], settings: &str) -> Daemon {
        let mut command = Command::new(wrapper[0]);
        command.args(&wrapper[1..]).arg(BINARY).args(self.serve_command(settings).get_args());
        self.spawn(command)
    }

    pub fn spawn(&self, mut command: Command) -> Daemon {
        let log = self.file("log");
        let stderr = fs::File::create(&log).unwrap();
        let mut child = command.stdout(Stdio::piped()).stderr(stderr).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let url = line.trim_end().strip_prefix("listening on ");
        let daemon = Daemon { child, log, anonymous: Caller::new(url.unwrap_or_default()) };
        assert!(url.is_some(), "the daemon did not start");
        daemon
    }

    /// What a daemon that must not start says.
    pub fn refusal(&self, settings: &str) -> String {
        let mut child = self.serve_command(settings).stderr(Stdio::piped()).spawn().unwrap();
        eventually("the daemon gave up", || child.try_wait().unwrap().is_some());
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        String::from_utf8(output.stderr).unwrap()
    }
}

/// Calls on it are anonymous. Dropping it is a SIGKILL.
pub struct Daemon {
    child: Child,
    log: PathBuf,
    anonymous: Caller,
}

impl Daemon {
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Returns once no thread is inside a system call, so that the disk stands still.
    pub fn freeze(&self) {
        self.signal(Signal::STOP);
        eventually("every thread stopped", || {
            let mut threads = fs::read_dir(self.proc("task")).unwrap().flatten();
            threads.all(|thread| {
                fs::read_to_string(thread.path().join("stat"))
                    .map_or(true, |stat| stat.to_lowercase().contains(") t "))
            })
        });
    }

    pub fn wait(&mut self) -> ExitStatus {
        eventually("the daemon ended", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap()
    }

    pub fn stop(mut self) {
        self.signal(Signal::TERM);
        assert!(self.wait().success());
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap_or_default()
    }

    pub fn await_log(&self, text: &str) {
        eventually(&format!("the log said {text:?}"), || self.log().contains(text));
    }

    pub fn peak_megabytes(&self) -> u64 {
        let status = fs::read_to_string(self.proc("status")).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        peak.trim_end_matches("kB").trim().parse::<u64>().unwrap() * 1024 / 1_000_000
    }

    pub fn proc(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.child.id()).into()
    }
}

impl Deref for Daemon {
    type Target = Caller;

    fn deref(&self) -> &Caller {
        &self.anonymous
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            self.log().lines().rev().take(12).for_each(|line| eprintln!("daemon, newest first: {line}"));
        }
    }
}
