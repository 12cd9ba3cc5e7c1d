//! Each file of either side gets one outcome, and what was not compared never passes.

use serde_json::json;

use crate::support::{World, digest};

const SERIES: &str = "t,u\n0,1.5\n1,2.5\n2,30.5\n";
/// Every statistic is as it was.
const REVERSED: &str = "t,u\n0,30.5\n1,2.5\n2,1.5\n";

fn without_cache(world: &World) -> World {
    world.with("BASEMINT_CACHE_DIR", &world.beside("another-cache"))
}

#[test]
fn a_baseline_that_was_never_minted_is_compared_from_the_cache_or_not_at_all() {
    for recording in [&["run"][..], &["mint --dry-run", "accept"], &["run", "build --force-regen"]] {
        for world in [World::plain(), World::project()] {
            world.write("model/u.csv", SERIES);
            recording.iter().for_each(|verb| _ = world.run(verb).exits(0));
            world.branch_off();
            without_cache(&world).run("check").exits(0);
            world.write("model/u.csv", SERIES.replace("2.5", "2.5000001")).run("check").exits(0);
            world.write("model/u.csv", REVERSED).run("check").exits(1).says("u.csv: u");
            world.run("ci-gate --verify --base main").exits(1);
            let elsewhere = without_cache(&world);
            let report = elsewhere.run("check --json").exits(2).says("basemint mint").json();
            let files = report["cases"][0]["files"].as_array().unwrap();
            assert_eq!(files.iter().find(|file| file["path"] == "u.csv").unwrap()["status"], "not_compared");
            elsewhere.run("ci-gate --base main").exits(1).says("no store has its files");
            elsewhere.run("check --committed-only").exits(0).says(" only: ");
            elsewhere.run("mint").exits(1).says("takes version 2");
            world.run("accept").exits(0).says("version 2");
        }
    }
}

#[test]
fn a_baseline_that_names_no_native_files_passes_only_when_less_is_asked() {
    for world in [World::plain(), World::project()] {
        world.run("run").exits(0);
        world.edit_manifest(|manifest| _ = manifest.as_object_mut().unwrap().remove("cached_native"));
        world.run("check").exits(2).says("grid.txt: not compared").says("--committed-only");
        world.run("replay").exits(2);
        world.run("check --committed-only").exits(0);
        world.run("run --force-regen").exits(0);
        world.run("check").exits(0);
    }
}

#[test]
fn xfail_does_not_excuse_a_file_that_was_not_compared() {
    let world = World::project();
    world.write("model/u.csv", SERIES).set_for_case("xfail = 'known'").run("run").exits(0);
    without_cache(&world).set_flux("2.5").write("model/u.csv", REVERSED).run("check").exits(2);
}

#[test]
fn all_that_extract_writes_is_compared() {
    let with_summary = || {
        let world = World::project();
        world.unset("committed");
        world
    };
    for (step, name) in [("echo 7.5 > peak.txt", "peak.txt"), ("echo 7.5 >> grid.txt", "grid.txt")] {
        for world in [World::project(), with_summary()] {
            world.append("extract.sh", &format!("{step}\n")).run("mint").exits(0);
            assert!(world.manifest()["extracted"][name].is_object());
            world.branch_off();
            for verb in ["check", "check --compare-only", "replay", "build", "accept", "mint --from-replay"] {
                world.run(verb).exits(0);
            }
            world.replace("extract.sh", "7.5", "7.5000001").run("mint").exits(0).says("unchanged");
            world.replace("extract.sh", "7.5000001", "9.5");
            for verb in ["check", "check --compare-only", "replay", "ci-gate --verify --base main", "mint"] {
                world.run(verb).exits(1).says(name);
            }
            world.run("mint --bump-version --from-replay").exits(0).says("version 2");
            without_cache(&world).run("replay").exits(0);
            world.replace("extract.sh", &step.replace("7.5", "9.5"), "");
            for verb in ["build", "check --compare-only", "replay"] {
                world.run(verb).exits(if verb == "build" { 0 } else { 1 });
            }
        }
    }
}

#[test]
fn a_programs_own_regression_folder_is_an_output() {
    for world in [World::plain(), World::project()] {
        world
            .write("model/regression/fit.txt", "slope 1.5\n")
            .write("model/regression/summary.json", "[1.5]");
        world.run("mint").exits(0);
        world.shell("cp -R cases/a/output/latest cases/a/output/before").exits(0);
        for verb in ["replay", "check", "build", "check --compare-only", "check --from-dir model"] {
            world.run(verb).exits(0);
        }
        assert_eq!(world.read("cases/a/output/latest/regression/summary.json"), "[1.5]");
        world.write("model/regression/summary.json", "[9.5]");
        for verb in [
            "check",
            "check --from-dir model",
            "diff before latest --case a",
            "diff cases/a/output/before cases/a/output/latest",
        ] {
            world.run(verb).exits(1).says("regression/summary.json");
        }
    }
    let world = World::minted();
    world
        .write("cases/a/output/latest/regression/fit.txt", "1\n")
        .run("check --compare-only")
        .exits(1)
        .says("fit.txt");
    world.write("model/.captured/a", "1\n").run("check").exits(2).says("keeps for itself");
}

