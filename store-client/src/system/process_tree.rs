//! Ends a command together with all that it started.

use std::collections::{BTreeSet, HashSet};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process_group};

use crate::system::os::{self, Process, processes};

/// Set for each command, and so inherited even by what leaves its process group and outlives its parent.
pub const MARK: &str = "BASEMINT_JOB";
/// How long a command has to end by itself, so that a launcher such as mpirun can stop its ranks.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Clone, PartialEq)]
pub struct Tree {
    pub group: Option<Pid>,
    /// Its value of [`MARK`].
    pub mark: String,
}

/// The environment that a process started with.
struct Environment(Vec<u8>);

impl Environment {
    fn of(process: &Process) -> Self {
        Self(os::environment_of(process.id).unwrap_or_default())
    }

    fn get(&self, name: &str) -> Option<&[u8]> {
        self.0
            .split(|&byte| byte == 0)
            .find_map(|entry| entry.strip_prefix(name.as_bytes())?.strip_prefix(b"="))
    }
}

/// Those that live processes were started with.
pub fn values_of(variable: &str) -> HashSet<Vec<u8>> {
    processes().iter().filter_map(|process| Some(Environment::of(process).get(variable)?.to_vec())).collect()
}

impl Tree {
    fn holds(&self, process: &Process) -> bool {
        Some(process.group) == self.group.map(Pid::as_raw_pid)
            || Environment::of(process).get(MARK) == Some(self.mark.as_bytes())
    }

    /// The commands still running that were started with `variable` set to `value`.
    pub fn started_with(variable: &str, value: &[u8]) -> Vec<Self> {
        let tree = |process: &Process| {
            let environment = Environment::of(process);
            let mark = environment.get(MARK).filter(|_| environment.get(variable) == Some(value))?;
            Some(Self { group: None, mark: String::from_utf8_lossy(mark).into_owned() })
        };
        let mut trees = Vec::from_iter(processes().iter().filter_map(tree));
        trees.dedup();
        trees
    }

    /// The names of its live processes.
    pub fn names(&self) -> BTreeSet<String> {
        members(std::slice::from_ref(self), &mut HashSet::new()).into_iter().filter_map(os::name_of).collect()
    }

    /// Whether anything is left in its process group.
    pub fn group_lives(&self) -> bool {
        self.group.is_some_and(|group| test_kill_process_group(group).is_ok())
    }
}

/// The ids of the trees' live processes, but for this one. `known` remembers those that have since lost their parent.
fn members(trees: &[Tree], known: &mut HashSet<(i32, u64)>) -> HashSet<i32> {
    let all = processes();
    let belongs = |process: &&Process| {
        known.contains(&(process.id, process.started)) || trees.iter().any(|tree| tree.holds(process))
    };
    let mut ids: HashSet<_> = all.iter().filter(belongs).map(|process| process.id).collect();
    loop {
        let children = Vec::from_iter(
            all.iter().filter(|process| ids.contains(&process.parent) && !ids.contains(&process.id)),
        );
        if children.is_empty() {
            break;
        }
        ids.extend(children.iter().map(|process| process.id));
    }
    known.extend(
        all.iter().filter(|process| ids.contains(&process.id)).map(|process| (process.id, process.started)),
    );
    ids.remove(&rustix::process::getpid().as_raw_pid());
    ids
}

pub fn end(trees: &[Tree]) {
    if trees.is_empty() {
        return;
    }
    let mut known = HashSet::new();
    // Signalling fails only for what is already gone.
    let signal_all = |ids: HashSet<i32>, signal| {
        ids.into_iter().filter_map(Pid::from_raw).for_each(|id| _ = kill_process(id, signal));
        trees.iter().filter_map(|tree| tree.group).for_each(|group| _ = kill_process_group(group, signal));
    };
    signal_all(members(trees, &mut known), Signal::TERM);
    let start = Instant::now();
    let can_list = !processes().is_empty();
    let lives = |known: &mut _| match can_list {
        true => !members(trees, known).is_empty(),
        false => trees.iter().any(Tree::group_lives),
    };
    while start.elapsed() < GRACE && lives(&mut known) {
        std::thread::sleep(Duration::from_millis(50));
    }
    let start = Instant::now();
    while start.elapsed() < GRACE && lives(&mut known) {
        // All are stopped first: a child forked after the listing may have only its parent to be known by.
        let mut stopped = HashSet::new();
        while start.elapsed() < GRACE {
            let running = &members(trees, &mut known) - &stopped;
            if running.is_empty() {
                break;
            }
            stopped.extend(&running);
            signal_all(running, Signal::STOP);
        }
        signal_all(members(trees, &mut known), Signal::KILL);
        std::thread::sleep(Duration::from_millis(10));
    }
}
