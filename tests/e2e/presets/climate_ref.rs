//! Climate REF's real history, and its real client.

use std::collections::BTreeMap;
use std::path::Path;

use basemint::project::Manifest;
use basemint_compare::json::{self, Charset};

use basemint_needs::needs;

use crate::support::{Daemon, Output, World, digest, python, test_data};

pub fn history(data: &Path) -> World {
    let world = World::empty();
    world.git("init -q");
    Output::of(
        world
            .command("git")
            .args(["fetch", "-q"])
            .arg(data.join("climate-ref/history.bundle"))
            .arg("refs/tags/*:refs/tags/*"),
    )
    .exits(0);
    world.write("basemint.toml", "[[suite]]\nroot = \"cases\"\npreset = \"climate-ref\"\n");
    world
}

#[needs("data")]
#[test]
fn the_gate_gives_every_verdict_of_its_history() {
    let data = test_data();
    let table = std::fs::read_to_string(data.join("climate-ref/gate-verdicts.tsv")).unwrap();
    let mut expected = BTreeMap::<_, BTreeMap<_, _>>::new();
    for row in table.lines().skip(1) {
        let [base, head, case, action] = Vec::from_iter(row.split('\t'))[..] else { panic!("{row}") };
        expected.entry((base, head)).or_default().insert(case, action);
    }
    assert_eq!(expected.values().map(BTreeMap::len).sum::<usize>(), 2325);

    let world = history(&data);
    for ((base, head), expected) in expected {
        world.git(&format!("checkout -q {head}"));
        let fails = expected.values().any(|action| *action == "fail");
        let rulings = world.run(&format!("ci-gate --plan --json --base {base}")).exits(fails.into()).json();
        let actions = rulings
            .as_array()
            .unwrap()
            .iter()
            .map(|ruling| (ruling["case"].as_str().unwrap(), ruling["action"].as_str().unwrap()));
        assert_eq!(Vec::from_iter(actions), Vec::from_iter(expected), "{base}..{head}");
    }
}

#[needs("data")]
#[test]
fn its_files_keep_their_bytes_when_they_are_written_again() {
    let data = test_data();
    let world = history(&data);
    world.git("checkout -q s047");
    let (mut manifests, mut committed) = (0, 0);
    for (path, bytes) in world.snapshot("cases") {
        let again = if path.ends_with("manifest.json") {
            manifests += 1;
            Manifest::parse(&bytes).unwrap().to_bytes()
        } else if path.parent().unwrap().ends_with("regression")
            && path.extension().is_some_and(|ending| ending == "json")
        {
            committed += 1;
            let mut value = json::parse(&bytes).unwrap();
            value.round(7);
            json::write(&value, Charset::Utf8).into_bytes()
        } else {
            continue;
        };
        assert!(again == bytes, "{}", path.display());
    }
    assert_eq!((manifests, committed), (91, 273));
}

#[needs("data")]
#[test]
fn regenerating_its_baselines_from_their_own_content_changes_nothing() {
    let data = test_data();
    let world = history(&data);
    world.git("checkout -q s047");
    world.append(
        "basemint.toml",
        "execute = 'cp \"$BASEMINT_CASE_DIR\"/regression/*.json \"$BASEMINT_OUTPUT_DIR\"'\n",
    );
    world.run("run --force-regen -j 2").exits(0).says("91 ok");
    assert_eq!(world.git("status --porcelain cases"), "");
}

#[needs("python")]
#[test]
fn its_client_reads_from_the_daemon() {
    let python = python();
    let world = World::empty();
    let daemon = Daemon::start(&world);
    let content = "a baseline\n".repeat(100_000);
    daemon.writer(world.write("field.nc", &content)).run("put field.nc").exits(0);
    let script = "
import sys
from pathlib import Path
from climate_ref_core.regression.store import PoochReadStore
PoochReadStore(sys.argv[1], Path('pooch')).fetch(sys.argv[2], Path('fetched.nc'))
";
    Output::of(world.command(python).args(["-c", script, &daemon.url, &digest(&content)])).exits(0);
    assert!(world.read("fetched.nc") == content);
}

#[test]
fn curl_and_our_client_read_what_the_other_wrote() {
    let world = World::empty();
    let daemon = Daemon::start(&world);
    let writer = daemon.writer(world.write("by-curl", "one").write("by-us", "two"));
    writer
        .shell(&format!(
            "curl -fsS -T by-curl -H \"Authorization: Bearer $BASEMINT_TOKEN\" $BASEMINT_STORE/{}",
            digest("one")
        ))
        .exits(0);
    writer.run("put by-us").exits(0);
    assert_eq!(daemon.reader(&world).run(&format!("get {}", digest("one"))).exits(0).stdout, "one");
    assert_eq!(world.shell(&format!("curl -fsS {}/{}", daemon.url, digest("two"))).exits(0).stdout, "two");
}
