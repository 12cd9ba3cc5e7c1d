//! Time and memory as results.

use serde_json::{Value, json};

use crate::support::World;

const FILE: &str = "cases/a/cost.json";

fn recorded(world: &World, cost: Value) -> &World {
    world.write(FILE, json!({"schema": 1, "runners": {"ci": cost}}).to_string())
}

#[test]
fn costs_are_kept_by_runner_and_written_only_on_demand() {
    let world = World::minted();
    world.append("sim.sh", "sleep 0.3\n").run("check").exits(0);
    assert!(!world.has(FILE));
    world.run("check --record-cost --runner ci").exits(0);
    world.with("BASEMINT_RUNNER", "laptop").run("run --record-cost").exits(0);
    let text = world.read(FILE);
    let runners = &serde_json::from_str::<Value>(&text).unwrap()["runners"];
    assert!(
        runners["ci"]["execute_seconds"].as_f64() >= Some(0.3)
            && runners["laptop"]["extract_seconds"].is_f64(),
        "{text}"
    );
    assert_eq!(world.git("status --porcelain cases"), "?? cases/a/cost.json\n");
    world.run("mint --runner ci").exits(0);
    world.set_flux("2.5").run("check --record-cost --runner ci").exits(1);
    assert_eq!(world.read(FILE), text);
}

#[test]
fn a_slower_run_fails_only_where_a_limit_is_set_and_the_time_is_above_the_floor() {
    let world = World::minted().with("BASEMINT_RUNNER", "ci");
    recorded(
        world.append("sim.sh", "sleep 0.3\n"),
        json!({"execute_seconds": 0.1, "extract_seconds": 900.0}),
    );
    world.run("check").exits(0).says("worst cost: a");
    world.set("cost = { max_time_ratio = 1.2 }").run("check").exits(0);
    world
        .replace("basemint.toml", "1.2", "1.2, floor_seconds = 0.05")
        .set_for_case("xfail = 'covers no cost'");
    world.run("check").exits(1).says("worst cost: a: execution").says("against 0.10 s").says("--record-cost");
    world.run("check --runner other").exits(0).says("its cost was not compared");
    world.write(FILE, "{").run("check").exits(2).says("cost.json");
}

#[test]
fn peak_memory_is_the_commands_own() {
    let world = World::minted().with("BASEMINT_RUNNER", "ci");
    world.set("cost = { max_memory_ratio = 1.2 }").run("check --record-cost").exits(0);
    world.run("check").exits(0);
    world.append("sim.sh", "dd if=/dev/zero of=/dev/null bs=200000000 count=1\n");
    let peak = world.run("check --json").exits(1).json()["cases"][0]["cost"]["peak_mb"].as_f64().unwrap();
    assert!((200.0..230.0).contains(&peak), "{peak}");
}

#[test]
fn the_gate_holds_a_run_to_the_bases_limits_and_warns_of_looser_ones() {
    let world = World::minted().with("BASEMINT_RUNNER", "ci");
    recorded(
        world.set("cost = { max_time_ratio = 1.2, floor_seconds = 0 }"),
        json!({"execute_seconds": 0.1}),
    )
    .branch_off();
    world
        .append("sim.sh", "sleep 0.3\n")
        .unset("cost")
        .run("ci-gate --verify")
        .exits(1)
        .says("`cost` may grow")
        .says("costs too much");
    world.git("checkout -q basemint.toml");
    recorded(&world, json!({"execute_seconds": 900.0}))
        .run("ci-gate --verify")
        .exits(0)
        .says("a figure in cost.json has risen");
}
