//! `needs` and `same_as`: cases that take another's run.

use crate::support::World;

/// Each case adds its steps to a sum, which starts at its restart file if it has one. `read` sorts before `write`.
const SOLVER: &str = r#"
echo "$BASEMINT_CASE" >> "$BASEMINT_PROJECT_DIR/../ran"
test -n "$IN_COPY" || cd "$BASEMINT_OUTPUT_DIR"
sum=$(cat restart.in 2>/dev/null || echo 0)
. "$BASEMINT_INPUT"
echo $sum > state.out
echo "sum $sum.5" > sum.txt
"#;

fn with_restart() -> World {
    let world = World::empty();
    world.write("solver.sh", SOLVER).git("init -q");
    world.write(
        "basemint.toml",
        r#"[store]
url = "../store"
[[suite]]
root = "baselines"
cases = "test/*.inp"
execute = 'sh "$BASEMINT_PROJECT_DIR/solver.sh"'
execution_paths = ["solver.sh"]
#suite
[suite.case.read]
needs = { "restart.in" = "write:state.out" }
#case
"#,
    );
    for (case, steps) in [("write", 2), ("read", 3), ("straight", 5), ("other", 7)] {
        world.write(&format!("test/{case}.inp"), format!("sum=$((sum + {steps}))\n"));
    }
    world
}

fn with_twin() -> World {
    let world = with_restart();
    world
        .set_for_case("same_as = 'straight'")
        .run("mint")
        .exits(0)
        .says("nothing to record; against straight");
    world.branch_off();
    ran(&world);
    world
}

/// The cases that were executed since this was last asked.
fn ran(world: &World) -> String {
    let log = world.read("../ran");
    world.write("../ran", "");
    log.trim().replace('\n', " ")
}

#[test]
fn every_verb_gives_a_reader_this_sweeps_output_and_runs_the_writer_once() {
    let world = with_restart();
    world.append("test/write.inp", "pwd > where.txt\n").append("test/read.inp", "cp from.txt where.txt\n");
    world.replace("basemint.toml", "state.out\"", "state.out\", \"from.txt\" = \"write:where.txt\"");
    world.run("mint").exits(0);
    assert_eq!(ran(&world), "other straight write read");
    assert_eq!(world.read("baselines/read/output/latest/sum.txt"), "sum 5.5\n");
    assert!(!world.read("baselines/read/manifest.json").contains("restart.in"));
    assert!(!world.has("baselines/read/output/latest/restart.in"));
    for (verb, want) in [
        ("check -j 4 read write", "write read"),
        ("check read", "write read"),
        ("run read", "write read"),
        ("mint read", "write read"),
        ("check read --reuse-needed", "read"),
        ("calibrate --runs 2 read", "write read write read"),
        ("calibrate --runs 2 -j 2 read write", "write read write read"),
        ("replay", ""),
    ] {
        world.run(verb).exits(0).never_says("waiting");
        assert_eq!(ran(&world), want, "{verb}");
    }

    // Its last good slot must not stand in for it.
    let minted = world.snapshot("baselines");
    world.write("test/write.inp", "sum=1; pwd > where.txt").run("check read").exits(1).says("4.5");
    world.run("check read --reuse-needed").exits(1).says("stale: test/write.inp has changed").says("4.5");
    world.run("mint --bump-version read").exits(0);
    assert!(world.snapshot("baselines/write").iter().all(|(path, bytes)| minted[path] == *bytes));
    world
        .write("test/write.inp", "sum=2\n")
        .run("accept read")
        .exits(2)
        .says("it needs write, for which test/write.inp");
}

#[test]
fn a_writer_that_fails_in_any_way_fails_its_reader() {
    let world = with_restart();
    world.run("mint").exits(0);
    for (deck, want) in [
        ("echo 2 > state.out; exit 3", "it needs write: `execute` failed (exit status: 3)"),
        ("echo 2 > state.out; kill -KILL $$", "it needs write: `execute` failed"),
        ("echo 2 > state.old; exit", "it needs state.out of write, which wrote none"),
    ] {
        world.write("test/write.inp", deck);
        for verb in ["check read", "check -j 2 read write", "mint --bump-version read"] {
            ran(&world);
            world.run(verb).exits(1).says(want);
            assert_eq!(ran(&world), "write", "{verb}");
        }
        world.run("check --compare-only read").exits(2);
        world.run("check --reuse-needed read").exits(1).says(want);
    }
}

