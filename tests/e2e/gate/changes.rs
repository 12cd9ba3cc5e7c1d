//! Looser rules, known mismatches, and cases that move or end.

use basemint_needs::needs;

use crate::support::World;

/// Two minted cases with a deck each, on a branch.
fn with_decks() -> World {
    let world = World::plain();
    world.replace("basemint.toml", "[suite.case.a]", "");
    world.append("sim.sh", "cp \"$BASEMINT_CASE_DIR/deck.in\" \"$BASEMINT_OUTPUT_DIR/u.txt\"\n");
    for (case, deck) in [("a", "u 1.5\n"), ("b", "u 2.5\n")] {
        world.write(&format!("cases/{case}/catalog.yaml"), "").write(&format!("cases/{case}/deck.in"), deck);
    }
    world.run("mint").exits(0);
    world.branch_off();
    world
}

#[test]
fn a_file_in_a_cases_folder_counts_for_that_case_and_those_that_use_it() {
    let world = with_decks();
    world
        .write("cases/a/deck.in", "u 9.5\n")
        .run("ci-gate")
        .exits(1)
        .says("2 cases: 1 skip, 0 replay, 0 execute, 1 fail");
    world.shell("ln -sf ../a/deck.in cases/b/deck.in; basemint mint --bump-version").exits(0);
    world.branch_off();
    world.write("cases/a/deck.in", "u 7.5\n").run("ci-gate").exits(1).says("2 fail");
    world.git("checkout -q .");
    world.git("mv cases/a cases/c");
    world.run("ci-gate").exits(1).says("execute  b");
}

#[test]
fn looser_rules_take_a_bump_or_a_new_reason_and_are_named_once() {
    let world = with_decks();
    let output = world
        .add_rule("rtol = 0.1")
        .run("ci-gate")
        .exits(1)
        .says("2 fail")
        .says("a and 1 other case")
        .says("--bump-version a b`");
    assert_eq!(format!("{}{}", output.stdout, output.stderr).matches("rtol rose").count(), 1);
    world.append("basemint.toml", "reason = 'a new compiler'\n").run("ci-gate").exits(0).says("2 execute");
    world.run("mint").exits(0).never_says("minted");
    world.set_flux("1.51").run("ci-gate").exits(1).says("flux");
    world.set_flux("1.5").branch_off();
    world.replace("basemint.toml", "0.1", "0.5").run("ci-gate").exits(1).says("looser");
    world.replace("basemint.toml", "compiler", "solver").run("ci-gate").exits(0);
}

#[test]
fn a_bump_with_looser_rules_shows_how_far_the_results_moved() {
    let world = with_decks();
    world.add_rule("rtol = 0.9").run("mint --bump-version").exits(0);
    world.run("ci-gate").exits(0);
    world.set_flux("2.5").run("ci-gate").exits(1).says("by the base's rules").says("flux");
    world.run("mint --bump-version").exits(0);
    world.run("ci-gate").exits(0);
    world.run("report").exits(0).says("1.5       2.5");
}

#[test]
fn tighter_rules_judge_too() {
    let world = World::minted();
    world.set_flux("1.5").write("model/grid.txt", "1.0 2.0000001 3.0\n").branch_off();
    world.add_rule("rtol = 1e-12").run("ci-gate").exits(1).says("grid.txt");
}

#[test]
fn strict_sees_the_warnings_of_verification() {
    let world = World::minted();
    world.set_for_case("xfail = 'known'").branch_off();
    world.append("sim.sh", "# touched\n").run("ci-gate").exits(0).says("remove the mark");
    let output = world.run("ci-gate --strict").exits(1);
    assert!(output.stdout.ends_with("0 execute, 1 fail\n"), "{output}");
}

