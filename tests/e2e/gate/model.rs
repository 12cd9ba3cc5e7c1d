//! Seeded pull requests. Whenever the gate is green, so is `check`, and `report` shows each result that has moved.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::support::World;

const SETTINGS: &str = r#"
store.url = "../store"
[[suite]]
root = "cases"
execute = 'sh cases/driver.sh > "$BASEMINT_OUTPUT_DIR/u.txt"'
"#;
const DRIVER: &str = r#"echo "u $(cat "$BASEMINT_CASE_DIR/deck").$(cat code)""#;

/// By the name that each case was born with, which its catalog holds: its id, and its result.
fn results(world: &World) -> BTreeMap<String, (String, f64)> {
    let ids = world.run("list --json").exits(0).json();
    let result = |row: &serde_json::Value| {
        let id = row["case"].as_str().unwrap().to_owned();
        let value = format!("{}.{}", world.read(&format!("cases/{id}/deck")), world.read("code"));
        (world.read(&format!("cases/{id}/catalog.yaml")), (id, value.parse().unwrap()))
    };
    ids.as_array().unwrap().iter().map(result).collect()
}

fn tolerance(world: &World) -> f64 {
    world
        .read("basemint.toml")
        .split_once("rtol = ")
        .map_or(1e-6, |(_, rest)| rest.lines().next().unwrap().parse().unwrap())
}

fn add_case(world: &World, random: &mut Rng) {
    let name = format!("c{}", random.u32(..));
    world
        .write(&format!("cases/{name}/catalog.yaml"), &name)
        .write(&format!("cases/{name}/deck"), random.u8(1..10).to_string());
}

/// One step of an author's. It may well be refused.
fn act(world: &World, random: &mut Rng) -> String {
    let ids = Vec::from_iter(results(world).into_values().map(|(id, _)| id));
    let id = random.choice(&ids).unwrap();
    let set_rule = |rtol: &str, more: &str| {
        format!(
            "sed -i '/^\\[\\[compare/,$d' basemint.toml; printf '[[compare]]\\nrtol = {rtol}\\n{more}' >> basemint.toml"
        )
    };
    let rtol = *random.choice(&["1e-12", "1e-3", "0.9"]).unwrap();
    let line = match random.u8(..16) {
        0 => format!("printf {} > code", random.u8(1..10)),
        1 => format!("printf 5000{} > code", random.choice(["1", "00001"]).unwrap()),
        2 | 3 => format!("printf {} > cases/{id}/deck", random.u8(1..10)),
        4 => set_rule(rtol, ""),
        5 => set_rule(rtol, &format!("reason = \"{}\"\\n", random.u32(..))),
        6 => "basemint mint".into(),
        7..=9 => "basemint mint --bump-version".into(),
        10 => format!("basemint mint --bump-version --from-replay {id}"),
        11 => format!("basemint run {id} && basemint accept {id}"),
        12 => format!("git add -A; git mv cases/{id} cases/m{}; git commit -qm move", random.u32(..)),
        13 if ids.len() > 1 => format!("basemint retire {id} --reason old"),
        14 => format!(
            "git checkout -q main -- {}",
            random.choice(["code", "basemint.toml", &format!("cases/{id}/deck")]).unwrap()
        ),
        _ => {
            add_case(world, random);
            ": a new case".into()
        }
    };
    world.shell(&line);
    line
}

#[test]
fn a_green_gate_is_a_proof() {
    let (mut green, mut moved, mut red) = (0, 0, 0);
    for seed in 0..6 {
        let (world, mut random) = (World::empty(), Rng::with_seed(seed));
        world
            .write("basemint.toml", SETTINGS)
            .write("cases/driver.sh", DRIVER)
            .write("code", "5")
            .git("init -q");
        (0..2).for_each(|_| add_case(&world, &mut random));
        world.run("mint").exits(0);
        world.branch_off();
        for _ in 0..12 {
            let (before, rtol) = (results(&world), tolerance(&world));
            let steps = Vec::from_iter((0..random.u8(1..5)).map(|_| act(&world, &mut random)));
            let story = format!("seed {seed}: {steps:#?}");
            if world.commit().run("ci-gate").code != Some(0) {
                red += 1;
                world.shell("git reset -q --hard main; git clean -qfdx").exits(0);
                continue;
            }
            green += 1;
            assert_eq!(world.run("check").code, Some(0), "{story}");
            let (after, report) = (results(&world), world.run("report --json").exits(0).json());
            for (name, (old_id, old)) in &before {
                let (id, new) = after.get(name).map_or((old_id, f64::NAN), |(id, new)| (id, *new));
                // Both results lie within the tolerance of the baseline, and so within twice that of each other.
                if new.is_nan() || (new - old).abs() > 2.0 * rtol * new.max(*old) {
                    let is_shown = |case: &serde_json::Value| {
                        (case["case"] == **id || case["case"] == **old_id) && case["status"] == "changed"
                    };
                    assert!(
                        report["cases"].as_array().unwrap().iter().any(is_shown),
                        "{id}, {story}\n{report:#}"
                    );
                    moved += 1;
                }
            }
            world.shell("git branch -qf main; git update-ref refs/remotes/origin/main HEAD").exits(0);
        }
    }
    assert!(green >= 15 && red >= 15 && moved >= 5, "{green} green, {red} red, {moved} moved");
}
