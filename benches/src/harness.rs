//! Where a benchmark finds its programs, and the folder that it works in.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use crate::measure::{Race, Sample};

#[derive(Clone, clap::Args)]
pub struct Settings {
    /// Measured runs of each side, after one that warms the caches
    #[arg(long, global = true, default_value = "5")]
    rounds: NonZeroUsize,
    /// The folder with basemint and basemintd [default: `release` in this program's target folder]
    #[arg(long, global = true)]
    binaries: Option<PathBuf>,
    /// A Python that has the benchmark's packages
    #[arg(long, global = true, env = "BASEMINT_PYTHON", default_value = "python3")]
    python: PathBuf,
}

pub struct Harness {
    rounds: NonZeroUsize,
    binaries: PathBuf,
    python: PathBuf,
    folder: TempDir,
}

impl Harness {
    pub fn new(Settings { rounds, binaries, python }: Settings) -> Result<Self> {
        let binaries = match binaries {
            Some(folder) => std::path::absolute(folder)?,
            None => std::env::current_exe()?.ancestors().nth(2).context("give --binaries")?.join("release"),
        };
        // Commands run in another folder, but a bare name is still looked up in PATH.
        let python = if python.components().count() > 1 { std::path::absolute(python)? } else { python };
        Ok(Self { rounds, binaries, python, folder: TempDir::with_prefix("basemint-bench-")? })
    }

    /// A temporary folder, in which every command starts.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// `basemint` or `basemintd`, away from the user's store, token and cache.
    pub fn binary(&self, name: &str) -> Result<Command> {
        let path = self.binaries.join(name);
        ensure!(path.is_file(), "{} is missing; run `cargo build --release`", path.display());
        let mut command = self.peer(path);
        command.env_remove("BASEMINT_STORE").env_remove("BASEMINT_TOKEN");
        command.env("BASEMINT_CACHE_DIR", self.folder().join("cache"));
        Ok(command)
    }

    /// Any other program.
    pub fn peer(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.folder());
        command
    }

    pub fn shell(&self, line: &str) -> Result<Sample> {
        crate::measure::run(self.peer("sh").args(["-c", line])).with_context(|| format!("in `{line}`"))
    }

    /// Python, about to run the text of a script.
    pub fn python(&self, script: &str) -> Command {
        let mut command = self.peer(&self.python);
        command.args(["-c", script]);
        command
    }

    /// For a job that has no peer.
    pub fn median(&self, mut job: impl FnMut() -> Result<Sample>) -> Result<Sample> {
        job()?;
        let rounds = (0..self.rounds.get()).map(|_| job().map(|sample| [sample; 2]));
        Ok(Race::of(&rounds.collect::<Result<Vec<_>>>()?).ours)
    }

    /// Runs both sides in turn. Each may prepare and check its run outside the time that it reports.
    pub fn race(
        &self,
        mut ours: impl FnMut() -> Result<Sample>,
        mut peer: impl FnMut() -> Result<Sample>,
    ) -> Result<Race> {
        let mut round = |number: usize| -> Result<[Sample; 2]> {
            // Going first in turn spreads whatever one run leaves behind for the next.
            Ok(if number.is_multiple_of(2) {
                [ours()?, peer()?]
            } else {
                let theirs = peer()?;
                [ours()?, theirs]
            })
        };
        round(0)?;
        Ok(Race::of(&(1..=self.rounds.get()).map(round).collect::<Result<Vec<_>>>()?))
    }
}
