//! A baseline of such files, from its mint on.

use basemint_needs::needs;
use serde_json::Value;

use super::written_by;
use crate::support::World;

const OUTPUTS: [&str; 7] = ["u.e", "u.fits", "u.parquet", "u.pvtu", "u.xdmf", "u.zarr", "u.zip"];

fn simulate(world: &World, round: &str) {
    world.shell(&format!("rm -rf model; cp -R ../{round} model")).exits(0);
}

fn minted() -> World {
    let world = World::plain();
    written_by(&world, "rounds.py && mv first again wrong ..");
    simulate(&world, "first");
    world.run("mint").exits(0);
    world.branch_off();
    world
}

fn differing(files: &Value) -> Vec<&str> {
    let files = files.as_array().unwrap().iter().filter(|file| file["status"] == "different");
    files.map(|file| file["path"].as_str().unwrap()).collect()
}

#[needs("python")]
#[test]
fn another_machines_run_passes_and_a_change_fails_in_every_verb() {
    let world = minted();
    simulate(&world, "again");
    let clone = world.commit().cloned("clone", "");
    ["replay", "check", "audit --native"].into_iter().for_each(|verb| _ = clone.run(verb).exits(0));
    ["ci-gate", "mint"].into_iter().for_each(|verb| _ = world.run(verb).exits(0));
    // The stored outputs stay, though their parts have other names now, so that no drift adds up.
    assert_eq!(world.shell("git status --porcelain").stdout, "");

    simulate(&world, "wrong");
    assert_eq!(differing(&world.run("diff ../first ../wrong --json").exits(1).json()["files"]), OUTPUTS);
    for verb in ["check --json", "check --committed-only --json", "ci-gate --json", "mint --json"] {
        OUTPUTS.into_iter().fold(world.run(verb).exits(1), |output, file| output.says(file));
    }
    world.run("mint --bump-version").exits(0);
    world.commit().run("ci-gate").exits(0);
    OUTPUTS.into_iter().fold(world.run("report").exits(0), |output, file| output.says(file));
    world.cloned("later", "").run("check").exits(0);
}

#[needs("python")]
#[test]
fn a_mesh_is_drawn_and_calibrated() {
    let world = minted();
    world.run("diff ../first/u.pvtu ../wrong/u.pvtu --html r.html").exits(1).says("(1.0, 1.0, 1.0)");
    assert!(world.read("r.html").contains("at z=1.0, where it differs most"));

    // Each run takes the other round.
    world.write(
        "sim.sh",
        "cp -R ../first/. \"$BASEMINT_OUTPUT_DIR\"; cd ..; mv first was; mv wrong first; mv was wrong\n",
    );
    world.run("calibrate").says("point_data/T");
}

#[needs("python")]
#[test]
fn a_zarr_counts_where_a_pattern_takes_its_files() {
    for setting in ["native = ['u.zarr/**']", "committed = ['u.zarr/.zgroup', 'u.zarr/T/*']"] {
        let world = World::plain();
        world.set(setting);
        written_by(&world, "rounds.py && mv first again wrong ..");
        simulate(&world, "first");
        world.run("mint").exits(0);
        simulate(&world, "wrong");
        for verb in ["check", "check --committed-only", "mint"] {
            world.run(verb).exits(1).says("u.zarr");
        }
        world.run("mint --bump-version").exits(0);
    }
}