#[test]
fn a_staged_file_is_an_output_only_if_it_is_written_to() {
    for in_copy in [false, true] {
        let world = with_restart();
        if in_copy {
            world.set("inputs = 'test'\nenv = { IN_COPY = 'yes' }").write("test/restart.in", "0");
        }
        world.replace("basemint.toml", "state.out\"", "state.out\", \"grid/fine\" = \"write:mesh/\"");
        world.append("test/write.inp", "mkdir -p mesh/deep; echo 9 > mesh/deep/n; chmod +x mesh/deep/n\n");
        world.append(
            "test/read.inp",
            "test -x grid/fine/deep/n && cp grid/fine/deep/n grid/n.txt; echo 1 >> restart.in\n",
        );
        world.run("mint read write").exits(0);
        let manifest: serde_json::Value =
            serde_json::from_str(&world.read("baselines/read/manifest.json")).unwrap();
        assert_eq!(
            Vec::from_iter(manifest["native"].as_object().unwrap().keys()),
            ["grid/n.txt", "restart.in", "state.out", "sum.txt"]
        );
        assert_eq!(world.read("baselines/read/output/latest/state.out"), "5\n");
        assert_eq!(world.read("baselines/write/output/latest/state.out"), "2\n");
        world
            .shell("mkdir ../job; cd baselines/read/output/latest; cp -R grid *.* \"$OLDPWD/../job\"")
            .exits(0);
        world.run("check read --from-dir ../job").exits(0);
        world
            .replace("test/read.inp", "echo 1 >>", "echo 7 >>")
            .run("check read")
            .exits(1)
            .says("restart.in");
    }
    let world = with_restart();
    world.replace("basemint.toml", "\"restart.in\"", "\"in/restart\"").write("mine/restart", "precious");
    world
        .write("test/read.inp", "rm -r in; ln -s \"$BASEMINT_PROJECT_DIR/mine\" in")
        .run("run read")
        .exits(2);
    assert_eq!(world.read("mine/restart"), "precious");
}

#[test]
fn readers_in_two_processes_and_other_builds_each_get_their_own_writer() {
    let world = with_restart();
    world.append("basemint.toml", "[suite.case.other]\nneeds = { 'restart.in' = 'write:state.out' }\n");
    world.run("mint -j 4").exits(0);
    assert_eq!(ran(&world).matches("write").count(), 1);
    world.shell("basemint check read write & one=$!; basemint check other write && wait $one").exits(0);
    world.write("../old.sh", SOLVER.replace("echo $sum >", "echo 1$sum >"));
    world.run("check read").exits(0);
    world.shell("basemint check read --compare-to 'sh ../old.sh'").exits(1).says("15.5");
}

#[test]
fn ties_that_cannot_hold_are_refused_before_anything_runs() {
    for (settings, want) in [
        ("[suite.case.write]\nneeds = { x = 'read:y' }", "in a cycle: read -> write -> read"),
        ("[suite.case.'*']\nsame_as = 'other'", "in a cycle: other -> other"),
        ("same_as = 'strait'", "did you mean `straight`?"),
        ("same_as = 'straight'\nensemble = { members = 30 }", "one is an ensemble"),
    ] {
        let world = with_restart();
        world.set_for_case(settings).run("check").exits(2).says(want);
        assert!(!world.has("../ran"));
    }
    let world = with_restart();
    for step in 0..60 {
        world.set_for_case(&format!("[suite.case.s{step}]\nexecute = 'true'\nsame_as = 's{}'", step + 1));
    }
    world.set_for_case("[suite.case.s60]\nexecute = 'true'").run("list").exits(2).says("a chain of over 50");
}

#[test]
fn a_twin_is_compared_with_a_fresh_run_and_never_gets_a_baseline() {
    let world = with_twin();
    world.run("check -j 3").exits(0).says("read: against straight: 2 identical");
    assert_eq!(ran(&world).split(' ').count(), 4);
    let row = &world.run("list --json read").exits(0).json()[0];
    assert_eq!(row["needs"], serde_json::json!(["straight", "write"]));
    assert!(row["state"] == "same_as" && row["same_as"] == "straight");
    for verb in [
        "run --force-regen",
        "build",
        "accept",
        "mint --from-slot latest",
        "replay",
        "sync",
        "check --compare-only",
    ] {
        world.run(verb).exits(0);
        assert!(!world.has("baselines/read/manifest.json"), "{verb}");
    }
    world.run("replay read").exits(2).says("has no baseline of its own");
    world
        .run("check read --from-dir baselines/$BASEMINT_CASE/output/latest")
        .exits(0)
        .says("against straight");
    world.run("check read --from-dir baselines/read/output/latest").exits(2).says("the same folder");

    world.write("test/straight.inp", "sum=6\n");
    world.run("run").exits(0);
    for verb in [
        "check read",
        "mint read",
        "accept read",
        "mint --from-slot latest read",
        "check --compare-only read",
    ] {
        world.run(verb).exits(1).says("against straight").says("6.5");
    }
    world.set_for_case("xfail = 'the restart loses a step'").run("check read").exits(0).says("xfail");
    world.append("test/straight.inp", "echo 1 > more.txt\n").run("check read").exits(1).says("a lost file");
    world.write("test/straight.inp", "exit 1").run("check read").exits(1).says("it needs straight");
}

