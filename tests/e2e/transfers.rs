//! Moving blobs: `put`, `get`, `sync` and `store copy`, through faults too.

use serde_json::json;

use crate::support::{Daemon, Mock, Reply, Request, World, digest};

const BLOB: &str = "the bytes of a baseline";

/// A static host of `BLOB` that first gives `fault` so many times.
fn flaky_host(times: usize, fault: fn() -> Reply) -> Mock {
    Mock::start(move |request, earlier| match request.target == format!("/{}", digest(BLOB)) {
        true if earlier < times => fault(),
        true => Reply::new(200, BLOB),
        false => Reply::new(404, ""),
    })
}

fn tries(host: &Mock) -> usize {
    host.requests()
        .iter()
        .filter(|request: &&Request| request.method == "GET" && request.target.contains(&digest(BLOB)))
        .count()
}

#[test]
fn passing_faults_are_retried() {
    let faults: [fn() -> Reply; 3] = [
        || Reply::new(200, BLOB).cut_short(),
        || Reply::with_header(429, "Retry-After: 0", ""),
        || Reply::new(503, ""),
    ];
    for fault in faults {
        let (world, host) = (World::empty(), flaky_host(2, fault));
        world.run(&format!("get {} -o blob --store {}", digest(BLOB), host.url)).exits(0);
        assert_eq!((world.read("blob").as_str(), world.snapshot(".").len(), tries(&host)), (BLOB, 1, 3));
    }
}

#[test]
fn a_refusal_is_not_retried() {
    let faults: [fn() -> Reply; 3] = [|| Reply::new(507, ""), || Reply::new(403, ""), || Reply::new(404, "")];
    for fault in faults {
        let (world, host) = (World::empty(), flaky_host(9, fault));
        world.run(&format!("get {} -o blob --store {}", digest(BLOB), host.url)).exits(2).says(&host.url);
        assert_eq!((world.snapshot(".").len(), tries(&host)), (0, 1));
    }
}

#[test]
fn wrong_bytes_never_reach_the_user() {
    let (world, host) = (World::empty(), flaky_host(9, || Reply::new(200, "a login page")));
    world
        .write("blob", "earlier")
        .run(&format!("get {} -o blob --store {}", digest(BLOB), host.url))
        .exits(2)
        .says("damaged");
    assert_eq!((world.read("blob").as_str(), world.snapshot(".").len()), ("earlier", 1));
    assert_eq!(world.run(&format!("get {} --store {}", digest(BLOB), host.url)).exits(2).stdout, "");
}

#[test]
fn put_prints_what_sha256sum_does_and_sends_each_blob_once() {
    let world = World::empty();
    let daemon = Daemon::start(&world);
    let world = daemon
        .writer(world.write("data/a b", "one").write("data/deep/c\\d", "two").write("data/same", "one"));
    assert_eq!(world.run("put data --json").exits(0).json()["blobs_transferred"], 2);
    assert_eq!(world.run("put data --json").exits(0).json()["blobs_transferred"], 0);
    assert_eq!(
        world.run("put data").exits(0).stdout,
        world.shell("sha256sum 'data/a b' data/deep/* data/same").stdout
    );
    world.run("put nowhere").exits(2).says("nowhere");
}

#[test]
fn a_fresh_clone_syncs_and_replays_with_no_credential() {
    let world = World::project();
    let daemon = Daemon::start(&world);
    daemon.writer(world.replace("basemint.toml", "../store", &daemon.url)).run("mint").exits(0);
    let clone = world.commit().cloned("clone", "");
    clone.run("replay --offline").exits(2).says("basemint sync");
    let synced = clone.run("sync --json").exits(0).json();
    assert!(synced["blobs_transferred"] == 2 && synced["wire_bytes"].as_u64() >= Some(25), "{synced}");
    drop(daemon);
    let again = clone.run("sync --json").exits(0).json();
    assert_eq!((&again["blobs_transferred"], &again["wire_bytes"]), (&json!(0), &json!(0)));
    clone.run("replay --offline").exits(0);
}

#[test]
fn sync_fetches_the_rest_when_the_store_lacks_a_blob() {
    let world = World::minted();
    let lost = digest("1.0 2.0 3.0\n");
    world
        .remove(&format!("../store/{}/{lost}", &lost[..2]))
        .run("sync")
        .exits(2)
        .says(&lost)
        .says("/store lacks")
        .says("store copy");
    assert!(world.cached(r#"{"flux": 1.5}"#).exists());
}

#[test]
fn store_copy_goes_to_a_daemon_and_back() {
    let world = World::minted();
    let daemon = Daemon::start(&world);
    let holder = world.with("BASEMINT_TOKEN", &daemon.token);
    holder.write("plain", "no manifest names it").run("put plain").exits(0);
    for transferred in [3, 0] {
        assert_eq!(
            holder.run(&format!("store copy ../store {} --json", daemon.url)).exits(0).json()["blobs_transferred"],
            transferred
        );
    }
    holder.run(&format!("store copy {} ../backup", daemon.url)).exits(0).says("copied 3 blobs");
    world
        .run(&format!("store copy {} ../public", daemon.url))
        .exits(0)
        .says("only what the manifests name")
        .says("copied 2 blobs");
    world.remove("../store").run("replay --store ../backup").exits(0);
    world.run("store copy ../stroe ../backup").exits(2).says("stroe");
}
