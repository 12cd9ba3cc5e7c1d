//! What the first release wrote opens whole: a project, its cache, a bundle, and a daemon's data directory.

use std::collections::BTreeMap;
use std::path::PathBuf;

use basemint_needs::needs;
use serde_json::{Value, json};

use crate::support::{Daemon, Output, World, digest, test_data};

const CASES: usize = 5;
const BLOBS: usize = 22;

/// In the project, with `cache`, `bundle.tar` and `data` beside it. The user's own cache is empty.
fn unpacked() -> World {
    let (archive, world) = (test_data().join("release-1.tar.gz"), World::empty());
    let unpack = ["-xz", "--no-same-owner", "--strip-components=1", "-C", "..", "-f"];
    Output::of(world.command("tar").args(unpack).arg(archive)).exits(0);
    world
}

/// The native files, by digest. The simulation only copies its inputs, so these are the inputs.
fn natives(world: &World) -> BTreeMap<String, Vec<u8>> {
    let natives: BTreeMap<_, _> =
        world.snapshot("inputs").into_values().map(|bytes| (digest(&bytes), bytes)).collect();
    assert_eq!(natives.len(), BLOBS);
    natives
}

#[track_caller]
fn assert_holds_every_blob(world: &World, folder: &str) {
    for (digest, bytes) in natives(world) {
        let path = PathBuf::from_iter([&world.beside(folder), &digest[..2], &digest]);
        assert!(std::fs::read(&path).unwrap() == bytes, "{}", path.display());
    }
}

#[track_caller]
fn assert_every_case_passes(world: &World, command: &str) {
    let output = world.run(&format!("{command} --json")).exits(0);
    let report = output.json();
    let passed = report["cases"].as_array().unwrap().iter().filter(|case| case["status"] == "ok");
    assert_eq!(passed.count(), CASES, "{output}");
    assert_eq!(world.git("status --porcelain"), "");
}

/// With no grace period, so that nothing but the records protects a blob.
fn serve(world: &World) -> (Daemon, World) {
    let daemon = Daemon::tokenless(world, "data", "[retention]\ngrace = '0s'");
    let admin = daemon.new_token("root --admin --project demo");
    let admin = daemon.reader(world).with("BASEMINT_TOKEN", &admin);
    (daemon, admin)
}

fn collect(admin: &World) -> Value {
    admin.run("store gc --confirm --empty-trash --json").exits(0).json()
}

#[needs("data")]
#[test]
fn the_project_passes_from_its_cache_alone() {
    let world = unpacked();
    let world = world.with("BASEMINT_CACHE_DIR", &world.beside("cache"));
    let cached = world.run("cache --json").exits(0).json();
    assert_eq!((&cached["blobs"], &cached["referenced"]["blobs"]), (&json!(BLOBS), &json!(BLOBS)));
    assert_eq!(world.run("sync --verify --json").exits(0).json()["blobs_transferred"], 0);
    assert_every_case_passes(&world, "replay --offline");
    assert_every_case_passes(&world, "check --offline");
    world.run("ci-gate --verify --base main").exits(0);
    assert_holds_every_blob(&world, "cache");

    world.write("inputs/metrics/metrics.json", "{}").run("check --offline metrics").exits(1);
    world.append("inputs/fields/z.txt", "1 2 3\n").run("check --offline fields").exits(1).says("z.txt");
}

#[needs("data")]
#[test]
fn the_bundle_fills_an_empty_cache() {
    let world = unpacked();
    let world = world.with("BASEMINT_CACHE_DIR", &world.beside("empty"));
    world.run("replay --offline").exits(2);
    let imported = world.run("bundle import ../bundle.tar --json").exits(0).json();
    assert_eq!(imported["cases"].as_array().unwrap().len(), CASES);
    assert_holds_every_blob(&world, "empty");
    assert_every_case_passes(&world, "replay --offline");
}

#[needs("data")]
#[test]
fn its_blobs_as_a_directory_store_stay_until_they_are_pinned_and_the_rest_given_up() {
    let world = unpacked();
    world.shell("cp -a ../data/blobs ../store").exits(0);
    let world = world.with("BASEMINT_STORE", &world.beside("store"));
    world.write(&format!("../store/{}/{}", &digest("stale")[..2], digest("stale")), "stale");
    world.write("../store/.basemint/settings.toml", "retention.grace = '0s'");
    assert_eq!(collect(&world)["never_claimed"]["blobs"], BLOBS + 1);
    world.run("store pin").exits(0);
    assert_eq!(collect(&world)["deleted"]["blobs"], 0);
    world.run("store release --all --repository unknown").exits(0);
    assert_eq!(collect(&world)["deleted"]["blobs"], 1);
    assert_holds_every_blob(&world, "store");
    assert_every_case_passes(&world, "replay");
}

