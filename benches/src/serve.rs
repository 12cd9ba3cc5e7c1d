//! The daemon's plain routes under load, against nginx and MinIO.

use anyhow::{Context, Result, ensure};

use crate::daemon::Daemon;
use crate::harness::Harness;
use crate::measure::{Sample, output, run as succeed};
use crate::peers::Server;
use crate::table::{Goal, Table};

const DIGESTS: &str = "import hashlib\n\
    blobs = (b'%010d' % number + b'x' * 10230 for number in range(1, 60_000))\n\
    open('digests', 'w').writelines(hashlib.sha256(blob).hexdigest() + '\\n' for blob in blobs)";

/// The time for 10,000 requests, at the rate of two seconds of load from 32 connections.
fn wrk(harness: &Harness, arguments: &[&str]) -> Result<Sample> {
    let report = output(harness.peer("wrk").args(["-t1", "-c32", "-d2s"]).args(arguments))?;
    ensure!(!report.contains("Non-2xx") && !report.contains("Socket errors"), "requests failed:\n{report}");
    let rate =
        report.lines().find_map(|line| line.strip_prefix("Requests/sec:")).context("wrk gave no rate")?;
    Ok(Sample { seconds: 10_000.0 / rate.trim().parse::<f64>()?, peak_bytes: 0 })
}

/// Stores random bytes in the daemon and in `blobs/`, and returns their digest.
fn new_blob(harness: &Harness, daemon: &Daemon, size: &str) -> Result<String> {
    harness.shell(&format!("head -c {size} /dev/urandom > blob"))?;
    let digest = output(daemon.client(harness)?.args(["put", "blob"]))?[..64].to_owned();
    harness.shell(&format!("mkdir -p blobs && mv blob blobs/{digest} && sync")).map(|_| digest)
}

pub fn run(harness: &Harness, table: &mut Table) -> Result<()> {
    let (daemon, nginx) = (Daemon::start(harness)?, Server::nginx(harness)?);
    for (name, size, goal) in [("10 KiB", "10240", 1.0), ("86 KB", "86000", 0.8)] {
        let digest = new_blob(harness, &daemon, size)?;
        let load = |url: &str| wrk(harness, &[&format!("{url}/{digest}")]);
        let race = harness.race(|| load(&daemon.url), || load(&nginx.url))?;
        table.add(&format!("10,000 GETs of {name}"), "nginx", &race, Goal::speed(goal))?;
    }

    harness.shell("rm blobs/*")?;
    let (minio, digest) = (Server::minio(harness)?, new_blob(harness, &daemon, "1G")?);
    let bucket = format!("{}/bench", minio.url);
    harness.shell(&format!("curl -sSf -T blobs/{digest} {bucket}/{digest} && sync"))?;
    let get = |url: &str| {
        let sample =
            succeed(harness.peer("curl").args(["-sSf", "-o", "/dev/null", &format!("{url}/{digest}")]))?;
        Ok(Sample { peak_bytes: 0, ..sample })
    };
    for (peer, url, goal) in [("MinIO", &bucket, Goal::speed(1.0)), ("nginx", &nginx.url, Goal::default())] {
        table.add("GET of 1 GiB", peer, &harness.race(|| get(&daemon.url), || get(url))?, goal)?;
    }

    std::fs::write(harness.folder().join("put.lua"), include_str!("../scripts/put.lua"))?;
    succeed(&mut harness.python(DIGESTS))?;
    // Like MinIO's, our files stay to the end: ext4 is slow to create files where it has just deleted some.
    let mut daemons = Vec::new();
    let ours = || {
        let empty = daemons.push_mut(Daemon::start(harness)?);
        harness.shell("sync")?;
        wrk(
            harness,
            &["-s", "put.lua", "-H", &format!("Authorization: Bearer {}", empty.token), &empty.url, "/"],
        )
    };
    let mut round = 0;
    let theirs = || {
        round += 1;
        harness.shell("sync")?;
        wrk(harness, &["-s", "put.lua", &minio.url, &format!("/bench/{round}/")])
    };
    table.add("10,000 durable PUTs of 10 KiB", "MinIO", &harness.race(ours, theirs)?, Goal::speed(4.0))
}