#[test]
fn xfail_excuses_only_the_known_mismatch() {
    for (xfail, change, code) in [
        ("'known'", "echo 9 2 3 > grid.txt", 0),
        ("'known'", "echo 1.0 nan 3.0 > grid.txt", 1),
        ("'known'", "echo x 2.0 3.0 > grid.txt; echo '{\"flux\": Infinity}' > field.json", 1),
        ("'known'", "(echo more; echo 1.0 nan 3.0) > grid.txt", 1),
        ("'known'", "echo '{\"flux\": 2.5, \"b\": NaN}' > field.json", 1),
        ("'known'", "echo none > grid.txt", 1),
        ("'known'", "rm grid.txt", 1),
        ("'known'", ": > grid.txt", 1),
        ("'known'", "echo '{}' > field.json", 1),
        ("{ reason = 'known', files = ['*.json'] }", "true", 0),
        ("{ reason = 'known', files = ['*.json'] }", "echo 9 2 3 > grid.txt", 1),
        ("{ reason = 'known', keys = ['flux'] }", "true", 0),
        ("{ reason = 'known', keys = ['flux'] }", "echo '{\"flux\": 2.5, \"b\": 1}' > field.json", 1),
        ("{ reason = 'known', files = ['*.txt'], keys = ['flux'] }", "true", 1),
    ] {
        let world = World::minted();
        world
            .set_for_case(&format!("xfail = {xfail}"))
            .set_flux("2.5")
            .shell(&format!("cd model; {change}"))
            .exits(0);
        world.run("check").exits(code).says("xfail");
    }
    World::minted().set_for_case("xfail = { reason = 'a', key = 'b' }").run("check").exits(2).says("`keys`");
}

#[test]
fn the_gate_and_the_history_follow_a_case_that_moves() {
    let world = with_decks();
    world
        .add_rule("case = 'a'\nrtol = 1e-9")
        .write("cases/a/deck.in", "u 3.5\n")
        .run("mint --bump-version")
        .exits(0);
    world.branch_off();
    world.git("mv cases/a cases/c");
    world.run("ci-gate").exits(1).says("rtol rose");
    world
        .replace("basemint.toml", "case = 'a'", "case = 'c'")
        .run("ci-gate")
        .exits(0)
        .says("moved from cases/a");
    let versions = || world.run("history c --json").exits(0).json()["versions"].as_array().unwrap().len();
    assert_eq!(versions(), 2);
    world.commit().write("cases/c/deck.in", "u 4.5\n").run("ci-gate").exits(1);
    world.run("mint --bump-version c").exits(0).says("version 3");
    world.commit().run("ci-gate").exits(0).says("from 2 to 3");
    world.run("report").exits(0).says("3.5       4.5");
    assert_eq!(versions(), 3);
}

#[test]
fn a_case_ends_by_being_retired() {
    for first in ["true", "git rm -rq cases/b; rm -rf cases/b"] {
        let world = with_decks();
        world.shell(first).exits(0);
        world.run("retire b --reason superseded").exits(0);
        assert_eq!((world.has("cases/b/deck.in"), world.has("cases/b/regression")), (first == "true", false));
        world.commit().run("ci-gate --strict").exits(0).says("b: it was retired: superseded");
        world.run("report").exits(0).says("superseded");
        world.branch_off();
        world.run("ci-gate").exits(0).says("1 case");
        world.run("check").exits(0).never_says("skipped");
        // An old record does not cover a baseline that has come back since.
        world.git("checkout -q HEAD~2 -- cases/b");
        world.branch_off();
        world.remove("cases/b").run("ci-gate").exits(1).says("basemint retire");
    }
    let world = World::minted();
    world.set_for_case("frozen = true").run("retire a --reason x").exits(2).says("frozen");
    world
        .unset("frozen")
        .append("cases/a/regression/metrics.json", "mine")
        .run("retire a --reason x")
        .exits(2);
    assert!(world.has("cases/a/manifest.json") && !world.has("basemint-retired.toml"));
}

#[test]
fn the_base_is_the_remotes_default_branch_or_the_target() {
    let world = World::minted();
    world.shell("git branch trunk; git clone -q --bare . ../hub.git; git -C ../hub.git symbolic-ref HEAD refs/heads/trunk").exits(0);
    world.set_flux("2.5").run("mint --bump-version").exits(0);
    world.commit().git("push -q ../hub.git HEAD:release HEAD:main");
    for checkout in
        ["git clone -qo hub ../hub.git .", "git init -q; git remote add hub ../hub.git; git fetch -q hub"]
    {
        let gate = |variables: &str| {
            world.shell(&format!("rm -rf ../job; mkdir ../job; cd ../job; {checkout}; git checkout -q hub/release; echo 1 > model/grid.txt; {variables} basemint ci-gate"))
        };
        gate("").exits(1).says("from 1 to 2").says("`basemint mint --bump-version a`");
        for variable in ["GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME"] {
            gate(&format!("{variable}=release"))
                .exits(1)
                .never_says("from 1 to 2")
                .says("--base hub/release")
                .never_says("gate a");
        }
    }
}

