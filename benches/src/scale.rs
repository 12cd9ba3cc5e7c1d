//! Ten times the workload, and a million blobs.

use std::time::Instant;

use anyhow::{Result, ensure};

use crate::daemon::Daemon;
use crate::harness::Harness;
use crate::measure::{Race, run as succeed};
use crate::table::{Figures, MB, verdict};
use crate::transfer::{WORKLOAD, cold_sync, timed_put};

pub fn tenfold(harness: &Harness) -> Result<()> {
    let mut medians = Vec::new();
    let mut daemon_peak = 0;
    let mut copies = Vec::new();
    for scale in ["1", "10"] {
        harness.shell("rm -rf blobs cases cache")?;
        succeed(harness.python(WORKLOAD).arg(scale))?;
        let round = |_| {
            let (put, daemon) = timed_put(harness)?;
            let sync = cold_sync(harness, &daemon.url)?;
            daemon_peak = daemon.peak_bytes()?.div_ceil(MB);
            Ok([put, sync])
        };
        let Race { ours: put, peer: sync, .. } = Race::of(&(0..3).map(round).collect::<Result<Vec<_>>>()?);
        medians.push([put, sync]);
        harness.shell("rm -rf cache && sync")?;
        copies.push(succeed(harness.peer("sh").args(["-c", "cp -r blobs cache && sync"]))?.seconds);
    }
    let figures = Figures::begin()?;
    for (verb, once, tenfold) in
        [("put", medians[0][0], medians[1][0]), ("sync", medians[0][1], medians[1][1])]
    {
        let (growth, peak) = (tenfold.seconds / once.seconds, tenfold.peak_bytes.div_ceil(MB));
        figures.add(
            &format!("`{verb}` of ten times the workload"),
            &format!(
                "{:.1} s, {growth:.1}x the time; client {peak} MB, daemon {daemon_peak} MB",
                tenfold.seconds
            ),
            &format!(
                "12x: {}; under 256 MB: {}",
                verdict(growth <= 12.0),
                verdict(peak.max(daemon_peak) < 256)
            ),
        )?;
    }
    // The machine's own growth: a virtual one may be slow to hand out fresh memory.
    let growth = format!("{:.1} s, {:.1}x the time", copies[1], copies[1] / copies[0]);
    figures.add("`cp -r` and `sync(1)` of the same, once", &growth, "")
}

pub fn million(harness: &Harness) -> Result<()> {
    let mut daemon = Daemon::start(harness)?;
    succeed(harness.python(include_str!("../scripts/million.py")).args([&daemon.url, &daemon.token]))?;
    let start = Instant::now();
    daemon.restart(harness)?;
    // The blob of eight zero bytes.
    let first = "af5570f5a1810b7af78caf4bc70a660f0df51e42baf91d4de5b2328de0e83dfc";
    succeed(daemon.client(harness)?.args(["get", first]))?;
    let seconds = start.elapsed().as_secs_f64();
    ensure!(daemon.stored_blobs(harness)? == 1_000_000, "the daemon lacks blobs");
    let job = "From SIGKILL to the first blob served, with a million stored";
    Figures::begin()?.add(job, &format!("{seconds:.2} s"), &format!("under 2 s: {}", verdict(seconds < 2.0)))
}
