//! The gate beyond its table: executions, verifying, and finding the base.

use serde_json::json;

use crate::support::World;

#[test]
fn a_touched_execution_is_executed() {
    let world = World::project();
    world.write("cases/a/catalog.yaml", "_metadata: {hash: fixed}\ncells: 4\n").run("mint").exits(0);
    world.branch_off();
    let touches: [fn(&World) -> &World; 6] = [
        |world| world.append("sim.sh", "# touched\n"),
        |world| world.remove("model/grid.txt"),
        |world| world.replace("cases/a/catalog.yaml", "4", "5"),
        |world| world.replace("basemint.toml", "sh sim.sh", "sh  sim.sh"),
        |world| world.set_for_case("env = { THREADS = '2' }"),
        |world| world.set_for_case("execute = 'true'"),
    ];
    for touch in touches {
        touch(&world).gate_says("execute");
        world.git("checkout -q .");
    }
    world.write("README", "not in execution_paths").commit().gate_says("skip");
}

#[test]
fn a_failure_is_never_turned_into_an_execution() {
    World::minted().append("sim.sh", "# touched\n").remove("cases/a/regression").gate_says("fail");
}

#[test]
fn a_case_with_no_native_files_is_executed_when_new_or_when_its_extraction_is_touched() {
    let world = World::project();
    world.branch_off();
    world.run("run").exits(0);
    world.gate_says("execute");
    world.branch_off();
    world.gate_says("skip");
    world.append("extract.sh", "# touched\n").gate_says("execute");
}

#[test]
fn without_execution_paths_any_other_tracked_file_counts() {
    let world = World::project();
    world.unset("execution_paths").run("mint").exits(0);
    world.branch_off();
    world.write("untracked.log", "").gate_says("skip");
    world.append("extract.sh", "# touched\n").gate_says("replay");
    world.remove("untracked.log").write("cases/driver.sh", "").commit().gate_says("execute");
}

#[test]
fn path_lists_are_the_union_of_both_sides() {
    let world = World::minted();
    world.unset("extraction_paths").append("extract.sh", "# touched\n").gate_says("replay");
    world.unset("execution_paths").set("execution_paths = ['sim.sh']").set_flux("9").gate_says("execute");
}

#[test]
fn a_branch_that_is_merely_behind_passes() {
    let world = World::minted();
    world.git("checkout -q main");
    world.set_flux("2.5").append("basemint.toml", "[suite.case.b]\n").run("mint --bump-version").exits(0);
    world.commit().git("update-ref refs/remotes/origin/main HEAD");
    world.git("checkout -q change");
    world.write("README", "unrelated").commit().gate_says("skip");
    world.run("ci-gate --verify --strict").exits(0);
}

#[test]
fn verify_replays_and_catches_a_changed_extraction() {
    let world = World::minted();
    world.append("extract.sh", "# harmless\n").run("ci-gate --verify").exits(0).says("replayed");
    world.append("extract.sh", "echo '{\"flux\": 3.0}' > metrics.json\n").run("ci-gate --plan").exits(0);
    world.run("ci-gate --verify").exits(1).says("metrics.json").says("flux");
}

#[test]
fn verify_executes_and_compares_native_files_too() {
    let world = World::minted();
    world
        .write("model/grid.txt", "1.0 2.0000000001 3.0\n")
        .run("ci-gate --verify")
        .exits(0)
        .says("executed")
        .says("replayed");
    world.write("model/grid.txt", "1.0 2.1 3.0\n").run("ci-gate --verify").exits(1).says("grid.txt");
    assert_eq!(world.git("status --porcelain cases"), "");
}

#[test]
fn a_new_or_bumped_baseline_is_executed() {
    let world = World::minted();
    world.append("basemint.toml", "[suite.case.b]\n").set_flux("2.5").run("mint --bump-version").exits(0);
    world.set_flux("1.5").run("ci-gate").exits(1).says("execute  a").says("execute  b").says("2 fail");
}

#[test]
fn without_a_bump_changed_native_files_must_be_equivalent_to_the_bases() {
    let world = World::minted();
    for (grid, code) in [("1.0 2.0000000001 3.0\n", 0), ("1.0 7.0 3.0\n", 1)] {
        world.write("model/grid.txt", grid).run("mint --exact --bump-version").exits(0);
        world.edit_manifest(|manifest| manifest["test_case_version"] = json!(1));
        world.run("ci-gate --verify").exits(code).says("native files against the base's");
    }
}

#[test]
fn verify_cannot_pass_when_the_store_lacks_a_blob() {
    let world = World::minted();
    world
        .remove("../store")
        .append("extract.sh", "# touched\n")
        .run("ci-gate --verify")
        .exits(2)
        .says("store copy");
}

#[test]
fn a_case_that_is_frozen_on_the_base_cannot_change() {
    let world = World::minted();
    world.set_for_case("frozen = true").branch_off();
    world.set_flux("2.5").run("mint --bump-version a").exits(2).says("frozen");
    world.unset("frozen").run("mint --bump-version").exits(0);
    assert!(world.gate_says("fail")["reason"].as_str().unwrap().contains("frozen on the base"));
}

#[test]
fn a_suite_that_loses_its_cases_through_a_config_edit_fails() {
    let world = World::minted();
    world.replace("basemint.toml", "root = \"cases\"", "root = \"elsewhere\"").gate_says("fail");
    let ruling = world.write("basemint.toml", "").gate_says("fail");
    assert!(ruling["reason"].as_str().unwrap().contains("in no suite"), "{ruling}");
}

#[test]
fn a_missing_base_says_what_to_fetch() {
    let world = World::minted();
    world.run("ci-gate --base origin/trunk").exits(2).says("--base main");
    world.git("remote add origin ../elsewhere");
    world.run("ci-gate --base origin/trunk").exits(2).says("git fetch origin trunk");
    world.with("GITHUB_BASE_REF", "release").run("ci-gate").exits(2).says("`origin/release`");
}

#[test]
fn a_clone_too_shallow_for_the_merge_base_says_what_to_fetch() {
    let world = World::minted();
    world.write("README", "one").commit().write("README", "two").commit();
    let clone = world.cloned("shallow", "--depth 1 --no-single-branch");
    clone.run("ci-gate").exits(2).says("git fetch --unshallow");
    clone.git("fetch -q --unshallow");
    clone.gate_says("skip");
}

#[test]
fn a_project_below_the_top_of_its_repository_works() {
    let world = World::minted();
    world.shell("mkdir sub && git mv basemint.toml cases model sim.sh extract.sh sub").exits(0);
    world.branch_off();
    world.append("sub/extract.sh", "# touched\n");
    world
        .shell("cd sub/cases && basemint ci-gate --plan")
        .exits(0)
        .says("replay   a: extract.sh has changed");
}

#[test]
fn under_github_actions_a_failure_is_an_annotation_and_users_text_is_none() {
    let world = World::minted().with("GITHUB_ACTIONS", "true");
    world.write("model/field.json", r#"{"flux": 1.5, "x\n::error::forged": 1}"#);
    let output = world.run("ci-gate --verify").exits(1);
    let commands: Vec<_> = output
        .stdout
        .lines()
        .chain(output.stderr.lines())
        .filter(|line| line.trim_start().starts_with("::"))
        .collect();
    assert!(
        commands.len() == 1 && commands[0].starts_with("::error file=cases/a/manifest.json,"),
        "{output}"
    );
    assert_eq!(
        world.run("ci-gate --verify --json").exits(1).says("::error file=").json()[0]["verification"]["status"],
        "failed"
    );
}
