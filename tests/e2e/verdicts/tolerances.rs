//! `audit`, `calibrate` and `history`.

use basemint_needs::needs;
use serde_json::{Value, json};

use crate::presets::climate_ref::history;
use crate::support::{World, test_data};

fn flagged(world: &World, flags: &str, code: i32) -> Vec<Value> {
    world.run(&format!("audit --json {flags}")).exits(code).json()["quantities"].as_array().unwrap().clone()
}

#[needs("data")]
#[test]
fn the_audit_finds_the_real_baseline_where_12_percent_passes() {
    let data = test_data();
    let world = history(&data);
    world.git("checkout -q s047");
    let rows = flagged(&world, "", 1);
    let share = |row: &Value| row["faintest"]["relative"].as_f64().or(row["relative"].as_f64()).unwrap();
    assert!(rows.iter().any(|row| row["case"] == "ilamb/gpp-wecann/cmip6" && share(row) > 0.12));
    assert!(rows.iter().all(|row| share(row) > 0.01));
}

#[test]
fn what_the_audit_says_would_pass_does_and_no_more() {
    for rule in [
        "atol = 0.3",
        "rtol = 0.2",
        "rtol = 0.1\natol = 0.1\nformula = 'baseline'",
        "rtol = 0.2\nformula = 'actual'",
    ] {
        let world = World::project();
        world.add_rule(&format!("key = 'flux'\n{rule}")).run("mint").exits(0);
        let [row] = &flagged(&world, "", 1)[..] else { panic!("{rule}") };
        for (share, code) in [(0.999, 0), (1.001, 1)] {
            let flux = 1.5 * (1.0 + row["relative"].as_f64().unwrap() * share);
            world.set_flux(&flux.to_string()).run("check").exits(code);
        }
        assert_eq!(flagged(&world, "--threshold 30%", 0).len(), 0);
    }
}

#[test]
fn the_audit_reads_summaries_and_on_demand_native_files() {
    let world = World::project();
    world.run("audit").exits(2).says("nothing was audited");
    world.add_rule("file = 'grid.txt'\natol = 0.5").run("mint").exits(0);
    assert_eq!(flagged(&world, "", 0).len(), 0);
    assert_eq!(flagged(&world, "--native", 1).len(), 3);
    world.unset("extract").unset("committed").run("mint --bump-version").exits(0);
    world.run("audit").exits(1).says("50%").says("in 3 of 4 quantities");
    world.run("audit --threshold 5").exits(2).says("such as 1%");
}

/// Each run adds another last digit to the flux, and stamps a log.
fn noisy() -> World {
    let world = World::project();
    let script = r#"echo >> ../runs; n=$(wc -l < ../runs)
cp -R model/. "$BASEMINT_OUTPUT_DIR"
echo "{\"flux\": 1.500${n}, \"field.x[1]\": [100.0, ${n}e-7], \"steps\": 7}" > "$BASEMINT_OUTPUT_DIR/field.json"
"#;
    world.write("sim.sh", script);
    world
}

#[test]
fn calibrated_rules_pass_the_noise_and_not_a_real_change() {
    let world = noisy();
    world.run("mint").exits(0);
    world.run("check").exits(1);
    let rules = world
        .run("calibrate")
        .exits(0)
        .says("10 times")
        .says("rtol = 0.0014")
        .says("atol = 2")
        .never_says("steps");
    world.append("basemint.toml", &rules.stdout).run("check").exits(0);
    world.replace("sim.sh", "1.500", "1.510").run("check").exits(1).says("flux");
    assert_eq!(world.shell("ls -A cases/a/output | grep run-").stdout, "");
}

#[test]
fn calibration_reads_other_machines_slots_and_names_what_no_tolerance_covers() {
    let world = noisy();
    world.run("run --label here").exits(0);
    world.write("model/grid.txt", "one 2.0 3.0\n").run("run --label there").exits(0);
    world.shell("mv cases/a/output/there ../there").exits(0);
    let flags = "calibrate --from-slot here --from-dir ../there --margin 2";
    world.run(flags).exits(1).says("No tolerance covers this").says("# ignore = true").says("rtol = 0.00014");
    assert_eq!(world.read("../runs").len(), 2);
    world.run("calibrate --from-slot here").exits(2).says("not 1");
}

#[test]
fn history_shows_a_drift_that_no_single_step_would() {
    let world = World::project();
    for flux in ["1.5", "1.503", "1.506"] {
        world.set_flux(flux).run("mint --bump-version").exits(0);
        world.commit().write("notes", flux).commit();
    }
    world.set_flux("1.509").run("mint --bump-version").exits(0);
    world.run("history a flux").exits(0).says("+0.2%").says("+0.6%").says("uncommitted");
    let drift = world.run("history a --json").exits(0).json();
    assert_eq!(drift["quantities"][0]["values"], json!([1.5, 1.503, 1.506, 1.509]));
    assert_eq!(drift["versions"][2]["test_case_version"], 3);
    assert_eq!(
        world.run("history a flux --last 2 --json").json()["quantities"][0]["values"],
        json!([1.506, 1.509])
    );
    world.run("history a flx").exits(2).says("did you mean `flux`");
}

#[test]
fn history_follows_a_summarys_statistics() {
    let world = World::project();
    world.unset("extract").unset("committed");
    for field in ["[1.0, 3.0]", "[1.0, 5.0]"] {
        world.set_flux(field).run("mint --bump-version").exits(0);
        world.commit();
    }
    world.run("history a flux").exits(0).says("field.json: flux, mean").says("+50%");
}

#[test]
fn committed_json_keeps_the_digits_that_a_tighter_rule_needs() {
    let world = World::empty();
    let suite =
        "[[suite]]\nroot = 'cases'\nexecute = 'cp m.json \"$BASEMINT_OUTPUT_DIR\"'\ncommitted = ['m.json']\n";
    world.write(
        "basemint.toml",
        format!("{suite}[suite.case.a]\n[[compare]]\nkey = 'energy'\nrtol = 1e-12\n"),
    );
    world.write("m.json", r#"{"energy": 1.0000001, "mass": 1.0000001}"#).run("mint").exits(0);
    for (new, code) in
        [(r#"{"energy": 1.0000001, "mass": 1.0000004}"#, 0), (r#"{"energy": 1.0000004, "mass": 1.0}"#, 1)]
    {
        world.write("m.json", new).run("check --committed-only").exits(code);
    }
}
