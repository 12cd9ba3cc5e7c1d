//! All that a supervisor needs to run a command, here or on a compute node, and what it reports.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct Order {
    /// The program and its arguments.
    pub shell: Vec<String>,
    pub dir: PathBuf,
    /// Changes to the supervisor's own environment. `None` unsets.
    pub env: BTreeMap<String, Option<String>>,
    /// The CI credentials that the supervisor has inherited for the command. It gets no others.
    pub credentials: BTreeSet<String>,
    /// Where its output is appended. With none, it goes to the supervisor's stderr.
    pub log: Option<PathBuf>,
    /// A file that gets its standard output, in place of the log.
    pub stdout: Option<PathBuf>,
    /// A file that stays locked while any of its processes lives.
    pub lock: PathBuf,
    pub timeout: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub seconds: f64,
    pub peak_mb: f64,
}

/// Statuses are as a shell gives them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ending {
    Succeeded(Usage),
    Failed(i32),
    FailedInBackground(i32),
    /// The names of the processes that had to be ended.
    LeftRunning(Vec<String>),
    /// Processes outlived the shell, on a system that does not tell how they end.
    Orphaned,
    TimedOut,
    /// From outside. This says how, as in "was ended by SIGTERM".
    Killed(String),
    NotStarted(String),
}
