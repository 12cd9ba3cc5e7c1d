//! Each script writes pairs of runs, and says for each what `diff` must answer: see `pairs.py`.

use basemint_needs::needs;

use super::written_by;
use crate::support::World;

#[track_caller]
fn assert_verdicts(script: &str) {
    let world = World::empty();
    let listed = written_by(&world, script);
    let wrong = |line: &str| {
        let (name, status, said): (String, i32, String) = serde_json::from_str(line).unwrap();
        let output = world.shell(&format!("cd '{name}' && basemint diff a b"));
        (output.code != Some(status) || !output.to_string().contains(&said))
            .then(|| format!("{name}: expected exit {status} and {said:?}\n{output}"))
    };
    let failures = Vec::from_iter(listed.lines().filter_map(wrong));
    assert!(failures.is_empty() && !listed.is_empty(), "{}", failures.join("\n"));
}

#[needs("python")]
#[test]
fn meshes_compare_as_meshes() {
    assert_verdicts("of_meshes.py");
}

#[needs("python")]
#[test]
fn how_a_file_was_written_does_not_count_and_what_it_holds_does() {
    assert_verdicts("of_files.py");
}