#[test]
fn variants_are_tied_in_step_on_every_platform() {
    let world = with_restart();
    world.set("matrix = { NP = [1, 4] }\nvariant_command = 'echo gcc-13'").remove("test/other.inp");
    world.append("basemint.toml", "[suite.case.'*@np4']\nsame_as = '@np1'\n").run("mint -j 2").exits(0);
    assert_eq!(ran(&world).split(' ').count(), 6);
    assert!(
        world.has("baselines/read@np1@gcc-13/manifest.json")
            && !world.has("baselines/read@np4@gcc-13/manifest.json")
    );
    world.run("check read@np4").exits(0);
    assert_eq!(ran(&world), "write@np4@gcc-13 read@np4@gcc-13 write@np1@gcc-13 read@np1@gcc-13");
    world.branch_off();
    world
        .append("test/write.inp", "sum=$((sum + NP - 1))\n")
        .run("ci-gate")
        .exits(1)
        .says("2 skip, 0 replay, 2 execute, 2 fail");
}

#[test]
fn the_gate_executes_whatever_needs_a_changed_case() {
    let world = with_twin();
    world.run("ci-gate").exits(0).says("4 skip");
    world
        .append("test/write.inp", "\n")
        .run("ci-gate -j 2")
        .exits(0)
        .says("it needs write, for which test/write.inp");
    assert_eq!(ran(&world), "write read straight");
    world.write("test/write.inp", "sum=1\n").run("mint --bump-version write").exits(0);
    world.run("ci-gate").exits(1).says("1 execute, 1 fail").says("against straight");
    world.git("checkout -q .");
    world.replace("basemint.toml", "write:", "other:").run("ci-gate").exits(1).says("`needs` has changed");
}

#[test]
fn the_gate_holds_a_twin_to_what_the_base_held_it_to() {
    let world = with_twin();
    let reset = || world.git("checkout -q .");
    world
        .write("test/read.inp", "sum=7\n")
        .replace("basemint.toml", "'straight'", "'other'")
        .run("check read")
        .exits(0);
    world.run("ci-gate").exits(1).says("in place of straight").says("by the base's settings");
    reset();
    world.write("test/read.inp", "sum=7\n").add_rule("case = 'read'\nrtol = 0.9\nfile = '*'");
    world.run("ci-gate").exits(1).says("rules loosened");
    reset();
    world.set_for_case("xfail = 'soon'").run("ci-gate").exits(0).says("`xfail` is new");
    world.write("test/read.inp", "sum=7\n").run("ci-gate").exits(1);
    reset();
    world
        .unset("execute")
        .unset("needs")
        .run("ci-gate --plan read")
        .exits(1)
        .says("can no longer compare it");
    reset();
    world.unset("same_as").run("ci-gate").exits(1).says("no longer compared with straight");
    world.replace("basemint.toml", "[suite.case.read]\nneeds", "#").remove("test/read.inp");
    world.run("ci-gate").exits(1).says("basemint retire");
    world.run("retire read --reason gone").exits(0);
    world.run("ci-gate").exits(0).says("it was retired");
}

#[test]
fn a_case_becomes_a_twin_only_with_the_results_of_its_baseline() {
    let world = with_restart();
    world.run("mint").exits(0);
    world.branch_off();
    world.set_for_case("same_as = 'straight'");
    for (verb, status) in
        [("check read", 2), ("mint read", 2), ("replay read", 2), ("list", 2), ("ci-gate", 1)]
    {
        world.run(verb).exits(status).says("both `same_as` and a baseline");
    }
    world.remove("baselines/read/manifest.json").remove("baselines/read/regression");
    world.run("ci-gate").exits(0).says("in place of its baseline").says("against the base's baseline");
    world.run("ci-gate --strict").exits(1);
    world.write("test/read.inp", "sum=7\n").replace("basemint.toml", "'straight'", "'other'");
    world.run("ci-gate").exits(1).says("7.5");
}

#[test]
fn an_ensembles_members_share_one_run_of_their_writer() {
    let world = with_restart();
    world
        .set_for_case("ensemble = { members = 12 }")
        .append("test/read.inp", "sum=$((sum * 100 + BASEMINT_MEMBER * 7 % 13))\n");
    world.run("run read -j 3").exits(0);
    assert_eq!(ran(&world), format!("write{}", " read".repeat(12)));
    assert_eq!(world.read("baselines/read/output/latest/state.out"), "507\n");
}

#[test]
fn a_writer_that_was_not_selected_gets_its_stored_input() {
    let world = with_restart();
    world.write("start", "2").write("test/write.inp", "sum=$(cat \"$BASEMINT_PROJECT_DIR/start\")\n");
    world.shell("basemint input add start --case write && basemint mint").exits(0);
    world.branch_off();
    world.remove("start").run("check read").exits(0);
    world.run("check read --reuse-needed").exits(0).never_says("stale");
    world.write("start", "1").run("input add start").exits(0);
    world.run("ci-gate read").exits(1).says("it needs write, for which the stored input start has changed");
}
