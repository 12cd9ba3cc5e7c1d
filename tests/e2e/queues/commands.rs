//! A queue that `submit` and `cancel` drive.

use basemint_needs::needs;
use rustix::process::Signal;

use super::{Started, minted, runs};
use crate::support::{Slurm, World, eventually};

/// Its jobs start at once, with none of our variables, and through a profile that exports a credential.
const DETACHED: &str = r#"
submit = 'setsid env -i PATH="$PATH" BASEMINT_TOKEN=from-a-profile sh "$BASEMINT_SCRIPT" > "$BASEMINT_JOB_LOG" 2>&1 & echo $! | tee "$BASEMINT_PROJECT_DIR/../job"'
cancel = 'kill "$BASEMINT_JOB_ID"'
"#;
/// Its jobs are lines of `../queue`, which the test starts itself. It cannot cancel one.
const BY_HAND: &str = r#"
submit = 'echo "$BASEMINT_JOB_NAME $BASEMINT_SCRIPT" >> ../queue; cp "$BASEMINT_SCRIPT" ../script; echo "$BASEMINT_JOB_NAME"'
cancel = 'false'
list_jobs = 'cat ../queue'
"#;

fn has_jobs(world: &World, count: usize) {
    eventually("it is queued", || {
        world.shell("cat cases/a/output/.latest.job/*/id").code == Some(0)
            && world.read("../queue").lines().count() == count
    });
}

#[needs("sbatch")]
#[test]
fn commands_drive_a_real_queue() {
    let world = minted(
        r#"
        submit = 'sbatch --parsable -J "$BASEMINT_JOB_NAME" -o "$BASEMINT_JOB_LOG" -n "$BASEMINT_TASKS" -t "$BASEMINT_TIME" -p "$BASEMINT_PARTITION" "$@" "$BASEMINT_SCRIPT"'
        cancel = 'scancel "$BASEMINT_JOB_ID"'
        list_jobs = 'squeue -h'
        resources = { tasks = 2, time = '3m', partition = 'short', flags = ['--comment', 'a $b'] }
    "#,
    );
    let slurm = Slurm::start(world.write("../hold-b", ""));
    let check = Started::new(&slurm.user, "check");
    check.prints("a: ");
    eventually("both have started", || runs(&world) == "a b");
    check.signal(Signal::HUP);
    let again = Started::new(&slurm.user, "check");
    again.prints("b: picked up job");
    again.signal(Signal::INT).says("cancelled 1 job");
    eventually("b is cancelled", || slurm.states().contains(&"CANCELLED".into()));
    assert_eq!(slurm.jobs("%C %l %P %k"), ["2 3:00 short a $b"; 2]);
}

#[test]
fn a_job_needs_only_its_script_and_one_that_dies_fails() {
    let world = minted(DETACHED).with("BASEMINT_FILE_DELAY", "2");
    world.set("env = { STEPS = '3' }").append("sim.sh", "echo \"$STEPS steps$BASEMINT_TOKEN.\"\n");
    world.run("check -v").exits(0).says("3 steps.");
    for (signal, says) in [("TERM", "was ended by SIGTERM"), ("KILL", "before it could report")] {
        world.write("../hold-a", "").write("../runs", "");
        let check = Started::new(&world, "check a");
        eventually("it runs", || runs(&world) == "a");
        world.shell(&format!("kill -{signal} $(cat ../job)")).exits(0);
        check.ends().exits(1).says(says);
    }
    world.remove("../hold-a").run("check").exits(0);
}

#[test]
fn a_job_that_cannot_be_cancelled_still_writes_nothing() {
    let world = minted(BY_HAND).with("BASEMINT_FILE_DELAY", "1");
    let check = Started::new(&world, "check a");
    has_jobs(&world, 1);
    check.signal(Signal::INT).says("`cancel` failed");
    world.shell("sh ../script").exits(2).says("withdrawn");
    assert_eq!(runs(&world), "");

    world.write("../hold-a", "");
    let check = Started::new(&world, "check a");
    has_jobs(&world, 2);
    let mut job = world.command("sh").arg("../script").spawn().unwrap();
    eventually("it runs", || runs(&world) == "a");
    check.signal(Signal::INT);
    assert_eq!(job.wait().unwrap().code(), Some(1));
    assert!(!world.has("cases/a/output/latest/grid.txt"));
}

