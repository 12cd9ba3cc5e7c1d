//! `--shard`, and `report --merge`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::World;

/// The minted cases `a` to `f`, each of which copies its own folder of `model/`.
fn project() -> World {
    let world = World::plain();
    world.remove("model").write("sim.sh", "cp -R \"model/$BASEMINT_CASE/.\" \"$BASEMINT_OUTPUT_DIR\"\n");
    world.append(
        "basemint.toml",
        &String::from_iter(('b'..='f').map(|case| format!("[suite.case.{case}]\n"))),
    );
    ('a'..='f').for_each(|case| {
        _ = world.write(&format!("model/{case}/out.json"), r#"{"flux": [1.5, 2.5, 3.5, 4.5]}"#)
    });
    world.run("mint").exits(0);
    world.branch_off();
    world
}

fn cases(world: &World, line: &str) -> String {
    let document = world.run(&format!("{line} --json")).exits(0).json();
    let cases = document.get("cases").unwrap_or(&document).as_array().unwrap();
    cases.iter().map(|case| case["case"].as_str().unwrap()).collect()
}

fn shards(world: &World, line: &str, count: usize) {
    (1..=count).for_each(|shard| {
        _ = world.run(&format!("{line} --shard {shard}/{count} --results ../parts/{shard}"))
    });
}

#[test]
fn every_machine_splits_alike_by_the_committed_costs() {
    let world = project();
    assert_eq!(["1/2", "2/2"].map(|shard| cases(&world, &format!("check --shard {shard}"))), ["ace", "bdf"]);
    for (case, seconds) in ('a'..='f').zip([1, 1, 9, 3, 2, 2]) {
        let cost = json!({"schema": 1, "runners": {format!("host-{case}"): {"execute_seconds": seconds}}});
        world.write(&format!("cases/{case}/cost.json"), cost.to_string());
    }
    world.commit();
    let other = world.cloned("other", "").with("BASEMINT_RUNNER", "host-a");
    other.write("cases/0/catalog.yaml", "").write("model/0/out.json", "1").run("mint 0").exits(0);
    other.run("check --record-cost").exits(0);
    for verb in ["check", "ci-gate --plan", "replay", "run"] {
        let split = |world| {
            ["1/2", "2/2"].map(|shard| cases(world, &format!("{verb} --shard {shard}")).replace('0', ""))
        };
        assert_eq!([split(&world), split(&other)], [["c", "abdef"]; 2], "{verb}");
    }
    world.run("check --shard 3/2").exits(2).says("2/4");
    world.run("check --failed --shard 1/2").exits(2).says("cannot be used with");
}

#[test]
fn merged_shards_say_all_that_one_sweep_does() {
    let world = project();
    world.write(
        "model/a/out.json",
        r#"{"flux": [1.5, 2.5000000000000004, 3.85, 4.5], "new": 100000000000000000000001}"#,
    );
    world
        .write("model/b/out.json", r#"{"flux": [1.5, NaN, "NaN", 4.5]}"#)
        .write("model/d/extra.txt", "1")
        .remove("model/e");
    let files = |name| format!("--html ../{name}.html --markdown ../{name}.md --junit ../{name}.xml");
    let whole = world.run(&format!("check --json {}", files("whole"))).exits(1).json();
    shards(&world, "check", 8);
    // The job that merges needs no checkout, no slot and no store.
    world
        .write("../parts/junit.xml", "<other/>")
        .shell("cd .. && rm -r project/* project/.git store")
        .exits(0);
    let merged = world.run(&format!("report --json {} --merge ../parts", files("merged"))).exits(1).json();
    let without_costs = |mut document: Value| {
        document["cases"].as_array_mut().unwrap().iter_mut().for_each(|case| _ = case["cost"].take());
        [document["status"].take(), document["cases"].take()]
    };
    assert_eq!(without_costs(merged), without_costs(whole));
    for kind in ["html", "md", "xml"] {
        assert_eq!(world.read(&format!("../merged.{kind}")), world.read(&format!("../whole.{kind}")));
    }
    assert!(
        ["<svg", "4 of 6 cases failed", "data-mint"]
            .iter()
            .all(|text| world.read("../merged.html").contains(text))
    );
    world.run("report --merge ../parts").exits(1).says("6 cases: 2 ok, 4 failed");
    world.remove("../parts/8").run("report --merge ../parts").exits(2).says("shard 8/8 is missing");
}

#[test]
fn a_merge_passes_only_on_every_shard_of_one_sweep() {
    let world = project();
    shards(&world, "check", 3);
    world.run("report --merge ../parts").exits(0).says("6 cases: 6 ok");
    let with = |third: &str| {
        world.run(&format!("report --html ../r.html --merge ../parts/1 ../parts/2 {third}")).exits(2)
    };
    with("").says("c: it was not compared: shard 3/3 is missing");
    assert!(world.read("../r.html").contains("2 of 6 cases could not be compared"));
    with("../parts/3 ../parts/2").says("are both shard 2/3");
    with("../parts/4").says("does not exist");
    world.write("../json", world.run("check --shard 3/3 --json").stdout);
    with("../json").says("--results");
    let bytes = std::fs::read(world.root.join("parts/3")).unwrap();
    let mut flipped = bytes.clone();
    *flipped.last_mut().unwrap() ^= 1;
    for damaged in [&bytes[..0], &bytes[..20], &bytes[..40], &bytes[..bytes.len() - 1], &flipped] {
        world.write("../third", damaged);
        with("../third").says("cut short or damaged");
    }
    world.write(
        "../third",
        [b"basemint results 0.0.1", &bytes[bytes.iter().position(|byte| *byte == b'\n').unwrap()..]].concat(),
    );
    with("../third").says("another release");

    let foreign = |line: &str, cause: &str| {
        world.run(&format!("{line} --results ../third"));
        with("../third").says(cause);
    };
    foreign("check --shard 3/4", "shards 1/3 and 3/4");
    foreign("check --shard 3/3 [a-e]", "only one of them selected f");
    foreign("check --shard 3/3 --committed-only", "`check` and `check --committed-only`");
    foreign("replay --shard 3/3", "`check` and `replay`");
    foreign("check c f", "only one of them is a shard");
    foreign("check --shard 3/3 typo", "never ended");
    world.append("sim.sh", "# an edit\n");
    foreign("check --shard 3/3", "uncommitted changes");
    world.commit();
    foreign("check --shard 3/3", "their commits are");
    world.run("report --merge ../parts").exits(2).says("this checkout is at");
    world.shell("mkdir ../none && cd ../none && basemint report --merge .").exits(2);
}

#[test]
fn the_gate_is_sharded_and_merged() {
    let world = project();
    shards(&world, "ci-gate", 2);
    world.run("report --merge ../parts").exits(0).says("6 skipped");
    world.run("report --merge ../parts/1").exits(2).says("shard 2/2 is missing");
    world.run("ci-gate --plan --results ../plan").exits(2);
    world.write("model/b/out.json", r#"{"flux": [9.5, 2.5, 3.5, 4.5]}"#).remove("cases/c").commit();
    shards(&world, "ci-gate", 2);
    let merged = world.run("report --json --merge ../parts").exits(1).json();
    let failed = merged["cases"].as_array().unwrap().iter().filter(|case| case["status"] == "failed");
    assert_eq!(Vec::from_iter(failed.map(|case| &case["case"])), ["b", "c"]);
    world.run("ci-gate --base HEAD --shard 2/2 --results ../parts/2");
    world.run("report --merge ../parts").exits(2).says("their bases are");
}

#[test]
fn sweeps_that_were_split_by_hand_must_cover_the_project() {
    let world = project();
    world.run("check a b --results ../parts/1").exits(0);
    world.run("check [c-e] --results ../parts/2").exits(0);
    world.run("report --merge ../parts").exits(2).says("f: it was not compared");
    world.run("report [a-e] --merge ../parts").exits(0).says("5 cases: 5 ok");
    world.shell("cd ../parts && basemint report --merge 1 2").exits(2).says("no shards");
    world.run("check e f --results ../parts/3").exits(0);
    world.run("report --merge ../parts").exits(2).says("both hold the case e");
}

#[test]
fn tied_cases_share_a_shard_and_shards_mint_in_turn() {
    let world = project();
    world.append("basemint.toml", "needs = { 'in.json' = 'a:out.json' }\n[suite.case.g]\nsame_as = 'b'\n");
    world.shell("cp -R model/b model/g").exits(0);
    world.commit();
    let split = BTreeSet::from_iter((1..=3).map(|shard| cases(&world, &format!("check --shard {shard}/3"))));
    assert_eq!(
        Vec::from_iter(split),
        ["afe", "bg", "cd"].map(|cases| String::from_iter(BTreeSet::from_iter(cases.chars())))
    );
    for verb in ["check", "replay", "ci-gate", "run", "mint"] {
        world.run(&format!("{verb} --shard 9/9")).exits(0).says("shard 9/9 has 0 of 7 cases");
    }
    world.shell("sed -i s/1.5/7.5/ model/*/out.json").exits(0);
    shards(&world, "mint --bump-version --record-cost", 3);
    world.run("report --merge ../parts").exits(0).says("7 cases");
    world.run("check").exits(0);
}

#[test]
fn results_replace_no_other_file_and_do_not_outlive_an_edit() {
    let world = project();
    world.run("check --results sim.sh a").exits(2).says("holds something else");
    shards(&world, "check", 2);
    world.run("report --merge ../parts --html ../parts/1").exits(2).says("holds a sweep's results");
    world.run("report --merge ../parts").exits(0);
    world
        .write("model/a/out.json", "{}")
        .run("report --merge ../parts")
        .exits(2)
        .says("other uncommitted changes");
}
