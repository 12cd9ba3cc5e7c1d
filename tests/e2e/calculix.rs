//! The second example: CalculiX's decks, as Debian installs them.

use basemint_needs::needs;

use crate::manual::follow_page;
use crate::support::{REPOSITORY, World};

fn example() -> World {
    let world = World::empty();
    let world = world.with("BASEMINT_STORE", &format!("{}/store", world.dir.display()));
    world
        .with("EXAMPLE", &format!("{REPOSITORY}/examples/calculix"))
        .shell("cp -R \"$EXAMPLE\"/. .")
        .exits(0);
    world
}

#[needs("ccx", "cmake")]
#[test]
fn its_decks_pass_and_a_broken_writer_fails_the_restart() {
    let world = example();
    assert!(world.read("basemint.toml").lines().count() <= 15);
    follow_page(&world, &world.read("README.md"));
    assert!(world.has("baselines/beam8p/manifest.json") && !world.has("baselines/beamread/manifest.json"));
    assert!(world.read("baselines/beamread/output/latest/job.dat").contains("time  0.2000000E+01"));
    assert!(!world.has("baselines/beamread/output/latest/job.rin"));

    // A restart file is still in the writer's slot, from the last run.
    world.replace("basemint.toml", "s/210000.0/200000.0/", "/RESTART/d");
    world.run("check beamread").exits(1).says("it needs job.rout of beamwrite, which wrote none");
}
