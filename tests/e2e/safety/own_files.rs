//! basemint deletes and overwrites only what it can prove that it wrote.

use crate::support::World;

const MINE: &str = "three days of work\n";

#[test]
fn no_verb_replaces_a_regression_folder_that_it_did_not_write() {
    for path in ["reference.csv", "summary.json", "nested/catalog.yaml", "summary.json/below"] {
        let (world, path) = (World::plain(), format!("cases/a/regression/{path}"));
        world.run("run --label made").exits(0);
        world.remove("cases/a/manifest.json").remove("cases/a/regression").write(&path, MINE);
        world.append("sim.sh", "touch ../executed\n");
        for verb in ["mint", "mint --force", "mint --dry-run", "run --force-regen", "accept --label made"] {
            world.run(verb).exits(2).says(&path).says("move it");
        }
        assert!(
            world.read(&path) == MINE && !world.has("../executed") && !world.has("cases/a/manifest.json")
        );
    }
}

#[test]
fn a_committed_file_that_was_edited_is_the_users_and_a_note_beside_it_stays() {
    let world = World::minted();
    let metrics = world.read("cases/a/regression/metrics.json");
    world.write("cases/a/regression/notes/why.md", MINE).write("cases/a/regression/metrics.json", MINE);
    world.set_flux("2.5").run("mint --bump-version").exits(2).says("regression/metrics.json is in the way");
    assert_eq!(world.read("cases/a/regression/metrics.json"), MINE);
    // As git checks it out where it converts line ends.
    world.write("cases/a/regression/metrics.json", metrics.replace('\n', "\r\n"));
    world.run("mint --bump-version").exits(0);
    assert_eq!(world.read("cases/a/regression/notes/why.md"), MINE);
}

#[test]
fn a_folder_of_the_users_is_read_but_never_becomes_a_slot() {
    let world = World::minted();
    world.set(r"rename = [{ pattern = '_\d', with = '' }]").remove("cases/a/output");
    world
        .shell("mkdir cases/a/output && for n in latest replay; do cp -R model cases/a/output/$n; done")
        .exits(0);
    world.shell("cd cases/a/output/latest && mv grid.txt grid_1.txt").exits(0);
    let before = world.snapshot("cases/a/output/latest");
    for reader in [
        "check --compare-only",
        "build",
        "accept",
        "mint --from-slot latest",
        "check --from-dir cases/a/output/latest",
    ] {
        world.run(reader).exits(0);
    }
    for writer in ["check", "run", "mint", "mint --dry-run", "check --from-dir model --label latest"] {
        world.run(writer).exits(2).says("cases/a/output/latest/field.json").says("--label");
    }
    world.run("replay").exits(2).says("cases/a/output/replay/field.json");
    assert!(world.snapshot("cases/a/output/latest") == before);
}

#[test]
fn a_crashed_run_does_not_vouch_for_a_later_folder_of_its_name() {
    let world = World::project();
    world.append("sim.sh", "rm -r \"$BASEMINT_OUTPUT_DIR\"; cp -R model \"$BASEMINT_OUTPUT_DIR\"; exit 3\n");
    world.run("run").exits(1);
    world.run("run").exits(1).says("exit status: 3");
    world.shell("mv cases/a/output/latest ../crashed").exits(0);
    world.write("cases/a/output/latest/mine.csv", MINE).run("run").exits(2).says("mine.csv");
}

#[test]
fn an_output_folder_that_the_user_shares_stays_theirs() {
    let world = World::plain();
    world.write("cases/a/output/u.txt", "1.5\n").set("inputs = '$BASEMINT_CASE_DIR'");
    world.replace("basemint.toml", "sh sim.sh", "cp -R output/. $BASEMINT_OUTPUT_DIR");
    for verb in
        ["mint --from-dir cases/a/output", "check", "check --label other", "check --from-dir cases/a/output"]
    {
        world.run(verb).exits(0);
    }
    assert_eq!(Vec::from_iter(world.manifest()["native"].as_object().unwrap().keys()), ["u.txt"]);
    assert_eq!(world.commit().git("ls-files cases/a/output"), "cases/a/output/u.txt\n");
}

#[test]
fn the_users_own_gitignore_stays_and_has_to_cover_the_slot() {
    let world = World::project();
    world.write("cases/a/output/.gitignore", "*.nc\n").write("cases/a/output/.lock", MINE);
    world.run("run").exits(2).says("output/.gitignore").says("`/latest/`");
    world.append("cases/a/output/.gitignore", "/latest/\n/.*\n").run("run").exits(0);
    assert_eq!(world.read("cases/a/output/.gitignore"), "*.nc\n/latest/\n/.*\n");
    assert_eq!(world.read("cases/a/output/.lock"), MINE);
}

#[test]
fn a_full_disk_leaves_no_empty_file_and_spoils_no_finished_run() {
    let full =
        |world: &World, verb: &str| world.shell(&format!("trap '' XFSZ; ulimit -f 0; basemint {verb}"));
    let (fresh, world) = (World::empty(), World::project());
    full(&fresh, "init").exits(2);
    assert!(fresh.snapshot(".").is_empty());
    full(&world, "run").exits(2);
    world.run("run").exits(0);
    full(&world, "build").exits(2);
    // As the first release left it.
    world.write("cases/a/output/.gitignore", "").run("mint --from-slot latest").exits(0);
    assert_eq!(world.commit().git("ls-files cases/a/output"), "");
}

/// Kills basemint in place of its Nth rename.
const KILLER: &str = r#"
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
int rename(const char *from, const char *to) {
    static int seen;
    if (strstr(from, ".promoting") && ++seen == atoi(getenv("KILL_AT"))) raise(SIGKILL);
    return ((int (*)(const char *, const char *))dlsym(RTLD_NEXT, "rename"))(from, to);
}
"#;

#[cfg(target_os = "linux")]
#[test]
fn the_next_verb_finishes_or_undoes_a_promotion_that_was_killed() {
    for (nth, verb) in (1..=4).zip(["list", "check --committed-only --label other", "ci-gate", "sync"]) {
        let world = World::project();
        world.replace("basemint.toml", r#"["metrics.json"]"#, r#"["*.json"]"#).run("mint").exits(0);
        world.write("cases/a/regression/notes.md", MINE).branch_off();
        world
            .write("../killer.c", KILLER)
            .shell("cc -shared -fPIC -o ../killer.so ../killer.c -ldl")
            .exits(0);
        world.write("model/new.json", "1").set_flux("2.5");
        let killer = world.with("LD_PRELOAD", &world.beside("killer.so")).with("KILL_AT", &nth.to_string());
        assert_eq!(killer.run("mint --bump-version").code, None, "rename {nth}");
        world.run(verb);
        assert!(!world.has("cases/a/output/.promoting"));
        assert_eq!(world.manifest()["test_case_version"], if nth == 1 { 1 } else { 2 }, "rename {nth}");
        world.run("replay").exits(0);
        assert_eq!(world.read("cases/a/regression/notes.md"), MINE);
    }
}

#[test]
fn a_manifest_that_changes_during_the_run_is_not_overwritten() {
    let world = World::minted();
    world.set_flux("2.5").append("sim.sh", "sed -i.bak '1a\\\n\"note\": 1,' cases/a/manifest.json\n");
    world.run("mint --bump-version").exits(2).says("manifest.json was changed meanwhile");
    assert_eq!(world.manifest()["note"], 1);
}
