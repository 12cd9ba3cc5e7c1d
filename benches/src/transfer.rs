//! `sync` and `put` of the reference workload.

use std::time::Duration;

use anyhow::{Result, ensure};

use crate::daemon::Daemon;
use crate::delay::relay_to;
use crate::measure::{Sample, run as succeed};
use crate::peers::Server;
use crate::table::{Goal, Table};
use crate::workshop::Workshop;

pub const WORKLOAD: &str = include_str!("../scripts/workload.py");

/// Into an empty store, which is returned too.
pub fn timed_put(workshop: &Workshop) -> Result<(Sample, Daemon)> {
    let daemon = Daemon::start(workshop)?;
    workshop.shell("sync")?;
    Ok((succeed(daemon.client(workshop)?.args(["put", "blobs"]))?, daemon))
}

pub fn cold_sync(workshop: &Workshop, url: &str) -> Result<Sample> {
    workshop.shell("rm -rf cache fetched && sync")?;
    let sample = succeed(workshop.binary("basemint")?.args(["sync", "--store", url]))?;
    workshop.shell("test $(ls blobs | wc -l) = $(find cache/?? -type f | wc -l)")?;
    Ok(sample)
}

pub fn sync(workshop: &Workshop, table: &mut Table) -> Result<()> {
    succeed(workshop.python(WORKLOAD).arg("1"))?;
    let ((_, daemon), nginx) = (timed_put(workshop)?, Server::nginx(workshop)?);
    workshop.shell(&format!("ls blobs | sed 's|.*|url = {}/&\\noutput = fetched/&|' > urls", nginx.url))?;
    let curl = || {
        workshop.shell("rm -rf cache fetched && mkdir fetched && sync")?;
        let sample =
            succeed(workshop.peer("curl").args(["-sSf", "-Z", "--parallel-max", "8", "-K", "urls"]))?;
        workshop.shell("test $(ls blobs | wc -l) = $(ls fetched | wc -l)").map(|_| sample)
    };
    let direct = || cold_sync(workshop, &daemon.url);
    table.add("Cold `sync`", "`curl -Z` from nginx", &workshop.race(direct, curl)?, Goal::speed(1.0))?;
    let from_nginx = workshop.race(|| cold_sync(workshop, &nginx.url), curl)?;
    table.add("Cold `sync` from nginx", "`curl -Z` from nginx", &from_nginx, Goal::default())?;

    workshop.shell(
        "git init -q --bare origin && git init -q lfs && cp -r blobs lfs && cd lfs && git remote add origin ../origin \
         && git lfs install --local && git lfs track 'blobs/*' && git add . \
         && git -c user.name=bench -c user.email=bench@example.org commit -qm blobs && sync",
    )?;
    let race = workshop.race(
        || succeed(daemon.client(workshop)?.arg("sync")),
        || succeed(workshop.peer("git").args(["-C", "lfs", "lfs", "fetch"])),
    )?;
    table.add("`sync` with nothing to do", "`git lfs fetch`", &race, Goal::speed(5.0))?;

    // Last, and with no peaks: a child's peak starts from ours, which the relay's buffers raise.
    let distant = relay_to(&daemon.url, Duration::from_millis(50))?;
    let timed = |url| cold_sync(workshop, url).map(|sample| Sample { peak_bytes: 0, ..sample });
    let race = workshop.race(|| timed(&distant), || timed(&daemon.url))?;
    let goal = Goal { seconds_more: Some(2.0), ..Goal::default() };
    table.add("Cold `sync` at a round trip of 50 ms", "the same, direct", &race, goal)
}

pub fn climate_ref(workshop: &Workshop, table: &mut Table) -> Result<()> {
    succeed(workshop.python(WORKLOAD).arg("1"))?;
    let ((_, daemon), nginx) = (timed_put(workshop)?, Server::nginx(workshop)?);
    let theirs = || {
        workshop.shell("rm -rf cache fetched && sync")?;
        succeed(workshop.python(include_str!("../scripts/climate_ref.py")).arg(&nginx.url))
    };
    let race = workshop.race(|| cold_sync(workshop, &daemon.url), theirs)?;
    table.add("Cold `sync`", "Climate REF's client, from nginx", &race, Goal::default())
}

pub fn put(workshop: &Workshop, table: &mut Table) -> Result<()> {
    succeed(workshop.python(WORKLOAD).arg("1"))?;
    let minio = Server::minio(workshop)?;
    for (threads, goal) in [("1", Goal::speed(10.0)), ("8", Goal::default())] {
        let ours = || {
            let (sample, daemon) = timed_put(workshop)?;
            ensure!(daemon.stored_blobs(workshop)? == 1986, "the daemon lacks blobs");
            Ok(sample)
        };
        let race = workshop.race(ours, || {
            workshop.shell("sync").and_then(|_| succeed(minio.boto3(workshop).arg(threads)))
        })?;
        table.add("Durable `put`", &format!("boto3 to MinIO, {threads} at once"), &race, goal)?;
    }
    Ok(())
}
