//! Choosing cases by tag, and the ways to run and compare them.

use serde_json::Value;

use crate::support::{Output, World};

pub fn case_ids(output: Output) -> Vec<String> {
    let document = output.json();
    let cases = document.get("cases").unwrap_or(&document).as_array().unwrap().iter();
    cases.map(|case: &Value| case["case"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn tags_choose_cases_and_slow_ones_wait_to_be_asked_for() {
    let world = World::project();
    world.set("folder_tags = true").set_for_case("tags = ['fast', 'alma']");
    world.append("basemint.toml", "[suite.case.b]\ntags = ['fast', 'slow']\n[suite.case.'slow/c']\n");
    world.run("mint --slow").exits(0).says("3 ok");
    for (arguments, want) in [
        ("", &["a"][..]),
        ("'*'", &["a"]),
        ("--slow", &["a", "b", "slow/c"]),
        ("b", &["b"]),
        ("-m 'fast and not slow'", &["a"]),
        ("-m 'alma or (slow and not fast)'", &["a", "slow/c"]),
    ] {
        assert_eq!(
            case_ids(world.shell(&format!("basemint check --json {arguments}")).exits(0)),
            want,
            "{arguments}"
        );
    }
    world.run("check").says("left out 2 slow cases");
    world.shell("basemint check -m 'not alam'").exits(2).says("did you mean `alma`");
    world.shell("basemint check -m 'alma and slow'").exits(2).says("no case");
    world.shell("basemint check -m 'alma and'").exits(2).says("expected a tag");
    assert_eq!(case_ids(world.run("replay --json")).len(), 3);
    world.branch_off();
    world.set_flux("2.5").run("ci-gate --verify").exits(1).says("FAIL   slow/c");
}

#[test]
fn a_timeout_ends_the_whole_process_tree() {
    let world = World::project();
    world.write("stubborn.sh", "trap '' TERM; echo $$ >> ../pids; exec sleep 60\n");
    // In the group; in a session of its own, and orphaned; the same with no environment, but with a parent.
    world.write(
        "sim.sh",
        "sh stubborn.sh &\n(setsid sh stubborn.sh &)\nsetsid env -i sh stubborn.sh &\nwait\n",
    );
    world.set("timeout = 3").run("run").exits(1).says("timed out");
    assert_eq!(world.read("../pids").lines().count(), 3);
    world.shell("for try in 1 2 3 4 5; do grep -qs '^State:.[RSD]' $(sed 's|.*|/proc/&/status|' ../pids) || exit 0; sleep 1; done; exit 1").exits(0);
}

fn in_a_copy() -> World {
    let world = World::empty();
    let suite = "[store]\nurl = '../store'\n[[suite]]\nroot = 'cases'\ninputs = '$BASEMINT_CASE_DIR'\nexecution_paths = ['sim.sh']\n";
    world.write(
        "basemint.toml",
        format!("{suite}execute = 'sh \"$BASEMINT_PROJECT_DIR/sim.sh\"'\n[suite.case.a]\n"),
    );
    world.write("cases/a/rain.txt", "2.5\n").write("cases/a/out/stale.txt", "1\n");
    world.write("sim.sh", "test ! -e manifest.json || exit 9\ncat rain.txt > out/flow.txt; echo 1 > out/stale.txt; pwd > where.txt; rm rain.txt; mkdir __pycache__; date > __pycache__/sim.pyc\n");
    world.git("init -q");
    world
}

#[test]
fn a_case_runs_in_a_copy_of_its_inputs_and_what_it_writes_there_is_its_output() {
    let world = in_a_copy();
    world.run("mint").exits(0);
    assert_eq!(
        Vec::from_iter(world.manifest()["native"].as_object().unwrap().keys()),
        ["out/flow.txt", "out/stale.txt", "where.txt"]
    );
    assert!(
        world.has("cases/a/rain.txt")
            && !world.has("cases/a/out/flow.txt")
            && !world.has("cases/a/output/.latest.inputs")
    );
    world
        .run("check --label other --keep")
        .exits(0)
        .says("3 identical")
        .says("kept cases/a/output/.other.inputs/cases/a");
    assert_eq!(world.read("cases/a/output/.other.inputs/cases/a/out/flow.txt"), "2.5\n");
}

#[test]
fn the_gate_executes_a_case_whose_inputs_changed() {
    let world = in_a_copy();
    world.run("mint").exits(0);
    world.branch_off();
    world.edit_manifest(|manifest| manifest["owner"] = "ocean".into()).gate_says("skip");
    world
        .write("cases/a/rain.txt", "3.5\n")
        .run("ci-gate --verify")
        .exits(1)
        .says("cases/a/rain.txt has changed");
}

#[test]
fn compare_only_judges_the_slot_as_it_is_and_runs_nothing() {
    let world = World::minted();
    world.run("check a --compare-only --label none").exits(2).says("no slot `none`");
    world.set_flux("1.51").run("check").exits(1);
    world.remove("sim.sh").remove("extract.sh").run("check --compare-only").exits(1).says("flux");
    world.add_rule("rtol = 0.1").run("check --compare-only").exits(0).says("2 within tolerance");
    world
        .write("cases/a/output/latest/grid.txt", "9\n")
        .run("check --compare-only")
        .exits(1)
        .says("grid.txt");
    world
        .remove("cases/a/output/latest/grid.txt")
        .run("check --compare-only")
        .exits(1)
        .says("grid.txt: missing");
}

#[test]
fn a_replayed_slot_cannot_stand_in_for_a_run() {
    let world = World::minted();
    for command in ["replay", "build --label replay"] {
        world.run(command).exits(0);
        world.run("check --compare-only --label replay").exits(2).says("the baseline's own");
    }
    world.run("check --from-dir cases/a/output/replay --label copy").exits(2).says("the baseline's own");
}

#[test]
fn existing_references_are_adopted_and_then_frozen() {
    let world = World::project();
    world
        .set("frozen = true")
        .set_for_case("native = ['field.json']")
        .write("reference/a/field.json", "{\"flux\": 1.5000001}");
    let references = world.snapshot("reference");
    world.run("mint --from-dir reference/$BASEMINT_CASE").exits(0);
    world.run("check").exits(0).says("within tolerance");
    let baseline = world.set_flux("2.5").snapshot("cases");
    for command in [
        "mint --bump-version",
        "mint --from-dir model --bump-version",
        "run --force-regen",
        "build --force-regen",
        "accept",
    ] {
        world.run(&format!("{command} a")).exits(2).says("frozen");
    }
    assert!(world.snapshot("cases") == baseline && world.snapshot("reference") == references);
}

#[test]
fn compare_to_runs_another_build_on_the_same_inputs() {
    let world = World::project();
    world.unset("extract").unset("committed");
    let against = |change: &str| {
        world.write("old.sh", format!("eval \"$BASEMINT_EXECUTE\"; cd \"$BASEMINT_OUTPUT_DIR\"; {change}"));
        world.shell("basemint check --compare-to 'sh old.sh'")
    };
    against("").exits(0).says("2 of 2 files identical");
    against("echo 1.0 2.0000000001 3.0 > grid.txt")
        .exits(0)
        .says("1 of 2 files identical, 1 within tolerance");
    against("echo 9 > grid.txt").exits(1).says("1 different");
    against("echo 9 > more.txt").exits(1).says("more.txt: missing");
    against("rm grid.txt").exits(0).says("only this build wrote grid.txt");
    against("mv grid.txt a; mv field.json b").exits(1);
    against("exit 3").exits(2).says("the other build");
    assert!(!world.has("cases/a/manifest.json"));

    world.run("mint").exits(0);
    world.set_flux("2.5");
    against("").exits(1).says("2 of 2 files identical; against the baseline");
    world.set_for_case("xfail = 'old reference'");
    against("").exits(0);
    against("echo 9 > grid.txt").exits(1);
}

#[test]
fn a_file_that_is_written_outside_the_copy_fails_the_case() {
    for name in ["../results/x.dat", "../../x.dat"] {
        let world = in_a_copy();
        world.write("cases/a/output/mine.txt", "1\n");
        world.append("sim.sh", &format!("mkdir -p ../results; echo 1.5 > {name}\n"));
        world.run("run").exits(1).says(&format!("wrote {name}, outside")).says("set `inputs`");
        assert!(world.has("cases/a/output/mine.txt"));
    }
}

#[test]
fn a_write_that_keeps_the_time_is_seen_and_a_link_is_no_write() {
    let world = in_a_copy();
    let script = r#"if [ "$BASEMINT_CASE" = a ]; then echo 1.5 > made; exit; fi; sleep 0.05
        for file in input staged; do cp -p $file old; echo 7.5 > $file; touch -r old $file; rm old; done
        for file in input.2 staged.2; do ln $file link; rm link; chmod +x $file; cat $file; done"#;
    world.write("sim.sh", script).write("cases/b/input", "1.5\n").write("cases/b/input.2", "1.5\n");
    world.append("basemint.toml", "[suite.case.b]\nneeds = { staged = 'a:made', 'staged.2' = 'a:made' }\n");
    world.run("run b").exits(0);
    let is_output = |name| world.has(&format!("cases/b/output/latest/{name}"));
    assert_eq!(["input", "staged", "input.2", "staged.2"].map(is_output), [true, true, false, false]);
}
