//! `<case>@<variant>`: a matrix, baselines per version, and named baselines.

use serde_json::json;

use super::running::case_ids;
use crate::support::{Daemon, World};

#[test]
fn a_matrix_gives_each_variant_its_own_baseline_and_tolerance() {
    let world = World::project();
    world
        .set_for_case("matrix = { NP = [1, 2, 4] }")
        .append("basemint.toml", "[suite.case.'a@np4']\ntags = ['slow']\n");
    world.add_rule("case = '*@np2'\nrtol = 0.1").write("cases/a/catalog.yaml", "7\n");
    world.append(
        "sim.sh",
        "echo $NP $(cat \"$BASEMINT_CASE_DIR/catalog.yaml\") > \"$BASEMINT_OUTPUT_DIR/run.txt\"\n",
    );
    assert_eq!(case_ids(world.run("mint a --json").exits(0)), ["a@np1", "a@np2", "a@np4"]);
    assert_eq!(world.read("cases/a@np2/output/latest/run.txt"), "2 7\n");
    world.branch_off();

    world.set_flux("1.51").run("check").exits(1).says("FAIL   a@np1").says("ok     a@np2").never_says("np4");
    world.run("ci-gate --plan").exits(0).says("3 cases: 0 skip, 0 replay, 3 execute");
    world.add_rule("case = 'a'\nrtol = 0.1").run("check --slow").exits(0);
    world.write("cases/a/catalog.yaml", "8\n").run("ci-gate").exits(1).says("3 fail");
}

/// Baselines for two versions of a tool, whose results differ.
fn versioned() -> World {
    let world = World::project();
    world.set("variant_command = 'cat ../version'");
    for (version, flux) in [("solver 2.9", "1.5"), ("solver 2.10", "2.5")] {
        world.write("../version", version).set_flux(flux).run("mint").exits(0);
    }
    world.branch_off();
    world
}

#[test]
fn the_closest_baseline_that_is_not_newer_is_chosen() {
    let world = versioned();
    assert_eq!(case_ids(world.run("list --json")), ["a@solver-2.10", "a@solver-2.9"]);
    for (variant, chosen, code) in [
        ("solver-2.10", "a@solver-2.10", 0),
        ("solver-3", "a@solver-2.10", 0),
        ("solver-2.9.5", "a@solver-2.9", 1),
    ] {
        assert_eq!(case_ids(world.run(&format!("check --json --variant {variant}")).exits(code)), [chosen]);
    }
    world.run("check a --variant solver-2.8").exits(2).says("a@solver-2.8: it has no baseline");
    world.run("check a@solver-2.9").exits(1);
    assert_eq!(case_ids(world.run("replay --json").exits(0)).len(), 2);
    world.write("../version", "../up").run("check").exits(2).says("`variant_command` printed");
}

#[test]
fn a_newer_version_never_rewrites_an_older_ones_baseline() {
    let world = versioned();
    world
        .write("../version", "solver-3")
        .set_flux("3.5")
        .run("check")
        .exits(1)
        .says("`basemint mint a@solver-3`");
    world.run("run").exits(0);
    for command in ["accept", "run --force-regen", "mint --from-slot latest --bump-version"] {
        world.run(command).exits(2).says("only the closest baseline");
    }
    assert_eq!(world.git("status --porcelain cases"), "");
    world.run("mint a@solver-3").exits(0);
    assert_eq!(world.git("status --porcelain cases"), "?? cases/a@solver-3/\n");
}

#[test]
fn the_gate_executes_the_baseline_that_fits_its_runner() {
    let world = versioned();
    world
        .append("sim.sh", "# touched\n")
        .run("ci-gate --verify")
        .exits(0)
        .says("a@solver-2.9: not executed")
        .says("a@solver-2.10: executed");
    world.run("ci-gate --verify --variant solver-2.9").exits(1);
    world.run("ci-gate --verify --variant other").exits(2).says("no baseline fits other");
}

#[test]
fn named_baselines_are_created_listed_compared_with_and_replaced() {
    let world = World::minted();
    world.write("runs/one/field.json", "{\"flux\": 2.5}").write("runs/one/grid.txt", "1.0 2.0 3.0\n");
    world.run("baseline create smoke --from runs/one --description known-good").exits(0);
    let listed = &world.run("baseline list --json").exits(0).json()[0];
    assert_eq!(
        json!([listed["name"], listed["case"], listed["source"], listed["description"]]),
        json!(["smoke", "a", "runs/one", "known-good"])
    );
    world.remove("runs").run("check --baseline smoke").exits(1).says("a@smoke");
    world.run("check --baseline smoek").exits(2);
    world.set_flux("2.5").run("check --baseline smoke --from-dir model").exits(0);

    let before = world.commit().snapshot("cases");
    world.run("baseline promote cases/a/output/latest smoke").exits(2).says("--overwrite");
    for own in ["cases/a@smoke", "cases/a@smoke/output/latest", "cases"] {
        world
            .run(&format!("baseline create smoke --from {own} --overwrite"))
            .exits(2)
            .says("its own directory");
    }
    assert!(world.snapshot("cases") == before);
    world.run("baseline promote cases/a/output/latest smoke --overwrite").exits(0);
    world.set_flux("1.5").run("check a@smoke").exits(0).says("3 identical");
}

#[test]
fn sweeps_leave_a_named_baseline_alone_and_the_gate_and_pins_see_it() {
    let world = World::project();
    let daemon = Daemon::start(&world);
    let world = daemon.writer(&world);
    world.write("cases/a/catalog.yaml", "1\n").run("baseline create v1 --from model").exits(0);
    world.branch_off();
    world.write("cases/a/catalog.yaml", "2\n").set_flux("2.5");
    assert_eq!(case_ids(world.run("mint --bump-version --json").exits(0)), ["a"]);
    assert_eq!(case_ids(world.run("check a --json").exits(0)), ["a"]);
    world.run("ci-gate --verify --strict").exits(0).says("skip     a@v1");
    assert_eq!(world.run("store pin --json").exits(0).json()["pinned"]["blobs"], 3);
    world.append("extract.sh", "# touched\n").run("ci-gate").says("replay   a@v1");
    world.remove("cases/a@v1").run("ci-gate").exits(1);
}

#[test]
fn calling_a_variant_named_does_not_get_it_past_the_gate() {
    let world = versioned();
    world.replace("cases/a@solver-2.10/manifest.json", "{", "{\"named_baseline\": {},").set_flux("9.5");
    world.run("ci-gate").says("execute  a@solver-2.10");
    world.run("ci-gate --verify").exits(1);
}
