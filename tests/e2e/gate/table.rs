//! Each row of the gate's table.

use serde_json::json;

use crate::support::{World, digest};

/// The table alone decides: nothing is turned into an execution.
fn project() -> World {
    let world = World::project();
    world.unset("execution_paths").set("execution_paths = []").write("cases/a/catalog.yaml", "cells: 4\n");
    world
}

fn after(verb: &str) -> World {
    let world = project();
    world.run(verb).exits(0);
    world.branch_off();
    world
}

#[track_caller]
fn fails_with(world: &World, cause: &str) {
    let ruling = world.gate_says("fail");
    assert!(ruling["reason"].as_str().unwrap().contains(cause), "{ruling}");
}

#[test]
fn an_invalid_manifest_fails() {
    fails_with(after("mint").edit_manifest(|manifest| manifest["schema"] = json!(3)), "`schema` is 3");
}

#[test]
fn no_manifest_fails_if_the_base_has_one_or_it_can_be_executed() {
    let world = project();
    world.branch_off();
    fails_with(&world, "no baseline");
    world.unset("execute").gate_says("skip");
    fails_with(after("mint").remove("cases/a/manifest.json"), "removed");
    fails_with(after("mint").replace("basemint.toml", "[suite.case.a]", "").remove("cases/a"), "removed");
}

#[test]
fn committed_files_that_differ_from_their_manifest_fail() {
    let world = after("mint");
    world.write("cases/a/regression/NOTES.md", "not matched by `committed`").gate_says("skip");
    fails_with(
        world.replace("cases/a/regression/metrics.json", "1.5", "1.6"),
        "regression/metrics.json differs",
    );
    fails_with(world.remove("cases/a/regression/metrics.json"), "regression/metrics.json is missing");
    world.git("checkout -q .");
    fails_with(world.unset("committed"), "NOTES.md is not in the manifest");
}

#[test]
fn a_changed_or_missing_catalog_fails() {
    let world = after("mint");
    fails_with(world.write("cases/a/catalog.yaml", "cells: 5\n"), "catalog.yaml has changed");
    fails_with(world.write("cases/a/catalog.yaml", "cells: 4\r\n"), "line ends");
    fails_with(world.remove("cases/a/catalog.yaml"), "catalog.yaml is missing");
}

#[test]
fn a_new_case_is_replayed_if_it_can_be() {
    let world = project();
    world.branch_off();
    world.run("run").exits(0);
    world.gate_says("skip");
    world.run("mint").exits(0);
    world.gate_says("replay");
}

#[test]
fn an_invalid_base_manifest_counts_as_none_with_a_warning() {
    let world = after("mint");
    let valid = world.read("cases/a/manifest.json");
    world.write("cases/a/manifest.json", "{").branch_off();
    let ruling = world.write("cases/a/manifest.json", valid).gate_says("replay");
    assert!(ruling["warnings"][0].as_str().unwrap().contains("invalid"), "{ruling}");
}

#[test]
fn a_version_that_falls_fails() {
    for key in ["test_case_version", "diagnostic_version"] {
        let world = after("mint");
        world.edit_manifest(|manifest| {
            (manifest["schema"], manifest["diagnostic_version"]) = (json!(2), json!(1));
            manifest[key] = json!(3);
        });
        world.branch_off();
        fails_with(
            world.edit_manifest(|manifest| manifest[key] = json!(2)),
            &format!("`{key}` fell from 3 to 2"),
        );
    }
}

#[test]
fn a_bump_that_the_base_has_meanwhile_taken_fails() {
    let world = after("mint");
    world.set_flux("2.5").run("mint --bump-version").exits(0);
    world.commit().git("checkout -q main");
    world.set_flux("3.5").run("mint --bump-version").exits(0);
    world.commit().git("update-ref refs/remotes/origin/main HEAD");
    world.git("checkout -q change");
    fails_with(&world, "meanwhile reached version 2");

    world.run("mint --bump-version").exits(0);
    assert_eq!(world.manifest()["test_case_version"], 3);
    world.gate_says("replay");
}

#[test]
fn spares_the_same_committed_files_at_the_same_version() {
    let world = after("mint");
    world.set_flux("2.5").run("mint --bump-version").exits(0);
    world.commit().git("update-ref refs/remotes/origin/main HEAD");
    world.git("reset -q --soft HEAD~1");
    world.gate_says("replay");
}

#[test]
fn a_bump_is_replayed_or_else_executed() {
    let world = after("mint");
    world.set_flux("2.5").run("run").exits(0);
    world.run("accept").exits(0);
    fails_with(&world, "awaits its mint");
    world.run("mint").exits(0);
    world.gate_says("replay");
    world.edit_manifest(|manifest| manifest["native"] = json!({})).gate_says("execute");
}

#[test]
fn new_committed_files_without_a_bump_fail() {
    let world = after("mint");
    world.set_flux("2.5").run("run --force-regen").exits(0);
    fails_with(&world, "`test_case_version` has not");
}

#[test]
fn changed_native_files_are_replayed_and_removed_ones_warned_of() {
    let world = after("mint");
    world
        .edit_manifest(|manifest| manifest["native"]["grid.txt"]["sha256"] = json!(digest("other")))
        .gate_says("replay");
    let ruling = world.edit_manifest(|manifest| manifest["native"] = json!({})).gate_says("skip");
    assert!(ruling["warnings"][0].as_str().unwrap().contains("no longer be replayed"), "{ruling}");
}

#[test]
fn a_touched_extraction_is_replayed_if_it_can_be() {
    let touches: [fn(&World) -> &World; 4] = [
        |world| world.append("extract.sh", "# touched\n"),
        |world| world.replace("basemint.toml", "sh extract.sh", "sh  extract.sh"),
        |world| world.replace("basemint.toml", "[\"metrics.json\"]", "[\"metrics*.json\"]"),
        |world| world.set("significant_figures = 9"),
    ];
    for (world, action) in [(after("mint"), "replay"), (after("run"), "skip")] {
        for touch in touches {
            touch(&world).gate_says(action);
            world.git("checkout -q .");
        }
    }
}

#[test]
fn anything_else_is_skipped() {
    let world = after("mint");
    let rulings =
        world.append("sim.sh", "# too heavy to execute\n").commit().run("ci-gate --json").exits(0).json();
    assert_eq!(
        rulings,
        json!([{"case": "a", "action": "skip", "reason": "nothing that it depends on has changed", "warnings": []}])
    );
}
