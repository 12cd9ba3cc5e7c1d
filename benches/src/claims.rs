//! A new daemon on a bucket whose ledger is long.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::daemon::Daemon;
use crate::harness::Harness;
use crate::measure::{output, run as succeed};
use crate::peers::Server;
use crate::table::{Figures, MB, verdict};

pub fn run(harness: &Harness, thousands: u64) -> Result<()> {
    let (minio, mut claims) = (Server::minio(harness)?, thousands * 1000);
    succeed(minio.boto3(harness).args(["claims", &claims.to_string()]))?;
    let (figures, settings) = (Figures::begin()?, minio.behind_a_daemon(harness)?);

    for (job, quota) in [
        ("The first daemon on the first release's ledger", ""),
        ("A new daemon, from the snapshot, under a quota", "limits.project_quota = '1 PB'"),
    ] {
        let start = Instant::now();
        let daemon = Daemon::configured(harness, &format!("{settings}\n{quota}"))?;
        std::fs::write(harness.folder().join("blob"), job)?;
        succeed(daemon.client(harness)?.args(["put", "blob"]))?;
        let written = start.elapsed().as_secs_f64();
        claims += 1;

        // It has no figure for an account until it has read the whole ledger.
        let counted = "project_bytes{project=";
        let has_read_it = || {
            Ok(output(harness.peer("curl").args(["-sf", &format!("{}/metrics", daemon.url)]))?
                .contains(counted))
        };
        wait_until(has_read_it)?;
        let read = start.elapsed().as_secs_f64();
        let status = output(daemon.client(harness)?.args(["store", "status", "--json"]))?;
        ensure!(
            status.contains(&format!("\"blobs\": {claims}")),
            "the daemon does not know of {claims} claims"
        );
        wait_until(|| Ok(harness.shell("ls minio/bench/.basemint/snapshots/*/contents.json").is_ok()))?;

        let peak = daemon.peak_bytes()?.div_ceil(MB);
        figures.add(
            job,
            &format!(
                "first write after {written:.2} s; all {claims} claims read after {read:.0} s; {peak} MB"
            ),
            &format!("10 s: {}; 256 MB: {}", verdict(written <= 10.0), verdict(peak <= 256)),
        )?;
    }
    Ok(())
}

fn wait_until(holds: impl Fn() -> Result<bool>) -> Result<()> {
    let start = Instant::now();
    while !holds()? {
        ensure!(
            start.elapsed() < Duration::from_secs(3600),
            "the daemon has not read the ledger within an hour"
        );
        std::thread::sleep(Duration::from_millis(500));
    }
    Ok(())
}
