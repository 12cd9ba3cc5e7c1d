//! Whatever the format, the verb and the state of the baseline, a value that changes beyond its tolerance
//! never exits 0. The changes are seeded, and each format is a case.

use basemint_needs::needs;
use serde_json::Value;

use crate::support::{REPOSITORY, World};

const COPY: &str = r#"cp -R "../rounds/$(cat round)/$BASEMINT_CASE/." "$BASEMINT_OUTPUT_DIR""#;

/// Each is given a round of its own.
const VERBS: [&str; 7] = [
    "check",
    "check --compare-only",
    "check --from-dir ../handed-in/$BASEMINT_CASE",
    "ci-gate --verify --base main",
    "mint --dry-run",
    "mint --from-slot latest",
    "replay",
];

#[derive(Clone, Copy, PartialEq)]
enum Writer {
    Execute,
    ExecuteIntoRegression,
    Extract,
}

fn project(writer: Writer) -> World {
    let world = World::empty().with_python();
    world
        .shell(&format!("python {REPOSITORY}/tests/e2e/peers/formats.py ../rounds {}", VERBS.len()))
        .exits(0);
    let (execute, extract) = match writer {
        Writer::Execute => (COPY.to_owned(), String::new()),
        Writer::ExecuteIntoRegression => (format!("{COPY}/regression"), String::new()),
        Writer::Extract => ("echo 1 > $BASEMINT_OUTPUT_DIR/done".into(), format!("extract = '{COPY}'")),
    };
    world.write("execute.sh", execute);
    let commands = format!("execute = 'sh execute.sh'\n{extract}");
    let rule = "[[compare]]\nfile = '*.keys'\nformat = 'keyvalue'";
    world.write(
        "basemint.toml",
        format!("store.url = '../store'\n[[suite]]\nroot = 'cases'\n{commands}\n{rule}\n"),
    );
    world
        .shell(
            "git init -q; for n in $(ls ../rounds/0); do mkdir -p cases/$n; : > cases/$n/catalog.yaml; done",
        )
        .exits(0);
    world.write("round", "0");
    world
}

/// The cases that a verb's document passes.
fn passed(document: &Value) -> Vec<&str> {
    let cases = document.as_array().or(document["cases"].as_array()).unwrap();
    assert_eq!(cases.len(), 17);
    let passes = |case: &&Value| {
        let status = case.get("status").unwrap_or(&case["verification"]["status"]);
        case["action"] != "fail" && *status != "failed" && *status != "error"
    };
    cases.iter().filter(passes).map(|case| case["case"].as_str().unwrap()).collect()
}

fn assert_no_change_passes(writer: Writer, recording: &[&str], then: &str) {
    let world = project(writer);
    recording.iter().for_each(|verb| _ = world.run(verb).exits(0));
    world.run("run --label before").exits(0);
    world.shell(then).exits(0);
    world.branch_off();
    world.run("check").exits(0);
    for (round, verb) in (1..).zip(VERBS) {
        // A replay runs `extract` alone.
        if verb == "replay" && writer != Writer::Extract {
            continue;
        }
        world.write("round", round.to_string()).shell(then).exits(0);
        if verb.contains("--from-dir") {
            let by_hand = "mkdir -p ../handed-in/$n; BASEMINT_CASE=$n BASEMINT_OUTPUT_DIR=../handed-in/$n sh execute.sh";
            world.shell(&format!("for n in $(ls cases); do {by_hand}; done")).exits(0);
        } else if verb.contains("--from-slot") || verb.contains("--compare-only") {
            world.run("run").exits(0);
        }
        let output = world.run(&format!("{verb} --json"));
        assert_eq!(passed(&output.json()), [""; 0], "{verb}, round {round}");
        assert!(matches!(output.code, Some(1 | 2)), "{verb}");
    }
    for case in std::fs::read_dir(world.dir.join("cases")).unwrap() {
        let case = case.unwrap().file_name().into_string().unwrap();
        world.run(&format!("diff before latest --case {case}")).exits(1);
        (1..=VERBS.len()).for_each(|round| {
            _ = world.run(&format!("diff ../rounds/0/{case} ../rounds/{round}/{case}")).exits(1)
        });
    }
}

const NO_CACHE: &str = "rm -rf ../home/.cache";

#[needs("python")]
#[test]
fn against_a_minted_baseline() {
    assert_no_change_passes(Writer::Execute, &["mint"], NO_CACHE);
    assert_no_change_passes(Writer::ExecuteIntoRegression, &["mint"], "true");
    assert_no_change_passes(Writer::Extract, &["mint"], NO_CACHE);
}

#[needs("python")]
#[test]
fn against_one_that_awaits_its_mint() {
    assert_no_change_passes(Writer::Execute, &["run"], "true");
    assert_no_change_passes(Writer::Execute, &["run"], NO_CACHE);
    assert_no_change_passes(Writer::Extract, &["mint --dry-run", "accept"], "true");
    assert_no_change_passes(Writer::Extract, &["mint --dry-run", "accept"], NO_CACHE);
}
