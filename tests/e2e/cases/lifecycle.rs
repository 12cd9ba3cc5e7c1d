//! From `init` to a baseline, and what each verb leaves behind when it fails.

use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::{World, digest, program};

#[test]
fn a_new_user_needs_three_commands_and_no_daemon() {
    let world = World::empty();
    world
        .shell(r#"basemint init --execute 'cp result.csv "$BASEMINT_OUTPUT_DIR"'"#)
        .exits(0)
        .says("basemint mint");
    world.write("result.csv", "t,flux\n0,1.5\n").run("mint").exits(0).says("nobody else can fetch");
    world.run("check").exits(0).says("1 identical, 0 within tolerance, 0 different");
    world.write("result.csv", "t,flux\n0,1.6\n").run("check").exits(1).says("result.csv").says("flux");
    world.run("init").exits(2).says("already exists");
    world.with("CI", "true").run("mint").exits(2).says("BASEMINT_STORE");
}

#[test]
fn mint_writes_the_documented_layout() {
    let world = World::project();
    let minted = world.set_flux("0.123456789").run("mint --json").exits(0).json();
    assert_eq!((&minted["blobs_transferred"], &minted["wire_bytes"]), (&json!(2), &json!(33)));
    let (field, metrics) = (r#"{"flux": 0.123456789}"#, "{\n  \"flux\": 0.1234568\n}\n");
    assert_eq!(world.read("cases/a/regression/metrics.json"), metrics);
    let manifest = json!({
        "catalog_hash": null,
        "committed": {"metrics.json": digest(metrics)},
        "native": {
            "field.json": {"sha256": digest(field), "size": 21},
            "grid.txt": {"sha256": digest("1.0 2.0 3.0\n"), "size": 12},
        },
        "schema": 1,
        "test_case_version": 1,
    });
    assert_eq!(world.read("cases/a/manifest.json"), format!("{manifest:#}\n"));
    assert_eq!(world.read(&format!("../store/{}/{}", &digest(field)[..2], digest(field))), field);
    assert_eq!(world.read("cases/a/output/latest/regression/metrics.json"), metrics);
    assert!(world.read("cases/a/output/latest/.source.json").contains(r#""source": "execute""#));
    assert_eq!(
        world.git("status --porcelain -uall cases"),
        "?? cases/a/manifest.json\n?? cases/a/regression/metrics.json\n"
    );
}

#[test]
fn a_mismatch_names_the_values_worst_first_and_then_the_next_command() {
    let world = World::project();
    world.write("model/field.json", r#"{"near": 1.0, "far": 2.0, "same": 3.0}"#).run("mint").exits(0);
    let before = world.snapshot("cases");
    let output = world
        .write("model/field.json", r#"{"near": 1.01, "far": 4.0, "same": 3.0}"#)
        .run("check --committed-only")
        .exits(1);
    let lines: Vec<_> = output.stdout.lines().collect();
    assert!(
        lines[2].split_whitespace().eq(["regression/metrics.json:", "far", "100%", "2", "4"]),
        "{output}"
    );
    assert!(
        lines[3].contains("near") && lines[4].contains("1e-06") && lines[6].contains("`basemint accept a`"),
        "{output}"
    );
    world.run("check --committed-only --top 1").exits(1).says("and 1 more").never_says("near");
    assert!(world.snapshot("cases") == before && world.has("cases/a/output/latest/field.json"));
}

#[test]
fn rounding_cannot_flip_a_verdict() {
    let world = World::project();
    world.add_rule("rtol = 1e-9").set_flux("1.00000049999").run("mint").exits(0);
    world.set_flux("1.00000050001").run("check").exits(0);
    world.set_flux("1.0000012").run("check --committed-only").exits(1);
}

#[test]
fn run_promotes_only_a_first_baseline() {
    let world = World::project();
    assert_eq!(world.run("list --json").json()[0]["state"], "new");
    world.run("run").exits(0);
    assert_eq!((&world.manifest()["native"], world.has("../store")), (&json!({}), false));
    world.run("replay").exits(0);
    world.with("BASEMINT_CACHE_DIR", "../elsewhere").run("replay").exits(2).says("basemint mint");
    world.run("mint").exits(0);
    let before = world.snapshot("cases");
    world.set_flux("2.5").run("run --label after").exits(0).says("left as it was");
    assert!(world.snapshot("cases") == before);
    world.run("diff latest after --case a").exits(1).says("flux");
    world.run("build --label after --force-regen").exits(0).says("`native` is now stale");
    assert!(world.read("cases/a/regression/metrics.json").contains("2.5"));
}

#[test]
fn build_and_replay_start_from_native_files_alone() {
    let world = World::minted();
    world.remove("sim.sh").run("build").exits(0);
    world.write("extract.sh", "true\n").run("build").exits(1).says("no output matches `metrics.json`");
    world.run("replay").exits(1).says("no output matches `metrics.json`");
}

#[test]
fn a_named_case_with_no_baseline_fails_and_nothing_is_created() {
    let world = World::project();
    for command in ["check a", "replay a", "check", "replay", "accept a", "build a"] {
        world.run(command).exits(2).says("basemint run a");
        assert!(!world.has("cases"), "{command}");
    }
}

#[test]
fn nothing_passes_vacuously() {
    let world = World::minted();
    world.add_rule("ignore = true").run("check").exits(2).says("nothing was compared");
    world.run("replay").exits(2).says("nothing was compared");
    world.write("sim.sh", "true\n").run("check").exits(1).says("wrote no outputs");
}

#[test]
fn the_slot_of_a_crashed_or_timed_out_run_cannot_be_accepted_or_minted() {
    for (ending, cause) in [("echo boom; exit 3", "boom"), ("kill -9 $$", "137"), ("sleep 60", "timed out")] {
        let world = World::minted();
        let before = world.snapshot("cases");
        world
            .set_for_case("timeout = 3\nxfail = 'never covers a crash'")
            .set_flux("2.5")
            .append("sim.sh", ending);
        world.run("check").exits(1).says(cause);
        for command in ["accept", "mint --from-slot latest --bump-version", "build --force-regen"] {
            world.run(command).exits(2).says("did not finish");
        }
        assert!(world.snapshot("cases") == before);
    }
}

/// Cases `a` and `b`, minted, and then a change to both.
fn two_changed_cases() -> World {
    let world = World::project();
    world.append("basemint.toml", "[suite.case.b]\n").run("mint -j 2").exits(0);
    world.branch_off();
    world.set_flux("2.5");
    world
}

#[test]
fn a_case_that_fails_is_untouched_and_anothers_success_stands() {
    let world = two_changed_cases();
    let before = world.snapshot("cases/a");
    world
        .append("sim.sh", "test $BASEMINT_CASE = b\n")
        .run("mint --bump-version")
        .exits(1)
        .says("1 ok, 1 failed");
    assert!(world.snapshot("cases/a") == before);
    assert!(world.read("cases/b/regression/metrics.json").contains("2.5"));
    world.run("replay").exits(0);
}

#[test]
fn an_interrupt_ends_the_command_and_leaves_its_case_untouched() {
    let world = two_changed_cases();
    let before = world.snapshot("cases/b");
    world.append(
        "sim.sh",
        "test $BASEMINT_CASE = a || { echo $$ > ../pid.new; mv ../pid.new ../pid; exec sleep 60; }\n",
    );
    let mut mint =
        world.command(program("basemint")).args(["mint", "--bump-version", "--json"]).spawn().unwrap();
    let start = Instant::now();
    while !world.has("../pid") {
        assert!(start.elapsed() < Duration::from_secs(60));
        std::thread::sleep(Duration::from_millis(10));
    }
    kill_process(Pid::from_child(&mint), Signal::TERM).unwrap();
    assert!(!mint.wait().unwrap().success());
    // Until it is reaped, an ended process lingers as a zombie.
    world.shell("for try in $(seq 500); do grep -qs 'State:.[^Z]' /proc/$(cat ../pid)/status || exit 0; sleep 0.01; done; exit 1").exits(0);
    assert!(world.snapshot("cases/b") == before);
    assert_eq!(world.manifest()["test_case_version"], 2);
}

#[test]
fn an_error_outranks_a_failure() {
    two_changed_cases()
        .write("cases/a/manifest.json", "{")
        .run("check")
        .exits(2)
        .says("1 failed, 1 could not be done");
}

#[test]
fn a_dry_run_writes_nothing() {
    let world = World::project();
    world.run("mint --dry-run").exits(0).says("would upload 2 blobs");
    assert!(!world.has("../store") && world.snapshot("cases").is_empty());
}

#[test]
fn a_store_that_cannot_be_written_stops_mint_before_it_executes() {
    let world = World::project();
    world.write("../store", "a file").run("mint").exits(2);
    assert!(!world.has("cases"));
}

#[test]
fn xfail_covers_a_mismatch_and_an_unexpected_pass_is_reported() {
    let world = World::minted();
    world.set_for_case("xfail = 'old solver'").run("check").exits(0).says("remove the mark");
    world.set_flux("2.5").run("check").exits(0).says("xfail  a: old solver");
}

#[test]
fn an_edited_committed_file_never_passes() {
    let world = World::minted();
    world.set_flux("2.5").replace("cases/a/regression/metrics.json", "1.5", "2.5");
    world.run("check --committed-only").exits(1).says("edited");
    assert_eq!(world.run("list --json").json()[0]["state"], "edited");
}