#[test]
fn a_job_that_vanishes_fails_and_one_that_is_started_twice_runs_anew() {
    let world = minted(BY_HAND).with("BASEMINT_FILE_DELAY", "1");
    let check = Started::new(&world, "check a");
    has_jobs(&world, 1);
    world.write("../queue", "");
    check.ends().exits(1).says("left the queue before it started");

    world.write("../hold-a", "");
    let check = Started::new(&world, "check a");
    has_jobs(&world, 1);
    let mut first = world.command("sh").arg("../script").spawn().unwrap();
    eventually("it runs", || runs(&world) == "a");
    world.shell("sh ../script").exits(2).says("started before");
    assert_eq!(first.wait().unwrap().code(), Some(1));
    has_jobs(&world, 2);
    world.remove("../hold-a").shell("sh ../script").exits(0);
    check.ends().exits(0).says("was requeued");
}

#[test]
fn a_job_is_not_picked_up_once_any_program_that_it_may_run_was_rebuilt() {
    for (execute, built) in [
        ("\"$SOLVER\"", "../opt/solver"),
        ("cd ../opt && ./solver", "../opt/solver"),
        ("PATH=$BASEMINT_PROJECT_DIR/../opt:$PATH solver", "../opt/solver"),
        ("../opt/${EXE:-solver}", "../opt/solver"),
        ("../opt/solver", "../opt/libphysics.so.2"),
        ("sh sim.sh", "build/bin/solver"),
        ("sh sim.sh", "build/physics.py"),
    ] {
        let world = World::plain();
        let world = world.with("SOLVER", &world.beside("opt/solver"));
        world.replace("basemint.toml", "\"sh sim.sh\"", &format!("'{execute}'")).set(BY_HAND);
        world.write(".gitignore", "build\n").write("../opt/solver", "1").write(built, "1");
        world.shell("find .. -name solver -exec chmod +x {} +").exits(0);
        let run = Started::new(&world, "run");
        has_jobs(&world, 1);
        run.signal(Signal::KILL);
        world.write("build/make.log", "nothing to be done");
        Started::new(&world, "run").prints("picked up");
        world.write(built, "2");
        Started::new(&world, "run").prints("so it runs anew");
    }
}

#[test]
fn retiring_a_case_ends_the_job_that_was_left_for_it() {
    let world = minted(DETACHED);
    let check = Started::new(world.write("../hold-a", ""), "check a");
    eventually("it runs", || {
        runs(&world) == "a" && world.shell("cat cases/a/output/.latest.job/*/id").code == Some(0)
    });
    check.signal(Signal::KILL);
    world.run("retire a --reason obsolete").exits(0);
    assert!(!world.has("cases/a/output/.latest.job"));
    eventually("it has ended", || {
        world.shell("grep -qs '^State:.[RSD]' /proc/$(cat ../job)/status").code != Some(0)
    });
}

#[test]
fn bad_settings_are_named() {
    let world = minted("");
    let plain = world.read("basemint.toml");
    for (settings, says) in [
        ("submit = 'true'", "both `submit` and `cancel`"),
        ("scheduler = 'commands'", "both `submit` and `cancel`"),
        ("resources = { task = 2 }", "did you mean `tasks`"),
        ("resources = { tasks = 0 }", "above zero"),
        ("resources = { tasks = '$NP' }", "`tasks` is $NP"),
        ("resources = { time = 30 }", "name its unit"),
        ("resources = { partition = \"a\\nb\" }", "one line"),
        ("submit = 'echo Your job 7 was submitted'\ncancel = 'true'", "printed no job's id"),
        ("submit = 'echo no such queue >&2; false'\ncancel = 'true'", "no such queue"),
    ] {
        world.write("basemint.toml", &plain).set(settings).run("check a").exits(2).says(says);
    }
    assert_eq!(runs(&world), "");
}
