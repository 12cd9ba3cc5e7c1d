use basemint_needs::needs;

use crate::support::{REPOSITORY, World, test_data};

#[needs("python")]
#[test]
fn the_chaotic_example_passes_another_order_of_sums_and_fails_a_parameter_that_is_off() {
    let world = World::empty().with_python();
    world.with("EXAMPLE", &format!("{REPOSITORY}/examples/chaos")).shell("cp -R \"$EXAMPLE\"/. .").exits(0);
    // Another processor draws other weather, which must not fail this test one time in thirty.
    world.replace("basemint.toml", "alpha = 0.01", "alpha = 1e-5").add_rule("alpha = 1e-5");
    world.git("init -q");
    world.run("mint").exits(0);
    world.branch_off();
    world.run("check forecast --label before").exits(0);

    world.replace("lorenz96.py", "advection - x + FORCING", "advection + FORCING - x");
    world.run("ci-gate").exits(0).says("averages: executed: 0 identical, 2 within tolerance");
    world.run("diff before gate --case forecast --rtol 0.01").exits(1).says("final.npy");
    world.run("mint averages").exits(0).says("unchanged");

    world.replace("lorenz96.py", "FORCING = 8.0", "FORCING = 8.08");
    world.run("ci-gate").exits(1).says("variance: value is").says("energy: at line 2");
    world.run("mint --bump-version").exits(0);
    world.run("ci-gate").exits(0);
    world.run("report --html ../page.html").exits(0).says("40 runs against 40 members");
    assert!(world.read("../page.html").contains("40 new runs among 40 members"));
}

/// A few draws of `make bench-ensembles`.
#[needs("python", "data")]
#[test]
fn a_known_bug_of_mpas_is_caught_without_its_telltale() {
    let world = World::empty().with_python().with("DATA", test_data().join("mpas").to_str().unwrap());
    let script = format!("{REPOSITORY}/benches/scripts/ensembles.py");
    let output = world.with("SCRIPT", &script).shell("python \"$SCRIPT\" \"$DATA\" 3 10").exits(0);
    let failures = |title: &str| -> u32 {
        let row = output.stdout.lines().find_map(|line| line.strip_prefix(&format!("| {title} | "))).unwrap();
        row.split_once(" of 30").unwrap().0.parse().unwrap()
    };
    let good = ["Other reference runs", "Runs with the bug fixed", "Another configuration, against itself"];
    assert!(good.map(failures).iter().sum::<u32>() <= 2, "{output}");
    assert_eq!(["Runs with the bug", "Runs with the bug, without `ke`"].map(failures), [30, 30]);
}
