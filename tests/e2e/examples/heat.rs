//! The example, with its real NetCDF, PNG and JSON.

use std::path::Path;

use basemint_needs::needs;

use crate::support::{Output, REPOSITORY, World};

#[needs("python")]
#[test]
fn a_new_summation_order_passes_and_new_physics_fails_with_the_place() {
    let world = World::empty().with_python();
    world.with("EXAMPLE", &format!("{REPOSITORY}/examples/heat")).shell("cp -R \"$EXAMPLE\"/. .").exits(0);
    world.run("mint --exact --bump-version coarse").exits(0);
    let minted = world.snapshot("baselines");

    world.replace("sim.py", "north + south + east + west", "west + north + east + south");
    world.run("check coarse --label reordered").exits(0).says("0 different");
    // The values did change: with no tolerance, the same run differs.
    world
        .run("diff latest reordered --case coarse --rtol 0 --floor 0")
        .exits(1)
        .says("field.nc: temperature");
    world.run("mint coarse").exits(0).says("unchanged");
    assert!(world.snapshot("baselines") == minted);

    let output = world.replace("sim.py", "COOLING = 0.05 ", "COOLING = 0.051 ").run("check coarse").exits(1);
    // A long place has a line of its own.
    let rows = output.stdout.replace("\n         at ", " ");
    let line = rows.lines().find(|line| line.contains("field.nc: temperature")).unwrap_or_default();
    assert!(["time=", "y=", "x="].iter().all(|dimension| line.contains(dimension)), "{output}");
}

#[needs("python")]
#[test]
fn the_demo_runs_to_its_end_and_leaves_the_example_alone() {
    let world = World::empty().with_python();
    let example = Path::new(REPOSITORY).join("examples");
    let before = world.snapshot(&example);
    Output::of(&mut world.with("CI", "true").command(format!("{REPOSITORY}/scripts/demo")))
        .exits(0)
        .says("final_mean")
        .says("The demo is done");
    assert!(world.snapshot(&example) == before);
}
