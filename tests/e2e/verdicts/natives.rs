//! Verdicts on the native files, the built-in summary, and minting without churn.

use serde_json::{Value, json};

use crate::support::{World, digest};

const NOISY: &str = "1.0 2.0000000001 3.0\n";

#[test]
fn check_fetches_only_the_blobs_that_differ() {
    let world = World::minted();
    assert_eq!(world.run("check --json").exits(0).json()["blobs_transferred"], 0);
    let checked = world.write("model/grid.txt", NOISY).run("check --json").exits(0).json();
    assert_eq!(checked["blobs_transferred"], 1);
    assert!(world.run("check").stdout.ends_with("2 identical, 1 within tolerance, 0 different\n"));
}

#[test]
fn a_difference_in_a_native_file_fails_though_the_committed_files_are_the_same() {
    let world = World::minted();
    world
        .write("model/grid.txt", "1.0 2.5 3.0\n")
        .run("check --junit ../report.xml")
        .exits(1)
        .says("grid.txt");
    assert!(
        world.read("../report.xml").contains(r#"tests="3" skipped="0" failures="1""#),
        "{}",
        world.read("../report.xml")
    );
    world
        .remove("model/grid.txt")
        .write("model/new.txt", "1\n")
        .run("check")
        .exits(1)
        .says("grid.txt: missing")
        .says("new.txt: extra");
    world.remove("../store").run("check --committed-only").exits(0);
}

#[test]
fn a_blob_that_cannot_be_fetched_is_never_a_pass() {
    let world = World::minted();
    world
        .write("model/grid.txt", NOISY)
        .remove("../store")
        .run("check")
        .exits(2)
        .says("lacks the blob")
        .says("store copy");
}

#[test]
fn a_rerun_with_only_noise_changes_no_tracked_file_and_uploads_nothing() {
    let world = World::minted();
    let store = world.blobs_in("../store");
    world.write("model/grid.txt", NOISY).set_flux("1.5000009").run("mint").exits(0).says("unchanged");
    assert!(world.git("status --porcelain cases").is_empty() && world.blobs_in("../store") == store);
    world.run("mint --exact --bump-version").exits(0);
    assert_eq!(world.manifest()["native"]["grid.txt"]["sha256"], digest(NOISY));
}

#[test]
fn drift_cannot_add_up() {
    let world = World::minted();
    world.write("model/grid.txt", "1.0000007 2.0 3.0\n").run("mint").exits(0).says("unchanged");
    world.write("model/grid.txt", "1.0000014 2.0 3.0\n").run("mint").exits(1).says("grid.txt");
}

#[test]
fn the_committed_files_come_from_exactly_the_kept_and_the_new_blobs() {
    let world = World::minted();
    world.set_flux("1.5000009").write("model/grid.txt", "9\n").run("mint --bump-version").exits(0);
    let native = &world.manifest()["native"];
    assert_eq!(
        json!([native["field.json"]["sha256"], native["grid.txt"]["sha256"]]),
        json!([digest(r#"{"flux": 1.5}"#), digest("9\n")])
    );
    assert_eq!(world.read("cases/a/regression/metrics.json"), "{\n  \"flux\": 1.5\n}\n");
    world.run("replay").exits(0).says("1 identical");
}

#[test]
fn nothing_is_kept_if_the_fresh_committed_files_are_out_of_tolerance() {
    let world = World::project();
    world
        .write("extract.sh", "cd \"$BASEMINT_OUTPUT_DIR\"\nwc -c < grid.txt > metrics.json\n")
        .run("mint")
        .exits(0);
    world.write("model/grid.txt", NOISY).run("mint --bump-version").exits(0);
    assert_eq!(world.manifest()["native"]["grid.txt"]["sha256"], digest(NOISY));
    world.run("replay").exits(0);
}

#[test]
fn a_blob_that_cannot_be_fetched_is_not_kept() {
    let world = World::minted();
    world.remove("../store").write("model/grid.txt", NOISY).run("mint --bump-version").exits(0);
    assert_eq!(world.manifest()["native"]["grid.txt"]["sha256"], digest(NOISY));
    world.run("replay").exits(0);
}

/// No extractor and no `committed`. The mean of `wave` is zero but for noise.
fn summarised() -> World {
    let world = World::project();
    world
        .unset("extract")
        .unset("committed")
        .remove("model")
        .write("model/table.csv", "t,wave\n0.0,-5.0\n1.0,5.0\n");
    world
}

#[test]
fn the_hints_lead_a_newcomer_to_mint_and_past_a_logs_timing() {
    let world = summarised();
    world.write("model/run.log", "Wall time 1.5 s\nEnergy 2.0\n");
    world.run("check").exits(2).says("`basemint mint a`");
    world.run("mint").exits(0);
    world
        .write("model/run.log", "Wall time 1.7 s\nEnergy 2.0\n")
        .run("check")
        .exits(1)
        .says("`basemint calibrate --write`");
    let other = world.write("model/table.csv", "t,wave\n0.0,-5.0\n1.0,6.0\n").run("check");
    assert!(!other.exits(1).stdout.contains("calibrate"));
}

#[test]
fn a_suite_without_committed_gets_a_summary() {
    let world = summarised();
    world.run("mint").exits(0);
    let summary: Value = serde_json::from_str(&world.read("cases/a/regression/summary.json")).unwrap();
    let wave = &summary["files"]["table.csv"]["variables"]["wave"];
    assert_eq!(
        json!([wave["min"], wave["max"], wave["mean"], wave["norm"]]),
        json!([-5.0, 5.0, 0.0, 7.071068])
    );
    world.run("replay").exits(0).says("summary only");
}

#[test]
fn noise_neither_churns_the_summary_nor_fails_it() {
    let world = summarised();
    world.run("mint").exits(0);
    world.branch_off();
    world.write("model/table.csv", "t,wave\n0.0,-5.0\n1.0,5.000001\n");
    world.run("check").exits(0).never_says("summary only");
    world.run("check --committed-only --label noisy").exits(0).says("summary only");
    world.run("replay").exits(0);
    world.run("diff cases/a/output/latest cases/a/output/noisy").exits(0);
    world.run("accept --label noisy").exits(0);
    world.run("mint --bump-version").exits(0);
    assert_eq!(world.git("status --porcelain cases"), "");
}

#[test]
fn the_summary_gives_a_verdict_only_where_the_native_files_cannot() {
    let world = summarised();
    world.run("run").exits(0);
    world
        .write("model/table.csv", "t,wave\n0.0,-5.0\n1.0,6.0\n")
        .with("BASEMINT_CACHE_DIR", "../elsewhere")
        .run("check")
        .exits(1)
        .says("its max");
    world.run("mint --bump-version").exits(0);
    // Values that change places leave every statistic as it was.
    world.write("model/table.csv", "t,wave\n0.0,6.0\n1.0,-5.0\n").run("check --committed-only").exits(0);
    world.run("check").exits(1).never_says("summary");
    world.run("mint").exits(1).says("wave");
}

#[test]
fn a_file_that_the_summary_cannot_see_into_is_not_passed_as_compared() {
    let world = summarised();
    world.remove("model").write("model/state.bin", b"\0\x01\xff").run("mint").exits(0);
    world.run("replay").exits(0);
    world
        .write("model/state.bin", b"\0\x02\xff")
        .run("check --committed-only")
        .exits(2)
        .says("state.bin was not compared");
    world.run("check").exits(1);
}
