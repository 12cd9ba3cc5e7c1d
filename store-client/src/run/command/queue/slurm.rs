//! Slurm's own commands, and what they print. None of them needs its accounting database.

use std::collections::HashMap;
use std::process::Command;

use basemint_config::client::TimeLimit;

use super::fate::State;
use super::scheduler::{Request, Row};
use super::ticket::{LOG, SCRIPT};

/// Each is a flag that `flags` may not hold either, or would hide jobs from us.
const UNWANTED: [&str; 5] = ["SQUEUE_", "SCANCEL_", "SBATCH_ARRAY_INX", "SBATCH_WAIT", "SBATCH_ERROR"];

fn command(program: &str) -> Command {
    let mut command = Command::new(program);
    let is_unwanted = |name: &str| {
        UNWANTED.iter().any(|start| name == *start || start.ends_with('_') && name.starts_with(start))
    };
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_unwanted)) {
        command.env_remove(name);
    }
    command
}

pub fn submit(request: &Request) -> Command {
    let (mut command, resources) = (command("sbatch"), request.resources);
    command.args(["--parsable", "--export=ALL"]);
    // Unasked, it would cut `--nodes` down to one.
    command.args(resources.tasks.as_ref().map(|_| format!("--ntasks={}", request.tasks)));
    command.args(resources.time.map(TimeLimit::as_clock).map(|time| format!("--time={time}")));
    command.args(resources.partition.iter().map(|partition| format!("--partition={partition}")));
    command.arg(format!("--job-name={}", request.name));
    command.arg(format!("--chdir={}", request.ticket.0.display()));
    command.arg(format!("--output={}", literal(&request.ticket.0.join(LOG).to_string_lossy())));
    // A flag that lacks its value takes the next one for it, which must not be the script.
    command.args(&resources.flags).arg("--open-mode=append").arg(&*request.ticket.0.join(SCRIPT));
    command
}

/// In a file's name, Slurm expands `%j` and the like, unless there is a backslash, which it drops.
fn literal(path: &str) -> String {
    if path.contains(['%', '\\']) { format!("{}\\", path.replace('\\', r"\\")) } else { path.to_owned() }
}

pub fn id_in(printed: &str) -> Option<&str> {
    let mut ids = printed.lines().rev().filter_map(|line| line.trim().split(';').next());
    ids.find(|id| id.parse::<u64>().is_ok())
}

/// Whether `sbatch` would take the job once another of ours has left the queue.
pub fn is_full(refusal: &str) -> bool {
    ["MaxSubmitJob", "GrpSubmitJob"].iter().any(|limit| refusal.contains(limit))
}

pub fn list() -> Command {
    let mut command = command("squeue");
    command.arg(format!("--user={}", rustix::process::getuid().as_raw()));
    command.args(["--all", "--noheader", "--states=all", "--format=%i|%T|%j|%r"]);
    command
}

/// By their names, since an id is used again, and on other clusters too.
pub fn rows_in(printed: &str) -> HashMap<String, Row> {
    let row = |line: &str| {
        let [id, state, name, reason] = Vec::from_iter(line.trim().splitn(4, '|'))[..] else { return None };
        Some((name.to_owned(), Row { id: id.into(), state: state_of(state, reason) }))
    };
    printed.lines().filter_map(row).collect()
}

pub fn cancel(ids: &[&str]) -> Command {
    let mut command = command("scancel");
    command.arg("--quiet").args(ids);
    command
}

fn state_of(state: &str, reason: &str) -> State {
    let how = match state {
        "PENDING" if is_for_ever(reason) => return State::Stuck(reason.into()),
        "PENDING" | "REQUEUED" | "REQUEUE_HOLD" | "REQUEUE_FED" | "RESV_DEL_HOLD" | "SPECIAL_EXIT" => {
            return State::Waiting(reason.into());
        }
        "COMPLETED" => return State::Completed,
        "FAILED" => return State::Failed,
        "OUT_OF_MEMORY" => "ran out of memory",
        "TIMEOUT" => "reached its time limit",
        "DEADLINE" => "missed its deadline",
        "CANCELLED" | "REVOKED" => "was cancelled",
        "PREEMPTED" => "was preempted",
        "NODE_FAIL" | "BOOT_FAIL" => "lost its node",
        _ => return State::Live,
    };
    State::Killed(format!("{how} ({state})"))
}

/// A limit on what one job may ask for. Those on a user's jobs together pass.
fn is_for_ever(reason: &str) -> bool {
    ["PartitionTimeLimit", "DependencyNeverSatisfied"].contains(&reason)
        || reason.contains("Max") && (reason.ends_with("PerJob") || reason.ends_with("PerJobLimit"))
}

/// Whether a job that waits for this reason merely has others before it.
pub fn is_usual(reason: &str) -> bool {
    ["None", "Priority", "Resources"].contains(&reason)
}

/// What Slurm's daemon wrote into a job's log as it killed it. The log outlasts the controller's memory of the job.
pub fn death_in(log: &str) -> Option<State> {
    let signs = [
        ("oom-kill", "OUT_OF_MEMORY"),
        ("oom_kill", "OUT_OF_MEMORY"),
        ("exceeded memory limit", "OUT_OF_MEMORY"),
        ("Exceeded job memory limit", "OUT_OF_MEMORY"),
        ("DUE TO TIME LIMIT", "TIMEOUT"),
        ("DUE TO PREEMPTION", "PREEMPTED"),
        ("DUE TO NODE FAILURE", "NODE_FAIL"),
        ("CANCELLED AT", "CANCELLED"),
    ];
    signs.iter().find(|(sign, _)| log.contains(sign)).map(|(_, state)| state_of(state, ""))
}

pub fn is_of_memory(death: &State) -> bool {
    *death == state_of("OUT_OF_MEMORY", "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_slurm_prints() {
        assert_eq!(id_in("sbatch: your project has 3 hours left\n4711;tier2\n"), Some("4711"));
        assert_eq!(id_in("Welcome\n"), None);
        let rows = rows_in(
            "CLUSTER: tier2\n1|OUT_OF_MEMORY|a|OutOfMemory\n2|PENDING|b|QOSMaxWallDurationPerJobLimit\n\
             3|PENDING|c|QOSMaxJobsPerUserLimit\n4|COMPLETING|d|TimeLimit\n5|A_NEW_STATE|e|None\n",
        );
        assert_eq!(
            ["a", "b", "c", "d", "e"].map(|name| rows[name].state.clone()),
            [
                State::Killed("ran out of memory (OUT_OF_MEMORY)".into()),
                State::Stuck("QOSMaxWallDurationPerJobLimit".into()),
                State::Waiting("QOSMaxJobsPerUserLimit".into()),
                State::Live,
                State::Live,
            ]
        );
        let log = "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2026-01-05T10:00:00 DUE TO TIME LIMIT ***";
        assert_eq!(death_in(log), Some(State::Killed("reached its time limit (TIMEOUT)".into())));
    }
}
