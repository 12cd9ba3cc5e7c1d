//! Changes that pass the gate with a warning, and fail it under `--strict`.

use serde_json::json;

use crate::support::World;

#[track_caller]
fn warns(world: &World, text: &str) {
    let rulings = world.run("ci-gate --json").exits(0).json();
    assert!(rulings[0]["warnings"].to_string().contains(text), "expected {text:?} in {rulings}");
    assert_eq!(world.run("ci-gate --json --strict").exits(1).json()[0]["action"], "fail");
    world.git("checkout -q .");
}

/// It fails, until the case is bumped.
#[track_caller]
fn takes_a_bump(world: &World, text: &str) {
    world.run("ci-gate").exits(1).says(text).says("--bump-version");
    world.run("mint --bump-version --from-replay").exits(0).says("version 2");
    warns(world, text);
}

#[test]
fn loosened_rules() {
    let world = World::minted();
    takes_a_bump(world.add_rule("rtol = 1e-3"), "rtol");
    takes_a_bump(world.add_rule("key = 'flux'\natol = 1"), "atol");
    takes_a_bump(world.add_rule("file = '*.txt'\nignore = true"), "rules loosened");
    takes_a_bump(world.set_for_case("xfail = 'known'"), "xfail");
    takes_a_bump(world.set("native = ['*.json']"), "`native` is narrower");
    takes_a_bump(world.set("redact = [{ key = 'flux' }]"), "hides `flux`");
    takes_a_bump(world.unset("execute"), "`execute` was removed");
    takes_a_bump(world.unset("execution_paths").set("execution_paths = []"), "now empty");
    warns(
        world.unset("execution_paths").set("execution_paths = ['sim.sh']"),
        "`execution_paths` is narrower",
    );
    world.replace("basemint.toml", "[\"metrics.json\"]", "[\"m*.json\"]").branch_off();
    takes_a_bump(world.replace("basemint.toml", "m*.json", "metrics.json"), "`committed` is narrower");
}

#[test]
fn tightened_rules_are_no_warning() {
    World::minted().add_rule("rtol = 1e-9").run("ci-gate --strict").exits(0).never_says("warning");
}

#[test]
fn a_catalog_whose_hash_no_longer_follows_it() {
    let world = World::project();
    world.write("cases/a/catalog.yaml", "_metadata: {hash: fixed}\ncells: 4\n").run("mint").exits(0);
    world.branch_off();
    assert_eq!(world.manifest()["catalog_hash"], "fixed");
    warns(world.replace("cases/a/catalog.yaml", "4", "5"), "its hash is unchanged");
    warns(world.edit_manifest(|manifest| manifest["catalog_hash"] = json!(null)), "nulled");
}

#[test]
fn a_diagnostic_version_raised_with_nothing_new() {
    let world = World::project();
    world.set("manifest_schema = 2").run("mint").exits(0);
    world.branch_off();
    warns(
        world.edit_manifest(|manifest| manifest["diagnostic_version"] = json!(2)),
        "`diagnostic_version` was raised",
    );
}

#[test]
fn baseline_files_that_git_ignores() {
    let world = World::project();
    world.write(".gitignore", "metrics.json\n").branch_off();
    world.run("mint").exits(0);
    warns(&world, "git ignores cases/a/regression/metrics.json");
}

#[test]
fn a_clone_that_lacks_such_a_file_never_passes() {
    for (ignored, status) in [("cases/a/regression/metrics.json", 1), ("cases/a/manifest.json", 2)] {
        let world = World::project();
        world.write("cases/b/catalog.yaml", "").write(".gitignore", ignored).branch_off();
        world.run("mint").exits(0);
        world.commit().git("clean -qfdx");
        world.run("ci-gate").exits(1);
        for verb in ["check", "replay"] {
            world.run(verb).exits(status);
        }
    }
}
