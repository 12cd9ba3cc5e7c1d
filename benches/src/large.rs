//! One 5 GiB blob, up and down. Memory must not grow with its size.

use std::io::{Write, stdout};

use anyhow::{Context, Result};

use crate::daemon::Daemon;
use crate::harness::Harness;
use crate::measure::run as succeed;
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
    round_trip([&writer, &start()?], ", through a bucket", 256)
}
