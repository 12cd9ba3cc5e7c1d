//! A basemint that died leaves its jobs to the next one, which takes only those that it would submit itself.

use basemint_needs::needs;
use rustix::process::Signal;

use super::{Started, minted, runs};
use crate::support::{Slurm, World, eventually};

#[needs("sbatch")]
#[test]
fn the_same_command_goes_on_where_a_dead_login_left_off() {
    let world = minted("scheduler = 'slurm'\ninputs = 'model'\nstdout = 'run.log'");
    world.append("basemint.toml", "[suite.case.c]\n").append("sim.sh", "echo $PWD | tee beside.txt\n");
    world.run("mint --bump-version --scheduler local").exits(0);
    world.write("../runs", "").write("../hold-b", "").write("../hold-c", "");
    let slurm = Slurm::start(&world);
    let check = Started::new(&slurm.user.with("SSH_TTY", "/dev/pts/1"), "check");
    check.prints("a: ");
    eventually("all have started", || runs(&world) == "a b c");
    check.signal(Signal::HUP).says("left 2 jobs in the queue");
    world.run("check c --compare-only").exits(2).says("waits for Slurm job");

    world.remove("../hold-b");
    eventually("b has ended", || slurm.states().iter().filter(|state| *state == "COMPLETED").count() == 2);
    let again = Started::new(&slurm.user.with("SSH_TTY", "/dev/pts/7"), "check");
    again.prints("c: picked up Slurm job");
    world.remove("../hold-c");
    again.ends().exits(0).says("3 ok");
    assert_eq!((runs(&world).as_str(), slurm.states().len()), ("a b c", 3));

    slurm.user.run("check a").exits(0).never_says("picked up");
    assert_eq!(runs(&world), "a a b c");
}

#[needs("sbatch")]
#[test]
fn after_any_change_the_job_is_cancelled_and_the_case_runs_anew() {
    let world =
        minted("scheduler = 'slurm'\nenv = { STEPS = '1' }\nresources = { time = '5m' }\ninputs = 'model'");
    world.write("../solver", "#!/bin/sh\n").shell("chmod +x ../solver").exits(0);
    world.replace("basemint.toml", "execute = '", &format!("execute = '{}; ", world.beside("solver")));
    let slurm = Slurm::start(&world);
    slurm.admit(false);
    type Change = fn(&World) -> World;
    let changes: [(&str, Change); 7] = [
        ("", World::clone),
        ("sim.sh has changed", |world| world.append("sim.sh", "\n").clone()),
        ("model/more.txt has changed", |world| world.write("model/more.txt", "1\n").clone()),
        ("`env`", |world| world.replace("basemint.toml", "STEPS = '1'", "STEPS = '2'").clone()),
        ("`resources`", |world| world.replace("basemint.toml", "'5m'", "'6m'").clone()),
        ("a program that `execute` names", |world| world.append("../solver", "\n").clone()),
        ("the variable LOADEDMODULES", |world| world.with("LOADEDMODULES", "gcc/14")),
    ];
    let mut user = slurm.user.clone();
    for (earlier, (reason, change)) in changes.into_iter().enumerate() {
        user = change(&user);
        let check = Started::new(&user, "check a");
        eventually("it is queued", || slurm.states().len() > earlier);
        check.signal(Signal::KILL).says(reason).never_says("picked up");
        assert_eq!(slurm.states(), [vec!["CANCELLED"; earlier], vec!["PENDING"]].concat(), "{reason}");
    }
}

#[needs("sbatch")]
#[test]
fn an_earlier_job_never_writes_into_a_new_run() {
    let world = minted("scheduler = 'slurm'");
    let good = world.read("sim.sh");
    world.write("sim.sh", "trap '' TERM; echo a >> ../runs; for n in $(seq 900); do sleep 0.1; echo 1 > $BASEMINT_OUTPUT_DIR/stray; done");
    let slurm = Slurm::start(&world);
    let check = Started::new(&slurm.user, "check a");
    eventually("it runs", || runs(&world) == "a");
    check.signal(Signal::KILL);

    // A copy of the project has no say over the job.
    slurm
        .user
        .shell("cp -a . ../copy; cd ../copy; rm -r cases/a/output/latest; git checkout -q sim.sh; basemint check a --scheduler local")
        .exits(0);
    assert_eq!(slurm.states(), ["RUNNING"]);

    world.remove("sim.sh").write("sim.sh", good + "sleep 0.5\n");
    slurm.user.run("check a --scheduler local").exits(0);
    assert!(slurm.states() != ["RUNNING"] && !world.has("cases/a/output/latest/stray"));
}

#[needs("sbatch")]
#[test]
fn files_that_show_late_are_waited_for_and_never_done_without() {
    let world = minted("scheduler = 'slurm'");
    world.write("../hold-a", "").write("../hold-b", "");
    let slurm = Slurm::start(&world);
    let user = slurm.user.with("BASEMINT_FILE_DELAY", "2");
    let mint = Started::new(&user, "mint --bump-version");
    eventually("both run", || runs(&world) == "a b");
    mint.signal(Signal::KILL);
    world.remove("../hold-a").remove("../hold-b");
    eventually("both have ended", || slurm.states() == ["COMPLETED"; 2]);

    world.write("cases/a/output/latest/grid.txt", "1.0");
    user.run("mint a --bump-version").exits(2).says("grid.txt has another size").says("--file-delay");
    assert_eq!(world.manifest()["test_case_version"], 1);

    world.shell("mv cases/b/output/latest/grid.txt ..").exits(0);
    let check = Started::new(&user.with("BASEMINT_FILE_DELAY", "100"), "check b");
    check.prints("picked up");
    std::thread::sleep(std::time::Duration::from_secs(3));
    world.shell("mv ../grid.txt cases/b/output/latest").exits(0);
    check.ends().exits(0).says("2 identical");
}

#[needs("sbatch")]
#[test]
fn a_job_that_needs_another_is_picked_up_only_with_the_same_staged_files() {
    let world = minted("scheduler = 'slurm'");
    world.set_for_case("needs = { 'start.txt' = 'b:grid.txt' }");
    // It makes its folder anew, and `b` writes something else each time.
    let remake = "rm -r $BASEMINT_OUTPUT_DIR; mkdir $BASEMINT_OUTPUT_DIR\n";
    world.write("sim.sh", format!("{remake}{}", world.read("sim.sh")));
    world.append("sim.sh", "[ $BASEMINT_CASE = a ] || echo $SLURM_JOB_ID > $BASEMINT_OUTPUT_DIR/grid.txt\n");
    let slurm = Slurm::start(&world);
    let cut_off = || {
        world.write("../hold-a", "").write("../runs", "");
        let check = Started::new(&slurm.user, "check a -j 1 --max-queued 1");
        eventually("both have started", || runs(&world) == "a b");
        check.signal(Signal::KILL);
        world.remove("../hold-a");
        eventually("it has ended", || slurm.user.shell("squeue -h").stdout.is_empty());
    };
    cut_off();
    slurm.user.run("check a").exits(0).says("a: picked up").says("b: picked up");
    cut_off();
    world.remove("cases/b/output");
    slurm.user.run("check a").exits(0).says("a staged file has changed");
    assert_eq!(runs(&world), "a a b b");
}
