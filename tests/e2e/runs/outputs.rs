//! Names, placeholders and redaction: what makes outputs the same on every machine.

use crate::support::{World, digest};

#[test]
fn names_with_spaces_accents_and_shell_syntax_work() {
    let world = World::project();
    world
        .write("model/résumé des flux/a b.txt", "1\n")
        .append("basemint.toml", "[suite.case.'été $(touch pwned); x']\n");
    world.append("sim.sh", "echo \"$BASEMINT_CASE\" > \"$BASEMINT_OUTPUT_DIR/name\"\n").run("mint").exits(0);
    assert!(world.read("cases/a/manifest.json").contains(r"r\u00e9sum\u00e9 des flux/a b.txt"));
    world.branch_off();
    let clone = world.cloned("clone", "");
    clone.run("replay").exits(0);
    assert_eq!(clone.read("cases/été $(touch pwned); x/output/replay/name"), "été $(touch pwned); x\n");
    assert_eq!(clone.read("cases/a/output/replay/résumé des flux/a b.txt"), "1\n");
    clone.run("ci-gate --strict").exits(0);
    assert!(!world.has("pwned"));
}

#[test]
fn one_rule_makes_timestamped_names_stable_and_a_collision_is_an_error() {
    let world = World::project();
    world.set(r"rename = [{ pattern = '_\d{8}', with = '' }]");
    world
        .write("model/run_20250101/log_20250101.txt", "1\n")
        .write("model/index.html", "run_20250101/log_20250101.txt");
    world.run("mint").exits(0);
    assert_eq!(world.manifest()["native"]["run/log.txt"]["size"], 2);
    world.remove("model/run_20250101").write("model/run_20260202/log_20260202.txt", "1\n");
    world
        .write("model/index.html", "run_20260202/log_20260202.txt")
        .run("check")
        .exits(0)
        .says("5 identical");
    world
        .write("model/run_20260202/log_20260303.txt", "2\n")
        .run("check")
        .exits(2)
        .says("would both be named run/log.txt");
}

#[test]
fn paths_become_placeholders_and_a_replay_puts_its_own_back() {
    let world = World::project();
    world.set("placeholders = { MODEL_DIR = 'model' }");
    world.append("sim.sh", r#"O=$BASEMINT_OUTPUT_DIR; printf 'caf\351 %s\r\n' "$O/grid.txt" "$BASEMINT_CASE_DIR" "$PWD/model" "$PWD/model2" > "$O/paths.txt""#);
    world.write("extract.sh", r#"cd "$BASEMINT_OUTPUT_DIR"; F=$(head -n 1 paths.txt | cut -b 6- | tr -d '\r'); test -f "$F" && echo "{\"read\": \"$F\"}" > metrics.json"#);
    world.run("mint").exits(0);
    let lines = ["<OUTPUT_DIR>/grid.txt", "<TEST_DATA_DIR>/a", "<MODEL_DIR>", "<PROJECT_DIR>/model2"];
    let stored = lines.map(|line| [b"caf\xe9 ", line.as_bytes(), b"\r\n"].concat()).concat();
    assert_eq!(world.manifest()["native"]["paths.txt"]["sha256"], digest(stored));
    assert!(world.read("cases/a/regression/metrics.json").contains("\"<OUTPUT_DIR>/grid.txt\""));

    let clone = world.commit().cloned("clone", "");
    world.remove("cases");
    clone.run("replay --label other").exits(0).says("1 identical");
    clone.run("mint --from-replay").exits(0).says("unchanged");
}

#[test]
fn redacted_values_do_not_count() {
    let world = World::project();
    world.set("redact = [{ key = 'host', with = '<HOST>' }, { pattern = '\\d{4}-\\d\\d-\\d\\d' }]\nnative = ['*.txt']");
    world.unset("extract").replace("basemint.toml", "metrics.json", "field.json");
    world
        .write("model/field.json", r#"{"flux": 1.5, "host": "one", "note": "on 2025-01-01"}"#)
        .run("mint")
        .exits(0);
    let committed = world.read("cases/a/regression/field.json");
    assert!(committed.contains("\"<HOST>\"") && committed.contains("on <REDACTED>"), "{committed}");
    // A committed file that `execute` wrote is native too, whatever `native` says.
    assert!(world.manifest()["native"]["field.json"].is_object());
    world
        .write("model/field.json", r#"{"flux": 1.5, "host": "two", "note": "on 2026-02-02"}"#)
        .run("check")
        .exits(0);
    world
        .write("model/field.json", r#"{"flux": 1.6, "host": "one", "note": "on 2025-01-01"}"#)
        .run("check")
        .exits(1);
}

#[test]
fn native_files_are_what_execute_wrote_even_if_extract_changes_them() {
    let world = World::project();
    world
        .append("extract.sh", "echo 9 >> grid.txt; rm field.json; echo 1 > scratch.txt\n")
        .run("mint")
        .exits(0);
    let native = &world.manifest()["native"];
    assert_eq!(Vec::from_iter(native.as_object().unwrap().keys()), ["field.json", "grid.txt"]);
    assert_eq!(native["grid.txt"]["sha256"], digest("1.0 2.0 3.0\n"));
    for command in ["build", "replay", "check", "sync --verify"] {
        world.run(command).exits(0);
    }
    assert_eq!(std::fs::read_to_string(world.cached("1.0 2.0 3.0\n")).unwrap(), "1.0 2.0 3.0\n");
}

#[test]
fn suites_have_their_own_prefixes_and_settings() {
    let world = World::project();
    world.set("name = 'ocean'").append(
        "basemint.toml",
        "[[suite]]\nroot = 'land'\nexecute = 'echo $N > $BASEMINT_OUTPUT_DIR/n.txt'\nenv = { N = '1' }\n",
    );
    world
        .write("land/deep/plot/catalog.yaml", "")
        .run("mint")
        .exits(0)
        .says("ocean/a: minted")
        .says("deep/plot: minted");
    assert_eq!(world.read("land/deep/plot/output/latest/n.txt"), "1\n");
}
