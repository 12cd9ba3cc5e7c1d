use serde_json::json;

use crate::support::World;

#[test]
fn each_file_gets_its_status() {
    let world = World::empty();
    for (name, baseline, new) in [
        ("same", "[1.0]", "[1.0]"),
        ("noise", "[1.0]", "[1.0000001]"),
        ("off", "[1.0]", "[1.1]"),
        ("emptied", "[1.0]", ""),
    ] {
        world.write(&format!("a/{name}.json"), baseline).write(&format!("b/{name}.json"), new);
    }
    world.write("a/gone.json", "1").write("b/new.json", "1");
    let statuses = |code| {
        let report = world.run("diff a b --json").exits(code).json();
        let files = report["files"]
            .as_array()
            .unwrap()
            .iter()
            .map(|file| (file["path"].as_str().unwrap().to_owned(), file["status"].clone()));
        (report["status"].clone(), serde_json::Value::from_iter(files))
    };
    let mut files = json!({
        "same.json": "identical", "noise.json": "equivalent", "off.json": "different",
        "emptied.json": "different", "gone.json": "missing", "new.json": "extra",
    });
    assert_eq!(statuses(1), (json!("different"), files.clone()));
    world.write("b/same.json", "[1.0");
    files["same.json"] = json!("unreadable");
    assert_eq!(statuses(2), (json!("unreadable"), files));
}

#[test]
fn the_flags_set_the_tolerance() {
    let world = World::empty();
    world.write("a.json", "[100.0, 2e-13]").write("b.json", "[110.0, 2e-13]");
    for (flags, code) in [
        ("", 1),
        ("--atol 10", 0),
        ("--rtol 0.095", 0),
        ("--rtol 0.095 --formula actual", 0),
        ("--rtol 0.095 --formula baseline", 1),
        ("--rtol 0.06 --atol 5 --formula baseline", 0),
        ("--rtol 0.06 --atol 5", 1),
        ("--rtol -1", 2),
        ("--rtol nan", 2),
        ("--preset none", 2),
    ] {
        world.run(&format!("diff a.json b.json {flags}")).exits(code);
    }
    world.write("a.json", "2e-13").write("b.json", "4e-13").run("diff a.json b.json").exits(1);
    world.run("diff a.json b.json --preset climate-ref").exits(0);
}

#[test]
fn comparing_nothing_is_no_pass() {
    let world = World::empty();
    world.shell("mkdir a b && basemint diff a b").exits(2).says("nothing was compared");
    world.run("diff a c").exits(2).says("c does not exist");
}

#[test]
fn users_text_stays_text_on_the_terminal_and_in_junit() {
    let world = World::empty();
    world.write("a.json", "{}").write("b.json", r#"{"<b>&\u001b[2J": 1}"#);
    world.run("diff a.json b.json --junit report.xml").exits(1).never_says("\u{1b}");
    let xml = world.read("report.xml");
    assert!(xml.contains("&lt;b&gt;&amp;") && !xml.contains("<b>") && !xml.contains('\u{1b}'), "{xml}");
}

#[test]
fn the_rule_that_a_failure_suggests_can_be_pasted() {
    let world = World::empty();
    world.write("a/t.csv", "u,v\n1.0,0.0\n2e-17,1.5\n").write("b/t.csv", "u,v\n1.0,1e-16\n5e-17,1.5\n,\n");
    let rounding = "    [[compare]]\n    file = \"/t.csv\"\n    key = \"/u\"\n    atol = 1e-16\n";
    world
        .run("diff a b")
        .exits(1)
        .says("if those rows are no data")
        .says("if that is only rounding")
        .says(rounding);
    let report = world.run("diff a b --json").exits(1).json();
    let findings = report["files"][0]["findings"].as_array().unwrap();
    world.write(
        "basemint.toml",
        String::from_iter(findings.iter().map(|it| it["suggestion"].as_str().unwrap())),
    );
    world.run("diff a b").exits(0).says("1 value passed only as noise near zero");
}

#[test]
fn a_rule_that_can_never_apply_is_an_error() {
    let world = World::empty();
    world.write("a.csv", "mass\n47.3\n").write("b.csv", "mass\n47.7\n");
    world.write("basemint.toml", "[[compare]]\nrtol = 0.05\n[[compare]]\nkey = 'mass'\nrtol = 1e-9\n");
    world.run("diff a.csv b.csv").exits(2).says("can never apply").says("move it above");
}

#[test]
fn a_junit_failure_with_no_details_has_its_message_as_its_body() {
    let world = World::minted();
    world.remove("cases/a/manifest.json").run("ci-gate --junit ../report.xml").exits(1);
    let xml = world.read("../report.xml");
    let (message, rest) = xml.split_once("<failure message=\"").unwrap().1.split_once("\">").unwrap();
    assert!(message.contains("manifest") && rest.starts_with(message), "{xml}");
}
