//! The second example: CalculiX's decks, as Debian installs them.

use basemint_needs::needs;

use crate::manual::{Page, follow};
use crate::support::{REPOSITORY, Slurm, World};

fn example() -> World {
    let world = World::empty();
    let world = world.with("BASEMINT_STORE", &format!("{}/store", world.dir.display()));
    world
        .with("EXAMPLE", &format!("{REPOSITORY}/examples/calculix"))
        .shell("cp -R \"$EXAMPLE\"/. .")
        .exits(0);
    world
}

#[needs("ccx", "cmake", "sbatch")]
#[test]
fn its_decks_pass_by_check_ctest_and_slurm_and_a_broken_writer_fails_the_restart() {
    let world = example();
    let settings = world.read("basemint.toml");
    assert!(settings.lines().count() <= 15);
    follow(&world, &Page::at("examples/calculix/README.md").blocks());
    assert!(world.has("baselines/beam8p/manifest.json") && !world.has("baselines/beamread/manifest.json"));
    assert!(world.read("baselines/beamread/output/latest/job.dat").contains("time  0.2000000E+01"));
    assert!(!world.has("baselines/beamread/output/latest/job.rin"));

    let broken = world.read("basemint.toml");
    let slurm = Slurm::start(&world);
    slurm.user.run("check --scheduler slurm beamread").exits(1).says("against straight").says("job.dat");
    world.write("basemint.toml", settings);
    // As on another machine, which has neither the stored input nor a cache.
    world.remove("beamp.frd").remove("../home/.cache");
    slurm.user.run("check --scheduler slurm -j 2").exits(0).says("19 ok");
    assert!(world.read("baselines/submodelbeamp/output/latest/job.dat").contains("forces (fx,fy,fz)"));
    assert_eq!(slurm.states(), ["COMPLETED"; 3 + 19]);

    // A good restart file is still in the writer's slot, from the last run.
    world.write("basemint.toml", broken.replace("s/210000.0/200000.0/", "/RESTART/d"));
    world.run("check beamread").exits(1).says("it needs job.rout of beamwrite, which wrote none");
}
