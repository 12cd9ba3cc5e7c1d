//! One 5 GiB blob, up and down. Memory must not grow with its size.

use std::io::{Write, stdout};

use anyhow::{Context, Result};

use crate::daemon::Daemon;
use crate::measure::run as succeed;
use crate::table::{MB, verdict};
use crate::workshop::Workshop;

const GOAL_MB: u64 = 150;

pub fn run(workshop: &Workshop) -> Result<()> {
    workshop.shell("head -c 5G /dev/urandom > blob && sha256sum blob > sum")?;
    let sum = std::fs::read_to_string(workshop.folder().join("sum"))?;
    let digest = sum.split(' ').next().context("sha256sum printed nothing")?;
    let daemon = Daemon::start(workshop)?;
    writeln!(stdout(), "| Job | Time | Client's peak | Daemon's peak | Goal |\n|---|---|---|---|---|")?;
    for arguments in [&["put", "blob"][..], &["get", digest, "-o", "fetched"]] {
        let sample = succeed(daemon.client(workshop)?.args(arguments))?;
        let [ours, theirs] = [sample.peak_bytes, daemon.peak_bytes()?].map(|bytes| bytes.div_ceil(MB));
        let verdict = verdict(ours.max(theirs) < GOAL_MB);
        let (verb, seconds) = (arguments[0], sample.seconds);
        writeln!(
            stdout(),
            "| `{verb}` of 5 GiB | {seconds:.1} s | {ours} MB | {theirs} MB | under {GOAL_MB} MB: {verdict} |"
        )?;
    }
    workshop.shell("cmp blob fetched").map(drop)
}
