use std::time::{Duration, SystemTime};

use crate::support::World;

const GRID: &str = "1.0 2.0 3.0\n";

#[test]
fn a_truncated_or_altered_blob_is_noticed_on_use_and_fetched_again() {
    let world = World::minted();
    world.run("sync").exits(0);
    for (damage, command) in
        [("1.0", "sync"), ("1.0", "replay"), ("9.0 2.0 3.0\n", "replay"), ("9.0 2.0 3.0\n", "sync --verify")]
    {
        std::fs::remove_file(world.cached(GRID)).unwrap();
        std::fs::write(world.cached(GRID), damage).unwrap();
        world.run("replay --offline").exits(2).says("damaged");
        assert_eq!(world.run(&format!("{command} --json")).exits(0).json()["blobs_transferred"], 1);
        assert_eq!(std::fs::read_to_string(world.cached(GRID)).unwrap(), GRID);
    }
}

#[test]
fn processes_share_it() {
    let world = World::project();
    for file in 0..40 {
        world.write(&format!("model/{file}.txt"), format!("{file} ").repeat(20_000));
    }
    world.run("mint").exits(0);
    std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(|| world.run("sync").exits(0))));
    assert_eq!(world.run("sync --verify --json").exits(0).json()["blobs_transferred"], 0);
    assert_eq!(world.snapshot("../home/.cache").len(), 42);
}

#[test]
fn prune_takes_what_is_old_and_unreferenced() {
    let world = World::minted();
    world.run("sync").exits(0);
    world.set_flux("2.5").run("mint --bump-version").exits(0);
    let outdated = world.cached(r#"{"flux": 1.5}"#);
    world.run("cache").exits(0).says("holds 2 blobs (25 B); this project names 1 blob (12 B)");
    world.run("cache prune").exits(0).says("removed 0 blobs");
    for path in [&outdated, &world.cached(GRID)] {
        std::fs::File::open(path)
            .unwrap()
            .set_modified(SystemTime::now() - Duration::from_secs(40 * 86_400))
            .unwrap();
    }
    world.run("cache prune --dry-run").exits(0).says("would remove 1 blob");
    assert!(outdated.exists());
    world.run("cache prune").exits(0);
    assert!(!outdated.exists() && world.cached(GRID).exists());
    assert_eq!(world.run("cache prune --all --json").exits(0).json()["blobs"], 0);
}

#[test]
fn a_cache_that_is_also_the_store_is_not_pruned() {
    let world = World::minted();
    world.with("BASEMINT_CACHE_DIR", "../store").run("cache prune --all").exits(2).says("also a store");
    world.run("replay").exits(0);
}
