//! Reads through two daemons on one bucket, beside the bucket alone.

use anyhow::Result;

use crate::daemon::Daemon;
use crate::harness::Harness;
use crate::measure::{Sample, run as succeed};
use crate::peers::Server;
use crate::table::{Goal, Table};
use crate::transfer::WORKLOAD;

pub fn run(harness: &Harness, table: &mut Table) -> Result<()> {
    succeed(harness.python(WORKLOAD).arg("1"))?;
    let minio = Server::minio(harness)?;
    let settings = minio.behind_a_daemon(harness)?;
    let start = || Daemon::configured(harness, &settings);
    succeed(start()?.client(harness)?.args(["put", "blobs"]))?;

    let alone = || two_syncs(harness, &minio, ["s3://bench"; 2]);
    let through = |[one, two]: &[Daemon; 2]| two_syncs(harness, &minio, [&one.url, &two.url]);
    let cold = harness.race(|| through(&[start()?, start()?]), alone)?;
    table.add("Two `sync`s through two cold daemons", "the MinIO bucket alone", &cold, Goal::default())?;
    // The round that is not measured fills their caches.
    let daemons = [start()?, start()?];
    let warm = harness.race(|| through(&daemons), alone)?;
    table.add("Two `sync`s through two warm daemons", "the MinIO bucket alone", &warm, Goal::default())
}

/// Both at once, each into an empty cache, until the slower ends.
fn two_syncs(harness: &Harness, minio: &Server, stores: [&str; 2]) -> Result<Sample> {
    harness.shell("rm -rf cache-0 cache-1 && sync")?;
    let sync = |number: usize| {
        let mut client = harness.binary("basemint")?;
        client.args(["sync", "--store", stores[number]]).env_remove("AWS_SESSION_TOKEN");
        client.envs([("AWS_ACCESS_KEY_ID", "bench"), ("AWS_SECRET_ACCESS_KEY", "bench-secret")]);
        client.env("AWS_ENDPOINT_URL", &minio.url);
        succeed(client.env("BASEMINT_CACHE_DIR", harness.folder().join(format!("cache-{number}"))))
    };
    let (one, two) = std::thread::scope(|scope| {
        let other = scope.spawn(|| sync(1));
        (sync(0), other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    let (one, two) = (one?, two?);
    harness.shell("test $((2 * $(ls blobs | wc -l))) = $(find cache-[01]/?? -type f | wc -l)")?;
    Ok(Sample { seconds: one.seconds.max(two.seconds), peak_bytes: one.peak_bytes.max(two.peak_bytes) })
}
