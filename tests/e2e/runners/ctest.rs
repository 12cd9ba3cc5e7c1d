//! The CMake module, under the real cmake and ctest.

use basemint_needs::needs;
use serde_json::{Value, json};

use crate::support::{REPOSITORY, World};

const AWKWARD: &str = "-a \"b\"; ${c} @d@ [e";

fn configure(world: &World, lines: &str, flags: &str) {
    world.write(
        "CMakeLists.txt",
        format!("cmake_minimum_required(VERSION 3.19)\nproject(sim NONE)\nenable_testing()\n{lines}\n"),
    );
    world.shell(&format!("cmake -S . -B '../my build' {flags}")).exits(0).never_says("Warning");
}

fn ctest(world: &World, flags: &str) -> crate::support::Output {
    world.shell(&format!("cd '../my build' && ctest --output-on-failure {flags}")).never_says("Warning")
}

/// Of each test, by its name: its properties.
fn listed(world: &World) -> Value {
    let tests = ctest(world, "--show-only=json-v1").exits(0).json()["tests"].take();
    let named = |item: &Value, value| (item["name"].as_str().unwrap().to_owned(), value);
    let properties = |test: &Value| {
        Value::from_iter(
            test["properties"].as_array().unwrap().iter().map(|one| named(one, one["value"].clone())),
        )
    };
    tests.as_array().unwrap().iter().map(|test| named(test, properties(test))).collect()
}

#[needs("cmake")]
#[test]
fn each_case_is_a_test_with_its_labels_fixtures_and_timeout() {
    let world = World::project();
    world.append("sim.sh", "echo \"$BASEMINT_CASE\" >> ../runs\n");
    world.append(
        "sim.sh",
        "cd \"$BASEMINT_OUTPUT_DIR\"; if test -e in.json; then cp in.json field.json; fi\n",
    );
    let reader = "needs = { 'in.json' = 'write:field.json' }";
    world.set_for_case(&format!(
        "tags = ['fast', 'os:linux']\ntimeout = 30\n{reader}\n[suite.case.b]\n{reader}\n\
         [suite.case.write]\ntags = ['slow']\n[suite.case.twin]\nsame_as = 'a'"
    ));
    world.write(&format!("cases/{AWKWARD}/catalog.yaml"), "");
    world.shell("basemint mint --slow && basemint cmake > Basemint.cmake").exits(0);
    configure(&world, "include(Basemint.cmake)\nbasemint_discover_tests(PREFIX sim. LABELS regression)", "");
    let tests = listed(&world);
    assert_eq!(tests["sim.a"]["LABELS"], json!(["fast", "os:linux", "regression"]));
    assert_eq!((&tests["sim.a"]["TIMEOUT"], &tests["sim.b"]["TIMEOUT"]), (&json!(660.0), &Value::Null));
    assert_eq!(tests["sim.twin"]["DEPENDS"], json!(["sim.a"]));
    assert!(tests[format!("sim.{AWKWARD}")].is_object(), "{tests}");

    world.remove("../runs");
    ctest(&world, "-j 4").exits(0).says("0 tests failed out of 5");
    assert_eq!(world.read("../runs").lines().count(), 5, "each runs once");
    world.remove("../runs");
    ctest(&world, "-j 4 -L fast").exits(0);
    assert_eq!(world.read("../runs"), "write\na\n");

    // Without its fixture, a test takes the earlier run only while nothing has been built since.
    world.write(".gitignore", "lib\n").commit();
    ctest(&world, "-R sim.write").exits(0);
    world.remove("../runs");
    ctest(&world, "-R sim.b -FS .").exits(0);
    assert_eq!(world.read("../runs"), "b\n");
    std::thread::sleep(std::time::Duration::from_millis(20));
    world.write("lib/libsim.so", "rebuilt").remove("../runs");
    ctest(&world, "-R sim.b -FS .").exits(0);
    assert_eq!(world.read("../runs"), "write\nb\n");

    world.set_flux("2.5").remove("../runs");
    ctest(&world, "-R sim.b").exits(8).says("flux").says("sim.b (Not Run)");
    world.set_flux("1.5").append("basemint.toml", "[suite.case.later]\n");
    ctest(&world, "-R later").exits(8).says("it has no baseline");
    world.set("exceute = 'x'");
    assert_ne!(ctest(&world, "").says("did you mean `execute`?").code, Some(0));
}

#[needs("cmake")]
#[test]
fn the_wheels_copy_is_found_and_takes_a_selection_and_an_environment() {
    let world = World::project();
    world.append("sim.sh", "test \"$SOLVER $OTHER\" = 'my solver 2'\n");
    world.set_for_case("tags = ['fast']\nneeds = { 'in.json' = 'write:field.json' }\n[suite.case.write]");
    world.with("SOLVER", "my solver").with("OTHER", "2").run("mint").exits(0);
    let install = format!("mkdir -p ../venv/bin && cp -R '{REPOSITORY}/packaging/wheel/data/.' ../venv");
    world.shell(&format!("{install} && ln -s \"$(command -v basemint)\" ../venv/bin")).exits(0);
    let world =
        world.with("PATH", &format!("{}:{}", world.beside("venv/bin"), std::env::var("PATH").unwrap()));
    world.write(
        "tests/CMakeLists.txt",
        "basemint_discover_tests(CONFIG ../basemint.toml TAGS \"fast and not slow\" ARGS --committed-only\n\
         ENVIRONMENT \"SOLVER=my $<LOWER_CASE:SOLVER>\" OTHER=2 PROPERTIES PROCESSORS 2)",
    );
    configure(&world, "find_package(Basemint REQUIRED)\nadd_subdirectory(tests)", "");
    assert_eq!(listed(&world)["a"]["PROCESSORS"], 2);
    // `write` is no test, so `a` runs it.
    ctest(&world, "-V").exits(0).says("0 tests failed out of 1").says("committed files only");
    world.write(
        "tests/CMakeLists.txt",
        "basemint_discover_tests(CONFIG ../basemint.toml ARGS --scheduler slurm)",
    );
    world.set("timeout = 5").shell("cmake '../my build'").exits(0);
    assert_eq!(listed(&world)["a"]["TIMEOUT"], 0.0, "time in the queue must not count");
    world.write("tests/CMakeLists.txt", "basemint_discover_tests(ARGS --html r.html)");
    world.shell("cmake '../my build'").exits(1).says("ARGS cannot hold --html");
    world.write("tests/CMakeLists.txt", "basemint_discover_tests(LABEL x)");
    world.shell("cmake '../my build'").exits(1).says("does not know: LABEL");
}
