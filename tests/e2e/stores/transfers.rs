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
    world.run(&format!("store copy --all {} ../whole", daemon.url)).exits(2).says("cannot be listed");
    world.remove("../store").run("replay --store ../backup").exits(0);
    world.run("store copy ../stroe ../backup").exits(2).says("stroe");
}

const PERSONAL: &str = "../home/.local/share/basemint/store";

fn mint(world: &World, flux: &str) {
    world.set_flux(flux).run("mint --bump-version").exits(0);
}

/// The fluxes that a directory store holds, and its other blobs but for the grid.
fn contents(world: &World, store: &str) -> Vec<String> {
    let blobs = world.blobs_in(store).into_values().map(|bytes| String::from_utf8(bytes).unwrap());
    let blobs = blobs.filter(|blob| *blob != world.read("model/grid.txt"));
    let mut blobs = Vec::from_iter(blobs.map(|blob| blob.replace("{\"flux\": ", "").replace('}', "")));
    blobs.sort();
    blobs
}

#[test]
fn a_copy_out_of_the_personal_store_or_the_cache_leaves_other_projects_behind() {
    let world = World::project();
    mint(world.unset("url"), "1.5");
    mint(world.commit(), "2.5");
    world.write("../diary", "private").run("put ../diary").exits(0);
    world.shell(&format!("ln -s $PWD/{PERSONAL} ../link && cp -R {PERSONAL} ../elsewhere")).exits(0);
    let (file, dotted) =
        (format!("file://{}", world.beside(&PERSONAL[3..])), format!("{PERSONAL}/../store/"));
    let (moved, cached) =
        (world.with("XDG_DATA_HOME", &world.beside("xdg")), world.with("BASEMINT_CACHE_DIR", "../elsewhere"));
    for (user, from) in [
        (&world, "~/.local/share/basemint/store"),
        (&world, &file),
        (&world, &dotted),
        (&world, "../link"),
        (&moved, "../link"),
        (&cached, "../elsewhere"),
    ] {
        user.run(&format!("store copy {from} ../shared")).exits(0).says("all your projects");
        assert_eq!(contents(&world, "../shared"), ["1.5", "2.5"], "{from}");
        world.remove("../shared");
    }
    world.run(&format!("store copy ../link {PERSONAL}")).exits(2).says("the same store");
    world.shell("cd .. && basemint store copy link shared").exits(2).says("--all");
    assert!(world.snapshot("../shared").is_empty());
    world.shell("cd .. && basemint store copy --all link shared").exits(0);
    assert_eq!(contents(&world, "../shared"), ["1.5", "2.5", "private"]);
}

#[test]
fn a_referenced_copy_takes_every_branch_tag_and_neighbour_and_nothing_else() {
    let world = World::project();
    mint(&world, "1.5");
    world.run("store copy --referenced ../store ../early").exits(0).says("copied 2 blobs");
    for (flux, mark) in [("2.5", "branch release"), ("3.5", "tag v1")] {
        world.commit().git("checkout -q --detach");
        mint(&world, flux);
        world.commit().git(mark);
        world.git("checkout -q main");
    }
    mint(&world, "4.5");
    world.shell("mkdir next && cp cases/a/manifest.json next && git add next").exits(0);
    mint(&world, "9.5");
    mint(&world, "5.5");
    world.run("store copy --referenced ../store ../new").exits(0).never_says("warning");
    assert_eq!(contents(&world, "../new"), ["1.5", "2.5", "3.5", "4.5", "5.5"]);

    let lose = |flux: &str| {
        let lost = digest(format!("{{\"flux\": {flux}}}"));
        world.remove(&format!("../store/{}/{lost}", &lost[..2]));
        lost
    };
    let earlier = lose("2.5");
    world.run("store copy --referenced ../store ../less").exits(0).says(&earlier).says("holds all 5");
    let current = lose("5.5");
    world.run("store copy --referenced ../store ../least").exits(2).says(&current);
}

#[test]
fn a_referenced_copy_that_could_leave_something_out_is_refused_unless_forced() {
    let world = World::project();
    mint(&world, "1.5");
    mint(world.commit(), "2.5");
    let (shallow, full) = (world.commit().cloned("shallow", "--depth 1"), world.cloned("full", ""));
    let copy = "store copy --referenced ../store ../new";
    shallow.run(copy).exits(2).says("git fetch --unshallow");
    mint(&world, "3.5");
    world.append("cases/a/manifest.json", ">>>>>>> theirs\n").commit().git("checkout -q HEAD~1 -- .");
    world.commit().run(copy).exits(2).says("an earlier cases/a/manifest.json").says("--force");
    full.run(copy).exits(2).says("has not fetched");
    assert!(world.snapshot("../new").is_empty());
    world.run(&format!("{copy} --force")).exits(0).says("forced");
    assert_eq!(contents(&world, "../new"), ["1.5", "2.5", "3.5"]);
}
