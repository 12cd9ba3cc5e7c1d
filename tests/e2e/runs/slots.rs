//! A slot is what is on disk, is not lost by surprise, and knows the sources that made it.

use crate::support::World;

/// Its log names its own folder, so the slot keeps a captured copy of it.
fn with_log(world: World) -> World {
    world.append(
        "sim.sh",
        "echo \"in $BASEMINT_OUTPUT_DIR: $(cat model/field.json)\" > \"$BASEMINT_OUTPUT_DIR/run.log\"\n",
    );
    world.run("mint").exits(0);
    world.branch_off();
    world
}

const BY_HAND: &str = "BASEMINT_OUTPUT_DIR=$PWD/cases/a/output/latest sh sim.sh";

#[test]
fn a_rerun_by_hand_outranks_the_captured_copy() {
    let world = with_log(World::plain());
    world.shell("cp -R cases/a/output/latest cases/a/output/before").exits(0);
    world.shell(BY_HAND).exits(0);
    world.run("check --compare-only").exits(0);
    world.replace("cases/a/output/latest/run.log", "1.5", "9.5");
    for verb in [
        "check --compare-only",
        "check --from-dir cases/a/output/latest --label other",
        "diff before latest --case a",
        "diff cases/a/output/before cases/a/output/latest",
    ] {
        world.run(verb).exits(1).says("run.log");
    }
    for verb in ["mint --bump-version --from-slot latest", "accept", "build --force-regen"] {
        world.run(verb).exits(2).says("run.log has changed since the run").says("--force");
    }
    world.run("mint --bump-version --from-slot latest --force").exits(0);
    assert!(world.read("cases/a/output/latest/run.log").contains("9.5"));
    world.run("replay").exits(0);
    assert!(world.read("cases/a/output/replay/run.log").contains("output/replay: {\"flux\": 9.5}"));
}

#[test]
fn what_was_extracted_before_a_rerun_by_hand_cannot_pass_it() {
    let world = with_log(World::project());
    world.set_flux("2.5").shell(BY_HAND).exits(0);
    world.run("check --compare-only --committed-only").exits(1).says("metrics.json");
}

#[test]
fn a_copied_slot_shows_each_change() {
    for (change, named) in [
        ("echo 1 > added.txt", "added.txt"),
        ("rm run.log", "run.log"),
        ("echo 1 > run.log", "run.log"),
        ("echo '{\"flux\": 7}' > metrics.json", "metrics.json"),
    ] {
        let world = with_log(World::project());
        world.shell("cp -R cases/a/output/latest ../copy").exits(0);
        let verbs = ["diff cases/a/output/latest ../copy", "check --from-dir ../copy --label other"];
        verbs.iter().for_each(|verb| _ = world.run(verb).exits(0));
        world.shell(&format!("cd ../copy && {change}")).exits(0);
        verbs.iter().for_each(|verb| _ = world.run(verb).exits(1).says(named));
    }
}

#[test]
fn a_replay_leaves_the_last_run_alone() {
    let world = World::minted();
    world.set_flux("2.5").run("check").exits(1);
    world.run("replay").exits(0);
    world.run("mint --from-replay").exits(0).says("unchanged");
    world.run("mint --bump-version --from-slot latest").exits(0);
    world.run("check").exits(0);
}

#[test]
fn an_extraction_that_was_killed_can_be_repeated() {
    let world = World::project();
    world.append("extract.sh", "test -e \"$HOME.go\" || kill -KILL $(cat \"$HOME.pid\")\n");
    world.shell("echo $$ > ../home.pid; exec basemint run");
    world.run("check --compare-only --compare-to true").exits(2).says("basemint build");
    world.write("../home.go", "").run("mint --from-slot latest").exits(0);
    world.run("check").exits(0);
}

/// A failed check of sources that `prepare` has left in some state.
fn checked(prepare: &str) -> World {
    let world = World::plain();
    world.write("cases/a/deck.in", "1\n").write("cases/b/catalog.yaml", "").write("lib/a.py", "1\n");
    world
        .write("tolerances.yaml", "{}\n")
        .set("tolerances = 'tolerances.yaml'")
        .write(".gitignore", "*.dat\n");
    world.append("sim.sh", "date +%N >> scratch.log; date +%N >> cases/a/solver.log\n");
    world.run("mint").exits(0);
    world.write("cases/a/mesh.dat", "1\n").shell(prepare).exits(0);
    world
        .set_flux("2.5")
        .write("page.html", "old")
        .shell("basemint check a --html page.html > said.txt")
        .exits(1);
    world
}

