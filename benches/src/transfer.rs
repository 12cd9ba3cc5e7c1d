//! `sync` and `put` of the reference workload.

use std::time::Duration;

use anyhow::{Result, ensure};

use crate::daemon::Daemon;
use crate::delay::relay_to;
use crate::harness::Harness;
use crate::measure::{Sample, run as succeed};
use crate::peers::Server;
use crate::table::{Goal, Table};

pub const WORKLOAD: &str = include_str!("../scripts/workload.py");

/// Into an empty store, which is returned too.
pub fn timed_put(harness: &Harness) -> Result<(Sample, Daemon)> {
    let daemon = Daemon::start(harness)?;
    harness.shell("sync")?;
    Ok((succeed(daemon.client(harness)?.args(["put", "blobs"]))?, daemon))
}

pub fn cold_sync(harness: &Harness, url: &str) -> Result<Sample> {
    harness.shell("rm -rf cache fetched && sync")?;
    let sample = succeed(harness.binary("basemint")?.args(["sync", "--store", url]))?;
    harness.shell("test $(ls blobs | wc -l) = $(find cache/?? -type f | wc -l)")?;
    Ok(sample)
}

pub fn sync(harness: &Harness, table: &mut Table) -> Result<()> {
    succeed(harness.python(WORKLOAD).arg("1"))?;
    let ((_, daemon), nginx) = (timed_put(harness)?, Server::nginx(harness)?);
    harness.shell(&format!("ls blobs | sed 's|.*|url = {}/&\\noutput = fetched/&|' > urls", nginx.url))?;
    let curl = || {
        harness.shell("rm -rf cache fetched && mkdir fetched && sync")?;
        let sample = succeed(harness.peer("curl").args(["-sSf", "-Z", "--parallel-max", "8", "-K", "urls"]))?;
        harness.shell("test $(ls blobs | wc -l) = $(ls fetched | wc -l)").map(|_| sample)
    };
    let direct = || cold_sync(harness, &daemon.url);
    table.add("Cold `sync`", "`curl -Z` from nginx", &harness.race(direct, curl)?, Goal::speed(1.2))?;
    let from_nginx = harness.race(|| cold_sync(harness, &nginx.url), curl)?;
    table.add("Cold `sync` from nginx", "`curl -Z` from nginx", &from_nginx, Goal::default())?;

    harness.shell(
        "git init -q --bare origin && git init -q lfs && cp -r blobs lfs && cd lfs && git remote add origin ../origin \
         && git lfs install --local && git lfs track 'blobs/*' && git add . \
         && git -c user.name=bench -c user.email=bench@example.org commit -qm blobs && sync",
    )?;
    let race = harness.race(
        || succeed(daemon.client(harness)?.arg("sync")),
        || succeed(harness.peer("git").args(["-C", "lfs", "lfs", "fetch"])),
    )?;
    table.add("`sync` with nothing to do", "`git lfs fetch`", &race, Goal::speed(5.0))?;

    // Last, and with no peaks: a child's peak starts from ours, which the relay's buffers raise.
    let distant = relay_to(&daemon.url, Duration::from_millis(50))?;
    let timed = |url| cold_sync(harness, url).map(|sample| Sample { peak_bytes: 0, ..sample });
    let race = harness.race(|| timed(&distant), || timed(&daemon.url))?;
    let goal = Goal { seconds_more: Some(2.0), ..Goal::default() };
    table.add("Cold `sync` at a round trip of 50 ms", "the same, direct", &race, goal)
}

pub fn climate_ref(harness: &Harness, table: &mut Table) -> Result<()> {
    succeed(harness.python(WORKLOAD).arg("1"))?;
    let ((_, daemon), nginx) = (timed_put(harness)?, Server::nginx(harness)?);
    let theirs = || {
        harness.shell("rm -rf cache fetched && sync")?;
        succeed(harness.python(include_str!("../scripts/climate_ref.py")).arg(&nginx.url))
    };
    let race = harness.race(|| cold_sync(harness, &daemon.url), theirs)?;
    table.add("Cold `sync`", "Climate REF's client, from nginx", &race, Goal::default())
}

pub fn put(harness: &Harness, table: &mut Table) -> Result<()> {
    succeed(harness.python(WORKLOAD).arg("1"))?;
    let minio = Server::minio(harness)?;
    for (threads, goal) in [("1", Goal::speed(10.0)), ("8", Goal::default())] {
        let ours = || {
            let (sample, daemon) = timed_put(harness)?;
            ensure!(daemon.stored_blobs(harness)? == 1986, "the daemon lacks blobs");
            Ok(sample)
        };
        let race = harness.race(ours, || {
            harness.shell("sync").and_then(|_| succeed(minio.boto3(harness).args(["upload", threads])))
        })?;
        table.add("Durable `put`", &format!("boto3 to MinIO, {threads} at once"), &race, goal)?;
    }
    Ok(())
}
