//! No sequence of verbs changes or removes a file that basemint did not write.

use std::collections::BTreeMap;

use crate::support::World;

const VERBS: [&str; 24] = [
    "run",
    "run --force-regen --force",
    "run --label spare",
    "build",
    "build --force-regen --label spare",
    "mint",
    "mint --dry-run",
    "mint --bump-version",
    "mint --bump-version --label spare",
    "mint --bump-version --from-replay",
    "mint --bump-version --force --from-slot latest",
    "mint --bump-version --from-dir cases/a/output",
    "check --record-cost",
    "check --compare-only",
    "check --from-dir cases/a/output/latest --label spare",
    "check --compare-to true",
    "replay",
    "accept --force",
    "accept --label spare",
    "calibrate --runs 1 --from-slot latest",
    "diff latest spare --case a",
    "ci-gate --verify",
    "baseline create kept --from model --overwrite",
    "bundle create --from-slot latest -o ../bundle.tar",
];

/// Where people keep things, and where basemint does.
const PLACES: [&str; 17] = [
    "a/regression/reference.csv",
    "a/regression/metrics.json",
    "a/regression/summary.json",
    "a/regression/deep/notes.md",
    "a/cost.json",
    "a/output/u.txt",
    "a/output/.gitignore",
    "a/output/latest/grid_1.txt",
    "a/output/latest/metrics.json",
    "a/output/latest/regression/own.txt",
    "a/output/spare/field.json",
    "a/output/replay/u.txt",
    "a/output/gate/u.txt",
    "a/output/other-build/u.txt",
    "a/output/.run-0/u.txt",
    "a@kept/regression/summary.json",
    "a@kept/output/latest/u.txt",
];

/// Returns how many verbs did their job, and how many refused for the sake of a user's file.
fn play(seed: u64) -> [usize; 2] {
    let mut random = fastrand::Rng::with_seed(seed);
    let world = if random.bool() { World::plain() } else { World::project() };
    world.set(r"rename = [{ pattern = '_\d', with = '' }]").branch_off();
    let (mut users, mut story, mut counts) = (BTreeMap::<String, String>::new(), Vec::new(), [0; 2]);
    for step in 0..40 {
        match random.u8(..10) {
            0 | 1 => {
                let path = format!("cases/{}", random.choice(PLACES).unwrap());
                // A marked slot is basemint's with all in it, so the user starts a folder of their own.
                let slot = Vec::from_iter(path.split('/').take(4)).join("/");
                let work = slot.replace("output/", "output/.") + ".work";
                if world.has(&slot) && (world.has(&format!("{slot}/.source.json")) || world.has(&work)) {
                    world.shell(&format!("mv {slot} ../slot-{step}")).exits(0);
                    users.retain(|path, _| !path.starts_with(&slot));
                }
                let text = format!("{{\"mine\": {step}}}\n");
                world.write(&path, &text);
                story.push(format!("write {path}"));
                users.insert(path, text);
            }
            2 if let Some(path) = random.choice(Vec::from_iter(users.keys().cloned())) => {
                world.remove(&path);
                users.remove(&path);
                story.push(format!("remove {path}"));
            }
            3 => _ = world.set_flux(&format!("{step}.5")),
            _ => {
                let verb = random.choice(VERBS).unwrap();
                let output = world.run(verb).never_says("panicked");
                counts[0] += usize::from(output.code == Some(0));
                counts[1] += usize::from(format!("{output}").contains("is in the way"));
                story.push(verb.to_owned());
            }
        }
        for (path, text) in &users {
            let now = std::fs::read_to_string(world.dir.join(path)).ok();
            assert_eq!(now.as_ref(), Some(text), "seed {seed}: {path}, after {story:#?}");
        }
    }
    counts
}

#[test]
fn no_sequence_of_verbs_touches_a_users_file() {
    let seeds = std::env::var("BASEMINT_TEST_SEEDS").map_or(24, |seeds| seeds.parse().unwrap());
    let counts = Vec::from_iter((0..seeds).map(play));
    let [done, refused] = [0, 1].map(|kind| counts.iter().map(|count| count[kind]).sum::<usize>());
    assert!(done > 100 && refused > 40, "too little was tried: {done} done, {refused} refused");
}
