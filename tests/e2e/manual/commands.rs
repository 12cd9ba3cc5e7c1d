//! Every command of the README, the tutorial, the guides and the examples, run as it stands.

use basemint_needs::needs;

use super::{Block, Page, follow};
use crate::support::{REPOSITORY, Slurm, World};

/// A guide goes on from where the tutorial ends.
fn follow_guide(world: &World, name: &str) {
    let pages = ["docs/start/tutorial.md".to_owned(), format!("docs/guides/{name}.md")];
    follow(world, &Vec::from_iter(pages.iter().flat_map(|page| Page::at(page).blocks())));
}

fn reader() -> World {
    World::empty().with_python()
}

fn reader_on_a_cluster() -> (World, Slurm) {
    let slurm = Slurm::start(&reader());
    (slurm.user.clone(), slurm)
}

macro_rules! guides {
    ($($test:ident: $name:literal, $reader:expr $(, $need:literal)*;)*) => {
        const GUIDES: &[&str] = &[$($name),*];
        $(
            #[needs("python" $(, $need)*)]
            #[test]
            fn $test() {
                let (world, _servers) = $reader;
                follow_guide(&world, $name);
            }
        )*
    };
}

guides! {
    cases: "cases", (reader(), ());
    chaotic_codes: "chaotic-codes", (reader(), ());
    clusters: "clusters", reader_on_a_cluster(), "sbatch";
    forks_and_air_gaps: "forks-and-air-gaps", (reader(), ());
    gate_pull_requests: "gate-pull-requests", (reader(), ());
    other_tools: "other-tools", (reader(), ());
    review_a_failure: "review-a-failure", (reader(), ());
    share_baselines: "share-baselines", (reader(), ());
    test_runners: "test-runners", (reader().with_pytest_plugin(), ()), "cmake";
    tolerances: "tolerances", (reader(), ());
    troubleshooting: "troubleshooting", (reader(), ());
}

#[test]
fn every_guide_is_followed() {
    let pages = Page::all_below("docs/guides");
    assert_eq!(Vec::from_iter(pages.iter().map(|page| page.path.file_stem().unwrap())), GUIDES);
}

fn in_example(name: &str) -> World {
    let world = reader();
    world.with("EXAMPLE", &format!("{REPOSITORY}/examples/{name}")).shell("cp -R \"$EXAMPLE\"/. .").exits(0);
    world
}

#[needs("python")]
#[test]
fn each_harness_has_an_example_that_runs_as_its_readme_says() {
    for name in ["asynch", "bloc", "casa", "roboci"] {
        follow(&in_example(name), &Page::at(format!("examples/{name}/README.md")).blocks());
    }
}

#[needs("python")]
#[test]
fn the_readme_shows_a_failure_as_it_is_printed() {
    let world = in_example("heat");
    world.run("mint coarse").exits(0);
    world.replace("sim.py", "COOLING = 0.05 ", "COOLING = 0.051 ");
    let blocks = Page::at("README.md").blocks();
    let session = blocks.iter().find(|block| block.language == "console").unwrap();
    let (command, shown) = session.text.strip_prefix("$ ").unwrap().split_once('\n').unwrap();
    assert_eq!(world.shell(command).exits(1).stdout, shown);
}

/// `.ci/run` runs the blocks that build and install.
#[needs("python")]
#[test]
fn the_readme_leads_to_a_gated_branch() {
    let world = reader();
    let solver =
        "#!/bin/sh\ndate; awk '{ print \"area\", $1 * $1; print 2 * $1 > FILENAME \".out\" }' \"$1\"\n";
    world.write("solver", solver).write("decks/a.in", "0.5\n").write("decks/b.in", "1.5\n");
    world.shell("chmod +x solver && git init -q").exits(0);
    let builds = |block: &Block| block.text.starts_with("pip install") || block.text.starts_with("make");
    let blocks = Vec::from_iter(Page::at("README.md").blocks().into_iter().filter(|block| !builds(block)));
    follow(
        &world.with("STORE", &world.beside("store")).with("REPOSITORY", "https://example.org/basemint"),
        &blocks,
    );

    let runner = world.cloned("runner", "").with("XDG_DATA_HOME", &world.beside("nothing"));
    runner.replace("solver", "date;", "date ;").run("ci-gate --base origin/main").exits(0).says("2 execute");
    runner.replace("solver", "2 *", "3 *").run("ci-gate --base origin/main").exits(1).says("a.in.out");
    runner.replace("solver", "3 *", "2 *").replace("solver", "$1 * $1", "$1");
    runner.run("ci-gate --base origin/main").exits(1).says("run.log: area");
}
