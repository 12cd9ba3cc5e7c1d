//! `mint` records this run, and only when asked.

use crate::support::{World, digest};

fn minted(world: World) -> World {
    world.run("mint").exits(0);
    world.branch_off();
    world
}

#[test]
fn a_further_change_takes_the_flag_again_and_keeps_the_version() {
    for world in [World::plain(), World::project()].map(minted) {
        world.set_flux("2.5").run("mint --bump-version").exits(0);
        world.set_flux("2.5000000001").run("mint").exits(0).says("unchanged");
        for (file, text) in [("model/field.json", "{\"flux\": 3.5}"), ("model/grid.txt", "3.0 2.0 1.0\n")] {
            let before = world.snapshot("cases");
            world.write(file, text).run("mint").exits(1).says("since version 2").says("--bump-version");
            assert!(world.snapshot("cases") == before);
            world.run("mint --bump-version").exits(0).says("version 2");
        }
        world.set_flux("4.5").run("check").exits(1);
        world.run("accept").exits(0);
        world.set_flux("5.5").run("mint").exits(1);
        world.set_flux("4.5").run("mint").exits(0);
    }
}

#[test]
fn a_case_that_is_new_on_the_branch_is_not_overwritten_unasked() {
    let world = World::project();
    world.branch_off();
    world.run("mint").exits(0);
    world.set_flux("2.5").run("mint").exits(1);
    world.run("mint --bump-version").exits(0).says("version 1");
}

#[test]
fn a_new_version_stores_what_the_rules_pass_over_and_keeps_only_noise() {
    let world = World::plain();
    world.add_rule("file = 'restart.dat'\nignore = true").add_rule("key = 'seed'\nignore = true");
    let write = |restart: &str, state: &str| {
        _ = world.write("model/restart.dat", restart).write("model/state.json", state)
    };
    write("1.0", r#"{"seed": 1, "n": 1}"#);
    world.run("mint").exits(0);
    write("1.0000000001", r#"{"seed": 2, "n": 1}"#);
    world.write("model/grid.txt", "1.0 2.0 3.0000000001\n").run("mint").exits(0).says("unchanged");
    world.set_flux("2.5").run("mint --bump-version").exits(0);
    let stored = |name: &str| world.manifest()["native"][name]["sha256"].clone();
    assert_eq!(stored("restart.dat"), digest("1.0000000001"));
    assert_eq!(stored("state.json"), digest(r#"{"seed": 2, "n": 1}"#));
    assert_eq!(stored("grid.txt"), digest("1.0 2.0 3.0\n"));
}

#[test]
fn a_renamed_folders_number_stays_in_the_data() {
    let world = World::plain();
    world.set(r"rename = [{ pattern = '^\d+$', with = 'final' }]");
    world
        .write("model/400/p", "1.5\n")
        .write("model/mesh.txt", "cells 400\nwrote 400/p\n")
        .run("mint")
        .exits(0);
    world.remove("model/400").write("model/401/p", "1.5\n");
    world.write("model/mesh.txt", "cells 400\nwrote 401/p\n").run("check").exits(0);
    world.write("model/mesh.txt", "cells 401\nwrote 401/p\n").run("check").exits(1).says("mesh.txt");
}

#[test]
fn values_that_stop_being_finite_are_refused() {
    for (file, before, after) in [
        ("field.json", r#"{"flux": 1.5}"#, r#"{"flux": NaN}"#),
        ("u.csv", "t,u\n0,1.5\n1,nan\n", "t,u\n0,inf\n1,nan\n"),
        ("u.csv", "t,u\n0,1.5\n1,nan\n", "t,u\n0,nan\n1,2.5\n"),
        ("u.csv", "t,u\n0,1.5\n", "t,u\n0,1.5\n1,-inf\n"),
        ("run.log", "energy 1.5\n", "energy -nan\n"),
        ("run.log", "energy 1.5\n", "warning: unstable\nenergy +Infinity\n"),
    ] {
        for world in [World::plain(), World::project()] {
            world.write(&format!("model/{file}"), before);
            let world = minted(world);
            world.write(&format!("model/{file}"), after);
            for verb in
                ["mint --bump-version", "accept", "run --force-regen", "mint --bump-version --from-dir model"]
            {
                world.run(verb).exits(1).says("NaN or infinite").says(file).says("--force");
            }
            world.run("mint --bump-version --force").exits(0);
            world.write("model/grid.txt", "9\n").run("mint --bump-version").exits(0);
        }
    }
}

#[test]
fn hollow_runs_are_refused() {
    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 9\n", digest(""));
    for (script, cause) in [
        (": > u.csv; echo > v.txt; : | gzip > w.gz".to_owned(), "empty"),
        (": > u.csv; echo started > ignored.log".to_owned(), "empty"),
        (format!("echo 1 > u.csv; printf '{pointer}' > v.nc"), "v.nc is a Git LFS pointer"),
    ] {
        let world = World::plain();
        world
            .add_rule("file = 'ignored.log'\nignore = true")
            .write("sim.sh", format!("cd \"$BASEMINT_OUTPUT_DIR\"; {script}"));
        for verb in ["mint", "run", "accept", "baseline create kept --from cases/a/output/latest"] {
            world.run(verb).exits(1).says(cause).says("--force");
        }
        assert!(!world.has("cases/a/manifest.json"));
        world.run("mint --force").exits(0);
    }
}
