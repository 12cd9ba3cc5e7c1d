//! Bloc's columns are not public, so these fixtures are ours.

use crate::support::{Output, World};

const FILES: [(&str, &str); 5] = [
    (
        "outputs.csv",
        "scenario,key,value\nBASE,X_CO,0.25\nBASE,label,\"a, b\"\nBASE,power,1000.0\nBASE,ratio,nan\n",
    ),
    ("nodes.csv", "scenario,node,key,value\nBASE,[1] torch,T,2100.0\nBASE,[2] tube,T,1750.0\n"),
    (
        "compositions.csv",
        "scenario,node,species,value\nBASE,[1] torch,CH4,0.5\nBASE,[1] torch,OH,9e-06\nBASE,[2] tube,CH4,0.25\n",
    ),
    ("energy_flows.csv", "scenario,source,target,value\nBASE,[1] torch,[2] tube,12.5\n"),
    (
        "metadata.csv",
        "scenario,key,value\nBASE,collect_s,0.2\nBASE,elapsed_s,10.0\nBASE,peak_rss_mb,500.0\n\
         BASE,snapshot_schema_version,1\nBASE,yaml_path,/a/model.yaml\n",
    ),
];

/// The verdict after each `(file, from, to)` is done to the new side.
fn after(edits: &[(&str, &str, &str)], tolerances: &str) -> Output {
    let world = World::empty();
    for (name, text) in FILES {
        world.write(&format!("base/SPRING/BASE/{name}"), text).write(&format!("new/{name}"), text);
    }
    for (name, from, to) in edits {
        world.replace(&format!("new/{name}.csv"), from, to);
    }
    world.write("tolerances.yaml", tolerances).run("diff base/SPRING/BASE new --preset bloc")
}

#[test]
fn each_change_gets_the_verdict_that_its_description_gives() {
    for (file, from, to, code, says) in [
        ("outputs", "1000.0", "1000.09", 0, "1 within tolerance"),
        ("outputs", "1000.0", "1000.2", 1, "power.value"),
        ("outputs", "1000.0", "high", 1, "power.value"),
        ("outputs", "nan", "inf", 1, "ratio.value"),
        ("outputs", "BASE,power,1000.0\n", "", 1, "1 missing row"),
        ("outputs", "value\n", "value\nBASE,more,1.0\n", 1, "1 extra row"),
        ("nodes", "[1] torch", "[7] torch", 0, "1 within tolerance"),
        ("nodes", "[1] torch", "[1] flame", 1, "missing row"),
        ("energy_flows", "12.5", "12.6", 1, "source=\"torch\""),
        ("compositions", "9e-06", "1e-09", 0, "1 within tolerance"),
        ("compositions", "BASE,[1] torch,OH,9e-06\n", "", 0, "1 within tolerance"),
        ("compositions", "9e-06", "0.01", 1, "OH.value"),
        ("metadata", "/a/model", "/b/model", 0, "1 within tolerance"),
        ("metadata", "10.0", "12.0", 0, "1 within tolerance"),
        ("metadata", "10.0", "3.0", 0, "1 within tolerance"),
        ("metadata", "10.0", "12.1", 1, "elapsed_s"),
        ("metadata", "0.2", "9.0", 0, "1 within tolerance"),
        ("metadata", "500.0", "601.0", 1, "peak_rss_mb"),
        ("metadata", "BASE,peak_rss_mb,500.0\n", "", 0, "1 within tolerance"),
    ] {
        after(&[(file, from, to)], "").exits(code).says(says);
    }
}

#[test]
fn another_schema_version_is_refused_and_nothing_else_is_listed() {
    let edits = [("metadata", "version,1", "version,2"), ("outputs", "0.25", "0.5")];
    after(&edits, "").exits(2).says("other schemas").says("baseline 1, new 2").never_says("X_CO");
}

#[test]
fn the_first_override_that_matches_wins() {
    let edit = [("outputs", "0.25", "0.251")];
    let (tight, loose) =
        ("{key: 'X_*', atol: 1.0e-9}", "{model: SPRING, scenario: 'B*', key: 'X_*', rtol: 1.0e-2}");
    for (tolerances, code) in [
        (format!("overrides: [{loose}, {tight}]"), 0),
        (format!("overrides: [{tight}, {loose}]"), 1),
        (format!("overrides: [{}]", loose.replace("SPRING", "OTHER")), 1),
        (format!("overrides: [{}]", loose.replace("X_*", "Y_*")), 1),
        ("defaults: {rtol: 1e-2}".into(), 0),
        ("\u{feff}# ours\r\ndefaults:\r\n  atol: 1\r\noverrides:\r\n".into(), 0),
    ] {
        after(&edit, &tolerances).exits(code);
    }
    after(&edit, &format!("overrides: [{tight}]")).says("from override 1 of tolerances.yaml");
    after(&[("metadata", "10.0", "14.0")], "timing_max_ratio: 1.5").exits(0);
    after(&[("compositions", "9e-06", "9e-04")], "composition_floor: 1.0e-3").exits(0);
}

#[test]
fn nodes_may_be_renamed_merged_or_left_out() {
    let merged = [("nodes", "[1] torch,T,2100.0\nBASE,[2] tube,T,1750.0", "[1] reactor,T,2100.0")];
    let rules = |rule: &str| format!("node_rules: [{{model: SPRING, {rule}}}]");
    after(&merged, &rules("aliases: {torch: reactor}, ignored: [tube]")).exits(0);
    after(&merged, &rules("aliases: {torch: reactor}")).exits(1).says("missing row");
    // Each of the merged nodes is held to the one that replaced them.
    after(&merged, &rules("aliases: {torch: reactor, tube: reactor}")).exits(1).says("1750      2100");
}

#[test]
fn a_bad_tolerances_file_is_named_with_its_cause() {
    for (text, cause) in [
        ("overides: []", "did you mean `overrides`"),
        ("rtol: 0.1", "below `defaults`"),
        ("defaults: {rtol: -1}", "`rtol` is -1"),
        ("defaults: {rtol: tight}", "line 1"),
        ("overrides: [{rtl: 1}]", "rtl"),
        ("composition_floor: low", "composition_floor"),
    ] {
        after(&[], text).exits(2).says("tolerances.yaml").says(cause);
    }
}

#[test]
fn the_gate_judges_by_the_bases_tolerances_file() {
    let world = World::project();
    world.set("tolerances = 'limits.yaml'").run("list").exits(2).says("limits.yaml");
    world.write("limits.yaml", "defaults: {rtol: 1.0e-4}").run("mint").exits(0);
    world.branch_off();
    world.write("limits.yaml", "defaults: {rtol: 0.5}").set_flux("1.6").run("check").exits(0);
    world.run("ci-gate --verify").exits(1).says("rtol rose from 0.0001 to 0.5");
}