#[needs("data")]
#[test]
fn the_data_directory_keeps_its_blobs_claims_pin_and_token_with_or_without_its_index() {
    for keep_index in [true, false] {
        let world = unpacked();
        if !keep_index {
            world.remove("../data/index");
        }
        let (ledger, token) = (world.read("../data/claims.jsonl"), world.read("../data/tokens/first"));
        let (daemon, admin) = serve(&world);
        let tokens = world.shell("basemintd token list --data-dir ../data").exits(0).stdout;
        assert!(
            tokens.lines().any(|line| line.split_whitespace().take(3).eq(["first", "demo", "write"])),
            "{tokens}"
        );

        let digests = Vec::from_iter(natives(&world).into_keys()).join(" ");
        let records = admin.run(&format!("store status --json {digests}")).exits(0).json();
        assert_eq!(records["blobs"].as_array().unwrap().len(), BLOBS);
        for blob in records["blobs"].as_array().unwrap() {
            let found =
                json!([blob["state"], blob["pinned_by"], blob["claimed_by"], blob["claims"][0]["who"]]);
            assert_eq!(found, json!(["stored", ["demo"], ["demo"], "token:first"]));
        }
        admin.run("store scrub").exits(0).says(&format!("checked {BLOBS} blobs"));
        let status = admin.run("store status --json").exits(0).json();
        assert_eq!((&status["warnings"], &status["missing"]), (&json!([]), &json!([])));
        assert_eq!(status["projects"][0]["pin"]["blobs"], BLOBS);
        assert_eq!(collect(&admin)["held"]["blobs"], BLOBS);

        assert_every_case_passes(&daemon.reader(&world), "replay");
        assert_holds_every_blob(&world, "home/.cache/basemint");
        assert_eq!((world.read("../data/claims.jsonl"), world.read("../data/tokens/first")), (ledger, token));
    }
}

#[needs("data")]
#[test]
fn its_claims_and_its_pin_outlive_todays_pins_until_they_are_released() {
    let world = unpacked();
    let (daemon, admin) = serve(&world);
    let admin_in = |world: &World, name: &str| {
        let token = daemon.new_token(&format!("{name} --admin --project demo"));
        daemon.reader(world).with("BASEMINT_TOKEN", &token)
    };
    let other = admin_in(&World::project(), "other");
    other.commit().run("mint").exits(0);
    other.commit().run("store pin").exits(0).says(&format!("unknown origin: {BLOBS} blobs"));
    assert_eq!(collect(&admin)["trashed"]["blobs"], 0);

    // The upgrade: every repository pins, and only then are the old records given up.
    let give_up = "store release --all --repository unknown";
    other.run(&format!("{give_up} --dry-run")).exits(0).says(&format!("would release {BLOBS} blobs"));
    admin.run("store pin").exits(0).never_says("unknown origin");
    admin.run(give_up).exits(0).says("released 0 blobs");
    assert_eq!(collect(&admin)["trashed"]["blobs"], 0);
    assert_holds_every_blob(&world, "data/blobs");
    let status = admin.run("store status --json").exits(0).json();
    let repositories = status["projects"][0]["repositories"].as_array().unwrap();
    assert!(
        repositories.len() == 2 && repositories.iter().all(|held| held["repository"] != "unknown"),
        "{status}"
    );
}

#[needs("data", "python")]
#[test]
fn files_that_its_summaries_call_unseen_compare_by_their_values() {
    let world = unpacked().with_python();
    let world = world.with("BASEMINT_CACHE_DIR", &world.beside("cache"));
    let scale = |factor: &str| {
        let script = format!(
            "from astropy.io import fits; f = fits.open('inputs/files/img.fits', 'update'); f[0].data *= {factor}; f[0].header['DATE'] = '2030-01-01'; f.close()"
        );
        world.shell(&format!("python -c \"{script}\"")).exits(0);
    };
    scale("1 + 2e-7");
    world.run("check --offline").exits(0);
    scale("1.001");
    world.run("check --offline").exits(1).says("img.fits").says("PRIMARY");
}
