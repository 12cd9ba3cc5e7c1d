//! What a reviewer reads.

mod accepting;
mod page;

use serde_json::Value;

use crate::support::World;

#[test]
fn a_branchs_report_shows_what_changed_by_the_bases_rules() {
    let world = World::minted();
    world.run("report").exits(0).says("No baseline changed");
    world.set_flux("1.65").write("model/grid.txt", "1.0 2.5 3.0\n").run("mint --bump-version").exits(0);
    world.add_rule("rtol = 0.5");
    let output = world.run("report --html r.html --markdown r.md").exits(0);
    output.says("changed a: from version 1 to 2").says("grid.txt: column 2").says("rules loosened");
    for page in ["r.html", "r.md"].map(|name| world.read(name)) {
        assert!(
            ["The baseline changed in 1 of 1 case", "1.65", "grid.txt"]
                .iter()
                .all(|text| page.contains(text))
        );
    }
    assert_eq!(world.run("report --json").json()["cases"][0]["status"], "changed");
    world.remove("../store").remove("../home").run("report").exits(2);
    world.run("report --committed-only").exits(0).says("were not compared").never_says("grid.txt");
}

#[test]
fn a_proposed_baseline_is_reported_from_its_slot_or_its_bundle() {
    let world = World::minted();
    world.set_flux("1.65").write("model/grid.txt", "1.0 2.5 3.0\n");
    world.shell("basemint run && basemint accept && basemint bundle create -o ../b.tar.gz").exits(0);
    world.commit().run("report").exits(0).says("grid.txt");
    let reviewer = world.cloned("reviewer", "");
    reviewer.run("report").exits(0).says("only proposed").says("flux").never_says("grid.txt");
    reviewer.shell("basemint bundle import ../b.tar.gz && basemint report").exits(0).says("grid.txt");
}

#[test]
fn new_and_removed_baselines_are_changes() {
    let world = World::minted();
    world.append("basemint.toml", "[suite.case.b]\n").set_flux("2.5").run("mint b").exits(0);
    world
        .remove("cases/a")
        .run("report")
        .exits(0)
        .says("a: its baseline was removed")
        .says("b: a new baseline");
}

#[test]
fn regressions_are_grouped_with_the_run_that_broke_or_fixed_each() {
    let world = World::project();
    world.unset("extract").unset("committed");
    let run = |[old, mended, fresh]: [u8; 3], flags: &str| {
        world.write(
            "model/field.json",
            format!(r#"{{"old": {old}.5, "mended": {mended}.5, "fresh": {fresh}.5}}"#),
        );
        world.run(flags).stdout
    };
    run([1, 1, 1], "mint");
    for (name, values) in [("mon", [1, 1, 1]), ("tue", [2, 2, 1]), ("wed", [2, 1, 9])] {
        world.write(&format!("{name}.json"), run(values, "check --json"));
    }
    let trend = world.run("report --runs mon.json tue.json wed.json --json").exits(0).json();
    let only = |group: &str| {
        let [found] = &trend[group].as_array().unwrap()[..] else { panic!("{trend}") };
        Vec::from_iter(["key", "broke_in", "fixed_in"].map(|name| found[name].clone()))
    };
    assert_eq!(only("new"), ["fresh".into(), "wed".into(), Value::Null]);
    assert_eq!(only("recurring"), ["old".into(), "tue".into(), Value::Null]);
    assert_eq!(only("resolved"), ["mended", "tue", "wed"]);
    assert_eq!(trend["degraded"][0]["case"], "a");

    run([1, 1, 1], "check --markdown r.md --earlier tue.json wed.json");
    assert!(["Most improved", "Resolved", "`this run`"].iter().all(|text| world.read("r.md").contains(text)));
    // A run that crashed has compared nothing, and so resolves nothing.
    world.write("sim.sh", "false").write("thu.json", world.run("check --json").stdout);
    world.run("report --runs wed.json thu.json").exits(0).says("0 resolved, 2 not compared since");
    world.run("report --runs wed.json sim.sh").exits(2).says("sim.sh is not what");
}

#[test]
fn users_text_stays_text_in_markdown() {
    let world = World::empty();
    world.write("a.json", "{}").write("b.json", r#"{"`|<img src=x> @team\n# [a](b)": 1}"#);
    world.run("diff a.json b.json --markdown r.md").exits(1);
    assert!(
        world.read("r.md").contains(r"| `` `\|<img src=x> @team\n# [a](b) `` |"),
        "{}",
        world.read("r.md")
    );
}
