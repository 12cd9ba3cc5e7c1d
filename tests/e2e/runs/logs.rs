//! What a run prints, and `calibrate --write`.

use crate::support::World;

const CONFIG: &str = "# Ours.\r\n[store]\r\nurl = '../store'\r\n[[suite]]\r\nroot = 'cases'\r\nexecute = 'sh sim.sh'\r\n\
    stdout = 'run.log'  # as printed\r\n[suite.case.a]\r\n[suite.case.b]\r\n[[compare]]\r\nignore_lines = ['^DEBUG']";

/// Each run is a little slower than the last.
fn logging(energy: &str) -> String {
    format!(
        r#"echo >> ../runs; n=$(wc -l < ../runs)
date; echo "time $(date +%H:%M:%S)"; echo "DEBUG $$"; echo "to stderr $$" >&2
echo "Step Time TotEng"; echo "0 0.5 -2.25"; echo "50 1.5 {energy}"
echo "model time 2000-01-01 06:00:00"
echo "Part | avg time | %total"; echo "Pair | 0.$((n + 10)) | $((n + 50)).5"
"#
    )
}

fn world() -> World {
    let world = World::empty();
    world.write("basemint.toml", CONFIG).write("sim.sh", logging("-2.5"));
    world
}

#[test]
fn one_command_takes_a_log_from_its_own_timings_to_green() {
    let world = world();
    world.run("mint").exits(0);
    world.run("check").exits(1).says("calibrate --write");
    let written = world.run("calibrate --write --json").exits(0).json();
    assert_eq!(written["volatile"]["columns"], serde_json::json!(["%total", "avg time"]));
    let config = world.read("basemint.toml");
    assert!(
        config.starts_with(CONFIG) && !config.contains("case = ") && config.lines().count() < 28,
        "{config}"
    );
    world.run("check").exits(0);
    world.run("audit --all").exits(0).says("a rule leaves out ^DEBUG");
    world.run("calibrate --write").exits(0);
    assert_eq!(world.read("basemint.toml"), config);
    for (from, to) in [("-2.5", "-2.6"), ("50 1.5", "50 1.6"), ("06:00:00", "07:00:00"), ("Pair", "Bond")] {
        world
            .write("sim.sh", logging("-2.5").replace(from, to))
            .run("check")
            .exits(1)
            .never_says("calibrate");
    }
}

#[test]
fn rules_that_were_tried_on_one_case_apply_to_that_case() {
    let world = world();
    world.run("mint").exits(0);
    world.run("calibrate a --write").exits(0).says("case = \"a\"");
    world.run("check a").exits(0);
    world.run("check b").exits(1);
}

#[test]
fn no_tolerance_is_written_for_results_that_move() {
    let world = world();
    world.write("sim.sh", "echo >> ../runs; echo \"energy 1.$(wc -l < ../runs | tr -d ' ')\"");
    world.run("calibrate --write").exits(1).says("key = \"/energy\"").says("not written");
    assert_eq!(world.read("basemint.toml"), CONFIG);
}

#[test]
fn a_clock_shows_in_any_kind_of_file() {
    let world = world();
    world.write("sim.sh", "printf 'Date: %s\\n\\0\\1' \"$(date)\" > \"$BASEMINT_OUTPUT_DIR/out.raw\"");
    world.run("calibrate --write").exits(1).says("No tolerance covers this").says("out.raw");
}

#[test]
fn what_is_printed_is_an_output() {
    let world = world();
    world.write(
        "sim.sh",
        "rm -r \"$BASEMINT_OUTPUT_DIR\"; mkdir \"$BASEMINT_OUTPUT_DIR\"; echo 'E 1.5'; echo aside >&2",
    );
    world.run("run a -v").exits(0).says("E 1.5");
    assert_eq!(world.read("cases/a/output/latest/run.log"), "E 1.5\n");
    world
        .write("sim.sh", "echo diverged; exit 3")
        .run("run a")
        .exits(1)
        .says("diverged")
        .says("latest/run.log");
    world.write("sim.sh", "true").run("run a").exits(1).says("wrote no outputs");
    world
        .write("sim.sh", "echo 1 > \"$BASEMINT_OUTPUT_DIR/run.log\"")
        .run("run a")
        .exits(2)
        .says("give `stdout` another name");
    world
        .replace("basemint.toml", "stdout =", "native = ['*.nc']\nstdout =")
        .run("run a")
        .exits(2)
        .says("never be compared");
}