#[test]
fn it_works_in_a_hook_of_a_linked_worktree() {
    let world = World::minted();
    world.replace("basemint.toml", "../store", &world.beside("store"));
    world.shell("mkdir sub && git mv basemint.toml cases model sim.sh extract.sh sub").exits(0);
    world.branch_off();
    world.write(".git/hooks/pre-commit", "#!/bin/sh\ncd sub && basemint ci-gate\n");
    world.shell("chmod +x .git/hooks/pre-commit; git worktree add -q ../linked").exits(0);
    world
        .shell("cd ../linked; echo '#' >> sub/sim.sh; git commit -qam a")
        .exits(0)
        .says("execute  a: sim.sh has changed");
    world.shell("cd ../linked; echo 1 > sub/model/grid.txt; git commit -qam b").exits(1).says("grid.txt");
}

#[needs("git-lfs")]
#[test]
fn baselines_that_git_lfs_tracks_are_read_by_their_content() {
    let world = World::project();
    world.shell("git lfs install --local && git lfs track '*.json' && basemint mint").exits(0);
    world.branch_off();
    world.set_flux("2.5").run("mint --bump-version").exits(0).says("version 2");
    world.commit().run("ci-gate").exits(0).says("from 1 to 2");
    let history = world.run("history a --json").exits(0).json();
    assert_eq!(history["quantities"][0]["values"], serde_json::json!([1.5, 2.5]));
    world.remove(".git/lfs/objects").run("history a").exits(2).says("git lfs fetch");
}

#[test]
fn no_second_tolerance_hides_a_move() {
    let world = World::plain();
    world.add_rule("rtol = 0.1").set_flux("100.0").run("mint").exits(0);
    world.branch_off();
    world.set_flux("109.0").run("mint --exact").exits(1);
    world.run("mint --exact --bump-version").exits(0);
    world
        .set_flux("119.0")
        .replace("basemint.toml", "0.1", "0.9\nreason = 'noise'")
        .run("ci-gate")
        .exits(1)
        .says("119");
    world.run("mint --bump-version").exits(0);
    world.run("ci-gate").exits(0);
    world.set_flux("900.0").run("ci-gate").exits(1).says("900");
}

#[test]
fn a_new_xfail_takes_a_bump_that_keeps_the_right_results() {
    let world = World::minted();
    world.set_flux("2.5").set_for_case("xfail = 'known'").run("ci-gate").exits(1).says("--from-replay a`");
    world.run("replay").exits(0);
    world.run("accept --label replay").exits(0).says("version 2");
    world.run("ci-gate").exits(0).says("xfail  a");
}

#[test]
fn a_baseline_for_a_new_platform_is_set_against_the_one_that_it_takes_over_from() {
    let world = World::plain();
    world.set("variant_command = 'echo gcc-13'").run("mint --variant gcc-12").exits(0);
    world.branch_off();
    world.set_flux("2.5").run("mint").exits(0);
    world.run("ci-gate --strict").exits(1).says("takes over from a@gcc-12");
    world.run("report").exits(0).says("1.5       2.5");
}

#[test]
fn what_else_could_turn_check_or_replay_red_is_run() {
    let world = World::minted();
    world.set("timeout = 60").gate_says("execute");
    world.unset("timeout").run("check --record-cost").exits(0);
    world.commit().gate_says("execute");
    world.unset("execute").unset("extraction_paths").unset("execution_paths").branch_off();
    world.append("extract.sh", "echo '{}' > metrics.json\n").run("ci-gate").exits(1).says("replayed");
}

#[test]
fn cases_with_equal_manifests_keep_their_own_past_when_they_move() {
    let world = World::plain();
    world.replace("basemint.toml", "[suite.case.a]", "").add_rule("case = 'a'\nrtol = 1e-9");
    world
        .write("cases/a/catalog.yaml", "")
        .write("cases/b/catalog.yaml", "")
        .write("cases/a/notes", "a")
        .write("cases/b/notes", "b");
    world.run("mint").exits(0);
    world.branch_off();
    world.shell("git mv cases/a cases/y; git mv cases/b cases/x").exits(0);
    world
        .replace("basemint.toml", "case = 'a'", "case = 'y'")
        .commit()
        .run("ci-gate")
        .exits(0)
        .says("y: it has moved from cases/a");
}
