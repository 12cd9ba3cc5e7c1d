use basemint_needs::needs;
use serde_json::Value;

use crate::support::{World, test_data};

/// Where we differ on purpose: the expected lines, the new ones, and our exit status.
const DIFFERENCES: &[(&str, &str, i32)] = &[
    // A bad or negative tolerance is an error, as is a duplicate key.
    ("a=1.0:::junk\n", "a=1.00000005\n", 2),
    ("a=1:::-1\n", "a=2\n", 2),
    ("a=1:::-1\n", "a=1\n", 2),
    ("a=1:::\na=2:::\n", "a=1\na=2\n", 2),
    // Equal strings, NaNs and infinities pass.
    ("a=nan:::\n", "a=nan\n", 0),
    ("a=inf:::\n", "a=inf\n", 0),
    ("a=foo:::\n", "a=foo\n", 0),
    ("a='x':::\n", "a='x'\n", 0),
    ("a=N/A:::\n", "a=N/A\n", 0),
    ("a=1.2 Jy:::\n", "a=1.2 Jy\n", 0),
    ("a=[1, 2]:::\n", "a=[1, 2]\n", 0),
    // Lines pair by key, and a missing or extra one fails.
    ("a=1:::\nb=2:::\n", "a=1\n", 1),
    ("a=1:::\n", "a=1\nb=2\n", 1),
    ("a=1:::\n", "", 1),
    ("b=2:::\na=1:::\n", "a=1\nb=2\n", 0),
    // Blank lines and comments are skipped.
    ("a=1:::\n\nb=2:::\n", "a=1\nb=2\n", 0),
    ("# c\na=1:::\n", "a=1\n", 0),
    // A key ends at the first `=`, `True` is not 1, and `1_000` is a string.
    ("a=x=1:::\n", "a=y=1\n", 1),
    ("a=True:::\n", "a=1\n", 1),
    ("a=1_000:::\n", "a=1000\n", 1),
];

#[needs("data")]
#[test]
fn its_comparators_verdicts_hold_but_for_the_listed_differences() {
    let data = test_data();
    let rows: Vec<Value> =
        serde_json::from_slice(&std::fs::read(data.join("casa/verdicts.json")).unwrap()).unwrap();
    let (world, mut differing) = (World::empty(), 0);
    for row in &rows {
        let [expected, new] = ["expected", "new"].map(|side| row[side].as_str().unwrap());
        let ours =
            DIFFERENCES.iter().find(|known| (known.0, known.1) == (expected, new)).map(|known| known.2);
        differing += usize::from(ours.is_some());
        let output =
            world.write("expected", expected).write("new", new).run("diff expected new --preset casa");
        assert_eq!(output.code, ours.or(Some((row["verdict"] != "PASS").into())), "{row}\n{output}");
    }
    assert_eq!((rows.len(), differing), (37, DIFFERENCES.len()));
}

#[test]
fn a_file_saved_on_windows_gives_the_same_verdicts() {
    let world = World::empty();
    world.write("expected.txt", "\u{feff}a = 100 ::: 0.1 \r\n\r\nb=None:::\r\n");
    for (new, code) in [("b=None\na=111", 0), ("a=90.5\nb=None\n", 1)] {
        world.write("new.txt", new).run("diff expected.txt new.txt --preset casa").exits(code);
    }
}

#[test]
fn the_gate_warns_of_a_tolerance_that_was_widened_inside_the_baseline() {
    let world = World::project();
    world.unset("extract").unset("committed").set("preset = 'casa'");
    world.write("model/x.results.txt", "flux=1.5\n").write("edited/x.results.txt", "flux=1.5:::0.1\n");
    world.run("mint").exits(0);
    world.branch_off();
    world.run("mint --from-dir edited").exits(1).says("takes version 2");
    world.run("mint --from-dir edited --bump-version").exits(0);
    world.run("ci-gate --strict").exits(1).says("rtol rose from 1e-07 to 0.1 for key `flux`");
    // A run that passes keeps the baseline, and with it the tolerance.
    world.write("model/x.results.txt", "flux=1.6\n").run("mint").exits(0).says("unchanged");
}
