//! The wheel's plugin, under the real pytest.

use basemint_needs::needs;

use crate::support::{Output, REPOSITORY, World, python};

/// The minted cases `a`, `b` and `known`, of which `b` is slow.
fn project() -> World {
    let world = World::project().with_python();
    world.set_for_case("tags = ['fast', 'skip', 'os:linux']\n[suite.case.b]\ntags = ['slow']\n[suite.case.known]\nxfail = 'a known bias'");
    world.run("mint --slow").exits(0);
    world.with_pytest_plugin()
}

fn pytest(world: &World, options: &str) -> Output {
    world.shell(&format!("python -m pytest --strict-markers {options}"))
}

#[needs("python")]
#[test]
fn each_case_is_a_test_with_the_verdict_of_check() {
    let world = project();
    pytest(&world, "").exits(0).says("3 passed, 1 warning").says("known: ");
    world.set_flux("2.5");
    let output = pytest(&world, "-n 2").exits(1).says("2 failed, 1 xfailed").says("FAILED basemint.toml::a");
    output.says("flux").says("2.5").says("basemint accept a");
    pytest(&world, "-m 'fast and not slow'").exits(1).says("1 failed, 2 deselected");
    pytest(&world, "-k known").exits(0).says("2 deselected, 1 xfailed");
}

#[needs("python")]
#[test]
fn what_could_not_be_checked_fails() {
    let world = project();
    world.write("cases/a/manifest.json", "{").remove("cases/b/manifest.json");
    world.append("sim.sh", "echo diverged; exit 3\n");
    pytest(&world, "")
        .exits(1)
        .says("3 failed")
        .says("not valid JSON")
        .says("no manifest.json")
        .says("diverged");
    world.set("exceute = 'x'");
    pytest(&world, "").exits(2).says("did you mean `execute`?");
}

#[needs("python")]
#[test]
fn it_joins_a_projects_own_tests_and_takes_the_baseline_that_fits() {
    let world = project();
    world
        .write("pytest.ini", "[pytest]\ntestpaths = tests\n")
        .write("tests/test_own.py", "def test_own(): pass\n");
    world.set("variant_command = 'echo gcc-13'").set_flux("9.5").run("mint a --variant gcc-14").exits(0);
    world.set_flux("1.5").run("mint a --variant gcc-12").exits(0);
    world.remove("../store").set_flux("1.5000000001");
    let output = pytest(&world, "-n 2 -v --basemint-args=--committed-only").exits(0).says("4 passed");
    output.says("a@gcc-12").never_says("gcc-14");
}

#[needs("python")]
#[test]
fn all_cases_go_into_one_report() {
    let world = project();
    world.append(
        "sim.sh",
        "test $BASEMINT_CASE != a || echo '{\"flux\": 2.5}' > \"$BASEMINT_OUTPUT_DIR/field.json\"\n",
    );
    let files = "--basemint-args='--html r.html --top 3 --markdown=r.md'";
    for options in ["", "-n 2"] {
        pytest(&world, &format!("{options} {files}"))
            .exits(1)
            .says("1 failed, 2 passed")
            .says("basemint wrote");
        assert!(["r.html", "r.md"].iter().all(|name| world.read(name).contains("1 of 3 cases failed")));
        assert!(
            world.read("r.html").contains("data-mint=\"basemint mint --bump-version --from-slot latest\"")
        );
        world.remove("r.html");
    }
    pytest(&world, &format!("-m slow {files}")).exits(0);
    assert!(world.read("r.html").contains("1 of 1 case passed"));
    pytest(&world, &format!("-x {files}")).exits(1);
    assert!(world.read("r.html").contains("2 of 3 cases could not be compared"));
    pytest(&world, "-m slow --basemint-args='--html sim.sh/r.html'")
        .exits(1)
        .says("basemint wrote no report");
}

#[needs("python")]
#[test]
fn an_old_pytest_is_left_alone() {
    let world = project();
    world.write("test_own.py", "def test_own(): pass\n");
    let venv = python().ancestors().nth(2).unwrap().to_owned();
    for (release, passed) in [("6.2.5", "1 passed"), ("7.1.3", "1 passed"), ("7.2.0", "4 passed")] {
        let path = format!("{}/pytest-{release}:{REPOSITORY}/python", venv.display());
        let world = world.with("PYTHONPATH", &path).with("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1");
        pytest(&world, "").exits(0).says(&format!("pytest-{release}")).says(passed);
        assert_eq!(pytest(&world, "--help").exits(0).stdout.contains("--basemint-args"), release == "7.2.0");
    }
}
