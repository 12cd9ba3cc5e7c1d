//! `--from-dir`, on a folder where the user's own job ran beside its inputs.

use crate::support::World;

const SIM: &str = "cp mesh/nodes.txt result.txt; echo 2 >> state.txt";

/// The case `a`, whose program writes one file and adds to an input.
fn project() -> World {
    let world = World::plain();
    world.replace("basemint.toml", "sh sim.sh", SIM).set("inputs = '$BASEMINT_CASE_DIR'");
    world
        .write("cases/a/run.cfg", "1\n")
        .write("cases/a/mesh/nodes.txt", "1.5\n")
        .write("cases/a/state.txt", "1\n");
    world
}

fn natives(world: &World) -> Vec<String> {
    world.manifest()["native"].as_object().unwrap().keys().cloned().collect()
}

#[test]
fn inputs_that_did_not_change_are_no_outputs() {
    let world = project();
    world.shell(&format!("cp -R cases/a ../job && cd ../job && {SIM}")).exits(0);
    world.run("mint --from-dir ../job").exits(0).says("passed over the input mesh/nodes.txt and 1 more");
    assert_eq!(natives(&world), ["result.txt", "state.txt"]);
    world.run("check").exits(0);
    world.run("check --from-dir ../job").exits(0);
    // The job ran on other inputs than the case has now.
    world
        .write("cases/a/run.cfg", "2\n")
        .run("check --from-dir ../job")
        .exits(2)
        .says("run.cfg as that is now");
    world.shell("mkdir ../unrun && cp -R cases/a/mesh cases/a/run.cfg ../unrun").exits(0);
    world.run("check --from-dir ../unrun").exits(2).says("no files but the case's inputs");
    // The job left an output unwritten.
    world.shell("cp cases/a/run.cfg cases/a/state.txt ../job").exits(0);
    world.run("check --from-dir ../job").exits(1).says("state.txt is the same as an input");
}

#[test]
fn in_the_inputs_own_folder_git_says_what_changed() {
    let world = project();
    world.commit().shell(&format!("cd cases/a && {SIM}")).exits(0);
    world.run("mint --from-dir cases/a").exits(0);
    assert_eq!(natives(&world), ["result.txt", "state.txt"]);
}

#[test]
fn decks_and_staged_files_are_inputs_too() {
    let world = World::plain();
    world.set("cases = 'decks/*.inp'").set_for_case("needs = { 'start.bin' = 'b:grid.txt' }");
    world.write("decks/a.inp", "1\n").write("decks/b.inp", "2\n");
    world.write("../job/a.inp", "1\n").write("../job/start.bin", "3\n").write("../job/a.dat", "4\n");
    world.run("mint a --from-dir ../job").exits(0);
    assert_eq!(natives(&world), ["a.dat"]);
    world.write("decks/a.dat", "4\n").run("check a --from-dir decks").exits(0);
}

#[test]
fn a_job_of_another_deck_or_one_that_never_ran_does_not_pass() {
    let world = World::empty();
    let suite = "root = 'cases'\ncases = 'test/*.inp'\ninputs = 'test'\nnative = ['*.dat']\nexecute = 'cp a.inp a.dat'";
    world.write("basemint.toml", format!("[store]\nurl = '../store'\n[[suite]]\n{suite}"));
    world.write("test/a.inp", "1\n").write("test/b.inp", "2\n").git("init -q");
    world.run("mint a").exits(0);
    world.shell("cp -R test ../job; cp test/a.inp ../job/a.dat").exits(0);
    world.write("test/b.inp", "3\n").run("check a --from-dir ../job").exits(0);
    world.write("test/a.inp", "9\n").shell("touch ../job/*").exits(0);
    world.run("check a --from-dir ../job").exits(2).says("test/a.inp as that is now");

    world
        .write("test/a.inp", "1\n")
        .write("test/a.dat", "1\n")
        .commit()
        .shell("cp -R test ../unrun")
        .exits(0);
    for folder in ["../unrun", "test"] {
        world.run(&format!("check a --from-dir {folder}")).exits(2).says("no files but the case's inputs");
    }
    world
        .write("../unrun/job.log", "crashed\n")
        .run("check a --from-dir ../unrun")
        .says("a.dat is the same as an input")
        .exits(1);
}
