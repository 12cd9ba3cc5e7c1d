//! Against a real Slurm.

use basemint_needs::needs;
use rustix::process::Signal;

use super::{Started, minted, runs, wrapping};
use crate::support::{Slurm, World, eventually};

const SLURM: &str = "scheduler = 'slurm'";

#[needs("sbatch")]
#[test]
fn a_project_gives_the_same_verdicts_through_slurm_and_without_it() {
    let world = minted(
        "matrix = { NP = [2] }\nresources = { tasks = '$NP', time = '4m', flags = ['--comment=suite'] }",
    );
    world.remove("cases").set_for_case("resources = { partition = 'short', flags = ['--comment=own'] }");
    world.append("sim.sh", "echo $BASEMINT_TASKS $BASEMINT_OUTPUT_DIR > $BASEMINT_OUTPUT_DIR/where\n");
    world.append("sim.sh", "[ -z \"$SLURM_JOB_ID\" ] || [ $(srun echo | wc -l) = 2 ]\n");
    let slurm = Slurm::start(&world);
    slurm.user.with("BASEMINT_SCHEDULER", "slurm").run("mint").exits(0);
    let mut asked = slurm.jobs("%T %C %l %P %k");
    asked.sort();
    assert_eq!(asked, ["COMPLETED 2 4:00 main suite", "COMPLETED 2 4:00 short own"]);
    assert_eq!(world.read("cases/a@np2/output/latest/where").split(' ').next(), Some("2"));
    assert!(!world.has("cases/a@np2/output/.latest.job"));

    world.set(SLURM).branch_off();
    slurm.user.run("check --scheduler local").exits(0).says("2 ok");
    assert_eq!(slurm.states().len(), 2);
    world.replace("basemint.toml", "'4m'", "'3m'").set_flux("2.5").commit();
    slurm.user.run("ci-gate").exits(1).says("the setting `resources` has changed").says("flux");
    assert_eq!(slurm.states().len(), 4);
}

#[test]
fn a_machine_without_slurm_says_how_to_do_without() {
    let world = minted(SLURM);
    world
        .shell("mkdir ../bin && ln -s $(command -v git) $(command -v bash) $(command -v sh) ../bin")
        .exits(0);
    world
        .with("PATH", &world.beside("bin"))
        .run("check")
        .exits(2)
        .says("no `sbatch`")
        .says("--scheduler local");
    assert_eq!(runs(&world), "");
    world.run("check --scheduler commands").exits(2).says("set `submit` and `cancel`");
    world.run("check --scheduler pbs").exits(2).says("unknown scheduler `pbs`");
    world.with("BASEMINT_SCHEDULER", "local").run("check").exits(0);
}

