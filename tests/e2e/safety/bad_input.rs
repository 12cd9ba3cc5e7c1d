//! Bad input gets exit 2 and its cause, and nothing is lost or half written.

use serde_json::{Value, json};

use crate::support::World;

#[test]
fn a_selector_with_a_typo_gets_a_suggestion() {
    let world = World::project();
    world.append("basemint.toml", "[suite.case.'ocean/coarse']\n");
    for verb in ["list", "run", "build", "mint", "sync", "replay", "check", "accept"] {
        world.run(&format!("{verb} ocean/coarse ocean/corse")).exits(2).says("did you mean `ocean/coarse`");
    }
    world.run("check land/*").exits(2).says("no case matches");
    assert_eq!(world.run("list ocean/* --json").exits(0).json()[0]["case"], "ocean/coarse");
    assert!(!world.has("cases"));
}

#[test]
fn an_unknown_key_gets_a_suggestion() {
    let world = World::project();
    world
        .replace("basemint.toml", "extract =", "extarct =")
        .run("list")
        .exits(2)
        .says("basemint.toml")
        .says("`extract`");
    assert_eq!(world.run("list --json").exits(2).json()["status"], "error");
    world.remove("basemint.toml").run("list").exits(2).says("basemint init");
}

#[test]
fn a_corrupt_manifest_is_refused_before_anything_is_touched() {
    let world = World::minted();
    let before = world.set_flux("2.5").write("cases/a/manifest.json", "<<<<<<< HEAD\n{").snapshot("cases");
    for command in [
        "run --force-regen",
        "build --force-regen",
        "mint --bump-version",
        "accept",
        "check",
        "replay",
        "sync",
        "list",
    ] {
        world.run(command).exits(2).says("cases/a/manifest.json");
        assert!(world.snapshot("cases") == before, "{command}");
    }
    world.run("check").says("merge conflict");
}

#[test]
fn a_bad_field_is_named_and_nothing_is_written_outside_the_slot() {
    let world = World::minted();
    let (entry, outside) = (world.manifest()["native"]["grid.txt"].clone(), world.beside("escaped"));
    let edits: [(&str, Value, &str); 7] = [
        ("schema", json!(true), "`schema` is true"),
        ("schema", json!(1.0), "`schema` is 1.0"),
        ("schema", json!(3), "`schema` is 3"),
        ("native", json!({"x": {"sha256": "../../escaped", "size": 1}}), "native[\"x\"].sha256"),
        ("native", json!({"../../../../../escaped": entry}), "holds `..`"),
        ("native", json!({outside: entry}), "is absolute"),
        ("committed", json!({"../manifest.json": entry["sha256"]}), "`committed`"),
    ];
    for (key, value, cause) in edits {
        world
            .edit_manifest(|manifest| manifest[key] = value)
            .run("replay")
            .exits(2)
            .says("manifest.json")
            .says(cause);
        assert!(!world.has("../escaped"));
        world.git("checkout -q .");
    }
}

#[test]
fn no_path_crosses_a_symlink() {
    for link in ["cases/a/regression", "cases/a/output", "cases/a/output/latest"] {
        let world = World::minted();
        world.write("../victim/metrics.json", "precious").remove(link);
        std::os::unix::fs::symlink(world.beside("victim"), world.dir.join(link)).unwrap();
        let before = world.snapshot("../victim");
        for command in ["replay --label latest", "run --force-regen", "mint --bump-version"] {
            world.run(command).exits(2).says("symlink");
        }
        assert!(world.snapshot("../victim") == before, "{link}");
    }
}

#[test]
fn an_output_that_links_out_of_the_slot_is_not_published() {
    let world = World::project();
    world
        .write("../secret", "private")
        .append("sim.sh", "ln -s \"$PWD/../secret\" \"$BASEMINT_OUTPUT_DIR/leak\"\n");
    world.run("mint").exits(2).says("leak");
    assert!(!world.has("../store"));
}

#[test]
fn a_label_cannot_leave_the_case() {
    World::project().run("run --label ../../x").exits(2).says("a label is");
}

#[test]
fn committed_json_that_is_not_json_names_its_file() {
    let world = World::project();
    world.set_flux("oops").run("mint").exits(2).says("metrics.json: not valid JSON");
    assert!(!world.has("cases/a/manifest.json"));
}

#[test]
fn files_as_windows_saves_them_give_the_same_result() {
    let world = World::minted();
    for file in ["basemint.toml", "cases/a/manifest.json"] {
        world.write(file, format!("\u{feff}{}", world.read(file).replace('\n', "\r\n")));
    }
    world.run("check").exits(0).says("3 identical");
    world.gate_says("skip");
}