const STATES: [&str; 4] = [
    "true",
    "rm -rf .git",
    "git add -A; git reset -q '*.log'; git commit -qm a",
    "git add -A; git reset -q '*.log' lib; git commit -qm a",
];

#[test]
fn a_slot_whose_sources_have_changed_is_stale() {
    for state in STATES {
        for (change, named) in [
            ("echo 2 > lib/a.py", "lib/a.py"),
            ("rm lib/a.py", "lib/a.py"),
            ("echo '{\"flux\": 1.5}' > model/field.json", "model/field.json"),
            ("echo 2 > cases/a/mesh.dat", "mesh.dat"),
            ("echo 2 > cases/a/new.in", "new.in"),
            ("sed -i.bak 's/sh sim.sh/sh  sim.sh/' basemint.toml", "`execute`"),
        ] {
            let world = checked(state);
            world.shell(change).exits(0);
            for verb in ["mint --bump-version --from-slot latest a", "accept a"] {
                world.run(verb).exits(2).says("stale").says(named);
            }
            world.run("mint --bump-version --from-slot latest --force a").exits(0).says("version 2");
        }
    }
}

#[test]
fn a_commit_a_tolerance_or_another_case_does_not_make_a_slot_stale() {
    for state in STATES {
        let world = checked(state);
        world
            .add_rule("rtol = 1e-5")
            .append("tolerances.yaml", "# wider\n")
            .write("cases/b/catalog.yaml", "x: 1\n");
        world.write("notes.txt", "new\n").run("mint --bump-version b").exits(0);
        world.shell("touch lib/a.py sim.sh; test ! -e .git || { git add -A; git commit -qm b; }").exits(0);
        world.run("mint --bump-version --from-slot latest a").exits(0).says("version 2");
    }
}

#[test]
fn a_source_that_is_edited_during_the_run_makes_it_stale() {
    let world = World::minted();
    world.append("sim.sh", "echo 9 > model/grid.txt\n").commit();
    world.set_flux("2.5").run("check").exits(1);
    world.run("mint --bump-version --from-slot latest").exits(2).says("model/grid.txt has changed");
}

#[test]
fn an_untracked_deck_that_is_edited_during_the_run_makes_it_stale() {
    let world = World::minted();
    world.write("cases/a/deck.in", "1\n").append("sim.sh", "echo 9 > cases/a/deck.in\n");
    std::thread::sleep(std::time::Duration::from_millis(20));
    world.set_flux("2.5").run("check").exits(1);
    world.run("accept").exits(2).says("deck.in has changed");
}

#[test]
fn what_each_run_rewrites_is_no_source() {
    let world = World::plain();
    world
        .write("cases/b/catalog.yaml", "")
        .append("sim.sh", "date +%N > version.h; date +%N > $BASEMINT_CASE.log\n");
    world.run("mint").exits(0);
    world.branch_off();
    world.set_flux("2.5").run("check").exits(1);
    world.run("mint --bump-version --from-slot latest").exits(0);
}

#[test]
fn a_built_program_and_a_new_source_make_a_slot_stale() {
    for (paths, change, named) in [
        ("execution_paths = ['build/solver']", "echo 2 > build/solver", "build/solver"),
        ("", "echo 2 > model/new.txt; git add model", "model/new.txt"),
    ] {
        let world = World::plain();
        world.set(paths).write(".gitignore", "build\n").write("build/solver", "1\n").run("mint").exits(0);
        world.branch_off();
        world.run("check").exits(0);
        world.shell(change).exits(0);
        world.run("check --compare-only").exits(0).says("stale").says(named);
        for verb in ["accept", "mint --from-slot latest", "mint --from-dir cases/a/output/latest"] {
            world.run(verb).exits(2).says("stale").says(named);
        }
    }
}