#[test]
fn a_case_with_a_baseline_is_never_passed_over() {
    let world = World::plain();
    world.write("cases/b/catalog.yaml", "").run("mint a").exits(0);
    world.run("run --label job a").exits(0);
    world.run("check --compare-only --label job").exits(0).says("b was skipped");
    world.set_flux("2.5").run("run b").exits(0);
    world.run("check --compare-only --label job").exits(2).says("basemint run --label job b");
    without_cache(&world).run("replay").exits(2).says("basemint mint b");
}

#[test]
fn a_rule_that_changes_what_is_read_applies_to_both_sides() {
    let log = |seconds: &str| format!("energy 1.5\nCPU time {seconds}\nhost n{seconds}x\n");
    let world = World::plain();
    world.write("model/run.log", log("3")).run("mint").exits(0);
    world.write("model/run.log", log("4")).add_rule("file = 'run.log'\nignore_lines = ['^CPU', '^host']");
    for verb in ["check --committed-only", "replay", "check"] {
        without_cache(&world).run(verb).exits(0);
    }
    world.replace("model/run.log", "1.5", "2.5").run("check --committed-only").exits(1).says("energy");
    world.run("mint --bump-version").exits(0);
    world.replace("basemint.toml", ", '^host'", "").run("replay").exits(0);
    // Under the rules that it was made with, a summary of other files is found out.
    world.replace("model/run.log", "2.5", "3.5").run("run --force-regen").exits(0);
    world.run("replay").exits(1).says("energy");
}

#[test]
fn a_narrower_native_applies_to_both_sides_but_not_to_the_gate() {
    let world = World::plain();
    world.write("model/run.log", "done\n").run("mint").exits(0);
    world.branch_off();
    world.set("native = ['**/*', '!*.log']");
    for verb in ["check", "check --committed-only", "replay"] {
        world.run(verb).exits(0);
    }
    world.run("ci-gate --verify --base main").exits(1).says("`native` is narrower");
}

#[test]
fn what_matched_nothing_in_a_whole_sweep_is_named() {
    let world = World::plain();
    world.set("native = ['*.json', '*.csv']").write("model/history/u.csv", SERIES);
    world.write("cases/b/catalog.yaml", "").set_for_case("[suite.case.heavy]\ntags = ['slow']");
    for rule in ["key = 'flx'", "key = 'flux'", "case = 'heavy'\nkey = 'other'", "file = 'feild.json'"] {
        world.add_rule(&format!("{rule}\nrtol = 1e-12"));
    }
    for verb in ["mint", "check"] {
        let output = world.run(&format!("{verb} --json")).exits(0);
        assert_eq!(output.json()["warnings"].as_array().unwrap().len(), 3, "{}", output.stdout);
        output
            .says("nearest is `flux`")
            .says("nearest is `field.json`")
            .says("`*.csv`")
            .says("`history/u.csv`");
    }
    assert_eq!(world.run("check a --json").exits(0).json()["warnings"], json!([]));
}

#[test]
fn a_tight_rule_that_comes_after_the_mint_applies_all_the_same() {
    let world = World::plain();
    world.set_flux("1.0000001").run("mint").exits(0);
    world.add_rule("rtol = 1e-12").run("check --committed-only").exits(0);
    world.set_flux("1.0000004").run("check --committed-only").exits(1);
    without_cache(&world).run("check --committed-only --offline").exits(2).says("fewer digits");

    let world = World::project();
    world.set_flux("1.0000001").run("mint").exits(0);
    world.add_rule("rtol = 1e-12").run("check").exits(1).says("rounded");
    world.run("mint --bump-version").exits(0);
    world.run("check").exits(0);
}

#[test]
fn a_summary_of_an_earlier_reader_gives_way_to_the_files_themselves() {
    let world = World::plain();
    world.run("mint").exits(0);
    let path = "cases/a/regression/summary.json";
    let earlier = world.read(path).replace("read_with", "unknown").replace("flux", "another key");
    world
        .write(path, &earlier)
        .edit_manifest(|manifest| manifest["committed"]["summary.json"] = json!(digest(&earlier)));
    for verb in ["check", "check --committed-only", "replay", "mint"] {
        world.run(verb).exits(0);
    }
    world.set_flux("2.5").run("check --committed-only").exits(1).says("flux");
}

#[test]
fn rounding_for_git_leaves_an_axis_its_steps() {
    for rows in [r#"{"t": [A, B, C]}"#, r#"[{"t": A}, {"t": B}, {"t": C}]"#] {
        let world = World::project();
        let from = |start: u64| {
            let at = |step: u64| format!("{}.0", start + 60 * step);
            rows.replace('A', &at(0)).replace('B', &at(1)).replace('C', &at(2))
        };
        world.write("extract.sh", "cp times.json \"$BASEMINT_OUTPUT_DIR/metrics.json\"\n");
        world.write("times.json", from(1_700_000_000)).run("mint").exits(0);
        world.run("check").exits(0);
        world.write("times.json", from(1_700_000_180));
        for verb in ["check", "replay", "mint"] {
            world.run(verb).exits(1).says("metrics.json");
        }
    }
}