#[needs("sbatch")]
#[test]
fn all_jobs_wait_at_once_and_the_wait_counts_for_nothing() {
    let world = minted(
        "scheduler = 'slurm'\ntimeout = 3\nextract = 'mkdir ../extracting; sleep 0.1; rmdir ../extracting'",
    );
    world.append("basemint.toml", &String::from_iter((1..=8).map(|nth| format!("[suite.case.c{nth}]\n"))));
    let slurm = Slurm::start(&world);
    slurm.admit(false);
    let user = wrapping(&slurm.user, "squeue", r#"date +%s.%N >> "${0%/*}/../asked"; exec $REAL "$@""#);
    let mint = Started::new(&user, "mint -j 1 --max-queued 8 --record-cost");
    mint.prints("PartitionDown");
    eventually("eight are queued", || slurm.states().len() == 8);
    std::thread::sleep(std::time::Duration::from_millis(3100));
    assert_eq!(slurm.states(), ["PENDING"; 8]);
    slurm.admit(true);
    mint.ends().exits(0).says("10 ok");
    let cost: serde_json::Value = serde_json::from_str(&world.read("cases/a/cost.json")).unwrap();
    assert!(cost["runners"]["slurm"]["execute_seconds"].as_f64().unwrap() < 3.0, "{cost}");
    let asked = Vec::from_iter(world.read("../asked").lines().map(|time| time.parse::<f64>().unwrap()));
    assert!(asked.len() > 1 && asked.array_windows().all(|[one, next]| next - one >= 0.5), "{asked:?}");
}

#[needs("sbatch")]
#[test]
fn a_job_that_does_not_end_well_fails_its_case_with_the_reason() {
    let world = minted(SLURM);
    world.append(
        "basemint.toml",
        r#"
        [suite.case.crash]
        execute = 'sh sim.sh; echo no convergence; exit 3'
        [suite.case.slow]
        execute = 'sh sim.sh; sleep 100'
        timeout = 1
        [suite.case.large]
        execute = 'sh sim.sh; { head -c 150M /dev/zero; sleep 100; } | tail -c 150M || true'
        resources = { flags = ['--mem=100M'] }
        [suite.case.obliging]
        execute = 'trap "exit 0" TERM; sh sim.sh; scancel $SLURM_JOB_ID; sleep 100'
        [suite.case.endless]
        resources = { partition = 'short', time = '1h' }
        [suite.case.lost]
        resources = { partition = 'nowhere' }
        [suite.case.several]
        resources = { flags = ['--array=1-3'] }
    "#,
    );
    let slurm = Slurm::start(&world);
    let minted = slurm.user.run("mint --json").exits(2).json();
    for (case, status, says) in [
        ("a", "ok", ""),
        ("crash", "failed", "failed (exit status: 3)"),
        ("crash", "failed", "no convergence"),
        ("slow", "failed", "timed out after 1s"),
        ("large", "failed", "ran out of memory (OUT_OF_MEMORY)"),
        ("obliging", "failed", "was cancelled (CANCELLED)"),
        ("endless", "error", "PartitionTimeLimit"),
        ("lost", "error", "invalid partition"),
        ("several", "error", "cannot hold --array"),
    ] {
        let report =
            minted["cases"].as_array().unwrap().iter().find(|report| report["case"] == case).unwrap();
        assert!(report["status"] == status && report.to_string().contains(says), "{report:#}");
        assert_eq!(world.has(&format!("cases/{case}/manifest.json")), status == "ok");
    }
    world.run("accept obliging").exits(2).says("did not finish");
    eventually("no job is left", || slurm.user.shell("squeue -h").stdout.is_empty());
}

#[needs("sbatch")]
#[test]
fn ctrl_c_cancels_its_own_jobs_and_no_others() {
    let world = minted(SLURM);
    world
        .write("../hold-a", "")
        .append("basemint.toml", "resources = { flags = ['--hold', '--ntasks-per-node=3'] }\n");
    let slurm = Slurm::start(&world);
    slurm.user.shell("sbatch --hold --wrap true").exits(0);
    let check = Started::new(&slurm.user, "check");
    eventually("one runs and one waits", || runs(&world) == "a" && slurm.states().len() == 3);
    assert!(slurm.jobs("%T %C").contains(&"PENDING 3".into()));
    check.signal(Signal::INT).says("cancelled 2 jobs").never_says("failed");
    eventually("both are cancelled", || slurm.states() == ["PENDING", "CANCELLED", "CANCELLED"]);
    world.remove("../hold-a");
    slurm.user.run("check a").exits(0).never_says("picked up");
}

#[needs("sbatch")]
#[test]
fn a_job_that_is_requeued_starts_again_in_an_empty_slot() {
    let world = minted(SLURM);
    world.write(
        "sim.sh",
        format!("[ ! -e ../hold-a ] || touch $BASEMINT_OUTPUT_DIR/half-done\n{}", world.read("sim.sh")),
    );
    let slurm = Slurm::start(world.write("../hold-a", ""));
    let check = Started::new(&slurm.user, "check a");
    eventually("it runs", || runs(&world) == "a");
    slurm.admit(false);
    slurm.user.shell("scontrol requeue 1").exits(0);
    check.prints("was requeued");
    world.remove("../hold-a");
    slurm.admit(true);
    check.ends().exits(0);
    assert_eq!(slurm.states(), ["CANCELLED", "COMPLETED"]);
}

#[needs("sbatch")]
#[test]
fn names_stay_text_and_credentials_stay_out() {
    let world = World::plain();
    let odd = r#"50%j of \ '$(touch hacked)' "é""#;
    std::fs::rename(&world.dir, world.root.join(odd)).unwrap();
    let mut world = world.with("BASEMINT_TOKEN", "the-stores-token").with("GITHUB_TOKEN", "the-forges-token");
    world.dir = world.root.join(odd);
    world.set(
        "scheduler = 'slurm'\nenv = { FORGE = '$GITHUB_TOKEN', NOTE = \"`touch hacked`\\n#SBATCH --hold\" }",
    );
    world.set("resources = { flags = ['--comment=$(touch hacked); x'] }");
    world
        .replace("basemint.toml", "case.a]", "case.'a|b;$(touch hacked)']")
        .append("sim.sh", "env > ../seen\n");
    let slurm = Slurm::start(&world);
    slurm.admit(false);
    let mint = Started::new(&slurm.user, "mint");
    eventually("it is queued", || slurm.states().len() == 1);
    world.shell("grep -r -e the-stores-token -e the-forges-token .").exits(1);
    world.shell("grep -r the-stores-token ../slurm").exits(1);
    slurm.admit(true);
    mint.ends().exits(0);
    assert_eq!(slurm.jobs("%k"), ["$(touch hacked); x"]);
    let seen =
        world.shell("cat ../seen").says("FORGE=the-forges-token").says("NOTE=`touch hacked`\n#SBATCH --hold");
    seen.never_says("GITHUB_TOKEN").never_says("the-stores-token");
    assert_eq!(world.shell("find .. -name hacked").stdout, "");
}

#[needs("sbatch")]
#[test]
fn a_limit_on_submissions_and_a_controller_that_is_away_are_waited_out() {
    let world = minted(SLURM);
    let slurm = Slurm::start(&world);
    let user = wrapping(
        &slurm.user,
        "sbatch",
        r#"
        [ -z "$("${REAL%/*}/squeue" -h)" ] || { echo 'sbatch: error: QOSMaxSubmitJobPerUserLimit' >&2; exit 1; }
        exec $REAL "$@""#,
    );
    let user = wrapping(
        &user,
        "squeue",
        r#"
        [ ! -e "${0%/*}/../away" ] || { echo 'Unable to contact slurm controller' >&2; exit 1; }
        exec $REAL "$@""#,
    );
    world.write("../away", "");
    let check = Started::new(&user, "check");
    check.prints("Unable to contact slurm controller; trying on");
    world.remove("../away");
    check.ends().exits(0).says("2 ok");
}

#[needs("sbatch")]
#[test]
fn the_members_of_ensembles_are_jobs() {
    let world = World::plain();
    world.set("scheduler = 'slurm'\nensemble = { members = 12, check = 2 }");
    world.write("sim.sh", "echo $((BASEMINT_MEMBER * 7 % 13)).5 > $BASEMINT_OUTPUT_DIR/mean.txt\n");
    let slurm = Slurm::start(&world);
    slurm.admit(false);
    let mint = Started::new(&slurm.user, "mint -j 1");
    eventually("all are queued", || slurm.states().len() == 12);
    mint.signal(Signal::HUP);
    slurm.admit(true);
    slurm.user.run("mint -j 1").exits(0);
    assert_eq!(slurm.states(), ["COMPLETED"; 12]);
}
