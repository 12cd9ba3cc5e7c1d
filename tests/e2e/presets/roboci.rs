use basemint_needs::needs;
use serde_json::{Value, json};

use crate::support::{World, test_data};

#[needs("data")]
#[test]
fn every_pair_of_its_runs_gives_its_own_regression_json() {
    let data = test_data();
    let (world, runs) = (World::empty(), data.join("roboci/runs"));
    let (expected, before) = (world.snapshot(data.join("roboci/expected")), world.snapshot(&runs));
    assert_eq!(expected.len(), 16);
    for (path, bytes) in expected {
        let (current, baseline) = path.file_stem().unwrap().to_str().unwrap().split_once("__vs__").unwrap();
        let theirs: Value = serde_json::from_slice(&bytes).unwrap();
        let runs = runs.display();
        world
            .run(&format!(
                "diff {runs}/{baseline} {runs}/{current} --preset roboci --regression-json ours.json"
            ))
            .exits((theirs["status"] == "fail").into());
        let ours: Value = serde_json::from_str(&world.read("ours.json")).unwrap();
        for part in ["status", "failures", "deltas", "scenario_diffs"] {
            assert_eq!(ours[part], theirs[part], "{part} of {path:?}");
        }
    }
    assert!(world.snapshot(&runs) == before);
}

#[test]
fn a_metric_fails_only_beyond_its_threshold_in_the_wrong_direction() {
    let world = World::empty();
    for (metric, baseline, new, failure) in [
        ("safety_score", "100.0", "95.0", None),
        ("safety_score", "100.0", "91.9", Some("by 8.10%")),
        ("safety_score", "50.0", "99.0", None),
        ("safety_score", "-10.0", "-11.0", Some("by 10.00%")),
        ("safety_score", "100.0", "NaN", Some("to NaN")),
        ("trajectory_ade", "2.0", "2.2", Some("by 10.00%")),
        ("trajectory_ade", "0.0", "0.99", None),
        ("collision_count", "0", "1", Some("from zero baseline by 1")),
        ("miss_rate", "0.0", "0.05", None),
        ("miss_rate", "0.0", "0.051", Some("from zero baseline by 0.051")),
        ("max_jerk", "1.0", "900.0", None),
    ] {
        for (run, value) in [("a", baseline), ("b", new)] {
            // The later file wins.
            world.write(
                &format!("{run}/summary.json"),
                format!("{{\"success_rate\": 1.0, \"{metric}\": 7.0}}"),
            );
            world.write(
                &format!("{run}/metrics.json"),
                format!("{{\"aggregate\": {{\"{metric}\": {value}}}}}"),
            );
            world.write(&format!("{run}/config.yaml"), format!("{run}: ["));
        }
        world.run("diff a b --preset roboci --regression-json r.json").exits(failure.is_some().into());
        let failures = serde_json::from_str::<Value>(&world.read("r.json").replace("NaN,", "null,")).unwrap();
        let want = Vec::from_iter(failure.map(|how| format!("{metric} regressed {how}")));
        assert_eq!(failures["failures"], json!(want), "{metric} {baseline} {new}");
    }
}

#[test]
fn runs_with_nothing_in_common_do_not_pass() {
    let world = World::empty();
    world.write("a/summary.json", r#"{"safety_score": 1}"#).write("b/summary.json", r#"{"miss_rate": 1}"#);
    world.run("diff a b --preset roboci --regression-json r.json").exits(2).says("nothing was compared");
    assert!(world.read("r.json").contains("\"status\": \"fail\""));
    world.run("diff a b --regression-json r.json").exits(2).says("add --preset roboci");
}

fn project() -> World {
    let world = World::project();
    world.unset("extract").unset("committed").set("preset = 'roboci'");
    world.add_rule("key = 'success_rate'\nmin = 0.9");
    score(&world, r#""success_rate": 0.9, "safety_score": 80.0"#);
    world
}

fn score<'w>(world: &'w World, metrics: &str) -> &'w World {
    world.write("model/summary.json", format!("{{{metrics}}}"))
}

#[test]
fn a_gate_needs_no_baseline_and_keeps_a_bad_run_from_becoming_one() {
    let world = project();
    world.run("check a --bounds-only").exits(0);
    for metrics in [r#""success_rate": 0.89"#, r#""success_rate": NaN"#, r#""safety_score": 80.0"#] {
        for verb in ["check --bounds-only", "run", "accept", "mint"] {
            score(&world, metrics).run(&format!("{verb} a")).exits(1).says("`min` is 0.9");
        }
    }
    assert!(!world.has("cases/a/manifest.json"));
}

#[test]
fn a_known_mismatch_does_not_excuse_a_broken_gate() {
    let world = project();
    world.run("mint").exits(0);
    world.set_for_case("xfail = 'known'");
    score(&world, r#""success_rate": 0.9, "safety_score": 10.0"#).run("check").exits(0).says("xfail");
    score(&world, r#""success_rate": 0.5, "safety_score": 80.0"#).run("check").exits(1);
}

#[test]
fn a_better_run_passes_and_can_be_minted_while_small_losses_do_not_add_up() {
    let world = project();
    world.run("mint").exits(0);
    world.branch_off();
    score(&world, r#""success_rate": 0.9, "safety_score": 77.0"#).run("mint").exits(0).says("unchanged");
    score(&world, r#""success_rate": 0.9, "safety_score": 74.0"#);
    for flags in ["", "--committed-only"] {
        world.run(&format!("check {flags}")).exits(1).says("safety_score regressed by 7.50%");
    }
    score(&world, r#""success_rate": 0.9, "safety_score": 95.0"#).run("check").exits(0);
    world.run("mint").exits(1).says("takes version 2");
    world.run("mint --bump-version").exits(0);
    world.run("ci-gate --verify").exits(0);
    score(&world, r#""success_rate": 0.9, "safety_score": 80.0"#).run("check").exits(1);
}
