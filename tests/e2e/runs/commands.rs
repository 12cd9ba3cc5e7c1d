//! A command that failed has failed, and none of its processes outlives it or basemint.

use crate::support::World;

fn executing(script: &str) -> World {
    let world = World::plain();
    world.replace("basemint.toml", "\"sh sim.sh\"", &format!("'''\n{script}\n'''"));
    world
}

/// Fails if a process that `../pids` lists still lives after five seconds.
const ALL_END: &str = "for try in $(seq 50); do grep -qs '^State:.[RSD]' $(sed 's|.*|/proc/&/status|' ../pids) || exit 0; sleep 0.1; done; exit 1";

#[test]
fn a_crash_in_any_step_fails_the_run() {
    for script in [
        "sh crash.sh | tee \"$BASEMINT_OUTPUT_DIR/run.log\"",
        "sh crash.sh\nsh sim.sh",
        "sh crash.sh && echo done\nsh sim.sh",
        "sh crash.sh & sh sim.sh & wait",
        "sh sim.sh; (sleep 0.2; sh crash.sh) &",
    ] {
        let world = executing(script);
        world.write("crash.sh", "sh sim.sh; kill -KILL $$\n").run("mint").exits(1).says("exit status: 137");
        world.shell("cp -R cases/a/output/latest cases/a/output/copied").exits(0);
        for verb in ["accept", "mint --from-slot copied", "mint --from-dir cases/a/output/copied"] {
            world.run(verb).exits(2).says("did not finish");
        }
    }
    let world = World::project();
    world
        .replace("basemint.toml", "sh extract.sh", "false | sh extract.sh")
        .run("mint")
        .exits(1)
        .says("`extract` failed");
    executing("yes | sh sim.sh").run("mint").exits(1).says("{ STEP || true; }");
    executing("{ yes || true; } | sh sim.sh").run("mint").exits(0);
}

#[test]
fn outputs_are_captured_only_once_every_process_has_ended() {
    let world = executing(
        "sh sim.sh; (setsid env -i sh -c \"sleep 0.5; echo 4.0 >> $BASEMINT_OUTPUT_DIR/grid.txt\" &)",
    );
    world.run("mint").exits(0);
    assert_eq!(world.manifest()["native"]["grid.txt"]["size"], "1.0 2.0 3.0\n4.0\n".len());
}

#[test]
fn a_process_that_goes_on_is_ended_and_fails_the_run() {
    let world = executing("sh sim.sh; setsid sleep 60 & echo $! > ../pids");
    world.run("mint").exits(1).says("left processes running").says("sleep").says("`wait`");
    world.shell(ALL_END).exits(0);
}

/// Two writers, one of which leaves its session and drops its environment.
fn with_writers() -> World {
    let world = executing(
        "test -e ../pids || { echo $PPID > ../supervisor; sh writer.sh $BASEMINT_OUTPUT_DIR & setsid env -i sh writer.sh $BASEMINT_OUTPUT_DIR; }\nsleep 0.3; sh sim.sh",
    );
    world.write(
        "writer.sh",
        "trap '' TERM; echo $$ >> ../pids; for n in $(seq 300); do sleep 0.1; echo 1 > $1/stray.txt; done\n",
    );
    world
}

fn kill_mint(world: &World, signal: &str, first: &str) {
    // A shell's background job ignores SIGQUIT, and so would its children. A handler is not inherited.
    signal_hook::flag::register_conditional_default(
        signal_hook::consts::SIGQUIT,
        std::sync::Arc::new(true.into()),
    )
    .unwrap();
    let mut mint = world.command(crate::support::program("basemint")).arg("mint").spawn().unwrap();
    let started = "until [ \"$(cat ../pids 2> /dev/null | wc -l)\" = 2 ]; do sleep 0.05; done";
    world.shell(&format!("MINT={}; {started}; {first} kill -{signal} $MINT", mint.id())).exits(0);
    assert!(!mint.wait().unwrap().success());
}

#[test]
fn commands_end_with_basemint() {
    for signal in ["KILL", "QUIT", "TERM"] {
        let world = with_writers();
        kill_mint(&world, signal, "");
        world.shell(ALL_END).exits(0);
    }
}

#[test]
fn no_survivor_reaches_the_next_run() {
    let world = with_writers();
    // With its supervisor gone first, nothing is left to end the command.
    kill_mint(&world, "KILL", "kill -STOP $MINT; kill -KILL $(cat ../supervisor);");
    world.run("mint").exits(0);
    assert!(world.manifest()["native"].get("stray.txt").is_none());
    world.shell(ALL_END).exits(0);
}

#[test]
fn a_survivor_that_keeps_forking_leaves_no_child_behind() {
    let world = with_writers();
    world.write(
        "writer.sh",
        "trap '' TERM; echo $$ >> ../pids; for n in $(seq 3000); do sleep 1 & sleep 0.01; done\n",
    );
    kill_mint(&world, "KILL", "kill -STOP $MINT; kill -KILL $(cat ../supervisor);");
    world.run("mint").exits(0);
}
