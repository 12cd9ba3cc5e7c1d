//! A `basemintd` on loopback, with an empty store.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::harness::Harness;
use crate::measure::output;

/// Daemons on one bucket share their tokens, whose names must then differ.
static STARTED: AtomicUsize = AtomicUsize::new(0);
const SETTINGS: &str = "basemintd.toml";

pub struct Daemon {
    process: Child,
    pub url: String,
    pub token: String,
    data: TempDir,
}

impl Daemon {
    pub fn start(harness: &Harness) -> Result<Self> {
        Self::configured(harness, "")
    }

    /// With `settings` as its basemintd.toml.
    pub fn configured(harness: &Harness, settings: &str) -> Result<Self> {
        let data = TempDir::new_in(harness.folder())?;
        std::fs::write(data.path().join(SETTINGS), settings)?;
        let made = harness
            .binary("basemintd")?
            .args(["token", "create", &format!("bench-{}", STARTED.fetch_add(1, Relaxed)), "--data-dir"])
            .arg(data.path())
            .output()?;
        ensure!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
        let (process, url) = serve(harness, &data)?;
        Ok(Self { process, url, token: String::from_utf8(made.stdout)?.trim().to_owned(), data })
    }

    /// After a SIGKILL.
    pub fn restart(&mut self, harness: &Harness) -> Result<()> {
        self.process.kill().and_then(|()| self.process.wait())?;
        (self.process, self.url) = serve(harness, &self.data)?;
        Ok(())
    }

    pub fn stored_blobs(&self, harness: &Harness) -> Result<usize> {
        let mut find = harness.peer("find");
        Ok(output(find.arg(self.data.path().join("blobs")).args(["-type", "f", "-printf", "."]))?.len())
    }

    /// `basemint`, with this store and a token that may write to it.
    pub fn client(&self, harness: &Harness) -> Result<Command> {
        let mut client = harness.binary("basemint")?;
        client.env("BASEMINT_STORE", &self.url).env("BASEMINT_TOKEN", &self.token);
        Ok(client)
    }

    /// The most resident memory that it has had so far.
    pub fn peak_bytes(&self) -> Result<u64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.process.id()))?;
        let kibibytes =
            status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB"));
        Ok(kibibytes.context("the kernel reports no VmHWM")?.parse::<u64>()? * 1024)
    }
}

fn serve(harness: &Harness, data: &TempDir) -> Result<(Child, String)> {
    let mut serve = harness.binary("basemintd")?;
    serve.args(["serve", "--listen", "127.0.0.1:0", "--data-dir"]).arg(data.path());
    serve.arg("--config").arg(data.path().join(SETTINGS));
    let mut process = serve.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let mut line = String::new();
    BufReader::new(process.stdout.as_mut().context("basemintd has no stdout")?).read_line(&mut line)?;
    Ok((process, line.trim().strip_prefix("listening on ").context("basemintd did not start")?.to_owned()))
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
