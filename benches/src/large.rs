//! One 5 GiB blob, up and down. Memory must not grow with its size.

use std::io::{Write, stdout};

use anyhow::{Context, Result};

use crate::daemon::Daemon;
use crate::harness::Harness;
use crate::measure::{output, run as succeed};
use crate::peers::Server;
use crate::table::{MB, verdict};

pub fn run(harness: &Harness) -> Result<()> {
    harness.shell("head -c 5G /dev/urandom > blob && sha256sum blob > sum")?;
    let sum = std::fs::read_to_string(harness.folder().join("sum"))?;
    let digest = sum.split(' ').next().context("sha256sum printed nothing")?;
    writeln!(stdout(), "| Job | Time | Client's peak | Daemon's peak | Goal |\n|---|---|---|---|---|")?;
    let round_trip = |[writer, reader]: [&Daemon; 2], way: &str, goal: u64| -> Result<()> {
        for (daemon, arguments) in
            [(writer, &["put", "blob"][..]), (reader, &["get", digest, "-o", "fetched"])]
        {
            let sample = succeed(daemon.client(harness)?.args(arguments))?;
            let [ours, theirs] = [sample.peak_bytes, daemon.peak_bytes()?].map(|bytes| bytes.div_ceil(MB));
            let (verb, seconds, verdict) = (arguments[0], sample.seconds, verdict(ours.max(theirs) < goal));
            writeln!(
                stdout(),
                "| `{verb}` of 5 GiB{way} | {seconds:.1} s | {ours} MB | {theirs} MB | under {goal} MB: {verdict} |"
            )?;
        }
        harness.shell("cmp blob fetched && rm fetched").map(drop)
    };
    round_trip([&Daemon::start(harness)?; 2], "", 150)?;

    // Another daemon reads, so that the blob has to come from the bucket.
    let minio = Server::minio(harness)?;
    let start = || Daemon::configured(harness, &minio.behind_a_daemon(harness)?);
    let writer = start()?;
    round_trip([&writer, &start()?], ", through a bucket", 256)?;
    uncached(harness, &start()?, digest)
}

/// The range comes first, since a whole read sets the cache filling.
fn uncached(harness: &Harness, daemon: &Daemon, digest: &str) -> Result<()> {
    let url = format!("{}/{digest}", daemon.url);
    let range = format!("{}-{}", 4_u64 << 30, (4_u64 << 30) + (1 << 20) - 1);
    for (job, options, clock, check) in [
        ("1 MiB from within 5 GiB", &["-r", &range][..], "%{time_total}", "cmp -n 1M -i 4G:0 blob fetched"),
        ("The first byte of 5 GiB", &[], "%{time_starttransfer}", "cmp blob fetched"),
    ] {
        let mut curl = harness.peer("curl");
        curl.args(["-sSf", "-w", clock, &url]).args(options).arg("-o").arg(harness.folder().join("fetched"));
        let seconds: f64 = output(&mut curl)?.trim().parse()?;
        harness.shell(&format!("{check} && rm fetched"))?;
        let (peak, verdict) = (daemon.peak_bytes()?.div_ceil(MB), verdict(seconds < 1.0));
        writeln!(stdout(), "| {job}, not cached | {seconds:.3} s | | {peak} MB | under 1 s: {verdict} |")?;
    }
    Ok(())
}
