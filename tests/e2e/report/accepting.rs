//! The page's list of cases, and the command that it copies, which is then run.

use basemint_needs::needs;
use serde_json::{Value, json};

use super::page::states;
use crate::support::World;

const AWKWARD: &str = "it's $(touch owned) \"<b>\"";

/// Each case's flux is in `flux/CASE`, and `../runs` counts the executions.
fn project(cases: &[&str]) -> World {
    let world = World::plain();
    let script = "echo >> ../runs\necho \"{\\\"flux\\\": $(cat \"flux/$BASEMINT_CASE\")}\" > \"$BASEMINT_OUTPUT_DIR/out.json\"\n";
    world.write("sim.sh", script).write("flux/a", "100.0");
    for case in cases {
        world
            .append("basemint.toml", &format!("[suite.case.{}]\n", json!(case)))
            .write(&format!("flux/{case}"), "100.0");
    }
    world
}

fn failed(world: &World, flags: &str) -> Vec<String> {
    let document = world.run(&format!("check --json {flags}")).json();
    let failed = document["cases"].as_array().unwrap().iter().filter(|case| case["status"] != "ok");
    failed.map(|case| case["case"].as_str().unwrap().to_owned()).collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[needs("chromium", "python")]
#[test]
fn the_keyboard_filters_sorts_ticks_and_copies_a_command_that_mints_from_the_slot() {
    let world = project(&["-dashed", AWKWARD, "bug", "crash", "frozen", "steady"]);
    world.run("mint").exits(0);
    world.replace("basemint.toml", "\"frozen\"]", "\"frozen\"]\nfrozen = true").branch_off();
    let moved =
        [("a", "100.01"), ("-dashed", "100.03"), (AWKWARD, "100.02"), ("bug", "110.0"), ("frozen", "100.04")];
    moved.iter().for_each(|(case, flux)| _ = world.write(&format!("flux/{case}"), flux));
    world.append("sim.sh", "test \"$BASEMINT_CASE\" != crash\n");
    world.run("check --label tried --html ../r.html").exits(1);
    let steps = [
        &["see"][..],
        &["press:/ Tab Tab Tab ArrowDown", "see"],
        &["press:End", "see"],
        &["press:Home Shift+Tab Shift+Tab ArrowDown ArrowDown", "see"],
        &["press:Home Shift+Tab", "type:OUT.json dash", "see"],
        &["press:Control+a Delete Tab Tab", "type:0.1%", "press:Enter a c", "see"],
        &["press:j x", "press:/", "type:dashed", "see"],
        &["press:Control+a Delete", "click:#propose", "click:#copy", "see"],
    ];
    let [first, least, named, passed, found, small, hidden, proposed] =
        states(&world, "../r.html", &steps.concat());
    assert_eq!(first["cases"], json!(["crash", "bug", "frozen", "-dashed", AWKWARD, "a", "steady"]));
    assert_eq!(first["changes"], json!(["–", "10%", "0.04%", "0.03%", "0.02%", "0.01%", ""]));
    assert_eq!(least["cases"], json!(["a", AWKWARD, "-dashed", "frozen", "bug", "crash", "steady"]));
    assert_eq!(named["cases"], json!(["-dashed", "a", "bug", "crash", "frozen", AWKWARD, "steady"]));
    assert_eq!((&passed["cases"], &passed["notes"]), (&json!(["steady"]), &json!(["1 of 7 cases"])));
    assert_eq!(found["cases"], json!(["-dashed"]));
    assert_eq!(small["cases"], json!(["frozen", "-dashed", AWKWARD, "a"]));
    assert_eq!(small["clipboard"], small["command"]);
    assert!(
        text(&small["command"]).starts_with("basemint mint --bump-version --from-slot tried -- -dashed ")
    );
    assert!(text(&hidden["command"]).ends_with(" a") && !text(&hidden["command"]).contains("dashed"));
    assert_eq!(hidden["notes"][1], "2 ticked, 2 of them hidden by the filter");

    let runs = world.read("../runs");
    assert!(text(&proposed["clipboard"]).starts_with("basemint accept --label tried "));
    world.shell(text(&proposed["clipboard"])).exits(0);
    assert!(world.manifest()["proposed_native"].is_object());
    world.shell(text(&small["clipboard"])).exits(0);
    assert_eq!((world.read("../runs"), world.has("owned")), (runs, false));
    assert_eq!(failed(&world, ""), ["bug", "crash", "frozen"]);
}

#[needs("chromium", "python")]
#[test]
fn the_command_fits_where_the_page_came_from() {
    let world = project(&["b", "b@fine", "c"]);
    world.write("cases/b/catalog.yaml", "");
    world.shell("mv basemint.toml 'my own.toml'").exits(0);
    let flags = "--config 'my own.toml' --store ../other";
    world.shell(&format!("basemint mint {flags}")).exits(0);
    world.branch_off();
    ["a", "b", "b@fine", "c"].iter().for_each(|case| _ = world.write(&format!("flux/{case}"), "101.0"));
    world.shell(&format!("basemint check {flags} --html ../here.html")).exits(1);
    world.with("CI", "true").shell(&format!("basemint check {flags} --html ../ci.html")).exits(1);

    let steps = ["click:[aria-label='Accept a']", "see", "click:#propose", "see"];
    let [minting, proposing] = states(&world, "../ci.html", &steps);
    // Its reader has no slot.
    assert_eq!(minting["command"], "basemint mint --bump-version --config 'my own.toml' a");
    let both = "basemint run --config 'my own.toml' a && basemint accept --config 'my own.toml' a";
    assert_eq!(proposing["command"], both);

    let [range] = states(
        &world,
        "../here.html",
        &[
            "click:[aria-label='Accept a']",
            "shift-click:[aria-label='Accept c']",
            "click:[aria-label='Accept b@fine']",
            "see",
        ],
    );
    world.shell(text(&range["command"])).exits(0);
    assert!(!world.has("../store"));
    // `b` alone would select its variant too.
    world.shell(&format!("basemint check {flags}")).exits(1).says("3 ok, 1 failed").says("FAIL   b@fine");
}

#[test]
fn only_what_a_new_baseline_would_settle_can_be_ticked() {
    let world = World::minted();
    let command = |verb: &str| {
        world.run(&format!("{verb} --html ../r.html"));
        let page = world.read("../r.html");
        page.split_once("data-mint=\"").map(|(_, rest)| rest[..rest.find('"').unwrap()].to_owned())
    };
    assert_eq!(command("check"), None);
    world.append("extract.sh", "echo '{\"flux\": 2.5}' > metrics.json\n");
    assert_eq!(command("replay").unwrap(), "basemint mint --bump-version --from-replay");
    assert_eq!(
        command("ci-gate --base HEAD").unwrap(),
        "basemint mint --bump-version --from-replay --base HEAD"
    );
    assert_eq!(
        command("check --from-dir model").unwrap(),
        "basemint mint --bump-version --from-slot from-dir"
    );
    world.add_rule("key = 'flux'\nmax = 2.0");
    assert_eq!(command("check"), None);
}

#[needs("chromium", "python")]
#[test]
fn a_case_far_down_a_long_list_is_found_by_its_quantity_and_opens() {
    let world = World::plain();
    let names = Vec::from_iter((1..=52).map(|nth| format!("c{nth}")));
    for (name, nth) in names.iter().zip(1..) {
        world.append("basemint.toml", &format!("[suite.case.{name}]\n"));
        for (side, value) in [("old", 1.0), ("new", 1.0 + 0.5 / f64::from(nth))] {
            world.write(&format!("{side}/{name}/one.json"), json!({"flux": value}).to_string());
            let hostile = format!("</noscript><img src=x> key{nth}");
            world.write(&format!("{side}/{name}/two.json"), json!({hostile: 9.0 + value}).to_string());
        }
    }
    world.run("mint c* -j4 --from-dir old/$BASEMINT_CASE").exits(0);
    world.run("check c* -j4 --from-dir new/$BASEMINT_CASE --html r.html").exits(1);
    let steps =
        ["press:/", "type:key52", "press:Enter Enter x", "see", "press:/ Control+a", "type:c52", "see"];
    let [found, whole] = states(&world, "r.html", &steps);
    assert_eq!((&found["cases"], &found["files"]), (&json!(["c52"]), &json!(["two.json"])));
    assert_eq!(found["command"], "basemint mint --bump-version --from-slot from-dir c52");
    assert_eq!(whole["files"], json!(["one.json", "two.json"]));
}
