//! When a baseline takes a new version, and which.

use serde_json::json;

use crate::support::{World, digest};

#[test]
fn a_change_is_refused_without_the_flag_and_bumps_once_with_it() {
    let world = World::minted();
    let before = (world.snapshot("cases"), world.blobs_in("../store"));
    world.set_flux("2.5").run("mint").exits(1).says("--bump-version");
    assert!((world.snapshot("cases"), world.blobs_in("../store")) == before);
    for flux in ["2.5", "2.5", "3.5"] {
        world.set_flux(flux).run("mint --bump-version").exits(0);
        assert_eq!(world.commit().manifest()["test_case_version"], 2);
    }
}

#[test]
fn the_flag_alone_changes_nothing() {
    let world = World::minted();
    for command in ["mint --bump-version", "mint --from-replay", "mint --from-slot latest", "accept"] {
        world.run(command).exits(0);
        assert_eq!(world.git("status --porcelain"), "", "{command}");
    }
    let before = world.blobs_in("../store");
    assert_eq!(world.run("mint --from-replay --json").json()["blobs_transferred"], 0);
    assert!(world.blobs_in("../store") == before);
}

#[test]
fn native_files_or_rules_alone_take_a_bump() {
    let changes: [fn(&World) -> &World; 2] =
        [|world| world.write("model/grid.txt", "9\n"), |world| world.add_rule("rtol = 0.1")];
    for change in changes {
        let world = World::minted();
        change(&world).run("mint").exits(1).says("takes version 2");
        world.run("mint --bump-version").exits(0);
        assert_eq!(world.manifest()["test_case_version"], 2);
    }
}

#[test]
fn with_no_base_branch_head_stands_in() {
    let world = World::project();
    world.run("mint").exits(0);
    for (flux, version) in [("2.5", 2), ("3.5", 3)] {
        world.commit().set_flux(flux).run("mint --bump-version").exits(0);
        assert_eq!(world.manifest()["test_case_version"], version);
    }
}

#[test]
fn a_fork_accepts_and_a_maintainer_mints() {
    let world = World::minted();
    let store = world.blobs_in("../store");
    world.set_flux("2.5").run("check").exits(1);
    world.run("accept").exits(0);
    let (accepted, files) = (world.manifest(), world.snapshot("cases"));
    assert_eq!((&accepted["test_case_version"], &accepted["native"]), (&json!(2), &json!({})));
    assert_eq!(accepted["proposed_native"]["field.json"]["sha256"], digest(r#"{"flux": 2.5}"#));
    world.run("accept").exits(0).says("unchanged");
    assert!(world.snapshot("cases") == files && world.blobs_in("../store") == store);
    world.commit().run("ci-gate").exits(1).says("awaits its mint").says("a maintainer runs");

    world.run("mint").exits(0);
    world.run("ci-gate --strict").exits(0).says("executed");
    let minted = world.manifest();
    assert_eq!((&minted["test_case_version"], &minted["native"]), (&json!(2), &accepted["proposed_native"]));
    assert!(minted.get("proposed_native").is_none());
}

#[test]
fn accepting_a_slot_that_is_equivalent_to_the_minted_baseline_changes_nothing() {
    let world = World::minted();
    world.set_flux("1.5000009").run("run").exits(0);
    world.run("accept").exits(0);
    assert_eq!(world.git("status --porcelain cases"), "");
}

#[test]
fn a_changed_extractor_is_minted_from_a_replay() {
    let world = World::minted();
    let native = world.manifest()["native"].clone();
    world.remove("sim.sh").append("extract.sh", "echo '{\"flux\": 3.0}' > metrics.json\n");
    world.run("replay").exits(1).says("mint --bump-version --from-replay");
    world.run("mint --bump-version --from-replay").exits(0);
    assert_eq!((&world.manifest()["native"], &world.manifest()["test_case_version"]), (&native, &json!(2)));
    world.run("replay").exits(0);
}

#[test]
fn a_rewritten_manifest_keeps_its_schema_and_unknown_keys() {
    let world = World::minted();
    world.edit_manifest(|manifest| {
        (manifest["schema"], manifest["diagnostic_version"], manifest["owner"]) =
            (json!(2), json!(4), json!("ocean"))
    });
    world.set_flux("2.5").run("mint --bump-version").exits(0);
    let manifest = world.manifest();
    assert_eq!(
        json!([manifest["schema"], manifest["diagnostic_version"], manifest["owner"]]),
        json!([2, 4, "ocean"])
    );
}

#[test]
fn a_slot_made_from_other_inputs_or_edited_since_is_refused() {
    let world = World::project();
    world.write("cases/a/catalog.yaml", "cells: 4\n").run("run").exits(0);
    world
        .write("cases/a/catalog.yaml", "cells: 5\n")
        .run("mint --from-slot latest")
        .exits(2)
        .says("catalog.yaml has changed");
    world.write("cases/a/catalog.yaml", "cells: 4\n").write("cases/a/output/latest/grid.txt", "9\n");
    world.run("mint --from-slot latest").exits(2).says("has changed since the run");
}