#[test]
fn a_program_that_git_does_not_hold_makes_a_slot_stale_once_it_is_rebuilt() {
    for (execute, program) in
        [("build/sim", "build/sim"), ("sh wrapper.sh", "build/sim"), ("../bin/sim", "../bin/sim")]
    {
        let world = World::plain();
        let build = |version: u8| {
            std::thread::sleep(std::time::Duration::from_millis(20));
            world.write(program, format!("#!/bin/sh\nsh sim.sh # {version}\n"));
            world.shell(&format!("chmod +x {program}")).exits(0);
        };
        world.write(".gitignore", "build\n").write("wrapper.sh", "\"$BASEMINT_PROJECT_DIR/build/sim\"\n");
        world.replace("basemint.toml", "sh sim.sh", execute);
        build(1);
        world.run("mint").exits(0);
        world.branch_off();
        world.set_flux("2.5").run("check").exits(1);
        if program == "build/sim" {
            build(1);
        }
        world.run("mint --failed --bump-version --dry-run").exits(0);
        build(2);
        for verb in ["accept", "mint --failed --bump-version"] {
            world.run(verb).exits(2).says("stale").says(&format!("{program} has changed"));
        }
    }
}

#[test]
fn an_ignored_module_or_a_link_that_is_turned_to_an_older_build_makes_a_slot_stale() {
    for (change, named) in
        [("echo 2 > build/phys.py", "build/phys.py"), ("ln -sfn v1 ../current", "current/sim")]
    {
        let world = World::plain();
        world.write("../v1/sim", "#!/bin/sh\nsh sim.sh\n").write("../v2/sim", "#!/bin/sh\nsh sim.sh # 2\n");
        world.shell("chmod +x ../v?/sim; ln -s v2 ../current").exits(0);
        world.write(".gitignore", "build\n").write("build/phys.py", "1\n");
        world.write("main.py", "import sys\nsys.path.insert(0, 'build')\nimport phys\n");
        world.replace("basemint.toml", "sh sim.sh", "PATH=$PATH:../current; sim main.py");
        std::thread::sleep(std::time::Duration::from_millis(20));
        world.commit().run("run").exits(0);
        world.run("mint --from-slot latest").exits(0);
        world.shell(change).exits(0);
        world.run("mint --from-slot latest").exits(2).says("stale").says(named);
    }
}

#[test]
fn a_program_that_execute_builds_is_no_source() {
    let world = World::plain();
    let build = "echo \"sh sim.sh # $(date +%N)\" > solver; chmod +x solver";
    world.write(".gitignore", "solver\n").write("make.sh", build).write("cases/b/catalog.yaml", "");
    world.replace("basemint.toml", "sh sim.sh", "sh make.sh; ./solver");
    world.shell("basemint mint && sh make.sh").exits(0);
    world.branch_off();
    world.set_flux("2.5").run("check").exits(1);
    world.run("mint --failed --bump-version").exits(0);
}

#[test]
fn a_folder_that_is_handed_in_leaves_the_last_run_alone() {
    let world = World::minted();
    world.shell("cp -R model ../old").exits(0);
    world.set_flux("2.5").run("check").exits(1);
    for verb in ["check --from-dir ../old", "mint --from-dir ../old", "baseline create v1 --from ../old"] {
        world.run(verb).exits(0);
        assert!(world.read("cases/a/output/latest/field.json").contains("2.5"), "{verb}");
    }
}

#[test]
fn accept_records_what_the_extractor_gives_now() {
    let world = World::minted();
    world.append("extract.sh", "echo '{\"flux\": 666}' > metrics.json\n").run("check").exits(1);
    world.replace("extract.sh", "666", "3").run("accept").exits(0);
    assert!(world.read("cases/a/regression/metrics.json").contains(": 3"));
}

#[test]
fn an_old_replay_cannot_undo_a_newer_baseline() {
    let world = World::minted();
    world.run("replay").exits(0);
    world.set_flux("2.5").run("mint --bump-version").exits(0);
    for verb in ["mint --bump-version --from-slot replay", "accept --label replay"] {
        world.run(verb).exits(2).says("the baseline has changed");
    }
}

#[test]
fn a_slot_whose_marker_a_power_cut_blanked_is_never_used_and_is_replaced() {
    let world = World::minted();
    for blank in [&[][..], &[0; 900]] {
        world.write("cases/a/output/latest/.source.json", blank);
        world.run("check --compare-only").exits(2);
        world.run("check").exits(0);
    }
    world.write("cases/a/output/mine/.source.json", "").write("cases/a/output/mine/notes", "mine");
    world.run("check --label mine").exits(2).says("basemint did not write it");
}
